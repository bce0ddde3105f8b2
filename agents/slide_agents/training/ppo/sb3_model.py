"""The `self.model` that a callback sees. What a callback sets takes effect or is refused."""

from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.utils import FloatSchedule
from torch import nn

from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.agent.agent import Agent
from slide_agents.settings.config import DEFAULTS
from slide_agents.training.ppo.objective import Hyperparameters

_FIXED = DEFAULTS.keys() - {"learning_rate", *Hyperparameters._fields}
_FIXED |= {"env", "policy", "rollout_buffer", "use_sde", "tensorboard_log"}
_FIXED |= {"observation_space", "action_space"}


class TrainingModel(MaskablePPO):
    """A `MaskablePPO` around the network that is being trained."""

    _actor_critic: ActorCritic

    @property
    def network(self) -> nn.Module:
        """The live network."""
        return self._actor_critic.network

    def agent(self) -> Agent:
        """An agent with a copy of the weights as they are now."""
        return Agent(self._actor_critic.clone().to(self.device), self.num_timesteps)

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write a zip for stock `MaskablePPO.load`, as SB3's checkpoint callbacks ask."""
        self.agent().model.save(path, exclude, include)

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Load only the weights, since a zip's optimizer is not the run's."""
        source = load_path_or_dict
        if not isinstance(source, dict):
            source = load_from_zip_file(source, load_data=False, device=device)[1]
        self.policy.load_state_dict(source["policy"], strict=exact_match)

    def set_logger(self, logger: Logger) -> None:
        """Add that logger's outputs to the run's own."""
        self.logger.output_formats += logger.output_formats

    def dump_logs(self, iteration: int = 0) -> None:
        """Write a row. SB3's own would add a success rate that favours short episodes."""
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)

    def _refuse(self, *unused: Any, **also: Any) -> Any:
        raise ValueError("a callback cannot call model.learn, train or collect_rollouts")

    learn = train = collect_rollouts = _refuse

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, "_actor_critic"):  # it is set last, once the model is built
            if name in _FIXED and value != getattr(self, name, None):
                raise ValueError(f"a callback cannot change model.{name}: it is fixed for the run")
            if name == "learning_rate":
                self.lr_schedule = FloatSchedule(value)
        super().__setattr__(name, value)
