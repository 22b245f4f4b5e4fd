# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""record --gatord, against a listener that Arm NN's own client accepts; and --clock raw."""
import re
import signal
import struct
import time

from gatord_listener import ACTIVATE, DEACTIVATE, Session, listen, private_network
from support import NNSNOOP, NOBODY, SUBJECT, TestCase
from timeline import STATIC, layer_names


def raw_now():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


class Gatord(TestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(private_network())

    def listen(self, uid=0):
        return self.enterContext(listen(uid))

    def accept(self, listener):
        session = Session(listener)
        self.addCleanup(session.close)
        return session

    def feed(self, subject, *arguments, **options):
        recorder = self.start(NNSNOOP, "record", "--gatord", "-p", subject.pid, *arguments,
                              **options)
        return recorder.wait_for_message("nnsnoop: recording")

    def activate(self, listener):
        session = self.accept(listener)
        session.request(ACTIVATE)
        return session

    def totals(self, recorder):
        """Stops it, and returns how many inferences were sent, dropped and not wanted."""
        recorder.signal(signal.SIGINT)
        self.finish(recorder)
        pattern = r"sent (\d+) inferences? to gatord; dropped (\d+) .*; (\d+) came"
        return tuple(map(int, re.search(pattern, recorder.stderr).groups()))

    def assert_raw_times(self, capture, before, after):
        for inference in capture.inferences:
            self.assertLess(before, inference.start.time)
            self.assertLess(inference.end.time, after)

    def test_arm_nn_and_nnsnoop_tell_the_listener_the_same(self):
        listener, subject = self.listen(), self.subject()
        recorder = self.feed(subject)
        ours = self.activate(listener)
        subject.send("gatord")
        native = self.accept(listener)
        while subject.popen.stdout.readline() != "saw done\n":
            self.assertIsNone(subject.popen.poll())
        native.request(ACTIVATE)
        before = raw_now()
        subject.do("load a chain 3", "run a 2")
        after = raw_now()
        self.assertEqual(self.totals(recorder), (2, 0, 0))
        self.assert_equal_captures(ours.read_inferences(2), native.read_inferences(2, native=True))
        self.assert_raw_times(ours.capture(), before, after)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_each_activation_stands_alone_with_new_guids(self):
        listener, subject = self.listen(), self.subject("load a chain 2")
        recorder = self.feed(subject)
        session, guids = self.accept(listener), []
        for count in 3, 2:
            session.timeline.clear()
            session.request(ACTIVATE)
            subject.do(f"run a {count}")
            capture = session.read_inferences(count)
            self.assert_ran_chain(capture, 2, count)
            self.assertEqual([thread["name"] for thread in capture.of_type("thread")], ["subject"])
            guids.append({guid for guid in capture.guids if guid < STATIC})
            session.request(DEACTIVATE)
        self.assertEqual(guids[0] & guids[1], set())
        session.timeline.clear()
        subject.do("run a 4")
        self.assertEqual(self.totals(recorder), (5, 0, 4))
        session.read_until(None)
        self.assertEqual(session.timeline, [])

    def test_waits_for_a_peer_and_reconnects(self):
        subject = self.subject("load a chain 1")
        recorder = self.feed(subject).wait_for_message("waiting for gatord")
        listener = self.listen()
        for message in "oversized packet", "went away":
            session = self.activate(listener)
            subject.do("run a 1")
            network, = session.read_inferences(1).networks
            self.assertEqual(layer_names(network), ["input", "relu1", "output"])
            if message == "went away":
                session.close()
            else:
                session.socket.sendall(struct.pack("<II", ACTIVATE, 0xffffffff))
            recorder.wait_for_message(message)
        self.assertEqual(self.totals(recorder), (2, 0, 0))

    def test_a_launched_command_is_sent_from_its_first_inference(self):
        listener = self.listen()
        recorder = self.start(NNSNOOP, "record", "--gatord", "--", SUBJECT)
        session = self.activate(listener)
        self.finish(recorder.do("load a chain 2", "run a 3"))
        session.read_until(None)
        self.assert_ran_chain(session.capture(), 2, 3)

    def test_a_stalled_peer_costs_whole_inferences(self):
        listener, subject = self.listen(), self.subject("load a chain 100")
        recorder = self.feed(subject, "--buffer", "64M")
        session = self.activate(listener)
        subject.do("run a 400")
        sent, dropped, unwanted = self.totals(recorder)
        self.assertEqual((sent + dropped, unwanted), (400, 0))
        self.assertGreater(min(sent, dropped), 0)
        session.read_until(None)
        self.assert_ran_chain(session.capture(), 100, sent)

    def test_a_slow_peer_is_told_of_drops(self):
        listener, subject = self.listen(), self.subject("load a chain 100")
        recorder = self.feed(subject, "--buffer", "64M")
        session = self.activate(listener)
        while not any(b"too slow" in packet for packet in session.timeline):
            subject.do("run a 100")  # over 600 packets
            for _ in range(200):
                session.read()
        sent, dropped, unwanted = self.totals(recorder)
        self.assertEqual((sent + dropped, unwanted), (len(subject.seen), 0))
        session.read_until(None)
        capture = session.capture()
        self.assert_ran_chain(capture, 100, sent)
        marked = sum(int(loss["inferences"]) for loss in capture.losses)
        self.assertIn(marked, range(1, dropped + 1))

    def test_sends_only_to_root_or_the_caller(self):
        listener, subject = self.listen(NOBODY), self.subject("load a chain 1")
        recorder = self.feed(subject, env={"SUDO_UID": "1000"})
        subject.do("run a 1")
        self.assertEqual(self.totals(recorder), (0, 0, 1))
        self.assertEqual(recorder.stderr.count(f"belongs to user {NOBODY}"), 1)
        with listener, listener.accept()[0] as connection:
            self.assertEqual(connection.recv(1), b"")
        listener = self.listen(NOBODY)
        recorder = self.feed(subject, env={"SUDO_UID": str(NOBODY)})
        self.activate(listener)
        subject.do("run a 1")
        self.assertEqual(self.totals(recorder), (1, 0, 0))

    def test_raw_clock_in_a_file(self):
        before = raw_now()
        capture, _ = self.trace("load a chain 2", "run a 5", "unload a",
                                arguments=["--clock", "raw"])
        self.assert_ran_chain(capture, 2, 5)
        network, = capture.networks
        self.assertLess(before, network.start.time)
        self.assertLess(network.end.time, raw_now())
        self.assert_raw_times(capture, network.start.time, network.end.time)

    def test_refuses_options_that_do_not_fit(self):
        for options, message in ((["-o", "x"], "writes no file"), (["--ring=1M"], "writes no file"),
                                 (["--clock=monotonic"], "needs the raw clock"),
                                 (["--clock=tai"], "monotonic or raw")):
            process = self.nnsnoop("record", "--gatord", *options, "--", "true", status=2)
            self.assertIn(message, process.stderr)
