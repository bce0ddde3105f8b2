"""`slide-puzzle solve`: solutions for one board or a file of them."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from tyro.conf import FlagCreatePairsOff, Positional, arg

from slide_agents.cli.agents import Network, load_agent, network_files
from slide_agents.messages import notice
from slide_agents.outputs import check_outputs
from slide_env._utils.escaping import for_terminal

if TYPE_CHECKING:
    from slide_agents import Agent
    from slide_env import Board, Solution
    from slide_env.notation import Listing
    from slide_env.rules import Shape

_GoalLike: TypeAlias = "str | Board | None"
_FILE_NAME = re.compile(r"[^\n]*(\.[A-Za-z]\w*|[/\\][A-Za-z]{2}[^\s,]*)|[A-Za-z][\w-]*")
_ON_CONSTRUCTED_5X5 = (
    "the solver's unproven 5x5 solutions average 1.45 times the optimum. "
    "For far shorter ones, add --agent 5x5-vi --beam-width 256"
)


@dataclass(frozen=True)
class Options:
    """Solve boards. U, D, L and R name the way a tile slides into the blank.

    The solutions are optimal up to 12 cells and on 4x4, and valid on any size. The exit status is
    1 if a board is left unsolved.
    """

    board: Annotated[Positional[tuple[str, ...]], arg(metavar="BOARD|FILE|-")]
    """A board such as "1 2 3/4 0 6/7 5 8", a file of boards, or - for standard input."""
    size: str | None = None
    """The size, such as 3x4, for a board in one line that is not square. --goal can give it too."""
    agent: str | None = None
    """A run folder or a shipped agent, such as 4x4 or 5x5-vi, to play in place of the solver."""
    goal: str | None = None
    """blank-last (unless the file or agent has another), blank-first, spiral or a board."""
    network: Network = None
    beam_width: int = 1
    """How widely the agent searches. 1 is its policy alone."""
    time_limit: float | None = None
    """Seconds of search for all the boards. Any left then get a solution that may be longer."""
    json: FlagCreatePairsOff[bool] = False
    """Print one JSON object a line, for each board."""
    gif: Path | None = None
    """Write one board's solution to this file, as an animation."""


def run(options: Options) -> int:
    from slide_env.goals import as_goal
    from slide_env.rules import parse_shape

    size = None if options.size is None else parse_shape(options.size)
    inputs = ["/dev/stdin" if name == "-" else name for name in options.board]
    check_outputs({"--gif": options.gif}, [*inputs, options.agent, *network_files(options.network)])
    agent = _load_agent(options, size)
    given = options.goal and options.goal.replace("\\n", "\n")
    listing = _read(options, agent.shape if agent else size or _oblong_shape(given), given)
    goal = listing.goal or (agent.goal if agent else None)
    # Any agent for the default goal plays a blank-first board, once `_solve` has turned it.
    if agent and not (goal == "blank-first" and agent.goal.is_solved):
        agent = agent.for_goal(goal)
    if options.gif is not None and len(listing.written) > 1:
        raise ValueError(f"--gif shows one board, but there are {len(listing.written):,}")

    unsolved, is_constructed = 0, False
    for index, answer in enumerate(_answers(listing.written, goal, agent, options)):
        record = _record(answer, listing.ids[index] or str(index + 1))
        unsolved += not record["solved"]
        if agent is None and listing.written[index].shape == (5, 5):
            is_constructed |= record["solved"] and not record["optimal"]
        try:
            print(json.dumps(record) if options.json else _sentence(record, listing), flush=True)
        finally:  # whatever has become of the pipe
            if options.gif is not None and not isinstance(answer, str):
                from slide_env.render.animation import write_gif

                write_gif(answer, options.gif)
    if is_constructed and as_goal(goal, (5, 5)).standard.is_default:  # as the agent needs
        notice(_ON_CONSTRUCTED_5X5)
    return 1 if unsolved else 0


def _load_agent(options: Options, size: "Shape | None") -> "Agent | None":
    from slide_env._utils.checks import real_number
    from slide_env.rules import shape_name

    if options.time_limit is not None:
        real_number("--time-limit", options.time_limit, 0)
        if options.agent is not None:
            raise ValueError("--time-limit is for the solver: an agent's effort is --beam-width")
    agent = load_agent(options.agent, options.beam_width, options.network)
    if agent and size not in (None, agent.shape):
        raise ValueError(f"the agent plays {shape_name(agent.shape)}, not {shape_name(size)}")
    if agent and (count := agent._spec.env.picture_count) > 1:
        notice(f"the agent is shown the first of its {count:,} pictures. evaluate shows it all")
    return agent


