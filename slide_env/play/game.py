"""The game that the window and the notebook widget both show."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from slide_env._utils.checks import refuse, whole_number
from slide_env.board import Board, as_board
from slide_env.env.starts import Depth, as_depth, scrambled_starts
from slide_env.goals import as_goal, require_reachable, sized_goal
from slide_env.play.advice import AgentAdvice, Opinion, Route, SolverAdvice, own_goal
from slide_env.render.frames import Painter
from slide_env.render.pixels import Pictures
from slide_env.rng import as_stream
from slide_env.rules import Action, Size, as_action, as_shape, shape_name

# For each method of `Game` that has a button: the button's label, and its key.
BUTTONS = {
    "new_game": ("New game", "N"),
    "reset": ("Reset", "R"),
    "undo": ("Undo", "U"),
    "hint": ("Hint", "H"),
    "solve": ("Solve", "Space"),
}
SECONDS_PER_MOVE, SECONDS_PER_SOLUTION = 0.25, 30  # a long solution is played faster
_CATCH_UP = 0.1  # seconds: a slow front end gets several moves at once, but none after a stall
_LONG_WAIT = 3  # seconds, after which the player is told why


@dataclass(frozen=True)
class View:
    """Everything that a front end shows. An answer that is not ready is None."""

    board: Board
    moves: int
    solved: bool
    best: Route | None  # from the start of the game
    distance: Route | None  # from this board
    opinion: Opinion | None
    hint: Action | None
    solving: bool
    busy: bool  # whether the view is going to change by itself
    message: str

    def button(self, command: str) -> tuple[str, bool]:
        """The label of one of `BUTTONS`, and whether it can be used now."""
        label = "Stop" if command == "solve" and self.solving else BUTTONS[command][0]
        if command in ("reset", "undo"):
            return label, self.moves > 0
        return label, command == "new_game" or not self.solved


class Game:
    """A puzzle to play, with undo, hints, and a Solve that plays the rest.

    No method waits for a search. A front end calls `update` after each command, and again for as
    long as the view is `busy`.

    Args:
        size: A side or `(rows, cols)`. By default that of the board, goal or agent, or else 4.
        board: The first board to play, in place of a random one.
        goal: A name or a board, as in `Board.goal`. By default the agent's, or `1, 2, ..., 0`.
        agent: Gives the hints and solutions, and the solver takes over where it finds none. It
            needs `shape`, `policy_value` and `solve`, as a `slide_agents.Agent` has them.
        beam_width: How widely the agent searches. 1 is its policy alone.
        scramble_depth: How each new board is made, as in the env.
        seed: Makes the boards repeat.
    """

    def __init__(
        self,
        size: Size | None = None,
        *,
        board: Any = None,
        goal: Any = None,
        agent: Any = None,
        beam_width: int = 1,
        scramble_depth: Depth = "uniform",
        seed: int | np.random.Generator | None = None,
    ) -> None:
        needed = ("shape", "policy_value", "solve")
        if agent is not None and not all(hasattr(agent, name) for name in needed):
            raise refuse("agent", "an agent, such as slide_agents.load('4x4') gives", agent)
        if size is None and board is not None:
            for shape in (None, getattr(agent, "shape", None)):  # a flat board takes the agent's
                with contextlib.suppress(ValueError):
                    size = as_board(board, shape).shape
        if size is None and agent is not None:
            size = agent.shape
        if hasattr(agent, "for_size"):
            agent = agent.for_size(size)
        goal = own_goal(agent) if goal is None else goal
        self._goal = sized_goal(goal, None if size is None else as_shape(size), default=(4, 4))
        self.shape = self._goal.shape
        first = None if board is None else as_board(board, self.shape)
        if agent is not None and as_shape(agent.shape) != self.shape:
            plays, wanted = shape_name(as_shape(agent.shape)), shape_name(self.shape)
            raise ValueError(f"the agent plays {plays} boards, not {wanted}")
        if first:
            require_reachable(self._goal, first)
        beam_width = whole_number("beam_width", beam_width, 1)

        self._starts = scrambled_starts(self._goal, as_depth(scramble_depth), exact=False)
        self._stream = as_stream(seed, "seed")
        self._solver = solver = SolverAdvice(self._goal)
        self._agent = None if agent is None else AgentAdvice(agent, beam_width, self._goal, solver)
        # The first of these gives the hints and solutions.
        self._advisers = (self._agent, self._solver) if self._agent else (self._solver,)
        self._begin(first)

    @property
    def board(self) -> Board:
        """The board as it is now."""
        return self._board

    @property
    def start(self) -> Board:
        """The board that this game began with."""
        return self._start

    @property
    def goal(self) -> Board:
        """The board to reach."""
        return self._goal.board

    @property
    def is_solved(self) -> bool:
        """Whether the board is this game's goal. `board.is_solved` means the default goal."""
        return self.board == self.goal

    @property
    def moves(self) -> tuple[Action, ...]:
        """The moves from the start to the board, without those that were undone."""
        return tuple(self._moves)

    def move(self, action: int) -> None:
        """Slide a tile that way, if one can slide. This stops Solve."""
        action = as_action(action)
        if action in self.board.valid_moves():
            self._request(None)
            self._slide(action)
            self._moves.append(action)

    def click(self, cell: int) -> None:
        """Slide the tile in that cell, if it is beside the blank."""
        cell = whole_number("cell", cell, 0, len(self.board.tiles) - 1)
        if cell in (sources := self.board._sources()):
            self.move(sources.index(cell))

    def undo(self) -> None:
        """Take back the last move."""
        self._request(None)
        if self._moves:
            self._slide(self._moves.pop().opposite)

    def reset(self) -> None:
        """Go back to the start of this game."""
        self._request(None)
        while self._moves:
            self.undo()

    def new_game(self) -> None:
        """Start again with a random board."""
        self._begin(None)

    def hint(self) -> None:
        """Ask for the move that Solve would make next."""
        self._request("hint")

    def solve(self) -> None:
        """Start playing the rest of the game, or stop if that is under way."""
        self._request(None if self._wanted == "solve" else "solve")

    def update(self, *, analyse: bool = False) -> View:
        """Collect finished searches, play Solve's moves that are due, and return what to show.

        With `analyse`, the view also gets the board's distance and the agent's opinion.
        """
        self._serve_request()
        distance = self._solver.route(self.board) if analyse else None
        best = self._solver.best()
        busy = not (distance if analyse else best) and not self._solver.error
        opinion = None
        if analyse and self._agent and not self.is_solved:
            opinion = self._agent.opinion(self.board)
            busy |= not opinion and not self._agent.error
        takeover = self._agent.takeover if self._agent else ""
        return View(
            board=self.board,
            moves=len(self._moves),
            solved=self.is_solved,
            best=best,
            distance=distance,
            opinion=opinion,
            hint=self._hint,
            solving=self._wanted == "solve",
            busy=busy or self._wanted is not None,
            message=f"{self._message(best)}\n{takeover}".strip(),
        )

    def close(self) -> None:
        """Let the agent finish its call: torch can abort a process that exits during one."""
        if self._agent and self._agent.thread.is_alive():
            self._agent.thread.join(timeout=2)

    def _begin(self, board: Board | None) -> None:
        board = board or Board(self._starts.draw(self._goal, self._stream)[0], self.shape)
        self._board, self._start, self._began = board, board, time.monotonic()
        self._moves: list[Action] = []
        for adviser in self._advisers:
            adviser.begin(board)
        self._request(None)

    def _slide(self, action: Action) -> None:
        self._board = self._board.move(action)
        for adviser in self._advisers:
            adviser.follow(action)

    def _request(self, wanted: Literal["hint", "solve"] | None) -> None:
        """Replace whatever the player asked for earlier."""
        self._wanted = None if self.is_solved else wanted
        self._hint: Action | None = None
        self._reply, self._due, self._pace = "", time.monotonic(), SECONDS_PER_MOVE
        if wanted:
            for adviser in self._advisers:
                adviser.error = None  # asking again tries again

    @property
    def _leader(self) -> AgentAdvice | SolverAdvice:
        """Whose moves Hint and Solve make."""
        return self._agent if self._agent and not self._agent.takeover else self._solver

    def _serve_request(self) -> None:
        adviser, now = self._advisers[0], time.monotonic()
        while self._wanted and now >= self._due and (moves := adviser.solution(self.board)):
            move, to_go, name = moves[0], len(moves), self._leader.name
            if self._wanted == "hint":
                tile = self.board.tiles[self.board._sources()[move]]
                self._reply = f"The {name} would slide {tile} {move.name.lower()}."
                self._wanted, self._hint = None, move
            else:
                self._slide(move)
                self._moves.append(move)
                self._reply = f"The {name} is playing: {to_go - 1:,} to go."
                self._wanted = None if self.is_solved else "solve"
                self._pace = min(self._pace, SECONDS_PER_SOLUTION / to_go)
                self._due = max(self._due, now - _CATCH_UP) + self._pace
        has_failed = self._leader is self._solver and self._solver.error
        if self._wanted and has_failed and now >= self._due:
            self._request(None)

    def _message(self, best: Route | None) -> str:
        if self._moves and self.is_solved:
            count = len(self._moves)
            solved = "Solved in 1 move" if count == 1 else f"Solved in {count:,} moves"
            if not best or not best.optimal:
                return f"{solved}!"
            extra = count - best.length
            return f"{solved}, {extra:,} more than optimal." if extra else f"{solved}: optimal!"
        if self._reply:
            return self._reply
        for adviser in self._advisers:
            if adviser.error:
                return f"The {adviser.name} failed: {adviser.error}"
        waits_for_agent = self._wanted and self._leader is self._agent
        if not best and not waits_for_agent and time.monotonic() - self._began > _LONG_WAIT:
            return "The solver is working. Its first run builds tables."
        if self._wanted:
            return f"The {self._leader.name} is thinking…"
        return "Click a tile, or use the arrow keys or WASD."


def game_painter(game: Game, image: object) -> Callable[[int], Painter]:
    """A function from a tile's side to a painter. Each new game picks its picture from `image`."""
    goal, (rows, cols) = as_goal(game.goal, game.shape), game.shape
    pictures = None if image is None else Pictures(game.shape, image, (rows * 8, cols * 8), goal)
    count = pictures.count if pictures else 1
    painter = lru_cache(2)(Painter)
    return lambda side: painter(game.shape, side, pictures, hash(game.start) % count, goal)
