# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Other compilers and offsets: every build of tests/standin is traced right, or not at all."""
from support import SUBJECTS, TestCase
from timeline import execution_order, graph_of

STANDINS = SUBJECTS / "standin"
GRAPH = [("left", []), ("right", []), ("relu", ["left"]), ("sum", ["relu", "right"]),
         ("softmax", ["sum"]), ("out", ["softmax"])]
OUTCOMES = ["ok", "ok", "failed", "threw", "ok"]


def observed_calls(output):
    """For each call: its outcome, when it allocated, and each workload's name and time."""
    calls, steps = [], []
    for kind, word, *time in map(str.split, output.splitlines()):
        if kind == "step":
            steps.append((word, int(time[0])))
        else:
            calls.append((word, steps[0][1], steps[1:]))
            steps = []
    return calls


class StandIn(TestCase):
    def trace_variant(self, variant):
        folder = STANDINS / variant
        program = (folder if "linked" in variant else STANDINS) / "driver"
        capture, process = self.trace(program=program, env={"LD_LIBRARY_PATH": str(folder)})
        calls = observed_calls(process.stdout)
        self.assertEqual([call[0] for call in calls], OUTCOMES)
        self.assertEqual(len(capture.inferences), len(calls))
        for inference, (outcome, allocated, steps) in zip(capture.inferences, calls):
            self.assertLess(inference.start.time, allocated)
            self.assertLess(steps[-1][1], (inference.end or inference.unfinished).time)
        return capture, calls

    def assert_traced(self, variant):
        capture, calls = self.trace_variant(variant)
        network, = capture.networks
        self.assertIsNone(network["missing"])
        self.assertEqual([layer[:2] for layer in graph_of(network)], GRAPH)
        addition = network.children[3]
        self.assertEqual((addition["operator"], addition["outputs"], graph_of(network)[3][2]),
                         ("Addition", "QAsymmS8[2,3,7]", {"StandIn"}))
        for inference, (outcome, allocated, steps) in zip(capture.inferences, calls):
            self.assertEqual(bool(inference.end), outcome == "ok")
            self.assertEqual(execution_order(inference), [name for name, _ in steps])
            self.assertLess(allocated, inference.children[0].start.time)
            for execution, (_, time) in zip(inference.children, steps):
                self.assertLess(execution.start.time, time)
                self.assertLess(time, (execution.end or execution.unfinished).time)

    def assert_times_only(self, variant):
        capture, _ = self.trace_variant(variant)
        self.assertRegex(capture.networks[0]["missing"], "layer times.*LoadedNetwork::Execute")
        self.assertEqual([inference.children for inference in capture.inferences],
                         [[]] * len(OUTCOMES))


def add_test(variant):
    check = StandIn.assert_times_only if "O0" in variant else StandIn.assert_traced
    setattr(StandIn, "test_" + variant.replace("-", "_"), lambda self: check(self, variant))


for name in ["gcc-O3", "gcc-O2-rotated", "clang-O2-rotated", "gcc-O2-linked",
             "clang-O2-linked-fixed",
             *(f"{compiler}-{level}{protection}" for compiler in ("gcc", "clang")
               for level in ("O0", "O2", "Os") for protection in ("", "-protected"))]:
    add_test(name)
