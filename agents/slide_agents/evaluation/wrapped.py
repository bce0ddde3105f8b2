"""Play in a user's own env, wrappers and all. Each game has an env to itself."""

import contextlib
import copy
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from slide_agents.search.greedy import Attempts
from slide_env._utils.checks import refuse
from slide_env.env import SlidePuzzleEnv
from slide_env.env.arguments import PICTURES
from slide_env.env.config import EnvConfig
from slide_env.rules import Tiles, usual_step_limit
from slide_env.wrappers import Oracle

SIDE_BY_SIDE = 64  # games, so that one call of a network serves many
_SETTINGS = ("observation", *PICTURES, "reward", "invalid_penalty", "mask_undo")
OF_TRAINING = ("scramble_depth", "start_boards", "max_distance")  # a test takes no notice of these
# Alone, these change neither what a player sees nor what it does.
_UNSEEN = (gymnasium.RewardWrapper, wrappers.NormalizeReward, wrappers.TimeLimit, Oracle)
RECORDERS = {wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.RecordEpisodeStatistics}
RECORDERS |= {wrappers.RecordVideo, wrappers.HumanRendering}


@dataclass(frozen=True)
class OwnEnv:
    """The env that a player brings. It has no `make` if the fast batch plays the same games."""

    arguments: dict[str, Any]
    make: Callable[[], Any] | None = None
    names: Sequence[str] = ()  # of the wrappers that bear on play, from the inside out
    scalers: Sequence[Any] = ()  # its `NormalizeObservation` wrappers


def own_env(env: Any, make: Callable[[], Any], recorders: set[Any] = RECORDERS) -> OwnEnv:
    """What `env` is. `make()` gives another like it."""
    if not isinstance(getattr(env, "unwrapped", None), SlidePuzzleEnv):
        raise refuse("the env", "a Gymnasium env that wraps one SlidePuzzle env", env)
    puzzle, *layers = _layers(env)
    limits = [one._max_episode_steps for one in layers if isinstance(one, wrappers.TimeLimit)]
    seen = [one for one in layers if not (type(one) in recorders or isinstance(one, _UNSEEN))]
    seen = seen if type(puzzle) is SlidePuzzleEnv else [puzzle, *seen]
    scalers = [one for one in layers if isinstance(one, wrappers.NormalizeObservation)]
    names = [_name(one) for one in seen]
    return OwnEnv(arguments_of(puzzle.config, limits), make if seen else None, names, scalers)


def _name(layer: Any) -> str:
    """With the numbers that Gymnasium recorded, so that two chances of a slip share no mean."""
    given = vars(layer).get("_saved_kwargs", {}).items()
    numbers = ", ".join(f"{key}={value}" for key, value in given if isinstance(value, int | float))
    return type(layer).__name__ + (f"({numbers})" if numbers else "")


def made_by(make: Any, recorders: set[Any] = RECORDERS) -> OwnEnv:
    """The argument `env`. Its starts say nothing about training, so they are left out."""
    if not callable(make):
        raise refuse("env", "a function that makes the env", make)
    own = own_env(first := make(), make, recorders)
    if make().unwrapped is first.unwrapped:
        raise ValueError("env must make a new env at each call, as many games are played at once")
    own.arguments.update(dict.fromkeys(OF_TRAINING))
    return own


def arguments_of(config: EnvConfig, limits: Sequence[int] = ()) -> dict[str, Any]:
    limit = min([config.max_steps, *limits])
    return {name: getattr(config, name) for name in (*_SETTINGS, *OF_TRAINING)} | {
        "size": config.shape,
        "goal": str(config.goal),
        "max_steps": None if limit == usual_step_limit(config.shape) else limit,
    }


def require_statistics(own: OwnEnv, steps: float) -> None:
    """A `NormalizeObservation` that has seen fewer steps than training took is not training's."""
    if any(one.update_running_mean and one.obs_rms.count < steps for one in own.scalers):
        raise ValueError(
            "this NormalizeObservation lacks the statistics of training: "
            "give it that wrapper's obs_rms, and set its update_running_mean to False"
        )


