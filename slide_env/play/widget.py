"""The game as a notebook widget. The browser only draws, and reports clicks and keys."""

import base64
import io
import math
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from slide_env.board import Board
from slide_env.env.starts import Depth
from slide_env.play.advice import Agent
from slide_env.play.game import Game, View, source_cell
from slide_env.render import palette, photos
from slide_env.render.html import puzzle_html
from slide_env.rules import Size

try:
    import anywidget
    import traitlets
    from IPython.display import publish_display_data
except ImportError:
    raise ImportError("the notebook widget needs anywidget: pip install anywidget") from None

_HERE = Path(__file__).parent
_COLOURS = ";".join(
    f"--{name.lower().replace('_', '-')}:{palette.css(getattr(palette, name))}"
    for name in ("TRAY", "AWAY", "AWAY_INK", "HOME", "HOME_INK", "ACCENT")
)
_COMMANDS: dict[str, Any] = {
    command.__name__: command
    for command in (
        Game.move,
        Game.click,
        Game.undo,
        Game.reset,
        Game.new_game,
        Game.hint,
        Game.solve,
    )
}
_PICTURE_SIDE = 720
# The live widget hides the still board by its class. Without one, JupyterLab puts a bare line of
# text in the widget's place, "model not found", and the still board hides that.
_STILL = (
    "<style>.jp-OutputArea-child:has(+ * .sp-still) > .jp-OutputArea-output:not(:has(*))"
    "{{display:none}}</style>"
    '<div class="sp-still {name}">{board}<p>A still picture. Run this cell to play.</p></div>'
)


class PuzzleWidget(anywidget.AnyWidget):
    """A board to play in a notebook, beside its true distance and what an agent makes of it.

    Args:
        size: A side or `(rows, cols)`. By default that of the board, agent or goal, or else 4.
        board: The first board to play, in place of a drawn one.
        goal: A name or a board, as in `Board.goal`. By default the agent's, or `1, 2, ..., 0`.
        agent: Shows its move probabilities and value, and gives the hints and solutions.
        beam_width: How widely the agent searches for them. 1 is its policy alone.
        scramble_depth: How each new board is made, as in the env.
        seed: Makes the boards repeat.
        image: A picture to cut the tiles from: a file or an array, or a folder or list of them.
        label: A title, shown as plain text.

    Attributes:
        game: The `Game`. After changing it from Python, call `refresh`.
    """

    _esm = (_HERE / "widget.js").read_text(encoding="utf-8")
    _css = f".slide-puzzle{{{_COLOURS}}}\n" + (_HERE / "widget.css").read_text(encoding="utf-8")
    _view = traitlets.Dict().tag(sync=True)
    _picture = traitlets.Unicode().tag(sync=True)
    _still = traitlets.Unicode().tag(sync=True)
    label = traitlets.Unicode().tag(sync=True)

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
        image: photos.ImageLike | None = None,
        label: str = "",
    ) -> None:
        self.game = Game(
            size,
            board=board,
            goal=goal,
            agent=agent,
            beam_width=beam_width,
            scramble_depth=scramble_depth,
            seed=seed,
        )
        self._sources = [] if image is None else photos.find(image)
        for source in self._sources:
            photos.check(source)
        self._pictured: Board | None = None
        self._updates = 0
        super().__init__(label=str(label), _still=f"sp-{secrets.token_hex(4)}", **self._changes())
        self.on_msg(self._receive)

    @property
    def board(self) -> Board:
        """The board as it is now."""
        return self.game.board

    def refresh(self) -> None:
        """Show the game as it is now."""
        with self.hold_sync():
            for name, value in self._changes().items():
                setattr(self, name, value)

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # While the game is busy the browser sends "poll", which only refreshes. Sending from a
        # search's own thread instead would not reach the page on every notebook host.
        if command := _COMMANDS.get(message["command"]):
            command(self.game, *message.get("arguments", ()))
        self.refresh()

    def _changes(self) -> dict[str, Any]:
        self._updates += 1  # every answer differs, so the browser knows when to poll again
        view = _as_json(self.game.update(analyse=True), self.game.goal)
        changes: dict[str, Any] = {
            "_view": view | {"has_agent": self.game.has_agent, "update": self._updates}
        }
        if self._sources and self._pictured != self.game.start:
            self._pictured = self.game.start
            source = self._sources[hash(self._pictured) % len(self._sources)]
            changes["_picture"] = _data_url(source, *self.game.shape)
        return changes

    def _ipython_display_(self) -> None:
        """The widget, and then a still board that outlives the kernel.

        They are two outputs, since a notebook that reopens one with both shows only an error.
        """
        data, metadata = self._repr_mimebundle_()
        html = _STILL.format(name=self._still, board=data.pop("text/html"))
        publish_display_data(data | {"text/plain": ""}, metadata)  # type: ignore[no-untyped-call]
        still = {"text/plain": data["text/plain"], "text/html": html}
        publish_display_data(still)  # type: ignore[no-untyped-call]

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """With a still board as well, for readers who have no kernel, as on a code host."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        board, goal = self.board, self.game.goal
        text, html = str(board), board._repr_html_()
        if not goal.is_solved:
            text = f"{board}\n\nGoal:\n{goal}"
            html = puzzle_html(board.tiles, board.shape, goal.tiles)
        return data | {"text/plain": text, "text/html": html}, metadata


def _as_json(view: View, goal: Board) -> dict[str, Any]:
    board, opinion = view.board, view.opinion
    numbers = [*opinion.probabilities, opinion.value] if opinion else []
    is_finite = bool(numbers) and all(map(math.isfinite, numbers))  # JSON has no NaN
    return {
        "shape": board.shape,
        "tiles": board.tiles,
        "goal": goal.tiles,
        "shows_goal": not goal.is_solved,
        "sources": [source_cell(board, action) for action in board.valid_moves()],
        "valid": [int(action) for action in board.valid_moves()],
        "solved": view.solved,
        "moves": view.moves,
        "best": view.best and str(view.best),
        "distance": view.distance and str(view.distance),
        "probabilities": numbers[:4] if is_finite else None,
        "value": numbers[4] if is_finite else None,
        "hint": None if view.hint is None else source_cell(board, view.hint),
        "solving": view.solving,
        "busy": view.busy,
        "message": view.message,
    }


def _data_url(source: photos.Source, rows: int, cols: int) -> str:
    side = _PICTURE_SIDE // max(rows, cols)
    file = io.BytesIO()
    photos.load(source, rows * side, cols * side).save(file, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
