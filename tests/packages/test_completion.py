# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Bash completion agrees with what each command's --help says and its parser takes."""
import re
import subprocess

from installing import NNSNOOP, TREE, TestCase

COMPLETE = """
. "$0"
compopt() { [[ $* != '-o default' ]] || echo FILES; }
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_nnsnoop "$1"
printf '%s\\n' "${COMPREPLY[@]}"
"""


class Completion(TestCase):
    def complete(self, *words: str) -> set[str]:
        return set(self.output("bash", "-c", COMPLETE, TREE / "packaging/nnsnoop.bash", NNSNOOP,
                               *words).split())

    def commands(self) -> list[str]:
        return re.findall(r"^  (\w+) ", self.output(NNSNOOP, "--help"), re.M)

    def paragraphs(self, command: str) -> list[str]:
        """What the help says of each option."""
        return re.findall(r"^ {1,8}(-.*(?:\n {9,}.*)*)", self.output(NNSNOOP, command, "--help"),
                          re.M)

    def accepts(self, *arguments: str) -> bool:
        return not subprocess.run([NNSNOOP, *arguments, "--help"], capture_output=True).returncode

    def test_commands(self) -> None:
        self.assertIn("record", self.commands())
        self.assertEqual(self.complete(""), {*self.commands(), "--help", "--version"})
        self.assertEqual(self.complete("re"), {"record", "report"})

    def test_options(self) -> None:
        for command in self.commands():
            named = {word.rstrip(",") for text in self.paragraphs(command)
                     for word in text.split()[:2] if word.startswith("-")}
            self.assertEqual(self.complete(command, "-"), named | {"-h", "--help"}, command)
        self.assertEqual(self.complete("record", "--sl"), {"--slower-than"})

    def test_enumerated_values(self) -> None:
        enumerated = set()
        for command in self.commands():
            for text in self.paragraphs(command):
                match = re.match(r"(?:(-\w), )?(--[\w-]+) \S", text)
                if not match or self.accepts(command, match[2], "nonsense"):
                    continue
                words = set(re.findall(r"\b[a-z]\w*", text))
                values = {word for word in words if self.accepts(command, match[2], word)}
                for option in filter(None, match.groups() if values else ()):
                    self.assertEqual(self.complete(command, option, ""), values, (command, option))
                    enumerated.add(option)
        self.assertLessEqual({"--by", "--clock", "--format", "--level", "--sort"}, enumerated)

    def test_value_after_an_equals_sign(self) -> None:
        self.assertEqual(self.complete("record", "--clock", "="), {"monotonic", "raw"})
        self.assertEqual(self.complete("record", "--clock", "=", "r"), {"raw"})

    def test_operands_and_other_values(self) -> None:
        self.assertEqual(self.complete("report", ""), {"FILES"})
        self.assertEqual(self.complete("record", "-o", ""), {"FILES"})
        self.assertEqual(self.complete("record", "--duration", ""), set())
        self.assertEqual(self.complete("record", "--user", "nobod"), {"nobody"})
        self.assertIn("7,1", self.complete("record", "-p", "7,1"))
        self.assertIn("bash", self.complete("top", "--comm", "bas"))
        self.assertIn("bash", self.complete("record", "--", "bas"))
        self.assertEqual(self.complete("record", "--", "bash", "--"), {"FILES"})
        cases = re.findall(r"^\S+", self.output(NNSNOOP, "selftest", "--list"), re.M)
        self.assertEqual(self.complete("selftest", ""), set(cases))
