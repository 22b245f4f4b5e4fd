# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What a capture says about networks, layers, threads and times."""
import os

from support import BACKENDS, PERF_LINKS, REFERENCE, TestCase, chain_order
from timeline import execution_order, graph_of, inferences_of, layer_names, network_of


def description(network):
    return graph_of(network), [(layer["operator"], layer["inputs"], layer["outputs"])
                               for layer in network.children]


class Structure(TestCase):
    def test_operators_shapes_and_backends(self):
        capture, _ = self.trace("load a conv", "run a 1", "load b quantized", "run b 1")
        conv, quantized = ({layer["name"]: layer for layer in network.children}
                           for network in capture.networks)
        self.assertEqual([conv[name]["operator"] for name in ("input", "conv2d", "abs", "output")],
                         ["Input", "Convolution2d", "ElementwiseUnary", "Output"])
        self.assertEqual(conv["input"]["outputs"], "Float32[1,8,8,3]")
        # Later releases pass the weights as a second input.
        self.assertEqual(conv["conv2d"]["inputs"].split()[0], "Float32[1,8,8,3]")
        self.assertEqual(conv["conv2d"]["outputs"], "Float32[1,8,8,4]")
        self.assertEqual(conv["output"]["inputs"], "Float32[1,8,8,4]")
        self.assertEqual(quantized["relu"]["outputs"], "QAsymmU8[2,5]")
        self.assertEqual([w["backendId"] for w in conv["conv2d"].children], BACKENDS[:1])
        self.assertRegex(capture.networks[0]["runtime"], "(?i)arm ?nn")
        self.assertIsNone(capture.networks[0]["missing"])

    def test_data_type_names(self):
        # The last three have other numbers in 20.08 than in 23.08.
        names = ["Float16", "Float32", "QAsymmU8", "Signed32", "Boolean", "QSymmS16",
                 "QSymmS8", "QAsymmS8", "BFloat16"]
        commands = [c for name in names for c in (f"load a typed {name}", "unload a")]
        capture, _ = self.trace(*commands, env=REFERENCE)
        self.assertEqual([network.children[0]["outputs"] for network in capture.networks],
                         [f"{name}[2,5]" for name in names])

    def test_layer_names_come_back_whole(self):
        names = ["卷积 é 🙂", 'a "quoted"\tname', "back\\slash \\x41", "n" * 300, "n" * 4071,
                 "n" * 4072, "é" * 2048]
        commands = [c for i, name in enumerate(names)
                    for c in (f"load n{i} named {name}", f"run n{i} 1")]
        capture, _ = self.trace(*commands)
        self.assertEqual([layer_names(network)[1] for network in capture.networks], names)
        self.assertIn(names[0], self.nnsnoop("report", self.output).stdout)

    def test_name_past_the_limit_is_visibly_cut(self):
        capture, _ = self.trace("load a named " + "n" * 4097, "run a 1")
        self.assertEqual(layer_names(capture.networks[0])[1], "n" * 4096 + "...")

    def test_unnamed_layer(self):
        capture, _ = self.trace("load a named", "run a 1")
        self.assertEqual(layer_names(capture.networks[0]), ["input", "<Unnamed>", "output"])

    def test_ten_thousand_layers(self):
        capture, _ = self.trace("load a chain 10000", "run a 2")
        self.assertEqual(layer_names(capture.networks[0]), chain_order(10000))
        self.assert_ran_chain(capture, 10000, 2)

    def test_late_attach_gives_the_same_network(self):
        launched, _ = self.trace("load a random 3", "run a 1")
        subject = self.subject("load a random 3", "run a 4")
        recorder = self.attach(subject)
        subject.do("run a 2")
        late = self.stop(recorder)
        self.assertEqual(description(late.networks[0]), description(launched.networks[0]))
        self.assertEqual(execution_order(late.inferences[0]),
                         execution_order(launched.inferences[0]))
        self.assert_matches_seen(late.inferences, subject.seen[4:])
        self.assertIsNotNone(late.networks[0]["loaded_earlier"])
        self.assertIsNone(launched.networks[0]["loaded_earlier"])


