"""Everything that can be scored, behind one interface: a batch of boards in, attempts out."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from slide_agents import hooks, storage
from slide_agents.evaluation.baselines import BASELINES, play_nearest_home, play_randomly
from slide_agents.evaluation.policy_cache import PolicyCache
from slide_agents.evaluation.solvers import play_solver, solver_batch
from slide_agents.messages import spell
from slide_agents.search.greedy import Attempts, play_out
from slide_env import Board, rules
from slide_env._utils.checks import refuse
from slide_env.config import EnvConfig
from slide_env.goals import Goal, as_goal
from slide_env.rules import BLANK_LAST, Shape, Tiles, as_shape, shape_name
from slide_env.solver import has_table, solve_many

_BATCH_BYTES = 1 << 27  # of observations
_BATCH = 16_384
_FEW = 1000  # boards, which seldom meet on their way home

_Play = Callable[[Tiles], Attempts]


@dataclass(frozen=True)
class Player:
    name: str
    prepare: Callable[[Goal], _Play]  # raises ValueError for a goal that it cannot serve
    batch: Callable[[Shape], int]  # boards between reports of progress
    shape: Shape | None = None  # None if it plays any size
    beam_width: int | None = None  # None unless it can search
    is_named: bool = False  # by the user, as a run folder is
    goal: str | None = None  # None unless it has its own


def as_player(
    agent: Any,
    beam_width: int,
    env_kwargs: Mapping[str, Any] | None,
    device: str,
    seed: int,
    network: Any,
) -> Player:
    if isinstance(agent, str) and agent in BASELINES:
        if Path(agent).is_dir():
            raise ValueError(
                f"{agent!r} is both a baseline and a folder here: write ./{agent} for the folder, "
                "or run from another place for the baseline"
            )
        return _baseline(agent, _settings(env_kwargs), seed)
    if _is_model(agent):
        return _model(agent, _settings(env_kwargs))
    if not isinstance(agent, str | os.PathLike) and not hasattr(agent, "play"):
        hint = " (pass a function as policy= or solver=)" * callable(agent)
        allowed = f"an Agent, a run folder, a shipped agent, an SB3 model or one of {BASELINES}"
        raise refuse("agent", allowed + hint, agent)
    if env_kwargs is not None:
        raise ValueError("env_kwargs is for models, policies and baselines: an agent has its own")
    return _trained(agent, beam_width, device, network)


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


def from_policy(policy: Any, env_kwargs: Mapping[str, Any] | None) -> Player:
    if not callable(policy):
        raise refuse("policy", "a function (observations, masks) -> actions", policy)
    # It may be random, so coming back to a board does not end its attempt.
    return _observing(_name(policy), policy, _settings(env_kwargs), deterministic=False)


def from_solver(solver: Any, env_kwargs: Mapping[str, Any] | None) -> Player:
    if not callable(solver):
        raise refuse("solver", "a function Board -> Solution", solver)

    settings = _settings(env_kwargs)

    def prepare(goal: Goal) -> _Play:
        return partial(play_solver, partial(map, solver), _config(settings, goal).goal)

    return _in_env(_name(solver), prepare, lambda shape: 8, settings)


def from_heuristic(heuristic: Any, beam_width: int, env_kwargs: Mapping[str, Any] | None) -> Player:
    from slide_agents.search.beam import search_many
    from slide_agents.search.heuristic import aimed

    settings = _settings(env_kwargs)
    for name in sorted(settings.keys() - {"size", "goal", "max_steps"})[:1]:
        raise ValueError(f"a heuristic is given tiles and no env, so env_kwargs cannot set {name}")

    def prepare(goal: Goal) -> _Play:
        own = aimed(heuristic, _config(settings, goal).goal, goal.shape)[0]
        return lambda tiles: search_many(tiles, goal, own, beam_width, settings.get("max_steps"))

    player = _in_env(_name(heuristic), prepare, lambda _: max(_BATCH // beam_width, 8), settings)
    # An agent's own heuristic knows its size and its goal.
    agent = getattr(heuristic, "__self__", None)
    shape, goal = player.shape or getattr(agent, "shape", None), player.goal or _goal_of(agent)
    return replace(player, shape=shape, goal=goal, beam_width=beam_width)


def _trained(agent: Any, beam_width: int, device: str, network: Any) -> Player:
    name, is_named = "agent", isinstance(agent, str | os.PathLike)
    if is_named:
        try:
            storage.locate(agent)  # a mistyped name should not wait for torch
        except ValueError as error:
            if Path(agent).expanduser().exists():
                raise
            raise ValueError(f"{error}, or a baseline: {', '.join(BASELINES)}") from None
        from slide_agents.agent import load

        name, agent = str(agent), load(agent, device=device, network=network)
    looks_ahead = getattr(getattr(agent, "_spec", None), "algo", None) == "vi"

    def prepare(goal: Goal) -> _Play:
        own = agent.for_goal(goal) if hasattr(agent, "for_goal") else agent
        if not hasattr(agent, "for_goal") and str(goal) != (_goal_of(agent) or BLANK_LAST):
            raise ValueError(f'{name} has no for_goal method, so it cannot play for "{goal}"')
        policy_cache = cache(lambda: PolicyCache(own, EnvConfig(**_settings(own.env_kwargs))))

        def play(tiles: Tiles) -> Attempts:
            if beam_width == 1 and has_table(goal.shape) and len(tiles) > _FEW and not looks_ahead:
                return policy_cache().play(tiles)
            return cast(Attempts, own.play(tiles, beam_width))

        return play

    batch = max(_BATCH // beam_width, 8)
    return Player(
        name, prepare, lambda _: batch, agent.shape, beam_width, is_named, _goal_of(agent)
    )


def _goal_of(agent: Any) -> str | None:
    goal = getattr(agent, "goal", None)
    return str(as_goal(goal, goal.shape)) if isinstance(goal, Board) else None


def _baseline(name: str, settings: dict[str, Any], seed: int) -> Player:
    rng = np.random.default_rng(seed)

    def prepare(goal: Goal) -> _Play:
        if name == "random":
            return partial(play_randomly, config=_config(settings, goal), rng=rng)
        if name == "manhattan":
            return partial(play_nearest_home, config=_config({"mask_undo": True, **settings}, goal))
        return partial(play_solver, partial(solve_many, goal=goal), _config(settings, goal).goal)

    return _in_env(name, prepare, solver_batch if name == "optimal" else lambda _: _BATCH, settings)


def _is_model(agent: Any) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")  # importing it would load torch
    return base is not None and isinstance(agent, base.BaseAlgorithm)


def _model(model: Any, settings: dict[str, Any]) -> Player:
    if hasattr(model.policy, "lstm_actor"):
        raise ValueError("a recurrent model needs its state kept: wrap it in a solver= function")
    settings = {"size": 3, **settings}
    config = EnvConfig(**settings)
    space, wanted = config.observer.space(), model.observation_space
    sides = space.shape or ()
    turned = len(sides) == 3 and wanted.shape == (sides[2], *sides[:2])
    if space != wanted and not turned:  # SB3 puts an image's channels first, and undoes it itself
        raise ValueError(
            f"the model was not made for the {config.observation!r} observations of a "
            f"{shape_name(config.shape)} env: give the env's arguments as env_kwargs, "
            "or, if the env was wrapped, a policy= function"
        )
    masked = "action_masks" in inspect.signature(model.predict).parameters

    def act(observations: NDArray[Any], masks: NDArray[np.bool_]) -> Any:
        options = {"action_masks": masks} if masked else {}
        return model.predict(observations, deterministic=True, **options)[0]

    return _observing(type(model).__name__, act, settings, deterministic=True)


def _observing(
    name: str, act: Callable[..., Any], settings: dict[str, Any], deterministic: bool
) -> Player:
    def prepare(goal: Goal) -> _Play:
        config = _config(settings, goal)

        def choose(tiles: Tiles, last: Any, masks: NDArray[np.bool_]) -> Any:
            return act(config.observer.many(tiles), masks)

        return partial(play_out, choose, config=config, deterministic=deterministic)

    def batch(shape: Shape) -> int:
        observer = EnvConfig(**{**settings, "size": shape}).observer
        one = observer.many(rules.goal_tiles(shape)[None].copy())
        return max(1, min(_BATCH, _BATCH_BYTES // (4 * one.size)))

    return _in_env(name, prepare, batch, settings)


def _in_env(
    name: str,
    prepare: Callable[[Goal], _Play],
    batch: Callable[[Shape], int],
    settings: dict[str, Any],
) -> Player:
    """A player that has the size and the goal that its env's arguments name, if any."""
    shape = as_shape(settings["size"]) if "size" in settings else None
    goal = None if settings.get("goal") is None else str(EnvConfig(**settings).goal)
    return Player(name, prepare, batch, shape, goal=goal)


def _settings(env_kwargs: Mapping[str, Any] | None) -> dict[str, Any]:
    """The env's arguments, less those that choose the start boards, which may be costly."""
    if env_kwargs is not None and not isinstance(env_kwargs, Mapping):
        raise refuse("env_kwargs", "a dict of the env's arguments", env_kwargs)
    unused = ("scramble_depth", "exact_depth", "start_boards", "render_mode")
    settings = {key: value for key, value in (env_kwargs or {}).items() if key not in unused}
    EnvConfig(**settings)
    return settings


def _config(settings: dict[str, Any], goal: Goal) -> EnvConfig:
    if settings.get("goal") is not None and (own := as_goal(settings["goal"], goal.shape)) != goal:
        raise ValueError(f'env_kwargs has the goal "{own}", but the boards are for "{goal}"')
    return EnvConfig(**{**settings, "size": goal.shape, "goal": goal.board})


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
