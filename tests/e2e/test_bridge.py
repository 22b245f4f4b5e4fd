# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The bridge's tracepoints tell what `record` does. Each test covers much: emulation is slow."""
import os
import re
import signal
import subprocess
from collections import namedtuple
from pathlib import Path

from support import (NNSNOOP, SUBJECT, TestCase, chain_order, has_breakpoints, runtime_mappings,
                     wait_until)
from timeline import layer_of

MODULE = os.environ.get("NNSNOOP_MODULE")
INSTANCE = Path("/sys/kernel/tracing/instances/test-bridge")
EVENTS = INSTANCE / "events/nnsnoop"
UNTIL_INPUT_ENDS = ["sh", "-c", "echo listening >&2; cat"]
# As tracefs, trace-cmd and perf all print an event.
LINE = re.compile(r"[- ](\d+) +\[\d+\].* (\d+)\.(\d{6}): +(?:nnsnoop:)?"
                  r"((?:inference|workload)_\w+): +(.*)")

Event = namedtuple("Event", "tid microseconds name fields")
Mark = namedtuple("Mark", "tid name step layer backend unfinished", defaults=[None] * 4)


def parse(text):
    """Events by thread, and for each in the order given."""
    events = [Event(int(tid), int(seconds + fraction), name, dict(re.findall(r"(\w+)=(\S*)", rest)))
              for tid, seconds, fraction, name, rest in LINE.findall(text)]
    return sorted(events, key=lambda event: event.tid)


def traced(name=""):
    return [event for event in parse((INSTANCE / "trace").read_text()) if name in event.name]


def clear_trace():
    (INSTANCE / "trace").write_text("")


def values(events, field):
    return [event.fields[field] for event in events]


def marks_of_events(events):
    return [Mark(event.tid, event.name, *map(event.fields.get, Mark._fields[2:]))
            for event in events]


def marks_of_capture(capture):
    for inference in sorted(capture.inferences, key=lambda inference: inference.start[::-1]):
        tid = inference.start.tid
        yield Mark(tid, "inference_begin")
        for step, execution in enumerate(inference.children):
            workload, = execution.heads["execution_of"]
            what = str(step), layer_of(execution)["name"], workload["backendId"]
            yield Mark(tid, "workload_begin", *what)
            yield Mark(tid, "workload_end", *what, "0" if execution.end else "1")
        yield Mark(tid, "inference_end", unfinished="0" if inference.end else "1")


class GuestTestCase(TestCase):
    def setUp(self):
        if not MODULE:
            self.skipTest("the module is loaded only in guests: use 'make check-vm'")
        super().setUp()

    def start_bridge(self, *arguments):
        return self.start(NNSNOOP, "bridge", *arguments)

    def command(self, *argv):
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def load_module(self):
        self.command("/run/busybox", "insmod", MODULE)
        self.addCleanup(self.command, "/run/busybox", "rmmod", "nnsnoop")


