import subprocess
import sys

import numpy as np
import pytest

from slide_agents.cli import main
from slide_env import Action, Board, palette
from slide_env.play import Game
from slide_env.play.window import GameWindow
from slide_env.render.screen import pygame

from .doubles import TWO_AWAY, until

UP, DOWN, LEFT, RIGHT = Action


@pytest.fixture
def game():
    return Game(board=TWO_AWAY, seed=0)


@pytest.fixture
def window(game):
    window = GameWindow(game)
    pygame.event.clear()
    yield window
    window.close()


def press(window, *keys):
    for key in keys:
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))
    return window.step()


def click(window, box, clicks=1):
    pygame.event.post(pygame.Event(pygame.MOUSEBUTTONDOWN, pos=box.center, button=1, clicks=clicks))
    window.step()


def share(window, cell, colour):
    """How much of a cell has that colour, after one more frame."""
    window.step()
    pixels = pygame.surfarray.array3d(
        window.window.get_surface().subsurface(window.cell_rect(cell))
    )
    return (pixels == colour).all(axis=2).mean()


@pytest.mark.parametrize("names", [("up", "down", "left", "right"), "wsad"])
def test_a_key_names_the_way_the_tile_slides(game, window, names):
    press(window, *map(pygame.key.key_code, names))
    assert game.moves == (UP, DOWN, LEFT, RIGHT)


def test_clicks_reach_the_tiles_and_buttons(game, window):
    click(window, window.cell_rect(1))
    click(window, window.cell_rect(0))
    assert game.moves == (DOWN, RIGHT)
    click(window, window.buttons["undo"])
    assert game.moves == (DOWN,)
    click(window, window.buttons["reset"])
    assert game.moves == ()
    click(window, window.buttons["hint"])
    until(lambda: share(window, 7, palette.ACCENT), bool)
    click(window, window.buttons["solve"])
    until(window.step, lambda _: game.board.is_solved)
    click(window, window.buttons["new_game"])
    assert game.start != TWO_AWAY


@pytest.mark.parametrize(("clicks", "solving"), [(2, True), (1, False)])
@pytest.mark.usefixtures("solve_stalls_after_one_move")
def test_a_double_click_on_solve_does_not_stop_it(game, window, clicks, solving):
    click(window, window.buttons["solve"])
    click(window, window.buttons["solve"], clicks)
    assert game.update().solving == solving


def test_a_tile_slides_and_then_shows_that_it_is_home(window, monkeypatch):
    clock = [1e6]
    monkeypatch.setattr("slide_env.play.window.monotonic", lambda: clock[0])
    press(window, pygame.K_UP)
    assert share(window, 4, palette.TRAY) == 1
    clock[0] += 0.065
    assert share(window, 4, palette.AWAY) > 0.25 < share(window, 7, palette.AWAY)
    clock[0] += 1
    assert share(window, 4, palette.HOME) > 0.6
    assert share(window, 7, palette.TRAY) == 1


@pytest.mark.parametrize("goal", [None, "spiral"])
@pytest.mark.parametrize("size", [2, (2, 15), (15, 2), 15])
@pytest.mark.usefixtures("no_solver")
def test_the_board_fits_the_window_before_and_after_resizing(size, goal):
    game = Game(size, goal=goal)
    window = GameWindow(game, np.full((40, 50), 200, np.uint8) if size == (2, 15) else None)
    for pixels in (window.window.size, window.window.minimum_size, (900, 700)):
        window.window.size = pixels
        window.step()
        board = window.cell_rect(0).union(window.cell_rect(len(game.board.tiles) - 1))
        assert bool(window.goal_rect) == bool(goal)
        assert not board.colliderect(window.goal_rect)
        for part in filter(None, (board, window.goal_rect)):
            assert pygame.Rect((0, 0), window.window.size).contains(part)
            assert part.collidelist(list(window.buttons.values())) == -1
    window.close()


def test_another_goal_stands_beside_the_board_and_decides_what_is_home():
    window = GameWindow(Game(board="1 2 3/0 8 4/7 6 5", goal="spiral"))
    homes = [share(window, cell, palette.HOME) > 0.5 for cell in range(9)]
    assert homes == [1, 1, 1, 0, 0, 1, 1, 1, 1]
    goal = pygame.surfarray.array3d(window.window.get_surface().subsurface(window.goal_rect))
    assert tuple(goal[len(goal) // 2, len(goal) // 2]) == palette.TRAY
    assert (goal == palette.HOME).all(axis=2).mean() > 0.5
    window.close()


def test_escape_and_the_close_button_leave(window):
    assert press(window, pygame.K_x)
    assert not press(window, pygame.K_ESCAPE)
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=window.window))
    assert not window.step()


@pytest.mark.parametrize("goal", [None, "blank-first", "1 2 3/4 5 0/7 8 6"])
def test_the_command_plays_until_the_window_closes(monkeypatch, goal):
    games, init = [], Game.__init__
    keys = [pygame.Event(pygame.KEYDOWN, key=key) for key in (pygame.K_UP, pygame.K_ESCAPE)]
    monkeypatch.setattr(pygame.event, "get", lambda: keys)
    monkeypatch.setattr(Game, "__init__", lambda *a, **k: games.append(a[0]) or init(*a, **k))
    assert main(["play", "--board", "1 2 3/4 0 6/7 5 8", *(["--goal", goal] if goal else [])]) == 0
    assert [(game.board, game.goal) for game in games] == [(TWO_AWAY.move(UP), Board.goal(3, goal))]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", "huge"], "size must be"),
        (["--image", "nowhere.png"], "no file or folder"),
        (["--beam-width", "8"], "give --agent"),
        (["--goal", "snail"], "--goal must be 'blank-last', 'blank-first', 'spiral' or"),
        (["--goal", "1 2/3 3"], "tile 3 is repeated"),
        (["--board", "1 2 3/0 8 4/7 6 5"], "--goal spiral"),
    ],
)
def test_the_command_names_bad_options(options, cause, capsys):
    assert main(["play", *options]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_the_command_says_so(monkeypatch, capsys):
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert main(["play"]) == 2
    assert capsys.readouterr().err.startswith("error: there is no display")


def test_a_missing_extra_gives_one_line_with_the_command():
    script = """
import sys
sys.modules["pygame"] = sys.modules["anywidget"] = None
from slide_agents.cli import main
assert main(["play"]) == 2
try:
    from slide_env.play import PuzzleWidget
except ImportError as error:
    print(error, file=sys.stderr)
assert "torch" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    window, widget = done.stderr.splitlines()
    assert window.endswith("pip install pygame-ce")
    assert widget.endswith("pip install anywidget")
