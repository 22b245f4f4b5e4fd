# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""IRuntime::Execute with working memory. The witness is the program: Arm NN's own timeline ends
such an inference before its first workload, and loses the workloads that do not fill a packet."""
from support import PERF_LINKS, REFERENCE, TestCase, chain_order
from timeline import Capture, execution_order, graph_of, layer_names, network_of


def computing_layers(network):
    """Inputs and outputs are copied without workloads, and constants run only at load."""
    return [layer["name"] for layer in network.children
            if layer["operator"] not in ("Input", "Output", "Constant")]


class Async(TestCase):
    def setUp(self):
        super().setUp()
        self.require_23_08("asynchronous execution")

    def trace_async(self, *commands, env=None):
        # Of the CPU backends, only CpuRef has working memory.
        return self.trace("mode async", *commands, env={**REFERENCE, **(env or {})})

    def assert_whole(self, capture, seen):
        self.assert_matches_seen(capture.inferences, seen)
        for inference in capture.inferences:
            self.assertEqual(execution_order(inference), computing_layers(network_of(inference)))

    def test_ids_times_and_order(self):
        for links in ({}, PERF_LINKS):
            with self.subTest(links=links):
                capture, process = self.trace_async("load a chain 3", "run a 20", env=links)
                self.assert_matches_seen(capture.inferences, process.seen)
                self.assertEqual(layer_names(capture.networks[0]), chain_order(3))
                self.assertEqual([execution_order(i) for i in capture.inferences],
                                 [["relu1", "relu2", "relu3"]] * 20)

    def test_threads_inside_one_network(self):
        capture, process = self.trace_async("load a chain 300", "threads 25 a a a a")
        calls = sorted(process.seen, key=lambda call: call.before)
        self.assertTrue(any(b.before < a.after for a, b in zip(calls, calls[1:])),
                        "the threads never ran at the same time")
        self.assertEqual((len(capture.networks), len(capture.inferences)), (1, 100))
        self.assert_whole(capture, process.seen)

    def test_constants_run_only_at_load(self):
        capture, process = self.trace_async("load a constants", "run a 2")
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assertIn("constant2", layer_names(capture.networks[0]))
        self.assertEqual([execution_order(i) for i in capture.inferences], [["add1", "add2"]] * 2)

    def test_beside_a_synchronous_network(self):
        capture, process = self.trace_async("load a chain 2", "mode sync", "load b chain 3",
                                            *["run a 1", "run b 1"] * 2)
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assertEqual([execution_order(i) for i in capture.inferences],
                         [["relu1", "relu2"], chain_order(3)] * 2)

    def test_imported_memory(self):
        capture, process = self.trace_async("load a imported", "run a 2")
        self.assert_whole(capture, process.seen)

    def test_rejected_call_records_nothing(self):
        capture, process = self.trace_async("load a chain 2", "reject a", "run a 1", "reject a")
        self.assertEqual([call.outcome for call in process.seen], ["threw", "ok", "threw"])
        self.assert_whole(capture, process.seen[1:2])

    def test_throwing_workload(self):
        capture, process = self.trace_async("load a broken", "load b chain 2", "run a 1", "run b 1",
                                            "run a 1")
        self.assertEqual([call.outcome for call in process.seen], ["threw", "ok", "threw"])
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assertEqual([execution_order(i) for i in capture.inferences],
                         [["before", "broken"], ["relu1", "relu2"], ["before", "broken"]])
        for broken in capture.inferences[::2]:
            self.assertEqual([bool(x.end) for x in broken.children], [True, False])

    def test_late_attach(self):
        subject = self.subject("mode async", "load a random 3", "run a 4", env=REFERENCE)
        recorder = self.attach(subject)
        subject.do("threads 3 a a")
        capture = self.stop(recorder)
        self.assertEqual(len(capture.inferences), 6)
        self.assert_whole(capture, subject.seen[4:])

    def test_graph_and_order_agree_with_what_the_runtime_writes(self):
        ours, native = self.trace_with_oracle("mode async", "load a random 3", "run a 2",
                                              env=REFERENCE)
        self.assertEqual(graph_of(ours.networks[0]), graph_of(native.networks[0]))
        for mine, theirs in zip(ours.inferences, native.inferences):
            written = execution_order(theirs)
            self.assertGreater(len(written), 10)
            self.assertEqual(execution_order(mine)[:len(written)], written)

    def test_the_runtimes_own_capture_gives_no_false_times(self):
        path = self.folder / "native.data"
        for length in (3, 40):  # no workloads are written, and only the first ones
            with self.subTest(length=length):
                self.finish(self.subject(f"timeline {path}", "mode async", f"load a chain {length}",
                                         "run a 3", env=REFERENCE))
                native = Capture(path.read_bytes(), native=True)
                self.assertEqual([len(i.children) < length for i in native.inferences], [True] * 3)
                self.assertRegex(self.nnsnoop("report", path).stdout,
                                 r"(?s) 0 inferences.* 3 unfinished")
                self.assertIn("problems: 0", self.nnsnoop("dump", "--check", path).stdout)
