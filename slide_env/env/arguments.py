"""The env's arguments. Every env, and `train`, takes its list from here."""

from dataclasses import dataclass
from typing import Any

from slide_env.env.starts import Depth
from slide_env.rules import Size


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
    """What the agent sees: tiles, onehot or pixels."""
    image: Any = None
    """For pixels: a picture to cut into tiles, or a folder of pictures."""
    image_size: int | tuple[int, int] | None = None
    """For pixels: the side of a frame, or its height and width. The default is 84."""
    reward: str = "step"
    """What a step pays: step, sparse, manhattan or misplaced."""
    invalid_penalty: float = 0.0
    """The extra cost of an invalid move."""
    mask_undo: bool = False
    """Also mask the move that would undo the last one."""
    max_steps: int | None = None
    """The step limit of an episode. The default is 2 * cells * (rows + cols)."""
