# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The bridge module through its ioctls. NNSNOOP_MODULE names it, and is set only in guests."""
import ctypes
import errno
import fcntl
import mmap
import os
import platform
import re
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

import module_abi as abi
from module_abi import BEGIN, END, FIRST, RETIRE, STEP, THROW, offsets, site
from support import NOBODY

MODULE = os.environ.get("NNSNOOP_MODULE")
TRACING = Path("/sys/kernel/tracing")
IS_ARM64 = platform.machine() == "aarch64"
NOP, RETURN, ARGUMENT = ((b"\x1f\x20\x03\xd5", b"\xc0\x03\x5f\xd6", 0) if IS_ARM64 else
                         (b"\x90", b"\xc3", 7))
CODE = NOP * 8 + RETURN
WHOLE = (BEGIN, FIRST, STEP, STEP, END)
NAMES = {"text": b"one\0Cpu\0two\0Gpu\0", "queues": ((0, 2),)}


def busybox(*words, check=True):
    return subprocess.run(["/run/busybox", *words], check=check, capture_output=True).returncode


def in_child(function):
    """The exit status of a child that calls the function: 0, or the errno that it raised."""
    pid = os.fork()
    if not pid:
        status = 255
        try:
            function()
            status = 0
        except OSError as error:
            status = error.errno
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class ModuleCase(unittest.TestCase):
    """The runtime here is a row of no-ops in a file, and its network a queue of two workloads."""

    def setUp(self):
        if not MODULE:
            self.skipTest("the module is loaded only in guests, where NNSNOOP_MODULE names it")
        busybox("insmod", MODULE)
        self.addCleanup(busybox, "rmmod", "nnsnoop")
        self.library = self.enterContext(tempfile.TemporaryFile(buffering=0))
        self.library.write(CODE)
        self.fd = self.library.fileno()
        self.code = self.enterContext(mmap.mmap(self.fd, 0, mmap.MAP_PRIVATE, mmap.PROT_READ |
                                                mmap.PROT_WRITE))
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.code))
        self.assertEqual(0, ctypes.CDLL(None).mprotect(ctypes.c_void_p(self.address), len(CODE),
                                                       mmap.PROT_READ | mmap.PROT_EXEC))
        self.network = (ctypes.c_uint64 * 3)(0x1000, 0x1010, 42)
        self.key = ctypes.addressof(self.network)

    def open(self, flags=0):
        device = abi.Device()
        self.addCleanup(device.close)
        if flags is not None:
            device.hello(flags)
        return device

    def fails(self, code, function, *arguments, **options):
        with self.assertRaises(OSError, msg=(arguments, options.keys())) as caught:
            function(*arguments, **options)
        self.assertEqual(errno.errorcode[code], errno.errorcode[caught.exception.errno])


