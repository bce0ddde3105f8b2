"""The options of `train` that every algorithm has, in the groups that the help shows.

The defaults suit PPO on 3x3. An algorithm's recipe changes them for other cases.
"""

from dataclasses import dataclass
from os import PathLike
from typing import Annotated, Any

from slide_agents._utils import option_types
from slide_agents._utils.hooks import Hook
from slide_agents._utils.option_types import choice, count, hook_or, real, text
from slide_env.env.arguments import IMAGE_FITS, EnvArguments
from slide_env.env.rewards import REWARDS
from slide_env.env.starts import Depth
from slide_env.rules import BLANK_LAST, Size

_Path = str | PathLike[str] | None


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What to train, for how long, and where to keep it."""

    size: Annotated[Size | str, option_types.SIZE] = 3
    """The size of the board, such as 4 or 3x4."""
    sizes: Annotated[Any, option_types.SIZES] = None
    """Train on all these sizes at once. The run is tested on size, by default the first."""
    algo: str = "ppo"
    """The algorithm. ppo learns a policy. vi (value iteration) learns a heuristic for search."""
    steps: int | None = 5_600_000
    """The budget in env steps. It is rounded up to a whole rollout of n_envs * n_steps."""
    minutes: Annotated[float | None, real(1e-6)] = None
    """The budget in minutes of training, in place of steps."""
    seed: Annotated[int, count(0)] = 0
    """The seed of the initial weights, the boards and the sampled moves."""
    out: Annotated[_Path, text("DIR")] = None
    """The run's folder. By default it is a new numbered folder under runs/."""
    resume: bool = False
    """Finish the run in that folder, or extend it to a larger budget."""
    overwrite: bool = False
    """Replace the run in that folder."""
    from_: Annotated[_Path, text("AGENT")] = None
    """Start from the weights of a run or a shipped agent, at a tenth of the learning rates."""
    recipe: Annotated[str, choice("standard", "plain", "large", "spgym")] = "standard"
    """The defaults. plain is textbook PPO, large is for a fast GPU, and spgym follows SPGym."""
    quiet: bool = False
    """Show no progress."""


@dataclass(frozen=True, kw_only=True)
class MachineOptions:
    """The hardware that trains. These may change when a run is resumed."""

    device: Annotated[str, option_types.DEVICE] = "auto"
    """Where to train. auto takes a GPU, unless the run is short or its recipe is for the CPU."""
    threads: Annotated[int | None, count(1, 1024)] = None
    """CPU threads for torch. A small job gets 1, and a larger one gets all cores, up to 4."""
    compile: bool = True
    """On a GPU, use torch.compile and CUDA graphs. For your own network, the default is off."""


@dataclass(frozen=True, kw_only=True)
class EnvOptions(EnvArguments):
    """The env to train in."""

    # Every argument of the env is an option. These have another default here, or are read as text.
    goal: Annotated[Any, option_types.GOAL] = BLANK_LAST
    """The solved board: blank-last, blank-first, spiral, or one such as '1 2 3/8 0 4/7 6 5'."""
    scramble_depth: Annotated[Depth, option_types.DEPTH] = "uniform"
    """The scramble depth of the last stage. With your own curriculum, the depth to start at."""
    start_boards: Annotated[Any, option_types.BOARDS] = None
    """Start every episode from one of these boards, with no curriculum."""
    image: Annotated[_Path, text("PATH")] = None
    """For pixels: a picture to cut into tiles, or a folder of pictures."""
    image_size: Annotated[int | tuple[int, int] | None, option_types.FRAME] = None
    """For pixels: the side of a frame, or its height and width. The default is 84."""
    image_fit: Annotated[str | None, choice(*IMAGE_FITS)] = None
    """How a picture fills the frame: crop (the default) takes its middle; spgym stretches it."""
    pool_seed: Annotated[int | None, count(0)] = None
    """The seed for drawing the pool of pictures. The default is 0, whatever the run's seed."""
    reward: Annotated[Hook, hook_or(REWARDS)] = "manhattan"  # type: ignore[assignment]
    """One of the env's rewards, or your own function f(before, after)."""
    invalid_penalty: float | None = None  # type: ignore[assignment]
    """The extra cost of an invalid move. Only an agent without masks can make one."""
    mask_undo: bool = True
    """Also mask the move that would undo the last one."""


@dataclass(frozen=True, kw_only=True)
class TestingOptions:
    """The tests of greedy play that draw the learning curve."""

    test_boards: Annotated[Any, option_types.BOARDS] = None
    """The boards to test on. By default a fixed sample of the boards that the run ends on."""
    test_image: Annotated[_Path, text("PATH")] = None
    """For pixels: a picture, or a folder of pictures, to test on. By default the run's own."""


@dataclass(frozen=True, kw_only=True)
class CurriculumOptions:
    """Easy boards first, and harder ones as the agent learns."""

    curriculum: Annotated[bool | Hook, hook_or((True, False))] = True
    """Raise the scramble depth as the agent learns, or ask your own function f(stats) for it."""
    curriculum_depth: Annotated[int, count(1, 100_000)] = 18
    """The largest scramble depth before the last stage."""
    curriculum_threshold: Annotated[float, real(0, 1)] = 0.8
    """The share of episodes that must be solved to reach the next stage."""
    easy_share: Annotated[float, real(0, 1)] = 0.0
    """The share of uniform starts to replace by a scrambled block around the blank's home."""
    grow: bool = False
    """For the view: start on 3x3 boards, and add a row and a column at each stage."""
    patience: int | None = None
    """Give up an episode that gets no nearer for so many steps, and one more for each cell."""


@dataclass(frozen=True, kw_only=True)
class LearningOptions:
    """Every algorithm plays a batch of steps, called a rollout, and then learns from it."""

    n_envs: int = 1024
    """The number of envs that play at once, in each process."""
    n_steps: int = 12
    """The number of steps that each env takes in one rollout."""
    restart_share: Annotated[float, real(0, 0.95)] = 0.75
    """The share of the envs to reset before each rollout, once the boards are uniform."""
    masks: bool = True
    """Let the policy choose only among the moves that the env's mask allows."""
    gamma: Annotated[float, real(0.01, 1)] = 1.0
    """The discount factor."""
    reward_scale: Annotated[float, real(1e-6, 1e6)] = 0.1
    """Rewards are multiplied by this before the network learns them."""
    batch_size: Annotated[int, count(2)] = 2048
    """The size of a minibatch, in each process."""
    n_epochs: int = 1
    """Passes over each rollout."""
    learning_rate: float = 0.005
    """Adam's initial learning rate. Both learning rates fall linearly to zero."""
    muon_rate: float = 0.01
    """Muon's initial learning rate, for the hidden layers. At 0, Adam trains them too."""
    weight_decay: float = 0.1
    """Decoupled weight decay, for the hidden layers."""
    max_grad_norm: Annotated[float, real(1e-6)] = 0.5
    """Gradients are clipped to this norm."""
