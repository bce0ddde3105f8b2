"""PPO agents for the sliding-tile puzzle: train, load, search with and score them.

The names load on first use, so that the command line starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slide_agents.agent import Agent, load
    from slide_agents.evaluation import Report, compare, evaluate
    from slide_agents.training.run import train
    from slide_agents.vec_env import make_vec_env

__all__ = ["Agent", "Report", "compare", "evaluate", "load", "make_vec_env", "train"]

_LAZY = {
    "Agent": "agent",
    "load": "agent",
    "Report": "evaluation",
    "compare": "evaluation",
    "evaluate": "evaluation",
    "train": "training.run",
    "make_vec_env": "vec_env",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _LAZY:
            return getattr(import_module(f"slide_agents.{_LAZY[name]}"), name)
        raise AttributeError(f"module 'slide_agents' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
