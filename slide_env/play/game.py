"""The game that the window and the notebook widget both show."""

import time
from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from slide_env import rules
from slide_env._utils.checks import refuse, whole_number
from slide_env.board import Board, as_board, as_boards
from slide_env.env.starts import Depth, as_depth, scrambled_starts
from slide_env.goals import as_goal, why_unsolvable
from slide_env.play.advice import Agent, AgentAdvice, Opinion, Route, SolverAdvice, own_goal
from slide_env.rng import as_stream
from slide_env.rules import Action, Size, as_action, as_shape, shape_name

_SECONDS_A_MOVE, _SECONDS_A_SOLUTION = 0.25, 30
_CATCH_UP = 0.1  # seconds: a slow front end gets several moves at once, but none after a stall
_LONG_WAIT = 3  # seconds, after which the player is told why


@dataclass(frozen=True)
class View:
    """All that a front end shows.

    Attributes:
        board: The board now.
        moves: How many moves lead to it from the start.
        best: The solver's answer for the start, once known.
        distance: Its answer for this board, and
        opinion: the agent's, once known, if `update` was asked to analyse.
        hint: The move that was suggested.
        solving: Whether Solve is under way.
        busy: Whether the view is going to change by itself.
        message: One line for the player.
        solved: Whether the board is the game's goal.
    """

    board: Board
    moves: int
    best: Route | None
    distance: Route | None
    opinion: Opinion | None
    hint: Action | None
    solving: bool
    busy: bool
    message: str
    solved: bool


