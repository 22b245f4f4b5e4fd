# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A launched command loses no inference, wherever its libarmnn comes from."""
import shutil
import subprocess
import sys

from support import BACKENDS, SUBJECT, SUBJECTS, TestCase, runtime_mappings
from tflite import logistic_model

PYARMNN_PROGRAM = """
import sys, numpy, pyarmnn as ann
parser = ann.ITfLiteParser()
graph = parser.CreateNetworkFromBinaryFile(sys.argv[1])
runtime = ann.IRuntime(ann.CreationOptions())
backends = [ann.BackendId(name) for name in sys.argv[2:]]
optimized, _ = ann.Optimize(graph, backends, runtime.GetDeviceSpec(), ann.OptimizerOptions())
network, _ = runtime.LoadNetwork(optimized)
x, y = parser.GetNetworkInputBindingInfo(0, "x"), parser.GetNetworkOutputBindingInfo(0, "y")
inputs = ann.make_input_tensors([x], [numpy.zeros(8, numpy.float32)])
outputs = ann.make_output_tensors([y])
for _ in range(3):
    runtime.EnqueueWorkload(network, inputs, outputs)
print(ann.workload_tensors_to_ndarray(outputs)[0].sum())
"""


class Libraries(TestCase):
    def copy_library(self):
        """A copy is another inode, which probes on the system's library do not reach."""
        library = self.runtime_library()
        soname = ".".join(library.name.split(".")[:3])
        (self.folder / "lib").mkdir()
        return shutil.copy(library, self.folder / "lib" / soname)

    def check_copy_is_traced(self, copy, *arguments, **options):
        process = self.start_record(*arguments, **options).do("load a chain 2", "run a 3")
        self.assertEqual(runtime_mappings(process.subject_pid)[0][3], copy.resolve())
        self.finish(process)
        self.assert_ran_chain(self.capture(), 2, 3)

    def test_run_path(self):
        program = shutil.copy(SUBJECTS / "subject-runpath", self.folder)
        self.check_copy_is_traced(self.copy_library(), "--", program)

    def test_ld_library_path(self):
        copy = self.copy_library()
        self.check_copy_is_traced(copy, "--", SUBJECT, env={"LD_LIBRARY_PATH": str(copy.parent)})

    def test_library_option(self):
        copy = self.copy_library()
        self.check_copy_is_traced(copy, "--library", copy, "--",
                                  "env", f"LD_LIBRARY_PATH={copy.parent}", SUBJECT)

    def test_library_named_twice_is_probed_once(self):
        library = self.runtime_library()
        (self.folder / "alias.so").symlink_to(library)
        capture, _ = self.trace("load a chain 2", "run a 3",
                                arguments=["--library", library, "--library", "alias.so"])
        self.assert_ran_chain(capture, 2, 3)

    def test_attach_after_the_library_was_deleted(self):
        copy = self.copy_library()
        subject = self.subject("load a chain 2", env={"LD_LIBRARY_PATH": str(copy.parent)})
        copy.unlink()
        recorder = self.attach(subject)
        subject.do("run a 3")
        self.assert_ran_chain(self.stop(recorder), 2, 3)

    def test_children_of_a_script(self):
        run = f"'{SUBJECT}' 'load a chain 2' 'run a 2'"
        capture, process = self.trace("-c", f"{run}; {run}; true", program="sh",
                                      arguments=["--library", self.runtime_library()])
        self.assert_matches_seen(capture.inferences, process.seen)
        self.assertEqual(len({network["processId"] for network in capture.networks}), 2)


class Applications(TestCase):
    def model(self):
        path = self.folder / "model.tflite"
        path.write_bytes(logistic_model())
        return path

    def assert_ran_model(self, capture, count):
        self.assertEqual([(layer["operator"], layer["outputs"] or None)
                          for layer in capture.networks[0].children],
                         [("Input", "Float32[1,8]"), ("Activation", "Float32[1,8]"),
                          ("Output", None)])
        self.assertEqual([len(inference.children) for inference in capture.inferences], [3] * count)

    def demo(self):
        if not (SUBJECTS / "demo").exists():
            self.skipTest("the demo, which needs Arm NN's TFLite parser, was not built")
        return SUBJECTS / "demo"

    def test_pyarmnn(self):
        find = "import importlib.util as u; exit(not u.find_spec('pyarmnn'))"
        if subprocess.run([sys.executable, "-c", find]).returncode:
            self.skipTest("PyArmNN is not installed")
        capture, process = self.trace("-c", PYARMNN_PROGRAM, self.model(), *BACKENDS,
                                      program=sys.executable)
        self.assertEqual(process.stdout.split()[-1], "4.0")
        self.assert_ran_model(capture, 3)

    def test_demo_with_a_model(self):
        capture, _ = self.trace(self.model(), program=self.demo())
        self.assert_ran_model(capture, 10)

    def test_demo_report(self):
        capture, _ = self.trace(program=self.demo())
        self.assertEqual(len(capture.inferences), 10)
        report = self.nnsnoop("report", self.output).stdout
        self.assertRegex(report, r"Convolution2d .*conv1")
        self.assertIn("softmax", report)
