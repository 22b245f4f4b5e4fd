# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""One run, captured both by Arm NN's own timeline and by nnsnoop, must tell the same story."""
from support import SUBJECT, TestCase
from timeline import (EXECUTION, STATIC, Capture, execution_order, graph_of, inferences_of,
                      layer_names)

RUNS = 2


def story(capture, inference):
    """The links that make up an inference, in file order and without their GUIDs."""
    members = {id(entity) for entity in (inference, *inference.children)}
    guids = {guid for guid, entity in capture.entities.items() if id(entity) in members}
    links = [fields for kind, fields in capture.messages if kind == 3]
    return [(kind, attribute, tail if tail & STATIC and kind != EXECUTION else None)
            for kind, _, head, tail, attribute in links if head in guids or tail in guids]


class Oracle(TestCase):
    def both(self, *graphs):
        """Returns our capture and Arm NN's."""
        path = self.folder / "native.data"
        process = self.start_record("--", SUBJECT).do(f"timeline {path}")
        for i, graph in enumerate(graphs):
            process.do(f"load n{i} {graph}", f"run n{i} {RUNS}")
        self.finish(process)  # Arm NN buffers its file until the runtime is destroyed
        native = Capture(path.read_bytes(), native=True)
        self.assertEqual(len(native.inferences), RUNS * len(graphs))
        self.assert_matches_seen(self.capture().inferences, process.seen)
        return self.capture(), native

    def assert_equal_captures(self, ours, native):
        self.assertEqual(len(ours.networks), len(native.networks))
        for mine, theirs in zip(ours.networks, native.networks):
            self.assertEqual(mine["processId"], theirs["processId"])
            self.assertEqual(graph_of(mine), graph_of(theirs))
            self.assertEqual([execution_order(i) for i in inferences_of(mine)],
                             [execution_order(i) for i in inferences_of(theirs)])

    def test_normalization(self):
        ours, native = self.both("normalization")
        self.assert_equal_captures(ours, native)
        self.assertEqual(layer_names(ours.networks[0]), ["input", "normalization", "output"])

    def test_convolution_and_abs(self):
        ours, native = self.both("conv")
        self.assert_equal_captures(ours, native)
        self.assertEqual(execution_order(ours.inferences[0])[-3:], ["conv2d", "abs", "output"])

    def test_random_graphs(self):
        self.assert_equal_captures(*self.both(*(f"random {seed}" for seed in range(8))))

    def test_imported_and_exported_memory(self):
        ours, native = self.both("imported")
        self.assertEqual([layer[:2] for layer in graph_of(ours.networks[0])],
                         [layer[:2] for layer in graph_of(native.networks[0])])
        for mine, theirs in zip(ours.inferences, native.inferences):
            # Arm NN runs a workload for an exported output, but never declares it.
            self.assertEqual(execution_order(mine),
                             [name or "output" for name in execution_order(theirs)])
            self.assertNotIn("input", execution_order(mine))

    def test_directory_labels_and_message_order(self):
        ours, native = self.both("normalization")
        self.assertEqual(ours.packets[2], native.packets[2])
        well_known = native.packets[3][1]
        self.assertEqual(ours.packets[3][1][:len(well_known)], well_known)
        self.assertEqual(story(ours, ours.inferences[-1]), story(native, native.inferences[-1]))
