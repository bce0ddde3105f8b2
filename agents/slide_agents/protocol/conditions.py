"""What a score is a score of. Only scores under equal conditions share a mean."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from slide_env.env.config import EnvConfig

Facts = dict[str, Any]
WAYS = {"samples": "{:,} samples", "temperature": "temperature {:g}", "beam_width": "beam {:,}"}
"""The ways of playing, and how a label names each that is not the default."""


@dataclass(frozen=True)
class Conditions:
    """Runs store it as JSON. A new way of playing is one more field, with a default."""

    boards: str  # `BoardSet.label`, which is equal only for the same boards
    source: str  # how the boards were chosen
    env: dict[str, Any]
    image: str | None = None  # the digest of pictures that are not the player's own
    beam_width: int = 1
    samples: int = 1
    temperature: float = 0.0

    def facts(self, of_seeds: bool) -> Facts:
        """What must be equal. Two methods may differ in what their envs show and mask."""
        # Each run has its own pictures at a path of its own.
        env = {name: value for name, value in self.env.items() if name != "image"}
        limit = {name: value for name, value in env.items() if name == "max_steps"}
        return vars(self) | {"env": env if of_seeds else None} | limit


def ways_of(figures: Mapping[str, Any]) -> Facts:
    """The ways of playing that are not the default."""
    given = {key: figures[key] for key in WAYS if key in figures}
    return {key: value for key, value in given.items() if value != getattr(Conditions, key)}


def differences(named: Mapping[Any, Facts]) -> dict[Any, str]:
    """For each name, its values of the facts that differ. It is empty if none does."""
    found: dict[Any, list[str]] = {}
    for key in dict.fromkeys(key for own in named.values() for key in own if key != "source"):
        values = {name: own[key] for name, own in named.items() if key in own}
        for name, value in values.items():
            if any(value != other for other in values.values()):
                text = f"{value} ({named[name]['source']})" if key == "boards" else f"{key}={value}"
                found.setdefault(name, []).append(text)
    return {name: ", ".join(texts) for name, texts in found.items()}


def require_equal(subject: str, named: Mapping[str, Facts]) -> None:
    if found := differences(named):
        told = "; ".join(f"{name} has {text}" for name, text in found.items())
        raise ValueError(f"{subject} were tested under different conditions: {told}")


def settings_of(config: EnvConfig) -> dict[str, Any]:
    settings = {name: getattr(config, name) for name in ("observation", "mask_undo", "max_steps")}
    if config.observation == "pixels":
        settings["image_size"] = "{}x{}".format(*config.observer.space().shape or ())
    if config.image is not None:
        is_file = isinstance(config.image, str | os.PathLike)
        settings["image"] = str(config.image) if is_file else "given in Python"
        settings["pictures"] = config.picture_count
    return settings


def dealer(pictures: int, seed: int) -> Callable[[int], Any]:
    """A function that deals a picture to each of the next boards. All are used equally often."""
    deck = chain.from_iterable(map(np.random.default_rng(seed).permutation, repeat(pictures)))
    return lambda boards: np.fromiter(deck, np.intp, boards) if pictures > 1 else None
