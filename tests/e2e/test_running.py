# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A recording that is left running: rotation, the flight recorder, thresholds and a full disk."""
import os
import signal
from pathlib import Path

from support import NNSNOOP, SUBJECT, TestCase, wait_until
from timeline import Capture


class Running(TestCase):
    def numbered(self):
        paths = self.folder.glob("run.data.[0-9]*")
        return sorted(paths, key=lambda path: int(path.name.split(".")[2]))

    def captures(self):
        return [Capture(path.read_bytes()) for path in self.numbered()]

    def record(self, *arguments, count=300):
        return self.finish(self.start_record(*arguments, "--", SUBJECT, "load a chain 10",
                                             f"run a {count}"))

    def test_rotation_neither_splits_loses_nor_repeats(self):
        process = self.record("--rotate", "100K")
        captures = self.captures()
        self.assertGreater(len(captures), 3)
        self.assert_matches_seen([i for c in captures for i in c.inferences], process.seen)
        for capture in captures:
            self.assert_ran_chain(capture, 10, len(capture.inferences))
            self.assertEqual([thread["name"] for thread in capture.of_type("thread")], ["subject"])
        self.assertLess(max(path.stat().st_size for path in self.numbered()), 110 * 1024)
        self.assertIn(f"300 inferences of 1 network to {len(captures)} files", process.stderr)

    def test_keep_spares_an_earlier_run(self):
        self.output = self.folder / "run.data.gz"
        earlier = self.folder / "run.data.7.gz"
        earlier.write_text("earlier")
        process = self.record("--rotate", "64K", "--keep", "2", count=600)
        first, *ours = self.numbered()
        self.assertEqual((first, first.read_text(), len(ours)), (earlier, "earlier", 2))
        kept = [i for path in ours for i in Capture(path.read_bytes()).inferences]
        self.assert_matches_seen(kept, process.seen[-len(kept):])
        self.assertIn("--keep deleted", process.stderr)

    def test_idle_time_pushes_nothing_out(self):
        subject = self.subject("load a chain 1")
        recorder = self.attach(subject, "--rotate", "100ms", "--keep", "1")
        subject.do("run a 1")
        descriptors = Path(f"/proc/{recorder.pid}/fd")
        wait_until(lambda: not any("run.data" in os.path.realpath(fd)
                                   for fd in descriptors.iterdir()))
        self.finish(subject)
        self.finish(recorder)
        self.assertEqual([len(capture.inferences) for capture in self.captures()], [1])

    def test_losses_are_counted_once_across_files(self):
        subject = self.subject("load a chain 10")
        recorder = self.attach(subject, "--rotate", "64K", "--buffer", "64K")
        subject.do("run a 1")
        recorder.stall()
        subject.do("run a 1500")
        recorder.signal(signal.SIGCONT)
        self.finish(subject)
        self.finish(recorder)
        captures = self.captures()
        lost = sum(int(loss["inferences"]) for capture in captures for loss in capture.losses)
        self.assertEqual(lost + sum(len(capture.inferences) for capture in captures), 1501)
        self.assertTrue(captures[-1].losses and captures[-1].inferences)

    def test_ring_snapshots_hold_the_latest(self):
        subject = self.subject("load a chain 10")
        recorder = self.attach(subject, "--ring", "64K")
        subject.do("run a 300")
        self.assertEqual(self.numbered(), [])
        recorder.signal(signal.SIGUSR2)
        recorder.wait_for_message("wrote a snapshot")
        self.finish(subject.do("run a 5", "unload a"))
        self.finish(recorder)
        for capture, end in zip(self.captures(), [300, 305], strict=True):
            count = len(capture.inferences)
            self.assertTrue(100 < count < 300, count)
            self.assert_matches_seen(capture.inferences, subject.seen[end - count:end])

    def test_slow_inferences_trigger_at_a_limited_rate(self):
        self.record("--ring", "1M", "--slower-than", "1ns", count=50)
        self.assertEqual([len(capture.inferences) for capture in self.captures()], [1, 50])

    def test_threshold(self):
        process = self.record("--slower-than", "1h", count=5)
        self.assertEqual(self.capture().inferences, [])
        self.assertIn("--slower-than", self.capture().networks[0]["missing"])
        self.assertRegex(process.stderr, "wrote 0 inferences .* left out 5")
        self.record("--slower-than", "1ns", count=5)
        self.assert_ran_chain(self.capture(), 10, 5)

    def test_snapshot_signal_without_a_ring(self):
        subject = self.subject("load a chain 1")
        recorder = self.attach(subject)
        recorder.signal(signal.SIGUSR2)
        subject.do("run a 2")
        self.assert_ran_chain(self.stop(recorder), 1, 2)

    def test_bad_options(self):
        for words in ["--keep 2", "--rotate 100", "--rotate 1K", "--rotate 0s", "--ring 1",
                      "--rotate 1M --ring 1M", "--ring 1M -o -", "--slower-than 20"]:
            with self.subTest(words):
                process = self.finish(self.start_record(*words.split(), "--", "true"), 2)
                self.assertIn(words.split()[0], process.stderr)

    def test_full_disk(self):
        holder = self.start("unshare", "--mount", "sh", "-c",
                            'mount -t tmpfs -o size=200k none "$0" && exec cat', self.folder)
        wait_until(lambda: holder.popen.poll() is not None or
                   Path(f"/proc/{holder.pid}/comm").read_text() == "cat\n")
        disk = Path(f"/proc/{holder.pid}/root{self.folder}")
        for name, *arguments in [["run.data"], ["run.data.gz"], ["run.data", "--rotate", "64K"],
                                 ["run.data.gz", "--ring", "1M"]]:
            with self.subTest(name=name, arguments=arguments):
                process = self.start(NNSNOOP, "record", "-o", disk / name, *arguments, "--",
                                     SUBJECT, "load a chain 10", "run a 600")
                self.finish(process, 1)
                contents = [path.read_bytes() for path in disk.iterdir()]
                for path in disk.iterdir():
                    path.unlink()
                self.assertIn("No space left on device; free some space", process.stderr)
                self.assertNotIn("wrote", process.stderr)
                kept = [i for data in contents for i in Capture(data).inferences]
                self.assertGreater(len(kept), 0)
                self.assert_matches_seen(kept, process.seen[:len(kept)])
