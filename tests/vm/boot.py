#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Boots a kernel under QEMU, runs a command there as root, and exits with the command's status.

The command starts in the current folder. That folder, each --share, and the root's /usr are
read-only; everything else is in the guest's memory. After a kernel warning, an oops or a time-out
the console is shown and the status is 125.
"""
import argparse
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import initramfs

GUEST_FAILED = 125
KERNEL_OPTIONS = "loglevel=5 panic=-1 oops=panic panic_on_warn=1"
TROUBLE = re.compile(r"WARNING:|BUG:|Oops|Kernel panic|Call [Tt]race:|detected stalls?")
MACHINES = {
    "x86_64": ("q35", "max", "ttyS0"),
    # The architected algorithm for pointer authentication is many times slower to emulate.
    "aarch64": ("virt,gic-version=max", "max,pauth-impdef=on,sve=off,sme=off", "ttyAMA0"),
}


def architecture(image: Path) -> str:
    return "aarch64" if image.name.endswith("arm64") else "x86_64"


def has_kvm(arch: str) -> bool:
    """Some containers have the device although the CPU cannot run a guest."""
    if arch != platform.machine() or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return arch == "aarch64" or bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()))


def shared_folders(root: Path, folders: list[Path]) -> list[tuple[Path, Path]]:
    """Pairs of a folder here and its place in the guest."""
    wanted = {folder.resolve() for folder in folders}
    outermost = sorted(folder for folder in wanted if not wanted & set(folder.parents))
    return [(root / "usr", Path("/usr")), (root / "etc", Path("/.etc/lower")),
            *((folder, folder) for folder in outermost)]


def qemu_command(image: Path, archive: Path, folders: list[Path], console: Path) -> list[str]:
    arch = architecture(image)
    machine, cpu, terminal = MACHINES[arch]
    accelerator, cpu = ("kvm", "host") if has_kvm(arch) else ("tcg", cpu)
    if accelerator == "tcg" and arch == "x86_64":
        # With a thread per CPU, one can run stale code while another patches the kernel's text.
        accelerator += ",thread=single"
    command = [f"qemu-system-{arch}", "-machine", machine, "-accel", accelerator, "-cpu", cpu,
               "-smp", "2", "-m", "2G", "-nodefaults", "-display", "none", "-no-reboot",
               "-kernel", str(image), "-initrd", str(archive),
               "-append", f"console={terminal} {KERNEL_OPTIONS}", "-serial", f"file:{console}",
               "-chardev", "stdio,id=output,signal=off", "-device", "virtio-serial-pci",
               "-device", "virtserialport,chardev=output"]
    for index, folder in enumerate(folders):
        command += ["-virtfs", f"local,path={str(folder).replace(',', ',,')},"
                    f"mount_tag=share{index},security_model=none,readonly=on,multidevs=remap"]
    return command


def shell_function(command: list[str]) -> str:
    return (f"run_command() {{\ncd {shlex.quote(os.getcwd())} && exec /usr/bin/env -i HOME=/root "
            f"LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin {shlex.join(command)}\n}}\n")


def run_qemu(command: list[str], timeout: int) -> str:
    """Returns what went wrong, if anything. The input stays open: its end would close the port."""
    with subprocess.Popen(command, stdin=subprocess.PIPE) as qemu:
        try:
            return f"QEMU exited with status {qemu.returncode}" if qemu.wait(timeout) else ""
        except subprocess.TimeoutExpired:
            return f"timed out after {timeout} s"
        finally:
            qemu.kill()


def judge(console: str, problem: str) -> int:
    ended = re.search(r"command ended with status (\d+)", console)
    if trouble := TROUBLE.search(console):
        problem = f"the kernel reported '{trouble[0]}'"
    if ended and not problem:
        return int(ended[1])
    print(f"{console}\nguest failed: {problem or 'it stopped before the command ended'}",
          file=sys.stderr)
    return GUEST_FAILED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", type=Path, required=True,
                        help="folder in which a kernel and busybox-static are unpacked")
    parser.add_argument("--root", type=Path, default=Path("/"), help="where /usr and /etc are")
    parser.add_argument("--share", type=Path, action="append", default=[], metavar="FOLDER")
    parser.add_argument("--timeout", type=int, default=900, metavar="SECONDS")
    parser.add_argument("command", nargs="+", help="[NAME=VALUE...] PROGRAM [ARGUMENT...]")
    options = parser.parse_args()
    images = list(options.kernel.glob("boot/vmlinuz-*"))
    if len(images) != 1:
        parser.error(f"{options.kernel} must hold one boot/vmlinuz-*; 'make kernels' unpacks them")

    shares = shared_folders(options.root, [Path.cwd(), *options.share])
    table = "".join(f"share{index} {place}\n" for index, (_, place) in enumerate(shares))
    with tempfile.TemporaryDirectory(prefix="nnsnoop-guest-") as scratch:
        console = Path(scratch) / "console"
        console.touch()
        archive = initramfs.pack(options.kernel, table, shell_function(options.command),
                                 Path(scratch))
        command = qemu_command(images[0], archive, [folder for folder, _ in shares], console)
        problem = run_qemu(command, options.timeout)
        return judge(console.read_text(errors="replace"), problem)


if __name__ == "__main__":
    sys.exit(main())
