# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""diff on real captures whose times are replaced by seeded ones, so that verdicts are known."""
import random
import re
import struct

from support import NNSNOOP, TestCase, chain_order
from timeline import layer_of


def retimed(data, capture, duration):
    """The capture, with duration(layer name) nanoseconds for each execution."""
    now, times = capture.inferences[0].start.time, {}
    for inference in capture.inferences:
        times[inference.start.time] = now = now + 1000
        for execution in inference.children:
            times[execution.start.time] = now
            times[execution.end.time] = now = now + int(duration(layer_of(execution)["name"]))
        times[inference.end.time] = now
    result, offset = bytearray(data), 0
    for guid, (time, tid) in capture.events.items():
        offset = data.index(struct.pack("<QIQ", time, tid, guid), offset)
        struct.pack_into("<Q", result, offset, times.get(time, time))
    return result


class Diff(TestCase):
    def make(self, name, *commands, factors={}, scatter=0.02, spikes=0.0):
        """Layers take 100 us times their factor; a part `spikes` of them is preempted."""
        capture, _ = self.trace(*commands or ["load a chain 3", "run a 60"])
        rng = random.Random(name)

        def duration(layer):
            return (1e5 * factors.get(layer, 1) * rng.lognormvariate(0, scatter)
                    + 4e6 * (rng.random() < spikes))
        (self.folder / name).write_bytes(retimed(self.output.read_bytes(), capture, duration))

    def diff(self, *arguments, status=0):
        return self.nnsnoop("diff", *arguments, "a", "b", status=status).stdout

    def verdicts(self, *arguments):
        """The last word of each row that changed, with its verdict."""
        rows = re.findall(r"^  (slower|faster|added|removed) .* (\S+)$", self.diff(*arguments),
                          re.M)
        return {name: verdict for verdict, name in rows}

    def test_noise_is_no_change(self):
        self.make("a")
        self.make("b", scatter=0.1, spikes=0.04)
        self.assertEqual(self.verdicts(), {})
        self.assertRegex(self.diff("--fail-over", "5%"), "latency.*no change")

    def test_slower_and_faster(self):
        self.make("a")
        self.make("b", factors={"relu1": 2, "relu3": 0.5})
        self.assertEqual(self.verdicts(), {"relu1": "slower", "relu3": "faster"})
        self.assertEqual(self.verdicts("--by", "operator"), {"Activation": "slower"})
        self.assertRegex(self.diff("--fail-over", "5%", status=3), "latency.*slower")
        self.diff("--fail-over", "15%")
        self.nnsnoop("diff", "--fail-over", "5%", "b", "a")

    def test_hint_only_when_everything_moved(self):
        self.make("a")
        self.make("b", factors=dict.fromkeys(chain_order(3), 1.5))
        self.assertIn("moved together", self.diff())
        self.make("b", factors={"relu1": 3.5})
        self.assertNotIn("moved together", self.diff())

    def test_by_backend_and_thread(self):
        self.make("a")
        self.make("b", factors={"relu1": 3})
        self.assertEqual(list(self.verdicts("--by", "backend").values()), ["slower"])
        self.assertEqual(list(self.verdicts("--by", "thread").values()), ["slower"])

    def test_added_and_removed(self):
        self.make("a")
        self.make("b", "load a chain 4", "run a 60")
        self.assertEqual(self.verdicts(), {"relu4": "added"})
        self.assertRegex(self.nnsnoop("diff", "b", "a").stdout, "removed .* relu4")

    def test_networks_pair_whatever_their_order(self):
        self.make("a", "load x conv", "load y chain 3", "run x 9", "run y 9")
        self.make("b", "load y chain 4", "load x conv", "run y 9", "run x 9")
        self.assertEqual(self.verdicts(), {"relu4": "added"})

    def test_quantised_twin_with_another_name(self):
        self.make("a", "load a named \033[2Jfloat", "run a 20")
        self.make("b", "load a quantized", "run a 20", factors={"relu": 0.25})
        self.assertRegex(self.diff(), r"faster .* \\x1b\[2Jfloat -> relu\n")

    def test_too_few_samples(self):
        self.make("a")
        self.make("b", "load a chain 3", "run a 2", factors={"relu1": 2})
        self.assertEqual(self.verdicts(), {})
        self.assertIn("too few samples", self.diff("--fail-over", "5%", status=4))

    def test_nothing_to_compare_is_no_pass(self):
        self.make("a")
        self.diff("--fail-over", "5%", status=1)
        self.make("b")
        self.diff("--fail-over", "5%", "--skip", 1000, status=4)

    def test_usage(self):
        for words, pattern in [("a", "two captures"), ("- -", "standard input"),
                               ("--fail-over nan a b", "percentage"),
                               ("--fail-over -5% a b", "percentage")]:
            self.assert_refused(self.start(NNSNOOP, "diff", *words.split()), pattern, 2)
