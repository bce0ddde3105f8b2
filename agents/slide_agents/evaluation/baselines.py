"""Two players that have learned nothing. The third baseline is the solver."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.search.greedy import Attempts, play_out
from slide_env import rules
from slide_env.env.config import EnvConfig
from slide_env.rules import Tiles

BASELINES = ("random", "manhattan", "optimal")


def play_randomly(tiles: Tiles, config: EnvConfig, rng: np.random.Generator) -> Attempts:
    """Each move is drawn evenly from those in the mask."""

    def choose(tiles: Tiles, last: Any, masks: NDArray[np.bool_]) -> Any:
        return (rng.random(masks.shape) + masks).argmax(axis=1)

    attempts = play_out(choose, tiles, config, deterministic=False)
    attempts.looped[:] = False  # it passes boards again and again, but is never stuck
    return attempts


def play_nearest_home(tiles: Tiles, config: EnvConfig) -> Attempts:
    """The first move in the mask that lowers the Manhattan distance, or else the first of all."""
    sources, away = rules.source_cells(config.shape), config.goal.distances

    def choose(tiles: Tiles, last: Any, masks: NDArray[np.bool_]) -> Any:
        blank = tiles.argmin(axis=1)
        moving = np.take_along_axis(tiles, sources[blank], axis=1)
        change = away[moving, blank[:, None]] - away[moving, sources[blank]]
        return np.where(masks, change, 2).argmin(axis=1)

    return play_out(choose, tiles, config, deterministic=True)
