"""Greedy play on many boards of a small size, asking the network about each board only once.

Playing all 3x3 boards takes four million moves, but they pass through only 181,440 boards.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.search.greedy import Attempts, play_out
from slide_env.env.config import EnvConfig
from slide_env.rules import Tiles
from slide_env.solver import all_boards
from slide_env.solver.arrays import pack

if TYPE_CHECKING:
    from slide_agents.agent import Agent

_UNDERFLOW = 1e-30


class PolicyCache:
    """`play` gives what `agent.play` would, on a size that has a table."""

    def __init__(self, agent: "Agent", config: EnvConfig) -> None:
        self._agent, self._config = agent, config
        self._keys = pack(all_boards(config.shape, goal=config.goal)[0])
        self._probs = np.full((len(self._keys), 4), np.nan, np.float32)

    def play(self, tiles: Tiles) -> Attempts:
        return play_out(self._choose, tiles, self._config, deterministic=True)

    def _choose(self, tiles: Tiles, last: NDArray[np.int64], masks: Any) -> NDArray[np.intp]:
        places = self._keys.searchsorted(pack(tiles))
        new = np.flatnonzero(np.isnan(self._probs[places, 0]))
        if len(new):
            self._probs[places[new]] = self._agent.policy_value(tiles[new])[0]
        probs = self._probs[places]
        if self._config.mask_undo:
            probs[~masks] = 0
            # Where the undo had all of the probability, the others' order was rounded away.
            lost = np.flatnonzero(probs.max(axis=1) < _UNDERFLOW)
            if len(lost):
                probs[lost] = self._agent.policy_value(tiles[lost], last[lost])[0]
        return np.asarray(probs.argmax(axis=1))
