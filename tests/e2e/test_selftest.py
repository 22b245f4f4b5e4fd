# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""nnsnoop selftest: its cases pass, go red when the subject is broken, and are reported as TAP."""
import fcntl
import os
import platform
import pty
import re
import shutil
import struct
import subprocess
import termios
from pathlib import Path

from support import NNSNOOP, NOBODY, TestCase

ON_ARM64 = platform.machine() == "aarch64"
ILLEGAL = bytes(4) if ON_ARM64 else b"\x0f\x0b"
NO_ADDITION = struct.pack("<I", 0xd503201f) if ON_ARM64 else b"\x90" * 3
INSTANCES = Path("/sys/kernel/tracing/instances")


def jump(distance):
    if ON_ARM64:
        return struct.pack("<I", 0x14000000 | distance // 4)
    return struct.pack("<Bb", 0xeb, distance - 2)


def subject_labels(program):
    """The file offset of each subject_* symbol of an ELF file."""
    table, count = struct.unpack_from("<Q12xH", program, 0x28)
    sections = [struct.unpack_from("<4xI8xQQQI", program, table + 64 * i) for i in range(count)]
    _, _, start, size, link = next(section for section in sections if section[0] == 2)
    labels = {}
    for name, index, value in struct.iter_unpack("<I2xHQ8x", program[start:start + size]):
        at = sections[link][2] + name
        if program.startswith(b"subject_", at):
            _, address, offset, _, _ = sections[index]
            labels[program[at + 8:program.index(0, at)].decode()] = value - address + offset
    return labels


def verdicts(output):
    return {name: "skip" if skip else word for word, name, skip
            in re.findall(r"^(ok|not ok) \d+ (\S+)( # SKIP .+)?$", output, re.M)}


class Selftest(TestCase):
    def broken(self, label, code):
        """A copy of nnsnoop with other code at a label; `code` may be a label to jump to."""
        program = bytearray(NNSNOOP.read_bytes())
        labels = subject_labels(program)
        code = jump(labels[code] - labels[label]) if isinstance(code, str) else code
        program[labels[label]:labels[label] + len(code)] = code
        path = self.folder / "broken"
        path.write_bytes(program)
        path.chmod(0o755)
        return path

    def assert_verdicts(self, program, expected, *options):
        process = self.finish(self.start(program, "selftest", *options, *expected), 1)
        self.assertEqual(verdicts(process.stdout), expected, process.stdout)
        return process.stdout

    def names(self):
        return [line.split()[0] for line in self.nnsnoop("selftest", "--list").stdout.splitlines()]

    def prove(self, tap):
        if not shutil.which("prove"):
            self.skipTest("prove is not installed")
        (self.folder / "run.tap").write_text(tap)
        return subprocess.run(["prove", "--norc", "--exec", "cat", "run.tap"], cwd=self.folder,
                              capture_output=True, text=True)

    def on_terminal(self, columns):
        """What reaches a terminal that adds no carriage returns of its own."""
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        modes = termios.tcgetattr(slave)
        modes[1] &= ~termios.OPOST
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.nnsnoop("selftest", "bpf-load", "uprobe-hit", stdout=slave, stderr=slave,
                     env={"TERM": "xterm"})
        os.write(slave, b"\0")
        os.close(slave)
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(master, 4096)
        return shown[:-1].decode()

    def load_module(self):
        if "NNSNOOP_MODULE" not in os.environ:
            self.skipTest("the module is loaded only in test guests")
        subprocess.run(["/run/busybox", "insmod", os.environ["NNSNOOP_MODULE"]], check=True)
        self.addCleanup(subprocess.run, ["/run/busybox", "rmmod", "nnsnoop"], check=True)

    def test_every_case_passes(self):
        names = self.names()
        self.assertGreaterEqual(len(names), 10)
        expected = dict.fromkeys(names, "ok")
        if not Path("/dev/nnsnoop").exists():
            expected["bridge"] = "skip"
        if len(os.sched_getaffinity(0)) < 2:
            expected["time-order"] = "skip"
        process = self.nnsnoop("selftest")
        self.assertEqual((verdicts(process.stdout), process.stderr), (expected, ""))
        self.assertEqual(len(process.stdout.splitlines()), len(names) + 3)
        self.assertRegex(process.stdout, rf"# {len(names)}/{len(names)} run, .* 100%\n\Z")

    def test_log_is_exactly_tap(self):
        with open(self.folder / "log", "w+b") as log:
            self.nnsnoop("selftest", "detach", "bpf-load", stdout=log, stderr=log)
            log.seek(0)
            self.assertEqual(log.read(), b"TAP version 13\n1..2\nok 1 detach\nok 2 bpf-load\n"
                             b"# 2/2 run, 2 passed, 0 failed, 0 skipped, pass rate 100%\n")

    def test_prove_accepts_a_pass_and_sees_a_failure(self):
        good = self.prove(self.nnsnoop("selftest", "uprobe-hit", "bridge").stdout)
        self.assertEqual(good.returncode, 0, good.stdout)
        self.assertRegex(good.stdout, r"(?s)Tests=2.*Result: PASS")
        bad = self.prove(self.assert_verdicts(self.broken("workload", ILLEGAL),
                                              {"bpf-load": "ok", "detach": "not ok"}))
        self.assertRegex(bad.stdout, r"(?s)Failed test:  2\n.*Result: FAIL")
        self.assertNotIn("Parse errors", bad.stdout)

    def test_wrong_result_fails_only_its_case(self):
        output = self.assert_verdicts(self.broken("workload", NO_ADDITION), {
            "uprobe-hit": "ok", "subject-unharmed": "not ok", "layer-times": "ok"})
        self.assertIn("# subject-unharmed: the subject computed 1, not 4322\n", output)
        self.assertIn("# 3/3 run, 2 passed, 1 failed, 0 skipped, pass rate 66%\n", output)

    def test_missed_sites_fail_the_cases_that_need_them(self):
        output = self.assert_verdicts(self.broken("first", "end"), {
            "layer-names": "ok", "layer-times": "not ok", "round-trip": "not ok"})
        self.assertIn("# layer-times: inference 0 is unfinished\n", output)

    def test_crash_is_named_and_the_run_goes_on(self):
        output = self.assert_verdicts(self.broken("workload", ILLEGAL), {
            "thread-ids": "not ok", "pid-namespace": "not ok", "bpf-load": "ok"})
        self.assertIn("# thread-ids: crashed: Illegal instruction\n", output)
        self.assertIn("# pid-namespace: the subject crashed: Illegal instruction\n", output)

    def test_hang_is_named_and_the_run_goes_on(self):
        process = self.finish(self.start(self.broken("workload", "workload"), "selftest",
                                         "--timeout=1s", "uprobe-hit", "pid-namespace"), 1)
        self.assertRegex(process.stdout, r"# uprobe-hit: hung: .*\nnot ok 1 uprobe-hit\n"
                         r"# pid-namespace: hung: .*\nnot ok 2 pid-namespace\n")

    def test_unprivileged_run_skips_everything(self):
        self.folder.chmod(0o755)
        program = shutil.copy(NNSNOOP, self.folder)
        process = self.finish(self.start(program, "selftest", user=NOBODY), 4)
        self.assertEqual(process.stdout.count("# SKIP needs CAP_SYS_ADMIN"), len(self.names()))

    def test_live_line_needs_a_wide_terminal(self):
        wide = self.on_terminal(80)
        self.assertIn("1/2 run, 1 passed, 0 failed, 0 skipped, pass rate 100%\r\033[K", wide)
        for columns in 0, 40:
            self.assertEqual(self.on_terminal(columns), re.sub(r"[^\n]*\r\033\[K", "", wide))

    def test_bad_arguments_are_refused(self):
        self.assert_refused(self.start(NNSNOOP, "selftest", "detach", "x"), "named 'x'.*--list", 2)
        self.assert_refused(self.start(NNSNOOP, "selftest", "--timeout=0"), "above 0", 2)

    def test_bridge_passes_fails_and_leaves_no_instance(self):
        self.load_module()
        self.assertEqual(verdicts(self.nnsnoop("selftest", "bridge").stdout), {"bridge": "ok"})
        self.assertIn("expected workload_", self.assert_verdicts(self.broken("first", "end"),
                                                                 {"bridge": "not ok"}))
        self.assert_verdicts(self.broken("workload", ILLEGAL), {"bridge": "not ok"})
        self.assertEqual(list(INSTANCES.glob("nnsnoop-selftest-*")), [])
