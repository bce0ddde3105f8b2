"""The game in a desktop window."""

from collections.abc import Callable
from functools import lru_cache, partial
from time import monotonic

import numpy as np

from slide_env._utils.checks import refuse
from slide_env.goals import as_goal
from slide_env.play.game import Game, View, source_cell
from slide_env.render import palette, photos
from slide_env.render.frames import Painter
from slide_env.render.palette import Colour
from slide_env.render.pixels import Pictures
from slide_env.render.screen import open_window, pygame, to_surface
from slide_env.render.shapes import Pixels, rounded_box
from slide_env.rules import Action, shape_name

_FPS, _SLIDE_SECONDS, _DOUBLE_CLICK_SECONDS = 60, 0.13, 0.5
_PAD, _HEADER, _FOOTER, _LEAST_WIDTH = 20, 84, 112, 488
_PAGE: Colour = (15, 20, 30)
_BUTTON: Colour = (45, 57, 77)
_BUTTON_UNDER_MOUSE: Colour = (64, 80, 106)
_FAINT: Colour = (92, 104, 124)
_WHITE: Colour = (255, 255, 255)

_ARROWS = (pygame.K_UP, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RIGHT)
_WASD = (pygame.K_w, pygame.K_s, pygame.K_a, pygame.K_d)
# Each button's label, what it shows of its key, the key, and the game's method.
_BUTTONS = (
    ("New game", "N", pygame.K_n, Game.new_game),
    ("Reset", "R", pygame.K_r, Game.reset),
    ("Undo", "U", pygame.K_u, Game.undo),
    ("Hint", "H", pygame.K_h, Game.hint),
    ("Solve", "Space", pygame.K_SPACE, Game.solve),
)


def play_in_window(game: Game, *, image: photos.ImageLike | None = None) -> None:
    """Play until the window is closed. With `image`, the tiles are pieces of that picture."""
    if not isinstance(game, Game):
        raise refuse("game", "a Game, such as Game(4)", game)
    window = GameWindow(game, image)
    try:
        clock = pygame.time.Clock()
        while window.step():
            clock.tick(_FPS)
    finally:
        window.close()


