"""An SB3 model as a policy, in the env and under the wrappers that it was trained with."""

import inspect
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation.envs import arguments_of
from slide_env._utils.checks import refuse
from slide_env._utils.paths import as_path
from slide_env.env.config import EnvConfig
from slide_env.rules import BLANK_LAST, shape_name

# These change neither what a model sees nor what it does, or else they are allowed for here.
_HARMLESS = {
    *("Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics"),
    *("RecordVideo", "FlattenObservation", "Oracle", "NormalizeReward", "TransformReward"),
    *("VecMonitor", "VecCheckNan", "VecVideoRecorder", "VecNormalize", "VecTransposeImage"),
}
_OWN_CODE = "play it in your own policy= function, or in a solver= function if it keeps a state"


def is_model(agent: Any) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")  # importing it would load torch
    return base is not None and isinstance(agent, base.BaseAlgorithm)


def trained_in(model: Any) -> dict[str, Any] | None:
    """Its env's arguments. A loaded model has no env, and only one of ours remembers them."""
    if (env := _open_env(model)) is not None:
        arguments = arguments_of(config := env.get_attr("config", [0])[0])
        if env.has_attr("_max_episode_steps"):  # gym.make's own limit
            limit = env.get_attr("_max_episode_steps", [0])[0]
            arguments["max_steps"] = min(config.max_steps, limit)
        return arguments
    stored = model.policy_kwargs.get("features_extractor_kwargs") or {}
    if "blueprint" not in stored:
        return None
    return {"goal": BLANK_LAST, **stored["blueprint"]["env_kwargs"]}


def as_policy(
    model: Any, config: EnvConfig, vec_normalize: Any
) -> tuple[Callable[..., Any], list[str]]:
    """A function `(observations, masks) -> actions`, and the notes that go with its score."""
    if hasattr(model.policy, "lstm_actor"):
        raise ValueError("a recurrent model needs its state kept: wrap it in a solver= function")
    notes = _notes_on_wrappers(model)
    scaler = model.get_vec_normalize_env() if vec_normalize is None else _scaler(vec_normalize)
    space, wanted = config.observer.space(), model.observation_space
    sides = space.shape or ()
    turned = (sides[2], *sides[:2]) if len(sides) == 3 else ()  # SB3 puts the channels first
    scales = scaler is not None and scaler.norm_obs
    if not (space == wanted or wanted.shape == turned or (scales and wanted.shape == sides)):
        raise ValueError(
            f"the model was not made for the {config.observation!r} observations of a "
            f"{shape_name(config.shape)} env: give the env's arguments as env_kwargs. Under "
            f"VecNormalize give vec_normalize= too, and under another wrapper {_OWN_CODE}"
        )
    if scales and scaler.observation_space.shape != wanted.shape:
        raise ValueError("the VecNormalize statistics are for other observations than the model's")
    if scales:
        notes.append("Its observations were scaled by the VecNormalize statistics.")
    elif scaler is None:
        notes += _notes_on_lost_statistics(model, config)
    masked = "action_masks" in inspect.signature(model.predict).parameters

    def act(observations: NDArray[Any], masks: NDArray[np.bool_]) -> Any:
        if scales:  # which leaves the statistics as they are
            axes = None if wanted.shape == sides else (0, 3, 1, 2)
            observations = observations.transpose(axes) if axes else observations
            observations = scaler.normalize_obs(observations)
        options = {"action_masks": masks} if masked else {}
        return model.predict(observations, deterministic=True, **options)[0]

    return act, notes


def _open_env(model: Any) -> Any:
    """The model's env, if it is a puzzle that can still be asked: closed processes cannot."""
    env = model.get_env()
    if env is None or getattr(env.unwrapped, "closed", False) or not env.has_attr("config"):
        return None
    return env if isinstance(env.get_attr("config", [0])[0], EnvConfig) else None


def _wrappers(model: Any) -> Iterator[str]:
    env = model.get_env()
    while env is not None and env is not env.unwrapped:
        yield type(env).__name__
        env = env.venv
    if (
        env is not None and _open_env(model) and env.has_attr("__str__")
    ):  # a batched env has none inside
        yield from re.findall(r"<(\w+)", env.env_method("__str__", indices=[0])[0])


def _notes_on_wrappers(model: Any) -> list[str]:
    names = [n for n in _wrappers(model) if n not in _HARMLESS and not n.startswith("SlidePuzzle")]
    if not names:
        return []
    env, kinds = _open_env(model), (gymnasium.ObservationWrapper, gymnasium.ActionWrapper)
    changes = env is not None and any(env.env_is_wrapped(kind, [0])[0] for kind in kinds)
    if changes or any("Stack" in name for name in names):
        raise ValueError(
            f"the model's env is wrapped in {', '.join(names)}, which changes what it sees or "
            f"does: {_OWN_CODE}"
        )
    return [f"It was trained under {', '.join(names)}, and scored without that."]


def _notes_on_lost_statistics(model: Any, config: EnvConfig) -> list[str]:
    """A saved model keeps its last observations, unless it is loaded with an env."""
    from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

    last, how = model._last_obs, "give its VecNormalize, or the file of it, as vec_normalize="
    if config.observation == "onehot" and last is not None and not np.isin(last, (0, 1)).all():
        raise ValueError(f"the model was trained on scaled observations: {how}")
    if last is None and isinstance(model, OnPolicyAlgorithm):
        scaled = model._last_original_obs is not None
        return [f"It was trained under VecNormalize, and scored without: {how}."] * scaled
    return []


def _scaler(given: Any) -> Any:
    from stable_baselines3.common.vec_env import VecNormalize

    scaler, allowed = given, "a VecNormalize, or the file that its save method wrote"
    if isinstance(given, str | os.PathLike):
        with as_path(given).open("rb") as file:
            try:
                scaler = pickle.load(file)  # `VecNormalize.load` would need an env
            except Exception as error:  # a damaged pickle can raise anything
                raise refuse("vec_normalize", allowed, os.fspath(given)) from error
    if not isinstance(scaler, VecNormalize):
        raise refuse("vec_normalize", allowed, given)
    return scaler
