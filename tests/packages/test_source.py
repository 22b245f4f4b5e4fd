# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""make, make install and make uninstall, in a copy of the tracked files."""
import os
import shutil
from pathlib import Path

from installing import (HOST_TRACES, MAN_PAGES, RECORD, SUBJECT, TREE, TestCase, Word, files_in,
                        guest)


class Source(TestCase):
    def copy_tree(self) -> Path:
        copy = self.folder / "source"
        names = self.output("git", "-c", f"safe.directory={TREE}", "ls-files", "-z", cwd=TREE)
        for name in names.split("\0")[:-1]:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(TREE / name, copy / name)
        return copy

    def test_build_install_record_and_uninstall(self) -> None:
        if os.geteuid():
            self.skipTest("tracing needs root: use 'sudo make check-packages'")
        source, stage = self.copy_tree(), self.folder / "a stage"
        tracked = files_in(source)
        self.folder.chmod(0o755)
        self.output("chown", "-R", "nobody", source)
        self.output("unshare", "--net", "setpriv", "--reuid=nobody", "--regid=nogroup",
                    "--clear-groups", "make", "-j2", "RST2MAN=absent", cwd=source)

        where = ["PREFIX=/opt/tools", f"DESTDIR={stage}"]
        self.output("env", f"SUDO_UID={source.stat().st_uid}", "make", "install", *where,
                    cwd=source)
        self.assertEqual(self.output("find", "build", "-user", "root", cwd=source), "")
        prefix = stage / "opt/tools"
        docs = {name for name in tracked if name.startswith(("Documentation/", "README"))}
        self.assertEqual(files_in(stage), {f"opt/tools/{name}" for name in [
            "bin/nnsnoop", "lib/systemd/system/nnsnoop.service",
            "share/bash-completion/completions/nnsnoop",
            *(f"share/man/man1/{page}.1" for page in MAN_PAGES),
            *(f"share/doc/nnsnoop/{name}" for name in docs)]})
        self.assertIn('\nExecStart="/opt/tools/bin/nnsnoop" record',
                      (prefix / "lib/systemd/system/nnsnoop.service").read_text())
        self.assertEqual({name for name in files_in(source) if not name.startswith("build/")},
                         tracked)

        shutil.rmtree(source / "build")
        tracer: list[Word] = [] if HOST_TRACES else guest("6.12-amd64", Path("/"), self.folder)
        self.assert_reports_chain(self.output(*tracer, "sh", "-c", RECORD, prefix / "bin/nnsnoop",
                                              shutil.copy(SUBJECT, self.folder)))

        (prefix / "bin/other").touch()
        self.output("make", "uninstall", *where, cwd=source)
        self.assertEqual(files_in(stage), {"opt/tools/bin/other"})
        self.assertEqual(list(stage.rglob("*nnsnoop*")), [])
