"""`evaluate` and `compare`: they choose the boards, let each player play, and keep the results."""

import contextlib
import copy
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice
from typing import Any

import numpy as np

from slide_agents._utils import hooks
from slide_agents._utils.messages import notice, spell
from slide_agents._utils.option_types import BOARDS
from slide_agents.agent.spec import of_any_size
from slide_agents.evaluation import logged, players
from slide_agents.evaluation.by_distance import gather_at
from slide_agents.evaluation.comparison import Comparison
from slide_agents.evaluation.players import Options, Play, Player
from slide_agents.evaluation.report import Report
from slide_agents.files import storage
from slide_agents.protocol.boards import UNKNOWN, BoardSet
from slide_agents.protocol.conditions import WAYS, Conditions, require_equal
from slide_agents.runs.groups import as_groups, facts_of, name_group, notes_on
from slide_agents.runs.record import is_stored
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env._utils.progress import progress_bar
from slide_env.env.starts import as_depth, given_starts
from slide_env.goals import as_goal, sized_goal
from slide_env.rules import Shape, Size, as_shape, shape_name
from slide_env.solver import is_always_optimal

_Game = tuple[Report, Play | None]  # a report and its player, which a finished report lacks
_PURPOSES = {
    "beam_width": "above 1 needs a trained agent or a heuristic to search by",
    "env_kwargs": "is for models, policies and baselines: an agent has its own env",
    "env": "is for an SB3 model or policy=: any other player has no use for wrappers",
    "image": "is for a player that sees pixels, and none here does",
    "vec_normalize": "is for an SB3 model",
    "temperature": "needs a trained agent or an SB3 model, whose moves it draws",
    "samples": "is for your own function, as solver=, or for play at a temperature above 0",
    **dict.fromkeys(["concurrency", "replies"], "is for your own function, as solver="),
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
    boards: str | os.PathLike[str] | Iterable[Any] | BoardSet | None = None,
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
    samples: int = 1,
    concurrency: int = 1,
    replies: str | os.PathLike[str] | None = None,
    temperature: float = 0.0,
    env: Callable[[], Any] | None = None,
) -> Report:
    """Play every board, and score the result against the optimum.

    If an exception or Ctrl-C interrupts it, `error.report` is a partial `Report` of what was
    played. It is None if play had not begun.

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
        size: The size to play. By default that of the boards or the player, or else 3. An agent
            plays another size than its own if its weights fit, as in `Agent.for_size`. So does an
            SB3 model that sees the view.
        goal: A name or a board. The default is the file's goal, or else the player's own.
        device: Where to load an agent that is given by name.
        seed: The seed of sampled play, wrappers and the `"random"` baseline, and for pictures.
        name: What the report calls the player.
        network: For a run that has your own network, as in `load`.
        distance: A true distance, or `(low, high)`. Alone it gives a set that is spread evenly
            over those distances. With `boards` it keeps the boards in that range.
        image: Other pictures for a player that sees pixels, in any form that the env takes.
        vec_normalize: For a loaded SB3 model, its `VecNormalize` or the pickle that it saved.
        samples: The attempts at each board, for `solver` or at a `temperature`. It gives pass@k.
        concurrency: How many calls of `solver` run at once.
        replies: A JSON Lines file that keeps each of `solver`'s replies as it comes. It needs
            `name`. The replies that it already holds under that name are used first.
        temperature: Above 0, an agent or a model draws its moves, as in `Agent.solve`.
        env: For `policy` or an SB3 model, a function that makes a Gymnasium env around ours.
    """
    how = beam_width, size, goal, distance, device, seed, env_kwargs, image, vec_normalize
    options = Options(*how, samples, concurrency, replies, temperature, env)
    agent = logged.report_or_itself(agent)
    functions = {"policy": policy, "solver": solver, "heuristic": heuristic}
    if sum(given is not None for given in (agent, *functions.values())) != 1:
        raise ValueError("give exactly one of agent, policy=, solver= and heuristic=")
    for kind, function in functions.items():
        if function is not None and not callable(function):
            raise refuse(kind, "a function", function)
    [network] = _match_networks([agent], network)
    player: Player | Report
    if policy is not None:
        player = players.from_policy(policy, options)
    elif solver is not None:
        player = players.from_solver(solver, options, name)
    elif heuristic is not None:
        player = players.from_heuristic(heuristic, options)
    else:
        player = _entrant(agent, options, network)
    [(report, play)] = _set_up([player], boards, options)
    report.name = report.name if name is None else str(name)
    try:
        with _report_on_error(report):
            _play(report, play, options.concurrency)
    except BaseException as error:
        if replies is not None:
            error.add_note(f"The replies so far are kept in {replies}. Call again to go on.")
        raise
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
    or anything that `evaluate` takes as `agent`. A folder of runs stands for its runs.

    It takes `evaluate`'s arguments, except `name` and the three functions. Each applies to the
    agents that can use it, and `network` may be a list. After an interruption, `error.report` is
    a partial `Comparison`.
    """
    given = as_groups(agents, "agents")
    everyone = [logged.report_or_itself(member) for _, members in given for member in members]
    networks = _match_networks(everyone, options.pop("network", None))
    shared = Options(beam_width, **options)
    entrants = [_entrant(one, shared, own) for one, own in zip(everyone, networks, strict=True)]
    games = _set_up(entrants, boards, shared)
    reports, groups = (report for report, _ in games), dict[str, list[Report]]()
    for given_name, members in given:
        group = list(islice(reports, len(members)))
        name = name_group(given_name, [report.name for report in group], groups)
        groups[name] = group
        for number, (member, report) in enumerate(zip(members, group, strict=True), 1):
            if len(group) == 1:
                report.name = name
            elif not is_stored(member):
                report.name = f"{name} #{number}"
        facts = {one.name: facts_of(one.run, one.conditions) for one in group}
        require_equal(f"the runs of {name}", facts)
    comparison = Comparison(groups, notes_on(given))
    with _report_on_error(comparison):
        for report, play in games:
            _play(report, play)
    return comparison


def _entrant(agent: Any, options: Options, network: Any) -> Player | Report:
    return agent if isinstance(agent, Report) else players.from_agent(agent, options, network)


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
    sized = [(as_shape(one.env["size"]), one) for one in to_play if "size" in one.env]
    claims = {own: f"{one.name} plays" for own, one in sized if not one.resizable}
    if options.size is not None:
        claims.setdefault(as_shape(options.size), "the size given is")
    if len(claims) > 1:
        sizes = " and ".join(f"{who} {shape_name(shape)}" for shape, who in claims.items())
        raise ValueError(f"the sizes must agree, but {sizes}")
    shape = next(iter(claims), None)
    is_open = boards is None and options.goal is None and options.distance is None
    if done and is_open and shape in (None, done[0].goal.shape):
        boards = done[0]
    goals = [each.goal for each in done]
    goals += [one.env["goal"] for one in to_play if one.env.get("goal") is not None]

    def boards_of(shape: Shape | None) -> BoardSet:
        own_goal = str(sized_goal(goals[0], shape)) if goals else None
        return gather_at(options.distance, boards, shape, options.goal, own_goal)

    usual = shape or next((own for own, _ in sized), None)
    if usual is None or shape or boards is None or (isinstance(boards, str) and boards == "all"):
        found = boards_of(usual)
    else:
        boards = BOARDS.check("boards", boards)  # they may be read twice
        found = of_any_size(boards_of, usual)
    return [_prepare(one, found, options) for one in members]


def _prepare(player: Player | Report, boards: BoardSet, options: Options) -> _Game:
    if isinstance(player, Report):
        if boards.label != player.board_set.label:
            cause = f"is on other boards ({player.board_set.name}), and cannot be played again"
            raise ValueError(f"the report on {player.name} {cause}")
        is_logged = player.run and player.run.is_logged
        if options.image is not None and is_logged and "image_size" in player.env:
            raise ValueError(f"{spell('image')} cannot apply to {player.name}: it has no weights")
        return copy.copy(player), None
    play, name = player.prepare(boards.goal), player.name
    notes = [*player.notes, *_notes_on_starts(player.env, boards)]
    if player.is_our_solver and not is_always_optimal(boards.goal.shape):
        name = "solver"
        notes.append("On this size, the solver's solutions are short but seldom proven optimal.")
    ways = {key: getattr(options, key) for key in WAYS if key in player.uses}
    image = storage.image_digest(options.image) if "image" in player.uses else None
    how = Conditions(boards.label, boards.name, play.settings, image, **ways)
    report = Report(name, boards, how, notes, player.is_solver, player.run)
    if limit := player.env.get("max_distance"):
        notes.append(f"Its env has max_distance {limit}, which does not apply to a test.")
    report.shallow = _shallow_starts(player.trained_in, boards)
    report.max_distance = player.trained_in.get("max_distance")
    return report, play


def _shallow_starts(env: Mapping[str, Any], boards: BoardSet) -> str | None:
    """The env's scramble depths, if some of the boards are deeper than them all."""
    depth, optimal = env.get("scramble_depth"), boards.optimal
    if depth is None or as_depth(depth) == "uniform" or env.get("start_boards") is not None:
        return None
    # A walk wanders, so on a size with no optima it needs twice the Manhattan distance or more.
    deepest = np.where(optimal == UNKNOWN, 2 * boards.goal.manhattan(boards.tiles), optimal).max()
    return "-".join(map(str, np.atleast_1d(depth))) if np.max(depth) < deepest else None


