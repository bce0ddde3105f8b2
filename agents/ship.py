"""Ship a run's agent for its size and algorithm, in half precision: python agents/ship.py RUN"""

import sys

from slide_agents import load, storage
from slide_env.rules import shape_name

if __name__ == "__main__":
    agent = load(sys.argv[1])
    folder = storage.SHIPPED_FOLDER / (shape_name(agent.shape) + "-vi" * (agent._spec.algo == "vi"))
    folder.mkdir(exist_ok=True)
    weights = {name: tensor.half() for name, tensor in agent._actor_critic.state_dict().items()}
    spec = agent._spec.for_folder(folder)
    # However its training episodes were cut, a shipped agent plays whole ones from any board.
    spec["env_kwargs"].pop("max_steps", None)
    spec["env_kwargs"]["scramble_depth"] = "uniform"
    storage.write_tensors(folder / storage.WEIGHTS, weights, {"spec": spec, "steps": agent._steps})
    print(f"Wrote {folder / storage.WEIGHTS}. Score it, and rewrite the card beside it.")
