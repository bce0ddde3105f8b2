"""Boards of several sizes at once, for value iteration, with easy starts among the hard ones."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from slide_agents.envs.batch_env import BatchEnv
from slide_agents.storage import prefixed, under
from slide_env import rules
from slide_env._utils.jit import kernel
from slide_env.env.batch import Batch
from slide_env.env.config import EnvConfig
from slide_env.env.kernels import MANHATTAN, Array, below

_PATIENCE = 64  # an episode may take this many steps, and one for each cell, with no progress


class MixedEnv:
    """`count` boards of each config. The trainer steps `batches`, and calls `renew` in between.

    Under `has_easy_starts`, three in four uniform starts are replaced by scrambles of a block
    around the blank's home. That takes the place of a curriculum, which would need stages for each
    size. It also shows the endings of large boards, which few whole episodes reach.
    """

    def __init__(self, configs: Sequence[EnvConfig], count: int, has_easy_starts: bool) -> None:
        self._envs = [BatchEnv(config, count, torch.device("cpu")) for config in configs]
        self.batches = [env.batch for env in self._envs]
        self._has_easy_starts = has_easy_starts
        # For each episode: its lowest Manhattan distance, and the step at which it had that.
        self._records = np.zeros((len(configs), 2, count), np.int64)

    def reset(self, seed: int) -> None:
        for part, env in enumerate(self._envs):
            env.reset(seed + part * env.batch.count)
            self.replace(env.batch, np.arange(env.batch.count))

    def renew(self) -> None:
        """Replace the episodes that have ended, and those that are stuck."""
        for batch, record in zip(self.batches, self._records, strict=True):
            manhattan = batch.state[MANHATTAN]
            np.copyto(record, [manhattan, batch.steps], where=manhattan < record[0])
            stuck_at = record[1] + _PATIENCE + batch.config.cells
            is_over = batch.steps >= np.minimum(stuck_at, batch.config.max_steps)
            self.replace(batch, np.flatnonzero(is_over | (manhattan == 0)))

    def replace(self, batch: Batch, envs: Array) -> None:
        """Give new episodes to these envs of one of `batches`."""
        config, goal = batch.config, batch.config.goal
        batch.restart(envs)
        if self._has_easy_starts and config.scramble_depth == "uniform":
            sources, cols = rules.source_cells(goal.shape), goal.shape[1]
            _scramble_blocks(batch.tiles, batch.streams, envs, goal.tiles, sources, cols)
            batch.restart(envs, batch.tiles)
        record = self._records[self.batches.index(batch)]
        record[:, envs] = batch.state[MANHATTAN, envs], batch.steps[envs]

    def state_dict(self) -> dict[str, Tensor]:
        state = {"records": torch.tensor(self._records)}
        for part, env in enumerate(self._envs):
            state |= prefixed(str(part), env.state_dict())
        return state

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._records[:] = state["records"].numpy()
        for part, env in enumerate(self._envs):
            env.load_state_dict(under(str(part), state))


@kernel
def _scramble_blocks(
    tiles: Array, streams: Array, envs: Array, goal: Array, sources: Array, cols: int
) -> None:
    """A block's side is from 3 up, and its walk takes from one move to enough to shuffle it.

    A third also get two or four swaps, to teach what a few tiles left far from home will cost.
    """
    home, longest = np.argmin(goal), max(cols, len(goal) // cols, 3)
    for env in envs:
        stream, kind = below(streams[env], 4)
        stream, side = below(stream, longest - 2)
        stream, share = below(stream, 1 << 16)
        side, blank, before = side + 3, home, home
        moves, moved = 1 + 8 * side**3 * share**2 // (1 << 32), 0
        for cell in range(len(goal) if kind else 0):
            tiles[env, cell] = goal[cell]
        while kind and (moves > 0 or not moved):
            stream, move = below(stream, 4)
            source = np.int64(sources[blank, move])
            away = max(abs(source // cols - home // cols), abs(source % cols - home % cols))
            if source >= 0 and source != before and away < side:
                tile = tiles[env, source]
                tiles[env, blank], tiles[env, source] = tile, 0
                moved += (tile == goal[source]) - (tile == goal[blank])
                before, blank, moves = blank, source, moves - 1
        stream, pairs = below(stream, 6)
        for _ in range(2 * pairs if kind and pairs < 3 and len(goal) > 9 else 0):
            one = two = 0
            while one == two or not (tiles[env, one] and tiles[env, two]):
                stream, one = below(stream, len(goal))
                stream, two = below(stream, len(goal))
            tiles[env, one], tiles[env, two] = tiles[env, two], tiles[env, one]
        streams[env] = stream
