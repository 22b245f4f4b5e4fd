#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Exits with 0 if this user may trace on this kernel. It does not ask nnsnoop, which is on test."""
import ctypes
import os
import sys
from pathlib import Path

BPF_PROG_TYPE_KPROBE = 2
RETURN_ZERO = bytes.fromhex("b700000000000000" "9500000000000000")


def obstacle() -> str:
    if os.geteuid():
        return "not root"
    for path in ["/sys/kernel/btf/vmlinux", "/sys/bus/event_source/devices/uprobe"]:
        if not Path(path).exists():
            return f"no {path}"
    libbpf = ctypes.CDLL("libbpf.so.1")
    result = libbpf.bpf_prog_load(BPF_PROG_TYPE_KPROBE, None, b"GPL", RETURN_ZERO,
                                  ctypes.c_size_t(2), None)
    return f"loading BPF: {os.strerror(-result)}" if result < 0 else ""


if __name__ == "__main__":
    if reason := obstacle():
        sys.exit(f"The host cannot trace ({reason}), so its end-to-end tests run in a guest.")