class IoctlTest(ModuleCase):
    def test_hello_comes_first_and_once(self):
        device = self.open(None)
        self.fails(errno.EINVAL, device.counts)
        self.fails(errno.EINVAL, device.hello, 4)
        # Python passes a buffer this large in place, so the reply survives the error.
        hello = bytearray(struct.pack("II", 99, 0).ljust(2048))
        self.fails(errno.EPROTO, fcntl.ioctl, device.fd, abi.HELLO, hello)
        self.assertEqual((1, 0), struct.unpack_from("II", hello))
        device.hello()
        self.fails(errno.EINVAL, device.hello)
        self.assertEqual((0, 0), device.counts())

    def test_unknown_commands_and_bad_pointers(self):
        device = self.open()
        for command in (0, abi.GET_COUNTS + 1, abi.ADD_PLAN + (8 << 16)):
            self.fails(errno.ENOTTY, fcntl.ioctl, device.fd, command, bytes(128))
        for command in (abi.HELLO, abi.ADD_PLAN, abi.REMOVE_PLAN, abi.ADD_PROCESS, abi.SET_NAMES,
                        abi.GET_COUNTS):
            self.fails(errno.EFAULT, fcntl.ioctl, device.fd, command, 8)
        self.fails(errno.EFAULT, device.add_plan, self.fd, [site(0)], address=8)
        self.fails(errno.EFAULT, device.set_names, address=8)

    def test_malformed_plans(self):
        device = self.open()
        for sites in ([], [site(len(CODE))], [site(1 << 63)], [site(0, role=7)], [site(0, path=2)],
                      [site(0, register=31 if IS_ARM64 else 16)], [site(0, padding=1)],
                      [site(0, frame=0x10001)], [site(0, frame=-1 << 31)], [site(0), site(0, END)],
                      *([[site(2)]] if IS_ARM64 else [])):
            self.fails(errno.EINVAL, device.add_plan, self.fd, sites)
        for options in ({"id": 64}, {"count": 65}, {"count": 0xffffffff},
                        {"queues": offsets(0, 0, 0, 0)}, {"queues": offsets(0x10001)},
                        {"queues": offsets(8, count=0)}, {"identity": offsets(count=5)},
                        {"identity": offsets(0x10001)}):
            self.fails(errno.EINVAL, device.add_plan, self.fd, [site(0)], **options)
        self.fails(errno.EBADF, device.add_plan, -1, [site(0)])
        self.fails(errno.EINVAL, device.add_plan, device.fd, [site(0)])
        with open(f"/proc/self/fd/{self.fd}", "ab") as unreadable:
            self.fails(errno.EBADF, device.add_plan, unreadable.fileno(), [site(0)])
        self.fails(errno.EINVAL, device.remove_plan, 64)
        self.fails(errno.ENOENT, device.remove_plan, 0)
        device.add_plan(self.fd, [site(0)])
        self.fails(errno.EEXIST, device.add_plan, self.fd, [site(4)])
        self.fails(errno.EEXIST, device.add_plan, self.fd, [site(0, END)], id=1)

    def test_malformed_names(self):
        device = self.open()
        for options in ({"network": 0}, {"count": 4}, {"count": 0}, {"size": (16 << 20) + 1},
                        {"text": b""}, {"text": b"a\0"}, {"text": b"a\0b"}, {"text": b"a\0b\0c\0"},
                        {"text": b"a" * 256 + b"\0b\0"}, {"queues": ((0x10001, 1),)},
                        {"queues": ((0, 100001),), "text": bytes(200002)},
                        {"queues": ((0, 0xffffffff), (8, 2))}, {"pid": 0}, {"pid": -1}):
            self.fails(errno.EINVAL, device.set_names, **options)
        device.set_names(text=b"a" * 255 + b"\0b\0")

    def test_processes_must_be_alive(self):
        device = self.open()
        self.fails(errno.EINVAL, device.add_process, 0)
        self.fails(errno.ESRCH, device.add_process, 0x7fffffff)
        with subprocess.Popen(["/run/busybox", "true"]) as zombie:
            os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
            self.fails(errno.ESRCH, device.add_process, zombie.pid)
            self.fails(errno.ESRCH, device.set_names, pid=zombie.pid)

    def test_names_are_capped_and_freed_at_exit(self):
        device = self.open()
        big = {"text": (b"a" * 255 + b"\0") * 60000, "queues": ((0, 30000),)}
        with subprocess.Popen(["/run/busybox", "cat"], stdin=subprocess.PIPE) as child:
            for key in range(4):
                device.set_names(key, pid=child.pid, **big)
            self.fails(errno.ENOSPC, self.open().set_names, **big)
        device.set_names(**big)

    def test_unprivileged_caller(self):
        def open_as_nobody():
            os.setuid(NOBODY)
            abi.Device()
        self.assertEqual(errno.EACCES, in_child(open_as_nobody))
        os.chmod(abi.DEVICE, 0o666)
        self.assertEqual(errno.EPERM, in_child(open_as_nobody))

    def test_unload_is_refused_while_open(self):
        self.open()
        self.assertNotEqual(0, busybox("rmmod", "nnsnoop", check=False))
        self.assertTrue(os.path.exists(abi.DEVICE))

    def test_100_load_and_unload_rounds(self):
        for _ in range(100):
            device = self.open()
            device.add_process(os.getpid())
            device.add_plan(self.fd, [site(0)])
            device.set_names()
            self.assertNotEqual(CODE, self.code[:])
            device.close()
            self.assertEqual(CODE, self.code[:])
            busybox("rmmod", "nnsnoop")
            busybox("insmod", MODULE)


