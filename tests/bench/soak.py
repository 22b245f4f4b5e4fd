# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What 'record -a' holds while processes, threads and networks come and go: 'make bench-soak'."""
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LIMIT_MB = 32
SAMPLES = 20
SETTLE_SECONDS = 1.5


class Usage(NamedTuple):
    megabytes: float
    descriptors: int
    entries: int


def megabytes_beyond_rings(pid: int) -> float:
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    mappings = re.findall(r"^\w+-\w+ ([^\n]*)\n.*?^Rss: +(\d+) kB", smaps, re.M | re.S)
    return sum(int(size) for name, size in mappings if "[perf_event]" not in name) * 1024 / 1e6


def map_entries(pid: int, bpftool: str) -> int:
    """Counts only hash maps: an array is always full."""
    def ask(verb: str, number: str) -> str:
        return subprocess.check_output([bpftool, "-j", "map", verb, "id", number], text=True)

    details = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    hashes = [number for number in set(re.findall(r"^map_id:\s+(\d+)", details, re.M))
              if "hash" in json.loads(ask("show", number))["type"]]
    if not hashes:
        sys.exit("soak: the collector has no BPF hash maps to count")
    return sum(len(json.loads(ask("dump", number))) for number in hashes)


def settled_usage(pid: int, bpftool: str) -> Usage:
    time.sleep(SETTLE_SECONDS)
    return Usage(megabytes_beyond_rings(pid), len(os.listdir(f"/proc/{pid}/fd")),
                 map_entries(pid, bpftool))


def churn(subject: "subprocess.Popen[str]", count: int) -> None:
    assert subject.stdin and subject.stdout
    print("churn", count, file=subject.stdin, flush=True)
    if "saw done\n" not in subject.stdout:
        sys.exit("soak: the subject died")


def soak(nnsnoop: str, program: str, bpftool: str, load: int) -> bool:
    pipe = subprocess.PIPE
    with subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True) as subject:
        churn(subject, 1)
        recorder = subprocess.Popen([nnsnoop, "record", "-a", "-o", os.devnull], stderr=pipe,
                                    text=True)
        assert recorder.stderr
        if not any("nnsnoop: recording" in line for line in recorder.stderr):
            sys.exit("soak: nnsnoop did not start recording; run as root")
        churn(subject, 1)
        before = settled_usage(recorder.pid, bpftool)
        peak = before.megabytes
        for _ in range(SAMPLES):
            churn(subject, load // SAMPLES)
            peak = max(peak, megabytes_beyond_rings(recorder.pid))
        after = settled_usage(recorder.pid, bpftool)
        recorder.send_signal(signal.SIGINT)
        summary = recorder.stderr.read()
    inferences = 2 * (load // SAMPLES * SAMPLES + 1)
    print(f"{load} each of processes, threads and networks\n"
          f"  memory beyond the rings: {before.megabytes:.1f} MB before, {peak:.1f} at most, "
          f"{after.megabytes:.1f} after\n"
          f"  descriptors: {before.descriptors} before, {after.descriptors} after\n"
          f"  BPF map entries: {before.entries} before, {after.entries} after\n"
          f"  inferences run: {inferences}\n{summary}", flush=True)
    return (recorder.wait() == 0 and f"wrote {inferences} inferences" in summary and
            max(peak, after.megabytes) < LIMIT_MB and
            after.descriptors <= before.descriptors and after.entries <= before.entries)


def main() -> None:
    if os.getpid() != 1:
        sys.exit("soak: needs a PID namespace of its own; use 'make bench-soak'")
    nnsnoop, program, bpftool, *loads = sys.argv[1:]
    if not all([soak(nnsnoop, program, bpftool, int(load)) for load in loads]):
        sys.exit(f"soak: nnsnoop failed, lost inferences, passed {LIMIT_MB} MB, "
                 "or kept descriptors or map entries")


if __name__ == "__main__":
    main()
