"""How `Agent.act` knows the last move of a game when it is given only the board."""

from collections import OrderedDict

from slide_env import Action, Board

_MOST_GAMES = 1 << 14


class Games:
    """Where each game that an agent is playing stands, and the move that led there.

    Only a game's newest boards are kept. So a board that a game has left behind starts a new game.
    """

    def __init__(self) -> None:
        self._expected: OrderedDict[Board, Action] = OrderedDict()
        self._current: OrderedDict[Board, Action] = OrderedDict()

    def last_move(self, board: Board) -> Action | None:
        """The agent's move that led to `board`, or None. Asking again gives the same answer."""
        move = self._expected.pop(board, None)
        if move is not None:
            self._current.pop(board.move(move.opposite), None)
            _remember(self._current, board, move)
        return self._current.get(board)

    def expect(self, board: Board, move: Action) -> None:
        """Note that the agent has chosen `move`, which leads to `board`."""
        _remember(self._expected, board, move)


def _remember(moves: OrderedDict[Board, Action], board: Board, move: Action) -> None:
    moves[board] = move
    if len(moves) > _MOST_GAMES:
        moves.popitem(last=False)
