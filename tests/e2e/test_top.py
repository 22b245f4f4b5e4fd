# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""top: plain intervals, the screen in tmux, and the textfile as Prometheus's own tools read it."""
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

from support import BUILD, NNSNOOP, SUBJECT, TestCase, wait_until
from test_namespaces import MAPPER, Container

PROMETHEUS = Path(os.environ.get("NNSNOOP_PROMETHEUS", BUILD / "roots/prometheus")) / "usr/bin"
COUNT = "nnsnoop_inference_duration_seconds_count"
ROW = r"^([ >]) *(\d+) subject +([0-9a-f]{8}) +(\d+) +\S+ +(-|\S+ \S+) +(-|\S+ \S+)"
UNITS = {"ns": 1, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9}


def samples(text):
    return {name: float(value) for name, value in re.findall(r"^(nnsnoop.*) (\S+)$", text, re.M)}


def values(metrics, name):
    return sorted(value for key, value in metrics.items() if key.split("{")[0] == name)


def nanoseconds(text):
    number, unit = text.split()
    return float(number) * UNITS[unit]


class Plain(TestCase):
    def test_counts_latency_and_layers(self):
        top = self.nnsnoop("top", "-i", "1h", "--sort", "rate", "--", SUBJECT,
                           "load a chain 2", "load b chain 3", "run a 3", "run b 7")
        rows = re.findall(ROW, top.stdout, re.M)
        self.assertEqual([(int(row[1]), int(row[3])) for row in rows],
                         [(top.subject_pid, 7), (top.subject_pid, 3)])
        self.assertIn("10 inferences, 0 unfinished, 0 lost", top.stdout)
        self.assertEqual(len(re.findall(r"\d% ", top.stdout)), 5)
        self.assertNotIn("\033", top.stdout)
        seen = sorted(call.after - call.before for call in top.seen if call.network == "b")
        median, tail = map(nanoseconds, rows[0][4:])
        self.assertTrue(0 < median <= min(tail, seen[3] * 1.02), (median, tail, seen))
        self.assertLessEqual(tail, seen[-1] * 1.02)

    def test_every_process_by_default(self):
        container = Container(self)
        top = container.start(NNSNOOP, "top", "-i", "1h").wait_for_message("watching")
        for _ in range(2):
            container.run(SUBJECT, "load a chain 2", "run a 4")
        top.signal(signal.SIGINT)
        first, second = re.findall(ROW, self.finish(top).stdout, re.M)
        self.assertNotEqual(first[1], second[1])
        self.assertEqual(first[2:4], (second[2], "4"))

    def test_bad_options(self):
        (self.folder / "link").symlink_to("elsewhere")
        for options, pattern, status in [(["-i", "1ms"], "100ms", 2), (["--sort", "x"], "p99", 2),
                                         (["-q"], "--prometheus", 2),
                                         (["--prometheus", "link"], "regular file", 2),
                                         (["--prometheus", "no/x"], "cannot write no/x", 1)]:
            self.assert_refused(self.start(NNSNOOP, "top", *options, "--", SUBJECT),
                                pattern, status)


class Textfile(TestCase):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "nnsnoop.prom"
        self.options = ["top", "-q", "-i", "100ms", "--prometheus", self.file]

    def metrics(self):
        return samples(self.file.read_text())

    def test_restarts_add_to_one_series_in_a_file_that_is_always_whole(self):
        container = Container(self)
        top = container.start(NNSNOOP, *self.options).wait_for_message("watching")
        with self.file.open() as opened_early:
            initial, before = self.file.read_text(), {}
            for total in 5, 10, 15:
                container.run(SUBJECT, "load a chain 2", "run a 5")
                while values(before, COUNT) != [total]:
                    now = self.metrics()
                    self.assertIn("nnsnoop_gaps_total", now)
                    self.assertEqual([key for key in before if now[key] < before[key]], [])
                    before = now
            self.assertEqual(opened_early.read(), initial)
        self.assertEqual([value for key, value in before.items()
                          if "executions" in key and 'op="Activation"' in key], [30])
        top.signal(signal.SIGTERM)
        self.assertEqual(self.finish(top).stdout, "")
        self.assertEqual(list(self.folder.iterdir()), [self.file])

    def test_label_sets_are_bounded(self):
        self.nnsnoop(*self.options, "--buffer", "32M", "--level", "inference", "--", SUBJECT, *(
            step for n in range(1, 134) for step in (f"load a chain {n}", "run a 1", "unload a")))
        self.assertEqual(values(self.metrics(), COUNT), [1] * 128 + [5])
        self.assertEqual(self.metrics()[COUNT + '{comm="other",network="other"}'], 5)

    def test_losses_account_for_every_inference(self):
        subject = self.subject("load a chain 10")
        top = self.start(NNSNOOP, *self.options, "--buffer", "64K", "-p", subject.pid)
        top.wait_for_message("watching")
        subject.do("run a 1")
        top.stall()
        subject.do("run a 2000")
        top.signal(signal.SIGCONT)
        top.signal(signal.SIGINT)
        self.finish(top)
        lost = self.metrics()["nnsnoop_lost_inferences_total"]
        self.assertGreater(lost, 0)
        self.assertEqual(values(self.metrics(), COUNT), [2001 - lost])

    def assert_promtool_accepts(self):
        if not PROMETHEUS.exists():
            self.skipTest("Prometheus is not unpacked: 'make check-e2e' does that")
        with self.file.open() as file:
            check = subprocess.run([PROMETHEUS / "promtool", "check", "metrics"], stdin=file,
                                   capture_output=True, text=True)
        self.assertEqual((check.returncode, check.stderr), (0, ""))

    def test_promtool_accepts_the_sampled_metrics(self):
        self.nnsnoop(*self.options, "--sample", "1h/2h", "--", SUBJECT, "load a chain 2", "run a 6")
        metrics = self.metrics()
        self.assertEqual(values(metrics, "nnsnoop_sampled_inferences_total"), [6])
        self.assertEqual(values(metrics, "nnsnoop_sampled_inference_seconds_total"),
                         values(metrics, "nnsnoop_inference_duration_seconds_sum"))
        self.assert_promtool_accepts()

    def test_promtool_and_node_exporter_accept_an_awkward_name(self):
        program = self.folder / os.fsdecode(b'a"b\\c\n\xff}')
        program.symlink_to(SUBJECT)
        top = self.nnsnoop(*self.options, "--", program, "load a chain 2", "run a 6")
        self.assert_promtool_accepts()

        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.start(PROMETHEUS / "prometheus-node-exporter", f"--web.listen-address={address}",
                   "--collector.disable-defaults", "--collector.textfile",
                   f"--collector.textfile.directory={self.folder}").wait_for_message("TLS is dis")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{address}/metrics") as response:
            page = response.read().decode()
        self.assertIn("node_textfile_scrape_error 0", page)
        self.assertIn(COUNT + r'{comm="a\"b\\c\\x0a\\xff}"', page)
        scraped = samples(page)
        self.assertEqual(sorted(scraped.values()), sorted(self.metrics().values()))
        self.assertEqual(values(scraped, COUNT), [6])
        [inferences] = values(scraped, "nnsnoop_inference_duration_seconds_sum")
        self.assertTrue(0 < sum(values(scraped, "nnsnoop_operator_seconds_total")) <= inferences <=
                        sum(call.after - call.before for call in top.seen) / 1e9)


