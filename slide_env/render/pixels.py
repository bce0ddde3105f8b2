"""Pixel observations: tiles are cut once, and a frame is one gather of their rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import refuse, require_memory, whole_pair
from slide_env._utils.files import is_kept
from slide_env.goals import Goal, as_goal
from slide_env.render.shapes import Pixels, lettering, paint_centred
from slide_env.rules import Shape, Tiles, shape_name

MIN_TILE, MAX_IMAGE_SIDE = 4, 4096
_MIN_DIGIT_HEIGHT = 6
_READ_AT_ONCE = 32  # the rest of a folder or list is cut when an episode first draws it
_KEPT_SIDE = 768  # a lone picture is kept this large, for rendering
_BATCH_BYTES = 1 << 19  # frames are gathered in groups that stay in the CPU's cache


class Pictures:
    """Turns boards into `(height, width, 3)` frames of numbered tiles or of a picture's pieces.

    A tile looks the same wherever it lies, and a picture is whole at `goal`. The blank is black,
    and so is the border that is left where the board does not divide the frame.
    """

    def __init__(
        self,
        shape: Shape,
        image: object,
        image_size: object,
        goal: Goal | None = None,
        fit: str | None = None,
        pool: tuple[int | None, int | None] = (None, None),  # its size and seed
    ) -> None:
        self._shape, self._goal, self._fit = shape, as_goal(goal, shape), fit
        self.frame_shape = (*_frame_size(shape, image_size), 3)
        if fit == "spgym" and np.mod(self.frame_shape[:2], shape).any():
            allowed = f"a multiple of the {shape_name(shape)} board's sides under image_fit='spgym'"
            raise refuse("image_size", allowed, image_size)
        self._sources: list[Any] = []
        if image is not None:
            from slide_env.render import photos  # numbered tiles need no Pillow

            self._sources = photos.find(image, *pool)
        self._allocate()
        if image is not None and not is_kept(image):
            photos.check(self._sources)
        for picture in range(min(self.count, _READ_AT_ONCE)):
            self._cut(picture)
        if len(self._sources) == 1:  # from here on the user may change or delete the original
            inner = np.multiply(shape, self.tile_shape).tolist()
            kept = (max(1, side * _KEPT_SIDE // max(inner)) for side in inner)
            self._sources = [self._load(0, *kept)]

    def one(self, tiles: NDArray[Any], picture: int) -> Pixels:
        """`(cells,)` as a fresh `(height, width, 3)`."""
        if not self._is_cut[picture]:
            self._cut(picture)
        frame = self._blank(self.frame_shape, np.uint8)
        pieces = self._lines[picture].take(tiles, axis=0)
        self._grid(frame)[0] = pieces.reshape(*self._shape, -1)
        return frame

    def many(self, tiles: Tiles, pictures: NDArray[np.integer[Any]]) -> Pixels:
        """`(N, cells)` and `(N,)` as a fresh `(N, height, width, 3)`."""
        if not len(tiles):
            return np.empty((0, *self.frame_shape), np.uint8)
        for picture in np.unique(pictures[~self._is_cut[pictures]]):
            self._cut(picture)
        frames = self._blank((len(tiles), *self.frame_shape), np.uint8)
        grid, lines = self._grid(frames), self._lines.reshape(-1, self.tile_shape[0])
        wanted = tiles + pictures.astype(np.intp)[:, None] * tiles.shape[1]
        wanted = wanted.reshape(-1, *self._shape)
        group = max(1, _BATCH_BYTES // self._pieces[0].nbytes)
        for at in range(0, len(tiles), group):
            grid[at : at + group] = lines.take(wanted[at : at + group], axis=0)
        return frames

    def pieces(self, picture: int, height: int, width: int) -> Pixels:
        """`[tile]`: a picture cut into pieces of any size, as `(cells, height, width, 3)`."""
        rows, cols = self._shape
        whole = np.asarray(self._load(picture, rows * height, cols * width))
        by_cell = whole.reshape(rows, height, cols, width, 3).swapaxes(1, 2)
        pieces = np.empty((rows * cols, height, width, 3), np.uint8)
        pieces[self._goal.tiles] = by_cell.reshape(pieces.shape)
        pieces[0] = 0
        return pieces

    def _load(self, picture: int, height: int, width: int) -> Any:
        from slide_env.render import photos

        return photos.load(self._sources[picture], height, width, self._fit)

    def _cut(self, picture: int) -> None:
        if self._sources:
            self._pieces[picture] = self.pieces(picture, *self.tile_shape)
        else:
            self._pieces[picture] = _numbered_tiles(len(self._goal.tiles), *self.tile_shape)
        self._is_cut[picture] = True

    def _allocate(self) -> None:
        """Make room for every picture's pieces. Only those that get cut take real memory."""
        (rows, cols), (frame_height, frame_width, _) = self._shape, self.frame_shape
        height, width = self.tile_shape = frame_height // rows, frame_width // cols
        self.count, pitch = len(self._sources) or 1, frame_width * 3
        require_memory("pictures in image", self.count, frame_height * pitch)
        self._pieces = np.zeros((self.count, rows * cols, height, width, 3), np.uint8)
        self._is_cut = np.zeros(self.count, bool)
        # With one line of a tile as the element, NumPy copies lines and not single bytes.
        self._lines = np.ndarray(self._pieces.shape[:3], f"V{width * 3}", self._pieces)
        border_y, border_x = frame_height % rows, frame_width % cols
        self._offset = border_y // 2 * pitch + border_x // 2 * 3
        self._strides = (frame_height * pitch, height * pitch, width * 3, pitch)
        self._blank = np.zeros if border_y or border_x else np.empty

    def _grid(self, frames: Pixels) -> NDArray[np.void]:
        """A view of one or many frames as `[frame, row, col, line of that tile]`."""
        shape = (frames.size // self._strides[0], *self._shape, self.tile_shape[0])
        return np.ndarray(shape, self._lines.dtype, frames, self._offset, self._strides)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Pictures":
        return self  # its frames never change, and a tree search copies envs by the thousand

    def __getstate__(self) -> dict[str, Any]:
        stored = ("_shape", "_goal", "_fit", "frame_shape", "_sources", "_is_cut")
        return {key: vars(self)[key] for key in stored} | {"_pieces": self._pieces[self._is_cut]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_goal": None, "_fit": None} | state)  # older pickles lack these
        self._goal = as_goal(self._goal, self._shape)
        self._allocate()
        self._is_cut[:] = state["_is_cut"]
        self._pieces[self._is_cut] = state["_pieces"]


def _frame_size(shape: Shape, image_size: object) -> tuple[int, int]:
    size = whole_pair(image_size)
    least = (shape[0] * MIN_TILE, shape[1] * MIN_TILE)
    if size is None or size[0] < least[0] or size[1] < least[1] or max(size) > MAX_IMAGE_SIDE:
        allowed = f"a side or (height, width), from {least} to a side of {MAX_IMAGE_SIDE}"
        raise refuse(f"image_size for a {shape_name(shape)} board", allowed, image_size)
    return size


def _numbered_tiles(cells: int, height: int, width: int) -> Pixels:
    """`[tile]`. Stored agents have learned these very pixels, so they follow no theme."""
    gap = max(1, min(height, width) // 14)
    tiles = np.zeros((cells, height, width, 3), np.uint8)
    faces = tiles[:, gap // 2 : height - (gap + 1) // 2, gap // 2 : width - (gap + 1) // 2]
    faces[1:] = 255
    room_y, room_x = faces.shape[1:3]
    digit_height = min(room_y * 3 // 4, room_x * 6 // (5 * len(str(cells - 1))))
    for tile in range(1, cells):
        if digit_height >= _MIN_DIGIT_HEIGHT:
            mark = lettering(str(tile), digit_height)
        else:  # too small to read: the number in binary, as 3x3 dots with the lowest bit first
            dots = (tile >> np.arange(9).reshape(3, 3) & 1).astype(np.uint8) * 255
            mark = dots.repeat(room_y // 3, axis=0).repeat(room_x // 3, axis=1)
        paint_centred(faces[tile], mark, (0, 40, 120))
    return tiles
