"""The game in a desktop window."""

from time import monotonic

from slide_env import palette
from slide_env._utils.checks import refuse
from slide_env.palette import Colour
from slide_env.play.game import BUTTONS, Game, View, game_painter
from slide_env.render import photos
from slide_env.render.frames import Painter
from slide_env.render.screen import open_window, pygame, to_surface
from slide_env.rules import Action, shape_name

_FPS, _SLIDE_SECONDS = 60, 0.13
_PAD, _HEADER, _FOOTER, _LEAST_WIDTH = 20, 84, 112, 488
_PAGE, _BUTTON, _WHITE, _FAINT = (15, 20, 30), (45, 57, 77), (255, 255, 255), (92, 104, 124)
_MOVE_KEYS = {"up": 0, "down": 1, "left": 2, "right": 3, "w": 0, "s": 1, "a": 2, "d": 3}
_COMMAND_KEYS = {key.lower(): command for command, (_, key) in BUTTONS.items()}


def play_in_window(game: Game, *, image: photos.ImageLike | None = None) -> None:
    """Play `game` until the window is closed. With `image`, the tiles show that picture."""
    if not isinstance(game, Game):
        raise refuse("game", "a Game, such as Game(4)", game)
    window, clock = GameWindow(game, image), pygame.time.Clock()
    try:
        while window.step():
            clock.tick(_FPS)
    finally:
        window.close()


