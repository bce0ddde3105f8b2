"""The manual's plots of ratio against nodes: python tests/benchmarks/nodes.py [4] [5]"""

import sys
from pathlib import Path

from shipped import DATA, PUBLISHED

from slide_agents import evaluate
from slide_agents.evaluation import plot_nodes

DOCS = Path(__file__).resolve().parents[2] / "docs"
WIDTHS = {"": (1, 4, 16, 64, 256), "-vi": (1, 4, 16, 64, 256, 1024, 4096)}
# (nodes, ratio), from the results that each project ships. The first is greedy: a node a move.
MARKS = {
    4: {
        "EC": (59.5, 1.14),
        "EfficientCube (EC)": (45_000, 1.004),
        "DeepCubeA": (3_300_000, 1.0),
    },
    5: {"DeepCubeA": (6_400_000, 1.0001)},
}


def main(side):
    boards, curves = DATA / PUBLISHED[side, side], {}
    for suffix, widths in WIDTHS.items():
        name = f"{side}x{side}{suffix}"
        curves[name] = [evaluate(name, boards, width, goal="blank-first") for width in widths]
        for report in curves[name]:
            print(report.table(by_distance=False), flush=True)
    plot_nodes(curves, DOCS / f"nodes-{side}x{side}.png", marks=MARKS[side])


if __name__ == "__main__":
    for side in sys.argv[1:] or MARKS:
        main(int(side))
