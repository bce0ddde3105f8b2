"""Many boards as plain arrays. The vector env, the SB3 env and the trainer all step this."""

import secrets
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from slide_env import rng, rules
from slide_env._utils.checks import is_whole, refuse, require_memory, whole_number
from slide_env.arrays import playable_tiles
from slide_env.compiled import walk_routes
from slide_env.env import kernels
from slide_env.env.attributes import Attributes, fixed
from slide_env.env.config import EnvConfig
from slide_env.env.starts import Depth, Starts, fresh_boards
from slide_env.rules import NO_MOVE, Tiles

MAX_WALK_MOVES = 4_000_000_000
"""The most moves that one reset of a whole batch may walk: some ten seconds."""

_MOVES_A_CALL = 50_000_000


class Step(NamedTuple):
    """What one step did to each board, as new arrays."""

    rewards: NDArray[np.float64]
    solved: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    invalid: NDArray[np.bool_]


class Batch:
    """`count` boards under one config. Nothing resets by itself: the caller says which and when.

    The kernels check no bounds, so this class checks every value that a user gives.
    `name` is what the user calls the count.
    """

    def __init__(self, config: EnvConfig, count: int, name: str = "num_envs") -> None:
        self.config, self._name = config, name
        self.count = count = whole_number(name, count, 1)
        # A batched space copies its bounds for every env, and two steps' results are often alive,
        # each with infos and, in same-step mode, final observations.
        require_memory(name, count, 9 * config.observer.bytes_each + 2 * config.cells + 500)
        self.check_cost(config.starts)
        self.tiles = np.tile(config.goal.tiles, (count, 1))
        self.state = np.zeros((kernels.FIELDS, count), np.int32)
        self.streams = rng.env_seeds(secrets.randbits(64), count)
        self.started = False
        self._boards = self.tiles, self.state, self.streams  # as the kernels take them
        self._sources = rules.source_cells(config.shape)
        self._routes = walk_routes(config.shape, config.goal.blank)
        masks = rules.move_masks(config.shape, config.mask_undo)
        self._packed_masks = masks.view(np.uint32)[..., 0].copy()

    def reset(self, envs: NDArray[np.intp], seed: Any = None, options: Any = None) -> None:
        """Reset `envs` as a user asks. A bad seed or option changes nothing."""
        seed, start = self.check_seed(seed), self.read_options(options, self.count)
        rng.seed_streams(self.streams, seed, envs)
        self.restart(envs, start)

    def restart(self, envs: NDArray[np.intp], start: Starts | Tiles | None = None) -> None:
        """Give each of `envs`, which come from `np.flatnonzero`, its next episode."""
        config = self.config
        if isinstance(start, np.ndarray):
            self.tiles[envs] = start[envs] if len(start) > 1 else start
            self.state[kernels.DEPTH, envs] = 0
        else:
            self._draw(envs, start or config.starts)
        kernels.begin(self._boards, envs, config.goal.distances, NO_MOVE, config.picture_count)
        self.started = True

    def _draw(self, envs: NDArray[np.intp], starts: Starts) -> None:
        goal, boards = self.config.goal, self._boards
        plan, cols = (starts.low, starts.high, starts.pool, starts.offsets), goal.shape[1]
        # Ctrl-C cannot enter a kernel, so a long job goes in parts.
        part = _MOVES_A_CALL // max(starts.high, self.config.cells)
        for first in range(0, len(envs), part):
            kernels.draw(boards, envs[first : first + part], plan, goal.tiles, cols, self._routes)
        if starts.first_fresh <= starts.high:
            depths = self.state[kernels.DEPTH]
            fresh = envs[depths[envs] >= starts.first_fresh]
            if len(fresh):
                seeds = rng.next_of_each(self.streams, fresh)
                self.tiles[fresh] = fresh_boards(goal, depths[fresh], seeds)

    def step(self, actions: Any) -> Step:
        self.require_reset("step()")
        config = self.config
        tables = self._sources, config.goal.distances, config.max_steps, *config.rewards
        rewards, flags = np.empty(self.count), np.empty((3, self.count), np.bool_)
        kernels.step(self._boards, self._check_actions(actions), tables, rewards, flags)
        if config.max_distance:
            flags[1] |= config.is_beyond(self.tiles)
        return Step(rewards, flags[0], flags[1], flags[2])

    def step_within(self, actions: Any) -> Step:
        """`step` for a learner, which takes a value from the last board of a truncated episode.

        A move beyond `max_distance` still truncates, but it is an invalid one: the board stays.
        """
        config = self.config
        if not config.max_distance:
            return self.step(actions)
        tiles, state, step = self.tiles.copy(), self.state.copy(), self.step(actions)
        far = config.is_beyond(self.tiles)
        state[kernels.STEPS] += 1
        self.tiles[far], self.state[:, far], step.invalid[far] = tiles[far], state[:, far], True
        step.rewards[far] = config.rewards.each_step - config.rewards.invalid_penalty
        return step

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

    def frames(self) -> tuple[Any, ...]:
        self.require_reset("render()")
        return self.config.renderer.render_many(self.tiles, self.pictures)

    @property
    def steps(self) -> NDArray[np.int32]:
        """The steps taken in each episode so far."""
        return self.state[kernels.STEPS, :]

    @property
    def pictures(self) -> NDArray[np.int32]:
        return self.state[kernels.PICTURE, :]

    def restore(self, tiles: NDArray[Any], state: NDArray[Any], streams: NDArray[Any]) -> None:
        """Go on from stored arrays, which may come from a stranger's file."""
        tiles = playable_tiles(self.config.goal, tiles, "the stored boards")
        given, own = (tiles, state, streams), self._boards
        fits = (
            [array.shape for array in given] == [array.shape for array in own]
            and all(array.dtype.kind in "iu" for array in given)
            and 0 <= state.min() <= state.max() < 1 << 31
            and state[kernels.LAST].max() <= NO_MOVE
            and state[kernels.PICTURE].max() < self.config.picture_count
            and (state[kernels.BLANK] == tiles.argmin(axis=1)).all()
            and (state[kernels.MANHATTAN] == self.config.goal.manhattan(tiles)).all()
        )
        if not fits:
            raise ValueError("the stored boards in play do not fit this env")
        self.tiles[:], self.state[:], self.streams[:] = tiles, state, streams
        self.started = True

    def require_reset(self, doing: str) -> None:
        if not self.started:
            raise ResetNeeded(f"call reset() before {doing}")

    def read_options(self, options: Any, count: int) -> Starts | Tiles:
        start = self.config.read_options(options, count)
        return self.check_cost(start) if isinstance(start, Starts) else start

    def check_seed(self, seed: Any) -> Any:
        if seed is None or is_whole(seed):
            return None if seed is None else whole_number("seed", seed, 0)
        seeds = seed.tolist() if isinstance(seed, np.ndarray) else seed
        if not isinstance(seeds, list | tuple | range) or len(seeds) != self.count:
            raise refuse("seed", f"a whole number, or a list of {self.count:,} of them", seed)
        return [None if own is None else whole_number("each seed", own, 0) for own in seeds]

    def check_cost(self, starts: Starts) -> Starts:
        moves = 0 if len(starts.offsets) else self.count * (starts.low + starts.high) // 2
        if moves > MAX_WALK_MOVES:
            raise ValueError(
                f"{self._name}={self.count:,} at this scramble_depth would walk {moves:,} moves at "
                f"each reset, and the limit is {MAX_WALK_MOVES:,}: lower one, or use 'uniform'"
            )
        return starts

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


