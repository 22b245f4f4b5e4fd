# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading Arm NN's own timelines: real ones, and real ones rewritten into other dialects."""
import gzip
import itertools
import json
import re
import struct
import subprocess
import tempfile
from pathlib import Path

from support import NNSNOOP, TestCase
from timeline import Capture

RUNS = 3
DIRECTORY, MESSAGES = 0x04000000, 0x04010000
LABEL, ENTITY, CLASS, LINK, EVENT = range(5)
RETENTION, EXECUTION, DATA, LABELLED = range(4)
LAYOUTS = {ENTITY: "<Q", CLASS: "<QQ", LINK: "<IQQQQ", EVENT: "<QIQ"}


def packet(kind, payload):
    return struct.pack("<II", kind, len(payload)) + payload


class Stream:
    """A capture as a list of messages, (type, *fields), which a test may edit."""

    def __init__(self, data):
        self.head, self.messages, self.guid = {}, [], {}
        self.fresh = itertools.count(1 << 40)
        while data:
            kind, size = struct.unpack_from("<II", data)
            if kind == MESSAGES:
                self.parse(data[8:8 + size])
            else:
                self.head[kind] = data[8:8 + size]
            data = data[8 + size:]

    def parse(self, data):
        while data:
            kind = data[0]
            if kind == LABEL:
                guid, length = struct.unpack_from("<QI", data, 4)
                fields, size = (guid, data[16:15 + length]), 16 + (length + 3) // 4 * 4
                self.guid[fields[1].decode()] = guid
            else:
                fields = struct.unpack_from(LAYOUTS[kind], data, 4)
                size = 4 + struct.calcsize(LAYOUTS[kind])
            self.messages.append((kind, *fields))
            data = data[size:]

    def encode(self, layouts=LAYOUTS, between=b""):
        parts = [packet(*item) for item in self.head.items()]
        for kind, *fields in self.messages:
            if kind == LABEL:
                guid, text = fields
                body = struct.pack(f"<QI{len(text) // 4 * 4 + 4}s", guid, len(text) + 1, text)
            else:
                body = struct.pack(layouts[kind], *fields)
            parts.append(packet(MESSAGES, struct.pack("<I", kind) + body))
        return between.join(parts)

    def links(self, kind):
        return [m for m in self.messages if m[:2] == (LINK, kind)]

    def typed(self, name):
        return [m[3] for m in self.links(LABELLED) if m[4:] == (self.guid[name], self.guid["type"])]

    def link(self, kind, *ends):
        return (LINK, kind, next(self.fresh), *ends)

    def use_old_directory(self):
        directory = self.head[DIRECTORY].replace(b"\6\0\0\0Ipppp", b"\5\0\0\0Ippp\0")
        self.head[DIRECTORY] = b"\4\10\10" + directory[3:]
        self.messages = [(EVENT, m[1], 0x7f00c0de0700, m[3]) if m[0] == EVENT else m
                         for m in self.messages]

    def old_messages(self, message):
        if message[0] != LINK:
            return [message[:2] if message[0] == CLASS else message]
        _, kind, guid, _, tail, attribute = message
        rest = []
        if kind == LABELLED:
            rest = [self.link(LABELLED, guid, attribute)]
        elif kind == EXECUTION:
            rest = [self.link(DATA, tail, attribute)]
        elif attribute == self.guid["connection"]:
            mark = self.link(LABELLED, guid, attribute)
            rest = [mark, self.link(LABELLED, mark[2], self.guid["type"])]
        return [message[:5], *rest]

    def encode_before_2008(self):
        self.use_old_directory()
        self.messages = [old for m in self.messages for old in self.old_messages(m)]
        return self.encode({**LAYOUTS, CLASS: "<Q", LINK: "<IQQQ", EVENT: "<QQQ"})


