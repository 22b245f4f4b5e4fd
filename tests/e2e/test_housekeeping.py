# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What a long capture lets go of, and what happens when its tables fill."""
import contextlib
import os
from pathlib import Path

from support import TestCase, wait_until
from test_namespaces import Container, ContainerCase, from_folder

MAX_NETWORKS = 8192


class Garbage(ContainerCase):
    def test_a_deleted_library_is_held_only_while_it_is_in_use(self):
        container = Container(self)
        used, unused = self.copy_runtime("used"), self.copy_runtime("unused")
        stays, leaves = (container.subject("load a chain 2", **from_folder(copy.parent))
                         for copy in (used, unused))
        recorder = container.record("-a")

        def holds(library):
            for link in Path(f"/proc/{recorder.pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if os.readlink(link).startswith(str(library)):
                        return True
            return False

        self.assertTrue(holds(unused))
        self.finish(leaves.do("run a 1"))
        used.unlink()
        unused.unlink()
        wait_until(lambda: not holds(unused))
        self.assertTrue(holds(used))
        stays.do("run a 2")
        self.assert_ran_chain(self.stop(recorder), 2, 3)


class FullTables(TestCase):
    def test_a_network_too_many_is_a_counted_loss(self):
        subject = self.subject("load first chain 1")
        recorder = self.attach(subject)
        subject.do("run first 1", *(f"load n{i} chain 1" for i in range(MAX_NETWORKS)))
        subject.do(f"run n{MAX_NETWORKS - 1} 3", "run first 1")
        capture = self.stop(recorder)
        self.assert_matches_seen(capture.inferences, [subject.seen[0], subject.seen[-1]])
        self.assertEqual(sum(int(loss["inferences"]) for loss in capture.losses), 3)
        self.assertIn("too many", " ".join(loss["reason"] for loss in capture.losses))
