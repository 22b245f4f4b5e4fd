#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs suites, two at a time, and adds up the totals that run.py printed in each."""
import argparse
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from run import NONE_SELECTED, summary

TOTAL = re.compile(r"(?P<PASS>\d+) passed, (?P<FAIL>\d+) failed(?:, (?P<SKIP>\d+) skipped)?")


def say(name: str, line: str) -> None:
    print(f"[{name}] {line}\n", end="", flush=True)  # one write, as suites share the output


def run_suite(name: str, command: str) -> Counter[str]:
    start = time.monotonic()
    counts: Counter[str] = Counter()
    total = None
    with subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8", errors="replace") as suite:
        for line in map(str.rstrip, suite.stdout or []):
            if match := TOTAL.fullmatch(line):
                total = match
            elif line != NONE_SELECTED:
                say(name, line)
    if total:
        counts.update({verdict: int(count) for verdict, count in total.groupdict("0").items()})
    # run.py itself exits with 1 after a failure or an empty selection. All else is a new failure.
    expected = 1 if counts["FAIL"] or not counts.total() else 0
    if not total or suite.returncode != expected:
        counts["FAIL"] += 1
        say(name, f"FAIL the suite ended with status {suite.returncode}")
    figures = " ".join(f"{verdict.lower()}={counts[verdict]}" for verdict in TOTAL.groupindex)
    say(name, f"{figures} in {time.monotonic() - start:.0f} s")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", nargs=2, action="append", required=True,
                        metavar=("NAME", "COMMAND"))
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda suite: run_suite(*suite), parser.parse_args().suite)
        return summary(sum(results, Counter()))


if __name__ == "__main__":
    sys.exit(main())