def _oblong_shape(goal: str | None) -> "Shape | None":
    """The size of a goal that is typed in rows, for boards in one line that make no square."""
    from slide_env import Board

    with suppress(ValueError):  # a name, or a fault that the reader will report
        rows, cols = Board.parse(goal or "").shape
        if rows != cols:
            return rows, cols
    return None


def _read(options: Options, size: "Shape | None", goal: str | None) -> "Listing":
    from slide_env.notation import MAX_BYTES, parse_listing, read_listing

    # Unquoted, a board arrives as many arguments, and so might its rows.
    text = ("\n" if any(" " in part for part in options.board) else " ").join(options.board)
    if not options.board:
        raise ValueError(
            'give a board such as "1 2 3/4 0 6/7 5 8", a file, or - for standard input'
        )
    if text == "-":
        stream: Any = getattr(sys.stdin, "buffer", sys.stdin)
        return parse_listing(stream.read(MAX_BYTES + 1), size, goal)
    # Path.exists raises on a name as long as a large board.
    files = [part for part in options.board if os.path.exists(os.path.expanduser(part))]  # noqa: PTH110, PTH111
    if files == [text]:
        return read_listing(text, size, goal)
    try:
        return parse_listing(text.replace("\\n", "\n"), size, goal)
    except ValueError:
        if len(options.board) > 1 and any(map(_FILE_NAME.fullmatch, files)):
            raise ValueError("give one file of boards at a time") from None
        if _FILE_NAME.fullmatch(text) and sum(map(str.isdigit, text)) < len(text) * 0.6:
            raise ValueError(f"there is no file {text!r}, and that is not a board") from None
        raise


def _answers(
    boards: "list[Board]", goal: _GoalLike, agent: "Agent | None", options: Options
) -> "Iterator[Solution | str]":
    """Each board's solution, or the reason that it has none, as soon as its batch is done."""
    from slide_env.goals import why_unsolvable

    cells = max(len(board.tiles) for board in boards)
    step = 4096 if cells <= 10 else 128 if cells <= 16 or agent else 4
    if options.time_limit is not None:
        step = len(boards)
    for start in range(0, len(boards), step):
        batch = boards[start : start + step]
        solvable = _solvable(batch, goal)
        playable = [board for board, can in zip(batch, solvable, strict=True) if can]
        answers = iter(_solve(playable, goal, agent, options) if playable else ())
        for board, can in zip(batch, solvable, strict=True):
            yield next(answers) if can else why_unsolvable(board, goal)


def _solvable(boards: "list[Board]", goal: _GoalLike) -> list[bool]:
    """Asking each board in turn would take longer than solving a 3x3."""
    import numpy as np

    from slide_env.goals import as_goal

    answers: list[bool] = []
    for shape, alike in groupby(boards, lambda board: board.shape):
        tiles = np.array([board.tiles for board in alike])
        answers += as_goal(goal, shape).solvable(tiles).tolist()
    return answers


def _solve(
    boards: "list[Board]", goal: _GoalLike, agent: "Agent | None", options: Options
) -> "list[Solution | str]":
    if agent is None:
        from slide_env.solver import solve_many

        return list(solve_many(boards, goal=goal, time_limit=options.time_limit))
    import numpy as np

    from slide_env.goals import as_goal

    tiles, aim = np.array([board.tiles for board in boards], np.uint8), as_goal(goal, agent.shape)
    if aim.board == agent.goal:
        attempts = agent.play(tiles, options.beam_width)
    else:
        turned = agent.play(aim.to_standard.tiles(tiles), options.beam_width)
        moves = aim.from_standard.actions[turned.moves].astype(np.uint8)
        attempts = replace(turned, moves=moves, goal=aim)
    return [
        attempts.solution(index, board)
        if attempts.solved[index]
        else f"the agent {'went round in a loop' if attempts.looped[index] else 'ran out of steps'}"
        ": a wider --beam-width may solve it"
        for index, board in enumerate(boards)
    ]


def _record(answer: "Solution | str", name: str) -> dict[str, Any]:
    if isinstance(answer, str):
        nothing = {"moves": None, "length": None, "optimal": False, "nodes": None}
        return {"id": name, "solved": False, **nothing, "reason": answer}
    return {
        "id": name,
        "solved": True,
        "moves": str(answer),
        "length": len(answer.moves),
        "optimal": answer.optimal,
        "nodes": answer.nodes,
    }


def _sentence(record: dict[str, Any], listing: "Listing") -> str:
    label = f"{for_terminal(record['id'])}: " * (len(listing.written) > 1)
    if not record["solved"]:
        return f"{label}not solved: {record['reason']}"
    if not record["length"]:
        return f"{label}already solved"
    proof = "optimal" if record["optimal"] else "not proven optimal"
    length = f"{record['length']:,} move{'s' * (record['length'] > 1)}"
    return f"{label}{record['moves']} ({length}, {proof})"
