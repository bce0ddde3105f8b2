"""`slide-puzzle boards`: a set of boards with their optimal lengths, or prompts made of them."""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import FlagCreatePairsOff, UseAppendAction, arg

from slide_agents.cli.distance import Distance, parse_distance
from slide_agents.messages import notice
from slide_agents.outputs import check_outputs
from slide_env._utils.escaping import for_terminal

if TYPE_CHECKING:
    from slide_env import Board
    from slide_env.goals import Goal
    from slide_env.rules import Tiles

_BOARDS_A_REPORT = 512


@dataclass(frozen=True)
class Options:
    """Write distinct, solvable, unsolved boards, each with its optimal length."""

    size: str | None = None
    """The size, such as 4 or 3x4. By default the goal's, or 3."""
    count: Annotated[str, arg(metavar="INT")] = "1000"
    """How many boards, up to 500,000."""
    distance: Distance = None
    """Their true distance, or a range to spread them evenly over. By default any board."""
    exclude: Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="FILE")] = ()
    """A file of boards to leave out. It may be given several times."""
    seed: int | None = None
    """The same seed and options give the same boards. By default each set is new."""
    goal: str | None = None
    """blank-last (the default), blank-first, spiral, or a board such as "1 2 3/8 0 4/7 6 5"."""
    prompts: FlagCreatePairsOff[bool] = False
    """Write JSON lines of prompt, board and optimal, for a language model."""
    out: Path | None = None
    """The file to write or replace. By default standard output."""


def run(options: Options) -> int:
    from slide_env import Board, write_boards
    from slide_env._utils.files import write_atomically
    from slide_env.datasets.held_out import excluded_keys
    from slide_env.datasets.sampling import sample_tiles

    goal = _goal(options)
    count, distance = _count(options, goal), parse_distance(options.distance)
    out = None if options.out in (None, Path("-")) else options.out.expanduser()
    check_outputs({"--out": out}, options.exclude)
    excluded = set[bytes]().union(*(excluded_keys(file, goal) for file in options.exclude))
    tiles, known = sample_tiles(goal, count, distance, excluded, options.seed)
    lengths = _lengths(tiles, goal) if known is None else known.tolist()
    boards = [Board._unchecked(row, goal.shape) for row in tiles.tolist()]

    with tempfile.TemporaryDirectory() as folder:
        path = out or Path(folder, "boards")
        if options.prompts:
            write_atomically(path, *_prompts(boards, lengths, goal))
        else:
            write_boards(path, boards, lengths, goal=str(goal))
        if out is None:
            with path.open(encoding="utf-8") as file:
                sys.stdout.writelines(file)
        else:
            print(
                f"Wrote {count:,} board{'s' * (count > 1)} to {for_terminal(out)}", file=sys.stderr
            )
    return 0


def _goal(options: Options) -> "Goal":
    from slide_env import Board
    from slide_env.goals import as_goal
    from slide_env.rules import parse_shape

    if options.size is not None:
        return as_goal(options.goal, parse_shape(options.size))
    try:
        shape = Board.parse(options.goal or "").shape
    except ValueError:  # it is a name, or `as_goal` says what is wrong
        shape = (3, 3)
    return as_goal(options.goal, shape)


def _count(options: Options, goal: "Goal") -> int:
    """No more than a board file may hold, which is worth knowing before the solving starts."""
    from slide_env._utils.checks import refuse
    from slide_env._utils.limits import require_memory
    from slide_env.notation import MAX_BOARDS, MAX_BYTES, one_line
    from slide_env.text import prompt

    line = len(one_line(goal.board)) + len("  80\n")
    most = min(MAX_BOARDS, MAX_BYTES // line - 5)  # the header may hold the goal
    try:
        count = float(options.count)
    except ValueError:
        count = 0.0
    if not (1 <= count <= most and count.is_integer()):
        raise refuse("--count", f"a whole number from 1 to {most:,}", options.count)
    if options.prompts:
        require_memory("count", int(count), 2 * len(prompt(goal.board, goal)))
    return int(count)


def _lengths(tiles: "Tiles", goal: "Goal") -> list[int | None]:
    from slide_env._utils.progress import progress_bar
    from slide_env.rules import shape_name
    from slide_env.solver import distances, patterns

    if not patterns.has_patterns(goal.shape):
        notice(
            f"the optimal lengths are left out, as few {shape_name(goal.shape)} boards are near "
            "enough to the goal to prove. --distance gives boards whose lengths are known"
        )
        return [None] * len(tiles)
    lengths: list[int | None] = []
    with progress_bar("Solving the boards") as report:
        for start in range(0, len(tiles), _BOARDS_A_REPORT):
            batch = tiles[start : start + _BOARDS_A_REPORT]
            lengths += distances(batch, goal.shape, goal=goal).tolist()
            report(len(lengths) / len(tiles))
    return lengths


def _prompts(boards: "list[Board]", lengths: list[int | None], goal: "Goal") -> list[bytes]:
    from slide_env._utils.progress import progress_bar
    from slide_env.notation import one_line
    from slide_env.text import prompt

    named = {} if goal.is_default else {"goal": str(goal)}
    lines = []
    with progress_bar("Writing the prompts") as report:
        for board, length in zip(boards, lengths, strict=True):
            record = {"prompt": prompt(board, goal), "board": one_line(board), "optimal": length}
            lines.append(f"{json.dumps(record | named)}\n".encode())
            report(len(lines) / len(boards))
    return lines