class Screen(TestCase):
    """Under dash, which unlike bash does not repair a terminal's modes."""

    def setUp(self):
        super().setUp()
        if not shutil.which("tmux"):
            self.skipTest("tmux is not installed")
        self.program = self.subject("load a chain 2", "load b chain 3")
        self.tmux("new-session", "-d", "-x", "100", "-y", "24", "env", "PS1=ready>", "dash", "-i")
        self.addCleanup(self.tmux, "kill-server")
        self.wait_for("ready>")
        self.modes = self.read_modes()
        (self.folder / "out").mkdir()
        self.press(f"sh -c 'echo $$ >pid; exec {NNSNOOP} top -i 200ms -p {self.program.pid} "
                   "--prometheus out/x.prom'", "Enter")
        self.wait_for("q quit")
        self.pid = int((self.folder / "pid").read_text())
        self.assertNotEqual(self.read_modes(), self.modes)

    def tmux(self, *arguments):
        return subprocess.check_output(
            ["tmux", "-u", "-f", os.devnull, "-S", self.folder / "tmux", *arguments],
            cwd=self.folder, env={**os.environ, "LC_ALL": "C.UTF-8"}, encoding="utf-8")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def show(self, what):
        return self.tmux("display-message", "-p", what).strip()

    def read_modes(self):
        return subprocess.check_output(["stty", "-g", "-F", self.show("#{pane_tty}")])

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.M | re.S))

    def assert_restored(self):
        self.wait_for(r"^ready>\s*\Z")
        self.assertEqual(self.show("#{alternate_on} #{cursor_flag} #{wrap_flag}"), "0 1 1")
        self.assertEqual(self.read_modes(), self.modes)

    def test_keys_and_resize(self):
        self.program.do("run a 3")
        self.wait_for(r"^> *\d+ subject +\w{8} +3 [^\n]*█")
        self.program.do("run b 7")
        self.press("s", "s", "s", "s")
        self.wait_for(r"by pid.*^>[^\n]* 3 [^\n]*\n [^\n]*subject +\w{8} +7 ")
        self.press("Down", "Enter")
        self.wait_for(r"RECENT\n>[^\n]* 7 [^\n]*\n\n.*Activation +relu3.*Esc back")
        for columns, rows in (5, 2), (60, 12), (120, 40):
            self.tmux("resize-window", "-x", str(columns), "-y", str(rows))
            if rows > 2:
                self.wait_for(rf"\A([^\n]*\n){{{rows - 1}}}q quit")
        self.press("Escape")
        self.wait_for("s sort")
        self.press("q")
        self.assert_restored()

    def test_suspend_and_interrupt(self):
        for _ in range(2):
            self.press("C-z")
            self.assert_restored()
            self.press("fg", "Enter")
            self.wait_for("q quit")
        self.press("C-c")
        self.assert_restored()

    def test_fatal_signal(self):
        os.kill(self.pid, signal.SIGUSR1)
        self.assert_restored()

    def test_error(self):
        (self.folder / "out").rename(self.folder / "gone")
        self.assert_restored()
        self.wait_for("nnsnoop: cannot write out/x.prom")

    def test_notice_has_its_own_line_and_is_printed_on_exit(self):
        library = self.runtime_library()
        broken = shutil.copy(library, self.folder / library.name)
        os.truncate(broken, 20000)
        container = Container(self)
        self.press("q")
        self.assert_restored()
        self.press(f"nsenter --pid={container.namespaces}/pid_for_children "
                   f"--mount={container.namespaces}/mnt {NNSNOOP} top", "Enter")
        self.wait_for("q quit")
        container.start(sys.executable, "-c", MAPPER, broken).do("map")
        self.wait_for(r"\A[^\n]*by time\n[^\n]+\n +PID.*q quit")
        self.press("q")
        self.assert_restored()
        self.wait_for(rf"^nnsnoop: [^\n]*{self.folder}")