class EventTest(ModuleCase):
    def setUp(self):
        super().setUp()
        (TRACING / "trace").write_text("")
        (TRACING / "events/nnsnoop/enable").write_text("1")
        self.addCleanup((TRACING / "events/nnsnoop/enable").write_text, "0")

    def probe(self, roles=WHOLE, device=None, id=0):
        if not device:
            device = self.open()
            device.add_process(os.getpid())
        sites = [site(i * len(NOP), role, register=ARGUMENT) for i, role in enumerate(roles)]
        device.add_plan(self.fd, sites, id, queues=offsets(0), identity=offsets(16))
        return device

    def infer(self, key=None):
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.address)(key or self.key)

    def events(self):
        lines = (TRACING / "trace").read_text().splitlines()
        (TRACING / "trace").write_text("")
        return [re.sub(rf"^.*?\d: |: key={self.key:#x}| duration_ns=\d+", "", line)
                for line in lines if not line.startswith("#")]

    def test_named_inference(self):
        device = self.probe()
        device.set_names(self.key, identity=42, **NAMES)
        self.infer()
        self.assertEqual(["inference_begin network=7",
                          "workload_begin network=7 step=0 backend=Cpu layer=one",
                          "workload_end network=7 step=0 unfinished=0 backend=Cpu layer=one",
                          "workload_begin network=7 step=1 backend=Gpu layer=two",
                          "workload_end network=7 step=1 unfinished=0 backend=Gpu layer=two",
                          "inference_end network=7 unfinished=0"], self.events())
        self.assertEqual((1, 0), device.counts())

    def test_stale_names_are_not_shown(self):
        device = self.probe((*WHOLE, RETIRE))
        for options, network in (({**NAMES, "identity": 43}, 0), ({}, 7)):
            device.set_names(self.key, **options)
            self.infer()
            self.assertEqual(f"workload_begin network={network} step=0 backend= layer=",
                             self.events()[1])
        self.infer()
        self.assertEqual("inference_begin network=0", self.events()[0])

    def test_names_cannot_start_a_line(self):
        text = "a\nb\r\x1b\x85\u2028é\0\x7f\0c\0d\0".encode()
        self.probe().set_names(self.key, text, ((0, 2),))
        self.infer()
        self.assertEqual("workload_begin network=7 step=0 backend=? layer=a?b???????é",
                         self.events()[1])

    def test_unfinished_inferences(self):
        for roles, nr_events in (((BEGIN, END), 2), ((BEGIN, FIRST, THROW), 4),
                                 ((BEGIN, FIRST, STEP, END), 6),
                                 ((BEGIN, FIRST, STEP, STEP, STEP, END), 6)):
            device = self.probe(roles)
            self.infer()
            device.close()
            events = self.events()
            self.assertEqual((nr_events, "inference_end network=0 unfinished=1"),
                             (len(events), events[-1]), roles)

    def test_unreadable_network_is_counted(self):
        device = self.probe()
        self.infer(key=8)
        self.assertEqual(([], (0, 1)), (self.events(), device.counts()))

    def test_exit_ends_an_inference(self):
        self.probe((BEGIN, FIRST), self.open(abi.FOLLOW_CHILDREN))
        self.infer()
        self.assertEqual([], self.events())
        self.assertEqual(0, in_child(self.infer))
        self.assertEqual(["workload_end network=0 step=0 unfinished=1 backend= layer=",
                          "inference_end network=0 unfinished=1"], self.events()[2:])

    def test_all_processes(self):
        device = self.probe(device=self.open(abi.ALL_PROCESSES))
        self.infer()
        self.assertEqual((1, 0), device.counts())

    def test_process_added_after_the_plan(self):
        device = self.probe(device=self.open())
        self.assertEqual(CODE, self.code[:])
        device.add_process(os.getpid())
        device.add_process(os.getpid())
        self.infer()
        self.assertEqual(6, len(self.events()))

    def test_untraced_child_sheds_its_breakpoints(self):
        def infer_and_compare():
            self.infer()
            self.assertEqual(CODE, self.code[:])
        device = self.probe()
        self.assertEqual(0, in_child(infer_and_compare))
        self.infer()
        self.assertEqual((1, 0), device.counts())

    def test_equal_plans_count_once_and_descriptors_twice(self):
        device = self.probe()
        self.probe(device=device, id=1)
        self.infer()
        self.assertEqual(6, len(self.events()))
        device.remove_plan(0)
        self.probe()
        self.infer()
        self.assertEqual(12, len(self.events()))
