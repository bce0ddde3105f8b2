"""Everything about an agent except its weights."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from slide_agents._utils.hooks import is_hook
from slide_agents._utils.messages import spell, spell_setting, spelling
from slide_agents._utils.option_types import SIZE
from slide_agents.files import formats, storage
from slide_agents.networks.traits import NETWORKS, Traits, traits_of
from slide_env._utils.checks import one_of, refuse
from slide_env.env.arguments import with_image
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal, as_goal
from slide_env.rules import BLANK_LAST, GOALS, Shape, shape_name

PPO = ["learning_rate", "n_steps", "batch_size", "n_epochs", "gae_lambda", "max_grad_norm"]
PPO += ["clip_range", "clip_range_vf", "normalize_advantage", "ent_coef", "ent_decay", "vf_coef"]
PPO += ["target_kl"]
"""The settings of a run that `Agent.model` needs."""
_Read = TypeVar("_Read")


@dataclass(frozen=True)
class AgentSpec:
    """The env that an agent expects, its network, and how to read its values.

    It is stored as JSON beside the weights, so a new field needs a migration.
    """

    env_kwargs: dict[str, Any]
    network: str
    """One of ours, or the `module:name` of a user's, whose three sizes are None."""
    width: int | None
    hidden: int | None
    blocks: int | None
    masks: bool
    mirror: bool
    fold: bool
    gamma: float
    reward_scale: float
    reward: str | None = None
    """The `module:name` of a user's reward, which took the place of the env's."""
    ppo: dict[str, Any] = field(default_factory=dict, compare=False)
    """The run's settings, for `Agent.model`."""
    algo: str = "ppo"
    temperature: float | None = None
    """Under value iteration, it turns the successors' estimates into move probabilities."""
    sizes: list[list[int]] | None = None
    """The mix that it was trained on."""

    @classmethod
    def stored(cls, metadata: dict[str, Any], path: Path) -> "AgentSpec":
        """From the metadata of the file at `path`, beside which its picture may lie."""
        with storage.errors_naming(path), spelling(as_flags=False):
            stored = metadata["spec"]
            if (image := stored["env_kwargs"].get("image")) is not None:
                stored["env_kwargs"]["image"] = str(formats.run_of(path).absolute() / image)
            return cls(**stored)

    def for_folder(self, folder: Path) -> dict[str, Any]:
        """As it is stored in `folder`, which may move, and take its picture along."""
        stored = asdict(self)
        if (image := self.env_kwargs.get("image")) and Path(image).parent == folder.absolute():
            stored["env_kwargs"]["image"] = Path(image).name
        return stored

    def describes(self, stored: dict[str, Any]) -> bool:
        """Whether `stored` is this spec, apart from paths and the names of the user's code."""

        def essence(spec: dict[str, Any]) -> dict[str, Any]:
            names = {"network": is_hook(spec["network"]) or spec["network"]}
            names["reward"] = bool(spec.get("reward"))
            return spec | names | {"env_kwargs": with_image(spec["env_kwargs"], None), "ppo": None}

        return essence(asdict(self)) == essence(stored)

    def with_image(self, image: Any) -> "AgentSpec":
        if isinstance(image, str | os.PathLike):
            image = str(Path(image).expanduser().absolute())
        return replace(self, env_kwargs=with_image(self.env_kwargs, image))

    def for_goal(self, goal: Any) -> "AgentSpec":
        """The same network under another goal, where that is the same puzzle to it."""
        own, wanted = self.env.goal, as_goal(goal, self.env.shape)
        if wanted == own:
            return self
        if not self.turns_boards:
            cause = "it reads pixels" if self.sees_pixels else "its network is your own"
        elif wanted.standard != own.standard:
            where = "in a corner" if own.standard.is_default else "there, or in a cell like it"
            cause = f"it serves the goals whose blank is {where}"
        else:
            others = {key: value for key, value in self.env_kwargs.items() if key != "goal"}
            named = {} if wanted.is_default else {"goal": str(wanted)}
            return replace(self, env_kwargs=others | named)
        raise ValueError(
            f'this agent was trained for the goal "{own}" and cannot play for "{wanted}": {cause}. '
            f"Train one with {spell_setting('goal', str(wanted))}"
        )

    def for_size(self, size: Any) -> "AgentSpec":
        """The same kind of network on another size. `ActorCritic` checks that its weights fit."""
        if (shape := SIZE.check("size", size)) == self.env.shape:
            return self
        if not self.traits.fits_any_size:
            raise self.cannot_play(shape, f"the weights of the {self.network} network fit one size")
        limits = "max_steps", "max_distance"
        kept = {key: value for key, value in self.env_kwargs.items() if key not in limits}
        if kept.get("goal", BLANK_LAST) not in GOALS:  # a board has only its own size
            if not self.seen_goal.is_default:
                raise self.cannot_play(shape, f'its goal is "{self.env.goal}"')
            del kept["goal"]
        mirror = self.mirror and (self.sees_view or shape[0] == shape[1])
        return replace(self, env_kwargs=kept | {"size": list(shape)}, mirror=mirror)

    def reading(self, read: Callable[[Shape | None], _Read]) -> _Read:
        """`read(shape)` for boards that may have another size. None lets them give their own."""
        shape = self.env.shape
        return of_any_size(read, shape) if self.traits.fits_any_size else read(shape)

    def cannot_play(self, shape: Shape, cause: str) -> ValueError:
        own, other = shape_name(self.env.shape), shape_name(shape)
        return ValueError(
            f"this agent was trained on {own} boards and cannot play {other}: {cause}"
        )

    def __post_init__(self) -> None:
        if not is_hook(self.network):
            one_of("network", self.network, list(NETWORKS))
        env = self.env
        if env.reward == "sparse" and self.gamma == 1:
            allowed = f"below 1 under the {env.reward} reward, or no move costs anything"
            raise refuse(spell("gamma"), allowed, 1)
        for name in ("mirror", "fold"):
            if getattr(self, name) and not self.has_mirror:
                diagonal = "a diagonal" if self.turns_boards else "the diagonal from the top left"
                needs = f"a square board of tiles, and a goal whose blank is on {diagonal}"
                raise ValueError(f"{spell(name)} needs {needs}")
        if self.sees_pixels and min(self.frame[:2]) < (least := self.traits.smallest_frame):
            raise refuse(spell("image_size"), f"at least {least} to train on", self.frame[:2])

    @cached_property
    def env(self) -> EnvConfig:
        # Playing draws no starts, so it need not wait for pools of exact depth.
        return EnvConfig(**{**self.env_kwargs, "exact_depth": False, "max_distance": None})

    @property
    def sees_pixels(self) -> bool:
        return self.env.observation == "pixels"

    @property
    def sees_view(self) -> bool:
        return self.env.observation == "view"

    @property
    def reads_tiles(self) -> bool:
        """Otherwise the network is given the env's observation."""
        return self.env.observer.shows_tiles

    @property
    def has_mirror(self) -> bool:
        """Whether the flip on the diagonal is another input of the network, and equally hard."""
        if self.sees_view:  # on any shape, if the flip keeps the blank's corner
            return self.seen_goal.blank in (0, self.env.cells - 1)
        return self.reads_tiles and self.seen_goal.mirror is not None

    @property
    def traits(self) -> Traits:
        return traits_of(self.network)

    @property
    def has_policy(self) -> bool:
        """Otherwise only its values are trained, and it plays by those of a board's successors."""
        return self.algo == "ppo"

    @property
    def turns_boards(self) -> bool:
        """Our networks see tiles under the standard goal. Any other sees them as they are."""
        return not (self.sees_pixels or is_hook(self.network))

    @property
    def seen_goal(self) -> Goal:
        return self.env.goal.standard if self.turns_boards else self.env.goal

    @property
    def frame(self) -> tuple[int, ...]:
        """The shape of the network's input for one board."""
        return (self.env.cells,) if self.reads_tiles else self.env.observer.space().shape or ()

    @property
    def layers(self) -> tuple[int, int, int]:
        """Width, hidden units and blocks. For a user's network, a guess to plan memory by."""
        return self.width or 256, self.hidden or 256, self.blocks or 0

    @property
    def floats_a_board(self) -> int:
        """About the size of the network's widest layer."""
        (width, hidden, _), cells, seen = self.layers, self.env.cells, self.env.observer.bytes_each
        inputs = cells**2 if self.reads_tiles else seen // 4
        return max(width, hidden, inputs, self.traits.windows * cells * width)

    @property
    def weight_count(self) -> int:
        """About how many parameters the network has, for checks before it is built."""
        (width, hidden, blocks), frame = self.layers, self.frame
        inputs = frame[0] * frame[1] if self.sees_pixels else self.traits.rows(self.seen_goal)
        return width * (inputs + 2 * hidden * blocks)


def of_any_size(read: Callable[[Shape | None], _Read], usual: Shape) -> _Read:
    """Boards at their own size. Flat ones may have none, so a `usual` oblong is tried first."""
    first, second = (None, usual) if usual[0] == usual[1] else (usual, None)
    try:
        return read(first)
    except ValueError:
        with contextlib.suppress(ValueError):
            return read(second)
        raise
