# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Writes a tiny TFLite model, so that tests need no model files: input, logistic, output."""
import struct

LOGISTIC = 14
SHAPE = [1, 8]


class FlatBuffer:
    """Lays objects out front to back. A dict is a table by field number, a list is a vector."""

    def __init__(self, root):
        self.data = bytearray(b"\0\0\0\0TFL3")
        self.store(0, root)

    def store(self, position, value):
        if not isinstance(value, int):
            value = self.append(value) - position
        struct.pack_into("<I", self.data, position, value)

    def append(self, value):
        self.data += bytes(-len(self.data) % 4)
        position = len(self.data)
        if isinstance(value, str):
            self.data += struct.pack("<I", len(value)) + value.encode() + b"\0"
            return position
        if isinstance(value, dict):
            fields = list(value)
            slots = [4 + 4 * fields.index(i) if i in value else 0 for i in range(8)]
            vtable = struct.pack("<10H", 20, 4 + 4 * len(value), *slots)
            self.data += vtable
            position += len(vtable)
            first, items = len(vtable), list(value.values())
        else:
            first, items = len(value), value
        self.data += struct.pack("<I", first) + bytes(4 * len(items))
        for i, item in enumerate(items):
            self.store(position + 4 + 4 * i, item)
        return position


def logistic_model():
    tensors = [{0: SHAPE, 3: name} for name in ("x", "y")]  # shape, name; Float32 is the default
    operator = {1: [0], 2: [1]}  # inputs, outputs
    subgraph = {0: tensors, 1: [0], 2: [1], 3: [operator]}
    # version, operator codes, subgraphs, buffers
    return bytes(FlatBuffer({0: 3, 1: [{0: LOGISTIC}], 2: [subgraph], 4: [{}]}).data)
