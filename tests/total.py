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

TOTAL = re.compile(r"^(?P<PASS>\d+) passed, (?P<FAIL>\d+) failed(?:, (?P<SKIP>\d+) skipped)?\n",
                   re.M)


def run_suite(name: str, command: str) -> Counter[str]:
    start = time.monotonic()
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8", errors="replace")
    counts: Counter[str] = Counter()
    if total := TOTAL.search(done.stdout):
        counts.update({verdict: int(count) for verdict, count in total.groupdict("0").items()})
    # run.py itself exits with 1 after a failure or an empty selection. All else is a new failure.
    expected = 1 if counts["FAIL"] or not counts.total() else 0
    output = TOTAL.sub("", done.stdout).replace(f"{NONE_SELECTED}\n", "")
    if not total or done.returncode != expected:
        counts["FAIL"] += 1
        output += f"FAIL {name}\n    the suite ended with status {done.returncode}\n"
    figures = " ".join(f"{verdict.lower()}={counts[verdict]}" for verdict in TOTAL.groupindex)
    print(f"{output}  SUITE    {name}: {figures} in {time.monotonic() - start:.0f} s", flush=True)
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
