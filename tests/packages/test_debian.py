# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The nnsnoop package, in a minimal Debian that has no compiler."""
from installing import HOST_TRACES, MAN_PAGES, RECORD, TestCase, deb, guest

COMPILERS = "cc gcc c++ g++ clang as ld make bpftool"


class Package(TestCase):
    def test_lintian_finds_no_error_or_warning(self) -> None:
        self.output("lintian", "--fail-on", "error,warning", deb("nnsnoop"), deb("nnsnoop-dkms"))

    def test_static_libraries_are_credited(self) -> None:
        self.assertRegex(self.output("dpkg-deb", "--field", deb("nnsnoop"), "Built-Using"),
                         r"\Acapstone \(= \S+\), libiberty \(= \S+\)$")
        for name in "libcapstone", "libiberty":
            self.assertIn(f"/copyright.{name}", self.output("dpkg-deb", "-c", deb("nnsnoop")))

    def test_install_record_and_purge(self) -> None:
        self.make_root()
        self.apt_install("nnsnoop")
        self.assertEqual(self.inside("sh", "-c", f"for c in {COMPILERS}; do command -v $c; done;:"),
                         "")
        version = self.output("dpkg-deb", "--field", deb("nnsnoop"), "Version")
        self.assertEqual(self.inside("nnsnoop", "--version"), f"nnsnoop {version}")

        record = ["sh", "-c", RECORD, "nnsnoop", "/usr/local/bin/subject"]
        self.assert_reports_chain(
            self.inside(*record) if HOST_TRACES else
            self.output(*guest("6.12-amd64", self.root, self.folder), *record))

        self.assertIn("nnsnoop-record", MAN_PAGES)
        for page in MAN_PAGES:
            text = self.inside("sh", "-c", f"man --warnings {page} 2>&1")
            self.assertRegex(text, rf"\A{page.upper()}\(1\).*\s+NAME\s+{page} +- +\w")
            self.assertNotRegex(text, r"troff:")
        self.assertIn("-F _nnsnoop", self.inside(
            "bash", "-c", ". /usr/share/bash-completion/completions/nnsnoop; complete -p nnsnoop"))

        self.assertEqual(list(self.root.glob("etc/systemd/system/*/nnsnoop*")), [])
        self.assertEqual(self.inside("sh", "-c", "systemd-analyze verify nnsnoop.service 2>&1"), "")
        self.inside("systemd-analyze", "security", "--offline=true", "--threshold=25",
                    "/lib/systemd/system/nnsnoop.service")
        self.assert_purged("nnsnoop")
