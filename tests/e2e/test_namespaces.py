# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Ids and libraries across PID and mount namespaces, and what other tests need to make those."""
import ctypes
import os
import shutil
import sys
from pathlib import Path

from support import NNSNOOP, SUBJECT, TestCase, wait_until

CLONE_NEWPID = 0x20000000

# Maps a file as code, which the dynamic linker would refuse to do with a broken one.
MAPPER = """
import mmap, os, sys
code = mmap.mmap(os.open(sys.argv[1], os.O_RDONLY), 0, mmap.MAP_PRIVATE,
                 mmap.PROT_READ | mmap.PROT_EXEC)
for line in sys.stdin:
    print("saw done", flush=True)
"""


def put_children_in(namespace):
    with open(namespace) as file:
        if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), CLONE_NEWPID):
            raise OSError(ctypes.get_errno(), f"cannot enter {namespace}")


class Container:
    """A PID and a mount namespace with their own /proc. 'record -a' in it sees nothing else."""

    def __init__(self, test):
        self.test = test
        holder = test.start("unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                            "sh", "-c", "echo ready >&2; read line")
        self.namespaces = f"/proc/{holder.wait_for_message('ready').pid}/ns"

    def start(self, *argv, **options):
        """The process is the test's own child, so its pid attribute is the one seen outside."""
        put_children_in(f"{self.namespaces}/pid_for_children")
        try:
            return self.test.start("nsenter", f"--mount={self.namespaces}/mnt", *argv, **options)
        finally:
            put_children_in("/proc/self/ns/pid")

    def run(self, *argv):
        return self.test.finish(self.start(*argv)).stdout

    def subject(self, *commands, program=SUBJECT, **options):
        return self.start(program, **options).do(*commands)

    def record(self, *arguments, **options):
        recorder = self.start(NNSNOOP, "record", "-o", self.test.output, *arguments, **options)
        return recorder.wait_for_message("nnsnoop: recording")


def from_folder(folder):
    return {"env": {"LD_LIBRARY_PATH": str(folder)}}


def processes_of(capture):
    return [int(network["processId"]) for network in capture.networks]


def threads_of(capture):
    return [inference.start.tid for inference in capture.inferences]


class ContainerCase(TestCase):
    def copy_runtime(self, name):
        """Returns a copy of the library, in a new folder of that name."""
        library = self.runtime_library()
        (self.folder / name).mkdir()
        soname = ".".join(library.name.split(".")[:3])
        return Path(shutil.copy(library, self.folder / name / soname))

    def map_truncated_runtime(self, container):
        broken = self.copy_runtime("broken")
        os.truncate(broken, 20000)
        container.start(sys.executable, "-c", MAPPER, broken).do("map")
        return broken

    def overlay(self, container, lower, name):
        """Mounts an overlay that only the container sees."""
        top = self.folder / name
        top.mkdir()
        container.run("mount", "-t", "tmpfs", "none", top)
        container.run("mkdir", top / "upper", top / "work", top / "merged")
        mount = container.start("mount", "-t", "overlay", "none", top / "merged", "-o",
                                f"lowerdir={lower},upperdir={top}/upper,workdir={top}/work")
        if mount.finish():
            self.skipTest(f"no overlayfs here: {mount.stderr}")
        return top / "merged"

    def cgroup(self, parent=None):
        """Call it before starting the group's processes, so that they end before it is removed."""
        mounts = [line.split()[4] for line in Path("/proc/self/mountinfo").read_text().splitlines()
                  if " - cgroup2 " in line]
        if not mounts or not os.access(mounts[0], os.W_OK):
            self.skipTest("no writable cgroup2 file system is mounted")
        group = (parent or Path(mounts[0])) / f"{self.folder.name}-{os.urandom(4).hex()}"
        group.mkdir()
        self.addCleanup(group.rmdir)
        return group

    @staticmethod
    def in_cgroup(group):
        return {"preexec_fn": lambda: (group / "cgroup.procs").write_text("0")}

    @staticmethod
    def cgroup_of(process):
        return Path(f"/proc/{process.pid}/cgroup").read_text().split("0::")[-1].strip()


class Ids(ContainerCase):
    def test_target_in_a_namespace(self):
        subject = Container(self).subject("load a chain 2")
        recorder = self.attach(subject)
        subject.do("run a 1")
        self.assertEqual(threads_of(self.stop(recorder)), [subject.pid])
        # Between captures, because perf-event links leave a gap when the main thread exits.
        subject.do("leave")
        wait_until(lambda: not Path(f"/proc/{subject.pid}/maps").read_text())
        worker, = {int(tid) for tid in os.listdir(f"/proc/{subject.pid}/task")} - {subject.pid}
        recorder = self.attach(subject)
        subject.do("run a 1")
        capture = self.stop(recorder)
        self.assertNotEqual(subject.subject_pid, subject.pid)
        self.assertEqual(processes_of(capture), [subject.pid])
        self.assertEqual(threads_of(capture), [worker])

    def test_both_in_one_namespace(self):
        container = Container(self)
        subject = container.subject("load a chain 2")
        recorder = container.record("-p", subject.subject_pid)
        subject.do("run a 1", "threads 2 a a")
        capture = self.stop(recorder)
        self.assertEqual(processes_of(capture), [subject.subject_pid])
        self.assert_matches_seen(capture.inferences, subject.seen)

    def test_target_in_a_namespace_below_ours(self):
        container = Container(self)
        subject = container.start("unshare", "--pid", "--fork", SUBJECT).do("load a chain 2")
        recorder = container.record("-a")
        subject.do("run a 2")
        child, = Path(f"/proc/{subject.pid}/task/{subject.pid}/children").read_text().split()
        status = Path(f"/proc/{child}/status").read_text()
        middle = int(status.split("NSpid:")[1].splitlines()[0].split()[-2])
        capture = self.stop(recorder)
        self.assertEqual(subject.subject_pid, 1)
        self.assertEqual((processes_of(capture), threads_of(capture)), ([middle], [middle] * 2))

    def test_processes_outside_our_namespace_are_not_recorded(self):
        container = Container(self)
        inside, outside = container.subject("load a chain 2"), self.subject("load a chain 3")
        recorder = container.record("-a")
        outside.do("run a 2")
        inside.do("run a 1")
        self.assert_ran_chain(self.stop(recorder), 2, 1)

    def test_a_reused_pid_is_a_new_process(self):
        container = Container(self)
        first = container.subject("load a named first")
        recorder = container.record("-a")
        self.finish(first.do("run a 1"))
        container.run("sh", "-c", f"echo {first.subject_pid - 1} > /proc/sys/kernel/ns_last_pid")
        second = container.subject("load a named second", "run a 1")
        capture = self.stop(recorder)
        self.assertEqual(second.subject_pid, first.subject_pid)
        self.assertEqual(processes_of(capture), [first.subject_pid] * 2)
        self.assertEqual([n.children[1]["name"] for n in capture.networks], ["first", "second"])


class Mounts(ContainerCase):
    def test_the_same_path_is_another_file_for_the_target(self):
        container, copy = Container(self), self.copy_runtime("private")
        container.run("mount", "--bind", copy, self.runtime_library())
        subject = container.subject("load a chain 2")
        recorder = self.attach(subject)
        subject.do("run a 3")
        self.assert_ran_chain(self.stop(recorder), 2, 3)

    def test_two_overlays_of_one_file_count_each_inference_once(self):
        container, lower = Container(self), self.copy_runtime("lower").parent
        subjects = [container.subject("load a chain 2",
                                      **from_folder(self.overlay(container, lower, name)))
                    for name in ("one", "two")]
        recorder = container.record("-a")
        seen = [call for subject in subjects for call in subject.do("run a 2").seen]
        capture = self.stop(recorder)
        self.assert_ran_chain(capture, 2, 4)
        self.assert_matches_seen(capture.inferences, seen)

    def test_library_copied_up_after_it_was_mapped(self):
        container, copy = Container(self), self.copy_runtime("lower")
        merged = self.overlay(container, copy.parent, "top")
        subject = container.subject("load a chain 2", **from_folder(merged))
        container.run("touch", merged / copy.name)
        refused = self.finish(self.start_record("-p", subject.pid, "-d", "1s"), 1)
        self.assertIn("breakpoint", refused.stderr)
        self.assertEqual(subject.do("run a 1").seen[0].outcome, "ok")
