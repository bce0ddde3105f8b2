"""Which boards to deal: short walks, then longer ones, then the run's own; or as the user says."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from slide_agents.hooks import UserCode, describe
from slide_agents.messages import notice
from slide_agents.options import DEPTH
from slide_agents.training.config import TrainConfig
from slide_env.env.config import EnvConfig
from slide_env.env.starts import Depth, as_depth
from slide_env.scrambling import MAX_DEPTH

_FIRST_DEPTH, _GROWTH = 3, 1.25


class Stats(NamedTuple):
    """What a user's curriculum is told before each rollout."""

    steps: int
    progress: float
    """The share of the budget that is used."""
    depth: Depth
    """Its own last answer. At first, the run's `scramble_depth`."""
    solve_rate: float
    """Of the latest rollout in which episodes ended, as is `mean_length`. NaN until then."""
    mean_length: float


@dataclass
class _State:
    depth: int = 0
    """Our own stage: walks of 1 to `depth` moves, or the run's own boards where it is 0."""
    steps: int = 0
    episodes: int = 0
    solved: int = 0
    """These three count the stage so far."""
    chosen_depth: Any = None
    """By the user's function or callback, in place of our stages."""
    chosen_limit: int | None = None
    solve_rate: float = math.nan
    mean_length: float = math.nan


class Curriculum:
    """The one owner of the training env's starts and step limit."""

    def __init__(self, config: TrainConfig, env: EnvConfig) -> None:
        self._config, self._env = config, env
        self._last_starts, self._last_limit = env.starts, env.max_steps
        self._deepest = min(config.curriculum_depth or 0, env.starts.high or MAX_DEPTH)
        self._function: UserCode | None = None
        self._dealt: Any = None
        self._state = _State()
        if not isinstance(config.curriculum, bool):
            self._function = UserCode("curriculum", config.curriculum)
            self._state.chosen_depth = config.scramble_depth
        elif config.curriculum:
            self._state.depth = min(_FIRST_DEPTH, self._deepest)
        self._apply()

    @property
    def stage(self) -> int:
        """The longest walk of our own stage, or 0 once there is none."""
        return self._state.depth

    def before_rollout(self, steps: int, progress: float) -> None:
        if self._function is None:
            return
        state = self._state
        depth = as_depth(state.chosen_depth)
        answer = self._function(Stats(steps, progress, depth, state.solve_rate, state.mean_length))
        try:
            state.chosen_depth = DEPTH.check("scramble_depth", answer)
            self._apply()
        except ValueError as error:
            raise self._function.returned(describe(answer), f"a depth: {error}") from None

    def record(self, steps: int, episodes: int, solved: int, moves: int) -> None:
        """Count a rollout of `steps` steps on each board, and move on if that has been earned."""
        state = self._state
        if episodes:
            state.solve_rate, state.mean_length = solved / episodes, moves / episodes
        if not state.depth:
            return
        state.steps += steps
        state.episodes += episodes
        state.solved += solved
        # A failure only shows at the step limit, so any earlier verdict would be too kind.
        if state.steps < self._env.max_steps:
            return
        if state.solved >= (self._config.curriculum_threshold or 0) * state.episodes:
            longer = min(math.ceil(state.depth * _GROWTH), self._deepest)
            state.depth = longer if state.depth < self._deepest else 0
            self._apply()
        state.steps = state.episodes = state.solved = 0

    def set_scramble_depth(self, depth: Depth) -> None:
        """A callback takes over from our stages."""
        if self._function is not None:
            raise ValueError(f"a callback cannot set scramble_depth: {self._function.label} does")
        self._env.lasting_starts_at(depth)
        if self._state.depth:
            notice("a callback has set scramble_depth, so the built-in curriculum stops")
        self._state.depth, self._state.chosen_depth = 0, as_depth(depth)
        self._apply()

    def set_max_steps(self, max_steps: int | None) -> None:
        self._env.set_max_steps(max_steps)
        self._state.chosen_limit = self._env.max_steps

    def state_dict(self) -> dict[str, Any]:
        return asdict(self._state)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._state = _State(**state)
        self._apply()

    def _apply(self) -> None:
        env, state = self._env, self._state
        depth = (1, state.depth) if state.depth else state.chosen_depth
        if depth != self._dealt:
            env.starts = self._last_starts if depth is None else env.starts_at(depth)
            self._dealt = depth
        # A short limit lets failures show, and wastes few steps on them.
        is_short = state.depth or (self._function and self._config.max_steps is None)
        longest = env.starts.high if is_short else 0
        limit = min(2 * longest + 4, self._last_limit) if longest else self._last_limit
        env.set_max_steps(state.chosen_limit or limit)
