"""The env that a player is scored in, and what a reader of its score must know of that."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from slide_agents.evaluation.boards import BoardSet
from slide_env._utils.checks import refuse
from slide_env.env.config import EnvConfig
from slide_env.env.starts import as_depth, given_starts
from slide_env.goals import Goal, as_goal
from slide_env.rules import usual_step_limit

_STARTS = ("scramble_depth", "exact_depth", "start_boards")


def checked(env_kwargs: Mapping[str, Any] | None) -> dict[str, Any]:
    env = overridden({}, env_kwargs)
    EnvConfig(**for_play(env))
    if "scramble_depth" in env:
        as_depth(env["scramble_depth"])
    return env


def overridden(own: Mapping[str, Any], env_kwargs: Mapping[str, Any] | None) -> dict[str, Any]:
    if env_kwargs is not None and not isinstance(env_kwargs, Mapping):
        raise refuse("env_kwargs", "a dict of the env's arguments", env_kwargs)
    given = dict(env_kwargs or {})
    has_starts = any(name in given for name in _STARTS)
    return {key: v for key, v in own.items() if not (has_starts and key in _STARTS)} | given


def for_play(env: Mapping[str, Any]) -> dict[str, Any]:
    """The env's arguments, less those that choose the start boards, which may be costly."""
    return {key: value for key, value in env.items() if key not in (*_STARTS, "render_mode")}


def config_for(env: Mapping[str, Any], goal: Goal) -> EnvConfig:
    if env.get("goal") is not None and (own := as_goal(env["goal"], goal.shape)) != goal:
        raise ValueError(
            f'the env or env_kwargs has the goal "{own}", but the boards are for "{goal}"'
        )
    return EnvConfig(**{**for_play(env), "size": goal.shape, "goal": goal.board})


def arguments_of(config: EnvConfig) -> dict[str, Any]:
    """Those of a live env that bear on a score."""
    names = ("observation", "image", "image_size", "mask_undo", "max_steps", "exact_depth")
    env = {name: getattr(config, name) for name in names} | {"size": config.shape}
    env["goal"] = str(config.goal)
    if config.has_start_boards:
        return env | {"start_boards": config.starts.pool}
    return env | {"scramble_depth": config.starts.depth}


def notes_on_changes(own: Mapping[str, Any], used: Mapping[str, Any]) -> list[str]:
    """Where the user's `env_kwargs` overrule the env that a model was trained in."""
    plain = [{k: v for k, v in for_play(env).items() if k != "image"} for env in (own, used)]
    before, after = (EnvConfig(**env) for env in plain)
    notes = [
        f"It was trained with {name}={old}, and scored with {name}={new}."
        for name in ("goal", "mask_undo", "max_steps")
        if (old := getattr(before, name)) != (new := getattr(after, name))
    ]
    images = own.get("image"), used.get("image")
    if images[0] is not images[1] and str(images[0]) != str(images[1]):
        notes.append("It was shown the image that was given, in place of its own.")
    return notes


def notes_on_pictures(env: Mapping[str, Any], seed: int) -> list[str]:
    if env.get("image") is None:
        return []
    from slide_env.render import photos

    count = len(photos.find(env["image"]))
    return [f"Each board showed one of {count:,} pictures, dealt under seed {seed}."] * (count > 1)


def notes_on_limit(env: Mapping[str, Any], boards: BoardSet) -> list[str]:
    limit = env.get("max_steps")
    if limit is None or {limit} == set(map(usual_step_limit, boards.sizes())):
        return []
    beyond = int((boards.optimal > limit).sum())
    reach = f", and {beyond:,} of the boards need more moves than that" * bool(beyond)
    return [f"Its env has a step limit of its own, {limit:,}{reach}."]


def notes_on_starts(env: Mapping[str, Any], boards: BoardSet) -> list[str]:
    """An env's starts never choose the boards, so that scores stay comparable."""
    played = f"but the boards played were {boards.description}"
    if (starts := env.get("start_boards")) is not None:
        shared = _shared(starts, env, boards)
        seen = f", and {shared:,} of them are among its start boards" * bool(shared)
        return [f"Its env has start_boards, {played}{seen}."]
    if (depth := as_depth(env.get("scramble_depth", "uniform"))) == "uniform":
        return []
    span = "-".join(map(str, np.atleast_1d(depth)))
    hint = " --distance (distance= in Python) picks nearer ones." * ("uniformly" in boards.spread)
    return [f"Its env has scramble_depth {span}, {played}.{hint}"]


def _shared(starts: Any, env: Mapping[str, Any], boards: BoardSet) -> int:
    """How many of the boards are start boards. An `Agent` knows only that it had some."""
    [shape, *others] = boards.sizes()
    goal = as_goal(boards.goal, shape)
    if starts is True or others or goal != as_goal(env.get("goal"), shape):
        return 0
    known = set(map(bytes, given_starts(goal, starts).pool))
    return sum(bytes(row) in known for row in boards.tiles)
