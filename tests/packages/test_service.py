# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The packaged service under systemd, in a guest with Debian 12's kernel. See service.sh."""
import re
import shutil

from installing import TREE, TestCase, deb, guest


class Service(TestCase):
    def test_flight_recorder(self) -> None:
        self.make_root()
        self.apt_install("nnsnoop")
        share = self.folder / "share"
        share.mkdir()
        script = shutil.copy(TREE / "tests/packages/service.sh", share)
        self.output("dpkg-deb", "--control", deb("nnsnoop"), share / "control")
        text = self.output(*guest("6.1-amd64", self.root, share), script, cwd=share)
        parts = re.split(r"^== (.*)\n", text, flags=re.M)
        saw = dict(zip(parts[1::2], parts[2::2]))

        self.assertEqual(saw["after boot"].split(), ["disabled", "inactive"])
        self.assertRegex(saw["status"], r"Uid:\s+[1-9]")
        self.assertRegex(saw["status"], r"Seccomp:\s+2")
        self.assertRegex(saw["locks"], r"LEASE +ACTIVE")
        self.assert_reports_chain(saw["on request"])
        self.assertEqual(saw["after a restart"].split(),
                         ["flight.data.1.gz", "flight.data.2.gz", "flight.data.3.gz"])
        self.assertEqual(saw["first snapshot again"], saw["on request"])
        self.assert_reports_chain(saw["after a slow inference"], 1)
        self.assertEqual(saw["thinned"].split(), ["flight.data.10.gz", "flight.data.11.gz"])
        self.assertNotRegex(saw["journal"], r"(?i)cannot|denied|not permitted|fail")
        self.assertEqual(saw["removed"], "inactive\n")
        self.assertEqual(saw["purged"], "")
