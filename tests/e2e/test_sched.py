# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""record --sched, against causes that the tests arrange. Other load can only add to the waits."""
import csv
import io
import json
import os
import re
import shutil
import textwrap
import time
from pathlib import Path

from support import NNSNOOP, SUBJECT, TestCase, wait_until
from timeline import layer_of

PARTS = ("on_cpu_ns", "runnable_ns", "blocked_ns")
FIGURES = (*PARTS, "migrations", "major_faults")
MS = 1_000_000
CGROUPS = Path("/sys/fs/cgroup")
MANUAL = Path(__file__).resolve().parents[2] / "Documentation/perf-samples.rst"


def duration(entity):
    return entity.end.time - entity.start.time


def waits_of(entity):
    """The five figures, by the tests' own decoder."""
    numbers = [int(word) for word in entity.labels.get("waits", "0 0 0 0").split()[:4]]
    return dict(zip(FIGURES, [duration(entity) - sum(numbers[:2]), *numbers]))


def stat_fields(pid):
    """From the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


class Sched(TestCase):
    def follow(self, subject, *arguments):
        recorder = self.attach(subject, "--sched", *arguments)
        if "without --sched" in recorder.stderr:
            self.skipTest("this kernel cannot follow the scheduler")
        return recorder

    def report(self, *arguments):
        return self.nnsnoop("report", self.output, *arguments).stdout

    def network(self):
        return json.loads(self.report("--json", "--slowest", 1000))["networks"][0]

    def rows(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.report("--csv", *arguments))))

    def block(self, subject):
        subject.do("hold a")
        wait_until(lambda: stat_fields(subject.pid)[0] == "S")
        time.sleep(0.3)
        subject.do("")

    def record_blocked(self, *arguments):
        subject = self.subject("load a debug")
        recorder = self.follow(subject, *arguments)
        self.block(subject.do("run a 20"))
        return self.stop(recorder)

    def run_for_cpu_time(self, subject, seconds):
        def used():
            return sum(map(int, stat_fields(subject.pid)[11:13])) / os.sysconf("SC_CLK_TCK")
        goal = used() + seconds
        while used() < goal:
            subject.do("run a 500")  # in long runs, or the throttle falls on the wake-ups between

    def test_blocked_workload(self):
        inference = self.record_blocked().inferences[-1]
        [held] = [x for x in inference.children if waits_of(x)["blocked_ns"] >= 300 * MS]
        self.assertGreaterEqual(waits_of(inference)["blocked_ns"], waits_of(held)["blocked_ns"])
        self.assertRegex(self.report("--slowest", 21), r"s, median .*s: .*s blocked, in " +
                         re.escape(layer_of(held)["name"]))

    def test_inference_level(self):
        inference = self.record_blocked("--level", "inference").inferences[-1]
        self.assertGreaterEqual(waits_of(inference)["blocked_ns"], 300 * MS)
        self.assertRegex(self.report("--slowest", 21), r"(?m)s blocked(;|$)")

    def test_every_output_has_the_figures_of_the_file(self):
        inferences = self.record_blocked().inferences
        executions = [x for inference in inferences for x in inference.children]
        self.assertNotIn(b"0 0 0 0", [x.labels.get("waits") for x in executions])
        events = json.loads(self.nnsnoop("export", self.output).stdout)["traceEvents"]
        self.assertEqual([{key: e["args"][key] for key in FIGURES}
                          for e in events if e["ph"] == "B"],
                         [waits_of(x) for i in inferences for x in (i, *i.children)])
        tables = [(self.rows("--by", by), executions)
                  for by in ("layer", "operator", "backend", "thread")]
        network = self.network()
        tables += [(network["layers"], executions), ([network["latency"]], inferences)]
        for rows, entities in tables:
            for row in rows:
                self.assertEqual(sum(int(row[key]) for key in PARTS), int(row["total_ns"]))
            for key in FIGURES:
                self.assertEqual(sum(int(row[key]) for row in rows),
                                 sum(waits_of(entity)[key] for entity in entities))
        self.nnsnoop("dump", "--check", self.output)

    def test_nothing_is_claimed_without_sched(self):
        capture, _ = self.trace("load a chain 2", "run a 2")
        self.assertNotIn("waits", capture.inferences[0].labels)
        self.assertEqual({row[key] for row in self.rows() for key in FIGURES}, {""})
        self.assertNotIn("on_cpu_ns", self.report("--json", "--slowest", 1))
        self.assertNotIn("CPU", self.report("--slowest", 1))

    def test_damaged_labels_are_refused(self):
        label = self.record_blocked().inferences[-1].labels["waits"]
        numbers = b" ".join(label.split()[:4])
        whole = self.output.read_bytes()
        for damage, message in ((b"x" * len(numbers), "not four numbers"),
                                (b"9" * (len(numbers) - 6) + b" 0 0 0", "longer than it lasts")):
            self.output.write_bytes(whole.replace(numbers, damage))
            self.assert_refused(self.start(NNSNOOP, "report", self.output), message)

    def test_flight_recorder_keeps_waits(self):
        subject = self.subject("load a debug")
        recorder = self.follow(subject, "--ring", "1M")
        self.block(subject)
        self.finish(subject.do("run a 20"))
        self.finish(recorder)
        [self.output] = self.folder.glob("run.data*")
        inference = self.capture().inferences[0]
        self.assertGreaterEqual(waits_of(inference)["blocked_ns"], 300 * MS)
        self.assertGreaterEqual(max(waits_of(x)["blocked_ns"] for x in inference.children),
                                300 * MS)

    def test_busy_loop_on_the_same_cpu_is_the_rival(self):
        subject = self.subject("load a debug")
        recorder = self.follow(subject)
        os.symlink("/bin/sh", self.folder / "cpu hog")
        hog = self.start(self.folder / "cpu hog", "-c", "read line; while :; do :; done")
        for process in subject, hog:
            os.sched_setaffinity(process.pid, {min(os.sched_getaffinity(0))})
        subject.do("hold a")
        # With a real-time priority it has the CPU to itself, whatever else wants it.
        own = os.sched_getaffinity(0)
        if len(own) < 2:
            self.skipTest("ending a real-time busy loop needs a second CPU")
        try:
            os.sched_setscheduler(hog.pid, os.SCHED_FIFO, os.sched_param(1))
        except PermissionError:
            self.skipTest("real-time priorities are not allowed here")
        self.addCleanup(os.sched_setaffinity, 0, own)
        os.sched_setaffinity(0, {max(own)})
        wait_until(lambda: stat_fields(subject.pid)[0] == "S")
        hog.send("go")
        wait_until(lambda: int(stat_fields(hog.pid)[11]) > 0)
        subject.send("")
        time.sleep(0.3)
        hog.kill()
        self.finish(subject)
        self.finish(recorder)
        [slow] = self.network()["slowest"]
        self.assertEqual(slow["rival"], "cpu hog")
        self.assertGreaterEqual(slow["runnable_ns"], 250 * MS)
        self.assertRegex(self.report("--slowest", 1),
                         r"s waiting for a CPU, mostly behind cpu hog, .*in \S")

    def throttled_cgroup(self):
        """One that gets 5 ms in each 100."""
        controllers = CGROUPS / "cgroup.subtree_control"
        if (CGROUPS / "cpu/cpu.cfs_quota_us").exists():
            parent, limit, quota = CGROUPS / "cpu", "cpu.cfs_quota_us", "5000"
        elif controllers.exists() and "cpu" in controllers.read_text().split():
            parent, limit, quota = CGROUPS, "cpu.max", "5000 100000"
        else:
            self.skipTest("no cgroup hierarchy has the cpu controller")
        group = parent / self.folder.name
        try:
            group.mkdir()
            self.addCleanup(group.rmdir)
            (group / limit).write_text(quota)
        except OSError as error:
            self.skipTest(f"cannot make a throttled cgroup: {error}")
        return group

    def test_throttled_cgroup_is_runnable(self):
        group = self.throttled_cgroup()
        subject = self.subject("load a conv")
        recorder = self.follow(subject)
        (group / "cgroup.procs").write_text(str(subject.pid))
        self.run_for_cpu_time(subject, 0.1)
        self.stop(recorder)
        self.assertRegex((group / "cpu.stat").read_text(), r"nr_throttled [1-9]")
        latency = self.network()["latency"]
        self.assertGreater(latency["runnable_ns"], 3 * latency["on_cpu_ns"])
        self.assertGreater(latency["runnable_ns"], 3 * latency["blocked_ns"])

    def test_migrations(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("a migration needs two CPUs")
        subject = self.subject("load a debug", "hop a 1")
        recorder = self.follow(subject)
        subject.do("hop a 5", "run a 5")
        inferences = self.stop(recorder).inferences
        self.assertEqual([waits_of(i)["migrations"] for i in inferences], [1] * 5 + [0] * 5)
        self.assertEqual([row["migrations"] for row in self.rows() if row["migrations"] != "0"],
                         ["5"])

    def test_major_fault(self):
        (self.folder / "page").write_bytes(b"x" * 4096)
        subject = self.subject("load a debug", "fault a page")
        recorder = self.follow(subject)
        before = int(stat_fields(subject.pid)[9])
        subject.do("fault a page")
        faults = int(stat_fields(subject.pid)[9]) - before
        if not faults:
            self.skipTest("this file system keeps its pages in memory")
        [inference] = self.stop(recorder).inferences
        self.assertIn(waits_of(inference)["major_faults"], range(1, faults + 1))
        self.assertIn(sum(int(row["major_faults"]) for row in self.rows()), range(1, faults + 1))
        self.assertRegex(self.report("--slowest", 1), r"median .*; \d+ major fault")

    def test_manual_joins_perf_samples_to_layers(self):
        probe = "perf record -k CLOCK_MONOTONIC -e cpu-clock true".split()
        if not shutil.which("perf") or self.start(*probe).finish():
            self.skipTest("perf is missing, or cannot record here")
        record, script, join = (textwrap.dedent(block) for block in
                                re.findall(r"::\n\n((?:  .*\n|\n)+)", MANUAL.read_text()))
        (self.folder / "join.py").write_text(script)
        app = self.folder / "app"
        app.write_text(f"#!/bin/sh\nexec {SUBJECT} 'load a conv' 'run a 100' >/dev/null\n")
        app.chmod(0o755)
        path = {"PATH": f"{NNSNOOP.parent}:/usr/bin:{os.environ['PATH']}"}
        shell = self.finish(self.start("sh", "-ec", record + join, env=path))
        found = [line.split("\t") for line in shell.stdout.splitlines()]
        samples = [re.match(r" *(\d+) +(\d+)\.(\d+):", line).groups()
                   for line in (self.folder / "samples.txt").read_text().splitlines()]
        samples = [(int(tid), int(seconds + ns)) for tid, seconds, ns in samples]
        expected, joined = {}, {}
        for x in (x for inference in self.capture().inferences for x in inference.children):
            for tid, ns in samples:
                if tid == x.start.tid and x.start.time <= ns < x.end.time:
                    expected[layer_of(x)["name"]] = expected.get(layer_of(x)["name"], 0) + 1
        for count, layer, _ in found:
            joined[layer] = joined.get(layer, 0) + int(count)
        self.assertEqual(joined, expected)
        self.assertRegex(shell.stdout, r"(?i)\tconv.*\t.*armnn::Convolve")
