# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""--inference and --span, on every build of tests/functions/shapes.cpp."""
import platform
import re

from support import REFERENCE, SUBJECTS, TestCase, chain_order
from timeline import execution_order, layer_of, network_of

SHAPES = SUBJECTS / "functions"


def end_of(call):
    return (call.end or call.unfinished).time


def describe(execution):
    """Its name, with > if it ended in a tail call and ! if it is unfinished."""
    layer = layer_of(execution)
    return layer["name"] + ">" * (layer["operator"] == "TailCall") + "!" * (not execution.end)


def spans_of(capture):
    spans = [span for inference in capture.inferences for span in inference.children]
    return sorted(spans, key=lambda span: span.start.time)


def outline(capture, marks):
    """Spans and the subject's own marks in order of time: "outer( inner( * ) )"."""
    events = [(time, "*") for time in marks]
    for span in spans_of(capture):
        events += [(span.start.time, describe(span) + "("), (end_of(span), ")")]
    return " ".join(text for _, text in sorted(events, key=lambda event: event[0]))


class Shapes(TestCase):
    program = SHAPES / "gcc-O2"

    def options(self, spans=(), inferences=()):
        return [*(f"--span={self.program}:{name}" for name in spans),
                *(f"--inference={self.program}:{name}" for name in inferences)]

    def record(self, commands, spans=(), inferences=()):
        capture, self.process = self.trace(*commands, program=self.program,
                                           arguments=self.options(spans, inferences))
        self.marks = list(map(int, self.process.stdout.split()))
        return capture

    def assert_outlines(self, spans, expected):
        capture = self.record(expected, spans)
        self.assertEqual(outline(capture, self.marks), " ".join(expected.values()))

    def assert_declined(self, name, reason):
        process = self.start_record(*self.options([name]), "--", self.program, "plain 0")
        self.assert_refused(process, reason)
        self.assertEqual(process.stdout, "")


class EveryBuild:
    tail = ">( plain( * ) ) *"
    cold_tail = ">( ) *"

    def test_nesting_and_recursion(self):
        self.assert_outlines(["nest", "plain", "recurse"], {
            "nest 0": "nest( plain( * ) plain( * ) )",
            "recurse 2": "recurse( recurse( recurse( * ) ) )"})

    def test_tail_calls(self):
        self.assert_outlines(["tail", "indirect_tail", "plain"], {
            "tail 0": "tail( plain( * ) )", "tail 1": "tail" + self.tail,
            "indirect_tail 0": "indirect_tail( plain( * ) )",
            "indirect_tail 1": "indirect_tail" + self.tail})

    def test_cold_parts_and_switches(self):
        self.assert_outlines(["cold_part", "cold_case", "leaf_switch"], {
            **{f"cold_part {n}": "cold_part( * )" for n in range(2)},
            **{f"cold_case {n}": "cold_case( * )" for n in range(8)},
            "cold_case 3": "cold_case" + self.cold_tail,
            **{f"leaf_switch {n}": "leaf_switch( )" for n in range(7)}})

    def test_unwound_calls_are_unfinished(self):
        self.assert_outlines(["catcher", "thrower", "lander", "jumper", "rethrow"], {
            "catcher 1": "catcher( thrower!( * ) thrower( * ) )",
            "catcher 0": "catcher( thrower( * ) )",
            "lander 1": "lander( jumper!( * ) jumper( * ) )",
            "rethrow 3": "rethrow( rethrow( rethrow!( rethrow!( * ) ) ) )"})

    def test_undecodable_bytes(self):
        if platform.machine() == "aarch64":  # an unknown word cannot hide the next instruction
            self.assert_outlines(["undecodable"], {"undecodable 0": "undecodable( * )"})
        else:
            self.assert_declined("undecodable", "undecodable cannot be traced: .*be decoded")


class Gcc(EveryBuild, Shapes):
    pass


class GccStripped(EveryBuild, Shapes):
    program = SHAPES / "gcc-O2-stripped"


class GccUnoptimised(EveryBuild, Shapes):
    program = SHAPES / "gcc-O0"
    tail = "( plain( * ) * )"
    cold_tail = "( * )"


class Clang(EveryBuild, Shapes):
    program = SHAPES / "clang-O2"


class ClangStripped(EveryBuild, Shapes):
    program = SHAPES / "clang-O2-stripped"


