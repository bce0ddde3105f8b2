"""`slide-puzzle solve`: solutions for one board or a file of them."""

import json
import os
import reprlib
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from tyro.conf import FlagCreatePairsOff, Positional, arg

import slide_env
from slide_agents._utils.messages import notice
from slide_agents.cli.agents import Network, load_agent, network_files
from slide_agents.files.outputs import check_outputs
from slide_env._utils.escaping import for_terminal
from slide_env.board import Board
from slide_env.goals import as_goal, why_unsolvable
from slide_env.notation import MAX_BYTES, Listing, parse_listing, read_listing
from slide_env.rules import BLANK_FIRST, Shape, parse_shape
from slide_env.solution import Solution
from slide_env.solver.solving import solve_into, unsolvable

if TYPE_CHECKING:
    from slide_agents.agent.agent import Agent

Answers = dict[int, Solution | str]
"""Under each finished board's index: its solution, or the reason that it has none."""


@dataclass(frozen=True)
class Options:
    """Solve boards. U, D, L and R name the way a tile slides into the blank.

    The solutions are optimal up to 12 cells and on 4x4, and short on any size. The exit status is
    1 if a board is left unsolved. After Ctrl-C, the boards that were finished are still printed.
    """

    board: Annotated[Positional[tuple[str, ...]], arg(metavar="BOARD|FILE|-")]
    """A board such as "1 2 3/4 0 6/7 5 8", a file of boards, or - for standard input."""
    size: str | None = None
    """The size, such as 3x4, for a board in one line that is not square. --goal can give it too."""
    agent: str | None = None
    """A run folder or a shipped agent to play."""
    goal: str | None = None
    """blank-last (unless the file or agent has another), blank-first, spiral or a board."""
    network: Network = None
    beam_width: int = 1
    """How widely the agent searches. 1 is its policy alone."""
    temperature: float = 0.0
    """Above 0, the agent draws its moves: 1 by its own probabilities. 0 is greedy play."""
    seed: int | None = None
    """The seed of those draws."""
    time_limit: float | None = None
    """Seconds of search for all the boards together. More time gives shorter solutions."""
    json: FlagCreatePairsOff[bool] = False
    """Print one JSON object a line, for each board."""
    gif: Path | None = None
    """Write one board's solution to this file, as an animation."""


def run(options: Options) -> int:
    inputs = ["/dev/stdin" if name == "-" else name for name in options.board]
    check_outputs({"--gif": options.gif}, [*inputs, options.agent, *network_files(options.network)])
    if options.agent is not None and options.time_limit is not None:
        raise ValueError("--time-limit is for the solver: an agent's effort is --beam-width")
    if options.temperature and options.agent is None:
        raise ValueError("--temperature is how an agent draws its moves: give --agent too")
    if options.seed is not None and not options.temperature:
        raise ValueError("--seed is for an agent's draws: give --temperature too")
    size = None if options.size is None else parse_shape(options.size)
    agent = load_agent(options.agent, options.beam_width, options.network)
    agent = agent.for_size(size) if agent and size else agent
    if agent and (count := agent.spec.env.picture_count) > 1:
        notice(f"the agent is shown the first of its {count:,} pictures. evaluate shows it all")
    read = partial(_read, options, _piped() if options.board == ("-",) else None)
    listing = agent.spec.reading(read) if agent and not size else read(size)
    boards, goal = listing.written, listing.goal
    shapes = dict.fromkeys(board.shape for board in boards) if agent else {}
    agents = {shape: _for_boards(agent.for_size(shape), goal) for shape in shapes if agent}
    if options.gif is not None and len(boards) > 1:
        raise ValueError(f"--gif shows one board, but there are {len(boards):,}")

    # Each batch is printed as soon as it is done. A time limit is for all the boards together.
    cells = max(len(board.tiles) for board in boards)
    step = 4096 if cells <= 10 else 128 if cells <= 16 or agent else 4
    step = step if options.time_limit is None else len(boards)
    answers: Answers = {}
    solved: list[bool] = []  # for each board that was printed
    try:
        for start in range(0, len(boards), step):
            batch = dict(enumerate(boards[start : start + step], start))
            for shape, own in agents.items():
                fitting = {index: board for index, board in batch.items() if board.shape == shape}
                _drop_unsolvable(answers, fitting, goal or own.goal)
                seed = None if options.seed is None else options.seed + start
                how = {"beam_width": options.beam_width, "temperature": options.temperature}
                _play(answers, fitting, own, goal or own.goal, **how, seed=seed)
            if not agent:
                _drop_unsolvable(answers, batch, goal)
                solve_into(answers, batch, goal, options.time_limit)
            if options.gif is not None and isinstance(answers[0], Solution):
                slide_env.write_gif(answers[0], options.gif)
            _print(answers, solved, listing, options.json)
    except BaseException as error:
        if not isinstance(error, BrokenPipeError) and len(boards) > 1:
            _print(answers, solved, listing, options.json)
            notice(f"the output is partial: it has {len(solved):,} of {len(boards):,} boards")
        elif isinstance(error, KeyboardInterrupt):  # under a time limit, the best so far
            _print(answers, solved, listing, options.json)
        raise
    return 0 if all(solved) else 1


