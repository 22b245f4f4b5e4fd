# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The commands agree with their --help, with their man pages, and with each other."""
import re
import shlex
import string
import subprocess
import unittest
from collections import namedtuple
from pathlib import Path

from support import NNSNOOP

TREE = Path(__file__).resolve().parents[2]
PAGES = {path.stem.split("-", 1)[1]: path for path in TREE.glob("Documentation/nnsnoop-*.rst")}
# Parsing ends here, so no command runs. If the first is taken for a value, the second does it.
STOP = ["--nonsense", "--nonsense"]

Option = namedtuple("Option", "letter name value")


def run(*words, stdout=subprocess.PIPE):
    return subprocess.run([NNSNOOP, *words], stdin=subprocess.DEVNULL, stdout=stdout,
                          stderr=subprocess.PIPE, text=True)


def options_in_help(command):
    return [Option(*found) for found in re.findall(r"^  (?:-(\w),|   ) --([\w-]+)(?: (\S+))?",
                                                   run(command, "--help").stdout, re.M)]


def options_in_page(command):
    section = re.search(r"^OPTIONS\n=+\n(.*?)^[A-Z ]+\n=+$", PAGES[command].read_text(),
                        re.M | re.S)[1]
    return [Option(*found) for found in
            re.findall(r"^(?:-(\w)(?: \S+)?, )?--([\w-]+)(?: (\S+))?$", section, re.M)]


class Usage(unittest.TestCase):
    def setUp(self):
        self.summaries = dict(re.findall(r"^  (\w+) +(.*)", run("--help").stdout, re.M))
        self.options = {command: options_in_help(command) for command in self.summaries}

    def refusal(self, command, *words):
        result = run(command, *words, *STOP)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        found = re.fullmatch(rf"nnsnoop: (.+); see 'nnsnoop {command} --help'\n", result.stderr)
        self.assertTrue(found, result.stderr)
        return found[1]

    def test_version(self):
        version = re.search(r"^VERSION := (.*)", (TREE / "Makefile").read_text(), re.M)[1]
        for word in "--version", "-V":
            result = run(word)
            self.assertEqual((result.returncode, result.stdout), (0, f"nnsnoop {version}\n"))

    def test_unknown_command(self):
        for words in [], ["recrod"], ["help", "recrod"], ["--recrod"]:
            result = run(*words)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn("--help", result.stderr)

    def test_unwritable_help_is_an_error(self):
        with open("/dev/full", "w") as full:
            for words in ["--version"], ["--help"], ["report", "--help"]:
                self.assertEqual(run(*words, stdout=full).returncode, 1)

    def test_each_page_has_the_summary_and_options_of_the_help(self):
        self.assertEqual(set(self.summaries), set(PAGES))
        for command, summary in self.summaries.items():
            with self.subTest(command):
                page = PAGES[command].read_text()
                self.assertIn(f"\n{summary}\n", page)
                self.assertCountEqual(options_in_page(command), self.options[command])
                for title in "SYNOPSIS", "DESCRIPTION", "EXIT STATUS", "EXAMPLES", "SEE ALSO":
                    self.assertIn(f"\n{title}\n=", page)

    def test_help_fits_and_its_examples_parse(self):
        for command in self.summaries:
            with self.subTest(command):
                text = run(command, "--help").stdout
                self.assertEqual({run(command, "-h").stdout, run("help", command).stdout}, {text})
                self.assertLessEqual(max(map(len, text.splitlines())), 80)
                examples = re.findall(rf"nnsnoop {command}\b(.*?)(?: -- .*| [|>&].*)?$",
                                      text.split("\nExamples:\n")[1].replace("\\\n", ""), re.M)
                self.assertTrue(examples)
                for example in examples:
                    self.assertEqual(self.refusal(command, *shlex.split(example)),
                                     "unknown option '--nonsense'")

    def test_exactly_the_listed_options_are_accepted(self):
        names = {option.name for options in self.options.values() for option in options}
        words = {*(f"--{name}" for name in names), *(f"-{c}" for c in string.ascii_letters)}
        for command, options in self.options.items():
            with self.subTest(command):
                listed = {f"--{o.name}" for o in options} | {f"-{o.letter}" for o in options
                                                             if o.letter}
                accepted = {word for word in words - {"-h", "--help"}
                            if self.refusal(command, word) != f"unknown option '{word}'"}
                self.assertEqual(accepted, listed - {"-h", "--help"})

    def test_an_option_has_one_spelling_and_one_refusal(self):
        seen = {}
        for command, options in self.options.items():
            for option in options:
                # diff's --all is of rows, and the others' of processes.
                if (command, option.name) == ("diff", "all"):
                    continue
                with self.subTest(command=command, option=option.name):
                    refusal = self.refusal(command, f"--{option.name}=?")
                    self.assertEqual(seen.setdefault(option.name, (option, refusal)),
                                     (option, refusal))
                    if not option.value:
                        self.assertEqual(refusal, f"--{option.name} takes no value")
                    elif "--nonsense" not in refusal:
                        self.assertRegex(refusal, rf"^--{option.name} takes .+[,;] not '\?'$")

    def test_lists_of_pids_are_read_alike(self):
        for command in "record", "report":
            for pids in "1,2", "1 2", "1\n2\n", ",".join(["7"] * 256):
                self.assertIn("--nonsense", self.refusal(command, "-p", pids))
            for pids in "", "-1", "1,x", str(2**31), "0" * 22 + "12", ",".join(["7"] * 257):
                self.assertIn("--pid takes", self.refusal(command, "-p", pids))

    def test_the_word_at_fault_is_named(self):
        self.assertEqual(self.refusal("report", "--json", "-xy"), "unknown option '-x'")
        self.assertEqual(self.refusal("report", "--s=1"), "ambiguous option '--s=1'")
        self.assertIn("--output needs a value", run("export", "-o").stderr)
