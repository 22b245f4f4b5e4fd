# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What tracing costs llama-bench in tokens per second: 'make bench-ggml'."""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from model import Size, parameters, quantise, write_model

SIZE = Size(blocks=12, width=768, hidden=2048, vocabulary=32000)
PHASES = ["prompt", "generation"]
PROMPT, GENERATED = 64, 32
REPETITIONS = 3


def rates(command: list[str]) -> list[float]:
    """Tokens per second in each phase, as llama-bench measured them."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"bench: {command[0]} failed: {done.stderr}")
    return [median(test["samples_ts"]) for test in json.loads(done.stdout)]


def require_whole_capture(nnsnoop: str, capture: Path) -> None:
    """A recorder that missed the nodes would look cheap."""
    report = json.loads(subprocess.check_output([nnsnoop, "report", "--json", capture]))
    networks = report["networks"]
    if (sum(network["inferences"] for network in networks) < GENERATED * REPETITIONS
            or not all(network["layers"] for network in networks) or report["losses"]["records"]):
        sys.exit("bench: the capture lacks inferences or layers")


def measure(nnsnoop: str, bench: list[str], capture: Path,
            rounds: int) -> dict[str, list[list[float]]]:
    record = [nnsnoop, "record", "-o", str(capture)]
    # The second untraced run shows how much of a difference is noise.
    ways: list[tuple[str, list[str]]] = [
        ("untraced", []), ("record", [*record, "--"]), ("untraced again", []),
        ("--all-threads", [*record, "--all-threads", "--"])]
    samples: dict[str, list[list[float]]] = {name: [] for name, _ in ways}
    for _ in range(rounds):
        for name, prefix in ways:
            samples[name].append(rates(prefix + bench))
            if prefix:
                require_whole_capture(nnsnoop, capture)
        ways.append(ways.pop(0))
    return samples


def print_costs(samples: dict[str, list[list[float]]]) -> None:
    print(f"{'PHASE':12}{'RUN':16}{'TOKENS/S':>9}{'COST':>8}  COST IN EACH ROUND")
    for i, phase in enumerate(PHASES):
        for name, rounds in samples.items():
            costs = [1 - ours[i] / base[i] for ours, base in zip(rounds, samples["untraced"])]
            cost = f"{median(costs):8.1%}  {min(costs):.1%} to {max(costs):.1%}"
            print(f"{phase:12}{name:16}{median(each[i] for each in rounds):9.1f}"
                  f"{'' if name == 'untraced' else cost}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nnsnoop")
    parser.add_argument("programs", type=Path, help="the folder of llama-bench")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--threads", type=int, default=min(4, len(os.sched_getaffinity(0))))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="nnsnoop-") as folder:
        model = quantise(options.programs, write_model(Path(folder, "model.gguf"), SIZE), "q8_0")
        print(f"{parameters(SIZE) / 1e6:.0f} M parameters, q8_0, {options.threads} threads, "
              f"medians of {options.rounds} rounds", flush=True)
        bench = [options.programs / "llama-bench", "-m", model, "-p", PROMPT, "-n", GENERATED,
                 "-r", REPETITIONS, "-t", options.threads, "-o", "json"]
        print_costs(measure(options.nnsnoop, list(map(str, bench)), Path(folder, "run.data"),
                            options.rounds))


if __name__ == "__main__":
    main()