def _for_boards(agent: "Agent", goal: Any) -> "Agent":
    is_turned = goal == BLANK_FIRST and agent.goal.is_solved  # `_play` turns those boards
    return agent if goal is None or is_turned else agent.for_goal(goal)


def _drop_unsolvable(answers: Answers, boards: dict[int, Board], goal: Any) -> None:
    for index in unsolvable(boards, goal):
        answers[index] = why_unsolvable(boards.pop(index), goal)


def _piped() -> Any:
    return getattr(sys.stdin, "buffer", sys.stdin).read(MAX_BYTES + 1)


def _read(options: Options, piped: Any, size: Shape | None) -> Listing:
    goal, parts = options.goal and options.goal.replace("\\n", "\n"), options.board
    with suppress(ValueError):  # the goal is a name, or has a fault that the reader reports
        rows, cols = Board.parse(goal or "").shape
        size = size or (None if rows == cols else (rows, cols))
    if not parts:
        raise ValueError('give a board such as "1 2/0 3", a file, or - for standard input')
    if piped is not None:
        return parse_listing(piped, size, goal)
    # Path.exists raises on a name as long as a large board.
    if all(os.path.exists(os.path.expanduser(part)) for part in parts):  # noqa: PTH110, PTH111
        if len(parts) > 1:
            raise ValueError("give one file of boards at a time")
        return read_listing(parts[0], size, goal)
    # Unquoted, a board arrives as many arguments, and so might its rows.
    text = ("\n" if any(" " in part for part in parts) else " ").join(parts).replace("\\n", "\n")
    try:
        return parse_listing(text, size, goal)
    except ValueError as error:
        if not any(map(str.isalpha, text)):
            raise
        raise ValueError(f"there is no file {reprlib.repr(text)}. As a board: {error}") from None


def _play(
    answers: Answers, boards: dict[int, Board], agent: "Agent", goal: Any, **how: Any
) -> None:
    tiles = np.array([board.tiles for board in boards.values()], np.uint8)
    tiles, goal = tiles.reshape(-1, len(agent.goal.tiles)), as_goal(goal, agent.shape)
    if goal.board == agent.goal:
        attempts = agent.play(tiles, **how)
    else:
        turned = agent.play(goal.to_standard.tiles(tiles), **how)
        attempts = replace(turned, moves=goal.from_standard.actions[turned.moves], goal=goal)
    for row, (index, board) in enumerate(boards.items()):
        cause = "went round in a loop" if attempts.looped[row] else "ran out of steps"
        failure = f"the agent {cause}: a wider --beam-width may solve it"
        answers[index] = attempts.solution(row, board) if attempts.solved[row] else failure


def _print(answers: Answers, solved: list[bool], listing: Listing, as_json: bool) -> None:
    """Print the answers in the file's order, and move each from `answers` to `solved`."""
    for index in sorted(answers):
        answer, name = answers.pop(index), listing.ids[index] or str(index + 1)
        label = f"{for_terminal(name)}: " if len(listing.ids) > 1 else ""
        line = json.dumps({"id": name} | _record(answer)) if as_json else label + _text(answer)
        solved.append(isinstance(answer, Solution))
        print(line, flush=True)


def _record(answer: Solution | str) -> dict[str, Any]:
    if isinstance(answer, str):
        unknown = {
            "moves": None,
            "length": None,
            "optimal": False,
            "nodes": None,
            "lower_bound": None,
        }
        return {"solved": False, **unknown, "reason": answer}
    found = {"moves": str(answer), "length": len(answer.moves), "optimal": answer.optimal}
    return {"solved": True, **found, "nodes": answer.nodes, "lower_bound": answer.lower_bound}


def _text(answer: Solution | str) -> str:
    if isinstance(answer, str):
        return f"not solved: {answer}"
    length = "1 move" if len(answer.moves) == 1 else f"{len(answer.moves):,} moves"
    proof = "optimal" if answer.optimal else "not proven optimal"
    return f"{answer} ({length}, {proof})" if answer.moves else "already solved"
