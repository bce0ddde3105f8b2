"""The single and the batched env, with their starts, rewards and observations."""

import lazy_loader

__getattr__ = lazy_loader.attach(
    __name__, submod_attrs={"single": ["SlidePuzzleEnv", "_shared_tables"]}
)[0]
