"""One puzzle as a Gymnasium env, in plain Python: one board is too small for a kernel to pay."""

from array import array
from functools import lru_cache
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


@lru_cache(maxsize=64)
class _Tables:
    """The rules as lists, which Python indexes several times faster than arrays."""

    def __init__(self, goal: Goal, mask_undo: bool, reward: str, invalid_penalty: float) -> None:
        rewards = make_rewards(reward, goal, invalid_penalty)
        self.each_step, self.on_solving, self.invalid_penalty, self.farthest = rewards[:4]
        self.blank_distances: list[int] = rewards.blank_distances.tolist()
        self.potential: list[list[int]] = rewards.potential.tolist()
        self.sources: list[list[int]] = rules.source_cells(goal.shape).tolist()
        self.distances: list[list[int]] = goal.distances.tolist()
        masks = rules.move_masks(goal.shape, mask_undo).astype(np.int8)
        self.masks: list[list[NDArray[np.int8]]] = [list(by_last) for by_last in masks]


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
        """Make what `step` needs for speed. A pickle leaves these three out."""
        config = self._config
        self._tables = _Tables(config.goal, config.mask_undo, config.reward, config.invalid_penalty)
        self._observe = config.observer.one
        # One memory for two uses: `_cells` is quick to change, and `_tiles` to observe.
        self._tiles = np.frombuffer(self._cells, np.int32)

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

        self._cells[:] = array("i", tiles)
        self._blank, self._last, self._steps = tiles.index(0), NO_MOVE, 0
        distances = self._tables.distances
        self._manhattan = sum(distances[tile][cell] for cell, tile in enumerate(tiles))
        return self._observe(self._tiles, self._picture), self._report(False)

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        """Slide a tile. Returns the observation, reward, `terminated`, `truncated` and `info`."""
        if type(action) is not int or not 0 <= action <= 3:
            usual = type(action) in _USUAL_ACTION_TYPES and 0 <= int(action) <= 3
            action = int(action if usual else as_action(action))
        blank, cells, tables = self._blank, self._cells, self._tables
        if blank < 0:
            raise ResetNeeded("call reset() before step()")
        source = tables.sources[blank][action]
        if source < 0:
            reward = tables.each_step - tables.invalid_penalty
        else:
            cells[blank] = tile = cells[source]
            cells[source] = 0
            self._blank, self._last = source, action
            distance, potential = tables.distances[tile], tables.potential[tile]
            self._manhattan += distance[blank] - distance[source]
            reward = tables.each_step + (potential[source] - potential[blank])
            if tables.farthest:
                reward -= (self._manhattan + tables.blank_distances[source]) / tables.farthest
        self._steps += 1
        solved = self._manhattan == 0
        if solved:
            reward += tables.on_solving
        config = self._config
        truncated = self._steps >= config.max_steps and not solved
        if config.max_distance and config.is_beyond(self._tiles):
            truncated = True
        observation = self._observe(self._tiles, self._picture)
        return observation, reward, solved, truncated, self._report(source < 0)

    def _report(self, invalid_move: bool) -> dict[str, Any]:
        """The info after a reset or a step, which is also when a window redraws."""
        if self._config.render_mode == "human":
            self.render()
        return {
            "action_mask": self._tables.masks[self._blank][self._last].copy(),
            "is_success": self._manhattan == 0,
            "invalid_move": invalid_move,
            "manhattan": self._manhattan,
            "scramble_depth": self._depth,
        }

    def action_masks(self) -> NDArray[np.bool_]:
        """Which of the four actions are allowed now, as sb3-contrib asks for them."""
        self._require_reset("action_masks()")
        return self._tables.masks[self._blank][self._last].astype(np.bool_)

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
        return {k: v for k, v in vars(self).items() if k not in ("_tables", "_observe", "_tiles")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._derive()

    def _require_reset(self, doing: str) -> None:
        if self._blank < 0:
            raise ResetNeeded(f"call reset() before {doing}")
