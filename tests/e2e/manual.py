# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reads the README, the pages and the help texts: their commands, links and markup errors."""
import io
import re
import subprocess
import textwrap
from pathlib import Path

from docutils import core, nodes

from support import NNSNOOP

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "Documentation").glob("*.rst"))
STRICT = {"report_level": 2, "halt_level": 5, "syntax_highlight": "none"}


def tree_of(page):
    return core.publish_doctree(page.read_text(), settings_overrides={**STRICT, "report_level": 5})


def convert(page, writer):
    """Returns the page in that format, and docutils' warnings."""
    warnings = io.StringIO()
    text = core.publish_string(page.read_text(), str(page), writer_name=writer,
                               settings_overrides={**STRICT, "warning_stream": warnings})
    return text.decode(), warnings.getvalue()


def links_of(page):
    if page == README:
        return re.findall(r"\]\(([^)]+)\)", page.read_text())
    return [node["refuri"] for node in tree_of(page).findall(nodes.reference) if "refuri" in node]


def literals_of(page):
    """What is marked as code within sentences."""
    if page == README:
        return re.findall(r"`([^`\n]+)`", page.read_text())
    return [" ".join(node.astext().split()) for node in tree_of(page).findall(nodes.literal)]


def terms_of(page):
    return [node.astext() for node in tree_of(page).findall(nodes.term)]


def blocks_of(page):
    if page == README:
        found = re.findall(r"^```\w*\n(.*?)^```|^\n((?:    [^\n]*\n)+)", page.read_text(),
                           re.M | re.S)
        return [textwrap.dedent(fenced or indented) for fenced, indented in found]
    return [node.astext() for node in tree_of(page).findall(nodes.literal_block)]


def commands_in(block):
    """Each line is a command, unless the block has '$ ' prompts: then the others are output."""
    lines = re.sub(r"\\\n\s*|(?<=\|)\n\s*", " ", block).splitlines()
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [command for line in lines if (command := re.sub(r"(^|\s)#.*", "", line).strip())]


def help_text(*command):
    return subprocess.check_output([NNSNOOP, *command, "--help"], text=True)


def command_names():
    return re.findall(r"^  ([a-z]+)  ", help_text(), re.M)


def help_examples(name):
    return re.search(r"^Examples?:\n((?:  .*\n)+)", help_text(name), re.M)[1]


def source_text():
    """The product's C, with adjacent string literals joined."""
    files = [path for folder in ("user", "bpf") for path in (ROOT / folder).rglob("*.[ch]")]
    return re.sub(r'"\s*\n\s*"', "", "".join(path.read_text() for path in files))


def make_database():
    """All rules and variables. The goal does not exist, so nothing is run."""
    return subprocess.run(["make", "-pqRr", "no-such-goal"], cwd=ROOT, text=True,
                          env={"PATH": "/usr/bin:/bin"}, capture_output=True).stdout