class Options(Shapes):
    def test_spans_inside_and_outside_inferences(self):
        capture = self.record(["plain 0", "nest 0", "nest 0"], ["plain"], ["nest"])
        self.assertEqual([(network_of(i)["runtime"], execution_order(i))
                          for i in capture.inferences],
                         [("spans", ["plain"]), *[("function nest", ["plain", "plain"])] * 2])
        self.nnsnoop("dump", "--check", self.output)

    def test_a_function_was_not_loaded_earlier(self):
        self.record(["nest 0"], inferences=["nest"])
        self.assertRegex(self.nnsnoop("report", self.output).stdout, r", function nest\n")

    def test_unwound_inference_is_unfinished(self):
        capture = self.record(["catcher 1"], inferences=["thrower"])
        thrown, returned = capture.inferences
        self.assertEqual((bool(thrown.end), bool(returned.end)), (False, True))
        self.assertLess(self.marks[0], returned.start.time)
        self.assertLess(self.marks[1], returned.end.time)

    def test_inference_with_a_tail_call_says_so(self):
        network, = self.record(["tail 1"], inferences=["tail"]).networks
        self.assertIn("tail call", network["missing"])

    def test_mangled_demangled_and_glob(self):
        both = ["app::step(int)", "app::step(char const*)"]
        for pattern, names in [("_ZN3app4stepEi", ["app::step"]), ("app::step", both),
                               ("app::step(char const*)", ["app::step"]), ("app::s*", both)]:
            with self.subTest(pattern):
                capture = self.record(["overloads 0"], [pattern])
                self.assertEqual(list(map(describe, spans_of(capture))), names)

    def test_glob_leaves_out_what_it_cannot_trace(self):
        self.assert_outlines(["[hp][ol][la][di]*"], {"holds_data 0": "*", "plain 0": "plain( * )"})
        self.assertIn("holds_data cannot be traced", self.process.stderr)

    def test_computed_goto_is_not_taken_for_a_tail_call(self):
        self.assert_declined("computed_goto", "may be a switch or a tail call")

    def test_data_is_not_taken_for_an_exit(self):
        self.assert_declined("holds_data", "may be data")

    def test_unknown_symbol_gets_the_nearest(self):
        self.assert_declined("recurze", "no function 'recurze'; the nearest are recurse, ")

    def test_glob_past_the_limit(self):
        self.assert_declined("many_*", "limit of 500")

    def test_unknown_file(self):
        self.assert_refused(self.start_record("--span=libnone.so:f", "--", self.program),
                            "libnone.so is not a file")

    def test_200_functions_of_a_running_process(self):
        def code():
            maps = open(f"/proc/{subject.pid}/maps")
            with maps, open(f"/proc/{subject.pid}/mem", "rb", buffering=0) as memory:
                start, end = (int(x, 16) for x in
                              re.search(r"(\w+)-(\w+) r-xp .*/functions/", maps.read()).groups())
                memory.seek(start)
                return memory.read(end - start)

        names = [f"many_{n:03}" for n in range(200)]
        subject = self.start(self.program).do("plain 0")
        original = code()
        recorder = self.attach(subject, *self.options(["many_[01]*"]))
        subject.do(*(f"{name} 0" for name in names))
        self.assertNotEqual(code(), original)
        self.assertEqual(list(map(describe, spans_of(self.stop(recorder)))), names)
        self.assertEqual(code(), original)
        self.finish(subject.do("many_000 0"))

    def test_spans_in_an_armnn_capture(self):
        capture, _ = self.trace("load a chain 2", "run a 1", env=REFERENCE, arguments=[
            "--span=libarmnn.so:armnn::IRuntime::Create",
            "--span=libarmnn.so:armnn::LoadedNetwork::Execute"])
        # Whether Execute's span or its inference starts first depends on the architecture.
        before, within, inference = sorted(capture.inferences, key=execution_order)
        self.assertEqual(list(map(execution_order, (before, within, inference))),
                         [["armnn::IRuntime::Create"], ["armnn::LoadedNetwork::Execute"],
                          chain_order(2)])
        self.assertLess(before.end.time, inference.start.time)
        _, first, last, _ = inference.children
        self.assertLess(within.start.time, first.start.time)
        self.assertLess(last.end.time, within.end.time)
