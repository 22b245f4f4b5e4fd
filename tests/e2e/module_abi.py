# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmod/nnsnoop_ioctl.h, written out a second time so that a change to the ABI fails a test."""
import ctypes
import fcntl
import os
import struct

DEVICE = "/dev/nnsnoop"
BEGIN, FIRST, STEP, END, THROW, LOAD, RETIRE = range(7)
FOLLOW_CHILDREN, ALL_PROCESSES = 1, 2
HELLO, ADD_PLAN, REMOVE_PLAN, ADD_PROCESS, SET_NAMES, GET_COUNTS = (
    direction << 30 | size << 16 | 0xb940 + number for number, (direction, size) in
    enumerate([(3, 8), (1, 80), (1, 4), (1, 4), (1, 64), (2, 16)]))


def site(offset, role=BEGIN, frame=0, path=0, register=0, padding=0):
    return struct.pack("QiBBBB", offset, frame, role, path, register, padding)


def offsets(*values, count=None):
    return struct.pack("5I", len(values) if count is None else count, *(values + (0,) * 4)[:4])


class Device:
    def __init__(self):
        self.fd = os.open(DEVICE, os.O_RDWR)

    def close(self):
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1

    def call(self, command, layout, *values):
        return struct.unpack(layout, fcntl.ioctl(self.fd, command, struct.pack(layout, *values)))

    def hello(self, flags=0):
        self.call(HELLO, "II", 1, flags)

    def add_plan(self, fd, sites, id=0, queues=offsets(), identity=offsets(), count=None,
                 address=None):
        data = ctypes.create_string_buffer(b"".join(sites))
        self.call(ADD_PLAN, "QIi20s20s20sI", address or ctypes.addressof(data),
                  len(sites) if count is None else count, fd, queues, offsets(), identity, id)

    def remove_plan(self, id):
        self.call(REMOVE_PLAN, "I", id)

    def add_process(self, pid):
        self.call(ADD_PROCESS, "i", pid)

    def set_names(self, key=1, text=b"a\0b\0", queues=((0, 1),), network=7, identity=0, pid=None,
                  size=None, count=None, address=None):
        data = ctypes.create_string_buffer(text)
        pairs = [number for queue in (queues + ((0, 0),) * 3)[:3] for number in queue]
        self.call(SET_NAMES, "QQQIiII6I", key, identity, address or ctypes.addressof(data),
                  len(text) if size is None else size, os.getpid() if pid is None else pid,
                  network, len(queues) if count is None else count, *pairs)

    def counts(self):
        return self.call(GET_COUNTS, "QQ", 0, 0)
