"""`evaluate` and `compare`: players meet boards."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from slide_agents.evaluation import envs, models
from slide_agents.evaluation.boards import BoardSet, gather
from slide_agents.evaluation.comparison import Comparison
from slide_agents.evaluation.player import Options, Player
from slide_agents.evaluation.players import (
    as_player,
    from_heuristic,
    from_policy,
    from_solver,
)
from slide_agents.evaluation.report import Report
from slide_agents.evaluation.scores import Outcomes
from slide_agents.evaluation.seeds import grouped, notes_on_groups
from slide_agents.evaluation.trained import networks_for
from slide_agents.messages import spell
from slide_env import Board
from slide_env._utils.checks import whole_number
from slide_env._utils.progress import progress_bar
from slide_env.goals import as_goal
from slide_env.rules import Shape, Size, as_shape, shape_name


def evaluate(
    agent: Any = None,
    boards: str | os.PathLike[str] | Iterable[Any] | None = None,
    beam_width: int = 1,
    *,
    policy: Callable[..., Any] | None = None,
    solver: Callable[[Board], Any] | None = None,
    heuristic: Callable[..., Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    size: Size | None = None,
    goal: Any = None,
    device: str = "cpu",
    seed: int = 0,
    name: str | None = None,
    network: Any = None,
    distance: int | tuple[int, int] | None = None,
    image: Any = None,
    vec_normalize: Any = None,
) -> Report:
    """Play every board once, and score the result against the optimum.

    Args:
        agent: An `Agent`, a run folder, a shipped agent's name, an SB3 model, an object with
            `shape` and `solve(board, beam_width)`, or a baseline: `"random"`, `"manhattan"` or
            `"optimal"`.
        boards: None for the size's standard set, `"all"`, a file, or the boards themselves.
        beam_width: How widely an `Agent` or a heuristic searches. 1 is greedy play.
        policy: In place of `agent`, a batched function `(observations, masks) -> actions`.
        solver: In place of `agent`, a function `Board -> Solution`, or to a text reply that
            `slide_env.text.verify` would read. Its moves are replayed.
        heuristic: In place of `agent`, a function `(N, cells) tiles -> (N,) moves to go`, for
            `beam_search`.
        env_kwargs: The env that a policy or baseline plays in, or changes to a model's own.
        size: The size, where neither the player nor the boards give one. By default 3.
        goal: A name or a board. By default the file's, or else the player's own.
        device: Where to load an agent that is given by name.
        seed: For the `"random"` baseline, and for dealing the pictures.
        name: What the report calls the player.
        network: For a run that has your own network, as in `load`.
        distance: A true distance, or `(low, high)`: a set of boards spread evenly over those, or
            only such of `boards`.
        image: Other pictures, for a player that sees pixels, as the env takes them.
        vec_normalize: For a loaded SB3 model, its `VecNormalize`, or the pickle that that saved.
    """
    beam_width, seed = whole_number("beam_width", beam_width, 1), whole_number("seed", seed, 0)
    options = Options(beam_width, env_kwargs, device, seed, image, vec_normalize)
    if vec_normalize is not None and not models.is_model(agent):
        raise ValueError("vec_normalize is for an SB3 model")
    if sum(given is not None for given in (agent, policy, solver, heuristic)) != 1:
        raise ValueError("give exactly one of agent, policy=, solver= and heuristic=")
    [network] = networks_for([agent], network)
    if policy is not None:
        player = from_policy(policy, options)
    elif solver is not None:
        player = from_solver(solver, options)
    elif heuristic is not None:
        player = from_heuristic(heuristic, options)
    else:
        player = as_player(agent, options, network)
    if name is not None:
        player = replace(player, name=str(name))
    shape = _agree([player], size, options)
    return _score(player, gather(boards, shape, goal, player.goal, distance))


def compare(
    agents: Iterable[Any] | Mapping[str, Any],
    boards: str | os.PathLike[str] | Iterable[Any] | None = None,
    beam_width: int = 1,
    *,
    size: Size | None = None,
    goal: Any = None,
    device: str = "cpu",
    seed: int = 0,
    network: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    distance: int | tuple[int, int] | None = None,
    image: Any = None,
) -> Comparison:
    """Score several agents on the same boards, with intervals over seeds and for differences.

    `agents` is a list, in which run folders that differ only in their seed form a group; or a
    dict from a name to an agent or to a list of its seeds. Each is what `evaluate` takes as
    `agent`, or a `Report` on these boards. `beam_width` applies to those that can search,
    `env_kwargs` to models and baselines, `image` to those that see pixels, and `network`, or a
    list of them, to the runs that have your own.
    """
    beam_width, seed = whole_number("beam_width", beam_width, 1), whole_number("seed", seed, 0)
    options, given = Options(beam_width, env_kwargs, device, seed, image), grouped(agents, "agents")
    networks = iter(networks_for([one for members in given.values() for one in members], network))
    groups = {
        group: [
            one if isinstance(one, Report) else as_player(one, options, own)
            for one, own in zip(members, networks, strict=False)
        ]
        for group, members in given.items()
    }
    everyone = [one for members in groups.values() for one in members]
    done = [one for one in everyone if isinstance(one, Report)]
    players = [one for one in everyone if isinstance(one, Player)]
    shape = _agree(players, size, options)
    if done and boards is None and goal is None and distance is None:
        found = done[0]._boards
        if shape is not None and found.sizes() != [shape]:
            raise ValueError(f"the report on {done[0].name} is not on {shape_name(shape)} boards")
    else:
        own_goals = [one.goal for one in players] + [one._boards.goal for one in done]
        found = gather(boards, shape, goal, next(filter(None, own_goals), None), distance)
    for player in players:  # before any plays, in case one cannot
        for each in found.sizes():
            player.prepare(as_goal(found.goal, each))
    for report in done:
        if not found.same_as(report._boards):
            raise ValueError(f"the report on {report.name} is on other boards than the rest")

    reports: dict[str, list[Report]] = {group: [] for group in groups}
    for group, members in groups.items():
        for number, one in enumerate(members, 1):
            name = group if len(members) == 1 else f"{group} #{number}"
            if isinstance(one, Report):
                reports[group].append(one._named(name))
            else:
                keeps = len(members) > 1 and one.is_named
                reports[group].append(_score(one if keeps else replace(one, name=name), found))
    return Comparison(reports, notes_on_groups(given))


def _agree(players: list[Player], size: Size | None, options: Options) -> Shape | None:
    """The one size that everyone plays, if any names one. Each option must be for someone."""
    if options.env_kwargs is not None and not any(one.takes_env_kwargs for one in players):
        raise ValueError("env_kwargs is for models, policies and baselines: an agent has its own")
    if options.image is not None and not any(one.sees_pixels for one in players):
        raise ValueError(f"{spell('image')} is for a player that sees pixels, and none here does")
    if options.beam_width > 1 and all(player.beam_width is None for player in players):
        raise ValueError("a beam_width above 1 needs a trained agent or a heuristic to search by")
    claims = {player.shape: f"{player.name} plays" for player in players if player.shape}
    if size is not None:
        claims.setdefault(as_shape(size), "the size given is")
    if len(claims) > 1:
        sizes = " and ".join(f"{who} {shape_name(shape)}" for shape, who in claims.items())
        raise ValueError(f"the sizes must agree, but {sizes}")
    return next(iter(claims), None)


def _score(player: Player, boards: BoardSet) -> Report:
    notes = envs.notes_on_starts(player.env, boards) + envs.notes_on_limit(player.env, boards)
    started, outcomes, done = time.perf_counter(), Outcomes(len(boards)), 0
    for shape, indices, tiles in boards.by_size():
        goal = as_goal(boards.goal, shape)
        unsolved = np.flatnonzero((tiles != goal.tiles).any(axis=1))
        play, step = player.prepare(goal), player.batch(shape)
        # The bar shows only after the first batch, when any solver table has had its own.
        with progress_bar(f"Playing {len(boards):,} boards") as report:
            for start in range(0, len(unsolved), step):
                rows = unsolved[start : start + step]
                outcomes.record(indices[rows], play(tiles[rows]))
                done += len(rows)
                if len(unsolved) > step:
                    report(done / len(boards))
    seconds = time.perf_counter() - started
    result = Report(player.name, boards, outcomes, player.beam_width or 1, seconds)
    result._notes, result._is_unfinished = [*player.notes, *notes], player.is_unfinished
    return result
