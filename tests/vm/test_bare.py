# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The static binary runs its selftest as the only file of an initramfs."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import boot


def boot_as_init(kernel: Path, program: Path, scratch: Path) -> str:
    """Returns the console's text once the guest is off."""
    archive, console = scratch / "initramfs.cpio", scratch / "console"
    shutil.copy(program, scratch / "init")
    subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", archive],
                   input="init\n", text=True, cwd=scratch, check=True)
    command = boot.qemu_command(next(kernel.glob("boot/vmlinuz-*")), archive, [], console)
    command[command.index("-append") + 1] += " -- selftest"
    problem = boot.run_qemu(command, 200)
    return console.read_text(errors="replace") + problem


class Bare(unittest.TestCase):
    def test_static_binary_as_init(self) -> None:
        with tempfile.TemporaryDirectory(prefix="nnsnoop-guest-") as scratch:
            console = boot_as_init(Path(os.environ["NNSNOOP_KERNEL"]),
                                   Path(os.environ["NNSNOOP_STATIC"]), Path(scratch))
        self.assertNotRegex(console, boot.TROUBLE)
        self.assertRegex(console, r"# (\d+)/\1 run, \d\d passed, 0 failed, 1 skipped")
        self.assertEqual(re.findall(r"(\S+) # SKIP needs (\S+):", console),
                         [("bridge", "nnsnoop.ko")])
        self.assertRegex(console, r"# exit status 0\n.*reboot: Power down\n\Z")
        self.assertNotIn("\033[K", console)
