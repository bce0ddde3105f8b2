"""Agents as players: ours, in memory or in a folder, and users' own objects."""

import os
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from slide_agents import hooks, storage
from slide_agents.evaluation import envs, pictures
from slide_agents.evaluation.baselines import BASELINES
from slide_agents.evaluation.player import BATCH, Options, Play, Player
from slide_agents.evaluation.policy_cache import PolicyCache
from slide_agents.evaluation.solvers import play_solver
from slide_agents.evaluation.stored_runs import StoredRun
from slide_agents.messages import spell
from slide_agents.search.greedy import Attempts
from slide_env import Board
from slide_env.goals import Goal, as_goal
from slide_env.play.advice import aimed_at
from slide_env.rules import Tiles, as_shape
from slide_env.solver import has_table

_FEW = 1000  # boards, which seldom meet on their way home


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
            with storage.errors_naming(path):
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


def is_ours(agent: Any) -> bool:
    module = sys.modules.get("slide_agents.agent")  # importing it would load torch
    return module is not None and isinstance(agent, module.Agent)


def from_folder(name: str | os.PathLike[str], options: Options, network: Any) -> Player:
    try:
        storage.locate(name)  # a mistyped name should not wait for torch
    except ValueError as error:
        if Path(name).expanduser().exists():
            raise
        raise ValueError(f"{error}, or a baseline: {', '.join(BASELINES)}") from None
    from slide_agents.agent import load

    player = from_agent(load(name, device=options.device, network=network), options)
    return replace(player, name=str(name), is_named=True)


def with_its_run(player: Player, agent: Any) -> Player:
    run = StoredRun.of(agent._source)
    if run and run.steps != agent._steps:  # one of them has trained on since
        return player
    if run and run.start_boards and Board.goal(agent.shape, run.settings["goal"]) == agent.goal:
        player = replace(player, env={**player.env, "start_boards": run.start_boards})
    if run and run.shortfall:
        note = f"The run is unfinished: it has trained for {run.shortfall}."
        player = replace(player, notes=[note, *player.notes], is_unfinished=True)
    return player


def from_agent(agent: Any, options: Options, searches: bool = False) -> Player:
    width, own, sees_pixels = options.beam_width, agent.env_kwargs, agent._spec.sees_pixels
    searches = searches or width > 1 or agent._spec.algo == "vi"
    env = options.showing(own)

    def prepare(goal: Goal) -> Play:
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
    batch, goal = max(BATCH // width, 8), goal_of(agent)
    player = Player(
        "agent", prepare, lambda _: batch, agent.shape, width, goal, env | starts, notes
    )
    return with_its_run(replace(player, sees_pixels=sees_pixels), agent)


def from_object(agent: Any, width: int) -> Player:
    """One that the widget takes, or one with a `play` like that of an `Agent`."""

    def prepare(goal: Goal) -> Play:
        own: Any = aimed_at(agent, goal)
        if not hasattr(own, "solve"):
            return lambda tiles: own.play(tiles, width)
        return partial(play_solver, partial(map, lambda board: own.solve(board, width)), goal)

    batch = 8 if hasattr(agent, "solve") else max(BATCH // width, 8)
    shape, name = as_shape(agent.shape), type(agent).__name__
    return Player(name, prepare, lambda _: batch, shape, width, goal_of(agent))


def goal_of(agent: Any) -> str | None:
    goal = getattr(agent, "goal", None)
    return str(as_goal(goal, goal.shape)) if isinstance(goal, Board) else None
