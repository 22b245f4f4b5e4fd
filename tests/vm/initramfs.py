# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Packs a test guest's first file system: busybox, the scripts and the modules that reach 9p."""
import lzma
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"]


def load_order(kernel: Path) -> dict[str, bytes]:
    """MODULES, each after those that it needs. One that has no file is built in."""
    files = {path.name.split(".")[0].replace("-", "_"): path
             for path in kernel.glob("usr/lib/modules/*/kernel/**/*.ko*")}
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in ordered or name not in files:
            return
        code = files[name].read_bytes()
        if files[name].suffix == ".xz":
            code = lzma.decompress(code)
        for needed in b"".join(re.findall(rb"\0depends=([^\0]*)", code)).decode().split(","):
            add(needed.replace("-", "_"))
        ordered[name] = code

    for name in MODULES:
        add(name)
    return ordered


def pack(kernel: Path, shares: str, function: str, scratch: Path) -> Path:
    tree = scratch / "initramfs"
    for name in ["bin", "dev", "guest", "modules"]:
        (tree / name).mkdir(parents=True)
    shutil.copy(kernel / "bin/busybox", tree / "bin")
    shutil.copy(HERE / "init.sh", tree / "init")
    (tree / "shares").write_text(shares)
    (tree / "command").write_text(function + (HERE / "command.sh").read_text())
    for index, (name, code) in enumerate(load_order(kernel).items()):
        (tree / f"modules/{index:02}-{name}.ko").write_bytes(code)

    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    archive = scratch / "initramfs.cpio"
    subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", archive],
                   input=names, text=True, cwd=tree, check=True)
    return archive
