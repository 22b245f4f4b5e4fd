# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What --sample costs over two whole periods, against full tracing."""
import os
import statistics
import time
from contextlib import ExitStack

from rig import Runner, chain, inferences_written, print_table, print_target, record, scratch

PERIOD_SECONDS = 60
WORK = chain(1000)
TRACED = ("nnsnoop", f"nnsnoop --sample 1s/{PERIOD_SECONDS}s")


def mean_times(runners: dict[str, Runner], seconds: float) -> dict[str, float]:
    """Means, since a median would not see the windows."""
    rounds = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        rounds.append({name: runner.run(0.005) for name, runner in runners.items()})
    return {name: statistics.mean(times[name] for times in rounds) for name in runners}


def main() -> None:
    with scratch() as folder, ExitStack() as stack:
        runners = {name: Runner(folder, WORK) for name in ("untraced", "untraced again", *TRACED)}
        for runner in runners.values():
            stack.callback(runner.stop)
        # Two processes differ by as much as is to be measured, so each is first timed untraced.
        before = mean_times(runners, 20)
        for name in TRACED:
            tracer = record(runners[name], *name.split()[1:], output=os.devnull)
            stack.callback(lambda tracer: inferences_written(tracer.stop()), tracer)
        during = mean_times(runners, 2 * PERIOD_SECONDS)
    drift = during["untraced"] / before["untraced"]
    added = {name: (during[name] - before[name] * drift) / WORK.workloads for name in runners}
    print_table(f"{WORK.title}, for two periods",
                [("contender", "us per inference", "us added per workload")] +
                [(name, f"{during[name]:.0f}", f"{added[name]:.3f}") for name in runners])
    full, sampled = (added[name] for name in TRACED)
    print_target("sampled over full tracing", sampled / full, 1 / 20)


if __name__ == "__main__":
    main()
