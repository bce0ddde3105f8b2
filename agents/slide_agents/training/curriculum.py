"""Which boards to train on, and how well the episodes on them go."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_agents._utils.hooks import UserCode, describe
from slide_agents._utils.messages import notice
from slide_agents._utils.option_types import DEPTH
from slide_agents.settings.config import TrainConfig
from slide_agents.training.distributed import Distributed
from slide_env.env.config import EnvConfig
from slide_env.env.starts import Depth, Starts, as_depth
from slide_env.rules import MAX_SIDE, Shape, as_shape
from slide_env.scrambling import MAX_DEPTH

_FIRST_DEPTH, _GROWTH, _FIRST_SIDE = 3, 1.25, 3
_WINDOW = 100  # a rate covers at least so many episodes once there are that many, as in SB3


class Stats(NamedTuple):
    """What a user's curriculum is told before each rollout."""

    steps: int
    """The env steps so far."""
    progress: float
    """The share of the budget that is used, from 0 to 1."""
    depth: Depth
    """The curriculum's last answer. At first it is the run's `scramble_depth`."""
    solve_rate: float
    """Of the latest episodes at this depth. It is NaN until some have had their whole limit."""
    mean_length: float
    """Of the same episodes, solved or not."""


@dataclass
class _State:
    depth: int = 0
    """Our own stage: scrambles of 1 to `depth` moves. At 0, the run's own boards."""
    steps: int = 0
    episodes: int = 0
    solved: int = 0
    """These three count from the stage's last check."""
    chosen_depth: Any = None
    chosen_limit: int | None = None
    """By the user's function or callback, in place of our stages."""
    waiting: Any = ()
    """Row k sums the episodes that began k steps ago and have ended: count, solved and moves."""
    latest: list[int] = field(default_factory=list)
    """The same sums, for the latest episodes that have had their whole step limit."""
    window: list[list[int]] = field(default_factory=list)
    """The parts of `latest`, one for each rollout."""
    side: int = MAX_SIDE
    """While the boards grow, none is longer than this."""


