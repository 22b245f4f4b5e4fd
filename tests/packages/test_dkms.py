# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The nnsnoop-dkms package builds for each test kernel. The module is not loaded here."""
from installing import CACHE, TestCase, deb


class Dkms(TestCase):
    def test_builds_for_both_kernels_and_purges(self) -> None:
        self.make_root()
        self.apt_install("nnsnoop-dkms")
        # Kbuild's tools need what an installed headers package would have brought.
        self.inside("apt-get", "-y", "install", "--no-install-recommends", "libelf1")
        version = self.output("dpkg-deb", "--field", deb("nnsnoop-dkms"), "Version").strip()
        for name in "6.1", "6.12":
            headers = (CACHE / f"headers/{name}-amd64").resolve()
            release = (headers / "build").resolve().name.removeprefix("linux-headers-")
            self.inside("dkms", "build", f"nnsnoop/{version}", "-k", release,
                        "--kernelsourcedir", headers / "build", share=headers)
            (module,) = self.root.glob(f"var/lib/dkms/nnsnoop/*/{release}/*/module/nnsnoop.ko*")
            magic = self.inside("modinfo", "-F", "vermagic", f"/{module.relative_to(self.root)}")
            self.assertEqual(magic.split()[0], release)
            self.assertTrue(release.startswith(f"{name}."), release)
        self.assert_purged("nnsnoop-dkms")
