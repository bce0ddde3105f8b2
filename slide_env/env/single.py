"""One puzzle as a Gymnasium env, in plain Python: one board is too small for a kernel to pay."""

from array import array
from functools import cache, lru_cache
from operator import getitem
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import whole_number
from slide_env.board import Board
from slide_env.env.attributes import METADATA, Attributes, takes_env_arguments
from slide_env.env.config import EnvConfig
from slide_env.env.rewards import make_rewards
from slide_env.env.starts import Starts
from slide_env.goals import Goal
from slide_env.rng import SplitMix64
from slide_env.rules import NO_MOVE, Action, as_action

_USUAL_ACTION_TYPES = frozenset({np.int64, np.int32, Action})
_Masks = list[list[NDArray[np.int8]]]
_DERIVED = ("_moves", "_masks", "_is_plain", "_memory", "_tiles", "_observe")


@lru_cache(maxsize=16)
def _tables(goal: Goal, mask_undo: bool, reward: str, invalid_penalty: float) -> tuple[Any, _Masks]:
    """The rules as lists, which Python indexes several times faster than arrays.

    `moves[blank][action]` holds the cell that slides and whether the move is invalid. Then, by the
    tile in that cell, it holds the change in the Manhattan distance, and the reward.
    `masks[blank][last move]` holds the action mask.
    """
    rewards, sources = make_rewards(reward, goal, invalid_penalty), rules.source_cells(goal.shape)
    blanks, invalid = np.arange(len(sources))[:, None], sources < 0
    sources = np.where(invalid, blanks, sources)  # an invalid move swaps the blank with itself
    changes = goal.distances.T[blanks] - goal.distances.T[sources]
    paid = rewards.potential.T[sources] - rewards.potential.T[blanks] + rewards.each_step
    paid[invalid] -= rewards.invalid_penalty
    parts = zip(sources.tolist(), invalid.tolist(), _listed(changes), _listed(paid), strict=True)
    masks = rules.move_masks(goal.shape, mask_undo).astype(np.int8)
    return [list(zip(*part, strict=True)) for part in parts], list(map(list, masks))


def _listed(table: NDArray[Any]) -> list[Any]:
    """`table.tolist()`, where equal rows share one list. A large board has few that differ."""
    as_list = cache(lambda row: np.frombuffer(row, table.dtype).tolist())
    return [[as_list(row.tobytes()) for row in rows] for rows in table]


