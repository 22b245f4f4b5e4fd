# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""'record -a' and its filters, libraries that come late or change, and --level inference."""
import os
import shutil
import sys

from support import SUBJECT, SUBJECTS
from test_namespaces import Container, ContainerCase, from_folder, processes_of
from timeline import execution_order, layer_names

STANDINS = SUBJECTS / "standin"
STANDIN_ORDER = ["left", "right", "relu", "sum", "softmax", "out"]
STANDIN_CALLS = 5

# Takes "open PATH" and "run", and answers like a subject.
PLUGIN_HOST = """
import ctypes, sys
for line in sys.stdin:
    verb, _, path = line.strip().partition(" ")
    if verb == "open":
        plugin = ctypes.CDLL(path)
    elif verb == "run":
        plugin.main(1, None)
        ctypes.CDLL(None).fflush(None)
    print("saw done", flush=True)
"""
HOST = [sys.executable, "-c", PLUGIN_HOST]


class Everything(ContainerCase):
    def test_running_and_later_processes_share_one_file(self):
        container = Container(self)
        subjects = [container.subject(f"load a chain {length}") for length in (1, 2)]
        recorder = container.record("-a")
        subjects.append(container.subject("load a chain 3"))
        seen = [call for subject in subjects for call in subject.do("run a 2").seen]
        capture = self.stop(recorder)
        self.assert_matches_seen(capture.inferences, seen)
        self.assertEqual(processes_of(capture), [subject.subject_pid for subject in subjects])
        self.assertEqual([len(network.children) for network in capture.networks], [3, 4, 5])

    def test_nothing_runs_at_the_start(self):
        container, copy = Container(self), self.copy_runtime("with some spaces")
        recorder = container.record("-a")
        subject = container.subject("load a chain 2", **from_folder(copy.parent))
        recorder.wait_for_message(f"nnsnoop: probing {copy}")
        subject.do("run a 3")
        self.assert_matches_seen(self.stop(recorder).inferences, subject.seen)

    def assert_narrowed(self, container, arguments, start_wanted, start_other):
        wanted, others = [start_wanted()], [start_other()]
        recorder = container.record(*arguments(wanted[0]))
        wanted.append(start_wanted())
        others.append(start_other())
        for subject in others + wanted:
            subject.do("run a 2")
        self.assert_matches_seen(self.stop(recorder).inferences, wanted[0].seen + wanted[1].seen)

    def test_comm(self):
        container = Container(self)
        for name in ("wanted", "wanted-not"):
            (self.folder / name).symlink_to(SUBJECT)
        self.assert_narrowed(
            container, lambda _: ["--comm", "wanted"],
            lambda: container.subject("load a chain 1", program=self.folder / "wanted"),
            lambda: container.subject("load a chain 1", program=self.folder / "wanted-not"))

    def check_cgroup(self, spell):
        group, other = self.cgroup(), self.cgroup()
        places = iter([group, self.cgroup(group)])
        container = Container(self)
        self.assert_narrowed(
            container, lambda member: ["--cgroup", spell(group, member)],
            lambda: container.subject("load a chain 1", **self.in_cgroup(next(places))),
            lambda: container.subject("load a chain 1", **self.in_cgroup(other)))

    def test_cgroup_as_a_folder(self):
        self.check_cgroup(lambda group, member: group)

    def test_cgroup_as_proc_shows_it(self):
        self.check_cgroup(lambda group, member: self.cgroup_of(member))


