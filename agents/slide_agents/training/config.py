"""Every option of `train`, declared once. Flags, help, checks and stored settings come from it."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from os import PathLike
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias, get_args

from slide_agents import networks
from slide_agents import options as kinds
from slide_agents.hooks import HOOKS, Hook, is_hook, name_of
from slide_agents.messages import spell
from slide_agents.options import SWITCH, choice, count, hook_or, path, real
from slide_agents.training.algos import ALGORITHMS, left_out, refuse_what_does_not_apply
from slide_agents.training.recipes import RECIPES, recipe_for
from slide_env._utils.checks import refuse
from slide_env.env.config import OBSERVATIONS, UnknownArgumentError
from slide_env.env.rewards import REWARDS
from slide_env.env.starts import Depth
from slide_env.rules import BLANK_LAST, Size, as_shape

Options: TypeAlias = dict[str, Any]
"""Some of `TrainConfig`'s fields, by name."""


class Option(NamedTuple):
    kind: kinds.Kind
    help: str
    unset: str = ""
    """What None means, where it is a value of its own. Elsewhere it means "left out"."""
    scope: Literal["run", "free", "call"] = "run"
    """Fixed for the run, free to change on resuming, or about one call and so never stored."""


class _RemembersArguments:
    _given: Options

    def __new__(cls, *unused: Any, **given: Any) -> Self:
        self = super().__new__(cls)
        vars(self)["_given"] = checked(given)
        return self


