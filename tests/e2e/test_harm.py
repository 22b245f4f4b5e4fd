# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The traced program must not notice, whatever it or the collector does."""
import resource
import signal
import subprocess

from support import PERF_LINKS, SUBJECT, TestCase, has_breakpoints, wait_until
from timeline import execution_order, layer_names


class Exceptions(TestCase):
    def test_rejected_call_records_nothing(self):
        capture, process = self.trace("load a chain 2", "reject a", "run a 1", "reject a")
        self.assertEqual([call.outcome for call in process.seen], ["threw", "ok", "threw"])
        self.assert_matches_seen(capture.inferences, process.seen[1:2])

    def check_throwing_workload(self, kind, outcome):
        capture, process = self.trace("load a debug", f"fail a {kind}", "run a 1", f"fail a {kind}")
        self.assertEqual([call.outcome for call in process.seen], [outcome, "ok", outcome])
        self.assert_matches_seen(capture.inferences, process.seen)
        names = layer_names(capture.networks[0])
        first, whole, last = capture.inferences
        self.assertEqual(execution_order(whole), names)
        for broken in (first, last):
            # input, debug, relu1, and the debug layer that throws
            self.assertEqual(execution_order(broken), names[:4])
            self.assertEqual([bool(x.end) for x in broken.children], [True, True, True, False])

    def test_exception_that_the_runtime_catches(self):
        self.check_throwing_workload("caught", "failed")

    def test_exception_that_unwinds(self):
        self.check_throwing_workload("unwinding", "threw")

    def test_capture_stops_inside_a_workload(self):
        subject = self.subject("load a debug")
        recorder = self.attach(subject)
        subject.do("hold a")
        inference, = self.stop(recorder).inferences
        self.assertTrue(inference.unfinished)
        self.assertEqual([bool(x.end) for x in inference.children], [True, True, True, False])
        self.assertEqual(subject.do("go on").seen[0].outcome, "ok")

    def test_capture_starts_inside_a_workload(self):
        subject = self.subject("load a debug", "hold a")
        recorder = self.attach(subject)
        subject.do("go on", "run a 1")
        self.assert_matches_seen(self.stop(recorder).inferences, subject.seen[1:])


class Collector(TestCase):
    def assert_runs_on(self, subject):
        subject.do("run a 10")
        self.assertEqual({call.outcome for call in subject.seen}, {"ok"})

    def test_killed_collector_leaves_target_and_capture_whole(self):
        subject = self.subject("load a chain 3")
        recorder = self.attach(subject)
        subject.do("run a 5")
        self.wait_for_inferences(5)
        recorder.signal(signal.SIGKILL)
        self.finish(recorder, -signal.SIGKILL)
        self.assert_runs_on(subject)
        wait_until(lambda: not has_breakpoints(subject.pid))
        self.assert_ran_chain(self.capture(), 3, 5)
        self.assertIn("relu3", self.nnsnoop("report", self.output).stdout)

    def test_launched_command_outlives_a_killed_collector(self):
        process = self.start_record("--", SUBJECT).do("load a chain 3", "run a 1")
        process.signal(signal.SIGKILL)
        process.wait()
        self.assert_runs_on(process)

    def test_full_disk(self):
        disk = self.folder / "disk"
        disk.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk],
                          capture_output=True).returncode:
            self.skipTest("cannot mount a small tmpfs here")
        self.addCleanup(subprocess.run, ["umount", "--lazy", disk], check=True)
        self.output = disk / "run.data"
        self.check_failing_output("No space left")

    def test_file_size_limit(self):
        self.check_failing_output("File too large", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (65536, 65536)))

    def check_failing_output(self, cause, **options):
        process = self.start_record("--", SUBJECT, **options).do("load a chain 3", "run a 200")
        process.wait_for_message(cause)
        self.assert_runs_on(process)
        self.finish(process, 1)
        self.assertIn("relu3", self.nnsnoop("report", self.output).stdout)

    def test_other_processes_are_left_alone(self):
        for links in ({}, PERF_LINKS):
            with self.subTest(links=links):
                target, other = self.subject("load a chain 2"), self.subject("load a chain 3")
                recorder = self.attach(target, env=links)
                later = self.subject("load a chain 4")
                for subject in (target, other, later):
                    subject.do("run a 3")
                self.assertEqual([has_breakpoints(s.pid) for s in (target, other, later)],
                                 [True, False, False])
                self.assert_ran_chain(self.stop(recorder), 2, 3)
                self.assertFalse(has_breakpoints(target.pid))

    def test_launch_does_not_record_strangers(self):
        stranger = self.subject("load a chain 3")
        process = self.start_record("--", SUBJECT).do("load a chain 2", "run a 1")
        stranger.do("run a 2")
        self.finish(process)
        self.assert_ran_chain(self.capture(), 2, 1)
