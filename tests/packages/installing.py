# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the tests of installing share. packages.mk sets the variables that are read here."""
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TREE = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["NNSNOOP_CACHE"])
DEBS = Path(os.environ["NNSNOOP_DEBS"])
NNSNOOP = Path(os.environ["NNSNOOP"])
SUBJECT = Path(os.environ["NNSNOOP_SUBJECTS"]) / "subject"
HOST_TRACES = os.environ["NNSNOOP_HOST_TRACES"] == "yes"
MAN_PAGES = sorted(page.stem for page in TREE.glob("Documentation/nnsnoop*.rst"))

# For a shell whose $0 is nnsnoop and whose $1 is the subject.
RECORD = """"$0" record -o /tmp/$$.data -- "$1" 'load a chain 2' 'run a 5' >&2 &&
"$0" report /tmp/$$.data && rm /tmp/$$.data"""

Word = str | Path


def deb(name: str) -> Path:
    (path,) = DEBS.glob(f"{name}_*.deb")
    return path


def files_in(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*")
            if path.is_symlink() or not path.is_dir()}


def guest(name: str, root: Path, share: Path) -> list[Word]:
    return [sys.executable, "-B", TREE / "tests/vm/boot.py", "--kernel", CACHE / "kernels" / name,
            "--root", root, "--share", share, "--timeout", "500", "--"]


class TestCase(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="nnsnoop-")))
        self.root = self.folder / "root"

    def output(self, *argv: Word, cwd: Path | None = None) -> str:
        """Runs a command that must succeed, with nothing of the make that started the tests."""
        done = subprocess.run(argv, cwd=cwd or self.folder, stdin=subprocess.DEVNULL,
                              env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
                              capture_output=True, encoding="utf-8", errors="replace")
        self.assertEqual(done.returncode, 0, f"{argv}\n{done.stdout}{done.stderr}")
        return done.stdout

    def make_root(self) -> None:
        if os.geteuid():
            self.skipTest("installing needs root: use 'sudo make check-packages'")
        self.output("cp", "-a", CACHE / "roots/bookworm-minimal", self.root)
        shutil.copy(SUBJECT, self.root / "usr/local/bin")
        self.inside("apt-get", "update")

    def inside(self, *argv: Word, share: Word = "") -> str:
        return self.output("env", f"SHARE={share}", TREE / "tests/packages/enter.sh", self.root,
                           *argv)

    def apt_install(self, name: str) -> None:
        shutil.copy(deb(name), self.root / "tmp/package.deb")
        self.inside("apt-get", "-y", "install", "--no-install-recommends", "/tmp/package.deb")
        (self.root / "tmp/package.deb").unlink()

    def assert_purged(self, name: str) -> None:
        self.inside("apt-get", "-y", "purge", name)
        # man keeps the pages that it has shown in a cache of its own.
        self.assertEqual(self.output("find", self.root, "-mindepth", "1", "-name", "*nnsnoop*",
                                     "-not", "-path", "*/var/cache/man/*"), "")

    def assert_reports_chain(self, report: str, inferences: int = 5) -> None:
        self.assertRegex(report, rf"\(subject\), Arm NN .* 4 layers.*\n +{inferences} inference")
        for layer in "relu1", "relu2":
            self.assertRegex(report, rf" {inferences} +Activation +CpuRef .* {layer}\n")
