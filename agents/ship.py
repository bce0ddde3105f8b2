"""Ship a run's agent under a name, in half precision: python agents/ship.py RUN NAME"""

import sys

import numpy as np

from slide_agents import load
from slide_agents.files import storage
from slide_env.solver import guided

if __name__ == "__main__":
    agent, folder = load(sys.argv[1]), storage.SHIPPED_FOLDER / sys.argv[2]
    folder.mkdir(exist_ok=True)
    stored = storage.under("network", storage.read_tensors(storage.locate(sys.argv[1]))[0])
    weights = storage.prefixed("network", {name: tensor.half() for name, tensor in stored.items()})
    if folder.name == "any-size":  # `solve` needs no torch, so it has a copy of its own
        rows, numbers = (stored[name].half().numpy() for name in ("rows", "numbers"))
        np.savez_compressed(guided.WEIGHTS, rows=rows, numbers=numbers)
    spec = agent.spec.for_folder(folder)
    # However its training episodes were cut, a shipped agent plays whole ones from any board.
    spec["env_kwargs"].pop("max_steps", None)
    spec["env_kwargs"]["scramble_depth"] = "uniform"
    storage.write_tensors(folder / storage.WEIGHTS, weights, {"spec": spec, "steps": agent.steps})
    print(f"Wrote {folder / storage.WEIGHTS}. Score it, and rewrite the card beside it.")
