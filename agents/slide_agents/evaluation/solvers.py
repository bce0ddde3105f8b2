"""A solver's answers as attempts. Its moves are replayed, so it cannot claim a false solution."""

import asyncio
import inspect
import os
import reprlib
import threading
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from slide_agents.search.greedy import Attempts
from slide_env import Board, Solution
from slide_env.goals import Goal, as_goal
from slide_env.rules import Tiles
from slide_env.solution import why_not_solved
from slide_env.text.replies import is_reply, read_moves

UNREADABLE = "unreadable: "  # how a row's reason starts when the answer was not moves
_STARTING = threading.Lock()


class Reading(NamedTuple):
    """The moves of any answer, and the reason if it has failed before they are replayed."""

    solution: Solution
    fault: str = ""


def replay(solve_all: Callable[[list[Board]], list[Any]], goal: Goal, tiles: Tiles) -> Attempts:
    """Ask for an answer to each board. A board is solved if the answer's moves reach the goal."""
    boards = [Board._unchecked(row, goal.shape) for row in tiles.tolist()]
    answers = [read_answer(awaited(answer)) for answer in solve_all(boards)]
    paths, nodes = [each.moves for each, _ in answers], [each.nodes for each, _ in answers]
    attempts = Attempts.of(paths, [True] * len(boards), nodes, goal)
    for row, (board, (solution, fault)) in enumerate(zip(boards, answers, strict=True)):
        if reason := why_not_solved(board, solution.moves, goal):
            require_same_goal(solution, goal)
            attempts.solved[row], attempts.reasons[row] = False, fault or reason
    return attempts


def awaited(answer: Any, caller: int | None = None) -> Any:
    """The answer itself, or its result if it is awaitable. `caller` is the thread that wants it."""
    while inspect.isawaitable(answer):
        with _STARTING:
            loop = _event_loop(os.getpid(), caller or threading.get_ident())
        future = asyncio.run_coroutine_threadsafe(_outcome(answer), loop)
        try:
            answer, error = future.result()
        finally:
            future.cancel()  # Ctrl-C must not leave it running
        if error is not None:
            raise error
    return answer


async def _outcome(answer: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await answer, None
    except BaseException as error:  # a SystemExit or a KeyboardInterrupt would stop the loop
        return None, error


@cache
def _event_loop(process: int, thread: int) -> asyncio.AbstractEventLoop:
    """Each caller keeps its loop, because an async client works only in the loop it started in."""
    loop = asyncio.new_event_loop()
    # It runs in another thread, because the caller may run a loop already, as in Jupyter.
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def read_answer(answer: Any) -> Reading:
    if isinstance(answer, Reading):
        return answer
    if answer is None:
        return Reading(Solution(()), "gave up")
    if isinstance(answer, Solution):
        return Reading(answer, "" if answer.solved else "gave up")
    if not is_reply(answer):
        if not isinstance(answer, Iterable) or getattr(answer, "ndim", 1) == 0:
            fault = f"{UNREADABLE}the reply is {reprlib.repr(answer)}, not moves"
            return Reading(Solution(()), fault)
        answer = list(answer)  # an error in a generator is the solver's own, so it is not caught
        if answer and all(isinstance(word, str) for word in answer):
            answer = " ".join(answer)
    try:
        return Reading(Solution(read_moves(answer) if is_reply(answer) else answer))
    except ValueError as error:
        return Reading(Solution(()), f"{UNREADABLE}{error}")


def require_same_goal(solution: Solution, goal: Goal) -> None:
    """Our solver and agents say which board and goal a solution is for."""
    if solution.goal is None and not (solution.solved and solution.board):
        return
    if (own := as_goal(solution.goal, goal.shape)) != goal:
        raise ValueError(
            f'the solver returned a solution for the goal "{own}", but the boards are for '
            f'"{goal}". Give evaluate and the solver the same goal, or evaluate an agent itself'
        )
