#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs cmocka programs and the end-to-end tests, printing only failures, skips and a total.

NNSNOOP_TEST_TIMEOUT is the number of seconds after which a test counts as hung.
"""
import argparse
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
import unittest
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TIMEOUT = int(os.environ.get("NNSNOOP_TEST_TIMEOUT", "60"))
HUNG = f"hung: no result after {TIMEOUT} s"
NONE_SELECTED = "no test was selected"


class Outcome(NamedTuple):
    verdict: str  # PASS, FAIL or SKIP
    name: str
    detail: str = ""


def selected(name: str, words: list[str]) -> bool:
    return not words or any(word in name for word in words)


def run_program(program: Path) -> tuple[str, str]:
    """Returns the program's output and, unless it exited with 0, how it ended."""
    try:
        done = subprocess.run([program.absolute()], stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=TIMEOUT,
                              env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"})
    except subprocess.TimeoutExpired as hang:
        return (hang.output or b"").decode(errors="replace"), HUNG
    except OSError as error:
        return "", str(error)
    output = done.stdout.decode(errors="replace")
    if done.returncode < 0:
        return output, f"crashed: {signal.strsignal(-done.returncode)}"
    return output, f"exited with status {done.returncode}" if done.returncode else ""


def unit_outcomes(program: Path, words: list[str]) -> Iterator[Outcome]:
    prefix = f"unit.{program.parent.name}.{program.name}"
    output, ending = run_program(program)
    parts = re.split(r"\[ RUN      \] (.*)\n", output)
    explained = False
    for test, text in zip(parts[1::2], parts[2::2]):
        end = re.search(rf"\[ +(OK|FAILED|SKIPPED) +\] {re.escape(test)}\n", text)
        if end:
            verdict = {"OK": "PASS", "FAILED": "FAIL", "SKIPPED": "SKIP"}[end[1]]
            outcome = Outcome(verdict, f"{prefix}.{test}", text[:end.start()])
        else:
            outcome = Outcome("FAIL", f"{prefix}.{test}", f"{ending}\n{text}")
        explained |= outcome.verdict == "FAIL"
        # A crash takes later tests with it, so it counts whatever was selected.
        if not end or selected(outcome.name, words):
            yield outcome
    # Leaks are reported at exit, after every test has passed.
    if len(parts) == 1 or (ending and not explained):
        yield Outcome("FAIL", prefix, f"{ending or 'ran no tests'}\n{parts[-1]}")


def test_cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from test_cases(test)
        else:
            yield test


def raise_hung(*_: object) -> None:
    signal.alarm(TIMEOUT)  # for the next subtest, or the clean-up
    raise AssertionError(HUNG)


def python_outcomes(folder: str, options: argparse.Namespace) -> Iterator[Outcome]:
    signal.signal(signal.SIGALRM, raise_hung)
    loader = unittest.TestLoader()
    path = Path(__file__).parent / folder
    sys.path.insert(0, str(path))
    modules = options.module or sorted(file.stem for file in path.glob("test_*.py"))
    wanted = [name for name in modules if f"{name}." not in options.without]
    suite = loader.loadTestsFromNames(wanted)
    for test in test_cases(suite):
        name = f"{folder}.{test.id()}"
        left_out = any(word in name for word in options.without)
        if (left_out or not selected(name, options.only)) and not loader.errors:
            continue
        result = unittest.TestResult()
        start = time.monotonic()
        signal.alarm(TIMEOUT)
        test.run(result)
        signal.alarm(0)
        if not result.wasSuccessful():
            problems = result.errors + result.failures
            yield Outcome("FAIL", name, "".join(f"{case}\n{trace}" for case, trace in problems))
        elif result.skipped:
            yield Outcome("SKIP", name, result.skipped[0][1])
        else:
            yield Outcome("PASS", name, f"{time.monotonic() - start:.1f} s")


def summary(counts: Counter[str]) -> int:
    """Prints the total and returns the exit status."""
    if not counts:
        print(NONE_SELECTED)
    skipped = f", {counts['SKIP']} skipped" if counts["SKIP"] else ""
    print(f"{counts['PASS']} passed, {counts['FAIL']} failed{skipped}")
    return 1 if counts["FAIL"] or not counts else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="cmocka programs to run")
    parser.add_argument("--e2e", action="store_true", help="run the end-to-end tests")
    parser.add_argument("--vm", action="store_true", help="run the guest runner's own tests")
    parser.add_argument("--ggml", action="store_true", help="run the tests on llama.cpp")
    parser.add_argument("--faults", action="store_true", help="run the injected failures")
    parser.add_argument("--packages", action="store_true", help="run the tests of installing")
    parser.add_argument("--module", action="append", default=[], metavar="NAME",
                        help="load this module of tests rather than all; may be repeated")
    parser.add_argument("--without", action="append", default=[], metavar="WORD",
                        help="leave out the modules and tests named so; may be repeated")
    parser.add_argument("--only", action="append", default=[], metavar="WORD",
                        help="select the tests whose name holds WORD; may be repeated")
    parser.add_argument("-v", "--verbose", action="store_true", help="name passing tests too")
    options = parser.parse_args()

    sources = [unit_outcomes(program, options.only) for program in options.programs]
    sources += [python_outcomes(name, options)
                for name in ["e2e", "vm", "ggml", "faults", "packages"] if getattr(options, name)]
    counts: Counter[str] = Counter()
    for source in sources:
        for verdict, name, detail in source:
            counts[verdict] += 1
            if verdict != "PASS":
                print(f"{verdict} {name}\n{textwrap.indent(detail.strip(), '    ')}", flush=True)
            elif options.verbose:
                print(verdict, name, detail.strip(), flush=True)
    return summary(counts)


if __name__ == "__main__":
    sys.exit(main())
