# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""--sample. The tests find the windows by the breakpoints in the subject, never by the clock."""
import csv
import json
import os
import re
import resource
import signal
from pathlib import Path

from support import (NNSNOOP, PERF_LINKS, SUBJECT, TestCase, chain_order, runtime_mappings,
                     wait_until)
from timeline import Capture, execution_order, layer_of

SCHEDULE = "300ms/900ms"
ONE_WINDOW = "1s/1h"


def breakpoints(tid):
    """The offsets of the words at which libarmnn's code differs from the file's."""
    found = set()
    with open(f"/proc/{tid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in runtime_mappings(tid):
            code = path.read_bytes()[offset:offset + end - start]
            live = os.pread(memory.fileno(), len(code), start)
            for page in range(0, len(code), 4096):
                if live[page:page + 4096] != code[page:page + 4096]:
                    found |= {(offset + i) & ~3 for i in range(page, min(page + 4096, len(code)))
                              if live[i] != code[i]}
    return found


def duration(entity):
    return entity.end.time - entity.start.time


class SamplingCase(TestCase):
    def prepare(self, graph="chain 3"):
        """Starts the subject, and learns its breakpoints at each level."""
        self.target = self.subject(f"load a {graph}")
        self.tid = self.target.pid
        self.without, self.within = map(self.breakpoints_at, ["inference", "layer"])
        self.assertTrue(set() < self.without < self.within)

    def breakpoints_at(self, level):
        recorder = self.attach(self.target, "--level", level)
        found = breakpoints(self.tid)
        self.stop(recorder)
        return found

    def wait_for(self, expected):
        wait_until(lambda: breakpoints(self.tid) == expected)

    def do_while(self, expected, recorder, *commands):
        """A stopped recorder cannot move its probes."""
        while True:
            self.wait_for(expected)
            recorder.stall()
            if is_right := breakpoints(self.tid) == expected:
                self.target.do(*commands)
            recorder.signal(signal.SIGCONT)
            if is_right:
                return

    def run_until_sampled(self, recorder):
        """Probes are in place a moment before their window counts, and a moment after."""
        while True:
            self.do_while(self.within, recorder, "run a 5")
            self.wait_for_inferences(len(self.target.seen))
            if self.capture().inferences[-1].children:
                return

    def finish_whole(self, recorder):
        """Every call was recorded as finished, and nothing was lost."""
        capture = self.stop(recorder)
        self.assert_matches_seen(capture.inferences, self.target.seen)
        self.assertEqual([loss.labels for loss in capture.losses], [])
        return capture


class Windows(SamplingCase):
    links = {}

    def sample(self):
        return self.attach(self.target, "--sample", SCHEDULE, env=self.links)

    def test_layer_probes_come_and_go(self):
        self.prepare()
        recorder = self.sample()
        for _ in range(2):
            self.do_while(self.without, recorder, "run a 3")
            between = len(self.target.seen)
            self.run_until_sampled(recorder)
        capture = self.finish_whole(recorder)
        orders = list(map(execution_order, capture.inferences))
        self.assertEqual((orders[between - 3:between], orders[-1]), ([[]] * 3, chain_order(3)))
        self.assertEqual([network["sampling"] for network in capture.networks], [SCHEDULE])
        self.assertEqual(breakpoints(self.tid), set())

    def test_a_busy_target_has_all_layers_or_none(self):
        self.prepare("chain 300")
        self.output = self.folder / "busy.data"
        recorder = self.attach(self.target, "--sample", "10ms/210ms", "--buffer", "32M",
                               env=self.links)
        for _ in range(3):
            while breakpoints(self.tid) != self.without:
                self.target.do("run a 20")
            while breakpoints(self.tid) == self.without:
                self.target.do("run a 20")
        orders = {tuple(execution_order(i)) for i in self.finish_whole(recorder).inferences}
        self.assertEqual(orders - {tuple(chain_order(300))}, {()})

    def test_an_inference_across_an_edge_keeps_only_its_total(self):
        self.prepare("debug")
        recorder = self.sample()
        for states in ([self.within, self.without], [self.without, self.within],
                       [self.within, self.without, self.within]):
            self.do_while(states[0], recorder, "hold a")
            for state in states[1:-1]:
                self.wait_for(state)
            self.do_while(states[-1], recorder, "go on")
        self.assertEqual([i.children for i in self.finish_whole(recorder).inferences], [[]] * 3)

    def test_a_target_exits_between_windows(self):
        self.prepare()
        other = self.subject("load a chain 1")
        recorder = self.attach(self.target, "-p", other.pid, "--sample", SCHEDULE, env=self.links)
        self.wait_for(self.without)
        self.finish(other)
        self.run_until_sampled(recorder)
        self.finish_whole(recorder)

    def test_the_main_thread_exits_between_windows(self):
        self.prepare()
        recorder = self.sample()
        self.do_while(self.without, recorder, "leave")
        self.tid = max(set(map(int, os.listdir(f"/proc/{self.tid}/task"))) - {self.tid})
        self.wait_for(self.within)
        self.wait_for(self.without)
        self.run_until_sampled(recorder)
        self.assert_matches_seen(self.stop(recorder).inferences, self.target.seen)

    def test_a_window_that_cannot_be_attached_shows(self):
        self.prepare()
        recorder = self.sample()
        self.wait_for(self.without)
        limits = resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        recorder.wait_for_message("a sampling window was skipped")
        resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE, limits)
        self.run_until_sampled(recorder)
        capture = self.stop(recorder)
        self.assert_matches_seen(capture.inferences, self.target.seen)
        self.assertRegex(capture.losses[0]["reason"], "window was skipped.*Too many open files")


