# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""How far nnsnoop's layer times lie from those of Arm NN's own profiler."""
import json
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from rig import NNSNOOP, Runner, Work, inferences_written, print_table, record, scratch, spread

ELEMENTS = (64, 640, 6_400, 64_000, 640_000)
LAYERS = 8
HEATS = 9
ROUNDS = 10
BURST_SECONDS = 0.002


def events(node: dict[str, Any], prefix: str) -> Iterator[list[float]]:
    """For each layer, its time in each inference."""
    for name, child in node.items():
        if name.startswith(prefix):
            yield next(value["raw"] for key, value in child.items()
                       if key.startswith("Wall clock time_"))
        elif isinstance(child, dict):
            yield from events(child, prefix)


def own_times(runner: Runner) -> list[float]:
    """Microseconds of each execution, in order."""
    runner.tell("profile")
    layers = events(json.loads(runner.answer()), "RefActivationWorkload")
    return [time for inference in zip(*layers, strict=True) for time in inference]


def recorded_times(runner: Runner) -> list[float]:
    trace = json.loads(subprocess.check_output([NNSNOOP, "export", str(runner.folder / "capture")]))
    edges = [event["ts"] for event in trace["traceEvents"] if event["name"].startswith("relu")]
    return [end - start for start, end in zip(edges[::2], edges[1::2])]


def heat(work: Work) -> tuple[float, float, float, float]:
    with scratch() as folder, ExitStack() as stack:
        runners = own, traced, both = [Runner(folder, work, "profiler"), Runner(folder, work),
                                       Runner(folder, work, "profiler")]
        for runner in runners:
            stack.callback(runner.stop)
        with ExitStack() as tracers:
            for tracer in (record(traced), record(both)):
                tracers.callback(lambda tracer: inferences_written(tracer.stop()), tracer)
            for runner in runners * ROUNDS:
                runner.run(BURST_SECONDS)
        theirs, ours = statistics.median(own_times(own)), statistics.median(recorded_times(traced))
        pairs = zip(recorded_times(both), own_times(both), strict=True)
    return theirs, ours, ours - theirs, statistics.median(outer - inner for outer, inner in pairs)


def compare(elements: int) -> list[str]:
    work = Work("", "wide", str(elements), LAYERS + 2)
    return [f"{elements:,}", *map(spread, zip(*(heat(work) for _ in range(HEATS))))]


if __name__ == "__main__":
    print_table("A ReLU's time in us: each tool in a process of its own, then both in one",
                [["elements", "Arm NN", "nnsnoop", "difference", "on the same executions"],
                 *map(compare, ELEMENTS)])