class Libraries(ContainerCase):
    def plugin(self, variant):
        folder = self.folder / f"private {variant}"
        folder.mkdir()
        shutil.copy(STANDINS / variant / "libarmnn.so", folder)
        shutil.copy(STANDINS / "plugin.so", folder)
        return folder

    def assert_ran_standin(self, capture, times):
        self.assertEqual(len(capture.inferences), times * STANDIN_CALLS)
        self.assertEqual([execution_order(i) for i in capture.inferences[::STANDIN_CALLS]],
                         [STANDIN_ORDER] * times)

    def check_dlopen(self, host, recorder):
        folder = self.plugin("gcc-O2")
        host.do(f"open {folder}/plugin.so")
        recorder.wait_for_message(f"nnsnoop: probing {folder}/libarmnn.so")
        self.finish(host.do("run"))
        capture = self.stop(recorder)
        self.assert_ran_standin(capture, 1)
        late, = capture.losses
        self.assertIn("probed only from", late["reason"])
        self.assertLess(late.start.time, late.end.time)
        self.assertLess(late.end.time, capture.inferences[0].start.time)

    def test_dlopen_by_any_process(self):
        container = Container(self)
        self.check_dlopen(container.start(*HOST), container.record("-a"))

    def test_dlopen_by_a_command_that_links_no_runtime(self):
        process = self.start_record("--", *HOST)
        self.check_dlopen(process, process)

    def test_two_builds_at_once(self):
        container = Container(self)
        hosts = [container.start(*HOST).do(f"open {self.plugin(variant)}/plugin.so")
                 for variant in ("gcc-O2", "clang-O2")]
        recorder = container.record("-a")
        for host in hosts * 2:
            host.do("run")
        self.assert_ran_standin(self.stop(recorder), 4)

    def test_replaced_by_an_upgrade(self):
        container, folder = Container(self), self.plugin("gcc-O2")
        old = container.start(*HOST).do(f"open {folder}/plugin.so")
        os.rename(self.plugin("clang-O2") / "libarmnn.so", folder / "libarmnn.so")
        new = container.start(*HOST).do(f"open {folder}/plugin.so")
        recorder = container.record("-a")
        old.do("run")
        new.do("run")
        self.assert_ran_standin(self.stop(recorder), 2)

    def test_overwritten_in_place(self):
        """The old build's probes would be in the middle of the new one's instructions."""
        container, folder = Container(self), self.plugin("gcc-O2")
        old = container.start(*HOST).do(f"open {folder}/plugin.so")
        recorder = container.record("-a")
        self.finish(old.do("run"))
        shutil.copyfile(STANDINS / "clang-O2/libarmnn.so", folder / "libarmnn.so")
        recorder.stderr = ""
        new = container.start(*HOST).do(f"open {folder}/plugin.so")
        recorder.wait_for_message(f"nnsnoop: probing {folder}/libarmnn.so")
        self.finish(new.do("run"))
        self.assert_ran_standin(self.stop(recorder), 2)

    def test_a_truncated_library_does_not_end_the_capture(self):
        container = Container(self)
        broken = self.map_truncated_runtime(container)
        subject = container.subject("load a chain 2")
        recorder = container.record("-a")
        subject.do("run a 2")
        self.assert_ran_chain(self.stop(recorder), 2, 2)
        self.assertIn(str(broken), recorder.stderr)

    def test_cyclic_layer_list(self):
        self.finish(self.start_record("--", STANDINS / "driver", "cyclic",
                                      **from_folder(STANDINS / "gcc-O2")))
        capture = self.capture()
        self.assertEqual([bool(inference.end) for inference in capture.inferences], [True] * 2)
        self.assertIn("layers", capture.networks[0]["missing"])


class Level(ContainerCase):
    def test_inference_level_has_layers_but_no_executions(self):
        capture, process = self.trace("load a chain 2", "run a 3",
                                      arguments=["--level", "inference"])
        network, = capture.networks
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assertEqual(layer_names(network), ["input", "relu1", "relu2", "output"])
        self.assertEqual([inference.children for inference in capture.inferences], [[]] * 3)
        self.assertIn("layer times", network["missing"])

    def test_unknown_level(self):
        refused = self.finish(self.start_record("--level", "all", "--", SUBJECT), 2)
        self.assertIn("inference", refused.stderr)