class PerfLinkWindows(Windows):
    links = PERF_LINKS


class Figures(SamplingCase):
    def record(self, *arguments):
        """Ten inferences in the only window, and thirty after it."""
        self.prepare()
        recorder = self.attach(self.target, "--sample", ONE_WINDOW, *arguments)
        self.run_both_parts(recorder)
        return recorder

    def run_both_parts(self, process):
        process.stall()
        if breakpoints(self.tid) != self.within:
            self.skipTest("this machine took the whole window to stop a process")
        self.target.do("run a 10")
        process.signal(signal.SIGCONT)
        self.wait_for(self.without)
        self.target.do("run a 30")
        process.signal(signal.SIGINT)
        self.finish(process)

    def output_of(self, *arguments):
        return self.nnsnoop(*arguments, self.output).stdout

    def test_every_reader_says_what_is_covered(self):
        self.assertIn("timed the layers of 10 of the 40 inferences", self.record().stderr)
        sentence = "sampled 1s/1h: layer figures cover 10 of 40 inferences, and are not scaled"
        inferences = self.capture().inferences
        covered = sum(map(duration, inferences[:10]))
        relu = sum(duration(step) for inference in inferences for step in inference.children
                   if layer_of(step)["name"] == "relu2")

        text = self.output_of("report", "--slowest", 40)
        self.assertIn(sentence, text)
        self.assertEqual(text.count("its layers were not sampled"), 30)

        network, = json.loads(self.output_of("report", "--json"))["networks"]
        row, = [row for row in network["layers"] if row["name"] == "relu2"]
        self.assertEqual((network["sampling"], network["inferences"]), (ONE_WINDOW, 40))
        self.assertEqual(network["latency_with_layers"]["total_ns"], covered)
        self.assertEqual(network["latency_without_layers"]["count"], 30)
        self.assertEqual((row["count"], row["total_ns"]), (10, relu))
        self.assertAlmostEqual(row["share"], relu / covered, places=5)

        rows = csv.DictReader(self.output_of("report", "--csv").splitlines())
        self.assertEqual({(row["sampling"], row["covered_inferences"]) for row in rows},
                         {(ONE_WINDOW, "10")})

        stacks = self.output_of("export", "-f", "folded").splitlines()
        self.assertEqual(sum(int(line.split()[-1]) for line in stacks), covered)
        self.assertTrue(all("sampled 1s/1h" in line for line in stacks))

        dot = self.output_of("export", "-f", "dot")
        self.assertIn(sentence, dot)
        self.assertAlmostEqual(float(re.search(r'"relu2.* ([\d.]+)%', dot)[1]),
                               100 * relu / covered, delta=0.06)

        events = json.loads(self.output_of("export"))["traceEvents"]
        self.assertEqual([(e["args"]["sampling"], e["args"]["has_layers"]) for e in events
                          if (e["cat"], e["ph"]) == ("inference", "B")],
                         [(ONE_WINDOW, True)] * 10 + [(ONE_WINDOW, False)] * 30)
        self.output_of("dump", "--check")

    def test_diff_divides_by_the_covered_inferences(self):
        self.record()
        network, = json.loads(self.output_of("report", "--json"))["networks"]
        median, = [row["p50_ns"] for row in network["layers"] if row["name"] == "relu2"]
        text = self.output_of("diff", "--all", self.output)
        self.assertEqual(text.count("cover 10 of 40 inferences"), 2)
        number, unit = re.search(r"same +(\S+) (\S+) .*relu2", text).groups()
        self.assertAlmostEqual(float(number) * {"ns": 1, "us": 1e3, "ms": 1e6}[unit] / median, 1,
                               delta=0.01)
        self.assertIn("layers were not sampled on both sides",
                      self.output_of("diff", "--skip", 10, self.output))

    def test_every_store_keeps_the_mark(self):
        self.record("--ring", "1M", "--clock", "raw")
        capture = Capture(Path(f"{self.output}.1").read_bytes())
        self.assertEqual(capture.networks[0]["sampling"], ONE_WINDOW)
        self.assertEqual([len(i.children) for i in capture.inferences], [5] * 10 + [0] * 30)
        self.output = self.folder / "rotated.data"
        self.finish(self.start_record("--sample", "1h/2h", "--rotate", "64K", "--slower-than",
                                      "1ns", "--", SUBJECT, "load a chain 3", "run a 60"))
        second = Capture(Path(f"{self.output}.2").read_bytes())
        self.assertEqual(second.networks[0]["sampling"], "1h/2h")

    def test_top_keeps_the_last_window(self):
        self.prepare()
        textfile = self.folder / "nnsnoop.prom"
        top = self.start(NNSNOOP, "top", "-b", "-i", "100ms", "-p", self.tid, "--sample",
                         ONE_WINDOW, "--prometheus", textfile).wait_for_message("watching")
        self.run_both_parts(top)
        last = [part for part in top.stdout.split("\n\n") if "relu2" in part][-1]
        self.assertRegex(last, r"40 inferences(.|\n)*sampled 1s/1h: layers of \w+ cover 10 inf")
        first = next(part for part in top.stdout.split("\n\n") if "relu2" in part)
        self.assertEqual(last.split("LAYER (sampled)")[1], first.split("LAYER (sampled)")[1])
        self.assertRegex(textfile.read_text(), r"\nnnsnoop_sampled_inferences_total\S+ 10\n")
        self.assertRegex(textfile.read_text(), r"\nnnsnoop_inference_duration_\w+_count\S+ 40\n")


class Options(TestCase):
    def test_bad_values(self):
        for words, pattern in [("1s", "like 1s/60s"), ("1/60", "units"), ("1s/", "units"),
                               ("0s/1s", "above 0"), ("1s/2s/3s", "like 1s/60s"),
                               ("1ms/1s", "10ms or more"), ("1s/1s", "200ms longer"),
                               ("2s/1s", "200ms longer"), ("1s/1.1s", "200ms longer"),
                               ("1s/9s --level inference", "--level inference")]:
            for command in "record", "top":
                with self.subTest(words, command=command):
                    process = self.start(NNSNOOP, command, "--sample", *words.split(), "--", "true")
                    self.assert_refused(process, pattern, 2)
