"""The single and the batched env, with their starts, rewards and observations."""

import lazy_loader

# The vector env loads numba, so each name loads on first use.
_NAMES = {"single": ["SlidePuzzleEnv"], "vector": ["SlidePuzzleVectorEnv"]}
_NAMES["arguments"] = ["EnvArguments"]
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_NAMES)
