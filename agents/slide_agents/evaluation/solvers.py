"""A solver's answers as attempts. Its moves are replayed, so it cannot claim a false solution."""

import asyncio
import inspect
import reprlib
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from slide_agents.search.greedy import Attempts
from slide_env import Board, Solution
from slide_env.goals import Goal, as_goal
from slide_env.rules import Tiles
from slide_env.solution import why_not_solved
from slide_env.text.replies import is_reply, read_moves

UNREADABLE = "unreadable: "  # how a row's reason starts when the answer was not moves


def replay(solve_all: Callable[[list[Board]], list[Any]], goal: Goal, tiles: Tiles) -> Attempts:
    """Ask for an answer to each board. A board is solved if the answer's moves reach the goal."""
    boards = [Board._unchecked(row, goal.shape) for row in tiles.tolist()]
    answers = [_read(awaited(answer)) for answer in solve_all(boards)]
    lengths, nodes = np.array([(len(each.moves), each.nodes) for each, _ in answers]).T
    moves, solved = np.zeros((len(boards), lengths.max()), np.uint8), np.ones(len(boards), bool)
    reasons = {}
    for row, (board, (solution, fault)) in enumerate(zip(boards, answers, strict=True)):
        moves[row, : lengths[row]] = np.frombuffer(bytes(solution.moves), np.uint8)
        if reason := why_not_solved(board, solution.moves, goal):
            _require_same_goal(solution, goal)
            solved[row], reasons[row] = False, fault or reason
    return Attempts(moves, lengths, solved, np.zeros_like(solved), nodes, goal, reasons)


def awaited(answer: Any) -> Any:
    """The answer itself, or its result if it is awaitable."""
    while inspect.isawaitable(answer):
        loop = _event_loop(threading.get_ident())
        task = asyncio.ensure_future(answer, loop=loop)
        # The loop runs in another thread, because this one may run a loop already, as in Jupyter.
        with ThreadPoolExecutor(1) as thread:
            try:
                answer = thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # Ctrl-C must not wait for the answer
    return answer


@cache
def _event_loop(thread: int) -> asyncio.AbstractEventLoop:
    """Each thread keeps its loop, because an async client works only in the loop it started in."""
    return asyncio.new_event_loop()


def _read(answer: Any) -> tuple[Solution, str]:
    """The moves of any answer, and the reason if it has failed before they are replayed."""
    if answer is None:
        return Solution(()), "gave up"
    if isinstance(answer, Solution):
        return answer, "" if answer.solved else "gave up"
    if not is_reply(answer):
        if not isinstance(answer, Iterable) or getattr(answer, "ndim", 1) == 0:
            return Solution(()), f"{UNREADABLE}the reply is {reprlib.repr(answer)}, not moves"
        answer = list(answer)  # an error in a generator is the solver's own, so it is not caught
        if answer and all(isinstance(word, str) for word in answer):
            answer = " ".join(answer)
    try:
        return Solution(read_moves(answer) if is_reply(answer) else answer), ""
    except ValueError as error:
        return Solution(()), f"{UNREADABLE}{error}"


def _require_same_goal(solution: Solution, goal: Goal) -> None:
    """Our solver and agents say which board and goal a solution is for."""
    if solution.goal is None and not (solution.solved and solution.board):
        return
    if (own := as_goal(solution.goal, goal.shape)) != goal:
        raise ValueError(
            f'the solver returned a solution for the goal "{own}", but the boards are for '
            f'"{goal}". Give evaluate and the solver the same goal, or evaluate an agent itself'
        )
