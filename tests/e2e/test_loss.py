# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A stalled collector loses records; every loss must be counted, and nothing else go wrong."""
import signal

from support import TestCase, chain_order
from timeline import execution_order

BURST = 1500


class Losses(TestCase):
    def overflow(self, *commands):
        """Runs a burst far larger than the ring, and then the commands, while nobody reads."""
        subject = self.subject("load a chain 10")
        recorder = self.attach(subject, "--buffer", "64K")
        subject.do("run a 1")
        recorder.stall()
        subject.do(f"run a {BURST}", *commands)
        recorder.signal(signal.SIGCONT)
        return subject, recorder

    def assert_accounted(self, capture, subject, recorder):
        lost = sum(int(loss["inferences"]) for loss in capture.losses)
        self.assertGreater(lost, 0)
        self.assertGreater(sum(int(loss["records"]) for loss in capture.losses), 0)
        self.assertEqual(len(capture.inferences) + lost, len(subject.seen))
        self.assertEqual({call.outcome for call in subject.seen}, {"ok"})
        self.assertIn("--buffer", recorder.stderr)
        # An inference that joined one call's start to another's end would fit inside neither.
        for inference in capture.inferences:
            call = next(call for call in subject.seen if call.after >= inference.start.time)
            self.assert_matches_seen([inference], [call])

    def test_loss_at_the_very_end(self):
        subject, recorder = self.overflow()
        capture = self.stop(recorder)
        self.assert_accounted(capture, subject, recorder)
        self.assert_ran_chain(capture, 10, len(capture.inferences))
        report = self.nnsnoop("report", self.output)
        self.assertRegex(report.stdout + report.stderr, "(?i)los[ts]")

    def test_recording_resumes_and_the_loss_is_marked_in_place(self):
        subject, recorder = self.overflow()
        self.wait_for_inferences(2)
        subject.do("run a 3")
        capture = self.stop(recorder)
        self.assert_accounted(capture, subject, recorder)
        self.assert_matches_seen(capture.inferences[-3:], subject.seen[-3:])
        order = list(capture.entities.values()).index
        self.assertLess(order(capture.inferences[0]), order(capture.losses[0]))
        self.assertLess(order(capture.losses[-1]), order(capture.inferences[-3]))

    def test_network_replaced_during_a_loss(self):
        subject, recorder = self.overflow("unload a", "load a named newcomer", "run a 2")
        self.wait_for_inferences(2)
        subject.do("run a 3")
        capture = self.stop(recorder)
        self.assert_accounted(capture, subject, recorder)
        self.assertEqual(execution_order(capture.inferences[0]), chain_order(10))
        self.assertEqual([execution_order(i) for i in capture.inferences[-3:]],
                         [["input", "newcomer", "output"]] * 3)