class GameWindow:
    """Turns events into the game's commands, and its view into pixels."""

    def __init__(self, game: Game, image: photos.ImageLike | None = None) -> None:
        self._game, (rows, cols) = game, game.shape
        self._painter = game_painter(game, image)
        # Any goal but the default is shown beside the board, as small as stays legible.
        self._goal_scale = 0 if game.goal.is_solved else 0.5 if max(rows, cols) <= 6 else 0.85
        side = min(144, max(32, 440 // max(rows, cols)))
        width = round((cols * side + 2 * _PAD) * (1 + self._goal_scale)) + _PAD
        size = (max(_LEAST_WIDTH, width), rows * side + _PAD + _HEADER + _FOOTER)
        self.window = open_window(f"Slide puzzle {shape_name(game.shape)}", size, resizable=True)
        self.window.minimum_size = (_LEAST_WIDTH, _HEADER + _FOOTER + rows * 24)
        self.window.set_icon(to_surface(Painter((2, 2), 30).draw([1, 2, 0, 3])))
        pygame.font.init()
        self._fonts = {size: pygame.font.Font(None, size) for size in (17, 20, 22, 44)}
        self._before = self._shown = game.board
        self._slide_began = 0.0
        self._drawn: object = None
        self._lay_out()

    def step(self) -> bool:
        """Handle the new events and draw one frame. Returns False once the player has left."""
        for event in pygame.event.get():
            key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else ""
            if key == "escape" or event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                return False
            if key in _MOVE_KEYS:
                self._game.move(_MOVE_KEYS[key])
            elif key in _COMMAND_KEYS:
                getattr(self._game, _COMMAND_KEYS[key])()
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self._click(event.pos, event.dict.get("clicks", 1))
            elif event.type == pygame.WINDOWEXPOSED:
                self._drawn = None
        view = self._game.update()
        if view.board != self._shown:
            is_one_move = view.board in map(self._shown.move, self._shown.valid_moves())
            self._before = self._shown if is_one_move else view.board
            self._shown, self._slide_began = view.board, monotonic()
        progress = min(1.0, (monotonic() - self._slide_began) / _SLIDE_SECONDS)
        scene = (view, progress, self.window.size)
        if scene != self._drawn:  # a still window leaves the CPU to the solver
            self._drawn = scene
            self._lay_out()
            self._draw(view, progress)
        return True

    def close(self) -> None:
        self.window.destroy()
        self._game.close()

    def cell_rect(self, cell: int) -> pygame.Rect:
        (top, left), (height, width) = self._board.corner(cell), self._board.tile_shape
        return pygame.Rect(left, top, width, height).move(self._tray.topleft)

    def _lay_out(self) -> None:
        """Fit the board, the goal and the buttons to the window."""
        (width, height), (rows, cols) = self.window.size, self._game.shape
        room = pygame.Rect(_PAD, _HEADER, width - 2 * _PAD, height - _HEADER - _FOOTER)
        gap = _PAD if self._goal_scale else 0
        across = (room.width - gap) / (1 + self._goal_scale)
        side = min(room.height / (rows + 1 / 6), across / (cols + 1 / 6))  # 1/6 for the tray
        self._board = self._painter(max(8, int(side)))
        self._tray = pygame.Rect((0, 0), self._board.frame_shape[1::-1])
        self.goal_rect = pygame.Rect(0, 0, 0, 0)
        if self._goal_scale:
            self._goal = self._painter(max(8, int(side * self._goal_scale)))
            self.goal_rect.size = self._goal.frame_shape[1::-1]
        both = self._tray.width + gap + self.goal_rect.width
        self._tray.midleft = room.centerx - both // 2, room.centery
        self.goal_rect.midleft = self._tray.right + gap, room.centery
        self._column = pygame.Rect(0, 0, max(both, _LEAST_WIDTH - 2 * _PAD), height)
        self._column.centerx = room.centerx
        pitch = (self._column.width + 8) / len(BUTTONS)
        self.buttons = {
            command: pygame.Rect(self._column.left + round(at * pitch), height - 68, pitch - 8, 48)
            for at, command in enumerate(BUTTONS)
        }

    def _click(self, point: tuple[int, int], clicks: int) -> None:
        for command, box in self.buttons.items():
            # Solve is also Stop, so the second click of a double click would cancel the first.
            if box.collidepoint(point) and (command != "solve" or clicks == 1):
                getattr(self._game, command)()
        for cell in range(len(self._shown.tiles)):
            if self.cell_rect(cell).collidepoint(point):
                self._game.click(cell)

    def _draw(self, view: View, progress: float) -> None:
        page, column = self.window.get_surface(), self._column
        page.fill(_PAGE)
        frame = self._board.draw(view.board.tiles, self._before.tiles, progress)
        self._draw_tray(to_surface(frame), self._tray, self._board.margin)
        if self._goal_scale:
            frame = self._goal.draw(self._game.goal.tiles)
            self._draw_tray(to_surface(frame), self.goal_rect, self._goal.margin)
            self._write("GOAL", 17, palette.MUTED, bottomleft=self.goal_rect.move(0, -4).topleft)
        if view.hint is not None:
            self._draw_hint(view.hint)

        caption = "OPTIMAL" if view.best is None or view.best.optimal else "BEST FOUND"
        best = f"{view.best.length:,}" if view.best else "…"
        self._write("MOVES", 17, palette.MUTED, topleft=(column.left, 20))
        self._write(f"{view.moves:,}", 44, _WHITE, topleft=(column.left, 38))
        self._write(caption, 17, palette.MUTED, topright=(column.right, 20))
        self._write(best, 44, _WHITE, topright=(column.right, 38))
        ink = palette.ACCENT if view.hint is not None or view.solved else palette.MUTED
        self._write(view.message, 22, ink, center=(column.centerx, column.bottom - 90))

        for command, box in self.buttons.items():
            label, is_usable = view.button(command)
            pygame.draw.rect(page, _BUTTON if is_usable else palette.TRAY, box, border_radius=9)
            ink, key_ink = (_WHITE, palette.MUTED) if is_usable else (_FAINT, _FAINT)
            self._write(label, 20, ink, center=(box.centerx, box.top + 18))
            self._write(BUTTONS[command][1], 17, key_ink, center=(box.centerx, box.top + 36))
        self.window.flip()

    def _draw_tray(self, frame: pygame.Surface, box: pygame.Rect, margin: int) -> None:
        page, tiles = self.window.get_surface(), box.inflate(-2 * margin, -2 * margin)
        pygame.draw.rect(page, palette.TRAY, box, border_radius=2 * margin)
        page.blit(frame, tiles, ((margin, margin), tiles.size))

    def _draw_hint(self, action: Action) -> None:
        """A ring round the tile, and an arrowhead in the blank that it should slide into."""
        page, tile = self.window.get_surface(), self.cell_rect(self._shown._sources()[action])
        blank = pygame.Vector2(self.cell_rect(self._shown.tiles.index(0)).center)
        side = min(tile.size)
        pygame.draw.rect(page, palette.ACCENT, tile, max(2, side // 20), border_radius=side // 7)
        ahead = (blank - tile.center).normalize() * side / 8
        across = 2 * ahead.rotate(90)
        corners = [blank + ahead, blank - ahead + across, blank - ahead - across]
        pygame.draw.polygon(page, palette.ACCENT, corners)

    def _write(self, text: str, size: int, ink: Colour, **place: tuple[int, int]) -> None:
        line = self._fonts[size].render(text, True, ink, wraplength=self._column.width)
        self.window.get_surface().blit(line, line.get_rect(**place))
