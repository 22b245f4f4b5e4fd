# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs the commands of Documentation/functions.rst, as they are written, on Debian's packages."""
import os
import re
from pathlib import Path

from support import NNSNOOP, SUBJECTS, TestCase
from timeline import Capture, execution_order, network_of

MANUAL = Path(__file__).resolve().parents[2] / "Documentation/functions.rst"


class Recipes(TestCase):
    def follow(self, title, program):
        """Returns the inferences, and the spans that were outside them."""
        commands = re.search(rf"^{title}\n-+\n.*?::\n\n(.*?)\n\n", MANUAL.read_text(), re.S | re.M)
        (self.folder / "app").symlink_to(SUBJECTS / "functions" / program)
        path = f"{NNSNOOP.parent}:{os.environ['PATH']}"
        self.process = self.finish(self.start("sh", "-ec", commands[1], env={"PATH": path}))
        capture = Capture((self.folder / "nnsnoop.data").read_bytes())
        self.assertEqual(capture.losses, [])
        self.assertTrue(all(call.end for call in capture.inferences))
        return ([call for call in capture.inferences if network_of(call)["runtime"] != "spans"],
                [call for call in capture.inferences if network_of(call)["runtime"] == "spans"])

    def test_opencl(self):
        frames, spans = self.follow("OpenCL", "opencl")
        self.assertEqual(len(frames), 3)
        for frame in frames:
            within = sorted((span for span in spans
                             if frame.start.time < span.start.time < frame.end.time),
                            key=lambda span: span.start.time)
            self.assertEqual([execution_order(span)[0] for span in within],
                             ["pocl_driver_write", *["_pocl_kernel_scale_workgroup"] * 4,
                              "pocl_driver_read"])
            self.assertNotIn(frame.start.tid, {span.start.tid for span in within})

    def test_opencv(self):
        inferences, spans = self.follow("OpenCV DNN", "opencv")
        self.assertEqual([[name.split("::")[-1] for name in execution_order(inference)]
                          for inference in inferences], [["forwardLayer"] * 3] * 3)
        self.assertEqual(len(spans), 3)
        for span, inference in zip(spans, inferences):
            self.assertIn("blobFromImages", execution_order(span)[0])
            self.assertLess(span.end.time, inference.start.time)
