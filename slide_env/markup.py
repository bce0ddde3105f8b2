"""How a `Board` and a `Solution` show themselves in a notebook.

Plain tables with inline styles: they need no script, and a code host that strips the styles
still shows a grid of numbers, with the tiles that are home in bold.
"""

from collections.abc import Sequence

from slide_env import palette
from slide_env.palette import css
from slide_env.rules import Shape

_LETTERS_SHOWN = 200


def board_html(tiles: Sequence[int], shape: Shape, goal: Sequence[int] | None = None) -> str:
    cols = shape[1]
    side = 36 if max(shape) <= 6 else 28
    box = f"width:{side}px;height:{side}px;padding:0"
    face = f"{box};text-align:center;border-radius:5px;background:"
    cells = []
    for tile, wanted in zip(tiles, goal or [*range(1, len(tiles)), 0], strict=True):
        if tile == 0:
            cells.append(f'<td style="{box}"></td>')
        elif tile == wanted:
            colours = f"{css(palette.HOME)};color:{css(palette.HOME_INK)}"
            cells.append(f'<td style="{face}{colours}"><b>{tile}</b></td>')
        else:
            cells.append(f'<td style="{face}{css(palette.AWAY)}">{tile}</td>')
    rows = "".join(
        f'<tr style="background:none">{"".join(cells[at : at + cols])}</tr>'
        for at in range(0, len(cells), cols)
    )
    style = (
        "border-collapse:separate;border-spacing:3px;border-radius:8px;padding:2px;margin:0;"
        f"width:auto;font:600 {side * 4 // 9}px sans-serif;"
        f"background:{css(palette.TRAY)};color:{css(palette.AWAY_INK)}"
    )
    return f'<table style="{style}">{rows}</table>'


def solution_html(letters: str, solved: bool, optimal: bool, start: str, end: str) -> str:
    """The moves, between the HTML of the board that they start from and of the one they reach."""
    moves = f"{len(letters):,} move{'' if len(letters) == 1 else 's'}"
    if solved:
        title = f"<b>{moves}</b>, {'optimal' if optimal else 'not proven optimal'}"
    else:
        title = "<b>Not solved</b>" + (f" after {moves}" if letters else "")
    shown = letters[:_LETTERS_SHOWN]
    groups = " ".join(shown[at : at + 5] for at in range(0, len(shown), 5))
    groups += " &hellip;" if shown != letters else ""
    text = f'<div style="max-width:19em">{title}<br/><samp>{groups}</samp></div>'
    return side_by_side(start, text, end)


def side_by_side(*parts: str) -> str:
    style = "display:flex;flex-wrap:wrap;align-items:center;gap:16px"
    return f'<div style="{style}">{"".join(parts)}</div>'
