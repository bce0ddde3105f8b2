"""Which parts of the 3x3 recipe matter: python tests/benchmarks/ablation.py [STEPS]"""

import multiprocessing
import statistics
import sys
import tempfile

from measuring import heading, table

from slide_agents import evaluate, train

STEPS, SEEDS = 1_000_000, (0, 1, 2)
VARIANTS = {
    "None": {},
    "`--network mlp`": {"network": "mlp"},
    "`--no-mask-undo`": {"mask_undo": False},
    "`--no-fold`": {"fold": False},
    "`--no-curriculum`": {"curriculum": False},
    "`--reward sparse`": {"reward": "sparse"},
    "`--reward sparse --no-curriculum`": {"reward": "sparse", "curriculum": False},
}


def score(options, seed, steps):
    with tempfile.TemporaryDirectory() as folder:
        fixed = {"steps": steps, "device": "cpu", "threads": 1, "quiet": True}
        summary = evaluate(train(3, seed=seed, out=folder, **fixed, **options)).summary()
    return 100 * summary["solve_rate"], summary["ratio"]


def spread(values, digits):
    if None in values:
        return "-"
    return f"{statistics.mean(values):.{digits}f} ± {statistics.stdev(values):.{digits}f}"


def main(steps):
    heading(f"Greedy play on the standard 3x3 set after {steps:,} steps, seeds {SEEDS}")
    rows = []
    with multiprocessing.get_context("spawn").Pool() as pool:
        jobs = {
            name: [pool.apply_async(score, (options, seed, steps)) for seed in SEEDS]
            for name, options in VARIANTS.items()
        }
        for name, seeds in jobs.items():
            solved, ratios = zip(*(job.get() for job in seeds), strict=True)
            rows.append((name, spread(solved, 1), spread(ratios, 3)))
    table(["Options added", "Solved, %", "Ratio"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else STEPS)
