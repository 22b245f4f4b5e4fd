# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Graphs built through ggml's API, against what each says of itself."""
import json
import os
import platform
import re
import subprocess
import time
from collections import defaultdict

from ggml_support import LLAMA, SLEEPING_WORKERS, GgmlCase, Node, node_of, nodes_of
from support import PERF_LINKS, SUBJECTS
from timeline import Capture, network_of

GRAPH = SUBJECTS / "ggml-graph"
VIEWS = {"RESHAPE", "VIEW", "PERMUTE", "TRANSPOSE"}
RETURN_ZERO = {"x86_64": "31c0c3", "aarch64": "000080d2c0035fd6"}


def computed(graph):
    """The nodes that a graph printed, less its views, and with each norm fused to its product."""
    nodes = []
    for node in map(Node._make, graph["nodes"]):
        if node.operator == "MUL" and nodes[-1].operator == "RMS_NORM":
            nodes[-1] = node._replace(operator="RMS_NORM+MUL")
        elif node.operator not in VIEWS:
            nodes.append(node)
    return nodes


class ThreadedCapture(Capture):
    def check_inferences(self):
        """Workers' executions overlap, so the test checks each thread's by themselves."""


class Graph(GgmlCase):
    def launch(self, *graphs, threads=1, backend="cpu", arguments=(), env={}):
        return self.start_record(*arguments, "--", GRAPH, threads, backend, *graphs,
                                 env={**SLEEPING_WORKERS, **env})

    def collect(self, process):
        """The inferences, which must be the subject's calls, and the graphs that it printed."""
        graphs = [json.loads(line) for line in self.finish(process).stdout.splitlines()]
        capture = self.capture()
        self.assertEqual(capture.losses, [])
        self.assertEqual(len(capture.inferences), len(graphs))
        for inference, graph in zip(capture.inferences, graphs):
            self.assertEqual(inference.start.tid, graph["tid"])
            self.assertLess(graph["before"], inference.start.time)
            self.assertLess(inference.end.time, graph["after"])
        return capture.inferences, graphs

    def assert_ran(self, inferences, graphs):
        self.assertEqual(list(map(nodes_of, inferences)), list(map(computed, graphs)))

    def test_layers_are_the_computed_nodes(self):
        inferences, graphs = self.collect(self.launch("4:3", "4:3"))
        self.assert_ran(inferences, graphs)
        network = network_of(inferences[0])
        self.assertEqual((network["runtime"], network["missing"]), ("ggml", None))
        self.assertEqual(len(network.children), 3 * 8)

    def test_perf_links_see_the_same(self):
        self.assert_ran(*self.collect(self.launch("4:2", env=PERF_LINKS)))

    def test_only_the_leading_thread_is_timed(self):
        self.assert_ran(*self.collect(self.launch("4:2", "4:2", threads=3)))

    def test_a_node_ends_where_the_next_begins(self):
        (inference,), _ = self.collect(self.launch("4:2"))
        steps = inference.children
        self.assertEqual(len(steps), 2 * 8)
        self.assertEqual([step.end for step in steps[:-1]], [step.start for step in steps[1:]])

    def test_splits_of_another_backend_are_executions(self):
        process = self.launch("64:2", backend="blas")
        process.note(process.popen.stdout.readline())
        self.wait_for_inferences(1)
        inferences, graphs = self.collect(process)
        self.assert_ran(inferences, graphs)
        self.assertEqual({node.backend for node in nodes_of(inferences[0])}, {"CPU", "BLAS"})

    def test_batch_sizes_share_a_network_with_the_first_shapes(self):
        inferences, graphs = self.collect(self.launch("4:2", "1:2", "9:2"))
        self.assertEqual(len(set(map(network_of, inferences))), 1)
        self.assert_ran(inferences, [graphs[0]] * 3)

    def test_another_structure_at_the_same_address_is_another_network(self):
        inferences, graphs = self.collect(self.launch("4:2", "4:1", "4:2", "4:1"))
        self.assert_ran(inferences, graphs)
        first, second, *rest = map(network_of, inferences)
        self.assertIsNot(first, second)
        self.assertEqual(rest, [first, second])

    def test_each_inference_carries_its_batch(self):
        inferences, _ = self.collect(self.launch("4:1", "1:1", "9:1"))
        self.assertEqual([inference["batch"] for inference in inferences], ["4", "1", "9"])

    def test_all_threads_gives_each_worker_every_node(self):
        self.capture = lambda: ThreadedCapture(self.output.read_bytes())
        process = self.launch(*["4:8"] * 10, threads=3, arguments=["--all-threads"])
        for inference, graph in zip(*self.collect(process)):
            by_thread = defaultdict(list)
            for step in inference.children:
                by_thread[step.start.tid].append(step)
            self.assertEqual(len(by_thread), 3)
            self.assertIn(graph["tid"], by_thread)
            for steps in by_thread.values():
                self.assertEqual(list(map(node_of, steps)), computed(graph))
                times = [event.time for step in steps for event in (step.start, step.end)]
                times = [inference.start.time, *times, inference.end.time]
                self.assertEqual(times, sorted(times))
        self.assertEqual(len(self.reported("--by", "thread")[0]["threads"]), 3)

    def test_sampling_makes_no_network_of_a_part_of_a_graph(self):
        self.capture = lambda: ThreadedCapture(self.output.read_bytes())
        process = self.launch(*["4:8"] * 400, threads=2,
                              arguments=["--sample", "50ms/250ms", "--all-threads"])
        for _ in range(400):  # the full pipe spreads the graphs over several periods
            process.note(process.popen.stdout.readline())
            time.sleep(0.005)
        inferences, graphs = self.collect(process)
        whole = [inference for inference in inferences if inference.children]
        self.assertEqual({len(inference.children) for inference in whole},
                         {2 * len(computed(graphs[0]))})
        layered, rest = sorted(set(map(network_of, inferences)), key=lambda n: not n.children)
        self.assertEqual(set(map(network_of, whole)), {layered})
        self.assertIn("in the network without layers", layered["missing"])
        self.assertIn("outside the sampling windows", rest["missing"])

    def ruin(self, function):
        """Puts a libggml-base whose function returns 0 in a folder, and returns that."""
        original = LLAMA / "lib/libggml-base.so.0"
        listing = subprocess.check_output(["objdump", "-F", f"--disassemble={function}", original],
                                          text=True, env={**os.environ, "LC_ALL": "C"})
        offset = int(re.search(rf"<{function}\S*> \(File Offset: (\w+)\):", listing)[1], 16)
        data, code = bytearray(original.read_bytes()), RETURN_ZERO[platform.machine()]
        data[offset:offset + len(code) // 2] = bytes.fromhex(code)
        (self.folder / function).mkdir()
        (self.folder / function / original.name).write_bytes(data)
        return self.folder / function

    def test_an_unknown_layout_leaves_inference_times(self):
        for function, cause in ("ggml_get_name", "name"), ("ggml_graph_nodes", "nodes"):
            with self.subTest(function):
                path = f"{self.ruin(function)}:{LLAMA}/lib"
                process = self.launch("4:2", "4:2", env={"LD_LIBRARY_PATH": path})
                inferences, _ = self.collect(process)
                self.assertEqual([inference.children for inference in inferences], [[], []])
                missing = network_of(inferences[0])["missing"]
                self.assertRegex(missing, f"layers.*{cause}")
                self.assertEqual(self.reported()[0]["missing"], missing)
