# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs a scenario once to learn its points of failure, and then once with each of them failing.

NNSNOOP_FAULT_SHIM  the library built from shim.c
FULL                if set, every point fails in turn rather than a seeded few
"""
import os
import random
import re
import shutil
import sys
import threading
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import support  # noqa: E402

SHIM = Path(os.environ.get("NNSNOOP_FAULT_SHIM", support.BUILD / "tests/faults/shim.so")).resolve()
FULL = bool(os.environ.get("FULL"))
HANG_SECONDS = 30
CAUSES = {"alloc": "out of memory|Cannot allocate memory", "write": "No space left on device",
          "attach": "[Tt]oo many open files"}
PROGRESS = re.compile(r"nnsnoop: (recording|watching|"
                      r"wrote|saw|sampled|probing|\d+ process(es)? could not)\b.*\n")

# 'record -- COMMAND' probes the system's library too, so a private copy takes its place.
IN_PLACE = 'mount --bind "$1" "$2" && shift 2 && exec env "$@"'


class Sweep(support.TestCase):
    tried = set()  # scenarios share most points, and each spends its runs on new ones

    def setUp(self):
        super().setUp()
        self.system_library = self.runtime_library()
        self.library = self.folder / "libarmnn.so"
        shutil.copy(self.system_library, self.library)
        self.log, self.out = self.folder / "points", self.folder / "out"
        self.fault = []
        self.bystander = self.start(*self.privately(support.SUBJECT)).do("load a chain 3")

    def privately(self, *argv):
        return ["unshare", "--mount", "sh", "-c", IN_PLACE, "sh", self.library,
                self.system_library, *argv]

    def start_faulty(self, *arguments, **options):
        self.process = self.start(*self.privately(*self.fault, support.NNSNOOP, *arguments),
                                  **options)
        self.watchdog = threading.Timer(HANG_SECONDS, self.process.popen.kill)
        self.watchdog.start()
        return self.process

    def attempt(self, scenario, kind, *settings):
        """Returns what the scenario made, and the shim's log."""
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        self.log.write_text("")
        self.fault = [f"LD_PRELOAD={SHIM}", f"FAULT_KIND={kind}", f"FAULT_LOG={self.log}",
                      *settings]
        try:
            return scenario(), self.log.read_text().split()
        finally:
            self.watchdog.cancel()
            self.process.kill()

    def judge(self, kind, result, expected):
        status, said = self.process.wait(), PROGRESS.sub("", self.process.stderr)
        self.assertIn(status, (0, 1, 126), said)
        self.assertFalse(support.has_breakpoints(self.bystander.pid))
        self.assertEqual(self.bystander.do("run a 1").seen[-1].outcome, "ok")
        self.assertEqual(list(self.out.glob("*.part")), [])
        if status:
            self.assertRegex(said, rf"\A(nnsnoop: .*({CAUSES[kind]}).*\n)+\Z")
        elif said:  # it went on with less, and must say why
            self.assertRegex(said, rf"\Annsnoop: .*({CAUSES[kind]})")
        else:
            self.assertEqual(result, expected)

    def sweep(self, scenario, **runs):
        """Each keyword is a kind of fault, with the number of its points to try."""
        for kind, count in runs.items():
            expected, points = self.attempt(scenario, kind)
            self.assertEqual((self.process.wait(), PROGRESS.sub("", self.process.stderr)), (0, ""))
            self.assertTrue(expected and points, f"nothing was made, or no {kind} was seen")
            dice = random.Random(self.id())
            fresh = [point for point in points if point not in self.tried] or points[-1:]
            chosen = fresh if FULL else dice.sample(fresh, min(count, len(fresh)))
            self.tried.update(chosen)
            nr_fired = 0
            for point in chosen:
                settings = [f"FAULT_POINT={point}", *dice.choice([[], [], ["FAULT_LASTS=1"]])]
                with self.subTest(kind=kind, settings=settings):
                    result, log = self.attempt(scenario, kind, *settings)
                    nr_fired += "fired" in log
                    self.judge(kind, result, expected)
            if FULL:
                print(f"{self.id()}: {kind} failed at {nr_fired} of {len(chosen)} points")
            # Timing decides whether a run reaches some points, but not most.
            self.assertGreaterEqual(nr_fired, len(chosen) // 2)
