"""Testing the agent while it trains. The test changes no weight and no episode."""

from pathlib import Path
from typing import Any

import gymnasium

from slide_agents.agent import Agent
from slide_agents.evaluation import evaluate, standard_boards
from slide_agents.evaluation.boards import gather
from slide_agents.messages import spell
from slide_agents.spec import AgentSpec
from slide_agents.training.config import TrainConfig

_SEED = 0x7E57_0000_0000_0001  # far from any seed that a person would give an env
_USUAL_COUNT, _SMALL_COUNT = 1000, 100


class GreedyTest:
    """Gives the `test/` columns of the log: what `evaluate` says of fixed boards."""

    def __init__(self, config: TrainConfig, spec: AgentSpec) -> None:
        self._image = config.test_image
        boards = _default_boards(config, spec) if config.test_boards is None else config.test_boards
        try:
            self._boards = gather(boards, spec.env.shape, None, str(spec.env.goal), None)
            spec.for_goal(self._boards.goal)
        except (OSError, ValueError) as error:
            raise ValueError(f"{spell('test_boards')}: {error}") from error
        try:
            if self._image is not None:
                spec.with_image(Path(self._image).expanduser())  # it checks the pictures
        except ValueError as error:
            raise ValueError(f"{spell('test_image')}: {error}") from error

    def __call__(self, agent: Agent) -> dict[str, float]:
        summary = evaluate(agent, self._boards, image=self._image).summary()
        figures = {
            "test/solve_rate": summary["solve_rate"],
            "test/mean_length": summary["mean_length"],
            "test/ratio": summary["ratio"] or summary["ratio_to_best_known"],
        }
        return {key: value for key, value in figures.items() if value is not None}


def _default_boards(config: TrainConfig, spec: AgentSpec) -> Any:
    """A fixed sample of the boards that the run ends on. None stands for the standard set."""
    env = spec.env
    count = _SMALL_COUNT if spec.sees_pixels or env.cells > 25 else _USUAL_COUNT
    if spec.env_kwargs.get("scramble_depth") == "uniform":
        return None if count == _USUAL_COUNT else standard_boards(env.shape, goal=env.goal)[:count]
    starts = {name: spec.env_kwargs[name] for name in spec.env_kwargs if name.endswith("_depth")}
    envs = gymnasium.make_vec(
        "SlidePuzzle-v0",
        count,
        size=env.shape,
        goal=config.goal,
        start_boards=config.start_boards,
        **starts,
    )
    return envs.reset(seed=_SEED)[0]
