# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the collector itself costs and keeps up with. Arguments choose among PARTS."""
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import (NNSNOOP, Runner, Tracer, chain, cpu_ns, inferences_written, print_target, record,
                 scratch, spread)


@contextmanager
def tiny_layers() -> Iterator[Runner]:
    with scratch() as folder:
        runner = Runner(folder, chain(30))
        try:
            yield runner
        finally:
            runner.stop()


def execution_cost(runner: Runner, tracer: Tracer) -> float:
    cpu, inferences = cpu_ns(tracer.pid), runner.inferences
    runner.run(1)
    return (cpu_ns(tracer.pid) - cpu) / (runner.inferences - inferences) / runner.work.workloads


def flat_out() -> None:
    for output in ("capture", os.devnull):
        with tiny_layers() as runner:
            tracer = record(runner, output=output)
            costs = [execution_cost(runner, tracer) for _ in range(30)]
            summary = tracer.stop()
        print(f"\n30 s flat out: {summary.splitlines()[-1]}\n"
              f"  collector ns per execution: {spread(costs, 0)}")
        print_target("inferences lost", runner.inferences - inferences_written(summary), 0)
        print_target("collector CPU per execution", statistics.median(costs), 200, " ns")


def percent_of_core(tracer: Tracer, programs_per_second: int) -> float:
    cpu, start = cpu_ns(tracer.pid), time.monotonic_ns()
    for _ in range(20 * max(programs_per_second, 1)):
        time.sleep(1 / max(programs_per_second, 1))
        if programs_per_second:
            subprocess.run(["true"], check=True)
    return 100 * (cpu_ns(tracer.pid) - cpu) / (time.monotonic_ns() - start)


def idle() -> None:
    with tiny_layers() as runner:
        tracer = record(runner)
        runner.run(0.1)
        time.sleep(1)
        quiet, busy = percent_of_core(tracer, 0), percent_of_core(tracer, 10)
        inferences_written(tracer.stop())
    print(f"\n20 s beside an idle target\n  while 10 other programs start a second: {busy:.3f}%")
    print_target("collector CPU", quiet, 0.1, "%")


def first_event_ns(capture: Path) -> int:
    """A network that is already loaded starts when it is first seen."""
    with subprocess.Popen([NNSNOOP, "dump", str(capture)], stdout=subprocess.PIPE,
                          text=True) as dump:
        assert dump.stdout
        found = next(filter(None, (re.search(r" (\d+) ns, thread", line) for line in dump.stdout)))
        dump.kill()
    return int(found[1])


def start_and_stop(runner: Runner) -> tuple[float, float]:
    runner.begin(1.5)
    tracer = record(runner)
    time.sleep(0.2)
    interrupted = time.monotonic_ns()
    tracer.stop()
    stopping = time.monotonic_ns() - interrupted
    runner.finish()
    return (first_event_ns(runner.folder / "capture") - tracer.started_ns) / 1e6, stopping / 1e6


def latency() -> None:
    for links in ("perf", "the kernel's best"):
        os.environ["NNSNOOP_LINK"] = links
        with tiny_layers() as runner:
            starts, stops = zip(*(start_and_stop(runner) for _ in range(7)))
        print(f"\nA busy target, {links} links\n  start to first event, ms: {spread(starts, 0)}\n"
              f"  interrupt to exit, ms: {spread(stops, 0)}")
    del os.environ["NNSNOOP_LINK"]
    print_target("start to first event", statistics.median(starts), 300, " ms")
    print_target("interrupt to exit", statistics.median(stops), 300, " ms")


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def memory() -> None:
    with tiny_layers() as runner:
        tracer = record(runner, output=os.devnull)
        peaks = []
        for _ in range(10):
            runner.run(60)
            peaks.append(peak_megabytes(tracer.pid))
        lost = runner.inferences - inferences_written(tracer.stop())
    print(f"\n10 minutes flat out: {runner.inferences} inferences, {lost} lost\n"
          f"  peak resident MB, each minute: {' '.join(f'{peak:.1f}' for peak in peaks)}")
    print_target("growth after the first minute", peaks[-1] - peaks[0], 0, " MB")


PARTS = {part.__name__: part for part in (flat_out, idle, latency, memory)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
