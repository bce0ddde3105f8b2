"""What an agent is tested on while it trains. The test changes no weight and no episode."""

from dataclasses import replace
from typing import Any

import gymnasium

from slide_agents._utils.messages import spell
from slide_agents.evaluation.boards import BoardSet, gather
from slide_agents.evaluation.conditions import Conditions
from slide_agents.evaluation.players import image_digest, settings_of
from slide_agents.spec import AgentSpec
from slide_env._utils.files import is_kept
from slide_env.env.starts import given_starts

_SEED = 0x7E57_0000_0000_0001  # far from any seed that a person would give an env
# A weak agent plays long episodes, so on larger boards a test must be small to be quick.
_BOARDS, _FEWER_BOARDS = 1000, 100


def greedy_test(spec: AgentSpec, boards: Any, image: Any) -> tuple[BoardSet, Conditions]:
    """The fixed boards behind the log's `test/` columns, and how they are played."""
    try:
        found = _test_boards(spec, boards)
        spec.for_goal(found.goal)
    except (OSError, ValueError) as error:
        raise ValueError(f"{spell('test_boards')}: {error}") from error
    try:
        env = settings_of((spec if image is None else spec.with_image(image)).env)
    except ValueError as error:
        raise ValueError(f"{spell('test_image')}: {error}") from error
    return found, Conditions(found.label, found.name, env, image_digest(image))


def _test_boards(spec: AgentSpec, boards: Any) -> BoardSet:
    """The user's boards, or else a fixed sample of the scrambles that the run ends on."""
    env, goal = spec.env, str(spec.env.goal)
    if boards is not None:
        try:
            return gather(boards, env.shape, None, goal, None)
        except ValueError:
            if not is_kept(boards):
                raise
        # Format 5 believed a file's optimal lengths, so a run's copy may hold wrong ones.
        return gather(given_starts(env.goal, boards).pool, env.shape, None, goal, None)
    count = _FEWER_BOARDS if spec.sees_pixels or env.cells > 10 else _BOARDS
    starts = {name: value for name, value in spec.env_kwargs.items() if "depth" in name}
    if (depth := starts.get("scramble_depth", "uniform")) == "uniform":
        return gather(None, env.shape, None, goal, None).take(slice(count))
    envs = gymnasium.make_vec("SlidePuzzle-v0", count, size=env.shape, goal=goal, **starts)
    found = gather(envs.reset(seed=_SEED)[0], env.shape, None, goal, None)
    return replace(found, name=f"scramble_depth {depth}")
