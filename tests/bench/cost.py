# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What each way of timing layers adds to the traced program. Arguments choose among PARTS."""
import random
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import ExitStack

from contenders import CONTENDERS, Nnsnoop
from rig import Work, chain, print_table, print_target, scratch, spread

BURST_SECONDS = 0.04
THREADS = (1, 2, 16)
SHUFFLER = random.Random(1)


class Race:
    """
    In a heat all contenders stay attached and take short turns, so that the machine's moods fall
    on all alike. Each heat has new processes, since an unlucky one can be far slower.
    """

    def __init__(self, work: Work, names: Collection[str], heats: int, rounds: int = 15) -> None:
        self.work = work
        self.rounds: list[dict[str, float]] = []
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        for _ in range(heats):
            self.heat(names, rounds)
        print_table(f"{work.title}, {work.threads} thread{'s' * (work.threads > 1)}",
                    [["contender", "us per inference", "us added per workload", ""],
                     *map(self.row, names)])

    def heat(self, names: Collection[str], rounds: int) -> None:
        with scratch() as folder, ExitStack() as stack:
            field = {}
            for name in names:
                field[name] = CONTENDERS[name](folder, self.work)
                stack.callback(lambda name: self.counts[name].update(field[name].stop()), name)
                field[name].burst(0)
            for _ in range(rounds):
                turns = SHUFFLER.sample(list(field), len(field))
                self.rounds.append({name: time for name in turns
                                    if (time := field[name].burst(BURST_SECONDS))})

    def added(self, name: str) -> list[float]:
        return [(times[name] - times["untraced"]) / self.work.workloads
                for times in self.rounds if name in times]

    def ratios(self, name: str, rival: str) -> list[float]:
        return [(times[name] - times["untraced"]) / (times[rival] - times["untraced"])
                for times in self.rounds if rival in times]

    def row(self, name: str) -> list[str]:
        counts = self.counts[name]
        return [name, spread([times[name] for times in self.rounds if name in times], 1),
                spread(self.added(name)) if name != "untraced" else "",
                f"aborted {counts['aborted']} of {counts['runs']} runs" if counts["runs"] else
                f"missed {counts['missed'] / counts['workloads']:.2%}" if counts["missed"] else ""]


def headline() -> None:
    race = Race(chain(30), CONTENDERS, heats=7)
    for rival, limit in (("Arm NN timeline", 0.6), ("bpftrace", 1 / 7), ("floor", 1.25)):
        if ratios := race.ratios("nnsnoop", rival):
            print_target(f"nnsnoop over {rival}", statistics.median(ratios), limit)
            print(f"          quartiles: {spread(ratios, 3)}; "
                  f"the floor's own ratio: {spread(race.ratios('floor', rival), 3)}")


def slowdown() -> None:
    levels = {"floor": 2, "nnsnoop": 2, "nnsnoop --level inference": 0.1}
    race = Race(chain(100), ["untraced", *levels], heats=7)
    for name, limit in levels.items():
        microseconds = statistics.median(race.added(name)) * race.work.workloads
        print_target(f"{name}, on 10 ms", microseconds / 100, limit, "%")


def scale() -> None:
    for length in (1000, 10000):
        race = Race(chain(length), ("untraced", "floor", "nnsnoop"), heats=5)
        print(f"  nnsnoop over floor: {spread(race.ratios('nnsnoop', 'floor'))}")


def matrix() -> None:
    for threads in THREADS:
        works = [chain(30, threads), chain(1000, threads),
                 Work("a convolutional network", "classifier", "", 15, threads)]
        for work in works[threads == 1:]:
            Race(work, CONTENDERS, heats=3, rounds=7)


def blame(stack: str) -> str:
    """Interrupts are off while the CPU returns from a trap, so the probed function gets those."""
    if "_on_site" in stack:
        return "nnsnoop's BPF program, with its helpers"
    if stack.split()[0].startswith("ffff") or "LoadedNetwork::Execute" in stack.split("\n")[0]:
        return "the trap, and the kernel's uprobe code"
    return "the program's own work"


def profile() -> None:
    with scratch() as folder:
        traced = Nnsnoop(folder, chain(30))
        traced.runner.begin(6)
        subprocess.run(["perf", "record", "-qg", "--no-buildid", "-p", str(traced.runner.pid),
                        "sleep", "5"], cwd=folder, check=True)
        traced.runner.finish()
        script = subprocess.check_output(["perf", "script", "-i", "perf.data", "-F", "ip,sym"],
                                         cwd=folder, text=True)
        traced.stop()
    shares = Counter(blame(stack.strip()) for stack in script.split("\n\n") if stack.strip())
    print_table("Where a traced thread's time goes, on 30 tiny layers",
                [(f"{count / shares.total():.0%}", part) for part, count in shares.most_common()])


PARTS = {part.__name__: part for part in (headline, slowdown, scale, matrix, profile)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
