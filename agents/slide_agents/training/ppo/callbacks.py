"""SB3's callbacks on our trainer. They see a `MaskablePPO`, and what they change takes effect.

Rewards and values are shown in the env's units, whatever `reward_scale` is.
"""

import time
from collections import deque
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule
from stable_baselines3.common.vec_env import VecTransposeImage
from torch import Tensor, nn

from slide_agents.agent import Agent
from slide_agents.envs.boards import NumpyVecEnv
from slide_agents.networks.actor_critic import ActorCritic
from slide_agents.policy import sb3_view
from slide_agents.training.config import OPTIONS
from slide_agents.training.curriculum import Curriculum
from slide_agents.training.optimizer import Optimizer
from slide_agents.training.ppo.objective import Hyperparameters
from slide_agents.training.ppo.rollout import Rollout
from slide_agents.training.trainer import Metrics, Setup
from slide_env._utils.checks import real_number

_FIXED = {
    *("env", "policy", "rollout_buffer", "use_sde", "tensorboard_log"),
    *("observation_space", "action_space"),
    *(OPTIONS.keys() - {"learning_rate", *Hyperparameters._fields}),
}
_SCALED = ("values", "advantages", "returns")


class TrainingModel(MaskablePPO):
    """A callback's `self.model`."""

    _actor_critic: ActorCritic

    @property
    def network(self) -> nn.Module:
        return self._actor_critic.network

    def agent(self) -> Agent:
        """An agent with a copy of the weights as they are now."""
        return Agent(self._actor_critic.clone().to(self.device), self.num_timesteps)

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """A zip for stock `MaskablePPO.load`, as SB3's checkpoint callbacks ask for."""
        self.agent().model.save(path, exclude, include)

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """The weights alone: a zip's optimizer is not the run's."""
        if not isinstance(source := load_path_or_dict, dict):
            source = load_from_zip_file(source, load_data=False, device=device)[1]
        self.policy.load_state_dict(source["policy"], strict=exact_match)

    def set_logger(self, logger: Logger) -> None:
        """Its outputs are added to the run's own."""
        self._logger.output_formats += logger.output_formats

    def _refuse(self, *unused: Any, **also: Any) -> Any:
        raise ValueError("a callback cannot call model.learn, train or collect_rollouts")

    learn = train = collect_rollouts = _refuse

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, "_actor_critic"):
            if name in _FIXED and value != getattr(self, name, None):
                raise ValueError(f"a callback cannot change model.{name}: it is fixed for the run")
            if name == "learning_rate":
                self.lr_schedule = FloatSchedule(value)
        super().__setattr__(name, value)


