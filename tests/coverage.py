#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Prints the line coverage of user/ from a build with --coverage whose programs have run."""
import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

Lines = dict[str, dict[int, bool]]  # file, line, whether it ran


def read_lines(build: Path) -> Lines:
    """A file is built once for nnsnoop and once for the unit tests; either may run a line."""
    notes = sorted(str(path) for folder in ("user", "sanitized/user")
                   for path in (build / folder).rglob("*.gcno"))
    lines: Lines = defaultdict(dict)
    if not notes:
        sys.exit(f"{build} holds no build with --coverage; use 'make coverage'")
    done = subprocess.run(["gcov", "--json-format", "--stdout", *notes], capture_output=True,
                          text=True)
    if done.returncode:
        sys.exit(f"gcov failed: {done.stderr}")
    for unit in done.stdout.splitlines():
        for file in json.loads(unit)["files"]:
            for line in file["lines"] if file["file"].startswith("user/") else []:
                known, number = lines[file["file"]], line["line_number"]
                known[number] = known.get(number, False) or line["count"] > 0
    return lines


def print_row(name: str, ran: list[bool]) -> None:
    print(f"{name:16}{sum(ran):7}{len(ran):7}{sum(ran) / len(ran):8.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build
    folders: dict[str, list[bool]] = defaultdict(list)
    missed = build / "missed.txt"
    with missed.open("w") as listing:
        for name, lines in sorted(read_lines(build).items()):
            folders[str(Path(name).parent)] += lines.values()
            for number, text in enumerate(Path(name).read_text().split("\n"), 1):
                if lines.get(number) is False:
                    print(f"{name}:{number}: {text.strip()}", file=listing)
    print(f"{'folder':16}{'ran':>7}{'lines':>7}")
    for folder, ran in sorted(folders.items()):
        print_row(folder, ran)
    print_row("total", [line for ran in folders.values() for line in ran])
    print("BPF and the module are not measured, and code that runs only in guests counts as "
          f"missed.\nThe missed lines are in {missed}.")


if __name__ == "__main__":
    main()
