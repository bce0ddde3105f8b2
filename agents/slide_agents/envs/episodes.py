"""The training episodes on one size: where they start, and when one is given up."""

import numpy as np
import torch
from torch import Tensor

from slide_env import rules
from slide_env._utils.jit import kernel
from slide_env.compiled import Array, below
from slide_env.env.batch import Batch
from slide_env.env.config import EnvConfig
from slide_env.env.kernels import MANHATTAN

_DRAWS = 1 << 16


class Episodes:
    """A `Batch` of `count` boards.

    `easy_share` of its uniform starts are scrambles of a block around the blank's home. They need
    no stages, and they show the endings of large boards, which few whole episodes reach. An episode
    is stuck after `patience` steps, and one more for each cell, with no new low in its distance.
    """

    def __init__(
        self, config: EnvConfig, count: int, easy_share: float = 0, patience: int | None = None
    ) -> None:
        self.batch = Batch(config, count, "n_envs")
        self._easy_share, self._patience = easy_share, patience
        # For each episode: its lowest Manhattan distance, and the step at which it had that.
        self._records = np.zeros((2, count), np.int64)

    def follow(self, config: EnvConfig) -> None:
        if config is not self.batch.config:
            streams, self.batch = self.batch.streams, Batch(config, self.batch.count, "n_envs")
            self.batch.streams[:] = streams
            self.replace(np.arange(len(streams)))

    def reset(self, seed: int) -> None:
        envs = np.arange(self.batch.count)
        # A trainer's seeds are hashed already, so two runs do not overlap under `seed + i`.
        self.batch.streams[:] = envs.astype(np.uint64) + np.uint64(seed)
        self.replace(envs)

    def replace(self, envs: Array) -> None:
        """Give these envs new episodes."""
        if not len(envs):
            return
        batch, goal = self.batch, self.batch.config.goal
        batch.restart(envs)
        if self._easy_share and batch.config.scramble_depth == "uniform":
            board = goal.tiles, rules.source_cells(goal.shape), goal.shape[1]
            _scramble_blocks(batch.tiles, batch.streams, envs, *board, self._easy_share)
            batch.restart(envs, batch.tiles)
        if self._patience:
            self._records[:, envs] = batch.state[MANHATTAN, envs], batch.steps[envs]

    def renew(self) -> Array:
        """Replace the episodes that are over or stuck. Returns their lengths, and 0 for others."""
        batch, records = self.batch, self._records
        manhattan, limit = batch.state[MANHATTAN], np.full(batch.count, batch.config.max_steps)
        if self._patience:
            np.copyto(records, [manhattan, batch.steps], where=manhattan < records[0])
            limit = np.minimum(limit, records[1] + self._patience + batch.config.cells)
        lengths = batch.steps * ((batch.steps >= limit) | (manhattan == 0))
        self.replace(np.flatnonzero(lengths))
        return np.asarray(lengths, np.int64)

    def state_dict(self) -> dict[str, Tensor]:
        batch = self.batch
        arrays = {"tiles": batch.tiles, "state": batch.state, "streams": batch.streams.view("i8")}
        arrays |= {"records": self._records} if self._patience else {}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        streams = state["streams"].numpy().view(np.uint64)
        self.batch.restore(state["tiles"].numpy(), state["state"].numpy(), streams)
        if self._patience:
            self._records[:] = state["records"].numpy()


@kernel
def _scramble_blocks(
    tiles: Array, streams: Array, envs: Array, goal: Array, sources: Array, cols: int, share: float
) -> None:
    """A block's side is from 3 up, and its walk takes from one move to enough to shuffle it.

    A third also get two or four swaps, to teach what a few tiles left far from home will cost.
    """
    home, longest = np.argmin(goal), max(cols, len(goal) // cols, 3)
    for env in envs:
        stream, draw = below(streams[env], _DRAWS)
        is_easy = draw >= (1 - share) * _DRAWS
        stream, side = below(stream, longest - 2)
        stream, length = below(stream, 1 << 16)
        side, blank, before = side + 3, home, home
        moves, moved = 1 + 8 * side**3 * length**2 // (1 << 32), 0
        for cell in range(len(goal) if is_easy else 0):
            tiles[env, cell] = goal[cell]
        while is_easy and (moves > 0 or not moved):
            stream, move = below(stream, 4)
            source = np.int64(sources[blank, move])
            away = max(abs(source // cols - home // cols), abs(source % cols - home % cols))
            if source >= 0 and source != before and away < side:
                tile = tiles[env, source]
                tiles[env, blank], tiles[env, source] = tile, 0
                moved += (tile == goal[source]) - (tile == goal[blank])
                before, blank, moves = blank, source, moves - 1
        stream, pairs = below(stream, 6)
        for _ in range(2 * pairs if is_easy and pairs < 3 and len(goal) > 9 else 0):
            one = two = 0
            while one == two or not (tiles[env, one] and tiles[env, two]):
                stream, one = below(stream, len(goal))
                stream, two = below(stream, len(goal))
            tiles[env, one], tiles[env, two] = tiles[env, two], tiles[env, one]
        streams[env] = stream
