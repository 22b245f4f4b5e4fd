# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The guest runner passes on a command's result, and fails when the guest does."""
import os
import subprocess
import sys
import unittest
from pathlib import Path


def boot(script: str, *options: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-B", str(Path(__file__).with_name("boot.py")),
                           "--kernel", os.environ["NNSNOOP_KERNEL"], *options, "--",
                           "sh", "-ec", script], capture_output=True, text=True)


class Boot(unittest.TestCase):
    def test_output_and_status_come_back(self) -> None:
        done = boot("sleep 1000 & id -u; pwd; cat /proc/mounts; touch /tmp/file; exit 7")
        self.assertEqual((done.returncode, done.stderr), (7, ""))
        user, folder, *mounts = done.stdout.splitlines()
        self.assertEqual((user, folder), ("0", os.getcwd()))
        self.assertLessEqual({"proc", "sysfs", "devtmpfs", "tracefs", "cgroup2", "overlay"},
                             {mount.split()[2] for mount in mounts})

    def test_warning_fails_a_command_that_succeeded(self) -> None:
        done = boot("echo '<4>WARNING: CPU: 0 PID: 1 at a test' >/dev/kmsg")
        self.assertEqual(done.returncode, 125)
        self.assertRegex(done.stderr, r"(?s)at a test.*status 0.*guest failed: .*WARNING")

    def test_crash_fails(self) -> None:
        done = boot("echo c >/proc/sysrq-trigger")
        self.assertEqual(done.returncode, 125)
        self.assertRegex(done.stderr, r"(?s)sysrq triggered crash.*guest failed")

    def test_time_out_fails(self) -> None:
        done = boot("sleep 1000", "--timeout=1")
        self.assertEqual(done.returncode, 125)
        self.assertIn("guest failed: timed out after 1 s", done.stderr)
