"""`slide-puzzle play`: the puzzle in a window."""

from dataclasses import dataclass
from pathlib import Path

from slide_agents.cli.agents import Network, load_agent
from slide_env import play
from slide_env.rules import parse_range, parse_shape


@dataclass(frozen=True)
class Options:
    """Play in a window. Click a tile, or press an arrow or WASD for the way a tile should slide.

    N starts a new game, R resets, U undoes, H gives a hint, Space solves and Escape leaves.
    """

    size: str | None = None
    """The size, such as 4 or 3x4. By default that of the board, goal or agent, or else 4."""
    agent: str | None = None
    """A run folder or a shipped agent, to give the hints and solutions in place of the solver."""
    network: Network = None
    beam_width: int = 1
    """How widely the agent searches for hints and solutions. 1 is its policy alone."""
    board: str | None = None
    """The first board to play, such as "1 2 3/4 0 6/7 5 8"."""
    goal: str | None = None
    """blank-last, blank-first, spiral or a board. By default the agent's, or else blank-last."""
    scramble_depth: str = "uniform"
    """Make each board by a walk of this many moves, such as 20 or 1-30. uniform is any board."""
    image: Path | None = None
    """A picture to cut the tiles from, or a folder of them."""
    seed: int | None = None
    """Makes the boards repeat."""


def run(options: Options) -> int:
    game = play.Game(
        None if options.size is None else parse_shape(options.size),
        board=options.board,
        goal=options.goal,
        agent=load_agent(options.agent, options.beam_width, options.network),
        beam_width=options.beam_width,
        scramble_depth=parse_range("--scramble-depth", options.scramble_depth, "uniform"),
        seed=options.seed,
    )
    play.play_in_window(game, image=options.image)
    return 0
