# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the end-to-end tests share. Everything that depends on the machine is read here:

NNSNOOP               the program under test
NNSNOOP_SUBJECTS      the folder of the programs built from tests/subjects
NNSNOOP_BACKENDS      Arm NN backends in order of preference, comma-separated (default CpuRef)
NNSNOOP_BACKEND_PATH  the folder that subjects load backends from (default: Arm NN's own)
"""
import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
from collections import namedtuple
from pathlib import Path

from timeline import Capture, execution_order, graph_of, inferences_of

BUILD = Path(__file__).resolve().parents[2] / "build"
NNSNOOP = Path(os.environ.get("NNSNOOP", BUILD / "nnsnoop")).resolve()
SUBJECTS = Path(os.environ.get("NNSNOOP_SUBJECTS", BUILD / "tests/subjects")).resolve()
SUBJECT = SUBJECTS / "subject"
BACKENDS = os.environ.get("NNSNOOP_BACKENDS", "CpuRef").split(",")

NOBODY = 65534
PERF_LINKS = {"NNSNOOP_LINK": "perf"}
REFERENCE = {"NNSNOOP_BACKENDS": "CpuRef"}

Seen = namedtuple("Seen", "network tid before after outcome")


def chain_order(length):
    return ["input", *(f"relu{i + 1}" for i in range(length)), "output"]


def wait_until(condition):
    """The runner's time limit ends a wait that never succeeds."""
    while not condition():
        time.sleep(0.02)


class Process:
    """A child in its own process group, which collects what a subject prints on its output."""

    def __init__(self, argv, env=None, **options):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SUDO_")}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.popen = subprocess.Popen([str(word) for word in argv], start_new_session=True,
                                      env={**inherited, **(env or {})}, encoding="utf-8",
                                      errors="replace", **{**pipes, **options})
        self.pid = self.popen.pid
        self.subject_pid = None
        self.seen = []
        self.stdout = self.stderr = ""

    def note(self, line):
        words = line.split()
        if words[:2] == ["saw", "pid"]:
            self.subject_pid = int(words[2])
        elif words[:2] == ["saw", "inference"]:
            self.seen.append(Seen(words[2], *map(int, words[3:6]), words[6]))
        elif words[:1] != ["saw"]:
            self.stdout += line

    def send(self, command):
        self.popen.stdin.write(command + "\n")
        self.popen.stdin.flush()

    def do(self, *commands):
        """Has the subject run each command, and waits until it has."""
        for command in commands:
            self.send(command)
            while (line := self.popen.stdout.readline()) != "saw done\n":
                if not line:
                    raise AssertionError(f"status {self.finish()} at '{command}': {self.stderr}")
                self.note(line)
        return self

    def wait_for_message(self, text):
        while text not in self.stderr:
            line = self.popen.stderr.readline()
            if not line:
                raise AssertionError(f"status {self.finish()} before '{text}': {self.stderr}")
            self.stderr += line
        return self

    def signal(self, number):
        self.popen.send_signal(number)

    def stall(self):
        self.signal(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def wait(self):
        """Waits for the exit without closing the input, which would end a subject."""
        return self.popen.wait()

    def finish(self):
        """Closes the input, reads all output and returns the exit status."""
        with contextlib.suppress(BrokenPipeError):
            self.popen.stdin.close()
        for line in self.popen.stdout or []:
            self.note(line)
        self.stderr += self.popen.stderr.read() if self.popen.stderr else ""
        # Under 'make coverage', a process without privileges cannot write its counts.
        self.stderr = re.sub(r"(?m)^profiling:.*\.gcda:Cannot open\n", "", self.stderr)
        return self.wait()

    def kill(self):
        if self.popen.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), self.popen:
            pass  # leaving closes the pipes and reaps


def runtime_mappings(pid):
    """(start, end, file offset, path) of libarmnn's code in a process."""
    pattern = r"^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(\S*/libarmnn\.so\S*)"
    return [(int(start, 16), int(end, 16), int(offset, 16), Path(path)) for start, end, offset, path
            in re.findall(pattern, Path(f"/proc/{pid}/maps").read_text(), re.M)]


def has_breakpoints(pid):
    """Whether libarmnn's code in the process differs from the file's."""
    mappings = runtime_mappings(pid)
    assert mappings, f"pid {pid} has no libarmnn"
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in mappings:
            code = path.read_bytes()[offset:offset + end - start]
            if os.pread(memory.fileno(), len(code), start) != code:
                return True
    return False


