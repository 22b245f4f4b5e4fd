# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The ways to time a layer. Each has a runner of its own, and checks that it really traced."""
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rig import BUILD, Aborted, Runner, Tracer, Work, inferences_written, record

EXECUTE = re.compile(r" T (_ZNK5armnn\w*(?:Activation|Convolution2d|Pooling2d|Reshape|"
                     r"Softmax|CopyMemGeneric)Workload7ExecuteEv)$", re.M)


class Contender:
    """As it stands, the untraced program."""
    mode: tuple[str, ...] = ()

    def __init__(self, folder: Path, work: Work) -> None:
        self.runner = Runner(folder, work, *self.mode)
        self.tracer = self.attach()

    def attach(self) -> Tracer | None:
        return None

    def burst(self, seconds: float) -> float | None:
        microseconds = self.runner.run(seconds)
        if self.tracer:
            self.tracer.settle()
        return microseconds

    def workloads_seen(self, log: str) -> int | None:
        return None

    def stop(self) -> Counter[str]:
        try:
            seen = self.workloads_seen(self.tracer.stop() if self.tracer else "")
        finally:
            self.runner.stop()
        if seen == 0:
            sys.exit(f"bench: {type(self).__name__} saw no workload")
        ran = self.runner.inferences * self.runner.work.workloads
        return Counter({"workloads": ran, "missed": ran - seen} if seen else {})

    def execute_functions(self) -> list[tuple[str, str]]:
        return [(path, symbol) for path in (self.runner.library, self.runner.backend)
                for symbol in EXECUTE.findall(
                    subprocess.check_output(["nm", "-D", path], text=True))]


class Floor(Contender):
    def attach(self) -> Tracer:
        command = [str(BUILD / "tests/bench/floor"), self.runner.library, str(self.runner.pid)]
        return Tracer(self.runner.folder, command, "attached")


class Nnsnoop(Contender):
    def __init__(self, folder: Path, work: Work, options: str = "") -> None:
        self.options = options.split()
        super().__init__(folder, work)

    def attach(self) -> Tracer:
        return record(self.runner, *self.options)

    def workloads_seen(self, log: str) -> int:
        return inferences_written(log) * self.runner.work.workloads


class Profiler(Contender):
    mode = ("profiler",)


class Timeline:
    """Aborts under load. The next try is then a new process, and half as long."""
    TRIES = 4

    def __init__(self, folder: Path, work: Work) -> None:
        self.start = partial(Runner, folder, work, "timeline", "timeline.bin")
        self.runner: Runner | None = None
        self.runs = self.aborts = 0

    def try_once(self, seconds: float) -> float | None:
        self.runs += 1
        try:
            if not self.runner:
                self.runner = self.start()
                self.runner.run(0)
            return self.runner.run(seconds)
        except Aborted:
            self.aborts += 1
            self.runner = None
            return None

    def burst(self, seconds: float) -> float | None:
        tries = (self.try_once(seconds / 2 ** halvings) for halvings in range(self.TRIES))
        return next(filter(None, tries), None)

    def stop(self) -> Counter[str]:
        if self.runner:
            self.runner.stop()
        return Counter(runs=self.runs, aborted=self.aborts)


class Bpftrace(Contender):
    def attach(self) -> Tracer:
        def probes(kind: str) -> str:
            return ",".join(f"{kind}:{path}:{symbol}" for path, symbol in self.execute_functions())

        # BEGIN runs before the probes are attached; an interval starts with them.
        program = (probes("uprobe") + " { @start[tid] = nsecs; }\n" + probes("uretprobe") +
                   r' { printf("workload %d %llu %llu\n", tid, @start[tid], nsecs); }' "\n"
                   r'interval:s:1 { printf("attached\n"); }')
        return Tracer(self.runner.folder, ["bpftrace", "-e", program], "attached")

    def workloads_seen(self, log: str) -> int:
        return log.count("workload ")


class Perf(Contender):
    GROUP = f"nnsnoop_bench_{os.getpid()}"

    def attach(self) -> Tracer:
        for index, (path, symbol) in enumerate(self.execute_functions()):
            self.probe("--no-demangle", "-x", path, "-a", f"{self.GROUP}:call{index}={symbol}",
                       "-a", f"{self.GROUP}:exit{index}={symbol}%return")
        return Tracer(self.runner.folder,
                      ["perf", "record", "--no-buildid", "--no-bpf-event", "--delay", "1", "-e",
                       f"{self.GROUP}:*", "-p", str(self.runner.pid)], "Events enabled")

    def probe(self, *arguments: str) -> None:
        subprocess.run(["perf", "--buildid-dir", str(self.runner.folder), "probe", "-q",
                        *arguments], check=True)

    def workloads_seen(self, log: str) -> int:
        self.probe("-d", f"{self.GROUP}:*")
        statistics = subprocess.check_output(["perf", "report", "--stats", "-i", "perf.data"],
                                             cwd=self.runner.folder, text=True)
        samples = re.findall(r"SAMPLE events: +(\d+)", statistics)
        return int(samples[0]) // 2 if samples else 0


Factory = Callable[[Path, Work], Contender | Timeline]

CONTENDERS: dict[str, Factory] = {
    "untraced": Contender,
    "untraced again": Contender,
    "floor": Floor,
    "nnsnoop": Nnsnoop,
    **{f"nnsnoop {options}": partial(Nnsnoop, options=options)
       for options in ("--sched", "--level inference", "--level inference --sched")},
    "Arm NN timeline": Timeline,
    "Arm NN profiler": Profiler,
    "bpftrace": Bpftrace,
    "perf record": Perf,
}