class SlidePuzzleEnv(Attributes, gymnasium.Env[NDArray[Any], Any]):
    """Slide the tiles into the goal's order, by default `1, 2, ..., 0`, where 0 is the blank.

    Actions name the way a tile slides: 0 UP, 1 DOWN, 2 LEFT, 3 RIGHT. An invalid move leaves the
    board alone and costs a step. Solved is `terminated`; out of steps and unsolved is `truncated`,
    and so is a board beyond `max_distance`.
    `info` holds `action_mask`, `is_success`, `invalid_move`, `manhattan` and `scramble_depth`.

    The arguments are those of `EnvArguments`. Each is also an attribute.
    Only `scramble_depth`, `max_steps` and `render_mode` can be set later.
    """

    metadata = METADATA

    @takes_env_arguments
    def __init__(self, *, render_mode: str | None = None, **arguments: Any) -> None:
        self._config = config = EnvConfig(render_mode=render_mode, **arguments)
        self.metadata = dict(METADATA)  # some versions of SyncVectorEnv write to it
        self.observation_space = config.observer.space()
        self.action_space = gymnasium.spaces.Discrete(4)
        self._stream: SplitMix64 | None = None
        self._cells = array("i", range(config.cells))
        self._blank, self._last = -1, NO_MOVE  # there is no blank until the first reset
        self._steps = self._manhattan = self._depth = self._picture = 0
        self._derive()

    def _derive(self) -> None:
        """Make what `step` needs for speed. A pickle leaves all of it out."""
        config = self._config
        paid = config.reward, config.invalid_penalty
        self._moves, self._masks = _tables(config.goal, config.mask_undo, *paid)
        self._is_plain = not (config.rewards.farthest or config.max_distance)
        # One memory for two uses: `_memory` is quick to change, and `_tiles` to observe.
        self._memory, self._tiles = memoryview(self._cells), np.frombuffer(self._cells, np.int32)
        self._observe = config.observer.watch(self._tiles, self._picture)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start an episode. `options` may hold a `board` or a `scramble_depth`, for it alone."""
        seed = None if seed is None else whole_number("seed", seed, 0)
        config, start = self._config, self._config.read_options(options, 1)
        super().reset(seed=seed)
        if seed is not None:
            self._stream = SplitMix64(seed)
        elif self._stream is None:
            self._stream = SplitMix64(int(self.np_random.integers(1 << 63)))
        if isinstance(start, Starts):
            tiles, self._depth = start.draw(config.goal, self._stream)
        else:
            tiles, self._depth = start[0].tolist(), 0
        if config.picture_count > 1:
            self._picture = self._stream.below(config.picture_count)
            self._observe = config.observer.watch(self._tiles, self._picture)

        self._cells[:] = array("i", tiles)
        self._blank, self._last, self._steps = tiles.index(0), NO_MOVE, 0
        self._manhattan = sum(map(getitem, config.goal.distances_by_cell, tiles))
        if config.render_mode == "human":
            self.render()
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        """Slide a tile. Returns the observation, reward, `terminated`, `truncated` and `info`."""
        if type(action) is not int or not 0 <= action <= 3:
            usual = type(action) in _USUAL_ACTION_TYPES and 0 <= int(action) <= 3
            action = int(action if usual else as_action(action))
        blank, cells, observe = self._blank, self._memory, self._observe
        if blank < 0:
            raise ResetNeeded("call reset() before step()")
        source, invalid, changes, rewards = self._moves[blank][action]
        cells[blank] = tile = cells[source]
        cells[source] = 0
        if not invalid:
            self._blank, self._last = source, action
        self._manhattan = manhattan = self._manhattan + changes[tile]
        self._steps = steps = self._steps + 1
        info = {  # as `_info` gives it. The call would add a tenth to the time of a step
            "action_mask": self._masks[source][self._last].copy(),
            "is_success": not manhattan,
            "invalid_move": invalid,
            "manhattan": manhattan,
            "scramble_depth": self._depth,
        }
        config = self._config
        if manhattan and steps < config.max_steps and self._is_plain and config.render_mode is None:
            return observe(), rewards[tile], False, False, info

        reward, solved = rewards[tile], not manhattan
        if config.rewards.farthest and not invalid:
            away = manhattan + config.rewards.blank_distances.item(source)
            reward -= away / config.rewards.farthest
        truncated = steps >= config.max_steps and not solved
        if config.max_distance:
            truncated |= config.table.distance(config.table.row(cells)) > config.max_distance
        if config.render_mode == "human":
            self.render()
        return observe(), reward + solved * config.rewards.on_solving, solved, truncated, info

    def _info(self) -> dict[str, Any]:
        return {
            "action_mask": self._masks[self._blank][self._last].copy(),
            "is_success": not self._manhattan,
            "invalid_move": False,
            "manhattan": self._manhattan,
            "scramble_depth": self._depth,
        }

    def action_masks(self) -> NDArray[np.bool_]:
        """Which of the four actions are allowed now, as sb3-contrib asks for them."""
        self._require_reset("action_masks()")
        return self._masks[self._blank][self._last].astype(np.bool_)

    @property
    def board(self) -> Board:
        """The board in play."""
        self._require_reset("reading the board")
        return Board._unchecked(self._tiles.tolist(), self._config.shape)

    def _follow(self, generator: np.random.Generator) -> None:
        self._stream = None  # the next reset seeds it from the generator

    def render(self) -> Any:
        """The board as text or as a frame, or None if it is shown in a window."""
        if not self._can_render():
            return None
        self._require_reset("render()")
        tiles, pictures = self._tiles.astype(np.uint8)[None], np.array([self._picture])
        return self._config.renderer.render_many(tiles, pictures)[0]

    def close(self) -> None:
        """Close the window, if one was opened."""
        self._config.close()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._derive()

    def _require_reset(self, doing: str) -> None:
        if self._blank < 0:
            raise ResetNeeded(f"call reset() before {doing}")
