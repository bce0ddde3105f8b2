"""The sliding-tile puzzle: its rules, an optimal solver, and Gymnasium environments.

Importing this package registers the ids. It loads neither torch nor numba: the public names are
listed in `__init__.pyi`, and each loads on first use.
"""

from typing import Any

import gymnasium
import lazy_loader

from slide_env import migrations

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _register(env_id: str, **defaults: Any) -> None:
    # The env enforces its own call order, so gym.make adds no wrapper to pay for at each step.
    gymnasium.register(
        env_id,
        entry_point="slide_env.env:SlidePuzzleEnv",
        vector_entry_point="slide_env.env:SlidePuzzleVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
        kwargs=defaults,
    )


migrations.register()
_register("SlidePuzzle-v0")
_register(
    "SlidePuzzle-SPGym-v0",
    scramble_depth="uniform",
    observation="pixels",
    image_fit="spgym",
    reward="spgym",
    max_steps=1000,
)
for _side in (3, 4, 5):
    _register(f"SlidePuzzle-{_side}x{_side}-v0", size=_side, scramble_depth="uniform")
gymnasium.register(
    "SlidePuzzle-Tabular-v0",
    entry_point="slide_env.tabular:TabularEnv",
    order_enforce=False,
    disable_env_checker=True,
)
