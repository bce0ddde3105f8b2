"""An SB3 model as a player, in the env that it was trained in. Importing this loads torch."""

import contextlib
import inspect
import os
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common import vec_env
from stable_baselines3.common.vec_env import VecNormalize

from slide_agents.evaluation import env_copies, wrapped
from slide_agents.evaluation.wrapped import Games, OwnEnv
from slide_agents.search.greedy import Noise
from slide_env._utils.checks import refuse
from slide_env._utils.files import as_path
from slide_env.env import SlidePuzzleEnv
from slide_env.env.config import EnvConfig

_RECORDERS = (vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder)
_SCALER = "for scaled observations, give its own wrapper or that wrapper's file as vec_normalize="


class Model:
    """A model with its env and its `VecEnv` wrappers, which are checked against each other."""

    def __init__(self, model: Any, make_env: Any, vec_normalize: Any, noise: Noise | None) -> None:
        self._model, self._predict = model, _predictor(model, noise)
        # Given a new env, SB3 drops the last observations.
        self._has_trained_here = model.get_env() is not None and model._last_obs is not None
        stored = model.policy_kwargs.get("features_extractor_kwargs") or {}
        self._stored = dict(stored["blueprint"]["env_kwargs"]) if "blueprint" in stored else {}
        self.env, self._stack = self._own_env(make_env), _vec_wrappers(model.get_env())
        # An env that it was only given says nothing about its training. `train` stores its own.
        self.trained_in = self.env.arguments if self._has_trained_here else self._stored
        self._scaler = model.get_vec_normalize_env()
        if vec_normalize is not None:
            own, self._scaler = self._scaler, _load(vec_normalize)
            stack = [self._scaler if one is own else one for one in self._stack]
            self._stack = stack if own else [*stack, self._scaler]
        others = [type(one) for one in self._stack]
        others = [kind for kind in others if kind not in (VecNormalize, vec_env.VecTransposeImage)]
        self.wrappers = [*self.env.names, *(kind.__name__ for kind in others)]
        self.needs_own_env = bool(self.wrappers) or hasattr(model.policy, "lstm_actor")

    @property
    def notes(self) -> list[str]:
        model, notes = self._model, []
        # SB3 keeps unscaled observations for any off-policy model, and under VecNormalize.
        is_unsure = model._last_obs is None and model._last_original_obs is not None
        if is_unsure and self._scaler is None and isinstance(model.observation_space, spaces.Box):
            notes += [
                f"It may have been trained under VecNormalize, and scored without: {_SCALER}."
            ]
        if not self.env.arguments:
            notes += ["The model has no env. Check mask_undo, and give any wrappers in env=."]
        return notes

    def as_policy(self, config: EnvConfig) -> Callable[..., Any]:
        """For the fast batch: a function `(observations, masks) -> actions`."""
        scaler, turns = self._scaler, self._require_fit(config.observer.space())

        def policy(seen: Any, masks: Any) -> Any:
            seen = seen.transpose(0, 3, 1, 2) if turns else seen
            # This does not update the statistics.
            return self._predict(seen if scaler is None else scaler.normalize_obs(seen), masks)[0]

        return policy

    def games(self, puzzle: SlidePuzzleEnv, seed: int) -> Games:
        if not self._stack:
            games = Games(self.env, puzzle, self._predict, seed)
        else:  # such a wrapper keeps a state for each of its envs, so it needs as many again
            width = 1 if self._model.get_env() is None else self._model.get_env().num_envs
            games = Games(
                self.env, puzzle, self._predict, seed, width, env_copies.under(self._stack)
            )
        self._require_fit(games.vec_envs[0].observation_space)
        return games

    def _own_env(self, make_env: Any) -> OwnEnv:
        """The env of `make_env`, or else the model's. Its arguments are empty if it has none."""
        model, env, own = self._model, self._model.get_env(), OwnEnv(self._stored)
        # Processes that have been closed cannot be asked.
        if env and not getattr(env.unwrapped, "closed", False) and env.has_attr("mask_undo"):
            with contextlib.nullcontext() if make_env is None else contextlib.suppress(ValueError):
                own = env_copies.first_env(env.unwrapped)
        steps = model.num_timesteps / model.n_envs
        trained_with = own.scalers if self._has_trained_here else ()
        if make_env is not None:
            starts = {key: own.arguments.get(key) for key in wrapped.OF_TRAINING}
            own = wrapped.made_by(make_env, env_copies.RECORDERS)
            own.arguments.update(starts)
        if trained_with and len(trained_with) == len(own.scalers):
            own, steps = replace(own, scalers=trained_with), min(steps, 1)
        wrapped.require_statistics(own, steps)
        return own

    def _require_fit(self, space: Any) -> bool:
        """Refuse what the model did not see in training. Returns whether channels must go first."""
        model, wanted, sides = self._model, self._model.observation_space, space.shape or ()
        scales = self._scaler is not None and self._scaler.norm_obs
        channels_first = len(sides) == 3 and wanted.shape == sides[2:] + sides[:2]
        if not (space == wanted or channels_first or (scales and wanted.shape == sides)):
            raise ValueError(
                f"the model was not made for these observations, of shape {sides}: give its env's "
                "arguments as env_kwargs, or a function that makes its env as env=. Under "
                "VecNormalize give vec_normalize= too, and under VecFrameStack load it with its env"
            )
        is_last = scales and self._stack[-1] is self._scaler
        misfits = is_last and self._scaler.observation_space.shape != wanted.shape
        if misfits or (scales and not self._was_trained_with(self._scaler)):
            raise ValueError(f"these VecNormalize statistics are not the model's own: {_SCALER}")
        last = None if model._last_original_obs is None else model._last_obs
        was_scaled = last is not None and wrapped.rows(last)[0] not in wanted
        # A wrapper of the user's own may also leave the bounds of its space.
        if was_scaled and not scales and not (self._has_trained_here and self.env.names):
            raise ValueError(f"the model was trained under VecNormalize: {_SCALER}")
        return channels_first

    def _was_trained_with(self, scaler: Any) -> bool:
        """Whether it has seen all the model's steps, or last gave what the model last saw."""
        model, last, parts = self._model, vars(scaler).get("old_obs"), scaler.obs_rms
        parts = parts.values() if isinstance(parts, dict) else [parts]
        if all(part.count >= model.num_timesteps for part in parts):
            return True
        # Under further wrappers, the model does not see what it gave.
        is_in_use = self._has_trained_here and scaler in _vec_wrappers(model.get_env())[:-1]
        return last is not None and (  # a new one has none
            is_in_use or data_equivalence(scaler.normalize_obs(last), model._last_obs)
        )


