"""Make a run's agent the shipped one for its size, in half precision: python agents/ship.py RUN"""

import sys

from slide_agents import storage
from slide_env.rules import shape_name

if __name__ == "__main__":
    tensors, about = storage.read_tensors(storage.locate(sys.argv[1]))
    weights = {name: tensor.half() for name, tensor in storage.under("network", tensors).items()}
    env_kwargs = about["blueprint"]["env_kwargs"]
    # However its training episodes were cut, a shipped agent plays whole ones from any board.
    env_kwargs.pop("max_steps", None)
    env_kwargs["scramble_depth"] = "uniform"
    folder = storage.SHIPPED_FOLDER / shape_name(env_kwargs["size"])
    folder.mkdir(parents=True, exist_ok=True)
    kept = {key: about[key] for key in ("blueprint", "steps")}
    storage.write_tensors(folder / storage.WEIGHTS, storage.prefixed("network", weights), kept)
    print(f"Wrote {folder / storage.WEIGHTS}. Score it, and rewrite the card beside it.")
