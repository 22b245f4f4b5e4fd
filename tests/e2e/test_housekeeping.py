# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What a long capture lets go of."""
import contextlib
import os
from pathlib import Path

from support import wait_until
from test_namespaces import Container, ContainerCase, from_folder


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