class GameWindow:
    """Turns events into the game's commands, and its view into pixels."""

    def __init__(self, game: Game, image: photos.ImageLike | None = None) -> None:
        self._game, (rows, cols) = game, game.shape
        self._goal = goal = as_goal(game.goal, game.shape)
        self._pictures = (
            None if image is None else Pictures(game.shape, image, (rows * 8, cols * 8), goal)
        )
        # Any goal but the default stands beside the board: smaller, as far as it stays legible.
        self._goal_scale = 0 if goal.is_default else 0.5 if max(rows, cols) <= 6 else 0.85
        self._gap = 0 if goal.is_default else _PAD
        side = min(144, max(32, 440 // max(rows, cols)))
        width = round((cols * side + _PAD) * (1 + self._goal_scale)) + self._gap + 2 * _PAD
        self.window = open_window(
            f"Slide puzzle {shape_name(game.shape)}",
            (max(_LEAST_WIDTH, width), rows * side + _PAD + _HEADER + _FOOTER),
            resizable=True,
        )
        least_side = 24 if goal.is_default else round(20 / self._goal_scale)
        self.window.minimum_size = (_LEAST_WIDTH, _HEADER + _FOOTER + rows * least_side)
        self.window.set_icon(to_surface(Painter((2, 2), 30).draw([1, 2, 0, 3])))
        pygame.font.init()
        self._fonts = {size: pygame.font.Font(None, size) for size in (17, 20, 22, 44)}
        self._keys: dict[int, Callable[[], None]] = {
            key: partial(command, game) for _, _, key, command in _BUTTONS
        }
        for keys in (_ARROWS, _WASD):
            self._keys |= {key: partial(game.move, keys.index(key)) for key in keys}
        self._before = self._shown = game.board
        self._slide_began = self._solve_clicked = 0.0
        self._drawn: object = None
        self._layout: object = None
        self._lay_out()

    def step(self) -> bool:
        """Handle what has happened and draw one frame. False once the player has left."""
        for event in pygame.event.get():
            is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if is_escape or event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                return False
            if event.type == pygame.KEYDOWN and event.key in self._keys:
                self._keys[event.key]()
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self._click(event.pos)
            elif event.type == pygame.WINDOWEXPOSED:
                self._drawn = None
        view = self._game.update()
        if view.board != self._shown:
            slid = view.board in map(self._shown.move, self._shown.valid_moves())
            self._before, self._shown = (self._shown if slid else view.board), view.board
            self._slide_began = monotonic()
        self._lay_out()
        progress = min(1.0, (monotonic() - self._slide_began) / _SLIDE_SECONDS)
        scene = (view, progress, self._button_at(pygame.mouse.get_pos()), self._layout)
        if scene != self._drawn:  # a still window leaves the CPU to the solver
            self._drawn = scene
            self._draw(*scene[:3])
        return True

    def close(self) -> None:
        self.window.destroy()
        self._game.close()

    def cell_rect(self, cell: int) -> pygame.Rect:
        (top, left), (height, width) = self._painter.corner(cell), self._painter.tile_shape
        return pygame.Rect(left, top, width, height).move(self._tray.topleft)

    def _lay_out(self) -> None:
        """Fit the board to the window. Each start picks its own picture from a folder."""
        count = self._pictures.count if self._pictures else 1
        picture = hash(self._game.start) % count
        if self._layout == (self.window.size, picture):
            return
        self._layout = (self.window.size, picture)
        (width, height), (rows, cols) = self.window.size, self._game.shape
        room = pygame.Rect(_PAD, _HEADER, width - 2 * _PAD, height - _HEADER - _FOOTER)
        across = (room.width - self._gap) / (1 + self._goal_scale)
        # The tray adds a sixth of a tile.
        side = max(8, int(min(room.height / (rows + 1 / 6), across / (cols + 1 / 6))))
        painter = partial(
            Painter, (rows, cols), pictures=self._pictures, picture=picture, goal=self._goal
        )
        self._painter = painter(side)
        self._goal_painter = painter(max(8, int(side * self._goal_scale))) if self._gap else None
        self._tray = pygame.Rect((0, 0), self._painter.frame_shape[1::-1])
        self.goal_rect = pygame.Rect(0, 0, 0, 0)
        if self._goal_painter:
            self.goal_rect.size = (
                self._goal_painter.frame_shape[1],
                self._goal_painter.frame_shape[0],
            )
        both = self._tray.width + self._gap + self.goal_rect.width
        self._tray.midleft = room.centerx - both // 2, room.centery
        self.goal_rect.midleft = self._tray.right + self._gap, room.centery
        self._column = pygame.Rect(0, 0, max(both, _LEAST_WIDTH - 2 * _PAD), height)
        self._column.centerx = room.centerx
        pitch = (self._column.width + 8) / len(_BUTTONS)
        self.buttons = {
            label: pygame.Rect(self._column.left + round(at * pitch), height - 68, pitch - 8, 48)
            for at, (label, *_) in enumerate(_BUTTONS)
        }

    def _button_at(self, point: tuple[int, int]) -> str | None:
        return next((name for name, box in self.buttons.items() if box.collidepoint(point)), None)

    def _click(self, point: tuple[int, int]) -> None:
        button = self._button_at(point)
        if button == "Solve":  # it is also Stop, so a double click would take itself back
            if monotonic() - self._solve_clicked < _DOUBLE_CLICK_SECONDS:
                return
            self._solve_clicked = monotonic()
        for label, _, _, command in _BUTTONS:
            if label == button:
                command(self._game)
        for cell in range(len(self._shown.tiles)):
            if self.cell_rect(cell).collidepoint(point):
                self._game.click(cell)

    def _draw(self, view: View, progress: float, under_mouse: str | None) -> None:
        page, column = self.window.get_surface(), self._column
        page.fill(_PAGE)
        frame = self._painter.draw(view.board.tiles, self._before.tiles, progress)
        self._draw_tray(frame, self._tray, self._painter.margin)
        if painter := self._goal_painter:
            self._draw_tray(painter.draw(self._goal.tiles), self.goal_rect, painter.margin)
            self._write("GOAL", 17, palette.MUTED, bottomleft=self.goal_rect.move(0, -4).topleft)
        if view.hint is not None:
            self._draw_hint(source_cell(view.board, view.hint), view.hint)

        proven = view.best is None or view.best.optimal
        best = f"{view.best.length:,}" if view.best else "\N{HORIZONTAL ELLIPSIS}"
        self._write("MOVES", 17, palette.MUTED, topleft=(column.left, 20))
        self._write(f"{view.moves:,}", 44, _WHITE, topleft=(column.left, 38))
        self._write(
            "OPTIMAL" if proven else "BEST FOUND", 17, palette.MUTED, topright=(column.right, 20)
        )
        self._write(best, 44, _WHITE, topright=(column.right, 38))
        stands_out = view.hint is not None or view.solved
        ink = palette.ACCENT if stands_out else palette.MUTED
        self._write(view.message, 22, ink, center=(column.centerx, column.bottom - 90))

        unused = {"Reset", "Undo"} if not view.moves else set()
        unused |= {"Hint", "Solve"} if view.solved else set()
        for label, key, *_ in _BUTTONS:
            box, usable = self.buttons[label], label not in unused
            face = _BUTTON_UNDER_MOUSE if label == under_mouse else _BUTTON
            page.blit(_plate(box.size, face if usable else palette.TRAY, 9), box)
            text = "Stop" if label == "Solve" and view.solving else label
            self._write(text, 20, _WHITE if usable else _FAINT, center=(box.centerx, box.top + 18))
            ink = palette.MUTED if usable else _FAINT
            self._write(key, 17, ink, center=(box.centerx, box.top + 36))
        self.window.flip()

    def _draw_tray(self, frame: Pixels, tray: pygame.Rect, margin: int) -> None:
        """A frame, with its corners rounded."""
        page = self.window.get_surface()
        page.blit(_plate(tray.size, palette.TRAY, 2 * margin), tray)
        page.blit(to_surface(frame[margin:-margin, margin:-margin]), tray.move(margin, margin))

    def _draw_hint(self, cell: int, action: Action) -> None:
        """A ring round the tile, and an arrowhead in the blank that it should slide into."""
        page, box = self.window.get_surface(), self.cell_rect(cell)
        side = min(box.size)
        rim = max(2, side // 20)
        ring = rounded_box(box.height, box.width, side / 6.5)
        ring[rim:-rim, rim:-rim] -= np.minimum(
            ring[rim:-rim, rim:-rim],
            rounded_box(box.height - 2 * rim, box.width - 2 * rim, side / 6.5 - rim),
        )
        page.blit(_tinted(ring, palette.ACCENT), box)
        y, x = np.mgrid[: side // 4, : side // 2] + 0.5
        head = (np.clip((y - abs(x - side // 2 / 2)) * 0.7 + 0.5, 0, 1) * 255).astype(np.uint8)
        turns = {Action.UP: 0, Action.LEFT: 1, Action.DOWN: 2, Action.RIGHT: 3}[action]
        arrow = _tinted(np.rot90(head, turns), palette.ACCENT)
        blank = self.cell_rect(self._shown.tiles.index(0))
        page.blit(arrow, arrow.get_rect(center=blank.center))

    def _write(self, text: str, size: int, ink: Colour, **place: tuple[int, int]) -> None:
        line = self._fonts[size].render(text, True, ink, wraplength=self._column.width)
        self.window.get_surface().blit(line, line.get_rect(**place))


@lru_cache(maxsize=16)
def _plate(size: tuple[int, int], colour: Colour, radius: int) -> pygame.Surface:
    """A rounded box. pygame's own has jagged corners."""
    return _tinted(rounded_box(size[1], size[0], radius), colour)


def _tinted(mask: Pixels, colour: Colour) -> pygame.Surface:
    pixels = np.dstack([np.full((*mask.shape, 3), colour, np.uint8), mask])
    return pygame.image.frombytes(pixels.tobytes(), (mask.shape[1], mask.shape[0]), "RGBA")