class Curriculum:
    """The one owner of the training envs' sizes, scramble depth and step limit."""

    envs: list[EnvConfig]
    """The config that each part of the mix now follows. All have the same depth."""
    figures: dict[str, float]
    """For the log, about the last rollout."""

    def __init__(
        self, config: TrainConfig, env_for: Callable[[Shape], EnvConfig], distributed: Distributed
    ) -> None:
        self._config, self._env_for, self._distributed = config, env_for, distributed
        self._shapes = config.sizes or [as_shape(config.size)]
        self._made: dict[Shape, tuple[EnvConfig, Starts, int]] = {}
        self.envs = [self._env_of(shape)[0] for shape in self._shapes]
        self._deepest = min(config.curriculum_depth or 0, self.depth or MAX_DEPTH)
        self._state, self._function = _State(), None
        self.restarted = np.zeros((), np.bool_)
        """Which envs began this rollout afresh. Their episodes are not counted."""
        self._applied: Any = None
        self._changed_in_rollout = False
        if not isinstance(config.curriculum, bool):
            self._function = UserCode("curriculum", config.curriculum)
            self._state.chosen_depth = config.scramble_depth
        elif config.curriculum:
            self._state.depth = min(_FIRST_DEPTH, self._deepest)
        self._longest = max(map(max, self._shapes))
        self._state.side = min(_FIRST_SIDE, self._longest) if config.grow else MAX_SIDE
        self._follow_state()
        self.figures = self._setting()

    @property
    def depth(self) -> int:
        """The largest scramble depth in use, or 0 for uniform or given boards."""
        return self.envs[0].starts.high

    @property
    def restart_share(self) -> float:
        """Whole episodes spend most of their steps near the goal, so some envs restart early."""
        is_uniform = self._config.start_boards is None and not self.depth
        return self._config.restart_share if is_uniform else 0

    @property
    def stage(self) -> str:
        """How far our own stages have come. It is empty once there is none."""
        state = self._state
        if state.depth:
            return f"a scramble depth of {state.depth}"
        return f"boards with a side of {state.side}" if state.side < self._longest else ""

    def before_rollout(self, steps: int, progress: float) -> None:
        if self._function is not None:
            count, solved, moves = self._state.latest or (math.nan, math.nan, math.nan)
            depth = as_depth(self._state.chosen_depth)
            answer = self._function(Stats(steps, progress, depth, solved / count, moves / count))
            try:
                self._state.chosen_depth = DEPTH.check("scramble_depth", answer)
                self._follow_state()
            except ValueError as error:
                raise self._function.returned(describe(answer), f"a depth: {error}") from None
        self._changed_in_rollout = False

    def count_from_reset(self) -> None:
        self._state.waiting = [[0, 0, 0]]

    def record(self, lengths: NDArray[Any], solved: NDArray[np.bool_]) -> None:
        """Count a rollout. Both arrays are `(steps, envs)`. A length is 0 unless an episode ended.

        A success ends early and a failure only at the step limit, so the episodes that have ended
        are an unfair sample. An episode counts only once its whole limit has passed.
        """
        state, n_steps, limit = self._state, len(lengths), max(env.max_steps for env in self.envs)
        step, env = np.nonzero(lengths * ~self.restarted)
        moves, is_solved = lengths[step, env], solved[step, env]
        # The extra last row takes the episodes that began at another depth.
        sums = np.zeros((n_steps + len(state.waiting) + 1, 3), np.int64)
        age = np.minimum(n_steps - 1 - step + moves, len(sums) - 1)
        np.add.at(sums, age, np.stack([np.ones_like(moves), is_solved, moves], axis=1))
        if self._distributed.world_size > 1:
            sums[:] = np.reshape(self._distributed.all_reduce(sums.ravel().tolist()), (-1, 3))
        ended = sums.sum(axis=0).tolist()

        if not self._changed_in_rollout:
            waiting = sums[:-1]
            waiting[n_steps:] += np.array(state.waiting, int).reshape(-1, 3)
            state.waiting = waiting[:limit]
            if (due := waiting[limit:].sum(axis=0)).any():
                state.window.append(due.tolist())
                while sum(count for count, *_ in state.window[1:]) >= _WINDOW:
                    del state.window[0]
                state.latest = np.sum(state.window, axis=0).tolist()
        self.figures = self._setting() | {"rollout/episodes": ended[0]}
        if state.latest:
            self.figures["rollout/success_rate"] = state.latest[1] / state.latest[0]
            self.figures["rollout/ep_len_mean"] = state.latest[2] / state.latest[0]
        if self.stage:
            self._check_stage(n_steps, limit, *ended[:2])

    def _check_stage(self, steps: int, limit: int, episodes: int, solved: int) -> None:
        """Once in each step limit, move on if enough of the episodes that ended were solved."""
        state = self._state
        state.steps += steps
        state.episodes += episodes
        state.solved += solved
        if state.steps < limit:
            return
        if state.solved >= self._config.curriculum_threshold * state.episodes:
            state.side += not state.depth
            deeper = min(math.ceil(state.depth * _GROWTH), self._deepest)
            state.depth = deeper if state.depth < self._deepest else 0
            self._follow_state()
        state.steps = state.episodes = state.solved = 0

    def set_scramble_depth(self, depth: Depth) -> None:
        """A callback takes over from our stages."""
        if self._function is not None:
            raise ValueError(f"a callback cannot set scramble_depth: {self._function.label} does")
        self.envs[0].lasting_starts_at(depth)
        if self.stage:
            notice("a callback has set scramble_depth, so the built-in curriculum stops")
        self._state.depth, self._state.chosen_depth = 0, as_depth(depth)
        self._state.side = max(self._state.side, self._longest)
        self._follow_state()

    def set_max_steps(self, max_steps: int | None) -> None:
        self.envs[-1].max_steps = max_steps
        self._state.chosen_limit = self.envs[-1].max_steps
        self._follow_state()

    def state_dict(self) -> dict[str, Any]:
        return asdict(self._state) | {"waiting": np.asarray(self._state.waiting).tolist()}

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        self._state = _State(**stored)
        self._set_envs()

    def _setting(self) -> dict[str, float]:
        side = {"curriculum/side": self._state.side} if self._config.grow else {}
        return {"curriculum/depth": self.depth, **side}

    def _env_of(self, shape: Shape) -> tuple[EnvConfig, Starts, int]:
        """The config for this size, with the starts and the step limit that the run ends on."""
        if shape not in self._made:
            env = self._env_for(shape)
            self._made[shape] = env, env.starts, env.max_steps
        return self._made[shape]

    def _follow_state(self) -> None:
        """After a change. The episodes counted so far say nothing of another depth or size."""
        if self._set_envs():
            self._changed_in_rollout = True
            self._state.waiting, self._state.latest, self._state.window = [], [], []

    def _set_envs(self) -> bool:
        """Returns whether their depth or size has changed."""
        state = self._state
        depth = (1, state.depth) if state.depth else state.chosen_depth
        depth = depth and as_depth(depth)  # a checkpoint holds a pair as a list
        is_new, self._applied = (depth, state.side) != self._applied, (depth, state.side)
        # A short step limit lets failures show early, and wastes few steps on them.
        is_short = state.depth or (self._function and self._config.max_steps is None)
        for part, (rows, cols) in enumerate(self._shapes):
            env, starts, limit = self._env_of((min(rows, state.side), min(cols, state.side)))
            if is_new:
                env.starts = starts if depth is None else env.starts_at(depth)
            if is_short and env.starts.high:
                limit = min(2 * env.starts.high + 4, limit)
            env.max_steps, self.envs[part] = state.chosen_limit or limit, env
        return bool(is_new)
