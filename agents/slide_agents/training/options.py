"""Every option of `train`, declared once. The command line and its help come from this class."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import FlagCreatePairsOff, arg

Switch = Annotated[bool, FlagCreatePairsOff]


@dataclass(frozen=True)
class TrainOptions:
    """Train a masked PPO agent. What is left out comes from the recipe for the size and device."""

    # The run
    size: Annotated[str | None, arg(metavar="N|RxC")] = None
    """The board, such as 4 or 3x4. Left out: 3."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """The run's folder. Left out: a new numbered one under runs/."""
    seed: int | None = None
    """Left out: 0."""
    steps: int | None = None
    """The budget in env steps, rounded up to a whole rollout."""
    minutes: float | None = None
    """The budget in minutes of training, in place of steps."""
    device: str | None = None
    """auto, cpu, cuda or cuda:N. Left out: auto, which takes a GPU unless the job is tiny."""
    threads: int | None = None
    """How many CPU threads torch may use."""
    resume: Switch = False
    """Finish the run in --out, or extend it to a larger budget."""
    overwrite: Switch = False
    """Replace the run in --out."""
    from_: Annotated[str | None, arg(name="from", metavar="AGENT")] = None
    """Start from a run's or a shipped agent's weights, at a tenth of the learning rates."""
    quiet: Switch = False
    """Show no progress."""

    # The env
    scramble_depth: Annotated[str | None, arg(metavar="N|LOW-HIGH|uniform")] = None
    """The boards that the curriculum ends at. Left out: uniform."""
    exact_depth: Switch = False
    """Depths are true distances."""
    start_boards: Annotated[Path | None, arg(metavar="FILE")] = None
    """Draw every start from these boards, with no curriculum."""
    observation: Literal["tiles", "onehot", "pixels"] | None = None
    """Left out: tiles. Pixels get a convolutional network."""
    image: Path | None = None
    """For pixels: a picture, or a folder of them."""
    image_size: int | None = None
    """For pixels: the frame's side."""
    reward: Literal["step", "sparse", "manhattan", "misplaced"] | None = None
    """Left out: manhattan."""
    invalid_penalty: float | None = None
    """The extra cost of an invalid move, which only --no-masks can make."""
    max_steps: int | None = None
    """The step limit of an episode."""
    masks: bool | None = None
    """Keep the policy to the moves that the env's mask allows. Left out: on."""
    mask_undo: bool | None = None
    """Mask the move that undoes the last one. Left out: on."""

    # The curriculum
    curriculum: bool = True
    """Start with short walks, and lengthen them as the agent learns."""
    curriculum_depth: int | None = None
    """The longest walk before the last stage."""
    curriculum_threshold: float | None = None
    """The solve rate that earns the next stage."""

    # The network
    width: int | None = None
    """The width of the residual stream."""
    hidden: int | None = None
    """The units inside each block."""
    blocks: int | None = None
    """The number of residual blocks."""
    fold: bool | None = None
    """Show the network a square board and its flip on the diagonal as one and the same input."""
    mirror: bool | None = None
    """In place of fold: learn the two apart, and average their answers in play."""

    # PPO
    n_envs: int | None = None
    """Boards in play at once, in each process."""
    n_steps: int | None = None
    """Steps of each board in a rollout."""
    batch_size: int | None = None
    """Samples in a gradient step, in each process."""
    n_epochs: int | None = None
    """Passes over each rollout."""
    learning_rate: float | None = None
    """Adam's first rate. Both rates fall to zero over the budget."""
    muon_rate: float | None = None
    """Muon's first rate, for the blocks' matrices. 0 leaves them to Adam."""
    weight_decay: float | None = None
    """For the blocks' matrices."""
    gamma: float | None = None
    """The discount."""
    gae_lambda: float | None = None
    """Lower leans more on the value estimate."""
    clip_range: float | None = None
    """How far the probability ratio may move."""
    clip_range_vf: float | None = None
    """How far a value may move. Left out: no limit."""
    target_kl: float | None = None
    """Leave a rollout once the policy has moved 1.5 times this far. Left out: never."""
    normalize_advantage: bool = True
    """Standardise the advantages in each batch."""
    ent_coef: float | None = None
    """The entropy bonus at the start. Given alone, it replaces the recipe's barrier."""
    barrier_coef: float | None = None
    """A bonus at the start for the moves' summed log-probabilities, so that none dies out."""
    ent_decay: float | None = None
    """The share of both bonuses that is left at the end."""
    vf_coef: float | None = None
    """The weight of the value loss."""
    max_grad_norm: float | None = None
    """Gradients are clipped to this norm."""
    reward_scale: float | None = None
    """Rewards are multiplied by this before PPO sees them."""
    compile: bool | None = None
    """On CUDA, use torch.compile and CUDA graphs. Left out: on."""
