"""The env's arguments, checked once for the single, vector and SB3 envs."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from slide_env._utils.checks import flag, is_whole, one_of, real_number, refuse, whole_number
from slide_env.board import Board
from slide_env.env.observers import Observer, OneHotObserver, PixelObserver, TileObserver
from slide_env.env.rewards import REWARDS, make_rewards
from slide_env.env.starts import Depth, Starts, as_depth, given_starts, scrambled_starts
from slide_env.goals import as_goal
from slide_env.render import RENDER_FPS, RENDER_MODES
from slide_env.rules import Size, as_shape, usual_step_limit

if TYPE_CHECKING:
    from slide_env.render.pixels import Pictures
    from slide_env.render.renderer import Renderer

OBSERVATIONS = ("tiles", "onehot", "pixels")
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
_MOST_STEPS = 2**31 - 1


class UnknownArgumentError(ValueError, TypeError):
    """A bad argument is a ValueError here, and Python's own habit for this one is a TypeError."""


class EnvConfig:
    """What the arguments in `SlidePuzzleEnv`'s docstring come to."""

    def __init__(
        self,
        *,
        size: Size = 3,
        goal: Any = None,
        scramble_depth: Depth = (1, 20),
        exact_depth: bool = False,
        start_boards: Any = None,
        observation: str = "tiles",
        image: Any = None,
        image_size: int | tuple[int, int] | None = None,
        reward: str = "step",
        invalid_penalty: float = 0.0,
        mask_undo: bool = False,
        max_steps: int | None = None,
        render_mode: str | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            # TorchRL looks for Python's own words, and then tries again without the argument.
            name = min(unknown)
            raise UnknownArgumentError(
                f"unknown argument {name!r}: the env takes {', '.join(ARGUMENTS)}, "
                f"and got an unexpected keyword argument {name!r}"
            )
        self.shape = as_shape(size)
        self.size: Size = self.shape[0] if is_whole(size) else self.shape
        self.goal = as_goal(goal, self.shape)
        self.cells = self.shape[0] * self.shape[1]
        self.mask_undo = flag("mask_undo", mask_undo)
        self.exact_depth = flag("exact_depth", exact_depth)
        self.reward = one_of("reward", reward, REWARDS)
        penalty = real_number("invalid_penalty", invalid_penalty, 0)
        self.rewards = make_rewards(reward, self.goal, penalty)
        self.set_max_steps(max_steps)
        self.set_render_mode(render_mode)
        self.observation = one_of("observation", observation, OBSERVATIONS)
        self._set_observer(image, image_size)
        self.has_start_boards = start_boards is not None
        self._set_starts(as_depth(scramble_depth), start_boards)

    @classmethod
    def from_locals(cls, names: Mapping[str, Any]) -> "EnvConfig":
        """For an env's constructor, which lists the arguments so that an editor can show them."""
        return cls(**{name: names[name] for name in ARGUMENTS}, **names["arguments"])

    def _set_observer(self, image: Any, image_size: Any) -> None:
        self.image, self.image_size = image, image_size
        self._pictures: Pictures | None = None
        self.observer: Observer
        if self.observation == "pixels":
            from slide_env.render import pixels

            self.image_size = 84 if image_size is None else image_size
            pictures = pixels.Pictures(self.shape, image, self.image_size, self.goal)
            self.observer = PixelObserver(pictures)
            self._pictures = None if image is None else pictures
        elif image is not None or image_size is not None:
            raise ValueError("image and image_size need observation='pixels'")
        else:
            kind = TileObserver if self.observation == "tiles" else OneHotObserver
            self.observer = kind(self.cells)
        self.picture_count = self._pictures.count if self._pictures else 1

    def _set_starts(self, depth: Depth, start_boards: Any) -> None:
        if self.exact_depth and (self.has_start_boards or depth == "uniform"):
            other = "start_boards" if self.has_start_boards else "scramble_depth='uniform'"
            raise ValueError(f"exact_depth needs a number or pair as scramble_depth, not {other}")
        self.starts = (
            given_starts(self.goal, start_boards)
            if self.has_start_boards
            else self.starts_at(depth)
        )

    @property
    def start_boards(self) -> tuple[Board, ...] | None:
        if not self.has_start_boards:
            return None
        return tuple(Board._unchecked(tiles, self.shape) for tiles in self.starts.pool.tolist())

    def starts_at(self, depth: object) -> Starts:
        return scrambled_starts(self.goal, as_depth(depth), self.exact_depth)

    def lasting_starts_at(self, depth: object) -> Starts:
        if self.has_start_boards:
            raise ValueError("scramble_depth cannot be set: every start comes from start_boards")
        return self.starts_at(depth)

    def set_max_steps(self, max_steps: int | None) -> None:
        if max_steps is None:
            max_steps = usual_step_limit(self.shape)
        self.max_steps = whole_number("max_steps", max_steps, 1, _MOST_STEPS)

    def set_render_mode(self, mode: str | None) -> None:
        self.render_mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)

    def make_renderer(self) -> "Renderer | None":
        if self.render_mode is None:
            return None
        from slide_env.render.renderer import Renderer

        return Renderer(self.render_mode, self.shape, self._pictures, self.goal)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "size" not in state:  # an older pickle, whose pictures are all that is left of `image`
            self.size, self.goal = self.shape, as_goal(state.get("goal"), self.shape)
            self.image, self.image_size = self._pictures, None
            if isinstance(self.observer, PixelObserver):
                self.image_size = self.observer.pictures.frame_shape[:2]


ARGUMENTS = tuple(inspect.signature(EnvConfig).parameters)[:-1]


def reset_options(options: object, *extra: str) -> Mapping[str, Any]:
    """`reset`'s options with their keys checked and those set to None left out."""
    known = ("board", "scramble_depth", *extra)
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise refuse("options", f"a dict with keys from {known}", options)
    given = {one_of("each key of options", k, known): v for k, v in options.items()}
    given = {key: value for key, value in given.items() if value is not None}
    if "board" in given and "scramble_depth" in given:
        raise ValueError("options may hold a board or a scramble_depth, not both")
    return given