class Bridge(GuestTestCase):
    def setUp(self):
        super().setUp()
        self.load_module()
        INSTANCE.mkdir()
        self.addCleanup(INSTANCE.rmdir)
        (INSTANCE / "trace_clock").write_text("mono")
        (EVENTS / "enable").write_text("1")

    def bridge(self, subject):
        return self.start_bridge("-p", subject.pid).wait_for_message("nnsnoop: bridging")

    def wait_for_names(self, subject, *networks):
        """Runs each network until its events have names, then forgets those runs."""
        def named(network):
            clear_trace()
            subject.do(f"run {network} 1")
            numbers = values(traced(), "network")
            self.assertTrue(numbers, "an inference left no events")
            return "0" not in numbers

        for network in networks:
            wait_until(lambda: named(network))
        clear_trace()
        subject.seen.clear()

    def assert_within_calls(self, events, seen):
        """Each inference fired in the thread that made the call, during the call."""
        begins, ends = ([event for event in events if event.name == name]
                        for name in ["inference_begin", "inference_end"])
        calls = sorted(seen, key=lambda call: (call.tid, call.before))
        for marks in begins, ends:
            self.assertEqual([event.tid for event in marks], [call.tid for call in calls])
        for begin, end, call in zip(begins, ends, calls):
            self.assertLessEqual(call.before // 1000, begin.microseconds)
            self.assertLessEqual(end.microseconds, call.after // 1000 + 1)
            self.assertIn(int(end.fields["duration_ns"]), range(1, call.after - call.before))

    def named_subject(self):
        subject = self.subject("load a chain 2", "load b debug")
        self.bridge(subject)
        self.wait_for_names(subject, "a", "b")
        return subject

    def record_a_mixture(self, subject):
        recorder = self.attach(subject)
        subject.do("run a 2", "threads 3 a b a", "hop b 2", "reject a")
        subject.seen.pop()  # a rejected call is no inference
        subject.do("fail b caught", "fail b unwinding", "run b 1")
        capture = self.stop(recorder)
        self.assert_matches_seen(capture.inferences, subject.seen)
        return list(marks_of_capture(capture))

    def test_events_equal_record(self):
        subject = self.named_subject()
        expected = self.record_a_mixture(subject)
        self.assertEqual(marks_of_events(traced()), expected)
        self.assert_within_calls(traced(), subject.seen)
        self.assertEqual(values(traced("_end"), "unfinished").count("1"), 4)
        self.assertEqual(len({(e.fields["key"], e.fields["network"]) for e in traced()}), 2)

    def test_trace_cmd_and_perf_read_what_record_does(self):
        subject = self.named_subject()
        readers = [self.start(*argv.split(), *UNTIL_INPUT_ENDS) for argv in [
            "trace-cmd record -C mono --compression none -e nnsnoop -e sched_switch",
            "perf record -o perf.data -a -k mono -B -N --no-bpf-event --synth=no -e nnsnoop:* --"]]
        for reader in readers:
            reader.wait_for_message("listening")
        expected = self.record_a_mixture(subject)
        for reader in readers:
            self.finish(reader)
        for argv in ["trace-cmd report", "perf script -i perf.data -F tid,cpu,time,event,trace"]:
            with self.subTest(argv):
                events = parse(self.command(*argv.split()).stdout)
                self.assertEqual(marks_of_events(events), expected)
                self.assert_within_calls(events, subject.seen)

    def check_reload_gets_new_names(self, subject):
        keys, numbers = [], []
        for name in ["first", "second", "third", "fourth"]:
            subject.do("unload a", f"load a named {name}", "run a 1")
            self.assertLessEqual(set(values(traced("workload"), "layer")),
                                 {"", "input", name, "output"})
            self.wait_for_names(subject, "a")
            subject.do("run a 1")
            events = traced("workload_end")
            self.assertEqual(values(events, "layer"), ["input", name, "output"])
            keys.append(events[0].fields["key"])
            numbers.append(events[0].fields["network"])
            clear_trace()
        self.assertLess(len(set(keys)), len(keys), "no network reused an address")
        self.assertEqual(len(set(numbers)), len(numbers))

    def check_filter_and_trigger(self, subject):
        subject.do("load b debug")
        self.wait_for_names(subject, "b")
        (EVENTS / "enable").write_text("0")
        (EVENTS / "workload_end/filter").write_text('layer == "relu2" && duration_ns > 0')
        (EVENTS / "workload_end/enable").write_text("1")
        (EVENTS / "inference_end/trigger").write_text("traceoff if unfinished == 1")
        subject.do("run b 2", "run a 1", "run b 1", "fail b caught", "run b 1")
        self.assertEqual(values(traced(), "layer"), ["relu2"] * 3)
        self.assertEqual((INSTANCE / "tracing_on").read_text(), "0\n")
        with open(EVENTS / "inference_end/trigger", "a") as trigger:
            trigger.write("!traceoff")

    def test_reload_filter_and_trigger(self):
        subject = self.subject("load a named zeroth")
        self.bridge(subject)
        self.wait_for_names(subject, "a")
        self.check_reload_gets_new_names(subject)
        self.check_filter_and_trigger(subject)

    def test_launched_command_and_its_child_but_no_stranger(self):
        stranger = self.subject("load a chain 1")
        script = f"'{SUBJECT}' 'load a chain 2' 'run a 2' && exec '{SUBJECT}'"
        launched = self.start_bridge("--library", runtime_mappings(stranger.pid)[0][3], "--",
                                     "sh", "-c", script)
        wait_until(lambda: len(traced("inference_end")) == 2)
        stranger.do("run a 2")
        launched.send("load a chain 2")
        launched.send("run a 3")
        self.finish(launched)
        self.assertEqual(len({call.tid for call in launched.seen}), 2)
        self.assert_within_calls(traced(), launched.seen)
        self.assertEqual(values(traced("workload_end"), "step"), list("0123") * 5)
        for event in traced("workload"):
            self.assertIn(event.fields["layer"], ["", chain_order(2)[int(event.fields["step"])]])

    def test_two_bridges_on_one_process_each_fire_its_events(self):
        subject = self.subject("load a chain 2")
        for copies, bridge in [(2, self.bridge(subject)), (1, self.bridge(subject))]:
            self.wait_for_names(subject, "a")
            subject.do("run a 3")
            self.assert_within_calls(traced(), subject.seen * copies)
            self.assertEqual(values(traced("workload_end"), "layer"),
                             [name for name in chain_order(2) * 3 for _ in range(copies)])
            bridge.signal(signal.SIGINT)
            self.finish(bridge)
        self.assertFalse(has_breakpoints(subject.pid))

    def test_two_bridges_lose_their_tool_and_their_target_in_mid_inference(self):
        survivor, victim = subjects = [self.start(SUBJECT) for _ in range(2)]
        killed, bereft = (self.bridge(subject.do("load a debug")) for subject in subjects)
        for subject in subjects:
            subject.do("run a 2")
        self.assert_within_calls(traced(), survivor.seen + victim.seen)
        for subject in subjects:
            subject.do("hold a")
        self.assertTrue(has_breakpoints(survivor.pid))
        self.assertNotEqual(Path("/sys/module/nnsnoop/refcnt").read_text(), "0\n")

        killed.signal(signal.SIGKILL)
        killed.wait()
        self.assertFalse(has_breakpoints(survivor.pid))
        clear_trace()
        survivor.do("go on", "run a 1")
        self.assertEqual([call.outcome for call in survivor.seen], ["ok"] * 4)
        self.assertEqual(traced(), [])

        victim.kill()
        self.finish(bereft)
        self.assertEqual([(e.tid, e.name, e.fields["unfinished"]) for e in traced()],
                         [(victim.pid, name, "1") for name in ["workload_end", "inference_end"]])
        self.assertEqual(Path("/sys/module/nnsnoop/refcnt").read_text(), "0\n")


class Refusals(GuestTestCase):
    def test_missing_module(self):
        self.assert_refused(self.start_bridge("--", SUBJECT), "modprobe nnsnoop")

    def test_lockdown(self):
        if not os.environ.get("NNSNOOP_LOCK_DOWN"):
            self.skipTest("only a reboot ends lockdown: use 'make check SUITES=lockdown'")
        lockdown = Path("/sys/kernel/security/lockdown")
        self.command("mount", "-t", "securityfs", "securityfs", lockdown.parent)
        lockdown.write_text("integrity")
        self.assert_refused(self.start_bridge("--", SUBJECT), "lockdown.*signed")
        lockdown.write_text("confidentiality")
        self.assert_refused(self.start_bridge("--", SUBJECT), "lockdown.*forbids tracing")
