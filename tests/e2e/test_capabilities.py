# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The capabilities in Documentation/installing.rst are enough, and each of them is needed."""
import os
import platform
import re
import shutil
import signal
from pathlib import Path

from support import NNSNOOP, NOBODY, PERF_LINKS, SUBJECT
from test_namespaces import Container, ContainerCase, from_folder

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
IN_GUEST = "NNSNOOP_MODULE" in os.environ
LOAD, RUN = "load a chain 2", "run a 3"
DENIED = r"(?i)permission.*(sudo|CAP_)"


def holding(*capabilities):
    names = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
            f"--inh-caps={names}", f"--ambient-caps={names}"]


def without(capabilities, missing):
    return [name for name in capabilities if name != missing]


class Capabilities(ContainerCase):
    def setUp(self):
        super().setUp()
        os.chown(self.folder, NOBODY, NOBODY)
        self.program = shutil.copy(NNSNOOP, self.folder)
        self.target = shutil.copy(SUBJECT, self.folder)
        if IN_GUEST:
            self.addCleanup(PARANOID.write_text, PARANOID.read_text())
            PARANOID.write_text("2")
        has_multi_links = KERNEL >= (6, 10)
        is_paranoid = int(PARANOID.read_text()) > 2
        self.base = ["bpf", "perfmon"] if has_multi_links and not is_paranoid else ["sys_admin"]

    def record(self, capabilities, *arguments, start=None, before=(), **options):
        return (start or self.start)(*before, *holding(*capabilities), self.program, "record",
                                     "-o", self.output, "--buffer", "256K", *arguments, **options)

    def launch(self, capabilities, *arguments, **options):
        return self.record(capabilities, *arguments, "--", self.target, LOAD, RUN, **options)

    def assert_launches(self, capabilities, *arguments, **options):
        self.finish(self.launch(capabilities, *arguments, **options))
        self.assert_ran_chain(self.capture(), 2, 3)

    def assert_records(self, recorder, subject):
        recorder.wait_for_message("nnsnoop: recording")
        subject.do(RUN)
        self.assert_ran_chain(self.stop(recorder), 2, 3)

    def assert_attaching_needs(self, subject, extra, base=()):
        everything = [*base, *extra]
        for missing in extra:
            with self.subTest(missing=missing):
                self.assert_refused(self.record(without(everything, missing), "-p", subject.pid),
                                    DENIED)
        self.assert_records(self.record(everything, "-p", subject.pid), subject)

    def test_launch(self):
        for missing in self.base:
            self.assert_refused(self.launch(without(self.base, missing)), DENIED)
        self.assert_launches(self.base, "--sched")

    def test_perf_event_links_need_sys_admin(self):
        self.assert_refused(self.launch(["bpf", "perfmon"], env=PERF_LINKS), DENIED)
        self.assert_launches(["sys_admin"], env=PERF_LINKS)

    def test_debians_paranoid_level_needs_sys_admin(self):
        if not IN_GUEST:
            self.skipTest("only a guest's perf_event_paranoid may be changed")
        PARANOID.write_text("3")
        self.assert_refused(self.launch(["bpf", "perfmon"]), DENIED)
        self.assert_launches(["sys_admin"])

    def test_process_of_the_same_user(self):
        self.assert_attaching_needs(self.start(*holding(), self.target).do(LOAD), self.base)

    def test_process_of_another_user(self):
        subject = self.subject(LOAD)
        # Later kernels show the mappings of any process to CAP_PERFMON.
        if KERNEL <= (6, 12):
            self.assert_attaching_needs(subject, ["sys_ptrace"], self.base)
        else:
            self.assert_records(self.record([*self.base, "sys_ptrace"], "-p", subject.pid), subject)

    def test_library_that_only_its_owner_reads(self):
        library = self.copy_runtime("private")
        library.chmod(0o700)
        subject = self.subject(LOAD, **from_folder(library.parent))
        self.assert_attaching_needs(subject, ["dac_read_search"], [*self.base, "sys_ptrace"])

    def test_library_in_another_users_container(self):
        library, container = self.copy_runtime("outside"), Container(self)
        inside = self.folder / "inside"
        inside.mkdir()
        container.run("mount", "--bind", library.parent, inside)
        subject = container.subject(LOAD, **from_folder(inside))
        self.assert_attaching_needs(subject, ["sys_ptrace"], self.base)

    def test_deleted_library(self):
        library = self.copy_runtime("deleted")
        subject = self.start(*holding(), self.target, **from_folder(library.parent)).do(LOAD)
        library.unlink()
        if "sys_admin" in self.base:
            self.assert_records(self.record(self.base, "-p", subject.pid), subject)
        else:
            self.assert_refused(self.record(self.base, "-p", subject.pid), "not permitted.*sudo")
            self.assert_records(self.record([*self.base, "checkpoint_restore"], "-p", subject.pid),
                                subject)

    def test_all_processes(self):
        library, container = self.copy_runtime("own"), Container(self)
        inside = self.folder / "inside"
        inside.mkdir()
        subject = container.start("unshare", "--mount", "sh", "-c",
                                  'mount --bind "$1" "$2" && LD_LIBRARY_PATH=$2 exec "$0"',
                                  SUBJECT, library.parent, inside).do(LOAD)
        for missing in self.base:
            self.assert_refused(self.record([*without(self.base, missing), "sys_ptrace"], "-a",
                                            start=container.start), DENIED)
        blind = self.record(self.base, "-a", start=container.start)
        blind.wait_for_message("nnsnoop: recording")
        subject.do(RUN)
        self.assertEqual(self.stop(blind).inferences, [])
        self.assertRegex(blind.stderr, "CAP_SYS_PTRACE|give the capabilities")
        self.assert_records(self.record([*self.base, "sys_ptrace"], "-a", start=container.start),
                            subject)

    def test_rings_beyond_the_locked_memory_limit(self):
        limited = {"before": ["prlimit", "--memlock=65536"]}
        self.assert_refused(self.launch(self.base, "--buffer", "4M", **limited), "smaller --buffer")
        self.assert_launches([*self.base, "ipc_lock"], "--buffer", "4M", **limited)

    def test_lease_on_another_users_library(self):
        library = self.copy_runtime("leased")  # a guest's /usr has no leases
        subject = self.start(*holding(), self.target, **from_folder(library.parent)).do(LOAD)
        for extra in [], ["lease"]:
            recorder = self.record([*self.base, *extra], "-p", subject.pid)
            recorder.wait_for_message("nnsnoop: recording")
            leases = re.findall(rf"LEASE +ACTIVE +READ +{recorder.pid} ",
                                Path("/proc/locks").read_text())
            recorder.signal(signal.SIGINT)
            self.finish(recorder)
            self.assertEqual(len(leases), len(extra))
            self.assertEqual("without CAP_LEASE" in recorder.stderr, not extra)
