"""Everything about an agent except its weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from slide_env._utils.checks import flag, real_number, refuse, whole_number
from slide_env.config import EnvConfig

_SMALLEST_FRAME = 36


@dataclass(frozen=True)
class Blueprint:
    """The env that an agent expects, its network's shape, and how to read its values.

    It is stored as JSON beside the weights, so a new field needs a default.
    """

    env_kwargs: dict[str, Any]
    width: int
    hidden: int
    blocks: int
    masks: bool
    mirror: bool
    gamma: float
    reward_scale: float
    fold: bool = False

    def __post_init__(self) -> None:
        whole_number("width", self.width, 4, 16_384)
        whole_number("hidden", self.hidden, 1, 65_536)
        whole_number("blocks", self.blocks, 0, 256)
        flag("masks", self.masks)
        real_number("gamma", self.gamma, 0.01, 1)
        real_number("reward_scale", self.reward_scale, 1e-6, 1e6)
        env = self.env
        if env.reward == "sparse" and self.gamma == 1:
            raise refuse("gamma", "below 1 under the sparse reward, or no move costs anything", 1)
        can_flip = env.shape[0] == env.shape[1] and not self.sees_pixels
        for name in ("mirror", "fold"):
            if flag(name, getattr(self, name)) and not can_flip:
                raise ValueError(f"{name} needs a square board, and tiles or onehot observations")
        if self.mirror and self.fold:
            raise ValueError("give mirror or fold, not both: a folded board has only one answer")
        if self.sees_pixels and min(self.frame[:2]) < _SMALLEST_FRAME:
            raise refuse("image_size", f"at least {_SMALLEST_FRAME} to train on", self.frame[:2])

    @cached_property
    def env(self) -> EnvConfig:
        # Playing draws no starts, so it need not wait for pools of exact depth.
        return EnvConfig(**{**self.env_kwargs, "exact_depth": False})

    @property
    def sees_pixels(self) -> bool:
        return self.env.observation == "pixels"

    @property
    def frame(self) -> tuple[int, ...]:
        """The shape of the network's input for one board."""
        return (
            tuple(self.env.observer.space().shape or ()) if self.sees_pixels else (self.env.cells,)
        )

    @property
    def weight_count(self) -> int:
        """About how many parameters the network has, for checks before it is built."""
        cells = self.env.cells
        inputs = self.frame[0] * self.frame[1] if self.sees_pixels else cells * cells
        return self.width * (inputs + 2 * self.hidden * self.blocks)
