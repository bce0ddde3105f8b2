"""Everything that can be scored, behind one interface: a batch of boards in, attempts out."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from slide_agents import hooks, storage
from slide_agents.evaluation import envs, models, pictures
from slide_agents.evaluation.baselines import BASELINES, play_nearest_home, play_randomly
from slide_agents.evaluation.policy_cache import PolicyCache
from slide_agents.evaluation.solvers import play_solver, solver_batch
from slide_agents.evaluation.stored_runs import StoredRun
from slide_agents.messages import spell
from slide_agents.search.greedy import Attempts, play_out
from slide_env import Board, rules
from slide_env._utils.checks import refuse
from slide_env.config import EnvConfig
from slide_env.goals import Goal, as_goal
from slide_env.play.advice import aimed_at
from slide_env.rules import Shape, Tiles, as_shape
from slide_env.solver import has_table, solve_many

_BATCH_BYTES = 1 << 27  # of observations
_BATCH = 16_384
_FEW = 1000  # boards, which seldom meet on their way home

_Play = Callable[[Tiles], Attempts]


@dataclass(frozen=True)
class Options:
    """The arguments of `evaluate` and `compare` that say how to play."""

    beam_width: int
    env_kwargs: Mapping[str, Any] | None
    device: str
    seed: int
    image: Any
    vec_normalize: Any = None

    def showing(self, env: dict[str, Any]) -> dict[str, Any]:
        """`env`, with the pictures that were asked for."""
        shows = self.image is not None and env.get("observation") == "pixels"
        return env | {"image": self.image} if shows else env


@dataclass(frozen=True)
class Player:
    name: str
    prepare: Callable[[Goal], _Play]  # raises ValueError for a goal that it cannot serve
    batch: Callable[[Shape], int]  # boards between reports of progress
    shape: Shape | None = None  # None if it plays any size
    beam_width: int | None = None  # None unless it can search
    goal: str | None = None  # None unless it has its own
    env: Mapping[str, Any] = field(default_factory=dict)  # the arguments of its env
    notes: Sequence[str] = ()
    is_named: bool = False  # by the user, as a run folder is
    is_unfinished: bool = False
    sees_pixels: bool = False
    takes_env_kwargs: bool = False


def as_player(agent: Any, options: Options, network: Any) -> Player:
    if isinstance(agent, str) and agent in BASELINES:
        if Path(agent).is_dir():
            raise ValueError(
                f"{agent!r} is both a baseline and a folder here: write ./{agent} for the folder, "
                "or run from another place for the baseline"
            )
        return _baseline(agent, envs.checked(options.env_kwargs), options.seed)
    if isinstance(agent, str | os.PathLike):
        return _stored(agent, options, network)
    if models.is_model(agent):
        return _model(agent, options)
    if _is_ours(agent):
        return _trained(agent, options)
    if hasattr(agent, "shape") and (hasattr(agent, "solve") or hasattr(agent, "play")):
        return _users_agent(agent, options.beam_width)
    hint = " (pass a function as policy= or solver=)" * callable(agent)
    allowed = (
        "an Agent, a run folder, a shipped agent, an SB3 model, an object with shape and solve"
    )
    raise refuse("agent", f"{allowed}, or one of {BASELINES}{hint}", agent)


def networks_for(agents: list[Any], network: Any) -> list[Any]:
    """For each of `agents`, the one of the user's networks that it needs, or None."""
    if network is None:
        return [None] * len(agents)
    given = list(network) if isinstance(network, list | tuple) else [network]
    chosen: list[Any] = []
    for agent in agents:
        stored = ""
        if isinstance(agent, str | os.PathLike) and agent not in BASELINES:
            path = storage.locate(agent)
            metadata = storage.read_metadata(path)
            with storage.blaming(path):
                stored = metadata["spec"]["network"]
        # Of several, the one with the stored name, and before that the stored module too.
        fitting = [one for one in given if len(given) == 1 or hooks.may_be(one, stored)]
        fitting.sort(key=lambda one: hooks.name_of(one) != stored)
        chosen.append(fitting[0] if fitting and hooks.is_hook(stored) else None)
    for one in given:
        if one not in chosen:
            name = f"{spell('network')} {hooks.name_of(one)}"
            raise ValueError(f"{name} is for a run with its own network, and none here needs it")
    return chosen


