"""Each kind of player as one function from boards to attempts."""

import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slide_agents.evaluation import wrapped
from slide_agents.evaluation.replies import Replies
from slide_agents.evaluation.solvers import awaited, replay
from slide_agents.files import storage
from slide_agents.protocol.conditions import dealer, settings_of
from slide_agents.runs.groups import runs_in
from slide_agents.runs.record import BASELINES, Run
from slide_agents.search.beam import search_many
from slide_agents.search.greedy import Attempts, play_out, sampling
from slide_agents.search.heuristic import Guide
from slide_env._utils.checks import refuse, whole_number
from slide_env._utils.threads import CORES
from slide_env.env import SlidePuzzleEnv
from slide_env.env.arguments import PICTURES, with_image
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal, as_goal
from slide_env.play.advice import agent_for_goal, own_goal
from slide_env.rules import BLANK_LAST, Tiles, source_cells
from slide_env.solver import has_table, solve_many

_STARTS = ("scramble_depth", "exact_depth", "start_boards", "max_distance")
_BATCH_BYTES = 1 << 26  # of observations and moves
_BATCH_BOARDS = 16_384
_BATCH_BEAM = 4096  # the boards in all the beams of one batch
_MOST_CALLS = 1024  # of a solver for one board, and at one time


@dataclass
class Options:
    """The arguments that `evaluate` and `compare` share."""

    beam_width: int = 1
    size: Any = None
    goal: Any = None
    distance: Any = None
    device: str = "cpu"
    seed: int = 0
    env_kwargs: Mapping[str, Any] | None = None
    image: Any = None
    vec_normalize: Any = None
    samples: int = 1
    concurrency: int = 1
    replies: Any = None
    temperature: float = 0.0
    env: Any = None

    def __post_init__(self) -> None:
        self.beam_width = whole_number("beam_width", self.beam_width, 1)
        self.seed = whole_number("seed", self.seed, 0)
        self.samples = whole_number("samples", self.samples, 1, _MOST_CALLS)
        self.concurrency = whole_number("concurrency", self.concurrency, 1, _MOST_CALLS)
        sampling(self.temperature, self.seed, self.beam_width)  # for its checks
        self.temperature = float(self.temperature)
        if not isinstance(self.env_kwargs, Mapping | None):
            raise refuse("env_kwargs", "a dict of the env's arguments", self.env_kwargs)

    @property
    def of_sampling(self) -> list[str]:
        """Those that a player with move probabilities uses."""
        return ["temperature", "samples"] if self.temperature else []


class Play(NamedTuple):
    """A player that is ready for one size and goal."""

    attempt: Callable[[Tiles], Attempts]
    batch: int  # the boards of one call
    settings: dict[str, Any]  # those of the env that bear on the score
    in_step: bool = False  # whether `play_out` moves all the boards of a batch together


@dataclass(frozen=True)
class Player:
    name: str
    prepare: Callable[[Goal], Play]  # raises ValueError for a goal that it cannot play for
    env: Mapping[str, Any]  # the env's arguments, with the size and goal if it has its own
    uses: Sequence[str] = ("env_kwargs",)  # the options that take effect
    notes: Sequence[str] = ()
    is_solver: bool = False  # a user's own
    is_our_solver: bool = False
    trained_in: Mapping[str, Any] = field(default_factory=dict)  # env arguments, where known
    resizable: bool = False  # whether its weights may fit other sizes than that of `env`
    run: Run | None = None  # the one that trained it


