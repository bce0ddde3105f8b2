"""From what each earlier format version stored to what this one does.

1. The first.
2. Adds `fold` and `barrier_coef`.
3. Adds `algo`, `recipe`, `network` and hooks, and the run's settings beside the weights.
4. Adds `goal`, `restart_share` and value iteration, whose settings stand beside the weights too.

Old weights' names are mapped by the network that loads them, since a `model.zip` has them too.
"""

from typing import Any

FORMAT_VERSION = 4
_Json = dict[str, Any]


def settings(stored: _Json, version: int) -> _Json:
    """A run's settings. A new one gets the value that does what older runs did, not its default."""
    if version < 2:
        stored = {"fold": False, "barrier_coef": 0.0} | stored
    if version < 3:
        added: _Json = {"algo": "ppo", "recipe": "standard", "network": _network(stored)}
        stored = added | stored | {"device": stored.get("device") or "auto"}
    if version < 4:
        added = {"goal": "blank-last", "td_lambda": None, "temperature": None}
        stored = added | {"restart_share": 0.0} | stored
    return stored


def spec(stored: _Json) -> _Json:
    """An `AgentSpec`'s fields. A `model.zip` holds them with no version."""
    added = {"fold": False, "network": _network(stored["env_kwargs"])}
    return added | {"algo": "ppo", "temperature": None} | stored


def metadata(stored: _Json, version: int) -> _Json:
    """What stands beside the tensors of an agent or a checkpoint."""
    if version >= 3:
        return stored | {"spec": spec(stored["spec"])} if version == 3 else stored
    new = {"spec": spec(stored["blueprint"]), "steps": stored["steps"]}
    if "clock" not in stored:
        return new
    counts = ("episodes", "solved", "moves", "rollouts")
    totals = {k if k in counts else f"train/{k}": v for k, v in stored["tally"].items()}
    if "train/entropy_loss" in totals:
        totals["train/entropy"] = -totals["train/entropy_loss"]
    trainer = {"updates": stored["updates"], "curriculum": stored["stage"], "world": stored["team"]}
    return new | {"seconds": stored["clock"][0], "totals": totals, "trainer": trainer}


def _network(env: _Json) -> str:
    return "cnn" if env.get("observation") == "pixels" else "mlp"