class BatchAttributes(Attributes):
    """The base of the vector env and the SB3 env, which are two interfaces to a `Batch`."""

    batch: Batch
    num_envs = fixed("num_envs", "batch.count")

    def action_masks(self) -> NDArray[np.bool_]:
        """`(num_envs, 4)` bools: the allowed actions."""
        self.batch.require_reset("action_masks()")
        return self.batch.masks()

    def set_scramble_depth(self, depth: Depth) -> None:
        """Scramble every later episode to this depth."""
        self._config.starts = self.batch.check_cost(self._config.lasting_starts_at(depth))

    def _follow(self, generator: np.random.Generator) -> None:
        self.batch.streams[:] = generator.integers(1 << 63, size=self.batch.count)

    def _observe(self) -> NDArray[Any]:
        """The observations after a reset or a step, which is also when a window redraws."""
        if self._config.render_mode == "human":
            self.batch.frames()
        return self.batch.observe()

    def __getstate__(self) -> dict[str, Any]:
        names = ("tiles", "state", "streams", "started")
        return vars(self) | {"batch": {name: getattr(self.batch, name) for name in names}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        stored = vars(self)["batch"]
        self.batch = batch = Batch(self._config, len(stored["tiles"]))
        batch.tiles[:], batch.state[:] = stored["tiles"], stored["state"]
        batch.streams[:], batch.started = stored["streams"], stored["started"]
