"""What matters to the mlp on 3x3, in Markdown: python tests/benchmarks/ablation.py [PROCESSES]"""

import multiprocessing
import os
import statistics
import sys
import tempfile

from measuring import heading

from slide_agents import evaluate, train

STEPS, SEEDS = 2_000_000, (0, 1, 2)
VARIANTS = {
    "the recipe": {},
    "`--no-mask-undo`": {"mask_undo": False},
    "`--no-masks`": {"masks": False},
    "`--no-curriculum`": {"curriculum": False},
    "`--no-fold`": {"fold": False},
    "`--ent-coef 0.4`, with no barrier": {"ent_coef": 0.4},
    "`--reward step`": {"reward": "step"},
    "`--reward misplaced`": {"reward": "misplaced"},
    "`--reward sparse`": {"reward": "sparse"},
    "`--reward sparse --no-curriculum`": {"reward": "sparse", "curriculum": False},
}


def score(options, seed):
    with tempfile.TemporaryDirectory() as folder:
        fixed = {"network": "mlp", "steps": STEPS, "device": "cpu", "threads": 1, "quiet": True}
        agent = train(3, seed=seed, out=folder, **fixed, **options)
    summary = evaluate(agent).summary()
    return 100 * summary["solved"] / summary["boards"], summary["ratio"]


def spread(values, digits):
    if None in values:
        return "-"
    return f"{statistics.mean(values):.{digits}f} +/- {statistics.stdev(values):.{digits}f}"


def main(processes):
    heading(f"Greedy play on the standard 3x3 set after {STEPS:,} steps, seeds {SEEDS}")
    print("| Run | Solved (%) | Ratio |\n|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        jobs = {
            name: [pool.apply_async(score, (options, seed)) for seed in SEEDS]
            for name, options in VARIANTS.items()
        }
        for name, seeds in jobs.items():
            solved, ratios = zip(*(job.get() for job in seeds), strict=True)
            print(f"| {name} | {spread(solved, 1)} | {spread(ratios, 3)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else os.cpu_count())