class TestCase(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        if os.geteuid():
            self.skipTest("tracing needs root: use 'sudo make check'")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="nnsnoop-")))
        self.output = self.folder / "run.data"

    def start(self, *argv, **options):
        process = Process(argv, cwd=self.folder, **options)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        self.assertEqual(process.finish(), status, process.stderr)
        return process

    def nnsnoop(self, *arguments, status=0, **options):
        return self.finish(self.start(NNSNOOP, *arguments, **options), status)

    def start_record(self, *arguments, **options):
        return self.start(NNSNOOP, "record", "-o", self.output, *arguments, **options)

    def subject(self, *commands, **options):
        """A subject that has run the commands, and waits for more."""
        return self.start(SUBJECT, **options).do(*commands)

    def attach(self, subject, *arguments, **options):
        recorder = self.start_record("-p", subject.pid, *arguments, **options)
        return recorder.wait_for_message("nnsnoop: recording")

    def stop(self, recorder):
        recorder.signal(signal.SIGINT)
        self.finish(recorder)
        return self.capture()

    def trace(self, *commands, program=SUBJECT, arguments=(), **options):
        """Records a subject from launch to exit. Returns the capture and the process."""
        process = self.finish(self.start_record(*arguments, "--", program, *commands, **options))
        capture = self.capture()
        self.assertEqual([loss.labels for loss in capture.losses], [])
        return capture, process

    def capture(self):
        return Capture(self.output.read_bytes())

    def wait_for_inferences(self, count):
        """Waits until the file, which is still being written, holds that many."""
        def flushed():
            with contextlib.suppress(AssertionError):  # caught in the middle of a write
                return len(self.capture().inferences) >= count
        wait_until(flushed)

    def runtime_library(self):
        subject = self.subject("load a chain 1")
        path = runtime_mappings(subject.pid)[0][3]
        self.finish(subject)
        return path

    def require_23_08(self, feature):
        abi = int(self.runtime_library().name.split(".")[2])
        if abi < 33:
            self.skipTest(f"{feature} needs Arm NN 23.08")

    def trace_with_oracle(self, *commands, **options):
        """Returns our capture and Arm NN's own, of one run."""
        path = self.folder / "native.data"
        process = self.start_record("--", SUBJECT, **options).do(f"timeline {path}", *commands)
        self.finish(process)  # Arm NN buffers its file until the runtime is destroyed
        ours, native = self.capture(), Capture(path.read_bytes(), native=True)
        self.assertEqual({call.outcome for call in process.seen}, {"ok"})
        self.assertEqual(len(native.inferences), len(process.seen))
        self.assert_matches_seen(ours.inferences, process.seen)
        self.assertEqual([loss.labels for loss in ours.losses], [])
        return ours, native

    def both(self, *graphs, **options):
        """Our capture and Arm NN's of two inferences of each graph."""
        return self.trace_with_oracle(*(command for i, graph in enumerate(graphs) for command in
                                        (f"load n{i} {graph}", f"run n{i} 2")), **options)

    def assert_equal_captures(self, ours, native):
        self.assertEqual(len(ours.networks), len(native.networks))
        for mine, theirs in zip(ours.networks, native.networks):
            self.assertEqual(mine["processId"], theirs["processId"])
            self.assertEqual(graph_of(mine), graph_of(theirs))
            self.assertEqual([execution_order(i) for i in inferences_of(mine)],
                             [execution_order(i) for i in inferences_of(theirs)])

    def assert_matches_seen(self, inferences, seen):
        """The inferences are the calls that the subject made: same threads, within its times."""
        self.assertEqual(len(inferences), len(seen))
        recorded = sorted(inferences, key=lambda inference: inference.start[::-1])
        for inference, call in zip(recorded, sorted(seen, key=lambda c: (c.tid, c.before))):
            self.assertEqual(inference.start.tid, call.tid)
            self.assertLessEqual(call.before, inference.start.time)
            self.assertEqual(bool(inference.end), call.outcome == "ok")
            self.assertLessEqual((inference.end or inference.start).time, call.after)

    def assert_ran_chain(self, capture, length, count):
        self.assertEqual([execution_order(inference) for inference in capture.inferences],
                         [chain_order(length)] * count)

    def assert_refused(self, process, pattern, status=1):
        """The process ended with one line of error that matches the pattern."""
        self.finish(process, status)
        self.assertRegex(process.stderr, r"\Annsnoop: [^\n]+\n\Z")
        self.assertRegex(process.stderr, pattern)