class Lifetimes(TestCase):
    def test_program_that_exits_at_once(self):
        capture, process = self.trace("load a chain 2", "run a 1")
        network, = capture.networks
        self.assert_ran_chain(capture, 2, 1)
        self.assertEqual([layer["operator"] for layer in network.children],
                         ["Input", "Activation", "Activation", "Output"])
        self.assertEqual(network["processId"], str(process.subject_pid))
        self.assertLessEqual(network.start.time, capture.inferences[0].start.time)
        self.assertGreaterEqual(network.end.time, capture.inferences[0].end.time)

    def test_reload_at_the_same_address(self):
        # Networks of one size, so that the allocator hands the freed memory out again.
        names = [f"layer{i:02}" for i in range(20)]
        capture, process = self.trace(*(c for name in names for c in
                                        (f"load a named {name}", "run a 1", "unload a")))
        self.assertEqual([execution_order(i)[1] for i in capture.inferences], names)
        self.assertEqual(len(capture.networks), len(names))
        for network, following in zip(capture.networks, process.seen[1:]):
            self.assertLess(network.end.time, following.before)

    def test_network_that_never_ran(self):
        capture, _ = self.trace("load a chain 2", "unload a")
        self.assertEqual([layer_names(network) for network in capture.networks], [chain_order(2)])
        self.assertTrue(capture.networks[0].end)
        self.assertEqual(capture.inferences, [])

    def test_many_networks(self):
        sizes = range(1, 41)
        capture, _ = self.trace(*(f"load n{n} chain {n}" for n in sizes),
                                *[f"run n{n} 1" for n in sizes] * 2)
        self.assertEqual([execution_order(i) for i in capture.inferences],
                         [chain_order(n) for n in sizes] * 2)
        self.assertEqual([len(inferences_of(n)) for n in capture.networks], [2] * len(sizes))


class Threads(TestCase):
    def test_ids_and_times(self):
        for links in ({}, PERF_LINKS):
            with self.subTest(links=links):
                capture, process = self.trace("load a chain 3", "run a 20", env=links)
                self.assert_matches_seen(capture.inferences, process.seen)
                self.assert_ran_chain(capture, 3, 20)

    def test_a_network_per_thread(self):
        sizes = range(1, 17)
        capture, process = self.trace(*(f"load {n} chain {n}" for n in sizes),
                                      "threads 20 " + " ".join(map(str, sizes)))
        self.assert_matches_seen(capture.inferences, process.seen)
        size_by_tid = {call.tid: int(call.network) for call in process.seen}
        for inference in capture.inferences:
            self.assertEqual(execution_order(inference),
                             chain_order(size_by_tid[inference.start.tid]))

    def test_threads_take_turns(self):
        capture, process = self.trace("load a chain 5", "threads 50 a a a a")
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assert_ran_chain(capture, 5, 200)
        self.assertEqual(len(capture.networks), 1)

    def test_thread_and_process_names(self):
        capture, process = self.trace("load a chain 1", "threads 1 a a")
        threads = {thread["name"]: thread for thread in capture.of_type("thread")}
        self.assertEqual(set(threads), {"subject", "worker-0", "worker-1"})
        self.assertEqual({t["processId"] for t in threads.values()}, {str(process.subject_pid)})
        self.assertEqual({int(thread["threadId"]) for thread in threads.values()},
                         {process.subject_pid, *(call.tid for call in process.seen)})

    def test_moving_between_cpus(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("needs two CPUs")
        capture, process = self.trace("load a debug", "hop a 40")
        self.assert_matches_seen(capture.inferences, process.seen)
        for inference in capture.inferences:
            self.assertEqual(execution_order(inference), layer_names(network_of(inference)))
