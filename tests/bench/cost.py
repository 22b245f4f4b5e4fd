# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What each way of timing layers adds to the traced program. Arguments choose among PARTS."""
import random
import statistics
import sys
from collections.abc import Iterable
from contextlib import ExitStack

from contenders import CONTENDERS
from rig import Work, chain, print_table, print_target, scratch, spread

BURST_SECONDS = 0.04
ROUNDS = 21
THREADS = (1, 2, 16)

Times = dict[str, list[float | None]]


def race(work: Work, names: Iterable[str], rounds: int) -> tuple[Times, dict[str, str]]:
    """All stay attached, and take short turns, so that the machine's moods fall on all alike."""
    remarks: dict[str, str] = {}
    order = random.Random(1)

    def stop(name: str) -> None:
        remarks[name] = field[name].stop()

    with scratch() as folder, ExitStack() as stack:
        field = {}
        for name in names:
            field[name] = CONTENDERS[name](folder, work)
            stack.callback(stop, name)
            field[name].burst(0)
        times: Times = {name: [] for name in field}
        for _ in range(rounds):
            for name in order.sample(list(field), len(field)):
                times[name].append(field[name].burst(BURST_SECONDS))
    return times, remarks


def measure(work: Work, names: Iterable[str] = CONTENDERS,
            rounds: int = ROUNDS) -> dict[str, float]:
    """Prints a table, and returns the median microseconds that each adds to a workload."""
    times, remarks = race(work, names, rounds)
    added = {name: [(time - base) / work.workloads for time, base in zip(own, times["untraced"])
                    if time and base] for name, own in times.items()}
    print_table(f"{work.title}, {work.threads} thread{'s' * (work.threads > 1)}",
                [("contender", "us per inference", "us added per workload", "")] +
                [(name, spread(list(filter(None, times[name])), 1),
                  spread(added[name]) if name != "untraced" else "", remarks[name])
                 for name in times])
    return {name: statistics.median(values) for name, values in added.items() if values}


def headline() -> None:
    added = measure(chain(30), rounds=5 * ROUNDS)
    for rival, limit in (("Arm NN timeline", 0.6), ("bpftrace", 1 / 7), ("floor", 1.25)):
        if rival in added:
            print_target(f"nnsnoop over {rival}", added["nnsnoop"] / added[rival], limit)


def slowdown() -> None:
    work, levels = chain(100), {"nnsnoop": 2, "nnsnoop --level inference": 0.1}
    added = measure(work, ["untraced", "floor", *levels], 3 * ROUNDS)
    for name, limit in levels.items():
        print_target(f"{name}, on 10 ms", added[name] * work.workloads / 100, limit, "%")


def scale() -> None:
    for length in (1000, 10000):
        measure(chain(length), ("untraced", "floor", "nnsnoop"), 3 * ROUNDS)


def matrix() -> None:
    for threads in THREADS:
        if threads > 1:
            measure(chain(30, threads))
        measure(chain(1000, threads))
        measure(Work("a convolutional network", "classifier", "", 15, threads))


PARTS = {part.__name__: part for part in (headline, slowdown, scale, matrix)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
