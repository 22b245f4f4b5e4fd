# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A decoder of Arm NN's timeline format that shares no code with nnsnoop, and checks every rule."""
import gzip
import re
import struct
from collections import defaultdict, namedtuple

METADATA, COUNTERS, DIRECTORY, MESSAGES = 0, 0x00020000, 0x04000000, 0x04010000
MAGIC = 0x45495434
MAX_PACKET = 4096
RETENTION, EXECUTION, LABEL = 0, 1, 3
STATIC = 1 << 63

Event = namedtuple("Event", "time tid")


def require(condition, rule):
    if not condition:
        raise AssertionError(f"malformed capture: {rule}")


def packets(data):
    offset = 0
    while offset < len(data):
        require(offset + 8 <= len(data), "ends inside a packet header")
        kind, size = struct.unpack_from("<II", data, offset)
        require(8 + size <= MAX_PACKET, f"a packet of {8 + size} bytes")
        offset += 8 + size
        require(offset <= len(data), "ends inside a packet")
        yield kind, data[offset - size:offset]


def unescape(raw):
    return re.sub(rb"\\x([0-9a-fA-F]{2})", lambda match: bytes([int(match[1], 16)]), raw).decode()


class Entity:
    def __init__(self):
        self.labels = {}  # by attribute, as on the wire
        self.last_attribute = None
        self.events = {}  # by the name of their class
        self.tails = defaultdict(list)  # retention links from here, by attribute
        self.heads = defaultdict(list)  # and to here

    def __getitem__(self, attribute):
        raw = self.labels.get(attribute)
        return None if raw is None else unescape(raw)

    @property
    def children(self):
        return self.tails["child"]

    @property
    def start(self):
        return self.events.get("start_of_life")

    @property
    def end(self):
        return self.events.get("end_of_life")

    @property
    def unfinished(self):
        return self.events.get("unfinished")


class Capture:
    """With native=True, allows the one rule that Arm NN itself breaks: undeclared workloads."""

    def __init__(self, data, native=False):
        self.native = native
        self.labels, self.entities, self.classes, self.events = {}, {}, {}, {}
        self.guids = set()
        self.messages = []  # (kind, fields), in file order
        self.packets = list(packets(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data))
        require([kind for kind, _ in self.packets[:4]] == [METADATA, COUNTERS, DIRECTORY, MESSAGES],
                "does not open with metadata, both directories and the labels")
        require(struct.unpack_from("<I", self.packets[0][1]) == (MAGIC,), "wrong magic")
        for kind, payload in self.packets:
            require(kind in (METADATA, COUNTERS, DIRECTORY, MESSAGES), f"packet type {kind:#x}")
            if kind == MESSAGES:
                self.decode_messages(payload)
        if not native:
            self.check_inferences()

    def decode_messages(self, payload):
        layouts = [("<QI", self.on_label), ("<Q", self.on_entity), ("<QQ", self.on_class),
                   ("<IQQQQ", self.on_link), ("<QIQ", self.on_event)]
        offset = 0
        while offset < len(payload):
            kind, = struct.unpack_from("<I", payload, offset)
            require(kind < len(layouts), f"message type {kind}")
            layout, handle = layouts[kind]
            fields = struct.unpack_from(layout, payload, offset + 4)
            offset += 4 + struct.calcsize(layout)
            if handle == self.on_label:
                guid, size = fields
                fields = guid, payload[offset:offset + size]
                offset += (size + 3) & ~3
            require(offset <= len(payload), "a message crosses packets")
            self.messages.append((kind, fields))
            handle(*fields)

    def claim(self, guid):
        require(guid not in self.guids, f"GUID {guid:#x} is used twice")
        self.guids.add(guid)

    def on_label(self, guid, raw):
        text = raw[:-1]
        require(raw[-1:] == b"\0" and b"\0" not in text, "a label's length is wrong")
        require(text.isascii(), f"label {text} is not 7-bit")
        if self.labels.get(guid) != text:
            self.claim(guid)
        self.labels[guid] = text

    def on_entity(self, guid):
        self.claim(guid)
        self.entities[guid] = Entity()

    def on_class(self, guid, name):
        if guid not in self.classes:
            self.claim(guid)
        self.classes[guid] = self.declared(self.labels, name, "class name").decode()

    def on_event(self, time, tid, guid):
        self.claim(guid)
        self.events[guid] = Event(time, tid)

    @staticmethod
    def declared(table, guid, role):
        require(guid in table, f"{role} {guid:#x} was not declared first")
        return table[guid]

    def on_link(self, kind, guid, head, tail, attribute):
        self.claim(guid)
        if self.native:
            self.entities.setdefault(head, Entity())
        entity = self.declared(self.entities, head, "link head")
        if kind == EXECUTION:
            name = self.declared(self.classes, attribute, "event class")
            require(name not in entity.events, f"an entity has two {name} events")
            entity.events[name] = self.declared(self.events, tail, "event")
            return
        name = self.declared(self.labels, attribute, "attribute").decode()
        if kind == RETENTION:
            other = self.declared(self.entities, tail, "link tail")
            entity.tails[name].append(other)
            other.heads[name].append(entity)
            return
        require(kind == LABEL, f"link type {kind}")
        text = self.declared(self.labels, tail, "label")
        if name == "continued":
            entity.labels[entity.last_attribute] += text
        else:
            entity.labels[name], entity.last_attribute = text, name

    def check_inferences(self):
        for inference in self.inferences:
            require(len(inference.heads["execution_of"]) == 1, "an inference without one network")
            steps = inference.children
            for span in [inference, *steps]:
                require(span.start, "a span without a start")
                require(bool(span.end) != bool(span.unfinished), "a span without exactly one end")
            events = [inference.start, *events_in_order(steps),
                      inference.end or inference.unfinished]
            require(events == sorted(events), "time runs backwards within an inference")
            require(len({event.tid for event in events}) == 1, "an inference spans threads")
            for step in steps:
                require(layer_of(step).heads["child"] == [network_of(inference)],
                        "an inference runs a layer of another network")

    def of_type(self, name):
        raw = name.encode()
        return [entity for entity in self.entities.values() if entity.labels.get("type") == raw]

    @property
    def networks(self):
        return self.of_type("network")

    @property
    def inferences(self):
        return self.of_type("inference")

    @property
    def losses(self):
        return self.of_type("loss")


def events_in_order(steps):
    """Each step ends before the next starts, but the call of a traced function can hold others."""
    open_calls = []
    for step in steps:
        while open_calls and open_calls[-1].time <= step.start.time:
            yield open_calls.pop()
        yield step.start
        if layer_of(step)["operator"] in ("Call", "TailCall"):
            open_calls.append(step.end or step.unfinished)
        else:
            yield step.end or step.unfinished
    yield from reversed(open_calls)


def network_of(inference):
    return inference.heads["execution_of"][0]


def inferences_of(network):
    return network.tails["execution_of"]


def layer_of(execution):
    """None for a workload that was never declared."""
    workload, = execution.heads["execution_of"]
    return next(iter(workload.heads["child"]), None)


def layer_names(network):
    return [layer["name"] for layer in network.children]


def execution_order(inference):
    return [layer and layer["name"] for layer in map(layer_of, inference.children)]


def graph_of(network):
    """Each layer's name, producers and backends, in the order of declaration."""
    return [(layer["name"], [producer["name"] for producer in layer.heads["connection"]],
             {workload["backendId"] for workload in layer.children})
            for layer in network.children]
