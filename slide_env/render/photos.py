"""Reading the user's pictures as they come: any shape, grey, with alpha, turned by EXIF."""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from slide_env._utils.checks import refuse
from slide_env._utils.limits import require_memory

ImageLike: TypeAlias = str | os.PathLike[str] | NDArray[Any] | Image.Image | Sequence[Any]
Source: TypeAlias = Path | Image.Image

_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".webp", ".avif"),
    *(".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"),
)
_DECODING_BYTES = 16  # a pixel, over the copies that turning and flattening make


def find(image: object) -> list[Source]:
    """The pictures that `image` stands for, in an order that is the same on every system."""
    if not isinstance(image, list | tuple) or _holds_pixels(image):
        return _find_one(image)
    sources: list[Source] = []
    for index, item in enumerate(image):
        try:
            sources += _find_one(item)
        except ValueError as error:
            raise ValueError(f"image[{index}]: {str(error).removeprefix('image: ')}") from None
    return sources


def _holds_pixels(items: Sequence[Any]) -> bool:
    """Whether a list is the rows of one picture, and not several pictures."""
    if not items:
        raise ValueError("image: the list holds no picture")
    shape = _leading_shape(items)
    has_channels = len(shape) == 3 and shape[2] <= 4
    if has_channels and isinstance(items[0], np.ndarray):
        raise ValueError(
            f"image: arrays of shape {shape[1:]} could be grey pictures or one picture's rows: "
            "give each picture the shape (height, width, channels), or np.stack the rows"
        )
    return has_channels or len(shape) == 2


def _leading_shape(value: Any) -> tuple[int, ...]:
    """The shape of nested lists, from their first items alone."""
    shape: list[int] = []
    while isinstance(value, list | tuple) and value and len(shape) <= 4:
        shape.append(len(value))
        value = value[0]
    return (*shape, *(value.shape if isinstance(value, np.ndarray) else ()))


def _find_one(image: object) -> list[Source]:
    if isinstance(image, Image.Image):
        return [image]
    if isinstance(image, np.ndarray):
        return [_from_array(image)]
    if isinstance(image, list | tuple):
        return [_from_array(_stacked(image))]
    if not isinstance(image, str | os.PathLike) or image == "":
        kinds = "a picture file, a folder of them, an array, a PIL image or a list of these"
        raise refuse("image", kinds, image)
    path = Path(image).expanduser().absolute()
    if not path.exists():
        raise ValueError(f"image: there is no file or folder {os.fspath(image)!r}")
    if not path.is_dir():
        return [path]
    files = files_in(path)
    if not files:
        raise ValueError(f"image: the folder {path} holds no {', '.join(_SUFFIXES)} file")
    return [*files]


def files_in(folder: Path) -> list[Path]:
    return sorted(_picture_files(folder), key=lambda file: file.parts)


def check(source: Source) -> None:
    """Refuse a file that is no picture, or too large, from its header alone."""
    with _opened(source):
        pass


def load(source: Source, height: int, width: int) -> Image.Image:
    """The middle of the picture, upright, in RGB and of that size. It is never stretched."""
    with _opened(source) as picture:
        if isinstance(source, Path):  # a JPEG decodes much faster at a fraction of its size
            picture.draft(None, (2 * max(height, width),) * 2)
        require_memory("image pixels", picture.width * picture.height, _DECODING_BYTES)
        upright = ImageOps.exif_transpose(picture) or picture
        return ImageOps.fit(_flatten(upright), (width, height), Image.Resampling.LANCZOS)


@contextmanager
def _opened(source: Source) -> Iterator[Image.Image]:
    name = source if isinstance(source, Path) else "the picture"
    try:
        with warnings.catch_warnings():
            # Pillow warns of sizes that cameras now make, and of EXIF fields that we do not use.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            if isinstance(source, Path):
                with Image.open(source) as picture:
                    yield picture
            elif 0 in source.size:
                raise ValueError("image: the picture is empty")
            else:
                yield source
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise ValueError(f"image: {name} is too large; the limit is {limit:,} pixels") from error
    except UnidentifiedImageError as error:
        kinds = "PNG, JPEG, WebP, GIF, BMP or TIFF"
        raise ValueError(
            f"image: {name} is not a picture that Pillow reads: use {kinds}"
        ) from error
    except (OSError, SyntaxError) as error:  # Pillow raises the second for a damaged PNG
        raise ValueError(f"image: {name} cannot be read: {error}") from error


def _picture_files(folder: Path) -> Iterator[Path]:
    # Hidden names cover macOS's "._photo.jpg" and Jupyter's checkpoint copies.
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if not name.startswith(".") and name.lower().endswith(_SUFFIXES):
                yield Path(parent, name)


def _flatten(picture: Image.Image) -> Image.Image:
    """RGB, with white behind any transparency, since black is the blank."""
    if picture.mode.startswith("I") or picture.mode == "F":  # convert() would clip these at 255
        values = np.nan_to_num(np.asarray(picture, np.float32))
        full = next((top for top in (1, 255, 65535) if values.max() <= top), values.max())
        picture = Image.fromarray((values.clip(0) * (255 / full)).round().astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def _stacked(rows: Sequence[Any]) -> NDArray[Any]:
    require_memory("image values", math.prod(_leading_shape(rows)), 8)
    try:
        return np.array(rows)
    except ValueError:
        raise ValueError("image: the rows of pixels differ in length") from None


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim not in (2, 3) or not array.size or (array.ndim == 3 and array.shape[2] > 4):
        shapes = "(height, width), or (height, width, channels) with 1 to 4 channels"
        raise refuse("the shape of an image array", shapes, array.shape)
    if array.dtype.kind not in "buif":
        raise refuse("the dtype of an image array", "an integer, float or bool", array.dtype.name)
    require_memory("image pixels", array.shape[0] * array.shape[1], 2 * _DECODING_BYTES)
    if array.dtype != np.uint8:
        low, high = float(array.min()), float(array.max())
        full = 65535 if array.dtype == np.uint16 and high > 255 else 255
        if not 0 <= low <= high <= full:
            allowed = "from 0 to 255, or floats from 0 to 1"
            raise refuse("the values of an image array", allowed, high if low >= 0 else low)
        if array.dtype.kind in "bf" and high <= 1.001:  # resizing can overshoot 1 a little
            full = 1
        array = (array.astype(np.float32) * (255 / full)).round().astype(np.uint8)
    array = array[..., 0] if array.shape[2:] == (1,) else array
    return Image.fromarray(array.copy())  # or Pillow may share the user's memory
