"""How a `Board` and a `Solution` show themselves in a notebook.

Plain tables with inline styles: they need no script, and a code host that strips the styles
still shows a grid of numbers, with the tiles that are home in bold.
"""

from slide_env.board import Board
from slide_env.render import palette
from slide_env.render.palette import css
from slide_env.rules import goal_tiles
from slide_env.solution import Solution

_LETTERS_SHOWN = 200


def board_html(board: Board) -> str:
    cols = board.shape[1]
    side = 36 if max(board.shape) <= 6 else 28
    box = f"width:{side}px;height:{side}px;padding:0"
    face = f"{box};text-align:center;border-radius:5px;background:"
    cells = []
    for tile, wanted in zip(board.tiles, goal_tiles(board.shape).tolist(), strict=True):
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


def solution_html(solution: Solution) -> str:
    """The moves, between the board that they start from and the one that they reach."""
    letters = str(solution)
    moves = f"{len(letters):,} move{'' if len(letters) == 1 else 's'}"
    if solution.solved:
        title = f"<b>{moves}</b>, {'optimal' if solution.optimal else 'not proven optimal'}"
    else:
        title = "<b>Not solved</b>" + (f" after {moves}" if letters else "")
    shown = letters[:_LETTERS_SHOWN]
    groups = " ".join(shown[at : at + 5] for at in range(0, len(shown), 5))
    groups += " &hellip;" if shown != letters else ""
    text = f'<div style="max-width:19em">{title}<br/><samp>{groups}</samp></div>'
    start, end = solution.board, _last_board(solution)
    parts = (board_html(start) if start else "", text, board_html(end) if end else "")
    style = "display:flex;flex-wrap:wrap;align-items:center;gap:16px"
    return f'<div style="{style}">{"".join(parts)}</div>'


def _last_board(solution: Solution) -> Board | None:
    board = solution.board
    if board is None or not solution.moves:
        return None
    try:
        for move in solution.moves:
            board = board.move(move)
    except ValueError:  # anyone can build a Solution, and showing one should not raise
        return None
    return board
