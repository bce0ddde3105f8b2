"""What the solver and an agent say about a board. Each answer is None until it is ready."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any, Protocol, cast

from numpy.typing import NDArray

from slide_env.board import Board
from slide_env.goals import Goal, as_goal
from slide_env.play.worker import Worker
from slide_env.rules import Action, Shape, as_action
from slide_env.solution import Solution

# Long enough to prove any ordinary 4x4 board. Larger ones are rarely proven however long we wait.
_SECONDS_UP_TO_4X4, _SECONDS_BEYOND = 20.0, 1.0
_PROVABLE = 24  # moves from the goal, on a board of any size
_ROUTES_KEPT = 500_000


class Agent(Protocol):
    """What a game needs of an agent. Those of `slide_agents` fit.

    It may also have `goal`, the `Board` that it plays towards, and `for_goal(goal)`, which gives
    an agent for another one.
    """

    @property
    def shape(self) -> Shape: ...

    def act(self, board: Board, last_move: Action | None, /) -> int: ...

    def policy_value(
        self, boards: Sequence[Board], last_moves: Sequence[Action | None], /
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...

    def solve(self, board: Board, beam_width: int, /) -> Solution: ...


def own_goal(agent: Agent | None) -> Board | None:
    goal = getattr(agent, "goal", None)
    return goal if isinstance(goal, Board) else None  # a user's class may mean something else by it


def aimed_at(agent: Agent, goal: Goal) -> Agent:
    """The agent for that goal. One that says nothing of goals is taken to know it."""
    own = as_goal(own_goal(agent), goal.shape)
    if own != goal and hasattr(agent, "for_goal"):
        return cast("Agent", agent.for_goal(goal.board))
    if own != goal and own_goal(agent):
        raise ValueError(
            f'the agent plays towards the goal "{own}", not "{goal}", and has no for_goal method'
        )
    return agent


@dataclass(frozen=True, slots=True)
class Route:
    """The shortest way home that is known from a board: the last `length` of `path`."""

    length: int
    optimal: bool
    path: tuple[Action, ...] = ()

    @property
    def moves(self) -> tuple[Action, ...]:
        return self.path[len(self.path) - self.length :]

    def __str__(self) -> str:
        return f"{self.length:,}" if self.optimal else f"\N{LESS-THAN OR EQUAL TO} {self.length:,}"


@dataclass(frozen=True)
class Opinion:
    """An agent's probability for each action, and its estimate of the moves to go."""

    probabilities: tuple[float, ...]
    value: float


class SolverAdvice:
    """One search answers for every board along its solution, so following hints costs nothing."""

    name = "solver"

    def __init__(self, goal: Goal) -> None:
        self.worker, self._goal = Worker(), goal.board
        self._routes: dict[bytes, Route] = {}

    def route(self, board: Board) -> Route | None:
        if board == self._goal:
            return Route(0, True)
        key = bytes(board.tiles)
        if key not in self._routes:
            if len(self._routes) > _ROUTES_KEPT:
                self.forget()
            for passed, found in (self.worker.ask(_search, board, self._goal) or {}).items():
                known = self._routes.get(passed, found)
                # Keeping the shorter one means that hints can never lead round in a circle.
                self._routes[passed] = min(found, known, key=lambda r: (r.length, not r.optimal))
        return self._routes.get(key)

    def hint(self, board: Board, last_move: Action | None) -> Action | None:
        route = self.route(board)
        return route.moves[0] if route else None

    def solution(self, board: Board, last_move: Action | None) -> Solution | None:
        route = self.route(board)
        return Solution(route.moves, optimal=route.optimal) if route else None

    def forget(self) -> None:
        self._routes.clear()
        self.worker.forget()


class AgentAdvice:
    """Hints, opinions and Solve all follow one solution, so that they agree.

    An agent's `solve` knows of no earlier move, so it may begin with an undo. Only further along
    its solution does the last move count, and an opinion is masked in the same way.

    It has a worker of its own, so that the agent answers while the solver builds its tables.
    """

    name = "agent"

    def __init__(self, agent: Agent, beam_width: int, goal: Goal) -> None:
        self.worker = Worker()
        self._agent, self._beam_width, self._goal = aimed_at(agent, goal), beam_width, goal
        self._moves: tuple[Action, ...] = ()
        self._played: dict[tuple[Board, Action | None], int] = {}  # how many of those lead there

    def hint(self, board: Board, last_move: Action | None) -> Action | None:
        if (solution := self.solution(board, last_move)) is None:
            return None
        return solution.moves[0] if solution.solved else self.worker.ask(self._act, board)

    def solution(self, board: Board, last_move: Action | None) -> Solution | None:
        if (board, last_move) not in self._played:
            if (answer := self.worker.ask(self._solve, board)) is None:
                return None
            solution, boards = answer
            if not solution.solved:
                return solution
            self._moves = solution.moves
            states = zip(boards[:-1], (last_move, *solution.moves), strict=False)
            self._played = {state: played for played, state in enumerate(states)}
        return Solution(self._moves[self._played[board, last_move] :])

    def opinion(self, board: Board, last_move: Action | None) -> Opinion | None:
        is_under_way = self._played.get((board, last_move), 0) > 0
        return self.worker.ask(self._opinion, board, last_move if is_under_way else None)

    def forget(self) -> None:
        self._played = {}
        self.worker.forget()

    def _act(self, board: Board) -> Action:
        return as_action(self._agent.act(board, None))

    def _solve(self, board: Board) -> tuple[Solution, list[Board]]:
        """With the boards that it passes, if it gets home."""
        solution = self._agent.solve(board, self._beam_width)
        if not solution.solved:
            return solution, []
        boards = list(accumulate(solution.moves, Board.move, initial=board))
        # An agent that was taken to know the goal may be making for the default one.
        if boards[-1] != self._goal.board:
            raise ValueError("its solution does not end at this game's goal")
        return solution, boards

    def _opinion(self, board: Board, last_move: Action | None) -> Opinion:
        probabilities, values = self._agent.policy_value([board], [last_move])
        return Opinion(tuple(map(float, probabilities[0])), float(values[0]))


def _search(board: Board, goal: Board) -> dict[bytes, Route]:
    """A route for each board along a solution, by its tiles."""
    from slide_env import solver  # importing numba takes a while, so that is done here too

    seconds = _SECONDS_UP_TO_4X4 if len(board.tiles) <= 16 else _SECONDS_BEYOND
    ending = solver.solve(board, goal=goal, time_limit=seconds)
    moves = ending.moves
    if not ending.optimal:  # the last stretch can be proven even so
        opening = moves[:-_PROVABLE]
        near = reduce(Board.move, opening, board)
        ending = solver.solve(near, goal=goal, time_limit=_SECONDS_BEYOND)
        moves = opening + ending.moves if ending.optimal else moves
    proven = len(ending.moves) if ending.optimal else 0
    boards = accumulate(moves, Board.move, initial=board)
    return {
        bytes(each.tiles): Route(length, length <= proven, moves)
        for each, length in zip(boards, range(len(moves), -1, -1), strict=True)
    }
