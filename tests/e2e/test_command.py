# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The command line of record: outputs, ways to stop, exit statuses and errors."""
import os
import pty
import shutil
import signal
import stat
import struct

from support import NNSNOOP, NOBODY, SUBJECT, TestCase
from timeline import Capture

SHORT_RUN = [SUBJECT, "load a chain 2", "run a 3"]


class Output(TestCase):
    def test_default_name_and_old_file(self):
        self.output = self.folder / "nnsnoop.data"
        self.output.write_text("earlier")
        process = self.nnsnoop("record", "--", *SHORT_RUN)
        self.assert_ran_chain(self.capture(), 2, 3)
        self.assertEqual((self.folder / "nnsnoop.data.old").read_text(), "earlier")
        self.assertRegex(process.stderr, r"\Annsnoop: recording .*\n"
                         r"nnsnoop: wrote 3 inferences of 1 network to nnsnoop.data \(.+\)\n\Z")
        self.assertIn("relu2", self.nnsnoop("report").stdout)

    def test_summary_in_the_singular(self):
        _, process = self.trace("load a chain 2", "run a 1")
        self.assertIn("wrote 1 inference of 1 network to", process.stderr)

    def test_standard_output_holds_only_the_capture(self):
        with self.output.open("wb") as file:
            self.nnsnoop("record", "-o", "-", "--", *SHORT_RUN, stdout=file)
        self.assert_ran_chain(self.capture(), 2, 3)

    def test_gzip(self):
        self.output = self.folder / "run.data.gz"
        capture, _ = self.trace(*SHORT_RUN[1:])
        self.assertEqual(self.output.read_bytes()[:2], b"\x1f\x8b")
        self.assert_ran_chain(capture, 2, 3)
        self.assertIn("relu2", self.nnsnoop("report", self.output).stdout)

    def test_file_is_private_to_the_user_of_sudo(self):
        self.trace(*SHORT_RUN[1:], env={"SUDO_UID": "1234", "SUDO_GID": "4321"}, umask=0)
        status = self.output.stat()
        self.assertEqual((stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid),
                         (0o600, 1234, 4321))

    def test_never_writes_through_a_symlink(self):
        precious = self.folder / "precious"
        precious.write_text("keep")
        self.output.symlink_to(precious)
        (self.folder / "run.data.old").symlink_to(precious)
        process = self.start_record("--", *SHORT_RUN)
        if process.finish():
            self.assert_refused(process, "link")
        else:
            self.assertFalse(self.output.is_symlink())
        self.assertEqual(precious.read_text(), "keep")

    def test_status_line_on_a_terminal(self):
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        process = self.start_record("--", SUBJECT, stderr=terminal)
        os.close(terminal)
        process.do("load a chain 2", "run a 37")
        shown = b""
        while b"37 inferences" not in shown:
            shown += os.read(master, 4096)
        self.assertNotIn(b"wrote", shown)
        self.finish(process)


class Stopping(TestCase):
    def test_signals(self):
        subject = self.subject("load a chain 2")
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.subTest(signal=number):
                recorder = self.attach(subject)
                subject.do("run a 3")
                recorder.signal(number)
                self.assertIn("wrote 3 inferences", self.finish(recorder).stderr)
                self.assert_ran_chain(self.capture(), 2, 3)

    def test_several_pids_until_the_last_exits(self):
        first, second = self.subject("load a chain 2"), self.subject("load a chain 2")
        recorder = self.start_record("-p", f"{first.pid},{second.pid}")
        recorder.wait_for_message("nnsnoop: recording")
        self.finish(first.do("run a 2"))
        self.finish(second.do("run a 3"))
        self.finish(recorder)
        capture = self.capture()
        self.assert_matches_seen(capture.inferences, first.seen + second.seen)
        self.assertEqual([n["processId"] for n in capture.networks if n.end],
                         [str(first.pid), str(second.pid)])

    def test_killed_target_ends_its_networks(self):
        subject = self.subject("load a debug")
        recorder = self.attach(subject)
        subject.do("hold a").signal(signal.SIGKILL)
        self.finish(recorder)
        capture = self.capture()
        self.assertTrue(capture.networks[0].end)
        self.assertTrue(capture.inferences[0].unfinished)

    def test_duration_leaves_an_attached_process_running(self):
        subject = self.subject("load a chain 2")
        self.finish(self.attach(subject, "-d", "100ms"))
        self.assertEqual(self.capture().inferences, [])
        self.finish(subject.do("run a 1"))

    def test_duration_ends_a_launched_command(self):
        self.finish(self.start_record("-d", "100ms", "--", SUBJECT, "load a chain 2", "spin a"))

    def test_inference_count_is_exact(self):
        capture, _ = self.trace("load a chain 2", "run a 50", "spin a", arguments=["-n", "7"])
        self.assert_ran_chain(capture, 2, 7)

    def test_signal_ends_a_launched_command(self):
        process = self.start_record("--", SUBJECT).do("load a chain 2", "run a 3")
        process.signal(signal.SIGINT)
        process.wait()
        self.assertFalse(os.path.exists(f"/proc/{process.subject_pid}"))
        self.assert_ran_chain(self.capture(), 2, 3)

    def test_exit_status_of_the_command(self):
        for script, status in (("exit 42", 42), ("kill -KILL $$", 128 + signal.SIGKILL)):
            with self.subTest(script=script):
                self.finish(self.start_record("--", "sh", "-c", script), status)
                self.assertEqual(Capture(self.output.read_bytes()).networks, [])

    def test_command_inherits_no_signal_settings_or_descriptors(self):
        for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
            with self.subTest(probe=probe):
                self.assertEqual(self.finish(self.start_record("--", *probe)).stdout,
                                 self.finish(self.start(*probe)).stdout)


