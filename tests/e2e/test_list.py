# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""'nnsnoop list' on running processes, and on real builds of both architectures."""
import json
import re

from support import BUILD, NNSNOOP, SUBJECT, TestCase
from test_namespaces import Container, ContainerCase, from_folder

# From Arm NN's headers and a disassembly; the same on both architectures.
OFFSETS = {
    22: {"queues_of_path_0": "120 144 168", "graph": "112 8", "graph_layers": "168",
         "layer_name": "40", "layer_type": "120", "layer_backend": "128", "layer_inputs": "72",
         "layer_outputs": "96", "input_size": "32", "input_connection": "16"},
    33: {"queues_of_path_0": "264 288 312", "queues_of_path_1": "288", "graph": "256 0 8",
         "graph_layers": "168", "layer_name": "56", "layer_type": "136", "layer_backend": "144",
         "layer_inputs": "88", "layer_outputs": "112", "input_size": "128"},
}


class ListLibrary(TestCase):
    def assert_derived(self, library, abi, architecture=r"\S+"):
        output = self.nnsnoop("list", library).stdout
        self.assertRegex(output, rf"runtime: +Arm NN\nversion: +ABI {abi}\n"
                                 rf"architecture: {architecture}\nmissing: +nothing\n")
        offsets = dict(re.findall(r"^  (\w+) +([\d ]+)$", output, re.M))
        self.assertEqual({name: offsets.get(name) for name in OFFSETS[abi]}, OFFSETS[abi])
        steps = re.findall(r"^  step +(\d) .* emulated$", output, re.M)
        self.assertEqual(steps, ["0"] * 3 + ["1"] * (abi == 33))

    def assert_unpacked(self, root, abi, architecture):
        found = list((BUILD / "roots" / root).glob(f"usr/lib/*/libarmnn.so.{abi}"))
        if not found:
            self.skipTest(f"{root} is not unpacked: 'make check' does that")
        self.assert_derived(found[0], abi, architecture)

    def test_the_runtime_in_use(self):
        library = self.runtime_library()
        self.assert_derived(library, int(library.name.split(".")[2]))

    def test_arm64_20_08(self):
        self.assert_unpacked("bookworm-arm64", 22, "arm64")

    def test_arm64_23_08(self):
        self.assert_unpacked("trixie-arm64", 33, "arm64")

    def test_x86_23_08(self):
        self.assert_unpacked("trixie-amd64", 33, "x86-64")

    def test_files_without_a_runtime(self):
        (self.folder / "notes").write_text("hello")
        for path, cause in [(SUBJECT, "no supported runtime"), ("notes", "not an ELF file"),
                            ("absent", "No such file"), (".", "not a regular file")]:
            with self.subTest(path=path):
                self.assertIn(cause, self.nnsnoop("list", path, status=1).stderr)


class ListProcesses(ContainerCase):
    HEADER = ["PID", "COMMAND", "CGROUP", "RUNTIME", "VERSION", "LIBRARY", "STATUS"]

    def listed(self, container):
        return json.loads(container.run(NNSNOOP, "list", "--json"))

    def test_a_process_with_a_runtime(self):
        group, copy = self.cgroup(), self.copy_runtime('odd "folder"')
        container = Container(self)
        subject = container.subject("load a chain 1", **from_folder(copy.parent),
                                    **self.in_cgroup(group))
        wanted = {"pid": subject.subject_pid, "command": "subject",
                  "cgroup": self.cgroup_of(subject), "runtime": "Arm NN",
                  "version": f"ABI {copy.suffix[1:]}", "library": str(copy)}
        entry, = self.listed(container)
        self.assertFalse(entry.pop("reason") or entry.pop("missing"))
        self.assertEqual(entry, {**wanted, "traceable": True})
        header, row = container.run(NNSNOOP, "list").splitlines()
        self.assertEqual(header.split(), self.HEADER)
        self.assertRegex(row, " +".join(re.escape(str(value)) for value in wanted.values()))

    def test_no_process_has_one(self):
        self.assertEqual(self.listed(Container(self)), [])

    def test_main_thread_has_exited(self):
        container = Container(self)
        subject = container.subject("load a chain 1", "leave")
        self.assertEqual([(entry["pid"], entry["traceable"]) for entry in self.listed(container)],
                         [(subject.subject_pid, True)])

    def test_a_truncated_library_is_listed_with_the_reason(self):
        container = Container(self)
        broken = self.map_truncated_runtime(container)
        entry, = self.listed(container)
        self.assertEqual((entry["library"], entry["traceable"]), (str(broken), False))
        self.assertIn(entry["reason"], container.run(NNSNOOP, "list"))
        self.assertIn("cut short", entry["reason"])
