"""`slide-puzzle boards`: a set of boards with their optimal lengths, or prompts made of them."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from tyro.conf import FlagCreatePairsOff, UseAppendAction, arg

from slide_agents._utils.messages import notice
from slide_agents.files.outputs import check_outputs
from slide_env import Board, text
from slide_env._utils.checks import refuse, require_memory
from slide_env._utils.escaping import for_terminal
from slide_env._utils.files import write_atomically
from slide_env._utils.progress import progress_bar
from slide_env.datasets.held_out import excluded_keys
from slide_env.datasets.sampling import sample_tiles
from slide_env.goals import Goal, sized_goal
from slide_env.notation import MAX_BOARDS, MAX_BYTES, board_lines, one_line
from slide_env.rules import Tiles, parse_range, parse_shape
from slide_env.solver import distances, is_always_optimal


@dataclass(frozen=True)
class Options:
    """Write distinct, solvable, unsolved boards, each with its optimal length."""

    size: str | None = None
    """The size, such as 4 or 3x4. By default the goal's, or 3."""
    count: Annotated[float, arg(metavar="INT")] = 1000
    """How many boards, up to 500,000."""
    distance: Annotated[str | None, arg(metavar="N|LOW-HIGH")] = None
    """Their true distance, or a range to spread them evenly over. By default any board."""
    exclude: Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="FILE")] = ()
    """A file of boards to leave out, with their mirror images. It may be given several times."""
    seed: int | None = None
    """The same seed and options give the same boards. By default each set is new."""
    goal: str | None = None
    """blank-last (the default), blank-first, spiral, or a board such as "1 2 3/8 0 4/7 6 5"."""
    prompts: FlagCreatePairsOff[bool] = False
    """Write JSON lines of prompt (as chat messages), board and optimal, for a language model."""
    out: Path | None = None
    """The file to write or replace. By default standard output."""


def run(options: Options) -> int:
    goal = sized_goal(options.goal, None if options.size is None else parse_shape(options.size))
    # A board file has limits, which are worth knowing before the solving starts.
    most = min(MAX_BOARDS, MAX_BYTES // len(f"{one_line(goal.board)}  80\n") - 5)
    if not (1 <= options.count <= most and options.count % 1 == 0):
        raise refuse("--count", f"a whole number from 1 to {most:,}", options.count)
    count, distance = int(options.count), parse_range("--distance", options.distance)
    if options.prompts:
        require_memory("count", count, 3 * len(text.prompt(goal.board, goal)))
    out = None if options.out in (None, Path("-")) else options.out.expanduser()
    check_outputs({"--out": out}, options.exclude)

    excluded = set[bytes]().union(*(excluded_keys(file, goal) for file in options.exclude))
    tiles, known = sample_tiles(goal, count, distance, excluded, options.seed)
    lengths = _lengths(tiles, goal) if known is None else known.tolist()
    boards = [Board._unchecked(row, goal.shape) for row in tiles.tolist()]
    if options.prompts:
        lines = list(map(_prompt_line, boards, lengths, [goal] * count))
    else:
        lines = board_lines(boards, lengths, str(goal))
    if out is None:
        sys.stdout.writelines(lines)
    else:
        write_atomically(out, "".join(lines).encode())
        print(f"Wrote the boards to {for_terminal(out)}", file=sys.stderr)
    return 0


def _lengths(tiles: Tiles, goal: Goal) -> list[int | None]:
    if not is_always_optimal(goal.shape):
        notice("the optimal lengths are left out: on this size, only --distance gives them")
        return [None] * len(tiles)
    lengths: list[int | None] = []
    with progress_bar("Solving the boards") as report:
        for batch in np.array_split(tiles, len(tiles) // 512 + 1):
            lengths += distances(batch, goal.shape, goal=goal).tolist()
            report(len(lengths) / len(tiles))
    return lengths


def _prompt_line(board: Board, length: int | None, goal: Goal) -> str:
    messages = [{"role": "user", "content": text.prompt(board, goal)}]
    record = {"prompt": messages, "board": one_line(board), "optimal": length}
    return json.dumps(record if goal.is_default else record | {"goal": str(goal)}) + "\n"
