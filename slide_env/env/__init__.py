"""The single and the batched env, with their starts, rewards and observations."""

from collections.abc import Callable
from typing import Any

import lazy_loader

UPGRADES: list[Callable[[dict[str, Any]], dict[str, Any]]] = []
"""An env's pickled attributes pass through these as it loads. `migrations` adds to the list."""

# The vector env loads numba, so each name loads on first use.
_NAMES = {"single": ["SlidePuzzleEnv"], "vector": ["SlidePuzzleVectorEnv"]}
_NAMES["arguments"] = ["EnvArguments"]
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_NAMES)