class Callbacks:
    def __init__(
        self, setup: Setup, boards: NumpyVecEnv, curriculum: Curriculum, optimizer: Optimizer
    ) -> None:
        self._config = config = setup.config
        self._boards, self._optimizer, self._scale = boards, optimizer, config.reward_scale
        self._pixels, self._shown = setup.actor_critic.spec.sees_pixels, dict[str, float]()
        for setter in ("set_scramble_depth", "set_max_steps"):
            setattr(boards.env, setter, getattr(curriculum, setter))
        initial = {"learning_rate": config.learning_rate, "ent_coef": config.ent_coef}
        self.model = model = sb3_view(TrainingModel, setup.actor_critic, boards.env, **initial)
        model.lr_schedule = self._own_schedule = LinearSchedule(config.learning_rate, 0, 1)
        model.policy.optimizer = optimizer.adam
        optimizer.set_rates(config.learning_rate, config.muon_rate)
        self._rate = float(optimizer.adam_rate)
        model.ep_info_buffer = deque(maxlen=model._stats_window_size)
        model.ep_success_buffer = deque(maxlen=model._stats_window_size)
        model._total_timesteps = config.steps or 0
        model._last_episode_starts = np.ones(config.n_envs, np.bool_)
        model._actor_critic = setup.actor_critic
        self._given, self._discounts = setup.callback, (model.gamma, model.gae_lambda)

    def on_training_start(self, logger: Logger, steps: int, updates: int) -> None:
        model = self.model
        model._logger, model.start_time, model._n_updates = logger, time.time_ns(), updates
        model.num_timesteps = model._num_timesteps_at_start = steps
        self._callback = callback = model._init_callback(self._given)
        names = {"self": model, "total_timesteps": model._total_timesteps, "callback": callback}
        names |= {"env": model.env, "rollout_buffer": model.rollout_buffer, "iteration": 0}
        names |= {"n_rollout_steps": model.n_steps, "use_masking": self._config.masks}
        callback.on_training_start(names, {})

    def on_rollout_start(self, progress: float, restarted: int) -> None:
        model = self.model
        model._current_progress_remaining = 1 - progress
        model._last_obs = self._as_sb3(self._boards.env.batch.observe())
        is_new = np.arange(self._config.n_envs) < restarted
        model._last_episode_starts = is_new | np.asarray(model._last_episode_starts)
        model.rollout_buffer.reset()
        # As in SB3, the last update's figures can be read from the logger. The run writes them.
        for key, value in self._shown.items():
            model.logger.record(key, value, exclude=("csv", "tensorboard"))
        self._callback.on_rollout_start()

    def on_step(self, rollout: Rollout, step: int, steps: int) -> bool:
        model, samples = self.model, rollout.samples
        new_obs, rewards, dones, infos = self._boards.transition
        ended = [infos[env] for env in np.flatnonzero(dones).tolist()]
        for info in ended:
            info["terminal_observation"] = self._as_sb3(info["terminal_observation"])
        actions, masks = (
            part[step].cpu().numpy().copy() for part in (samples.actions, samples.masks)
        )
        values = torch.tensor(self._shown_as("values", samples.values[step, :, None]))
        values, log_probs = values.to(model.device), samples.log_probs[step].clone()
        new_obs, last_obs, model.num_timesteps = self._as_sb3(new_obs), model._last_obs, steps
        model._update_info_buffer(ended, dones[dones])
        names = {"obs_tensor": torch.tensor(last_obs, device=model.device), "n_steps": step}
        names |= {"actions": actions, "action_masks": masks, "values": values}
        names |= {"log_probs": log_probs, "new_obs": new_obs, "rewards": rewards}
        self._callback.update_locals(names | {"dones": dones, "infos": infos})
        going = self._callback.on_step()
        starts = model._last_episode_starts
        model.rollout_buffer.add(
            last_obs, actions, rewards, starts, values, log_probs, action_masks=masks
        )
        model._last_obs, model._last_episode_starts = new_obs, dones
        return bool(going)

    def on_rollout_end(self, rollout: Rollout, rewards: Tensor, last_values: Tensor) -> None:
        buffer, samples = self.model.rollout_buffer, rollout.samples
        buffer.rewards[:] = rewards.cpu().numpy() / self._scale
        parts = {name: getattr(samples, name) for name in (*_SCALED, "actions", "log_probs")}
        shown = {}
        for name, part in (parts | {"action_masks": samples.masks}).items():
            array = getattr(buffer, name)
            shown[name] = part, self._shown_as(name, part).reshape(array.shape)
            if name in ("advantages", "returns"):
                array[:] = shown[name][1]
        observations = buffer.observations.copy()
        self._callback.update_locals({"values": last_values[:, None] / self._scale})
        self._callback.on_rollout_end()

        if not np.array_equal(self._read("observations", observations), observations):
            raise ValueError("a callback cannot change rollout_buffer.observations")
        for name, (part, before) in shown.items():
            if not np.array_equal(after := self._read(name, before), before, equal_nan=True):
                part.copy_(torch.tensor(after * self._unit(name)).reshape(part.shape))

    def after_update(self, metrics: Metrics, updates: int) -> None:
        self.model._n_updates, self._shown = updates, metrics.averaged | metrics.latest
        self._rate = float(self._optimizer.adam_rate)
        self._callback.update_locals({"iteration": self._callback.locals["iteration"] + 1})

    def on_training_end(self) -> None:
        self._callback.on_training_end()

    def hyperparameters(self) -> Hyperparameters:
        """As the model has them now."""
        model, buffer = self.model, self.model.rollout_buffer
        # SB3 reads these two from its buffer, so a callback may have set either copy.
        for name, before in zip(("gamma", "gae_lambda"), self._discounts, strict=True):
            value = getattr(buffer if getattr(buffer, name) != before else model, name)
            vars(model)[name] = vars(buffer)[name] = value
        self._discounts = model.gamma, model.gae_lambda
        settings, rollout = {}, model.n_steps * model.n_envs
        for name in Hyperparameters._fields:
            value = getattr(model, name)
            if name == "batch_size":
                value = min(value or rollout, rollout)
            if callable(value):
                value = real_number(f"model.{name}", value(model._current_progress_remaining), 0)
            elif value is not None or not OPTIONS[name].unset:
                value = OPTIONS[name].kind.check(f"model.{name}", value)
            settings[name] = value
        if settings["clip_range_vf"] is not None:
            settings["clip_range_vf"] *= self._scale
        return Hyperparameters(**settings)

    def learning_rates(self, adam: float, muon: float) -> tuple[float, float]:
        """The run's own two rates, or a callback's schedule, which Muon follows in proportion."""
        model, optimizer, config = self.model, self._optimizer, self._config
        changed = any(
            group["lr"] is not optimizer.adam_rate for group in optimizer.adam.param_groups
        )
        if (
            changed
            or optimizer.adam_rate != self._rate
            or model.policy.optimizer is not optimizer.adam
        ):
            raise ValueError("a callback cannot change policy.optimizer: set model.lr_schedule")
        if model.lr_schedule is self._own_schedule:
            return adam, muon
        rate = FloatSchedule(model.lr_schedule)(model._current_progress_remaining)
        rate = real_number("model.lr_schedule", rate, 0)
        return (
            rate,
            config.muon_rate * rate / config.learning_rate if config.learning_rate else muon,
        )

    def _shown_as(self, name: str, part: Tensor) -> NDArray[Any]:
        return np.asarray(part.cpu().numpy() / self._unit(name))

    def _unit(self, name: str) -> float:
        return self._scale if name in _SCALED else 1

    def _read(self, name: str, like: NDArray[Any]) -> NDArray[Any]:
        """One of the buffer's arrays as `(steps, envs, ...)`, which `buffer.get` flattens."""
        buffer = self.model.rollout_buffer
        array = np.asarray(getattr(buffer, name))
        if buffer.generator_ready:
            return array.reshape(like.shape[1], like.shape[0], *like.shape[2:]).swapaxes(0, 1)
        return array.reshape(like.shape)

    def _as_sb3(self, observations: Any) -> Any:
        return VecTransposeImage.transpose_image(observations) if self._pixels else observations
