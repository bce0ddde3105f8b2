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
from slide_env.env.attributes import Attributes
from slide_env.env.config import METADATA, EnvConfig, reset_options
from slide_env.env.rewards import make_rewards
from slide_env.env.starts import Depth, playable_tiles
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64, as_generator
from slide_env.rules import NO_MOVE, Action, Shape, Size, as_action

_USUAL_ACTION_TYPES = frozenset({np.int64, np.int32, Action})


class _Tables:
    """The rules as lists, which Python indexes several times faster than arrays."""

    def __init__(self, shape: Shape, mask_undo: bool, reward: str, goal: Goal) -> None:
        self._key = (shape, mask_undo, reward, goal)
        self.sources: list[list[int]] = rules.source_cells(shape).tolist()
        self.distances: list[list[int]] = goal.distances.tolist()
        self.potential: list[list[int]] = make_rewards(reward, goal, 0).potential.tolist()
        masks = rules.move_masks(shape, mask_undo).astype(np.int8)
        self.masks: list[list[NDArray[np.int8]]] = [list(by_last) for by_last in masks]

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies of an env share its tables: a tree search makes thousands.
        return _shared_tables, self._key


@lru_cache(maxsize=64)
def _shared_tables(shape: Shape, mask_undo: bool, reward: str, goal: Goal | None = None) -> _Tables:
    return _Tables(shape, mask_undo, reward, as_goal(goal, shape))  # older pickles give no goal


class SlidePuzzleEnv(Attributes, gymnasium.Env[NDArray[Any], Any]):
    """Slide the tiles into the goal's order, by default `1, 2, ..., 0`, where 0 is the blank.

    Actions name the way a tile slides: 0 UP, 1 DOWN, 2 LEFT, 3 RIGHT. An invalid move leaves the
    board alone and costs a step. Solved is `terminated`; out of steps and unsolved is `truncated`.
    `info` holds `action_mask`, `is_success`, `invalid_move`, `manhattan` and `scramble_depth`.

    Each argument is also an attribute. `scramble_depth`, `max_steps` and `render_mode` can be set.

    Keyword Args:
        size: A side or `(rows, cols)`, each from 2 to 15. Default 3.
        goal: `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.
        scramble_depth: The length of a walk from the goal, a `(low, high)` range of lengths, or
            `"uniform"` for any solvable, unsolved board. Default `(1, 20)`.
        exact_depth: The depth is the optimal solution's length, not the walk's.
        start_boards: Boards, or a file of them, to draw every start from instead.
        observation: `"tiles"` (flat int32), `"onehot"` (flat float32) or `"pixels"` (uint8 image).
        image: For pixels: a picture, or a list or folder of them, to cut up in place of numbers.
        image_size: For pixels: a side or `(height, width)`. Default 84.
        reward: `"step"` (-1 a step), `"sparse"` (1 on solving), or `"manhattan"` or `"misplaced"`
            (-1 plus the fall in that measure).
        invalid_penalty: Subtracted as well when a move is invalid.
        mask_undo: Leave the opposite of the last move out of the mask. An undo still moves.
        max_steps: The step limit. Default `2 * cells * (rows + cols)`.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
    """

    metadata = METADATA

    def __init__(
        self,
        *,
        size: Size = 3,
        goal: Any = None,
        scramble_depth: Depth = (1, 20),
        exact_depth: bool = False,
        start_boards: Any = None,
        observation: str = "tiles",
        image: Any = None,
        image_size: int | tuple[int, int] | None = None,
        reward: str = "step",
        invalid_penalty: float = 0.0,
        mask_undo: bool = False,
        max_steps: int | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        """The arguments are described in the class's docstring. Any other is refused by name."""
        self.config = config = EnvConfig.from_locals(locals())
        self.metadata = dict(METADATA)  # some versions of SyncVectorEnv write to it
        self.observation_space = config.observer.space()
        self.action_space = gymnasium.spaces.Discrete(4)
        self._renderer = config.make_renderer()
        self._observe = config.observer.one
        self._tables = _shared_tables(config.shape, config.mask_undo, config.reward, config.goal)
        self._each_step, self._on_solving, self._invalid_penalty, _ = config.rewards

        self._stream: SplitMix64 | None = None
        self._cells = array("i", range(config.cells))
        self._share_cells()
        self._blank = -1
        self._last = NO_MOVE
        self._steps = self._manhattan = self._depth = self._picture = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start an episode. `options` may hold a `board` or a `scramble_depth`, for it alone."""
        config, given = self.config, reset_options(options)
        starts, tiles, depth = config.starts, None, 0
        if seed is not None:
            seed = whole_number("seed", seed, 0)
        if "board" in given:
            tiles = playable_tiles(config.goal, [given["board"]], "board")[0].tolist()
        elif "scramble_depth" in given:
            starts = config.starts_at(given["scramble_depth"])

        super().reset(seed=seed)
        if seed is not None:
            self._stream = SplitMix64(seed)
        elif self._stream is None:
            self._stream = SplitMix64(int(self.np_random.integers(1 << 63)))
        if tiles is None:
            tiles, depth = starts.draw(config.goal, self._stream)
        if config.picture_count > 1:
            self._picture = self._stream.below(config.picture_count)

        self._cells[:] = array("i", tiles)
        self._blank, self._last, self._steps, self._depth = tiles.index(0), NO_MOVE, 0, depth
        distances = self._tables.distances
        self._manhattan = sum(distances[tile][cell] for cell, tile in enumerate(tiles))
        return self._observe(self._tiles, self._picture), self._report(False)

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        if type(action) is not int or not 0 <= action <= 3:
            usual = type(action) in _USUAL_ACTION_TYPES and 0 <= int(action) <= 3
            action = int(action if usual else as_action(action))
        blank, cells, tables = self._blank, self._cells, self._tables
        if blank < 0:
            raise ResetNeeded("call reset() before step()")
        source = tables.sources[blank][action]
        if source < 0:
            reward = self._each_step - self._invalid_penalty
        else:
            cells[blank] = tile = cells[source]
            cells[source] = 0
            self._blank, self._last = source, action
            distance, potential = tables.distances[tile], tables.potential[tile]
            self._manhattan += distance[blank] - distance[source]
            reward = self._each_step + (potential[source] - potential[blank])
        self._steps += 1
        solved = self._manhattan == 0
        if solved:
            reward += self._on_solving
        truncated = self._steps >= self.config.max_steps and not solved
        observation = self._observe(self._tiles, self._picture)
        return observation, reward, solved, truncated, self._report(source < 0)

    def _report(self, invalid_move: bool) -> dict[str, Any]:
        """The info after a reset or a step, which is also when a window redraws."""
        if self.config.render_mode == "human":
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
        self._require_reset("reading the board")
        return Board._unchecked(self._tiles.tolist(), self.config.shape)

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator, and it decides the next scrambles, until `reset` is given a seed."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._stream = as_generator(value), -1, None

    def render(self) -> Any:
        if self._renderer is None:
            gymnasium.logger.warn("render() shows nothing unless the env has a render_mode")
            return None
        self._require_reset("render()")
        return self._renderer.render(self._tiles.astype(np.uint8), self._picture)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._share_cells()

    def _share_cells(self) -> None:
        """One memory for two uses: `_cells` is quick to change, and `_tiles` to observe."""
        self._tiles = np.frombuffer(self._cells, np.int32)

    def _require_reset(self, doing: str) -> None:
        if self._blank < 0:
            raise ResetNeeded(f"call reset() before {doing}")
