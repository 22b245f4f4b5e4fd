# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""gatord's side of Arm NN's profiling socket, in a network namespace that nothing else is in."""
import contextlib
import ctypes
import os
import socket
import struct

from timeline import COUNTERS, DIRECTORY, MAGIC, MAX_PACKET, MESSAGES, METADATA, Capture, require

ADDRESS = b"\0gatord_namespace".ljust(108, b"\0")
ACKNOWLEDGE, SELECTION, ACTIVATE, DEACTIVATE = 0x10000, 0x40000, 0x60000, 0x70000
CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def private_network():
    """What 'unshare -n' does, for this thread and the processes that it starts."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as original:
        if libc.unshare(CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        try:
            yield
        finally:
            if libc.setns(original.fileno(), CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "cannot leave the network namespace")


def listen(uid=0):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(ADDRESS)
    os.seteuid(uid)  # a client sees who called listen()
    try:
        listener.listen()
    finally:
        os.seteuid(0)
    return listener


def frame(kind, payload=b""):
    return struct.pack("<II", kind, len(payload)) + payload


def check_metadata(payload):
    magic, version, _, _, *offsets = struct.unpack_from("<9I", payload)
    require((magic, version >> 22) == (MAGIC, 1), "wrong magic or version")
    require(min(offsets) >= 40, "a metadata offset is inside the fixed part")
    count = struct.unpack_from("<I", payload, offsets[-1])[0] >> 16
    versions = dict(struct.iter_unpack("<II", payload[offsets[-1] + 4:][:8 * count]))
    require(all(versions.get(kind, 0) >> 22 == 1 for kind in (ACKNOWLEDGE, COUNTERS, MESSAGES)),
            "the version table lacks a packet")


class Session:
    """One client, after the handshake."""

    def __init__(self, listener):
        self.socket, _ = listener.accept()
        self.input = self.socket.makefile("rb")
        self.timeline = []
        kind, metadata = self.read()
        require(kind == METADATA, "does not open with metadata")
        check_metadata(metadata)
        self.socket.sendall(frame(ACKNOWLEDGE))
        self.opening = frame(METADATA, metadata) + frame(COUNTERS, self.read_until(COUNTERS))

    def close(self):
        self.input.close()
        self.socket.close()

    def read(self):
        header = self.input.read(8)
        if not header:
            return None, None
        require(len(header) == 8, "ends inside a packet header")
        kind, size = struct.unpack("<II", header)
        require(kind in (METADATA, COUNTERS, SELECTION, DIRECTORY, MESSAGES), f"type {kind:#x}")
        payload = self.input.read(size)
        require(len(payload) == size <= MAX_PACKET - 8, "a torn or oversized packet")
        if kind in (DIRECTORY, MESSAGES):
            self.timeline.append(frame(kind, payload))
        return kind, payload

    def read_until(self, wanted):
        """None is the end of the connection."""
        while (packet := self.read())[0] != wanted:
            require(packet[0] is not None, "the client hung up")
        return packet[1]

    def request(self, kind):
        """The answer to the counter selection shows that the client has acted."""
        self.socket.sendall(frame(kind) + frame(SELECTION, struct.pack("<I", 10000)))
        self.read_until(SELECTION)

    def capture(self, **options):
        return Capture(self.opening + b"".join(self.timeline), **options)

    def read_inferences(self, count, **options):
        while len(self.timeline) < 2 or sum(
                bool(i.end) for i in self.capture(**options).inferences) < count:
            self.read_until(MESSAGES)
        return self.capture(**options)
