"""The puzzle as a goal-conditioned env, for hindsight experience replay (HER)."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import ArrayLike

from slide_env import rules
from slide_env.observers import TileObserver
from slide_env.wrappers.base import puzzle_in


class GoalConditioned(gymnasium.Wrapper[dict[str, Any], Any, Any, Any], RecordConstructorArgs):
    """Observations become a Dict of `observation`, `achieved_goal` and `desired_goal`.

    The goals are the board now and the solved board: one-hot under `observation="onehot"`, and
    tiles otherwise. Every reward is `compute_reward` of the two:

    | The env's reward | At the goal | Elsewhere |
    |---|---|---|
    | `"step"` | 0 | -1 |
    | `"sparse"` | 1 | 0 |

    The plain env charges for the solving step too. Here it is free: HER relabels rewards but not
    endings, so under -1 everywhere a relabelled goal would be no better than any other board.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self._puzzle = puzzle_in(env, "GoalConditioned")
        config = self._puzzle.config
        if config.reward not in ("step", "sparse"):
            raise ValueError(
                f"GoalConditioned needs reward='step' or 'sparse': {config.reward!r} depends on "
                "the board before the move, which HER does not pass to compute_reward"
            )
        if config.rewards.invalid_penalty:
            raise ValueError(
                "GoalConditioned needs invalid_penalty=0: the goals that HER passes to "
                "compute_reward do not show whether a move was invalid"
            )
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._elsewhere = config.rewards.each_step
        # Frames make poor goals: two pieces of a picture can look the same.
        pixels = config.observation == "pixels"
        self._goals = TileObserver(config.cells) if pixels else config.observer
        self._desired = self._goals.one(rules.goal_tiles(config.shape).astype(np.int32), 0)
        self.observation_space = spaces.Dict(
            observation=env.observation_space,
            achieved_goal=self._goals.space(),
            desired_goal=self._goals.space(),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._with_goals(observation), info

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        goals = self._with_goals(observation)
        reward = self.compute_reward(goals["achieved_goal"], goals["desired_goal"])
        return goals, reward, terminated, truncated, info

    def compute_reward(
        self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: Any = None
    ) -> Any:
        """A float for one pair of goals, or an array for a batch of them. `info` is not used."""
        achieved, desired = np.asarray(achieved_goal), np.asarray(desired_goal)
        if not achieved.shape[-1:] == desired.shape[-1:] == self._desired.shape:
            raise ValueError(
                f"achieved_goal and desired_goal must have the shape (..., {len(self._desired)}), "
                f"not {achieved.shape} and {desired.shape}"
            )
        rewards = self._elsewhere + (achieved == desired).all(axis=-1)
        return rewards if rewards.ndim else float(rewards)

    def _with_goals(self, observation: Any) -> dict[str, Any]:
        return {
            "observation": observation,
            "achieved_goal": self._goals.one(np.array(self._puzzle.board.tiles, np.int32), 0),
            "desired_goal": self._desired.copy(),
        }
