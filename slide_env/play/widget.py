"""The game as a notebook widget. The browser only draws, and reports clicks and keys."""

import io
import secrets
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from slide_env import palette
from slide_env.board import Board
from slide_env.markup import board_html, side_by_side
from slide_env.play.game import BUTTONS, Game, game_painter
from slide_env.render import photos
from slide_env.render.frames import Painter
from slide_env.rules import Size

try:
    import anywidget
    import traitlets
    from IPython.display import publish_display_data
except ImportError:
    raise ImportError("the notebook widget needs anywidget: pip install anywidget") from None

_HERE = Path(__file__).parent
_COLOURS = "".join(
    f"--{name}:{palette.css(getattr(palette, name.upper()))};"
    for name in ("tray", "home", "accent")
)
# A live widget hides its still board by class name. With no kernel, JupyterLab shows "model not
# found" in the widget's place, and this style hides that line.
_STILL = (
    "<style>.jp-OutputArea-child:has(+ * .sp-still) > .jp-OutputArea-output:not(:has(*))"
    '{{display:none}}</style><div class="sp-still {name}">{board}'
    "<p>A still picture. To play, run the cells above and then this one.</p></div>"
)


class PuzzleWidget(anywidget.AnyWidget):
    """A board to play in a notebook, shown with its true distance and an agent's opinion.

    Args:
        size: A side or `(rows, cols)`. By default that of the board, goal or agent, or else 4.
        image: A picture to cut the tiles from: a file or an array, or a folder or list of them.
        label: A title, shown as plain text.
        options: `board`, `goal`, `agent`, `beam_width`, `scramble_depth` and `seed`, as in `Game`.

    Attributes:
        game: The `Game`. After changing it from Python, call `refresh`.
    """

    _esm = (_HERE / "widget.js").read_text(encoding="utf-8")
    _css = f".slide-puzzle{{{_COLOURS}}}\n" + (_HERE / "widget.css").read_text(encoding="utf-8")
    _setup = traitlets.Dict().tag(sync=True)
    _view = traitlets.Dict().tag(sync=True)
    _sheet = traitlets.Bytes().tag(sync=True)
    label = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        size: Size | None = None,
        *,
        image: photos.ImageLike | None = None,
        label: str = "",
        **options: Any,
    ) -> None:
        self.game = game = Game(size, **options)
        self._painter = game_painter(game, image)
        self._side = min(92, max(34, 300 // max(game.shape)))
        setup = {
            "shape": game.shape,
            "side": self._side,
            "goal": game.goal.tiles,
            "shows_goal": not game.goal.is_solved,
            "has_agent": options.get("agent") is not None,
            "keys": {key.lower(): command for command, (_, key) in BUTTONS.items()},
            "still_class": f"sp-{secrets.token_hex(4)}",
        }
        super().__init__(label=str(label), _setup=setup)
        self.refresh()
        self.on_msg(self._receive)

    @property
    def board(self) -> Board:
        """The board as it is now."""
        return self.game.board

    def refresh(self) -> None:
        """Show the game as it is now."""
        self._sheet = _tile_sheet(self._painter(2 * self._side))  # doubled, for dense screens
        view = self.game.update(analyse=True)
        opinion = view.opinion
        if opinion and not np.isfinite([*opinion.probabilities, opinion.value]).all():
            opinion = None  # JSON has no NaN
        self._view = {
            "serial": self._view.get("serial", 0) + 1,  # so the page sees every answer as new
            "tiles": view.board.tiles,
            "sources": view.board._sources(),
            "best": view.best and str(view.best),
            "distance": view.distance and str(view.distance),
            "probabilities": opinion and opinion.probabilities,
            "value": opinion and opinion.value,
            "buttons": {command: view.button(command) for command in BUTTONS},
        } | {name: getattr(view, name) for name in ("moves", "solved", "hint", "busy", "message")}

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # While the game is busy the browser sends "poll", which only refreshes. A message from a
        # search's own thread would not reach the page on every notebook host.
        if message["command"] in ("move", "click", *BUTTONS):
            getattr(self.game, message["command"])(*message["arguments"])
        self.refresh()

    def _ipython_display_(self) -> None:
        """Add a still board as a second output: with no kernel, a widget's own is only an error."""
        board, goal = self.board, self.game.goal
        text, html = str(board), board_html(board.tiles, board.shape, goal.tiles)
        if not goal.is_solved:
            text += f"\n\nGoal:\n{goal}"
            html = side_by_side(html, "Goal:", board_html(goal.tiles, goal.shape, goal.tiles))
        html = _STILL.format(name=self._setup["still_class"], board=html)
        data, metadata = self._repr_mimebundle_() or ({}, {})
        publish_display_data(data | {"text/plain": ""}, metadata)  # type: ignore[no-untyped-call]
        publish_display_data({"text/plain": text, "text/html": html})  # type: ignore[no-untyped-call]


@lru_cache(maxsize=8)
def _tile_sheet(painter: Painter) -> bytes:
    """Every tile's two faces in one JPEG picture."""
    sheet, file = np.vstack([np.hstack(faces) for faces in painter.sprites]), io.BytesIO()
    Image.fromarray(sheet).save(file, "JPEG", quality=90, subsampling=0)
    return file.getvalue()
