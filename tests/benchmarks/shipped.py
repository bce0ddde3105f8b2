"""The scores on an agent's card: python tests/benchmarks/shipped.py AGENT [DEVICE [WIDTH ...]]"""

import sys
from pathlib import Path

from slide_agents import evaluate, load
from slide_agents.evaluation import standard_boards

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
PUBLISHED = {(4, 4): "korf100.txt", (5, 5): "korf_felner50.txt"}


def main(name, device="cpu", *widths):
    agent = load(name, device)
    sets = {"all": {"boards": "all"}} if agent.shape == (3, 3) else {"standard": {}}
    if agent.shape in PUBLISHED:
        path = DATA / PUBLISHED[agent.shape]
        if path.exists():
            sets[path.name] = {"boards": path, "goal": "blank-first"}
        else:
            print(f"Skipping {path.name}, which is not in ../shared/data", file=sys.stderr)
    if agent.spec.network == "local":
        sets = {name: {"boards": DATA / name, "goal": "blank-first"} for name in PUBLISHED.values()}
        sets = sets if DATA.exists() else {}
        sets |= {f"{n}x{n}": {"boards": standard_boards(n)[:20]} for n in (6, 7, 8, 10)}
    if name == "any-size-ppo":
        sizes = (3, 4, 5, 6, 8, 10, 15, (3, 12), (2, 15))
        sets = {size: {"boards": standard_boards(size)[:200]} for size in sizes}
    for label, boards in sets.items():
        for width in map(int, widths or (1, 16, 256)):
            report = evaluate(agent, beam_width=width, name=name, **boards)
            print(label, report.table(by_distance=False), sep=": ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
