"""Everything that can be scored, as a `Player`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation import envs, models, pictures
from slide_agents.evaluation.baselines import BASELINES, play_nearest_home, play_randomly
from slide_agents.evaluation.player import BATCH, Options, Play, Player
from slide_agents.evaluation.solvers import play_solver, solver_batch
from slide_agents.evaluation.trained import (
    from_agent,
    from_folder,
    from_object,
    goal_of,
    is_ours,
    with_its_run,
)
from slide_agents.search.greedy import play_out
from slide_env import rules
from slide_env._utils.checks import refuse
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal
from slide_env.rules import Shape, Tiles, as_shape
from slide_env.solver import solve_many

_BATCH_BYTES = 1 << 27  # of observations


def as_player(agent: Any, options: Options, network: Any) -> Player:
    if isinstance(agent, str) and agent in BASELINES:
        if Path(agent).is_dir():
            raise ValueError(
                f"{agent!r} is both a baseline and a folder here: write ./{agent} for the folder, "
                "or run from another place for the baseline"
            )
        return _baseline(agent, envs.checked(options.env_kwargs), options.seed)
    if isinstance(agent, str | os.PathLike):
        return from_folder(agent, options, network)
    if models.is_model(agent):
        return _model(agent, options)
    if is_ours(agent):
        return from_agent(agent, options)
    if hasattr(agent, "shape") and (hasattr(agent, "solve") or hasattr(agent, "play")):
        return from_object(agent, options.beam_width)
    hint = " (pass a function as policy= or solver=)" * callable(agent)
    allowed = (
        "an Agent, a run folder, a shipped agent, an SB3 model, an object with shape and solve"
    )
    raise refuse("agent", f"{allowed}, or one of {BASELINES}{hint}", agent)


def from_policy(policy: Any, options: Options) -> Player:
    if not callable(policy):
        raise refuse("policy", "a function (observations, masks) -> actions", policy)
    env = options.showing(envs.checked(options.env_kwargs))
    # It may be random, so coming back to a board does not end its attempt.
    return _observing(_name(policy), policy, env, options.seed, deterministic=False)


def from_solver(solver: Any, options: Options) -> Player:
    if not callable(solver):
        raise refuse("solver", "a function Board -> Solution", solver)
    env = envs.checked(options.env_kwargs)
    agent: Any = getattr(solver, "__self__", None)
    if not (is_ours(agent) and solver == agent.solve):
        return _solving(_name(solver), lambda _: partial(map, solver), env)
    # An agent's own method knows its size and its goal.
    player = _solving(_name(solver), lambda goal: partial(map, agent.for_goal(goal).solve), env)
    note = "Its solve method uses only the first picture: evaluate the agent itself for all."
    notes = [*player.notes, *[note] * (agent._spec.env.picture_count > 1)]
    player = replace(player, shape=player.shape or agent.shape, goal=player.goal or goal_of(agent))
    return with_its_run(replace(player, notes=notes), agent)


def from_heuristic(heuristic: Any, options: Options) -> Player:
    from slide_agents.search.beam import search_many
    from slide_agents.search.heuristic import aimed

    env, width = envs.checked(options.env_kwargs), options.beam_width
    for name in sorted(envs.for_play(env).keys() - {"size", "goal", "max_steps"})[:1]:
        raise ValueError(f"a heuristic is given tiles and no env, so env_kwargs cannot set {name}")
    # An agent's own heuristic plays in its env.
    agent: Any = getattr(heuristic, "__self__", None)
    if is_ours(agent) and heuristic == agent.heuristic and not env:
        return replace(from_agent(agent, options, searches=True), name=_name(heuristic))

    def prepare(goal: Goal) -> Play:
        own = aimed(heuristic, envs.config_for(env, goal).goal, goal.shape)[0]
        return lambda tiles: search_many(tiles, goal, own, width, env.get("max_steps"))

    player = _in_env(_name(heuristic), prepare, lambda _: max(BATCH // width, 8), env)
    shape, goal = player.shape or getattr(agent, "shape", None), player.goal or goal_of(agent)
    is_one_of_many = is_ours(agent) and agent._spec.env.picture_count > 1
    notes = ["It saw only the first picture: leave out env_kwargs for all."] * is_one_of_many
    return replace(player, shape=shape, goal=goal, beam_width=width, notes=notes)


def _baseline(name: str, env: dict[str, Any], seed: int) -> Player:
    if name == "optimal":
        player = _solving(name, lambda goal: partial(solve_many, goal=goal), env)
        return replace(player, batch=solver_batch)
    rng = np.random.default_rng(seed)

    def prepare(goal: Goal) -> Play:
        if name == "random":
            return partial(play_randomly, config=envs.config_for(env, goal), rng=rng)
        return partial(play_nearest_home, config=envs.config_for({"mask_undo": True, **env}, goal))

    return _in_env(name, prepare, lambda _: BATCH, env)


def _solving(name: str, solver_for: Callable[[Goal], Any], env: dict[str, Any]) -> Player:
    def prepare(goal: Goal) -> Play:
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
    def prepare(goal: Goal) -> Play:
        config = envs.config_for(env, goal)
        deal = pictures.dealer(config.picture_count, seed)

        def choose(tiles: Tiles, last: Any, masks: NDArray[np.bool_], shown: Any) -> Any:
            return act(config.observer.many(tiles, shown), masks)

        return lambda tiles: play_out(choose, tiles, config, deterministic, False, deal(len(tiles)))

    def batch(shape: Shape) -> int:
        observer = EnvConfig(**{**envs.for_play(env), "size": shape}).observer
        one = observer.many(rules.goal_tiles(shape)[None].copy())
        return max(1, min(BATCH, _BATCH_BYTES // (4 * one.size)))

    notes, sees_pixels = envs.notes_on_pictures(env, seed), env.get("observation") == "pixels"
    return replace(_in_env(name, prepare, batch, env), notes=notes, sees_pixels=sees_pixels)


def _in_env(
    name: str,
    prepare: Callable[[Goal], Play],
    batch: Callable[[Shape], int],
    env: dict[str, Any],
) -> Player:
    """A player that has the size and the goal that its env's arguments name, if any."""
    shape = as_shape(env["size"]) if "size" in env else None
    goal = None if env.get("goal") is None else str(EnvConfig(**envs.for_play(env)).goal)
    return Player(name, prepare, batch, shape, goal=goal, env=env, takes_env_kwargs=True)


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
