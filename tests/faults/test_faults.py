# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A failed allocation, write or attach ends in the whole result, or an error with its cause."""
import contextlib
import re
import resource
import signal
import time

from sweep import FULL, Sweep
from support import NNSNOOP, PERF_LINKS, SUBJECT  # sweep puts these on the path
from timeline import Capture, execution_order, graph_of

WORK = ["load a chain 3", "run a 3"]


class Recording(Sweep):
    def captured(self):
        """Whatever the ending, each file is valid, or empty if not even its start was written."""
        files = [path for path in sorted(self.out.iterdir()) if path.stat().st_size]
        captures = [Capture(path.read_bytes()) for path in files]
        inferences = [inference for capture in captures for inference in capture.inferences]
        return inferences and (
            {str((network.labels.keys(), graph_of(network),
                  [layer.labels for layer in network.children]))
             for capture in captures for network in capture.networks},
            [(execution_order(i), sorted(i.labels)) for i in inferences],
            [loss["reason"] for capture in captures for loss in capture.losses])

    def attached(self, *arguments, name="run.data", pause=0, count=3, **options):
        def scenario():
            recorder = self.start_faulty("record", "-o", self.out / name, "-p", self.bystander.pid,
                                         *arguments, **options)
            with contextlib.suppress(AssertionError):  # it may end first
                recorder.wait_for_message("nnsnoop: recording")
            if recorder.popen.returncode is None:
                self.bystander.do(f"run a {count}")
                time.sleep(pause)
                recorder.signal(signal.SIGINT)
                recorder.finish()
            return self.captured()
        return scenario

    def launched(self, *arguments, **options):
        def scenario():
            recorder = self.start_faulty("record", "-o", self.out / "run.data", *arguments, "--",
                                         SUBJECT, *WORK, **options)
            recorder.finish()
            if recorder.subject_pid:
                self.assertEqual([call.outcome for call in recorder.seen], ["ok"] * 3)
            return self.captured()
        return scenario

    def test_by_pid(self):
        self.sweep(self.attached(), alloc=10, write=4, attach=8)

    def test_by_pid_with_perf_links(self):
        self.sweep(self.attached(env=PERF_LINKS), attach=2)

    def test_command(self):
        self.sweep(self.launched(), alloc=6, attach=2)

    def test_command_with_perf_links(self):
        self.sweep(self.launched(env=PERF_LINKS), attach=2)

    def test_compressed(self):
        self.sweep(self.attached(name="run.data.gz"), alloc=2, write=3)

    def test_ring(self):
        self.sweep(self.attached("--ring=1M", "--clock=raw"), alloc=4, write=3)

    def test_rotation(self):
        self.sweep(self.attached("--rotate=64K", "--keep=99", count=100), alloc=4, write=3)

    def test_sampling(self):
        self.sweep(self.attached("--sample=300ms/500ms", pause=0.7), alloc=1, attach=2)

    def test_scheduler(self):
        self.sweep(self.attached("--sched"), alloc=2, attach=3)

    def test_a_kernel_without_the_schedulers_tracepoints(self):
        plain, _ = self.attempt(self.attached(), "attach")
        result, _ = self.attempt(self.attached("--sched"), "attach", "FAULT_LACKS=sched_wakeup")
        self.assertEqual((self.process.wait(), result), (0, plain))
        self.assertIn("recording without --sched", self.process.stderr)

    def test_spans(self):
        self.sweep(self.attached("--span=libarmnn.so:armnn::LoadedNetwork::Enqueue*put"), alloc=5)

    def test_top(self):
        def scenario():
            metrics = self.out / "metrics.prom"
            self.start_faulty("top", "-b", "--prometheus", metrics, "--", SUBJECT, *WORK).finish()
            return metrics.exists() and re.findall(r".*_count\b.*", metrics.read_text())
        self.sweep(scenario, alloc=4, write=2)


class Reading(Sweep):
    def printed(self, *arguments):
        def scenario():
            self.start_faulty(*arguments).finish()
            return self.process.stdout + "".join(path.read_text() for path in self.out.iterdir())
        return scenario

    def readers(self):
        path = self.folder / "run.data.gz"
        self.finish(self.start(*self.privately(NNSNOOP, "record", "-o", path, "--", SUBJECT,
                                               "load a chain 3", "run a 40")))
        return [["report", "--slowest=2", path], ["report", "--json", "--by=operator", path],
                ["report", "--csv", path], ["diff", "--all", path, path], ["export", path],
                ["export", "-f", "dot", path], ["export", "-f", "folded", path], ["dump", path],
                ["dump", "--tables", path], ["dump", "--check", path]]

    def test_a_library(self):
        self.sweep(self.printed("list", self.library), alloc=60)

    def test_processes(self):
        def scenario():
            self.start_faulty("list").finish()
            return [line.split() for line in self.process.stdout.splitlines()
                    if line.split()[:1] == [str(self.bystander.pid)]]
        self.sweep(scenario, alloc=10)

    def test_captures(self):
        readers = self.readers()
        for arguments in readers:
            self.sweep(self.printed(*arguments), alloc=10)
        self.sweep(self.printed("export", "-o", self.out / "trace.json", readers[0][-1]),
                   alloc=3, write=2)

    def test_standard_output_fills_up(self):
        for arguments in [*self.readers(), ["list", self.library]]:
            size = len(self.nnsnoop(*arguments).stdout)
            for limit in range(0, size, size // (16 if FULL else 2) + 1):
                with self.subTest(arguments, limit=limit), self.output.open("w") as output:
                    process = self.start(  # Python ignores SIGXFSZ, and so the write fails
                        NNSNOOP, *arguments, stdout=output, restore_signals=False,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit,) * 2))
                    self.assert_refused(process, "cannot write.*File too large")