def from_policy(policy: Any, options: Options) -> Player:
    if not callable(policy):
        raise refuse("policy", "a function (observations, masks) -> actions", policy)
    env = options.showing(envs.checked(options.env_kwargs))
    # It may be random, so coming back to a board does not end its attempt.
    return _observing(_name(policy), policy, env, options.seed, deterministic=False)


def from_solver(solver: Any, options: Options) -> Player:
    if not callable(solver):
        raise refuse("solver", "a function Board -> Solution", solver)
    player = _solving(
        _name(solver), lambda _: partial(map, solver), envs.checked(options.env_kwargs)
    )
    agent: Any = getattr(solver, "__self__", None)
    if _is_ours(agent) and agent._spec.env.picture_count > 1:
        note = "Its solve method uses only the first picture: evaluate the agent itself for all."
        return replace(player, notes=[*player.notes, note])
    return player


def from_heuristic(heuristic: Any, options: Options) -> Player:
    from slide_agents.search.beam import search_many
    from slide_agents.search.heuristic import aimed

    env, width = envs.checked(options.env_kwargs), options.beam_width
    for name in sorted(envs.for_play(env).keys() - {"size", "goal", "max_steps"})[:1]:
        raise ValueError(f"a heuristic is given tiles and no env, so env_kwargs cannot set {name}")
    # An agent's own heuristic knows its size, its goal and its pictures.
    agent: Any = getattr(heuristic, "__self__", None)
    if _is_ours(agent) and agent._spec.sees_pixels and heuristic == agent.heuristic and not env:
        return replace(_trained(agent, options, searches=True), name=_name(heuristic))

    def prepare(goal: Goal) -> _Play:
        own = aimed(heuristic, envs.config_for(env, goal).goal, goal.shape)[0]
        return lambda tiles: search_many(tiles, goal, own, width, env.get("max_steps"))

    player = _in_env(_name(heuristic), prepare, lambda _: max(_BATCH // width, 8), env)
    shape, goal = player.shape or getattr(agent, "shape", None), player.goal or _goal_of(agent)
    is_one_of_many = _is_ours(agent) and agent._spec.env.picture_count > 1
    notes = ["It saw only the first picture: leave out env_kwargs for all."] * is_one_of_many
    return replace(player, shape=shape, goal=goal, beam_width=width, notes=notes)


def _is_ours(agent: Any) -> bool:
    module = sys.modules.get("slide_agents.agent")  # importing it would load torch
    return module is not None and isinstance(agent, module.Agent)


def _stored(name: str | os.PathLike[str], options: Options, network: Any) -> Player:
    try:
        storage.locate(name)  # a mistyped name should not wait for torch
    except ValueError as error:
        if Path(name).expanduser().exists():
            raise
        raise ValueError(f"{error}, or a baseline: {', '.join(BASELINES)}") from None
    from slide_agents.agent import load

    player = _trained(load(name, device=options.device, network=network), options)
    player, run = replace(player, name=str(name), is_named=True), StoredRun.of(name)
    if run and run.start_boards:
        player = replace(player, env={**player.env, "start_boards": run.start_boards})
    if run and run.shortfall:
        note = f"The run is unfinished: it has trained for {run.shortfall}."
        player = replace(player, notes=[note, *player.notes], is_unfinished=True)
    return player


def _trained(agent: Any, options: Options, searches: bool = False) -> Player:
    width, own, sees_pixels = options.beam_width, agent.env_kwargs, agent._spec.sees_pixels
    searches = searches or width > 1 or agent._spec.algo == "vi"
    env = options.showing(own)

    def prepare(goal: Goal) -> _Play:
        aimed = agent.for_goal(goal)
        if sees_pixels:
            config = aimed._spec.env if env is own else envs.config_for(env, goal)
            deal = pictures.dealer(config.picture_count, options.seed)
            if searches:
                return lambda tiles: pictures.search(aimed, config, width, tiles, deal(len(tiles)))
            if config.picture_count > 1 or env is not own:
                return lambda tiles: pictures.play_greedily(aimed, config, tiles, deal(len(tiles)))
        policy_cache = cache(lambda: PolicyCache(aimed, aimed._spec.env))

        def play(tiles: Tiles) -> Attempts:
            if not searches and has_table(goal.shape) and len(tiles) > _FEW:
                return policy_cache().play(tiles)
            return cast(Attempts, aimed.play(tiles, width))

        return play

    notes = envs.notes_on_pictures(env, options.seed)
    notes += [] if env is own else envs.notes_on_changes(own, env)
    # Only start boards leave a run without a depth.
    starts = {} if "scramble_depth" in env else {"start_boards": True}
    batch, goal = max(_BATCH // width, 8), _goal_of(agent)
    player = Player(
        "agent", prepare, lambda _: batch, agent.shape, width, goal, env | starts, notes
    )
    return replace(player, sees_pixels=sees_pixels)


def _users_agent(agent: Any, width: int) -> Player:
    """One that the widget takes, or one with a `play` like that of an `Agent`."""

    def prepare(goal: Goal) -> _Play:
        own: Any = aimed_at(agent, goal)
        if not hasattr(own, "solve"):
            return lambda tiles: own.play(tiles, width)
        return partial(play_solver, partial(map, lambda board: own.solve(board, width)), goal)

    batch = 8 if hasattr(agent, "solve") else max(_BATCH // width, 8)
    shape, name = as_shape(agent.shape), type(agent).__name__
    return Player(name, prepare, lambda _: batch, shape, width, _goal_of(agent))


def _goal_of(agent: Any) -> str | None:
    goal = getattr(agent, "goal", None)
    return str(as_goal(goal, goal.shape)) if isinstance(goal, Board) else None


def _baseline(name: str, env: dict[str, Any], seed: int) -> Player:
    if name == "optimal":
        player = _solving(name, lambda goal: partial(solve_many, goal=goal), env)
        return replace(player, batch=solver_batch)
    rng = np.random.default_rng(seed)

    def prepare(goal: Goal) -> _Play:
        if name == "random":
            return partial(play_randomly, config=envs.config_for(env, goal), rng=rng)
        return partial(play_nearest_home, config=envs.config_for({"mask_undo": True, **env}, goal))

    return _in_env(name, prepare, lambda _: _BATCH, env)


def _solving(name: str, solver_for: Callable[[Goal], Any], env: dict[str, Any]) -> Player:
    def prepare(goal: Goal) -> _Play:
        return partial(play_solver, solver_for(goal), envs.config_for(env, goal).goal)

    notes = ["A solver has no step limit, so max_steps did not apply."] * bool(env.get("max_steps"))
    return replace(_in_env(name, prepare, lambda _: 8, env | {"max_steps": None}), notes=notes)


def _model(model: Any, options: Options) -> Player:
    own = models.trained_in(model)
    env = envs.checked(options.showing(envs.overridden(own or {"size": 3}, options.env_kwargs)))
    act, notes = models.as_policy(model, EnvConfig(**envs.for_play(env)), options.vec_normalize)
    if own is not None:
        notes += envs.notes_on_changes(own, env)
    elif options.env_kwargs is None:
        notes.append(
            "The model does not say which env it was trained in, so it was scored in the default "
            "one: give env_kwargs if it had another goal, step limit or mask."
        )
    player = _observing(type(model).__name__, act, env, options.seed, deterministic=True)
    return replace(player, notes=[*notes, *player.notes])


def _observing(
    name: str, act: Callable[..., Any], env: dict[str, Any], seed: int, deterministic: bool
) -> Player:
    def prepare(goal: Goal) -> _Play:
        config = envs.config_for(env, goal)
        deal = pictures.dealer(config.picture_count, seed)

        def choose(tiles: Tiles, last: Any, masks: NDArray[np.bool_], shown: Any) -> Any:
            return act(config.observer.many(tiles, shown), masks)

        return lambda tiles: play_out(choose, tiles, config, deterministic, False, deal(len(tiles)))

    def batch(shape: Shape) -> int:
        observer = EnvConfig(**{**envs.for_play(env), "size": shape}).observer
        one = observer.many(rules.goal_tiles(shape)[None].copy())
        return max(1, min(_BATCH, _BATCH_BYTES // (4 * one.size)))

    notes, sees_pixels = envs.notes_on_pictures(env, seed), env.get("observation") == "pixels"
    return replace(_in_env(name, prepare, batch, env), notes=notes, sees_pixels=sees_pixels)


def _in_env(
    name: str,
    prepare: Callable[[Goal], _Play],
    batch: Callable[[Shape], int],
    env: dict[str, Any],
) -> Player:
    """A player that has the size and the goal that its env's arguments name, if any."""
    shape = as_shape(env["size"]) if "size" in env else None
    goal = None if env.get("goal") is None else str(EnvConfig(**envs.for_play(env)).goal)
    return Player(name, prepare, batch, shape, goal=goal, env=env, takes_env_kwargs=True)


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
