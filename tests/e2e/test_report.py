# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""report, against figures worked out from the same capture by the tests' own decoder."""
import csv
import io
import json
import math
import os
import pty
import re
from collections import defaultdict

from support import NNSNOOP, TestCase, chain_order
from timeline import layer_of

HEADER = "pid,network,layer,operator,backend,count,total_ns,mean_ns,p50_ns,p99_ns,max_ns,"
RUNS = 120


def duration(entity):
    return entity.end.time - entity.start.time


class Report(TestCase):
    def setUp(self):
        super().setUp()
        capture, process = self.trace("load a chain 3", f"run a {RUNS}")
        self.inferences, self.pid = capture.inferences, process.subject_pid

    def report(self, *arguments, **options):
        return self.nnsnoop("report", self.output, *arguments, **options).stdout

    def networks(self, *arguments):
        return json.loads(self.report("--json", *arguments))["networks"]

    def assert_describes(self, row, times):
        self.assertEqual([int(row[key]) for key in ("count", "total_ns", "min_ns", "max_ns")],
                         [len(times), sum(times), min(times), max(times)])
        for percent in 50, 90, 99:
            exact = sorted(times)[math.ceil(percent * len(times) / 100) - 1]
            self.assertAlmostEqual(int(row[f"p{percent}_ns"]), exact, delta=exact / 100)

    def test_csv_is_exact(self):
        times = defaultdict(list)
        for inference in self.inferences:
            for execution in inference.children:
                times[layer_of(execution)["name"]].append(duration(execution))
        text = self.report("--csv")
        self.assertEqual(text[:len(HEADER)], HEADER)
        rows = list(csv.DictReader(io.StringIO(text)))
        self.assertCountEqual([row["layer"] for row in rows], chain_order(3))
        for row in rows:
            self.assertEqual(int(row["pid"]), self.pid)
            self.assert_describes(row, times[row["layer"]])

    def test_every_grouping_holds_every_execution(self):
        times = [duration(run) for inference in self.inferences for run in inference.children]
        for by in "layer", "operator", "backend", "thread":
            rows = self.networks("--by", by)[0][by + "s"]
            self.assertEqual(sum(row["total_ns"] for row in rows), sum(times))
            self.assertEqual(self.networks("--by", by, "--top", 1)[0][by + "s"], rows[:1])
        self.assert_describes(rows[0], times)

    def test_skip_and_slowest(self):
        latencies = [duration(inference) for inference in self.inferences[7:]]
        network, = self.networks("--skip", 7, "--slowest", 4)
        self.assert_describes(network["latency"], latencies)
        self.assertEqual([slow["latency_ns"] for slow in network["slowest"]],
                         sorted(latencies, reverse=True)[:4])

    def test_window_and_pid(self):
        origin = self.capture().networks[0].start.time
        start, end = (f"{self.inferences[i].start.time - origin}ns" for i in (10, 30))
        network, = self.networks("--from", start, "--to", end, "--pid", self.pid)
        self.assert_describes(network["latency"], list(map(duration, self.inferences[10:30])))
        self.assertEqual(self.networks("--pid", self.pid + 1), [])

    def test_several_files(self):
        self.assertEqual([(network["id"], network["inferences"])
                          for network in self.networks(self.output)], [(1, RUNS), (2, RUNS)])

    def test_every_command_gives_a_network_the_same_number(self):
        first = self.output.rename(self.folder / "first.data")
        _, second = self.trace("load a chain 1", "run a 1")
        self.output.write_bytes(first.read_bytes() + self.output.read_bytes())
        for words in (["report"], ["diff", self.output], *(["export", "-f", name] for name in
                                                           ("chrome", "dot", "folded"))):
            with self.subTest(words):
                text = self.nnsnoop(*words, "--pid", second.subject_pid, self.output).stdout
                self.assertEqual(set(re.findall(r"(?i)network (\d+)", text)), {"2"})

    def test_colour_only_on_a_terminal(self):
        self.assertNotIn("\033", self.report())
        for no_color in "", "1":
            master, slave = pty.openpty()
            self.addCleanup(os.close, master)
            self.addCleanup(os.close, slave)
            self.report("--top", 1, stdout=slave, env={"NO_COLOR": no_color, "TERM": "xterm"})
            self.assertEqual(b"\033[" in os.read(master, 4096), not no_color)

    def test_refusals(self):
        for words, pattern in [("--by size", "layer, operator"), ("--top 0", "from 1"),
                               ("--json --csv", "not both"), ("--pid 1,x", "takes pids"),
                               ("--from 2s --to 1s", "later than"), ("--slowest 1001", "1000")]:
            self.assert_refused(self.start(NNSNOOP, "report", *words.split()), pattern, 2)
        with open("/dev/full", "w") as full:
            for form in [], ["--json"], ["--csv"]:
                self.assert_refused(self.start(NNSNOOP, "report", self.output, *form, stdout=full),
                                    "cannot write the report: No space")
