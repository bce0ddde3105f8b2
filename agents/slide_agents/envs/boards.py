"""The trainer's env under its earlier name, until the trainers use `BatchEnv`."""

from typing import Any

from slide_agents.envs.batch_env import BatchEnv
from slide_agents.envs.batch_env import Outcome as Outcome

Boards = Any


class NumpyVecEnv(BatchEnv):
    def __init__(self, env: Any, device: Any, reward: Any = None, watched: bool = False) -> None:
        self.env = self.sb3 = env
        self.config, self.batch = env.config, env.batch
        self._device, self._reward, self._watched = device, reward, watched