def run(data, *arguments):
    done = subprocess.run([NNSNOOP, *arguments, "-"], input=data, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


class Reading(TestCase):
    def setUp(self):
        """Needs no root."""
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="nnsnoop-")))

    def native(self, graph="conv", *commands):
        path = self.folder / "native.data"
        self.finish(self.subject(f"timeline {path}", f"load n {graph}", *commands,
                                 f"run n {RUNS}"))
        return path.read_bytes()

    def output_of(self, data, *arguments):
        status, output, errors = run(data, *arguments)
        self.assertEqual((status, errors), (0, ""), output)
        return output

    def rows(self, data):
        """Layer, backend, count and total of each layer that ran, in a sound capture."""
        self.assertIn("problems: 0", self.output_of(data, "dump", "--check"))
        rows = [line.split(",") for line in self.output_of(data, "report", "--csv").splitlines()]
        return sorted((row[2], row[4], int(row[5]), int(row[6])) for row in rows[1:])

    def test_totals_are_exact(self):
        data = self.native()
        executions = [x for i in Capture(data, native=True).inferences for x in i.children]
        rows = self.rows(data)
        self.assertEqual({row[2] for row in rows}, {RUNS})
        self.assertEqual(sum(row[3] for row in rows),
                         sum(x.end.time - x.start.time for x in executions))

    def test_exported_output_is_placed(self):
        self.assertIn(("output", RUNS), [row[::2] for row in self.rows(self.native("imported"))])

    def test_workload_that_throws(self):
        data = self.native("debug", "fail n caught")
        self.assertIn("left open: 1, problems: 0", self.output_of(data, "dump", "--check"))
        rows = run(data, "report", "--csv")[1].splitlines()[1:]
        self.assertEqual({row.split(",")[5] for row in rows}, {str(RUNS)})

    def test_long_directory_and_counter_packets(self):
        data = self.native()
        stream = Stream(data)
        stream.head[DIRECTORY] += bytes(4)
        self.assertEqual(self.rows(stream.encode(between=packet(0x0c000000, bytes(14)))),
                         self.rows(data))

    def test_guids_of_another_library(self):
        data = self.native()
        stream = Stream(data)
        stream.messages = [tuple(f ^ 0x5555 if isinstance(f, int) and f >> 63 else f for f in m)
                           for m in stream.messages]
        self.assertEqual(self.rows(stream.encode()), self.rows(data))
        self.assertEqual(self.rows(Stream(stream.encode()).encode_before_2008()), self.rows(data))

    def test_before_2008(self):
        data = self.native()
        self.assertEqual(self.rows(Stream(data).encode_before_2008()), self.rows(data))
        bare = Stream(data)
        del bare.messages[:17]  # before 20.05, the well-known labels were not sent
        self.assertEqual(self.rows(bare.encode_before_2008()), self.rows(data))

    def test_new_messages_under_the_old_directory(self):
        data = self.native()
        stream = Stream(data)
        stream.use_old_directory()
        self.assertEqual(self.rows(stream.encode({**LAYOUTS, EVENT: "<QQQ"})), self.rows(data))

    def test_every_layer_linked_to_every_workload(self):
        """As when the timeline is activated after loading."""
        data = self.native("chain 4")
        stream = Stream(data)
        workloads, guid = stream.typed("workload")[:4], stream.guid
        edited = []
        for message in stream.messages:
            if message[:2] != (LINK, RETENTION) or message[4] not in workloads:
                edited.append(message)
                continue
            for workload in workloads:
                edited += [(ENTITY, workload),
                           stream.link(LABELLED, workload, guid["workload"], guid["type"]),
                           stream.link(LABELLED, workload, guid["CpuRef"], guid["backendId"]),
                           stream.link(RETENTION, message[3], workload, guid["child"])]
        stream.messages = edited
        self.assertEqual([row[::3] for row in self.rows(stream.encode())],
                         [row[::3] for row in self.rows(data)])

    def test_inference_that_ends_before_its_workloads(self):
        """As on the asynchronous path, which runs only the compute layers as workloads."""
        data = self.native("chain 2")
        stream = Stream(data)
        executions = stream.typed("workload_execution")
        copies = set(executions[::4] + executions[3::4])
        events = {m[4] for m in stream.links(EXECUTION) if m[3] in copies}
        messages = stream.messages = [m for m in stream.messages if copies.isdisjoint(m[3:5])
                                      and not (m[0] == EVENT and m[3] in events)]
        for inference in stream.typed("inference"):
            start, end = (messages.index(m) for m in stream.links(EXECUTION) if m[3] == inference)
            messages[start + 1:end + 1] = messages[end - 1:end + 1] + messages[start + 1:end - 1]
        self.assertEqual(self.rows(stream.encode()),
                         [row for row in self.rows(data) if row[0].startswith("relu")])

    def test_concatenated_plain_and_gzip(self):
        data = self.native()
        joined = gzip.compress(data) * 2 + data
        self.assertEqual(sum(row[3] for row in self.rows(joined)),
                         3 * sum(row[3] for row in self.rows(data)))

    def test_cut_and_damage(self):
        data = self.native()
        for arguments in (["report"], ["dump"], ["dump", "--check"], ["dump", "--tables"]):
            for cut in (data[:-30], gzip.compress(data)[:-30]):
                status, _, errors = run(cut, *arguments)
                self.assertEqual(status, 0)
                self.assertIn("cut short", errors)
            status, _, errors = run(data + packet(MESSAGES, b"\11\0\0\0"), *arguments)
            self.assertEqual(status, 1)
            self.assertIn(f"offset {len(data) + 8}: unknown message type 9", errors)

    def test_other_files_are_named(self):
        profile = json.dumps({"ArmNN": {"inference_measurements_#1": {}}}, indent=1).encode()
        for data, name in ((b"", "empty"), (b"PERFILE2" + bytes(99), "perf.data"),
                           (b"\34\0\0\0TFL3" + bytes(99), "TensorFlow Lite"),
                           (profile, "JSON profile"), (gzip.compress(profile), "JSON profile")):
            status, _, errors = run(data, "dump")
            self.assertEqual(status, 1)
            self.assertRegex(errors, rf"\Annsnoop: .*{name}.*\n\Z")

    def test_open_inferences_are_limited(self):
        stream = Stream(self.native())
        for entity in range(1 << 20, (1 << 20) + 65537):
            stream.messages += [(ENTITY, entity), stream.link(
                LABELLED, entity, stream.guid["inference"], stream.guid["type"])]
        status, _, errors = run(stream.encode(), "report")
        self.assertEqual(status, 1)
        self.assertIn("open inferences are over the limit of 65536", errors)

    def test_listing_and_tables(self):
        data = self.native().replace(b"conv2d", b'\33[2J"\n')
        listing = self.output_of(data, "dump")
        self.assertIn(r'-> "\x1b[2J\"\x0a" ("name")', listing)
        names = ["label", "entity", "event class", "relationship", "event"]
        listed = re.findall(rf"^ *(\d+) {{4}}({'|'.join(names)})  ", listing, re.M)
        kinds = [message[0] for message in Stream(data).messages]
        self.assertEqual([names.index(name) for _, name in listed], kinds)
        self.assertEqual([data[int(offset)] for offset, _ in listed], kinds)
        tables = self.output_of(data, "dump", "--tables").split("\n\n")
        self.assertEqual([len(table.splitlines()) - 2 for table in tables],
                         [len(Stream(data).guid), *map(kinds.count, range(1, 5))])

    def test_check_finds_each_fault(self):
        data = self.native()
        *sound, event, link = Stream(data).messages
        for ending, fault in (
                ([event, link, event], "is already an event"),
                ([link], "is not declared as an event"),
                ([event], "belongs to nothing"),
                ([event, (*link[:3], 1 << 50, *link[4:])], "is not declared as an entity"),
                ([(EVENT, 1, *event[2:]), link], "ends before it starts"),
                ([event, link, (*link[:2], 1 << 50, *link[3:])], "linked twice"),
                ([event, link, (*sound[0][:2], b"other")], "had another text")):
            stream = Stream(data)
            stream.messages = sound + ending
            status, output, _ = run(stream.encode(), "dump", "--check")
            self.assertEqual(status, 1, fault)
            self.assertRegex(output, rf"offset \d+: .*{fault}")


class OurCaptures(TestCase):
    def test_check_passes_with_unfinished_work(self):
        self.trace("load a debug", "fail a caught", "run a 1", "fail a unwinding", "unload a")
        self.assertIn("left open: 0, problems: 0",
                      self.nnsnoop("dump", "--check", self.output).stdout)
