"""An SB3 model as a policy, in the env that it was trained in. Importing this loads torch."""

import inspect
import os
import pickle
from abc import ABC
from collections.abc import Callable
from typing import Any

from gymnasium import RewardWrapper, Wrapper
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

from slide_env._utils.checks import refuse
from slide_env._utils.paths import as_path
from slide_env.env.config import EnvConfig
from slide_env.rules import BLANK_LAST, shape_name

_SETTINGS = ("size", "goal", "observation", "image", "image_size", "mask_undo", "max_steps")
_STARTS = ("scramble_depth", "start_boards")
# These wrappers change neither what a model sees nor what it does, or this module allows for them.
_KNOWN = {
    *("Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics"),
    *("RecordVideo", "FlattenObservation", "Oracle", "NormalizeReward"),
    *("VecMonitor", "VecCheckNan", "VecVideoRecorder", "VecNormalize", "VecTransposeImage"),
}
_OWN_CODE = "play it in your own policy= function, or in a solver= function if it keeps a state"


class _UnknownWrapper(ABC):  # noqa: B024
    """Matches any wrapper that may change observations or actions, also in a worker process."""

    @classmethod
    def __subclasshook__(cls, wrapper: Any) -> bool:
        plain = (
            wrapper.step in (Wrapper.step, RewardWrapper.step) and wrapper.reset is Wrapper.reset
        )
        return not plain and wrapper.__name__ not in _KNOWN


def trained_in(model: Any) -> tuple[dict[str, Any], list[str]]:
    """The arguments of the model's env, which are empty if it cannot say, and any notes."""
    if (env := _open_env(model)) is not None:
        own = {name: env.get_attr(name, [0])[0] for name in _SETTINGS + _STARTS}
        if env.has_attr("_max_episode_steps"):  # the limit of gym.make's own wrapper
            own["max_steps"] = min(own["max_steps"], env.get_attr("_max_episode_steps", [0])[0])
        note = "It was given the env's own masks, and not those of its ActionMasker."
        return own, [note] if env.env_is_wrapped(ActionMasker, [0])[0] else []
    stored = model.policy_kwargs.get("features_extractor_kwargs") or {}
    if "blueprint" in stored:  # a model from `train` remembers its env
        return {"goal": BLANK_LAST, **stored["blueprint"]["env_kwargs"]}, []
    return {}, ["The model has no env. The score is right only if no wrapper changed what it saw."]


def refuse_wrappers(model: Any, vec_normalize: Any) -> None:
    """Raise `ValueError` if the model was trained under a wrapper that scoring would leave out."""
    names, env = [], model.get_env()
    while isinstance(env, VecEnvWrapper):
        if type(env).__name__ not in _KNOWN:
            names.append(type(env).__name__)
        env = env.venv
    if _open_env(model) is not None and env.env_is_wrapped(_UnknownWrapper, [0])[0]:
        names.append(env.env_method("__str__", indices=[0])[0])
    # SB3 sets this attribute of an on-policy model only under VecNormalize.
    had_scaler = isinstance(model, OnPolicyAlgorithm) and model._last_original_obs is not None
    if had_scaler and vec_normalize is None and model.get_vec_normalize_env() is None:
        raise ValueError(
            "the model was trained under VecNormalize. For scaled observations, give that wrapper "
            "or its file as vec_normalize=. If it scaled only rewards, give ignore_wrappers=True"
        )
    if names:
        raise ValueError(
            f"the model's env is wrapped in {', '.join(names)}. If that changes what it sees or "
            f"does, {_OWN_CODE}. If it changes only rewards or starts, give ignore_wrappers=True"
        )


def as_policy(model: Any, vec_normalize: Any, config: EnvConfig) -> Callable[..., Any]:
    """The model as a function `(observations, masks) -> actions`."""
    if hasattr(model.policy, "lstm_actor"):
        raise ValueError("a recurrent model needs its state kept: wrap it in a solver= function")
    scaler = model.get_vec_normalize_env() if vec_normalize is None else _load(vec_normalize)
    scales = scaler is not None and scaler.norm_obs
    space, wanted = config.observer.space(), model.observation_space
    sides = space.shape or ()
    channels_first = len(sides) == 3 and wanted.shape == (sides[2], *sides[:2])  # as SB3 puts them
    if not (space == wanted or channels_first or (scales and wanted.shape == sides)):
        raise ValueError(
            f"the model was not made for the {config.observation!r} observations of a "
            f"{shape_name(config.shape)} env: give the env's arguments as env_kwargs. Under "
            f"VecNormalize give vec_normalize= too, and under another wrapper {_OWN_CODE}"
        )
    if scales and scaler.observation_space.shape != wanted.shape:
        raise ValueError("the VecNormalize statistics are for other observations than the model's")
    takes_masks = "action_masks" in inspect.signature(model.predict).parameters

    def policy(seen: Any, masks: Any) -> Any:
        if scales:  # this does not update the statistics
            seen = scaler.normalize_obs(seen.transpose(0, 3, 1, 2) if channels_first else seen)
        options = {"action_masks": masks} if takes_masks else {}
        return model.predict(seen, deterministic=True, **options)[0]

    return policy


def _open_env(model: Any) -> Any:
    """The model's env, if it is a puzzle that can still be asked. Closed processes cannot."""
    env = model.get_env()
    is_open = env is not None and not getattr(env.unwrapped, "closed", False)
    return env if is_open and env.has_attr("mask_undo") else None


def _load(given: Any) -> Any:
    scaler, allowed = given, "a VecNormalize, or the file that its save method wrote"
    if isinstance(given, str | os.PathLike):
        data = as_path(given).read_bytes()
        try:
            scaler = pickle.loads(data)  # `VecNormalize.load` would need an env
        except Exception as error:  # a damaged pickle can raise anything
            raise refuse("vec_normalize", allowed, given) from error
    if not isinstance(scaler, VecNormalize):
        raise refuse("vec_normalize", allowed, given)
    return scaler
