"""What a first step costs beyond importing gymnasium: python tests/benchmarks/startup.py"""

import json
import statistics
import sys
import time

from measuring import heading, result_of, table, verdict

RUNS, TARGET_SECONDS = 9, 0.1


def start_once():
    began = time.process_time()
    import gymnasium as gym

    imported = time.process_time()
    import slide_env  # noqa: F401

    env = gym.make("SlidePuzzle-v0")
    env.reset(seed=0)
    env.step(0)
    return {
        "gymnasium": imported - began,
        "ours": time.process_time() - imported,
        "heavy": sorted({"torch", "numba"} & set(sys.modules)),
    }


def main():
    heading(f"CPU time in a new process, the median of {RUNS}")
    runs = [result_of(sys.executable, __file__, "once") for _ in range(RUNS)]
    gymnasium, ours = (statistics.median(run[key] for run in runs) for key in ("gymnasium", "ours"))
    rows = [
        ("`import gymnasium`", f"{gymnasium:.3f} s"),
        ("Then `import slide_env`, `gym.make`, `reset` and `step`", f"{ours:.3f} s"),
    ]
    table(["In a new process", "CPU time"], rows)
    quick = verdict(f"at most {TARGET_SECONDS} s more", ours <= TARGET_SECONDS)
    return verdict("no torch, no numba", not any(run["heavy"] for run in runs)) and quick


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(start_once()))
    else:
        sys.exit(not main())
