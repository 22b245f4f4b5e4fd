# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What export writes, compared with the capture and given to the programs that read it."""
import json
import os
import shutil
import subprocess
from collections import defaultdict, namedtuple
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from support import BUILD, NNSNOOP, TestCase, chain_order
from timeline import execution_order, layer_of

CONSUMERS = Path(os.environ.get("NNSNOOP_CONSUMERS", BUILD / "consumers"))
TRACE_ENGINE = CONSUMERS / "node_modules/@paulirish/trace_engine"
AWKWARD = 'a;b "q" \\N &lt; <é> \033[2J\\'

Slice = namedtuple("Slice", "name pid tid start end args children")


def slices_of(events):
    """The outermost slices. Each must end before its parent, and after its elder sibling."""
    stacks, roots = defaultdict(list), []
    for event in sorted((e for e in events if e["ph"] in "BE"), key=lambda e: e["ts"]):
        stack = stacks[event["tid"]]
        if event["ph"] == "B":
            stack.append((event, []))
            continue
        begin, children = stack.pop()
        assert begin["name"] == event["name"], f"{event} ends {begin}"
        (stack[-1][1] if stack else roots).append(Slice(
            begin["name"], begin["pid"], begin["tid"], begin["ts"] * 1000, event["ts"] * 1000,
            begin["args"], children))
    assert not any(stacks.values()), "a slice never ends"
    return roots


def span(entity):
    return entity.start.tid, entity.start.time, (entity.end or entity.unfinished).time


class Export(TestCase):
    def export(self, *arguments):
        return self.nnsnoop("export", *arguments, self.output).stdout

    def events(self, *arguments):
        return json.loads(self.export(*arguments), parse_float=Decimal)["traceEvents"]

    def test_chrome_slices_nest_with_exact_times(self):
        capture, process = self.trace("load a chain 3", "run a 5", "threads 3 a a")
        events = self.events()
        self.assertCountEqual(
            [(s[2:5], [(c.name, c[2:5]) for c in s.children]) for s in slices_of(events)],
            [(span(i), [(layer_of(x)["name"], span(x)) for x in i.children])
             for i in capture.inferences])
        self.assertEqual({event["pid"] for event in events}, {process.subject_pid})
        names = {(e["name"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
        self.assertEqual(names["process_name", process.subject_pid], "subject")
        self.assertEqual({names["thread_name", call.tid] for call in process.seen},
                         {"subject", "worker-0", "worker-1"})

    def test_chrome_flags_unfinished_work(self):
        capture, _ = self.trace("load a debug", "run a 1", "fail a caught", "run a 1")
        good, bad, _ = slices_of(self.events())
        self.assertNotIn("unfinished", good.args)
        self.assertEqual((bad.name, bad.args["unfinished"]), (good.name, True))
        self.assertEqual([c.name for c in bad.children], execution_order(capture.inferences[1]))
        self.assertTrue(bad.children[-1].args["unfinished"])

    def test_chrome_selection(self):
        self.trace("load a named " + AWKWARD, "run a 5")
        slices = slices_of(self.events("--skip", 3))
        self.assertEqual([s.children[1].name for s in slices], [AWKWARD] * 2)
        self.assertEqual(slices_of(self.events("--pid", os.getpid())), [])

    def test_devtools_shows_every_slice(self):
        if not shutil.which("node") or not TRACE_ENGINE.is_dir():
            self.skipTest("needs node and the DevTools trace engine, which 'make check' installs")
        _, process = self.trace("load a chain 20", "run a 50")
        self.export("-o", "trace.json")
        shown = self.finish(self.start("node", Path(__file__).with_name("devtools.mjs"),
                                       TRACE_ENGINE, "trace.json")).stdout
        inference = ["inference (network 1)", [[name, []] for name in chain_order(20)]]
        self.assertEqual(json.loads(shown), [{
            "pid": process.subject_pid, "tid": process.subject_pid, "name": "subject",
            "slices": [inference] * 50}])

    def test_graphviz_draws_the_graph_and_the_names(self):
        if not shutil.which("dot"):
            self.skipTest("needs Graphviz")
        self.trace("load a named " + AWKWARD, "run a 2", "load b named " + "é" * 2000, "run b 1")
        drawn = subprocess.run(["dot", "-Tsvg"], input=self.export("--format", "dot").encode(),
                               capture_output=True, check=True)
        groups = list(ElementTree.fromstring(drawn.stdout).iterfind(".//{*}g"))
        names = {g.findtext("{*}title"): g.findtext("{*}text") for g in groups}
        edges = [tuple(names[end] for end in g.findtext("{*}title").split("->"))
                 for g in groups if g.get("class") == "edge"]
        self.assertCountEqual(edges, [
            edge for name in (AWKWARD.replace("\033", "\\x1b"), "é" * 128 + "...")
            for edge in (("input", name), (name, "output"))])

    def test_dot_colours_the_slowest_layer_red(self):
        capture, _ = self.trace("load a conv", "run a 1")
        slowest = max(capture.inferences[0].children, key=lambda x: x.end.time - x.start.time)
        self.assertRegex(self.export("--format", "dot"),
                         rf'label="{layer_of(slowest)["name"]}\\n.*fillcolor="#ff5a3c"')

    def test_folded_adds_up_to_the_latency(self):
        capture, process = self.trace("load a named " + AWKWARD, "run a 3")
        lines = (line.rsplit(" ", 1) for line in self.export("--format", "folded").splitlines())
        stacks = {tuple(stack.split(";")): int(ns) for stack, ns in lines}
        self.assertEqual(sum(stacks.values()),
                         sum(i.end.time - i.start.time for i in capture.inferences))
        name = AWKWARD.replace(";", "\\x3b").replace("\033", "\\x1b")
        self.assertEqual(
            stacks[f"subject ({process.subject_pid})", "network 1", "Activation", name],
            sum(i.children[1].end.time - i.children[1].start.time for i in capture.inferences))

    def test_output_never_destroys_the_input(self):
        self.trace("load a chain 1", "run a 1")
        before = self.output.read_bytes()
        (self.folder / "soft").symlink_to(self.output)
        os.link(self.output, self.folder / "hard")
        for words in ["-o run.data run.data", "-o soft run.data", "-o hard run.data",
                      "-o run.data - <run.data", "run.data >>run.data"]:
            with self.subTest(words):
                self.assert_refused(self.start("sh", "-c", f'"$0" export {words}', NNSNOOP),
                                    "is also the output")
                self.assertEqual(self.output.read_bytes(), before)

    def test_failure_keeps_the_old_output(self):
        self.output.write_text("no capture at all")
        (self.folder / "old").write_text("kept")
        self.nnsnoop("export", "-o", "old", self.output, status=1)
        self.assertEqual((self.folder / "old").read_text(), "kept")
        self.assertCountEqual(os.listdir(self.folder), ["old", "run.data"])

    def test_errors(self):
        self.trace("load a chain 1", "run a 1")
        self.assert_refused(self.start(NNSNOOP, "export", "--format", "svg"), "chrome, dot", 2)
        with open("/dev/full", "w") as full:
            self.assert_refused(self.start(NNSNOOP, "export", self.output, stdout=full), "No space")
