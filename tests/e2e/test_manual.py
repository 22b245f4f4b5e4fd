# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs the commands of the README, the pages and the help texts, and checks what they cite.

A command is run, looked up in the Makefile, or skipped for a reason in NOT_RUN. Any other fails.
"""
import functools
import gzip
import os
import re
import shlex
import shutil
import signal
import sys
import unittest
from pathlib import Path

import manual
from manual import PAGES, README, ROOT
from support import BACKENDS, NNSNOOP, SUBJECTS, TestCase
from test_launch import PYARMNN_PROGRAM
from test_namespaces import Container
from tflite import logistic_model

# How each block that holds no commands starts.
NOT_COMMANDS = (
    "Network 1:", "TAP version", "sampled 1s/60s:", "41.0 ms, median", "pid,network,",
    "1745  packet", "nnsnoop: ", "library ─►", "import bisect", 'OPTIONS="',
)
RUN_BY = {"functions.rst": "test_recipes.py", "perf-samples.rst": "test_sched.py"}
NOT_RUN = {
    "module": (r"insmod |modprobe |nnsnoop bridge |trace-cmd ",
               "only guests load the module, where test_bridge.py does the like"),
    "initramfs": (r"cpio |qemu-system", "tests/vm/test_bare.py boots such an initramfs"),
    "llama_cpp": (r"llama-bench ", "Debian has no llama.cpp; 'make check-ggml' records it"),
    "flame_graph": (r"flamegraph\.pl", "Debian has no flamegraph.pl"),
    "system": (r"^(sudo )?(apt|systemctl|scripts/setup\.sh) ",
               "these change the system; 'make check-packages' does the like elsewhere"),
    "fuzzing": (r"^FUZZER=", "it needs a finding; the unit suite replays the same harnesses"),
    "capabilities": (r"^caps=|setpriv ", "they name a user; test_capabilities.py does the like"),
}
# The tests are root, so they run no other program merely because a page names it.
RUNNABLE = re.compile(r"(sudo )?(\w+=\S+ )*(ssh board cat \S+ \| )?nnsnoop ")
MAKE = re.compile(r"(?:^|&& )(?:sudo )?make\b([^&|;]*)")

PID = 4312
CAPTURES = ["nnsnoop.data", "before.data", "after.data", "float.data", "int8.data"]
PLACEHOLDERS = {
    "sudo ": "",
    "ssh board ": "",
    "/var/lib/prometheus/node-exporter/": "",
    "/var/lib/nnsnoop/flight.data.1.gz": "run.data.gz",
    "x86_64-linux-gnu": f"{os.uname().machine}-linux-gnu",
    "python3 classify.py": f"{sys.executable} classify.py model.tflite {' '.join(BACKENDS)}",
}


@functools.cache
def documented():
    """The commands of each page and help text, in order."""
    blocks = {page.name: manual.blocks_of(page) for page in [README, *PAGES]}
    blocks |= {f"{name} --help": [manual.help_examples(name)] for name in manual.command_names()}
    return {source: [command for block in found if not block.startswith(NOT_COMMANDS)
                     for command in manual.commands_in(block)]
            for source, found in blocks.items() if source not in RUN_BY}


def all_commands():
    return [command for commands in documented().values() for command in commands]


def treatment(command):
    for name, (pattern, _) in NOT_RUN.items():
        if re.search(pattern, command):
            return name
    return "make" if MAKE.match(command) else "run" if RUNNABLE.match(command) else None


def add_test(case, name, method, argument):
    setattr(case, "test_" + re.sub(r"\W+", "_", name), lambda self: method(self, argument))


class Commands(TestCase):
    """One test for each source, in a PID namespace where pid 4312 runs a network."""

    def supply_placeholders(self):
        self.container = Container(self)
        self.container.run("sh", "-c", f"echo {PID - 1} > /proc/sys/kernel/ns_last_pid")
        self.service = self.container.subject("load a conv")
        self.assertEqual(self.service.subject_pid, PID)
        (self.folder / "app").symlink_to(SUBJECTS / "demo")
        (self.folder / "classify.py").write_text(PYARMNN_PROGRAM)
        (self.folder / "model.tflite").write_bytes(logistic_model())
        recorder = self.container.record("-p", PID)
        self.service.do("run a 20")
        self.stop(recorder)
        for name in CAPTURES:
            shutil.copy(self.output, self.folder / name)
        (self.folder / "run.data.gz").write_bytes(gzip.compress(self.output.read_bytes()))

    def run_command(self, command):
        """Without a network, so that --gatord finds no real daemon."""
        for placeholder, value in PLACEHOLDERS.items():
            command = command.replace(placeholder, value)
        shell = self.container.start("unshare", "--net", f"--wd={self.folder}", "bash", "-o",
                                     "pipefail", "-c", command,
                                     env={"PATH": f"{NNSNOOP.parent}:{os.environ['PATH']}"})
        if re.search(r"nnsnoop (record|top)\b", command) and " -- " not in command:
            shell.wait_for_message("press Ctrl-C")
            self.service.do("run a 20")
            os.killpg(shell.pid, signal.SIGINT)  # which also cuts any duration short
        return self.finish(shell)

    def written(self):
        return {(path, path.stat().st_mtime_ns) for path in self.folder.iterdir()
                if path.stat().st_size}

    def follow(self, source):
        self.supply_placeholders()
        for command in filter(lambda command: treatment(command) == "run", documented()[source]):
            with self.subTest(command):
                before = self.written()
                shell = self.run_command(command)
                if "nnsnoop record" in command:
                    self.assertRegex(shell.stderr, r"wrote (a snapshot of )?[1-9]|; 20 came while")
                else:
                    self.assertTrue(shell.stdout or self.written() - before, "no output")


class NotRun(unittest.TestCase):
    def skip_commands(self, name):
        commands = [command for command in all_commands() if treatment(command) == name]
        self.skipTest(f"{len(commands)} of the manual's commands: {NOT_RUN[name][1]}")


for source, commands in documented().items():
    if "run" in map(treatment, commands):
        add_test(Commands, source, Commands.follow, source)
for name in NOT_RUN.keys() & map(treatment, all_commands()):
    add_test(NotRun, name, NotRun.skip_commands, name)


class Pages(unittest.TestCase):
    maxDiff = None

    def test_every_command_is_accounted_for(self):
        self.assertEqual([command for command in all_commands() if not treatment(command)], [])
        self.assertIn("sudo make demo", documented()["README.md"])
        for page, test in RUN_BY.items():
            self.assertIn(page, Path(__file__).with_name(test).read_text())

    def test_make_targets_and_variables_exist(self):
        database = manual.make_database()
        rules = re.findall(r"(?<!# Not a target:\n)^([a-z][\w.%-]*):(?!=)", database, re.M)
        target = "|".join(re.escape(rule).replace("%", ".+") for rule in rules)
        texts = all_commands() + [text for page in [README, *PAGES]
                                  for text in manual.literals_of(page)]
        words = {word for text in texts for arguments in MAKE.findall(text)
                 for word in shlex.split(arguments) if not word.startswith("-")}
        self.assertEqual([word for word in words if "=" not in word
                          and not re.fullmatch(target, word)], [])
        makefiles = "".join((ROOT / name).read_text() for name in
                            re.search(r"^MAKEFILE_LIST :=(.*)", database, re.M)[1].split())
        self.assertEqual([word for word in words if "=" in word
                          and not re.search(rf"\b{word.split('=')[0]}\b", makefiles)], [])

    def test_pages_parse_without_warnings(self):
        self.assertEqual("".join(manual.convert(page, "pseudoxml")[1] for page in PAGES), "")

    def test_each_command_has_a_man_page(self):
        overview = ROOT / "Documentation/nnsnoop.rst"
        self.assertRegex(manual.convert(overview, "manpage")[0], r'(?m)^\.TH "?NNSNOOP"? "?1')
        for name in manual.command_names():
            with self.subTest(name):
                page = overview.with_name(f"nnsnoop-{name}.rst")
                self.assertIn(f"**nnsnoop-{name}**", overview.read_text())
                self.assertRegex(manual.convert(page, "manpage")[0], r'(?m)^\.TH \S+ "?1')

    def test_readme_table_lists_every_page(self):
        table = "".join(re.findall(r"^\|.*", README.read_text(), re.M))
        self.assertEqual([page.name for page in PAGES
                          if f"(Documentation/{page.name})" not in table], [])

    def test_links_resolve(self):
        broken = []
        for page in [README, *PAGES]:
            for link in (link for link in manual.links_of(page) if ":" not in link):
                name, _, anchor = link.partition("#")
                path = page.parent / name
                if not path.exists() or anchor and anchor not in manual.tree_of(path).ids:
                    broken.append(f"{page.name}: {link}")
        self.assertEqual(broken, [])

    def test_cited_files_exist(self):
        in_tree = re.compile(r"(bpf|kmod|user|tests|scripts|Documentation)/[\w./-]*|[\w-]+\.rst")
        self.assertEqual([f"{page.name}: {text}" for page in [README, *PAGES]
                          for text in manual.literals_of(page) if in_tree.fullmatch(text)
                          and not (ROOT / text).exists() and not (page.parent / text).exists()], [])

    def test_troubleshooting_quotes_real_messages(self):
        source = manual.source_text()
        messages = manual.terms_of(ROOT / "Documentation/troubleshooting.rst")
        self.assertGreater(len(messages), 20)
        self.assertEqual([message for message in messages if not re.search(
            '"[^"\n]*' + ".*".join(map(re.escape, message.split("..."))), source)], [])

    def test_adding_a_runtime_matches_the_source(self):
        source = manual.source_text()
        literals = manual.literals_of(ROOT / "Documentation/adding-a-runtime.rst")
        names = [found[1] for text in literals if (found := re.fullmatch(
            r"(SITE_\w+|(?:struct|enum) \w+|\w+(?=\(\)|\[\]))\W*", text))]
        self.assertGreater(len(names), 20)
        self.assertEqual([name for name in names if not re.search(rf"\b{name}\b", source)], [])
        self.assertEqual([path.name for path in ROOT.glob("user/*/")
                          if path.is_dir() and f"user/{path.name}/" not in literals], [])
