# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Networks on the Neon backend, whole or in part, against Arm NN's own timeline."""
from support import BACKENDS, TestCase
from timeline import execution_order, graph_of


def backends_by_layer(capture):
    return {name: backends for name, _, backends in graph_of(capture.networks[0])}


class Neon(TestCase):
    def setUp(self):
        super().setUp()
        if "CpuAcc" not in BACKENDS:
            self.skipTest("needs the Neon backend: CpuAcc is not in NNSNOOP_BACKENDS")

    def test_whole_network(self):
        ours, native = self.both("classifier", env={"NNSNOOP_BACKENDS": "CpuAcc"})
        self.assert_equal_captures(ours, native)
        self.assertEqual(set().union(*backends_by_layer(ours).values()), {"CpuAcc"})
        self.assertEqual(execution_order(ours.inferences[0])[-2:], ["softmax", "output"])

    def test_network_split_with_the_reference_backend(self):
        ours, native = self.both("split", env={"NNSNOOP_BACKENDS": "CpuAcc,CpuRef"})
        self.assert_equal_captures(ours, native)
        backends = backends_by_layer(ours)
        layers = ["before", "middle", "after"]
        self.assertEqual([backends[name] for name in layers], [{"CpuAcc"}, {"CpuRef"}, {"CpuAcc"}])
        self.assertEqual([name for name in execution_order(ours.inferences[0]) if name in layers],
                         layers)
