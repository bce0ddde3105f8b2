"""SB3's callbacks on our trainer. Each method shows them the trainer's state as SB3 would hold it.

Callbacks see rewards and values in the env's units, whatever `reward_scale` is.
"""

import time
from collections import deque
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule
from stable_baselines3.common.vec_env import VecTransposeImage
from torch import Tensor

from slide_agents._utils.messages import spell_setting
from slide_agents.agent.policy import sb3_view
from slide_agents.envs.batch_env import BatchEnv
from slide_agents.settings.config import DEFAULTS, KINDS
from slide_agents.training.ppo.objective import Hyperparameters, Samples
from slide_agents.training.ppo.sb3_model import TrainingModel
from slide_agents.training.trainer import Figures, Trainer
from slide_env._utils.checks import real_number, refuse

_EPISODES = 100  # in SB3's buffers of the latest episodes


class Callbacks:
    def __init__(self, callback: Any, trainer: Trainer, envs: BatchEnv) -> None:
        if isinstance(callback, list) and all(isinstance(each, BaseCallback) for each in callback):
            callback = CallbackList(callback)
        elif callable(callback) and not isinstance(callback, type | BaseCallback):
            callback = ConvertCallback(callback)
        elif not isinstance(callback, BaseCallback):
            raise refuse("callback", "an SB3 callback, or a list of them", callback)
        if trainer.actor_critic.spec.reads_tiles and len(envs.parts) > 1:
            view = spell_setting("observation", "view")
            raise ValueError(f"a callback needs one observation space: with sizes, give {view}")
        self._callback, self._trainer, self._envs = callback, trainer, envs
        config, optimizer = trainer.config, trainer.optimizer
        self._scale = config.reward_scale
        self._last_update: Figures = {}
        watched = envs.watch()
        for setter in ("set_scramble_depth", "set_max_steps"):
            setattr(watched, setter, getattr(trainer.curriculum, setter))

        initial = {"learning_rate": config.learning_rate, "ent_coef": config.ent_coef}
        self.model = model = sb3_view(TrainingModel, trainer.actor_critic, watched, **initial)
        model.lr_schedule = self._own_schedule = LinearSchedule(config.learning_rate, 0, 1)
        model.policy.optimizer = optimizer.adam
        model.ep_info_buffer = self._episodes = deque[Any](maxlen=_EPISODES)
        model.ep_success_buffer = self._successes = deque[Any](maxlen=_EPISODES)
        model._total_timesteps = config.steps or 0
        model._actor_critic = trainer.actor_critic
        optimizer.set_rates(config.learning_rate, config.muon_rate)
        self._rate, self._discounts = float(optimizer.adam_rate), (model.gamma, model.gae_lambda)

    def on_training_start(self, logger: Logger) -> None:
        model, trainer, callback = self.model, self._trainer, self._callback
        MaskablePPO.set_logger(model, logger)  # the model's own method adds to the run's logger
        model.start_time, model._n_updates = time.time_ns(), trainer.updates
        model.num_timesteps = model._num_timesteps_at_start = trainer.steps
        callback.init_callback(model)
        names = {"self": model, "total_timesteps": model._total_timesteps, "callback": callback}
        names |= {"env": model.env, "rollout_buffer": model.rollout_buffer, "iteration": 0}
        names |= {"n_rollout_steps": model.n_steps, "use_masking": trainer.config.masks}
        callback.on_training_start(names, {})

    def on_rollout_start(self, progress: float) -> None:
        model, batches = self.model, [part.batch for part in self._envs.parts]
        model._current_progress_remaining = 1 - progress
        model._last_obs = self._channels_first(np.concatenate([each.observe() for each in batches]))
        model._last_episode_starts = np.concatenate([each.steps == 0 for each in batches])
        model.rollout_buffer.reset()
        # As in SB3, the latest figures can be read from the logger. The run itself writes them.
        for key, value in (self._last_update | self._trainer.last_test).items():
            model.logger.record(key, value, exclude=("csv", "tensorboard"))
        self._callback.on_rollout_start()

    def on_step(self, samples: Samples, step: int) -> bool:
        """Returns whether the callbacks let the run go on."""
        model = self.model
        new_obs, rewards, dones, infos = self._envs.transition
        ended = [infos[env] for env in np.flatnonzero(dones).tolist()]
        for info in ended:
            info["terminal_observation"] = self._channels_first(info["terminal_observation"])
            self._episodes.append(info["episode"])
            self._successes.append(info["is_success"])
        model.num_timesteps = self._trainer.steps

        last_obs, new_obs = model._last_obs, self._channels_first(new_obs)
        actions = samples.actions[step].cpu().numpy().copy()
        masks = samples.masks[step].cpu().numpy().copy()
        values, log_probs = samples.values[step, :, None] / self._scale, samples.log_probs[step] + 0
        names = {"obs_tensor": torch.tensor(last_obs, device=model.device), "n_steps": step}
        names |= {"actions": actions, "action_masks": masks, "values": values}
        names |= {"log_probs": log_probs, "new_obs": new_obs, "rewards": rewards}
        self._callback.update_locals(names | {"dones": dones, "infos": infos})
        goes_on = self._callback.on_step()

        starts, buffer = model._last_episode_starts, model.rollout_buffer
        buffer.add(last_obs, actions, rewards, starts, values, log_probs, action_masks=masks)
        model._last_obs, model._last_episode_starts = new_obs, dones
        return bool(goes_on)

    def on_rollout_end(self, samples: Samples, rewards: Tensor, last_values: Tensor) -> None:
        """Show the rollout in SB3's buffer, and copy back whatever the callbacks change there."""
        buffer, scale = self.model.rollout_buffer, self._scale
        buffer.rewards[:] = rewards.cpu().numpy() / scale
        buffer.advantages[:] = samples.advantages.cpu().numpy() / scale
        buffer.returns[:] = samples.returns.cpu().numpy() / scale
        ours = {
            name: (getattr(samples, name), scale) for name in ("values", "advantages", "returns")
        }
        ours |= {"actions": (samples.actions, 1), "log_probs": (samples.log_probs, 1)}
        ours["action_masks"] = samples.masks, 1
        before = {name: getattr(buffer, name).copy() for name in [*ours, "observations"]}

        self._callback.update_locals({"values": last_values[:, None] / scale})
        self._callback.on_rollout_end()

        for name, old in before.items():
            new = self._read_buffer(name, old.shape)
            if not np.array_equal(new, old, equal_nan=True):
                if name == "observations":
                    raise ValueError("a callback cannot change rollout_buffer.observations")
                tensor, unit = ours[name]
                tensor.copy_(torch.tensor(new * unit).reshape(tensor.shape))

    def after_update(self, figures: Figures) -> None:
        self.model._n_updates, self._last_update = self._trainer.updates, figures
        self._rate = float(self._trainer.optimizer.adam_rate)
        self._callback.update_locals({"iteration": self._callback.locals["iteration"] + 1})

    def on_training_end(self) -> None:
        self._callback.on_training_end()

    def hyperparameters(self) -> Hyperparameters:
        """As the callbacks have left them on the model."""
        model, buffer = self.model, self.model.rollout_buffer
        # SB3 reads these two from its buffer, so a callback may have set either copy.
        for name, before in zip(("gamma", "gae_lambda"), self._discounts, strict=True):
            value = getattr(buffer if getattr(buffer, name) != before else model, name)
            vars(model)[name] = vars(buffer)[name] = value
        self._discounts = model.gamma, model.gae_lambda

        settings = {name: getattr(model, name) for name in Hyperparameters._fields}
        rollout = model.n_steps * model.n_envs
        settings["batch_size"] = min(settings["batch_size"] or rollout, rollout)
        for name, value in settings.items():
            if callable(value):  # a schedule
                value = value(model._current_progress_remaining)
                settings[name] = real_number(f"model.{name}", value, 0)
            elif value is not None or DEFAULTS[name] is not None:
                settings[name] = KINDS[name].check(f"model.{name}", value)
        if settings["clip_range_vf"] is not None:
            settings["clip_range_vf"] *= self._scale
        return Hyperparameters(**settings)

    def learning_rates(self, adam: float, muon: float) -> tuple[float, float]:
        """The run's own two rates, or a callback's schedule, which Muon follows in proportion."""
        model, optimizer, config = self.model, self._trainer.optimizer, self._trainer.config
        if (
            model.policy.optimizer is not optimizer.adam
            or optimizer.adam_rate != self._rate
            or any(group["lr"] is not optimizer.adam_rate for group in optimizer.adam.param_groups)
        ):
            raise ValueError("a callback cannot change policy.optimizer: set model.lr_schedule")
        if model.lr_schedule is self._own_schedule:
            return adam, muon
        rate = FloatSchedule(model.lr_schedule)(model._current_progress_remaining)
        adam = real_number("model.lr_schedule", rate, 0)
        return (
            adam,
            config.muon_rate * adam / config.learning_rate if config.learning_rate else muon,
        )

    def _read_buffer(self, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        """One of the buffer's arrays as `(steps, envs, ...)`. `buffer.get` flattens them."""
        buffer = self.model.rollout_buffer
        array = np.asarray(getattr(buffer, name))
        if buffer.generator_ready:
            return array.reshape(shape[1], shape[0], *shape[2:]).swapaxes(0, 1)
        return array.reshape(shape)

    def _channels_first(self, observations: Any) -> Any:
        if self._trainer.actor_critic.spec.sees_pixels:
            return VecTransposeImage.transpose_image(observations)
        return observations