# fmt: off
@dataclass(frozen=True, kw_only=True)
class TrainConfig(_RemembersArguments):
    """The settings of a training run, checked and complete.

    The defaults below are PPO's 3x3 recipe. Whatever is left out follows the recipe for the size,
    algorithm, network, observation and reward: `TrainConfig(size=4)` is for 4x4. To vary one, give
    `train(config=..., **options)`: `dataclasses.replace` fixes every other setting as it is.
    The options of the other algorithm are None.
    """

    size: Annotated[Size | str, Option(kinds.SIZE,
        "The board, such as 4 or 3x4.")] = 3
    algo: Annotated[str, Option(choice(ALGORITHMS),
        "PPO learns a policy. vi, value iteration, learns a heuristic to search with.")] = "ppo"
    recipe: Annotated[str, Option(choice(RECIPES),
        "The defaults. large is a bigger network and budget, meant for a fast GPU.")] = "standard"
    seed: Annotated[int, Option(count(0),
        "Decides the initial weights, the boards and the sampled moves.")] = 0
    steps: Annotated[int | None, Option(count(1),
        "The budget in env steps, rounded up to a whole rollout.", scope="free")] = 5_600_000
    minutes: Annotated[float | None, Option(real(1e-6),
        "The budget in minutes of training.", "a budget in steps", "free")] = None
    device: Annotated[str, Option(kinds.DEVICE,
        "auto takes a GPU that works, unless the job is tiny.", scope="free")] = "auto"
    threads: Annotated[int | None, Option(count(1, 1024),
        "How many CPU threads torch may use.", "one a core, up to 4", "free")] = 1
    compile: Annotated[bool, Option(SWITCH,
        "On CUDA, use torch.compile and CUDA graphs.", scope="free")] = True
    from_: Annotated[str | PathLike[str] | None, Option(path("AGENT"),
        "Start from a run's or a shipped agent's weights, at a tenth of the learning rates.",
        "random weights")] = None

    out: Annotated[str | PathLike[str] | None, Option(path("DIR"),
        "The run's folder.", "a new numbered one under runs/", "call")] = None
    resume: Annotated[bool, Option(SWITCH,
        "Finish the run in --out, or extend it to a larger budget.", scope="call")] = False
    overwrite: Annotated[bool, Option(SWITCH,
        "Replace the run in --out.", scope="call")] = False
    quiet: Annotated[bool, Option(SWITCH,
        "Show no progress.", scope="call")] = False

    # The env
    goal: Annotated[Any, Option(kinds.GOAL,
        "The solved board: a name, or one such as '1 2 3/8 0 4/7 6 5'.")] = BLANK_LAST
    scramble_depth: Annotated[Depth | str | None, Option(kinds.DEPTH,
        "The boards that the curriculum ends at, or that your own starts from.")] = "uniform"
    exact_depth: Annotated[bool, Option(SWITCH,
        "Depths are true distances.")] = False
    start_boards: Annotated[Any, Option(kinds.BOARDS,
        "Draw every start from these boards, with no curriculum.", "scrambled boards")] = None
    observation: Annotated[str, Option(choice(OBSERVATIONS),
        "What the agent sees.")] = "tiles"
    image: Annotated[str | PathLike[str] | None, Option(path("PATH"),
        "For pixels: a picture, or a folder of them.", "numbered tiles")] = None
    image_size: Annotated[int | tuple[int, int] | None, Option(kinds.FRAME,
        "For pixels: the frame's side, or its height and width.", "84")] = None
    reward: Annotated[Hook, Option(hook_or(REWARDS),
        "A named reward, or your own f(before, after) -> rewards.")] = "manhattan"
    invalid_penalty: Annotated[float | None, Option(real(0),
        "The extra cost of an invalid move, which only --no-masks can make.", "0")] = None
    max_steps: Annotated[int | None, Option(count(1),
        "The step limit of an episode.", "2 * cells * (rows + cols)")] = None
    masks: Annotated[bool, Option(SWITCH,
        "Keep the policy to the moves that the env's mask allows.")] = True
    mask_undo: Annotated[bool, Option(SWITCH,
        "Mask the move that undoes the last one.")] = True

    # The curriculum
    curriculum: Annotated[bool | Hook, Option(hook_or(()),
        "Lengthen the walks as the agent learns, or ask your own f(stats) -> depth.")] = True
    curriculum_depth: Annotated[int | None, Option(count(1, 100_000),
        "The longest walk before the last stage.")] = 18
    curriculum_threshold: Annotated[float | None, Option(real(0, 1),
        "The solve rate that earns the next stage.")] = 0.8

    # The network
    network: Annotated[Hook, Option(hook_or(networks.NAMES),
        "A named network, or your own Net(shape) -> nn.Module.")] = "relational"
    width: Annotated[int | None, Option(count(4, 16_384),
        "The width of the residual stream.")] = 64
    hidden: Annotated[int | None, Option(count(1, 65_536),
        "The hidden units of each residual block.")] = 64
    blocks: Annotated[int | None, Option(count(0, 256),
        "The number of residual blocks.")] = 2
    fold: Annotated[bool, Option(SWITCH,
        "Show the network a square board and its flip on the diagonal as one input.")] = True
    mirror: Annotated[bool, Option(SWITCH,
        "In place of fold: learn the two apart, and average their outputs in play.")] = False

    # The optimizer
    learning_rate: Annotated[float, Option(real(0),
        "Adam's initial learning rate. Both rates decay linearly to zero.")] = 0.005
    muon_rate: Annotated[float, Option(real(0),
        "Muon's initial learning rate, for the hidden layers. 0 leaves them to Adam.")] = 0.01
    weight_decay: Annotated[float, Option(real(0),
        "Decoupled weight decay, for the hidden layers.")] = 0.1
    max_grad_norm: Annotated[float, Option(real(1e-6),
        "Gradients are clipped to this norm.")] = 0.5

    # Rollouts
    n_envs: Annotated[int, Option(count(1),
        "Parallel envs, in each process.")] = 1024
    n_steps: Annotated[int, Option(count(1),
        "Steps of each env in a rollout.")] = 12
    restart_share: Annotated[float, Option(real(0, 0.95),
        "Once the boards are uniform, this share of them is dealt afresh for each rollout.")] = 0.75
    batch_size: Annotated[int, Option(count(2),
        "The minibatch size, in each process.")] = 2048
    n_epochs: Annotated[int, Option(count(1),
        "Passes over each rollout.")] = 1
    reward_scale: Annotated[float, Option(real(1e-6, 1e6),
        "Rewards are multiplied by this before the network learns them.")] = 0.1

    # PPO
    gamma: Annotated[float, Option(real(0.01, 1),
        "The discount factor.")] = 1.0
    gae_lambda: Annotated[float | None, Option(real(0, 1),
        "The lambda of generalised advantage estimation.")] = 0.85
    clip_range: Annotated[float | None, Option(real(1e-6),
        "The probability ratio is clipped to 1 +/- this.")] = 0.2
    clip_range_vf: Annotated[float | None, Option(real(1e-6),
        "The change in a value is clipped to +/- this.", "no clipping")] = None
    target_kl: Annotated[float | None, Option(real(1e-6),
        "Stop a rollout's updates once the KL divergence is 1.5 times this.", "no limit")] = None
    normalize_advantage: Annotated[bool | None, Option(SWITCH,
        "Standardise the advantages in each minibatch.")] = True
    ent_coef: Annotated[float | None, Option(real(0),
        "The initial weight of the entropy bonus. Given alone, it replaces the barrier.")] = 0.0
    barrier_coef: Annotated[float | None, Option(real(0),
        "The initial weight of the log barrier, sum(log p(a)) over the allowed moves.")] = 0.04
    ent_decay: Annotated[float | None, Option(real(0, 1),
        "Both of those weights decay linearly to this share of themselves.")] = 0.2
    vf_coef: Annotated[float | None, Option(real(0),
        "The weight of the value loss.")] = 2.0

    # Value iteration
    td_lambda: Annotated[float | None, Option(real(0, 1),
        "For vi: the share of the next board's error that is added to a target.")] = None
    temperature: Annotated[float | None, Option(real(1e-3, 100),
        "For vi: walks follow a softmax of the successors' estimates over this.")] = None
    # fmt: on

    def __post_init__(self) -> None:
        given = kinds.size_of(self._given.get("goal")) | self._given
        _refuse_both(given, _EXCLUSIVE)
        refuse_what_does_not_apply(algo := (DEFAULTS | given)["algo"], given)
        settings = DEFAULTS | recipe_for(DEFAULTS | given, given) | given
        settings |= dict.fromkeys(left_out(algo))
        for name in _ruled_out(given) - set(HOOKS):
            settings[name] = False if isinstance(DEFAULTS[name], bool) else None
        settings["size"] = as_shape(settings["size"])
        settings["mask_undo"] &= settings["masks"]
        if settings["start_boards"] is not None:
            settings["curriculum"] = False
        rollout = settings["n_envs"] * settings["n_steps"]
        if "batch_size" not in given:
            settings["batch_size"] = min(settings["batch_size"], rollout)
        vars(self).update(settings)
        if not 2 <= self.batch_size <= rollout:
            allowed = f"from 2 to {spell('n_envs')} * {spell('n_steps')}, which is {rollout:,}"
            raise refuse(spell("batch_size"), allowed, self.batch_size)


