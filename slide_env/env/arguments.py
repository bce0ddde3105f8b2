"""The env's arguments. Every env, and `train`, takes its list from here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from slide_env.env.starts import Depth
from slide_env.rules import Size

IMAGE_FITS = ("crop", "spgym")
POOL = ("pool_size", "pool_seed")
PICTURES = ("image", "image_size", "image_fit", *POOL)


@dataclass(frozen=True, kw_only=True)
class EnvArguments:
    """The arguments of `gym.make`, `gym.make_vec` and `make_vec_env`.

    Each env also takes `render_mode`: None, `"ansi"`, `"rgb_array"` or `"human"`.
    """

    size: Size = 3
    """The board: a side, or `(rows, cols)`. Each is from 2 to 15."""
    goal: Any = None
    """The solved board: blank-last (the default), blank-first, spiral, or any board."""
    scramble_depth: Depth = (1, 20)
    """How many random moves make a start: a number, a range, or "uniform" for any board."""
    exact_depth: bool = False
    """Make the scramble depth the length of the shortest solution, not of a random walk."""
    start_boards: Any = None
    """Boards, or a file of them. Every episode starts from one of these."""
    observation: str = "tiles"
    """What the agent sees: tiles, onehot, view (one form for every size) or pixels."""
    image: Any = None
    """For pixels: a picture to cut into tiles, or a folder of pictures."""
    image_size: int | tuple[int, int] | None = None
    """For pixels: the side of a frame, or its height and width. The default is 84."""
    image_fit: str | None = None
    """How a picture fills the frame: crop (the default) takes its middle; spgym stretches it."""
    pool_size: int | None = None
    """Use only this many of the pictures in image, drawn at random. The default is all."""
    pool_seed: int | None = None
    """The seed of that draw. The default is 0."""
    reward: str = "step"
    """What a step pays: step, sparse, manhattan, misplaced or spgym."""
    invalid_penalty: float = 0.0
    """The extra cost of an invalid move."""
    mask_undo: bool = False
    """Also mask the move that would undo the last one."""
    max_steps: int | None = None
    """The step limit of an episode. The default is 2 * cells * (rows + cols)."""
    max_distance: int | None = None
    """On up to 10 cells: truncate an episode that gets further than this from the goal."""


def with_image(arguments: Mapping[str, Any], image: Any) -> dict[str, Any]:
    """These arguments with other pictures, all of which are used."""
    return {name: arguments[name] for name in arguments if name not in POOL} | {"image": image}