class Errors(TestCase):
    def test_usage(self):
        bad_options = [["--nonsense"], ["-d", "soon"], ["-d", "-1s"], ["-n", "0"], ["-n", "3x"],
                       ["--buffer", "lots"]]
        cases = [[], ["-o"], ["-p", "abc"], ["-p", "0"], ["-p", ""],
                 *([*options, "--", "true"] for options in bad_options)]
        for arguments in cases:
            with self.subTest(arguments=arguments):
                self.assert_refused(self.start(NNSNOOP, "record", *arguments), "help", 2)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_no_privilege(self):
        os.chown(self.folder, NOBODY, NOBODY)
        program = shutil.copy(NNSNOOP, self.folder)
        self.assert_refused(self.start(program, "record", "--", "true", user=NOBODY, group=NOBODY),
                            "sudo")

    def test_no_such_pid_keeps_the_earlier_capture(self):
        self.output.write_text("earlier")
        beyond_pid_max = 2**22 + 1
        self.assert_refused(self.start_record("-p", beyond_pid_max), str(beyond_pid_max))
        self.assertEqual(self.output.read_text(), "earlier")

    def test_process_without_a_runtime(self):
        process = self.start("cat")
        self.assert_refused(self.start_record("-p", process.pid), f"{process.pid}.*runtime")

    def test_an_empty_capture_says_where_to_look(self):
        self.assertIn("no inference was seen", self.finish(self.start_record("--", "true")).stderr)
        self.assertNotIn("no inference", self.trace("load a chain 1", "run a 1")[1].stderr)

    def test_export_warns_of_a_misleading_name(self):
        self.trace("load a chain 1", "run a 1")
        self.assertIn("gets a Chrome trace",
                      self.nnsnoop("export", "-o", "graph.svg", self.output).stderr)
        self.assertEqual(self.nnsnoop("export", "-f", "dot", "-o", "graph.dot", self.output).stderr,
                         "")

    def test_library_that_is_no_runtime(self):
        (self.folder / "text.so").write_text("not a library")
        for path in ("absent.so", "text.so", NNSNOOP):
            with self.subTest(path=path):
                self.assert_refused(self.start_record("--library", path, "--", "true"),
                                    os.path.basename(path))

    def test_32_bit_program(self):
        program = self.folder / "old"
        program.write_bytes(b"\x7fELF\1\1\1".ljust(16, b"\0") +
                            struct.pack("<HHIIIIIHHHHHH", 2, 3, 1, 0, 0, 0, 0, 52, 32, 0, 40, 0, 0))
        program.chmod(0o755)
        self.assert_refused(self.start_record("--", program), "32-bit")

    def test_unwritable_output_does_not_run_the_command(self):
        (self.folder / "folder").mkdir()
        for self.output in ("absent/run.data", "folder"):
            with self.subTest(output=self.output):
                self.assert_refused(self.start_record("--", "touch", "ran"), self.output)
                self.assertFalse((self.folder / "ran").exists())

    def test_command_that_cannot_run(self):
        (self.folder / "plain").write_text("not executable")
        self.assert_refused(self.start_record("--", "./absent"), "absent", 127)
        self.assert_refused(self.start_record("--", "./plain"), "plain", 126)

    def test_kernel_without_uprobes(self):
        hide = 'mount -t tmpfs tmpfs /sys/bus/event_source/devices && exec "$@"'
        without_uprobes = ["unshare", "--mount", "sh", "-c", hide, "sh"]
        if not shutil.which("unshare") or self.start(*without_uprobes, "true").finish():
            self.skipTest("cannot make a mount namespace here")
        self.assert_refused(self.start(*without_uprobes, NNSNOOP, "record", "--", *SHORT_RUN,
                                       env={"NNSNOOP_LINK": "perf"}), "(?i)uprobe")