OPTIONS: dict[str, Option] = {field.name: get_args(field.type)[1] for field in fields(TrainConfig)}
DEFAULTS: Options = {field.name: field.default for field in fields(TrainConfig)}
LAYERS = ("width", "hidden", "blocks")
# The two of a pair cannot both take effect. A network or a curriculum counts if it is a hook.
_EXCLUSIVE = (
    *(("steps", "minutes"), ("resume", "overwrite"), ("mirror", "fold")),
    *(("start_boards", other) for other in ("scramble_depth", "exact_depth", "curriculum")),
    *(("network", other) for other in LAYERS),
    *(("curriculum", other) for other in ("curriculum_depth", "curriculum_threshold")),
)


def checked(options: Mapping[str, Any]) -> Options:
    """The options that say something, in plain form."""
    given = {}
    for name, value in options.items():
        if name not in OPTIONS:
            close = difflib.get_close_matches(name, OPTIONS, 1)
            hint = f"did you mean {close[0]!r}?" if close else "see slide-puzzle train --help"
            raise UnknownArgumentError(f"train has no option {name!r}: {hint}")
        if value is not None:
            given[name] = OPTIONS[name].kind.check(spell(name), value)
        elif OPTIONS[name].unset:
            given[name] = None
    # A folded parent overrules mirror, so that pair waits until the config is whole.
    _refuse_both(given, [pair for pair in _EXCLUSIVE if pair != ("mirror", "fold")])
    return given


def overridden(base: Options, options: Options) -> Options:
    """`base` under `options`, less what those rule out, as `minutes` does `steps`."""
    dropped = _ruled_out(options) & _active(base)
    return {name: value for name, value in base.items() if name not in dropped} | options


def settings_of(config: TrainConfig) -> Options:
    """All that a run stores, with each hook as its name."""
    return storable({name: getattr(config, name) for name in OPTIONS})


def storable(options: Options) -> Options:
    return {
        name: name_of(value) if callable(value) else value
        for name, value in options.items()
        if OPTIONS[name].scope != "call"
    }


def _refuse_both(given: Options, pairs: Iterable[tuple[str, str]]) -> None:
    active = _active(given)
    for pair in pairs:
        if active.issuperset(pair):
            one, other = (f"your own {spell(n)}" if n in HOOKS else spell(n) for n in pair)
            raise ValueError(f"give {one} or {other}, not both")


def _active(options: Options) -> set[str]:
    return {
        name
        for name, value in options.items()
        if (is_hook(value) if name in HOOKS else value is not None and value is not False)
    }


def _ruled_out(options: Options) -> set[str]:
    active = _active(options)
    return {b for pair in _EXCLUSIVE for a, b in (pair, pair[::-1]) if a in active}
