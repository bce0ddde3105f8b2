"""What every player comes to: a batch of boards in, attempts out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slide_agents.search.greedy import Attempts
from slide_env.goals import Goal
from slide_env.rules import Shape, Tiles

BATCH = 16_384

Play = Callable[[Tiles], Attempts]


@dataclass(frozen=True)
class Options:
    """The arguments of `evaluate` and `compare` that say how to play."""

    beam_width: int
    env_kwargs: Mapping[str, Any] | None
    device: str
    seed: int
    image: Any
    vec_normalize: Any = None

    def showing(self, env: dict[str, Any]) -> dict[str, Any]:
        """`env`, with the pictures that were asked for."""
        shows = self.image is not None and env.get("observation") == "pixels"
        return env | {"image": self.image} if shows else env


@dataclass(frozen=True)
class Player:
    name: str
    prepare: Callable[[Goal], Play]  # raises ValueError for a goal that it cannot serve
    batch: Callable[[Shape], int]  # boards between reports of progress
    shape: Shape | None = None  # None if it plays any size
    beam_width: int | None = None  # None unless it can search
    goal: str | None = None  # None unless it has its own
    env: Mapping[str, Any] = field(default_factory=dict)  # the arguments of its env
    notes: Sequence[str] = ()
    is_named: bool = False  # by the user, as a run folder is
    is_unfinished: bool = False
    sees_pixels: bool = False
    takes_env_kwargs: bool = False
