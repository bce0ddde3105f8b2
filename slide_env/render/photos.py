"""Reading the user's pictures of any shape and kind: grey, transparent or turned by EXIF."""

import os
import random
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from slide_env._utils.checks import refuse, require_memory, whole_number
from slide_env._utils.files import is_kept
from slide_env._utils.threads import Clock, spread

ImageLike: TypeAlias = str | os.PathLike[str] | NDArray[Any] | Image.Image | Sequence[Any]
Source: TypeAlias = Path | Image.Image

_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".webp", ".avif"),
    *(".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"),
)
_NAMED = 10  # of the files that cannot be read
_DECODING_BYTES = 16  # a pixel, over the copies that turning and flattening make


def find(image: Any, pool_size: int | None = None, pool_seed: int | None = None) -> list[Any]:
    """The pictures that `image` stands for, in the same order on every system.

    A pool is SPGym's draw. It keeps the pictures' order, so a copy of it is its own pool.
    """
    pictures = _listed(image, "image")
    if pool_size is None:
        return pictures
    if whole_number("pool_size", pool_size, 1) > len(pictures):
        raise refuse("pool_size", f"at most {len(pictures):,}, the pictures in image", pool_size)
    draws = random.Random(whole_number("pool_seed", 0 if pool_seed is None else pool_seed, 0))
    return [pictures[at] for at in sorted(draws.sample(range(len(pictures)), pool_size))]


def check(sources: list[Source]) -> None:
    """Name the files that cannot be read. Only decoding shows that one is cut short or damaged."""
    problems: list[str] = []

    def decode(file: Path, stop: object) -> None:
        try:
            _decode_once(file, (stat := file.stat()).st_size, stat.st_mtime_ns)
        except ValueError as error:
            problems.append(str(error))

    with warnings.catch_warnings():  # threads that each restore the filters would mix them up
        warnings.filterwarnings("ignore", module=r"PIL\.")
        spread(decode, [each for each in sources if isinstance(each, Path)], Clock())
    if problems:
        count = f"\n{len(problems):,} files in all" if len(problems) > _NAMED else ""
        raise ValueError("\n".join(sorted(problems)[:_NAMED]) + count)


@cache
def _decode_once(file: Path, *version: int) -> None:
    """A run makes many envs from one folder. A JPEG decodes at an eighth of its size here."""
    load(file, 1, 1)


def _listed(image: Any, name: str) -> list[Source]:
    if isinstance(image, list | tuple) and not _is_one_picture(image, name):
        return [each for at, item in enumerate(image) for each in _listed(item, f"{name}[{at}]")]
    if isinstance(image, list | tuple | np.ndarray):
        return [_from_array(image, name)]
    if isinstance(image, Image.Image):
        if 0 in image.size:
            raise ValueError(f"{name}: the picture is empty")
        load(image, 1, 1)  # Pillow may not have read its file yet
        return [image]
    if not isinstance(image, str | os.PathLike) or image == "":
        kinds = "a picture file, a folder of them, an array, a PIL image or a list of these"
        raise refuse(name, kinds, image)
    path = Path(image).expanduser().absolute()
    if not path.exists():
        raise ValueError(f"{name}: there is no file or folder {os.fspath(image)!r}")
    files = files_in(path) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{name}: the folder {path} holds no {', '.join(_SUFFIXES)} file")
    return [*files]


def files_in(folder: Path) -> list[Path]:
    """Hidden names are skipped, such as macOS's "._photo.jpg" and Jupyter's checkpoint copies."""
    files, seen = [], set[Path]()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # links may lead round in a circle
            folders[:] = names[:] = []
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    if broken := next((file for file in files if not file.exists()), None):
        raise ValueError(f"image: the link {broken} leads nowhere")
    return sorted((f for f in files if f.suffix.lower() in _SUFFIXES), key=lambda f: f.parts)


def load(source: Source, height: int, width: int, fit: str | None = None) -> Image.Image:
    """The picture in RGB and of that size: its middle, upright, or under "spgym" all of it."""
    try:
        # Pillow warns of sizes that cameras now make, and of EXIF fields that we do not use.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL\.")
            with Image.open(source) if isinstance(source, Path) else nullcontext(source) as picture:
                if isinstance(source, Path) and fit != "spgym":  # a smaller JPEG decodes faster
                    picture.draft(None, (2 * max(height, width),) * 2)
                return _fitted(picture, (width, height), fit)
    # Pillow raises SyntaxError for a damaged PNG, and ValueError for a short BMP or TIFF.
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        is_copy = isinstance(source, Path) and any(map(is_kept, source.parents))
        cause = (
            f"{error}. It is a run's copy: put a good picture in its place" if is_copy else error
        )
        raise ValueError(f"image: {source} is not a picture that can be read: {cause}") from error


def _fitted(picture: Image.Image, size: tuple[int, int], fit: str | None) -> Image.Image:
    require_memory("image pixels", picture.width * picture.height, _DECODING_BYTES)
    if fit == "spgym":  # it stretches a picture, and reads neither EXIF nor transparency
        return _in_8_bits(picture).resize(size).convert("RGB")
    picture = _in_8_bits(ImageOps.exif_transpose(picture) or picture)
    if picture.has_transparency_data:  # white goes behind it, since black is the blank
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return ImageOps.fit(picture.convert("RGB"), size, Image.Resampling.LANCZOS)


def _in_8_bits(picture: Image.Image) -> Image.Image:
    """`convert` would clip the values of a deeper picture at 255."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.nan_to_num(np.asarray(picture, np.float32))
    full = next((top for top in (1, 255, 65535) if values.max() <= top), values.max())
    return Image.fromarray((values.clip(0) * (255 / full)).round().astype(np.uint8))


def _is_one_picture(items: Sequence[Any], name: str) -> bool:
    """Whether a list holds the rows of one picture, and not several pictures."""
    if not items:
        raise ValueError(f"{name}: the list holds no picture")
    first = np.shape(items[0]) if isinstance(items[0], list | tuple | np.ndarray) else ()
    is_row = len(first) == 1 or (len(first) == 2 and first[1] <= 4)
    if is_row and len(first) == 2 and isinstance(items[0], np.ndarray):
        raise ValueError(
            f"{name}: arrays of shape {first} could be grey pictures or one picture's rows: "
            "give each picture the shape (height, width, channels), or np.stack the rows"
        )
    if is_row:
        require_memory("image values", len(items) * int(np.prod(first)), 8)
    return is_row


def _from_array(array: Any, name: str) -> Image.Image:
    try:
        array = np.asarray(array)
    except ValueError:
        raise ValueError(f"{name}: the rows of pixels differ in length") from None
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
