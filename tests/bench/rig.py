# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the benchmarks of recording share: runners, the tracers on them, and figures."""
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("O", "build")).resolve()
NNSNOOP = str(BUILD / "nnsnoop")
RUNNER = str(BUILD / "tests/subjects/runner")
CORES = len(os.sched_getaffinity(0))
START_SECONDS = 60


class Work(NamedTuple):
    title: str
    kind: str
    argument: str
    workloads: int  # with the copies in and out
    threads: int = 1


def chain(length: int, threads: int = 1) -> Work:
    return Work(f"{length:,} tiny layers", "chain", str(length), length + 2, threads)


class Aborted(Exception):
    pass


@contextmanager
def scratch() -> Iterator[Path]:
    """On the build's file system, since /tmp may be memory."""
    with tempfile.TemporaryDirectory(dir=BUILD, prefix="bench-") as folder:
        yield Path(folder)


def cpu_ns(pid: int) -> int:
    """Of all the threads of a process, as clock_getcpuclockid() numbers that clock."""
    return time.clock_gettime_ns(~pid << 3 | 2)


def armnn_files() -> tuple[Path, Path]:
    listing = subprocess.check_output(["ldd", RUNNER], text=True)
    library = Path(re.findall(r"=> (\S*libarmnn\.so\S*)", listing)[0])
    return library, next(library.parent.glob("armnn*/Arm_CpuRef_backend.so"))


class Runner:
    """Has its own copy of Arm NN, so that no probe meant for it reaches another process."""

    def __init__(self, folder: Path, work: Work, *mode: str) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.work = work
        self.inferences = 0
        self.library, self.backend = (str(shutil.copy(path, self.folder))
                                      for path in armnn_files())
        self.log = self.folder / "runner.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [RUNNER, work.kind, work.argument, str(work.threads), *mode], cwd=self.folder,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True,
                env={"LD_LIBRARY_PATH": str(self.folder), "NNSNOOP_BACKEND_PATH": str(self.folder)})
        self.pid = self.process.pid
        self.answer()

    def tell(self, line: object) -> None:
        print(line, file=self.process.stdin, flush=True)

    def answer(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            self.process.communicate()
            if self.process.returncode != -signal.SIGABRT and "buffer" not in self.log.read_text():
                sys.exit(f"bench: the runner failed ({self.process.returncode}):\n"
                         f"{self.log.read_text()}")
            raise Aborted(self.log.read_text())
        return line

    def begin(self, seconds: float) -> None:
        self.tell(int(seconds * 1e9))

    def finish(self) -> float:
        """Microseconds of a core for each inference."""
        count, elapsed_ns = map(int, self.answer().split())
        self.inferences += count
        return elapsed_ns * min(self.work.threads, CORES) / count / 1e3

    def run(self, seconds: float) -> float:
        self.begin(seconds)
        return self.finish()

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()


class Tracer:
    """Is tracing once its output holds `ready`."""

    def __init__(self, folder: Path, command: Sequence[str], ready: str) -> None:
        self.log = folder / "tracer.log"
        with self.log.open("w") as log:
            self.started_ns = time.monotonic_ns()
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        self.pid = self.process.pid
        deadline = time.monotonic() + START_SECONDS
        while ready not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"bench: {command[0]} did not start:\n{self.stop()}")
            time.sleep(0.01)

    def settle(self) -> None:
        """Waits until it has worked off its backlog, which must not slow the next contender."""
        before = -sys.maxsize
        while (now := cpu_ns(self.pid)) - before > 500_000:
            before = now
            time.sleep(0.004)

    def stop(self) -> str:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
        return self.log.read_text()


def record(runner: Runner, *options: str, output: str = "capture") -> Tracer:
    return Tracer(runner.folder, [NNSNOOP, "record", "-o", output, "-p", str(runner.pid), *options],
                  "nnsnoop: recording")


def inferences_written(summary: str) -> int:
    found = re.search(r"wrote (\d+) inferences? ", summary)
    if not found:
        sys.exit(f"bench: nnsnoop failed:\n{summary}")
    return int(found[1])


def spread(values: Sequence[float], digits: int = 2) -> str:
    """The median, and the quartiles around it."""
    if len(values) < 2:
        return f"{values[0]:.{digits}f} (once)" if values else "-"
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{title}")
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip(), flush=True)


def print_target(figure: str, value: float, limit: float, unit: str = "") -> None:
    print(f"  {'met   ' if value <= limit else 'MISSED'}  {figure}: {value:.3g}{unit}, "
          f"against {limit:.3g}{unit}", flush=True)