def _vec_wrappers(env: Any) -> list[Any]:
    """Those that may bear on play, from the inside out."""
    if not isinstance(env, vec_env.VecEnvWrapper):
        return []
    return _vec_wrappers(env.venv) + ([] if type(env) in _RECORDERS else [env])


def _predictor(model: Any, noise: Noise | None) -> Callable[..., Any]:
    """The model as `(observations, masks, state) -> (actions, state)`."""
    takes_masks = "action_masks" in inspect.signature(model.predict).parameters
    head: Any = getattr(model.policy, "action_net", None)
    if noise and not (head and isinstance(model.action_space, spaces.Discrete)):
        raise ValueError(f"temperature needs move probabilities: a {type(model).__name__} has none")

    def predict(seen: Any, masks: Any, state: Any = None) -> Any:
        options = {"action_masks": masks} if takes_masks else {}
        with contextlib.ExitStack() as hooks:
            if noise:  # SB3's own sampling has no temperature, and draws from training's generator
                blur = head.register_forward_hook(lambda _, __, z: z + z.new_tensor(noise(z.shape)))
                hooks.enter_context(blur)
            return model.predict(seen, state, deterministic=True, **options)

    return predict


def _load(given: Any) -> Any:
    scaler, allowed = given, "a VecNormalize, or the file that its save method wrote"
    if isinstance(given, str | os.PathLike):
        data = as_path(given).read_bytes()
        with contextlib.suppress(Exception):  # a damaged pickle can raise anything
            scaler = pickle.loads(data)  # `VecNormalize.load` would need an env
    if not isinstance(scaler, VecNormalize):
        raise refuse("vec_normalize", allowed, given)
    return scaler
