"""`evaluate` and `compare`: they choose the boards, let each player play, and keep the results."""

import contextlib
import copy
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from slide_agents import hooks, storage
from slide_agents.evaluation import players
from slide_agents.evaluation.boards import BoardSet, gather
from slide_agents.evaluation.comparison import Comparison
from slide_agents.evaluation.players import Options, Play, Player
from slide_agents.evaluation.report import Report
from slide_agents.evaluation.runs import Groups, is_stored
from slide_agents.messages import spell
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env._utils.progress import progress_bar
from slide_env.env.starts import as_depth, given_starts
from slide_env.goals import as_goal
from slide_env.rules import Size, as_shape, shape_name
from slide_env.solver import is_always_optimal

_Game = tuple[Report, list[Play]]  # a report to fill, and its player's function for each size
_PURPOSES = {
    "beam_width": "above 1 needs a trained agent or a heuristic to search by",
    "env_kwargs": "is for models, policies and baselines: an agent has its own env",
    "image": "is for a player that sees pixels, and none here does",
    "vec_normalize": "is for an SB3 model",
    "ignore_wrappers": "is for an SB3 model",
}


@contextlib.contextmanager
def _report_on_error(result: Report | Comparison | None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        vars(error)["report"] = result or getattr(error, "report", None)
        raise


@_report_on_error(None)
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
    ignore_wrappers: bool = False,
) -> Report:
    """Play every board once, and score the result against the optimum.

    If an exception or Ctrl-C interrupts it, `error.report` is a partial `Report` of the boards
    that were finished. It is None if play had not begun.

    Args:
        agent: An `Agent`, a run folder, a shipped agent's name, an SB3 model, an object with
            `shape` and `solve(board, beam_width)`, or `"random"`, `"manhattan"` or `"optimal"`.
        boards: None for the size's standard set, `"all"`, a file, or the boards themselves.
        beam_width: How widely an `Agent` or a heuristic searches. 1 is greedy play.
        policy: In place of `agent`, a batched function `(observations, masks) -> actions`.
        solver: In place of `agent`, a function from a `Board` to a `Solution`, actions, a reply
            that `slide_env.text.verify` would read, or None. It may be an `async def`.
        heuristic: In place of `agent`, a function `(N, cells) tiles -> (N,) moves to go`.
        env_kwargs: The env that a policy or baseline plays in, or changes to a model's own env.
        size: The size, where neither the player nor the boards give one. The default is 3.
        goal: A name or a board. The default is the file's goal, or else the player's own.
        device: Where to load an agent that is given by name.
        seed: The seed of the `"random"` baseline, and for dealing pictures to boards.
        name: What the report calls the player.
        network: For a run that has your own network, as in `load`.
        distance: A true distance, or `(low, high)`. Alone it gives a set that is spread evenly
            over those distances. With `boards` it keeps the boards in that range.
        image: Other pictures for a player that sees pixels, in any form that the env takes.
        vec_normalize: For a loaded SB3 model, its `VecNormalize` or the pickle that it saved.
        ignore_wrappers: Score an SB3 model without its wrappers, which you know to change
            neither its observations nor its actions.
    """
    shared = size, goal, distance, device, seed, env_kwargs, image, vec_normalize, ignore_wrappers
    options = Options(beam_width, *shared)
    given = {"agent": agent, "policy": policy, "solver": solver, "heuristic": heuristic}
    kinds = [kind for kind, value in given.items() if value is not None]
    if len(kinds) != 1:
        raise ValueError("give exactly one of agent, policy=, solver= and heuristic=")
    [kind], [network] = kinds, _match_networks([agent], network)
    if kind == "agent":
        player = players.from_agent(agent, options, network)
    elif callable(given[kind]):
        player = players.FROM_FUNCTION[kind](given[kind], options)
    else:
        raise refuse(kind, "a function", given[kind])
    [(report, plays)] = _set_up([player], boards, options)
    report.name = report.name if name is None else str(name)
    with _report_on_error(report):
        _play(report, plays)
    return report


@_report_on_error(None)
def compare(
    agents: Iterable[Any] | Mapping[str, Any],
    boards: str | os.PathLike[str] | Iterable[Any] | None = None,
    beam_width: int = 1,
    **options: Any,
) -> Comparison:
    """Score several agents on the same boards, with intervals over seeds and for differences.

    `agents` is a list, in which run folders that differ only in their seed form a group. Or it is
    a dict from a name to an agent, or to a list of its seeds. Each agent is a finished `Report`,
    or anything that `evaluate` takes as `agent`.

    It takes `evaluate`'s arguments, except `name` and the three functions. Each applies to the
    agents that can use it, and `network` may be a list. After an interruption, `error.report` is
    a partial `Comparison`.
    """
    given = Groups(agents, "agents")
    networks = _match_networks(given.members, options.pop("network", None))
    shared = Options(beam_width, **options)
    members = [
        one if isinstance(one, Report) else players.from_agent(one, shared, network)
        for one, network in zip(given.members, networks, strict=True)
    ]
    games = _set_up(members, boards, shared)
    reports, groups = [report for report, _ in games], {}
    for name, places in given.named([report.name for report in reports]).items():
        groups[name] = [reports[place] for place in places]
        for number, place in enumerate(places, 1):
            if len(places) == 1 or not is_stored(given.members[place]):
                reports[place].name = name if len(places) == 1 else f"{name} #{number}"
    comparison = Comparison(groups, given.notes)
    with _report_on_error(comparison):
        for report, plays in games:
            _play(report, plays)
    return comparison