class Game:
    """A puzzle to play, with undo, hints and a Solve that plays itself out.

    No method waits for a search. Searches run on other threads, and `update` takes up what they
    found, so a front end calls it after each command and for as long as the view is `busy`.

    Args:
        size: A side or `(rows, cols)`. By default that of the board, agent or goal, or else 4.
        board: The first board to play, in place of a drawn one.
        goal: A name or a board, as in `Board.goal`. By default the agent's, or `1, 2, ..., 0`.
        agent: Gives the hints and solutions, in place of the solver.
        beam_width: How widely the agent searches for them. 1 is its policy alone.
        scramble_depth: How each new board is made, as in the env.
        seed: Makes the boards repeat.
    """

    def __init__(
        self,
        size: Size | None = None,
        *,
        board: Any = None,
        goal: Any = None,
        agent: Agent | None = None,
        beam_width: int = 1,
        scramble_depth: Depth = "uniform",
        seed: int | np.random.Generator | None = None,
    ) -> None:
        needed = ("shape", "act", "policy_value", "solve")
        if agent is not None and not all(hasattr(agent, name) for name in needed):
            raise refuse("agent", "an agent, such as slide_agents.load('4x4') gives", agent)
        if size is None and agent is not None and board is None:
            size = agent.shape
        if size is None and board is None and _is_board(goal):
            [goal] = as_boards([goal], name="goal")
            size = goal.shape
        first = None if board is None else _first_board(board, size, goal)
        self.shape = first.shape if first else as_shape(4 if size is None else size)
        if agent is not None and as_shape(agent.shape) != self.shape:
            plays, wanted = shape_name(as_shape(agent.shape)), shape_name(self.shape)
            raise ValueError(f"the agent plays {plays} boards, not {wanted}")
        self._goal = as_goal(own_goal(agent) if goal is None else goal, self.shape)
        if first and not self._goal.solvable(np.array(first.tiles)):
            raise ValueError(why_unsolvable(first, self._goal))
        if seed is not None and not isinstance(seed, np.random.Generator):
            whole_number("seed", seed, 0)
        beam_width = whole_number("beam_width", beam_width, 1)

        self._starts = scrambled_starts(self._goal, as_depth(scramble_depth), exact=False)
        self._stream = as_stream(seed)
        self._solver = SolverAdvice(self._goal)
        self._agent = None if agent is None else AgentAdvice(agent, beam_width, self._goal)
        self._helper = self._agent or self._solver
        self._due, self._pace = 0.0, _SECONDS_A_MOVE
        self._begin(first or self._draw())

    @property
    def board(self) -> Board:
        return self._boards[-1]

    @property
    def start(self) -> Board:
        return self._boards[0]

    @property
    def goal(self) -> Board:
        return self._goal.board

    @property
    def is_solved(self) -> bool:
        """Whether the board is this game's goal. `board.is_solved` means the default one."""
        return self.board == self.goal

    @property
    def moves(self) -> tuple[Action, ...]:
        """The moves from the start to the board, less those that were undone."""
        return tuple(self._moves)

    @property
    def has_agent(self) -> bool:
        return self._agent is not None

    def move(self, action: int) -> None:
        """Slide a tile that way, if one can. It takes over from Solve."""
        action = as_action(action)
        if action in self.board.valid_moves():
            self._interrupt()
            self._push(action)

    def click(self, cell: int) -> None:
        """Slide the tile in that cell, if it is beside the blank."""
        cell = whole_number("cell", cell, 0, len(self.board.tiles) - 1)
        for action in self.board.valid_moves():
            if source_cell(self.board, action) == cell:
                return self.move(action)

    def undo(self) -> None:
        self._interrupt()
        if self._moves:
            del self._boards[-1], self._moves[-1]

    def reset(self) -> None:
        """Go back to the start of this game."""
        self._interrupt()
        del self._boards[1:], self._moves[:]

    def new_game(self) -> None:
        self._begin(self._draw())

    def hint(self) -> None:
        """Ask for the move that Solve would make next to be pointed out."""
        self._request("hint")

    def solve(self) -> None:
        """Ask for the rest to be played out, or stop that."""
        if self._plan or self._wanted == "solve":
            self._interrupt()
        else:
            self._request("solve")

    def update(self, *, analyse: bool = False) -> View:
        """Take up finished searches, and play Solve's next moves if they are due.

        `analyse` also asks for each board's distance and for the agent's opinion of it.
        """
        self._serve_request()
        now = time.monotonic()
        while self._plan and now >= self._due:
            self._due = max(self._due, now - _CATCH_UP) + self._pace
            self._push(self._plan.popleft())
        best = self._solver.route(self.start)
        distance = self._solver.route(self.board) if analyse else None
        solver_is_done = bool(best and (distance or not analyse))
        busy = bool(self._wanted or self._plan or not (solver_is_done or self._solver.worker.error))
        opinion = None
        if analyse and self._agent and not self.is_solved:
            opinion = self._agent.opinion(self.board, self._last_move)
            busy |= not (opinion or self._agent.worker.error)
        solving = bool(self._plan) or self._wanted == "solve"
        moves, message = len(self._moves), self._message(best)
        return View(
            self.board,
            moves,
            best,
            distance,
            opinion,
            self._hint,
            solving,
            busy,
            message,
            self.is_solved,
        )

    def close(self) -> None:
        """Begin no more searches."""
        self._interrupt()
        if self._agent:  # torch can abort a process that exits in the middle of a call
            self._agent.worker.finish(timeout=2)

    @property
    def _last_move(self) -> Action | None:
        return self._moves[-1] if self._moves else None

    def _draw(self) -> Board:
        return Board(self._starts.draw(self._goal, self._stream)[0], self.shape)

    def _begin(self, board: Board) -> None:
        self._boards, self._began = [board], time.monotonic()
        self._moves: list[Action] = []
        self._interrupt()
        self._solver.forget()
        self._helper.forget()

    def _push(self, action: Action) -> None:
        self._boards.append(self.board.move(action))
        self._moves.append(action)
        self._drop_questions()

    def _interrupt(self) -> None:
        """The player has acted, so what was asked for earlier no longer holds."""
        self._wanted: Literal["hint", "solve"] | None = None
        self._hint: Action | None = None
        self._plan: deque[Action] = deque()
        self._gave_up = False
        self._drop_questions()

    def _drop_questions(self) -> None:
        self._solver.worker.drop_waiting()
        self._helper.worker.drop_waiting()

    def _request(self, wanted: Literal["hint", "solve"]) -> None:
        self._interrupt()
        self._helper.worker.error = None  # asking again tries again
        self._wanted = None if self.is_solved else wanted

    def _serve_request(self) -> None:
        if self._wanted == "hint":
            self._hint = self._helper.hint(self.board, self._last_move)
            if self._hint is not None:
                self._wanted = None
        elif self._wanted == "solve" and (
            solution := self._helper.solution(self.board, self._last_move)
        ):
            self._wanted, self._gave_up = None, not solution.solved
            if solution.solved:
                self._plan, self._due = deque(solution.moves), time.monotonic()
                self._pace = min(_SECONDS_A_MOVE, _SECONDS_A_SOLUTION / len(solution.moves))
        if self._helper.worker.error:
            self._wanted = None

    def _message(self, best: Route | None) -> str:
        helper = self._helper.name
        if self._moves and self.is_solved:
            return _verdict(len(self._moves), best)
        if self._plan:
            return f"The {helper} is playing: {len(self._plan):,} to go."
        if self._hint is not None:
            tile = self.board.tiles[source_cell(self.board, self._hint)]
            return f"The {helper} would slide {tile} {self._hint.name.lower()}."
        if self._gave_up:
            return "The agent found no solution. A wider beam may find one."
        for advice in (self._helper, self._solver):
            if advice.worker.error:
                return f"The {advice.name} failed: {advice.worker.error}"
        waits_for_agent = self._wanted and self._agent
        if not best and not waits_for_agent and time.monotonic() - self._began > _LONG_WAIT:
            return "The solver is working. Its first run builds tables."
        if self._wanted:
            return f"The {helper} is thinking\N{HORIZONTAL ELLIPSIS}"
        return "Click a tile, or use the arrow keys or WASD."


def source_cell(board: Board, action: Action) -> int:
    """The cell whose tile that action slides, or -1."""
    return int(rules.source_cells(board.shape)[board.tiles.index(0), action])


def _is_board(goal: Any) -> bool:
    """Whether a goal is meant as a board, and not as a name."""
    return any(map(str.isdigit, goal)) if isinstance(goal, str) else goal is not None


def _first_board(board: Any, size: Size | None, goal: Any) -> Board:
    """A flat board that is not square takes its size from the goal."""
    try:
        return as_board(board, size)
    except ValueError:
        if size is not None or not _is_board(goal):
            raise
    return as_board(board, as_boards([goal], name="goal")[0].shape)


def _verdict(moves: int, best: Route | None) -> str:
    solved = f"Solved in {moves:,} move{'' if moves == 1 else 's'}"
    if not best or not best.optimal:
        return f"{solved}!"
    if moves == best.length:
        return f"{solved}: optimal!"
    return f"{solved}, {moves - best.length:,} more than optimal."