class _Seat:
    """An env whose puzzle takes the settings of `puzzle`, starts from our board and is watched."""

    def __init__(self, own: OwnEnv, puzzle: SlidePuzzleEnv) -> None:
        self.env = own.make() if own.make else copy.deepcopy(puzzle)
        self._puzzle, *layers = _layers(self.env)
        if self._puzzle.config.observer.space() != puzzle.observation_space:
            raise ValueError("the env's wrappers were made for other observations than these")
        settings, mode = vars(copy.deepcopy(puzzle)), self._puzzle.render_mode
        del settings["observation_space"], settings["action_space"]  # a subclass has its own
        vars(self._puzzle).update(settings, reset=self._reset, step=self._step)
        self._puzzle._derive()  # a subclass may observe in its own way
        self._puzzle.render_mode = None if mode == "human" else mode
        scalers = iter(own.scalers)
        for layer in layers:
            if isinstance(layer, wrappers.TimeLimit):
                layer._max_episode_steps = puzzle.max_steps
            if isinstance(layer, wrappers.NormalizeObservation):
                layer.obs_rms, layer.update_running_mean = next(scalers).obs_rms, False

    def begin(self, board: Tiles, seed: int) -> None:
        self.board, self.moves, self.solved, self.is_over = board, list[int](), False, False
        self.env.action_space.seed(seed)  # a wrapper may draw its moves from there

    def _reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.is_over = self.is_over or bool(self.moves)
        return type(self._puzzle).reset(self._puzzle, seed=seed, options={"board": self.board})

    def _step(self, action: Any) -> Any:
        result = type(self._puzzle).step(self._puzzle, action)
        if not self.is_over:
            self.moves.append(int(action))
            self.is_over = self.solved = self._puzzle.board == self._puzzle.config.goal.board
        return result


class _Alone:
    """One env with the methods of SB3's `VecEnv` that `Games` calls. A policy needs no SB3."""

    def __init__(self, envs: list[Any]) -> None:
        [self._env] = envs
        self.observation_space = self._env.observation_space

    def seed(self, seed: int) -> None:
        self._seed = seed

    def reset(self) -> Any:
        return [self._env.reset(seed=self._seed)[0]]

    def step(self, actions: Any) -> Any:
        seen, reward, terminated, truncated, info = self._env.step(actions[0])
        return [seen], [reward], [terminated or truncated], [info]


@dataclass
class Games:
    """A function from boards to attempts. An attempt's moves are those that reached the puzzle.

    A wrapper or a player may be random or keep a state, so no repeated board counts as a loop.
    """

    own: OwnEnv
    puzzle: SlidePuzzleEnv
    act: Callable[..., Any]  # `(observations, masks, state) -> (actions, state)`
    seed: int
    width: int = 1  # the envs of one `VecEnv`
    join: Callable[[list[Any]], Any] = _Alone

    def __post_init__(self) -> None:
        self._seats: list[_Seat] = []
        self.vec_envs: list[Any] = []
        self._seeds = np.random.default_rng(self.seed)
        self._seat(1)

    def _seat(self, count: int) -> None:
        while len(self._seats) < count:
            self._seats += [_Seat(self.own, self.puzzle) for _ in range(self.width)]
            self.vec_envs.append(self.join([seat.env for seat in self._seats[-self.width :]]))

    def __call__(self, tiles: Tiles) -> Attempts:
        self._seat(len(tiles))
        seed, seats = int(self._seeds.integers(1 << 31)), self._seats[: len(tiles)]
        for place, (seat, board) in enumerate(zip(self._seats, cycle(tiles))):
            seat.begin(board, seed + len(self._seats) + place)
        with _global_seed(seed):
            nodes = self._play(len(tiles), seed)
        paths, solved = [seat.moves for seat in seats], [seat.solved for seat in seats]
        return Attempts.of(paths, solved, nodes, self.puzzle.config.goal)

    def _play(self, count: int, seed: int) -> Any:
        """Play the first `count` seats to the end, and return each one's number of turns."""
        seats, width, seen = self._seats, self.width, []
        for number, vec_env in enumerate(self.vec_envs):
            vec_env.seed(seed + number * width)
            seen += rows(vec_env.reset())
        live, turns, state, actions = np.arange(count), np.zeros(count, np.int64), None, None
        while len(live):
            masks = [seats[game].env.get_wrapper_attr("action_masks")() for game in live]
            shown = _stacked([seen[game] for game in live])
            chosen, state = self.act(shown, np.array(masks, np.bool_), state)
            if np.shape(chosen)[:1] != live.shape:
                raise refuse("the policy's answer", f"{len(live):,} actions, one a board", chosen)
            actions = np.repeat(chosen[:1], len(seats), axis=0) if actions is None else actions
            actions[live], done = chosen, np.zeros(len(seats), np.bool_)
            for number in np.unique(live // width):
                part = slice(number * width, (number + 1) * width)
                batch, _, done[part], _ = self.vec_envs[number].step(actions[part])
                seen[part] = rows(batch)
            turns[live] += 1
            for game in live[done[live] | (turns[live] == self.puzzle.max_steps)]:
                seats[game].is_over = True
            going = np.array([not seats[game].is_over for game in live])
            live, state = live[going], state and tuple(part[:, going] for part in state)
        return turns


def _layers(env: Any) -> list[Any]:
    """The puzzle, and then its wrappers from the inside out."""
    return [*_layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else [env]


def rows(batch: Any) -> list[Any]:
    if not isinstance(batch, dict):
        return list(batch)
    return [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]


def _stacked(seen: list[Any]) -> Any:
    if not isinstance(seen[0], dict):
        return np.array(seen)
    return {key: _stacked([one[key] for one in seen]) for key in seen[0]}


@contextlib.contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """A wrapper may draw from the global generators. Training gets them back as they were."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