def _match_networks(agents: list[Any], network: Any) -> list[Any]:
    """For each agent, the one of the user's networks that it needs, or None."""
    given = network if isinstance(network, list | tuple) else [] if network is None else [network]
    chosen = []
    for agent in agents:
        stored = ""
        if given and is_stored(agent):
            stored = storage.read_metadata(storage.locate(agent))["spec"]["network"]
        # Of several networks, the stored name must match. One from the stored module comes first.
        fitting = [one for one in given if len(given) == 1 or hooks.may_be(one, stored)]
        fitting.sort(key=lambda one: hooks.name_of(one) != stored)
        chosen.append(fitting[0] if fitting and hooks.is_hook(stored) else None)
    if unused := [one for one in given if one not in chosen]:
        name = f"{spell('network')} {hooks.name_of(unused[0])}"
        raise ValueError(f"{name} is for a run with its own network, and none here needs it")
    return chosen


def _set_up(members: Sequence[Player | Report], boards: Any, options: Options) -> list[_Game]:
    """Choose the boards, and prepare every player before any plays, in case one must refuse."""
    done = [one.board_set for one in members if isinstance(one, Report)]
    to_play = [one for one in members if isinstance(one, Player)]
    for name, purpose in _PURPOSES.items():
        value, default = getattr(options, name), getattr(Options, name)
        is_set = value is not None if default is None else value != default
        if is_set and not any(name in player.uses for player in to_play):
            raise ValueError(f"{spell(name)} {purpose}")
    claims = {
        as_shape(one.env["size"]): f"{one.name} plays" for one in to_play if "size" in one.env
    }
    if options.size is not None:
        claims.setdefault(as_shape(options.size), "the size given is")
    if len(claims) > 1:
        sizes = " and ".join(f"{who} {shape_name(shape)}" for shape, who in claims.items())
        raise ValueError(f"the sizes must agree, but {sizes}")
    shape = next(iter(claims), None)
    is_open = boards is None and options.goal is None and options.distance is None
    if done and is_open and (shape is None or done[0].sizes() == [shape]):
        boards = done[0]
    own_goals = filter(None, [one.goal for one in to_play] + [each.goal for each in done])
    found = gather(boards, shape, options.goal, next(own_goals, None), options.distance)
    return [_prepare(one, found, options.beam_width) for one in members]


def _prepare(player: Player | Report, boards: BoardSet, beam_width: int) -> _Game:
    if isinstance(player, Report):
        if not boards.same_as(player.board_set):
            raise ValueError(f"the report on {player.name} is on other boards than the rest")
        return copy.copy(player), []
    plays, env = [player.prepare(goal) for goal, _, _ in boards.by_size()], {}
    for key in plays[0].settings:  # the default step limit differs from size to size
        values = list(dict.fromkeys(play.settings[key] for play in plays))
        env[key] = values if len(values) > 1 else values[0]
    name, notes = player.name, [*player.notes, *_notes_on_starts(player, boards)]
    if player.is_our_solver and not all(map(is_always_optimal, boards.sizes())):
        name = "solver"
        notes.append("On this size, the solver's solutions are valid but seldom the shortest.")
    width = beam_width if "beam_width" in player.uses else 1
    return Report(name, boards, width, env, notes, player.unfinished), plays


def _notes_on_starts(player: Player, boards: BoardSet) -> list[str]:
    """An env's starts never choose the boards, so that all players get the same test."""
    starts, depth = player.env.get("start_boards"), player.env.get("scramble_depth")
    shape, *other_sizes = boards.sizes()
    if starts is not None and not other_sizes and player.goal in (None, boards.goal):
        known = set(map(bytes, given_starts(as_goal(boards.goal, shape), starts).pool))
        shared = sum(bytes(row) in known for row in boards.tiles)
        return [f"Its env has start_boards, and {shared:,} of the test boards are among them."]
    if depth is None or as_depth(depth) == "uniform":
        return []
    span = "-".join(map(str, np.atleast_1d(depth)))
    return [f"Its env has scramble_depth {span}, which did not choose the test boards."]


def _play(report: Report, plays: list[Play]) -> None:
    boards, done = report.board_set, 0
    with progress_bar(f"Playing {len(boards):,} boards") as show:
        for play, (_, places, tiles) in zip(plays, boards.by_size(), strict=False):
            rows = np.flatnonzero(~report.results["played"][places])
            for start in range(0, len(rows), play.batch):
                batch, started = rows[start : start + play.batch], time.perf_counter()
                report.record(places[batch], play.attempt(tiles[batch]))
                report.seconds += time.perf_counter() - started
                done += len(batch)
                if len(rows) > play.batch:  # so that the tests during training show no bar
                    show(done / len(boards))
