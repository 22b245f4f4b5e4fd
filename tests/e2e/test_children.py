# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A capture follows fork and exec, and outlives the main thread."""
import contextlib
import shutil
import sys

from support import BACKENDS, NOBODY, PERF_LINKS, SUBJECT, TestCase, wait_until
from test_launch import PYARMNN_PROGRAM
from test_namespaces import processes_of
from tflite import logistic_model

MULTIPROCESSING = """
import multiprocessing, sys
for method in "fork", "spawn":
    worker = multiprocessing.get_context(method).Process(target=exec, args=(sys.argv[1], {}))
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    print(worker.pid, file=open("workers", "a"))
"""


class Children(TestCase):
    def test_shell_wrapper(self):
        run = f"'{SUBJECT}' 'load a chain 2' 'run a 2'"
        capture, process = self.trace("-c", f"{run}; ({run}); exec {run}", program="sh")
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assert_ran_chain(capture, 2, 6)
        self.assertEqual(len(set(processes_of(capture))), 3)

    def check_workers(self, **options):
        capture, process = self.trace("load a chain 2", "run a 1", "fork a 2", "fork a 2",
                                      "run a 1", **options)
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assert_ran_chain(capture, 2, 6)
        self.assertCountEqual(processes_of(capture), {call.tid for call in process.seen})

    def test_workers_inherit_a_network(self):
        self.check_workers()

    def test_workers_inherit_a_network_with_perf_links(self):
        self.check_workers(env=PERF_LINKS)

    def test_python_multiprocessing(self):
        find = "import importlib.util as u; exit(not u.find_spec('pyarmnn'))"
        if self.start(sys.executable, "-c", find).finish():
            self.skipTest("PyArmNN is not installed")
        (self.folder / "model.tflite").write_bytes(logistic_model())
        capture, _ = self.trace("-c", MULTIPROCESSING, "import sys; del sys.argv[1]" +
                                PYARMNN_PROGRAM, "model.tflite", *BACKENDS, program=sys.executable)
        self.assertEqual(processes_of(capture),
                         [int(pid) for pid in (self.folder / "workers").read_text().split()])
        self.assertEqual([len(inference.children) for inference in capture.inferences], [3] * 6)

    def test_other_processes_are_left_out(self):
        stranger = self.subject("load a chain 3")
        process = self.start_record("--", SUBJECT).do("load a chain 2", "run a 1")
        stranger.do("run a 2", "fork a 2")
        self.finish(process)
        self.assert_ran_chain(self.capture(), 2, 1)

    def test_children_of_an_unprivileged_command(self):
        self.folder.chmod(0o755)
        program = shutil.copy(SUBJECT, self.folder)
        capture, process = self.trace("-c", f"id -u; '{program}' 'load a chain 2' 'fork a 2'",
                                      program="sh", arguments=["--user", "nobody"])
        self.assertEqual(process.stdout.split()[0], str(NOBODY))
        self.assert_ran_chain(capture, 2, 2)


class MainThread(TestCase):
    options = {}

    def check_goes_on_after(self, *commands):
        """Recording resumes, and each call that is not in the capture began in a marked gap."""
        subject = self.subject("load a chain 2")
        recorder = self.attach(subject, **self.options)
        subject.do("run a 1", *commands)

        def resumed():
            self.assertIsNone(recorder.popen.poll())
            subject.do("run a 1")
            with contextlib.suppress(AssertionError):  # caught in the middle of a write
                return len(self.capture().inferences) > 1
        wait_until(resumed)
        self.finish(subject)
        self.finish(recorder)
        capture = self.capture()
        for call in subject.seen:
            recorded = [i for i in capture.inferences if call.before <= i.start.time <= call.after]
            if recorded or not any(loss.start.time <= call.after and call.before <= loss.end.time
                                   for loss in capture.losses):
                self.assert_matches_seen(recorded, [call])

    def test_exit(self):
        self.check_goes_on_after("leave")

    def test_exec_from_another_thread(self):
        self.check_goes_on_after("exec", "load a chain 2")

    def test_attach_after_the_exit(self):
        subject = self.subject("load a chain 2", "leave")
        recorder = self.attach(subject, **self.options)
        subject.do("run a 3")
        self.assert_matches_seen(self.stop(recorder).inferences, subject.seen)


class MainThreadWithPerfLinks(MainThread):
    options = {"env": PERF_LINKS}
