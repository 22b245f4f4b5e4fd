# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""One run, captured both by Arm NN's own timeline and by nnsnoop, must tell the same story."""
from support import REFERENCE, TestCase
from timeline import EXECUTION, STATIC, execution_order, graph_of, layer_names


def story(capture, inference):
    """The links that make up an inference, in file order and without their GUIDs."""
    members = {id(entity) for entity in (inference, *inference.children)}
    guids = {guid for guid, entity in capture.entities.items() if id(entity) in members}
    links = [fields for kind, fields in capture.messages if kind == 3]
    return [(kind, attribute, tail if tail & STATIC and kind != EXECUTION else None)
            for kind, _, head, tail, attribute in links if head in guids or tail in guids]


class Oracle(TestCase):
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

    def test_constants(self):
        ours, native = self.both("constants")
        self.assert_equal_captures(ours, native)
        # 23.08 also runs them while loading, which belongs to no inference.
        self.assertEqual(len(ours.of_type("workload_execution")), 2 * 6)
        self.assertCountEqual(execution_order(ours.inferences[0]),
                              ["input", "constant1", "constant2", "add1", "add2", "output"])

    def check_preimported(self, *choices):
        """A choice has a digit for each of three inputs and outputs: 1 if it is imported."""
        self.require_23_08("importing tensors ahead of a call")
        choices = [*choices, "000 000"]
        commands = [c for choice in choices for c in (f"preimport a {choice}", "run a 1")]
        ours, native = self.trace_with_oracle("load a lanes", *commands, env=REFERENCE)
        self.assertEqual(graph_of(ours.networks[0]), graph_of(native.networks[0]))
        outputs = execution_order(native.inferences[-1])[-3:]
        for choice, mine, theirs in zip(choices, ours.inferences, native.inferences):
            order = execution_order(theirs)
            copied = [name for name, digit in zip(["input", "input1", "input2"], choice)
                      if digit == "0"]
            self.assertCountEqual(order[:-6], copied)
            # Arm NN never declares the workload of an imported output. It keeps its place.
            self.assertEqual(order[-3:], [name if digit == "0" else None
                                          for name, digit in zip(outputs, choice[-3:])])
            self.assertEqual(execution_order(mine), order[:-3] + outputs, choice)

    def test_all_tensors_preimported(self):
        self.check_preimported("111 111", "111 111")

    def test_preimported_tensors_change_between_calls(self):
        self.check_preimported(*(f"{n:03b} {n * 3 % 8:03b}" for n in range(8)))

    def test_directory_labels_and_message_order(self):
        ours, native = self.both("normalization")
        self.assertEqual(ours.packets[2], native.packets[2])
        well_known = native.packets[3][1]
        self.assertEqual(ours.packets[3][1][:len(well_known)], well_known)
        self.assertEqual(story(ours, ours.inferences[-1]), story(native, native.inferences[-1]))
