# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The real llama-bench on a model of random weights, against its own measurements."""
import json

from ggml_support import LLAMA, SLEEPING_WORKERS, GgmlCase, duration, nodes_of
from model import Size, quantise, write_model
from timeline import layer_of, network_of

SIZE = Size(blocks=3, width=512, hidden=1536, vocabulary=4096)
PROMPT, GENERATED, REPETITIONS = 64, 16, 3


class LlamaBench(GgmlCase):
    def bench(self, kind="f16", generated=GENERATED, repetitions=REPETITIONS, threads=2):
        """Returns the prompt's inferences and the generation's, and keeps llama-bench's results."""
        model = write_model(self.folder / "model.gguf", SIZE)
        if kind != "f16":
            model = quantise(LLAMA / "bin", model, kind)
        capture, process = self.trace("-m", model, "-p", PROMPT, "-n", generated, "-t", threads,
                                      "-r", repetitions, "--no-warmup", "-o", "json",
                                      program=LLAMA / "bin/llama-bench", env=SLEEPING_WORKERS)
        self.results = dict(zip(["prompt", "generation"], json.loads(process.stdout)))
        self.assertEqual(len(capture.inferences), repetitions * (1 + generated))
        self.assertEqual({network["missing"] for network in capture.networks}, {None})
        return capture.inferences[:repetitions], capture.inferences[repetitions:]

    def assert_most_of(self, part, whole):
        self.assertLessEqual(part, whole)
        self.assertGreater(part, whole / 2)

    def test_a_prompt_is_one_inference_across_backends(self):
        prompts, tokens = self.bench()
        for inferences, backend in (prompts, "BLAS"), (tokens, "CPU"):
            for inference in inferences:
                nodes = {node.name: node for node in nodes_of(inference)}
                self.assertEqual(nodes["ffn_out-0"][1:3], ("MUL_MAT", backend))
                self.assertEqual(nodes["attn_norm-0"][1:3], ("RMS_NORM+MUL", "CPU"))
                self.assertEqual(list(nodes)[-1], "result_output")

    def test_the_weights_type_shows_the_quantisation(self):
        for kind in "f16", "q8_0", "q4_0":
            with self.subTest(kind):
                _, (token,) = self.bench(kind, generated=1, repetitions=1)
                ups = [node for node in nodes_of(token) if node.name.startswith("ffn_up-")]
                self.assertEqual(ups, [
                    (f"ffn_up-{block}", "MUL_MAT", "CPU", f"{kind}[512,1536,1,1] f32[512,1,1,1]",
                     "f32[1536,1,1,1]") for block in range(SIZE.blocks)])

    def test_nodes_and_splits_add_up_to_the_inference(self):
        for inferences in self.bench():
            shares = [sum(map(duration, inference.children)) / duration(inference)
                      for inference in inferences]
            self.assertLessEqual(max(shares), 1)
            self.assertGreater(max(shares), 0.9)  # the one least disturbed by other processes

    def test_inferences_fill_the_time_that_llama_bench_measured(self):
        for inferences, result in zip(self.bench(), self.results.values()):
            self.assert_most_of(sum(map(duration, inferences)), sum(result["samples_ns"]))

    def test_a_growing_context_declares_no_more_networks(self):
        _, tokens = self.bench(generated=260, repetitions=1, threads=1)  # shapes change at 256
        self.assertEqual(len(set(map(network_of, tokens))), 1)

    def test_attaching_in_mid_graph_records_only_whole_graphs(self):
        model = write_model(self.folder / "model.gguf", SIZE)
        bench = self.start(LLAMA / "bin/llama-bench", "-m", model, "-p", 0, "-n", 64, "-r", 10000,
                           "-t", 2, "--progress", env=SLEEPING_WORKERS)
        bench.wait_for_message("generation run 1/")
        self.finish(self.attach(bench, "-n", 20))
        capture = self.capture()
        network, = capture.networks
        self.assertGreater(len(network.children), 10 * SIZE.blocks)
        self.assertEqual([list(map(layer_of, each.children)) for each in capture.inferences],
                         [network.children] * 20)
        self.assertIsNone(bench.popen.poll())

    def test_report_gives_tokens_per_second_for_each_phase(self):
        prompts, tokens = self.bench()
        self.assertEqual({inference["batch"] for inference in prompts}, {str(PROMPT)})
        self.assertEqual({inference["batch"] for inference in tokens}, {"1"})
        networks = self.reported()
        self.assertEqual([network["phase"] for network in networks], list(self.results))
        for network, result in zip(networks, self.results.values()):
            count = REPETITIONS * (result["n_prompt"] + result["n_gen"])
            self.assert_most_of(count * 1e9 / sum(result["samples_ns"]), network["tokens_per_s"])

    def test_report_groups_by_role_and_by_block(self):
        _, tokens = self.bench()
        steps = [step for inference in tokens for step in inference.children]
        for by, row, belongs in [("role", "ffn_up", lambda name: name.startswith("ffn_up-")),
                                 ("block", "1", lambda name: name.split()[0].endswith("-1"))]:
            with self.subTest(by):
                rows = self.reported("--by", by)[-1][f"{by}s"]
                found, = [each for each in rows if (each["name"] or "").split(" ")[-1] == row]
                times = [duration(step) for step in steps if belongs(layer_of(step)["name"])]
                self.assertEqual((found["count"], found["total_ns"]), (len(times), sum(times)))