def from_agent(agent: Any, options: Options, network: Any) -> Player:
    """Any kind of player that the argument `agent` takes."""
    if isinstance(agent, str | os.PathLike):
        return _from_name(agent, options, network)
    if _is_instance(agent, "slide_agents.agent.agent", "Agent"):
        return _trained("agent", agent, options)
    if _is_instance(agent, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        return _model(agent, options)
    if hasattr(agent, "shape") and hasattr(agent, "solve"):
        return _solving_object(agent, options)
    kinds = "a name, an Agent, an SB3 model, or an object with shape and solve"
    raise refuse("agent", f"{kinds} (pass a function as policy= or solver=)", agent)


def from_policy(policy: Any, options: Options) -> Player:
    own = wrapped.OwnEnv({}) if options.env is None else wrapped.made_by(options.env)
    wrapped.require_statistics(own, 1)

    def act(seen: Any, masks: Any, state: None) -> Any:
        return awaited(policy(seen, masks)), None

    games = partial(wrapped.Games, own, act=act)
    # It may be random, so coming back to a board does not end its attempt.
    player = _stepwise(_name(policy), lambda _: policy, own.arguments, options, deterministic=None)
    player = _in_own_env(player, games, own.names, options.seed) if own.make else player
    return replace(player, uses=[*player.uses, "env"], trained_in=player.env)


def from_solver(solver: Any, options: Options, name: str | None) -> Player:
    if (owner := _agent_of(solver)) and solver == owner.solve:
        return _trained(_name(solver), owner, options)  # so that it brings its size and goal
    caller = threading.get_ident()

    def answer(board: Any) -> Any:
        return awaited(solver(board), caller)

    def solver_for(goal: Goal) -> tuple[Any, int]:
        kept = None if options.replies is None else Replies(options.replies, goal, name)
        return lambda boards: [kept.ask(answer, boards[0]) if kept else answer(boards[0])], 1

    player = _replayed(_name(solver), solver_for, options)
    return replace(player, uses=[*player.uses, "samples", "concurrency", "replies"], is_solver=True)


def from_heuristic(heuristic: Any, options: Options) -> Player:
    if isinstance(heuristic, Guide) and (owner := _agent_of(heuristic.estimate)):
        return _trained(_name(heuristic), owner, options, by_heuristic=True)
    env, width = options.env_kwargs or {}, options.beam_width
    if extra := env.keys() - {"size", "goal", "max_steps", *_STARTS}:
        raise ValueError(f"a heuristic is given tiles, so env_kwargs cannot set {min(extra)}")

    def prepare(goal: Goal) -> Play:
        goal, limit = _config(env, goal).goal, env.get("max_steps")
        attempt = partial(search_many, goal=goal, heuristic=heuristic, width=width, limit=limit)
        settings = {"max_steps": limit} if limit else {}
        return Play(attempt, max(1, _BATCH_BEAM // width), settings, in_step=width == 1)

    return Player(_name(heuristic), prepare, env, ["env_kwargs", "beam_width"])


def _from_name(name: Any, options: Options, network: Any) -> Player:
    if name in BASELINES and Path(name).is_dir():
        raise ValueError(f"{name!r} is a baseline and a folder: write ./{name} for the folder")
    if name == "optimal":
        return replace(_replayed(name, _our_solver, options), is_our_solver=True)
    if name in BASELINES:
        return _random_or_manhattan(name, options)
    if name not in storage.SHIPPED and not Path(name).expanduser().exists():
        names = ", ".join(storage.SHIPPED + BASELINES)
        raise ValueError(f"no agent {str(name)!r}: name a run folder or one of {names}")
    if (runs := runs_in(name)) != [name]:
        raise ValueError(
            f"{name} is a folder of runs: compare them, or name one, such as {runs[0]}"
        )
    from slide_agents.agent.agent import load  # only now, so that a typo does not wait for torch

    return _trained(str(name), load(name, options.device, network=network), options)


def _trained(name: str, agent: Any, options: Options, by_heuristic: bool = False) -> Player:
    """An `Agent` in its own env. Its heuristic may play in place of its policy."""
    width, env = options.beam_width, {"goal": BLANK_LAST} | agent.env_kwargs | {"size": agent.shape}
    resizable = agent.spec.traits.fits_any_size
    uses = ["beam_width", "image"] if agent.spec.sees_pixels else ["beam_width"]
    uses += [] if by_heuristic else options.of_sampling
    shows = agent.spec.sees_pixels and options.image is not None
    shown = agent.with_image(options.image) if shows else agent

    def prepare(goal: Goal) -> Play:
        own = shown.for_size(goal.shape).for_goal(goal)
        config, deal = own.spec.env, dealer(own.spec.env.picture_count, options.seed)
        seeds = np.random.default_rng(options.seed)

        def attempt(tiles: Tiles) -> Any:
            pictures = deal(len(tiles))
            if by_heuristic:
                limit = config.max_steps
                return search_many(tiles, goal, own.heuristic, width, limit, pictures=pictures)
            drawing = {"temperature": options.temperature, "seed": seeds.integers(1 << 63)}
            return own.play(tiles, width, pictures=pictures, **drawing)

        # Greedy play asks the network once about boards that meet, so a large batch is faster.
        batch = _most_boards(config) if width == 1 else max(1, _BATCH_BEAM // width)
        batch = max(batch, 2 * CORES) if own.heuristic.beam else batch
        return Play(attempt, batch, settings_of(config), in_step=width == 1)

    run = Run.find(agent.source)
    if run is None or run.steps != agent.steps:  # the agent or its run has trained on since
        return Player(name, prepare, env, uses, trained_in=env, resizable=resizable)
    if as_goal(run.settings.get("goal"), agent.shape).board == agent.goal:
        env["start_boards"] = run.file_of("start_boards")
    if run.settings.get("from_"):  # its parent may have been anywhere
        env["max_distance"] = None
    return Player(name, prepare, env, uses, trained_in=env, resizable=resizable, run=run)


def _model(model: Any, options: Options) -> Player:
    from slide_agents.evaluation.models import Model

    noise = sampling(options.temperature, options.seed)
    own = Model(model, options.env, options.vec_normalize, noise)
    if not own.env.arguments and options.env_kwargs is None:
        raise ValueError(
            "the model has no env to ask: give the env's arguments as env_kwargs, "
            "or a function that makes it as env="
        )
    env = {"goal": BLANK_LAST} | own.env.arguments
    player = _stepwise(_name(model), own.as_policy, env, options, not noise)
    if own.needs_own_env:
        player = _in_own_env(player, own.games, own.wrappers, options.seed)
    uses = [*player.uses, "env", "vec_normalize", *options.of_sampling]
    resizable = player.env.get("observation") == "view"  # it has one space for every size
    trained_in = own.trained_in or options.env_kwargs or {}
    return replace(player, uses=uses, notes=own.notes, trained_in=trained_in, resizable=resizable)


def _in_own_env(player: Player, games_for: Any, wrappers: Sequence[str], seed: int) -> Player:
    """The same player, in copies of its own env in place of the fast batch."""

    def prepare(goal: Goal) -> Play:
        puzzle = SlidePuzzleEnv(**_arguments(player.env, goal))
        games, settings = games_for(puzzle, seed=seed), settings_of(puzzle.config)
        settings |= {"wrappers": " + ".join(wrappers) or "none"}
        return Play(games, games.width * max(1, wrapped.SIDE_BY_SIDE // games.width), settings)

    return replace(player, prepare=prepare)


def _solving_object(agent: Any, options: Options) -> Player:
    def prepare(goal: Goal) -> Play:
        solve = agent_for_goal(agent, goal).solve
        attempt = partial(replay, lambda boards: [solve(boards[0], options.beam_width)], goal)
        return Play(attempt, 1, {})

    env = {"size": agent.shape, "goal": own_goal(agent)}
    return Player(_name(agent), prepare, env, ["beam_width"])


def _our_solver(goal: Goal) -> tuple[Any, int]:
    batch = _BATCH_BOARDS if has_table(goal.shape) else 128 if len(goal.tiles) <= 16 else 8
    return partial(solve_many, goal=goal), batch


def _random_or_manhattan(name: str, options: Options) -> Player:
    def any_move(config: EnvConfig, tiles: Any, masks: Any) -> Any:
        return (rng.random(masks.shape) + masks).argmax(axis=1)

    def move_towards_home(config: EnvConfig, tiles: Any, masks: Any) -> Any:
        blank, away = tiles.argmin(axis=1), config.goal.distances
        sources = source_cells(config.shape)[blank]
        moving = np.take_along_axis(tiles, sources, axis=1)
        change = away[moving, blank[:, None]] - away[moving, sources]
        return np.where(masks, change, 2).argmin(axis=1)

    rng, is_greedy = np.random.default_rng(options.seed), name == "manhattan"
    policy = move_towards_home if is_greedy else any_move
    # A baseline looks at the tiles, whatever `env_kwargs` shows to the other players.
    on_tiles = {"observation": "tiles", **dict.fromkeys(PICTURES)}
    options = replace(options, env_kwargs={**(options.env_kwargs or {}), **on_tiles})
    own_env = {"mask_undo": is_greedy}
    return _stepwise(name, lambda config: partial(policy, config), own_env, options, is_greedy)


def _stepwise(
    name: str, policy_for: Any, own_env: dict[str, Any], options: Options, deterministic: Any
) -> Player:
    """`policy_for(config)` gives a function `(observations, masks) -> actions`."""
    env = {**own_env, **(options.env_kwargs or {})}
    sees_pixels = env.get("observation") == "pixels"
    if sees_pixels and options.image is not None:
        env = with_image(env, options.image)

    def prepare(goal: Goal) -> Play:
        config = _config(env, goal)
        policy, deal = policy_for(config), dealer(config.picture_count, options.seed)

        def choose(tiles: Tiles, last: Any, masks: Any, pictures: Any = None) -> Any:
            return awaited(policy(config.observer.many(tiles, pictures), masks))

        def attempt(tiles: Tiles) -> Attempts:
            return play_out(choose, tiles, config, deterministic, pictures=deal(len(tiles)))

        batch = min(_BATCH_BOARDS, _most_boards(config))
        return Play(attempt, batch, settings_of(config), in_step=True)

    return Player(name, prepare, env, ["env_kwargs", "image"] if sees_pixels else ["env_kwargs"])


def _replayed(name: str, solver_for: Any, options: Options) -> Player:
    """`solver_for(goal)` gives a function from a list of boards to answers, and its batch size."""
    env = options.env_kwargs or {}

    def prepare(goal: Goal) -> Play:
        solve_all, batch = solver_for(_config(env, goal).goal)
        return Play(partial(replay, solve_all, goal), batch, {})

    note = "A solver has no step limit, so max_steps did not apply."
    return Player(name, prepare, env, notes=[note] if env.get("max_steps") else [])


def _config(env: Mapping[str, Any], goal: Goal) -> EnvConfig:
    return EnvConfig(**_arguments(env, goal))


def _arguments(env: Mapping[str, Any], goal: Goal) -> dict[str, Any]:
    """The env for boards with this goal. Its starts are left out, as they can be slow to build."""
    if env.get("goal") is not None and (own := as_goal(env["goal"], goal.shape)) != goal:
        raise ValueError(f'the env or env_kwargs has the goal "{own}", but the boards "{goal}"')
    played = {name: value for name, value in env.items() if name not in (*_STARTS, "render_mode")}
    return played | {"size": goal.shape, "goal": goal.board}


def _most_boards(config: EnvConfig) -> int:
    return max(1, _BATCH_BYTES // (config.observer.bytes_each + config.max_steps))


def _is_instance(value: Any, module: str, name: str) -> bool:
    """`isinstance`, without an import that would load torch."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _agent_of(method: Any) -> Any:
    owner = getattr(method, "__self__", None)
    return owner if _is_instance(owner, "slide_agents.agent.agent", "Agent") else None


def _name(player: Any) -> str:
    return str(getattr(player, "__name__", type(player).__name__))