def _notes_on_starts(env: Mapping[str, Any], boards: BoardSet) -> list[str]:
    """An env's starts never choose the boards, so that all players get the same test."""
    starts, depth, goal = env.get("start_boards"), env.get("scramble_depth"), boards.goal
    shape = as_shape(env.get("size", goal.shape))
    own_goal = goal if env.get("goal") is None else env["goal"]
    if starts is not None and shape == goal.shape and as_goal(own_goal, shape) == goal:
        known = set(map(bytes, given_starts(goal, starts).pool))
        shared = sum(bytes(row) in known for row in boards.tiles)
        return [f"Its env has start_boards, and {shared:,} of the test boards are among them."]
    if depth is None or as_depth(depth) == "uniform":
        return []
    span = "-".join(map(str, np.atleast_1d(depth)))
    return [f"Its env has scramble_depth {span}, which did not choose the test boards."]


def _play(report: Report, play: Play | None, concurrency: int = 1) -> None:
    if play is None:
        return
    tiles, rows = report.board_set.tiles, np.flatnonzero(~report.results["played"])

    def attempt(batch: Any) -> None:
        try:
            report.record(batch, play.attempt(tiles[batch // report.samples]))
        except BaseException as error:
            # Successes finish first, so the boards that were still in play are kept too.
            so_far = getattr(error, "played_so_far", None)
            if play.in_step and so_far and (so_far.solved | so_far.looped).any():
                report.record(batch, so_far, interrupted=True)
            raise

    batches = [rows[start : start + play.batch] for start in range(0, len(rows), play.batch)]
    started, count = time.perf_counter(), len(batches)
    try:
        with progress_bar(f"Playing {len(tiles):,} boards") as show, _threads(concurrency) as run:
            for done, _ in enumerate(run(attempt, batches), 1):
                if count > 1:  # so that the tests during training show no bar
                    show(done / count)
    finally:
        report.seconds += time.perf_counter() - started


@contextlib.contextmanager
def _threads(count: int) -> Iterator[Any]:
    """A `map` that runs `count` calls at once. After an error, those that have begun may finish."""
    if count == 1:
        yield map
        return
    pool = ThreadPoolExecutor(count)

    def run(work: Any, jobs: list[Any]) -> Iterator[Any]:
        return (each.result() for each in as_completed([pool.submit(work, job) for job in jobs]))

    try:
        yield run
    except KeyboardInterrupt:
        notice("waiting for the calls that have begun, to keep their replies")
        raise
    finally:
        pool.shutdown(cancel_futures=True)
