"""What an agent is tested on while it trains. The test changes no weight and no episode."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from slide_agents._utils.messages import spell
from slide_agents.agent.spec import AgentSpec
from slide_agents.files.storage import image_digest
from slide_agents.protocol.boards import UNKNOWN, BoardSet, against, gather
from slide_agents.protocol.conditions import Conditions, dealer, settings_of
from slide_env._utils.files import is_kept
from slide_env.env.starts import given_starts

if TYPE_CHECKING:
    from slide_agents.agent.agent import Agent

_SEED = 0x7E57_0000_0000_0001  # far from any seed that a person would give an env
# A weak agent plays long episodes, so on larger boards a test must be small to be quick.
_BOARDS, _FEWER_BOARDS = 1000, 100


class GreedyTest:
    """The fixed boards behind the log's `test/` columns, and how they are played."""

    def __init__(self, spec: AgentSpec, boards: Any, image: Any) -> None:
        try:
            self.boards, self._image = _test_boards(spec, boards), image
            spec.for_goal(self.boards.goal)
        except (OSError, ValueError) as error:
            raise ValueError(f"{spell('test_boards')}: {error}") from error
        try:
            env = settings_of((spec if image is None else spec.with_image(image)).env)
        except ValueError as error:
            raise ValueError(f"{spell('test_image')}: {error}") from error
        self.conditions = Conditions(self.boards.label, self.boards.name, env, image_digest(image))

    def columns(self, agent: "Agent") -> dict[str, float]:
        shown = agent if self._image is None else agent.with_image(self._image)
        pictures = dealer(shown.spec.env.picture_count, 0)(len(self.boards))
        games = shown.for_goal(self.boards.goal).play(self.boards.tiles, pictures=pictures)
        return test_columns(self.boards, games.solved, games.lengths)


def test_columns(boards: BoardSet, solved: Any, lengths: Any) -> dict[str, float]:
    """A row of `progress.csv`, from each attempt's result. A board's attempts lie together."""
    rows, lengths = np.flatnonzero(solved) * len(boards) // len(solved), lengths[solved]
    ratio = against(lengths, boards.optimal[rows])[1]
    if ratio is None and boards.best_known is not None:
        known = boards.best_known[rows] != UNKNOWN
        ratio = against(lengths[known], boards.best_known[rows[known]])[1]
    figures = {"solve_rate": solved.mean(), "mean_length": lengths.mean() if len(rows) else None}
    figures["ratio"] = ratio
    return {f"test/{key}": float(value) for key, value in figures.items() if value is not None}


def _test_boards(spec: AgentSpec, boards: Any) -> BoardSet:
    """The user's boards, or else a fixed sample of the scrambles that the run ends on."""
    env, goal = spec.env, str(spec.env.goal)
    if boards is not None:
        try:
            return gather(boards, env.shape, None, goal)
        except ValueError:
            if not is_kept(boards):
                raise
        # Format 5 believed a file's optimal lengths, so a run's copy may hold wrong ones.
        return gather(given_starts(env.goal, boards).pool, env.shape, None, goal)
    count = _FEWER_BOARDS if spec.sees_pixels or env.cells > 10 else _BOARDS
    starts = {name: value for name, value in spec.env_kwargs.items() if "depth" in name}
    if (depth := starts.get("scramble_depth", "uniform")) == "uniform":
        return gather(None, env.shape, None, goal).take(slice(count))
    envs = gymnasium.make_vec("SlidePuzzle-v0", count, size=env.shape, goal=goal, **starts)
    found = gather(envs.reset(seed=_SEED)[0], env.shape, None, goal)
    return replace(found, name=f"scramble_depth {depth}")
