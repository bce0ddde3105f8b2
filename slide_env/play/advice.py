"""What the solver and an agent say about the board in play. An answer is None until it is ready."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeVar

from slide_env import solver
from slide_env.board import Board
from slide_env.goals import Goal, as_goal
from slide_env.rules import Action
from slide_env.solution import why_not_solved

# Long enough to prove any ordinary 4x4 board. On larger ones, more time would save few moves.
_SECONDS_UP_TO_4X4, _SECONDS_BEYOND = 20.0, 1.0
_PROVABLE = 24  # a distance this short can be proven on a board of any size
_Answer = TypeVar("_Answer")
Moves = tuple[Action, ...]


def own_goal(agent: Any) -> Board | None:
    goal = getattr(agent, "goal", None)
    return goal if isinstance(goal, Board) else None  # a user's class may mean something else by it


def agent_for_goal(agent: Any, goal: Goal) -> Any:
    """The agent that plays towards `goal`. An agent that names no goal is assumed to know it."""
    own = as_goal(own_goal(agent), goal.shape)
    if own != goal and hasattr(agent, "for_goal"):
        return agent.for_goal(goal.board)
    if own != goal and own_goal(agent):
        raise ValueError(
            f'the agent plays towards the goal "{own}", not "{goal}", and has no for_goal method'
        )
    return agent


@dataclass(frozen=True)
class Route:
    """The shortest known solution of a board. `str()` gives its length, as "21" or "≤ 21"."""

    moves: Moves
    optimal: bool
    needs_search: bool = False  # whether a new search is likely to shorten it or to prove it

    @property
    def length(self) -> int:
        return len(self.moves)

    def after(self, move: Action) -> "Route":
        """The route from the next board: one move shorter, or else that move is taken back."""
        if self.moves[:1] != (move,):
            return Route((move.opposite, *self.moves), optimal=False, needs_search=True)
        can_now_be_proven = not self.optimal and self.length - 1 == _PROVABLE
        return Route(self.moves[1:], self.optimal, self.needs_search or can_now_be_proven)

    def __str__(self) -> str:
        return f"{self.length:,}" if self.optimal else f"≤ {self.length:,}"


class Adviser:
    """Makes one slow call at a time on its own thread, so that a game never waits for it.

    There is no queue. The game asks again until it gets its answer, so a question that no longer
    matters is never started.
    """

    def __init__(self, goal: Goal) -> None:
        self._goal, self.thread = goal, threading.Thread()

    def begin(self, start: Board) -> None:
        self.error: Exception | None = None  # no call starts until this is cleared
        self._start, self._answers = start, dict[Hashable, Any]()

    def _ask(self, function: Callable[..., _Answer], *arguments: Hashable) -> _Answer | None:
        call = (function, *arguments)

        def run() -> None:
            try:
                self._answers[call] = function(*arguments)
            except Exception as error:  # the game shows it, and play goes on
                self.error = error

        if not self.thread.is_alive() and self.error is None and call not in self._answers:
            # A long search must not delay the program's exit, as it would in an executor.
            self.thread = threading.Thread(target=run, name="slide-play", daemon=True)
            self.thread.start()
        return self._answers.get(call)


class SolverAdvice(Adviser):
    """Keeps one route as the player moves. A search replaces it only with one that is no longer.

    So the distance shown rises by at most 1 with each move, and hints never lead in a circle.
    """

    name = "solver"

    def begin(self, start: Board) -> None:
        super().begin(start)
        self._best: Route | None = None
        self._route: Route | None = None
        self._new_moves: list[Action] = []  # made since the route was last brought up to date

    def follow(self, move: Action) -> None:
        self._new_moves.append(move)

    def best(self) -> Route | None:
        """The route from the start of the game."""
        return self._best or self._ask(self._search, self._start)

    def route(self, board: Board) -> Route | None:
        """The route from the board in play."""
        route = self._route or self.best()
        if route is None:
            return None
        while self._new_moves:
            route = route.after(self._new_moves.pop(0))
        if route.needs_search and (found := self._ask(self._search, board)):
            route = found if found.length <= route.length else Route(route.moves, optimal=False)
        self._route = route
        if route.needs_search:
            return None
        if board == self._start:
            self._best = route
        return route

    def solution(self, board: Board) -> Moves | None:
        route = self.route(board)
        return None if route is None else route.moves

    def _search(self, board: Board) -> Route:
        seconds = _SECONDS_UP_TO_4X4 if len(board.tiles) <= 16 else _SECONDS_BEYOND
        solution = solver.solve(board, goal=self._goal.board, time_limit=seconds)
        return Route(solution.moves, solution.optimal)


@dataclass(frozen=True)
class Opinion:
    """An agent's probability for each action, and its estimate of the moves to go."""

    probabilities: tuple[float, ...]
    value: float


class AgentAdvice(Adviser):
    """Keeps one plan while the player follows it, so that Hint and Solve agree and lead home.

    The plan is the agent's solution, or the solver's if the agent has none. It comes with the
    agent's opinion of each board on the way, so that Solve never gets ahead of those.
    """

    name = "agent"

    def __init__(self, agent: Any, beam_width: int, goal: Goal, solver: SolverAdvice) -> None:
        super().__init__(goal)
        self._agent, self._beam_width = agent_for_goal(agent, goal), beam_width
        self._solver = solver

    def begin(self, start: Board) -> None:
        super().begin(start)
        self._plan: Moves = ()
        self._opinions: list[Opinion] = []
        self.takeover = ""  # says why, while the plan is the solver's

    def follow(self, move: Action) -> None:
        if self._plan[:1] == (move,):
            self._plan, self._opinions = self._plan[1:], self._opinions[1:]
        else:
            self._plan, self._opinions, self.takeover = (), [], ""

    def solution(self, board: Board) -> Moves | None:
        if not self._plan and (moves := self._way_home(board)):
            opinions = self._ask(self._judge, board, moves)
            if opinions or self.error:
                self._plan, self._opinions = moves, opinions or []
        return self._plan or None

    def opinion(self, board: Board) -> Opinion | None:
        opinions = self._opinions or self._ask(self._judge, board, ())
        return opinions[0] if opinions else None

    def _way_home(self, board: Board) -> Moves | None:
        if not self.takeover:
            moves = self._ask(self._solve, board)
            if moves or (moves is None and not self.error):
                return moves
            why = f"failed: {self.error}" if moves is None else "found no solution."
            self.takeover, self.error = f"The solver took over because the agent {why}", None
        return self._solver.solution(board)

    def _solve(self, board: Board) -> Moves:
        solution = self._agent.solve(board, self._beam_width)
        if solution.solved and (reason := why_not_solved(board, solution.moves, self._goal)):
            raise ValueError(f"its solution does not end at this game's goal: {reason}")
        return tuple(solution.moves) if solution.solved else ()

    def _judge(self, board: Board, plan: Moves) -> list[Opinion]:
        """`board` and the boards ahead. As in `solve`, the first has no last move."""
        boards = list(accumulate(plan[:-1], Board.move, initial=board))
        answers = zip(*self._agent.policy_value(boards, [None, *plan[:-1]]), strict=True)
        return [Opinion(tuple(map(float, row)), float(value)) for row, value in answers]
