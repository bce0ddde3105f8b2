"""Many boards as plain arrays. The vector env, the SB3 env and the trainer all step this."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import is_whole, refuse, whole_number
from slide_env._utils.limits import require_memory
from slide_env.env import kernels
from slide_env.env.config import EnvConfig
from slide_env.env.starts import Depth, Starts, is_one_board, playable_tiles
from slide_env.rng import seed_streams
from slide_env.rules import NO_MOVE
from slide_env.scrambling import rolled_moves

MAX_WALK_MOVES = 4_000_000_000
"""The most moves that one reset of a whole batch may walk: some ten seconds."""

_MOVES_A_CALL = 50_000_000


class Step(NamedTuple):
    """What one step did to each board, as fresh arrays."""

    rewards: NDArray[np.float64]
    solved: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    invalid: NDArray[np.bool_]


class Batch:
    """`count` boards under one config. Nothing resets by itself: the caller says which and when.

    This class stands between users' values and the kernels, so each method checks first.
    """

    def __init__(self, config: EnvConfig, count: int, name: str = "num_envs") -> None:
        self.config, self._name = config, name
        self.count = count = whole_number(name, count, 1)
        # A batched space copies its bounds for every env, and two steps' results are often alive,
        # each with infos and, in same-step mode, final observations.
        require_memory(name, count, 9 * config.observer.bytes_each + 2 * config.cells + 500)
        self._check_cost(config.starts)
        self.tiles = np.tile(config.goal.tiles, (count, 1))
        self.state = np.zeros((kernels.FIELDS, count), np.int32)
        self.streams = np.zeros(count, np.uint64)
        self.started = False
        seed_streams(self.streams, secrets.randbits(64), np.arange(count))
        # Writable copies: numba compiles anew for read-only arrays, which unpickling also undoes.
        self._sources = rules.source_cells(config.shape).copy()
        self._goal, self._distances = config.goal.tiles.copy(), config.goal.distances.copy()
        moves = rolled_moves(config.shape)
        self._routes = kernels.walk_routes(moves, self._sources, config.goal.blank)
        masks = rules.move_masks(config.shape, config.mask_undo)
        self._packed_masks = masks.view(np.uint32)[..., 0].copy()

    def reset(
        self, envs: NDArray[np.intp], seed: Any = None, options: Mapping[str, Any] | None = None
    ) -> None:
        """Reset `envs` as a user asks. Env `i` takes seed `seed + i`, or `seed[i]` from a list."""
        seed, start = self._check_seed(seed), self.check_options(options or {})
        seed_streams(self.streams, seed, envs)
        if start is None or isinstance(start, Starts):
            self.restart(envs, start)
        else:
            self.tiles[envs] = start[envs] if len(start) > 1 else start
            self.state[kernels.DEPTH, envs] = 0
            self._begin(envs)
        self.started = True

    def check_options(self, options: Mapping[str, Any]) -> Starts | NDArray[np.uint8] | None:
        """Where `reset`'s options say to start: other starts, one or `count` boards, or None."""
        if "board" in options:
            return self._check_boards(options["board"])
        if "scramble_depth" in options:
            return self._check_cost(self.config.starts_at(options["scramble_depth"]))
        return None

    def restart(self, envs: NDArray[np.intp], starts: Starts | None = None) -> None:
        """Give each of `envs`, which come from `np.flatnonzero`, its next episode."""
        starts = starts or self.config.starts
        # Ctrl-C cannot enter a kernel, so a long job goes in parts.
        part = _MOVES_A_CALL // max(starts.high, self.config.cells)
        for first in range(0, len(envs), part):
            kernels.draw(
                self.tiles, self.state, self.streams, envs[first : first + part],
                starts.low, starts.high, starts.pool, starts.offsets,
                self._goal, self.config.shape[1], self._routes,
            )  # fmt: skip
        self._begin(envs)

    def step(self, actions: Any) -> Step:
        actions = self._check_actions(actions)
        rewards, flags = np.empty(self.count), np.empty((3, self.count), np.bool_)
        kernels.step(
            self.tiles, self.state, actions, self._sources, self._distances,
            *self.config.rewards, self.config.max_steps, rewards, flags,
        )  # fmt: skip
        return Step(rewards, flags[0], flags[1], flags[2])

    def observe(self, envs: NDArray[np.intp] | slice = slice(None)) -> NDArray[Any]:
        return self.config.observer.many(self.tiles[envs], self.pictures[envs])

    def masks(self) -> NDArray[np.bool_]:
        """`(N, 4)`: the allowed actions."""
        masks = np.empty((self.count, 4), np.bool_)
        kernels.look_up_masks(self.state, self._packed_masks, masks.view(np.uint32).ravel())
        return masks

    def info(self, invalid: NDArray[np.bool_] | None = None) -> dict[str, NDArray[Any]]:
        """The single env's info, with an array for each key."""
        manhattan = self.state[kernels.MANHATTAN]
        return {
            "action_mask": self.masks().view(np.int8),
            "is_success": manhattan == 0,
            "invalid_move": np.zeros(self.count, np.bool_) if invalid is None else invalid,
            "manhattan": manhattan.astype(np.int64),
            "scramble_depth": self.state[kernels.DEPTH].astype(np.int64),
        }

    @property
    def steps(self) -> NDArray[np.int32]:
        """The steps taken in each episode so far."""
        return self.state[kernels.STEPS, :]

    @property
    def pictures(self) -> NDArray[np.int32]:
        return self.state[kernels.PICTURE, :]

    def set_scramble_depth(self, depth: Depth) -> None:
        self.config.starts = self._check_cost(self.config.lasting_starts_at(depth))

    def restore(self, tiles: NDArray[Any], state: NDArray[Any], streams: NDArray[Any]) -> None:
        """Go on from stored arrays, which may come from a stranger's file."""
        tiles = playable_tiles(self.config.goal, tiles, "the stored boards")
        shapes = (tiles.shape, state.shape, streams.shape)
        if shapes != (self.tiles.shape, self.state.shape, self.streams.shape) or not (
            {state.dtype.kind, streams.dtype.kind} <= {"i", "u"}
            and 0 <= state.min() <= state.max() < 1 << 31
            and state[kernels.LAST].max() <= NO_MOVE
            and state[kernels.PICTURE].max() < self.config.picture_count
            and (state[kernels.BLANK] == tiles.argmin(axis=1)).all()
            and (state[kernels.MANHATTAN] == self.config.goal.manhattan(tiles)).all()
        ):
            raise ValueError("the stored boards in play do not fit this env")
        self.tiles[:], self.state[:], self.streams[:] = tiles, state, streams
        self.started = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _goal=state["config"].goal.tiles.copy())  # older pickles lack it

    def _begin(self, envs: NDArray[np.intp]) -> None:
        pictures = self.config.picture_count
        kernels.begin(
            self.tiles, self.state, self.streams, envs, self._distances, NO_MOVE, pictures
        )

    def _check_seed(self, seed: Any) -> int | list[int | None] | None:
        if seed is None or is_whole(seed):
            return None if seed is None else whole_number("seed", seed, 0)
        seeds = seed.tolist() if isinstance(seed, np.ndarray) else seed
        if not isinstance(seeds, list | tuple) or len(seeds) != self.count:
            raise refuse("seed", f"a whole number, or a list of {self.count:,} of them", seed)
        return [None if own is None else whole_number("each seed", own, 0) for own in seeds]

    def _check_boards(self, value: Any) -> NDArray[np.uint8]:
        goal = self.config.goal
        if is_one_board(goal.shape, value):
            return playable_tiles(goal, [value], "board")
        if len(value) != self.count:
            raise ValueError(f"board must be one board or {self.count:,}, not {len(value):,}")
        return playable_tiles(goal, value, "board")

    def _check_actions(self, actions: Any) -> NDArray[np.uint64]:
        try:
            array = np.asarray(actions)
        except (TypeError, ValueError, RuntimeError):  # ragged, or a tensor NumPy cannot read
            array = np.empty(0)
        if array.shape != (self.count,) or array.dtype.kind not in "iu":
            raise refuse("actions", f"{self.count:,} whole numbers from 0 to 3", actions)
        # A copy of our own: one type for numba to compile, and no other thread can change it.
        wide = array.astype(np.uint64)
        if np.bitwise_or.reduce(wide) > 3:
            env = (wide > 3).argmax()
            rules.as_action(array.item(env), f"actions[{env}]")
        return wide

    def _check_cost(self, starts: Starts) -> Starts:
        moves = 0 if len(starts.pool) else self.count * (starts.low + starts.high) // 2
        if moves > MAX_WALK_MOVES:
            raise ValueError(
                f"{self._name}={self.count:,} at this scramble_depth would walk {moves:,} moves at "
                f"each reset, and the limit is {MAX_WALK_MOVES:,}: lower one, or use 'uniform'"
            )
        return starts
