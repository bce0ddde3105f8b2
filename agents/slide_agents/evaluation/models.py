"""An SB3 model as a policy, in the env that it was trained in. Importing this loads torch."""

import contextlib
import inspect
import os
import pickle
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, ObservationWrapper, spaces
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

from slide_agents.search.greedy import Noise
from slide_env._utils.checks import refuse
from slide_env._utils.files import as_path
from slide_env.env.arguments import PICTURES
from slide_env.env.config import EnvConfig
from slide_env.rules import shape_name

_SETTINGS = ("observation", *PICTURES, "mask_undo", "max_steps", "scramble_depth", "start_boards")
# These wrappers change neither what a model sees nor what it does, or this module allows for them.
_KNOWN = {
    *("Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics"),
    *("RecordVideo", "FlattenObservation", "Oracle", "NormalizeReward", "TransformReward"),
    *("VecMonitor", "VecCheckNan", "VecVideoRecorder", "VecNormalize", "VecTransposeImage"),
}
_OWN_CODE = "play it in your own policy= function, or in a solver= function if it keeps a state"
_SCALER = "for scaled observations, give its own wrapper or that wrapper's file as vec_normalize="


def trained_in(model: Any) -> dict[str, Any]:
    """The arguments of the model's env, which are empty if it cannot say."""
    if (env := _open_env(model)) is not None:
        [config] = env.get_attr("config", [0])
        if not isinstance(config, EnvConfig):  # a wrapper has its own use for the name
            config = env.get_attr("unwrapped", [0])[0].config
        own = {name: getattr(config, name) for name in _SETTINGS}
        if env.has_attr("_max_episode_steps"):  # the limit of gym.make's own wrapper
            own["max_steps"] = min(own["max_steps"], env.get_attr("_max_episode_steps", [0])[0])
        return own | {"size": config.shape, "goal": config.goal.board}
    stored = model.policy_kwargs.get("features_extractor_kwargs") or {}
    return dict(stored["blueprint"]["env_kwargs"]) if "blueprint" in stored else {}  # from `train`


def check_wrappers(model: Any, vec_normalize: Any) -> list[str]:
    """Scoring leaves wrappers out. Refuse those on observations or actions, and note the rest."""
    names, env, puzzle = [], model.get_env(), _open_env(model)
    while isinstance(env, VecEnvWrapper):
        names.append(type(env).__name__)
        env = env.venv
    changes = False
    if puzzle is not None and puzzle.has_attr("__str__"):  # a batched env has no wrappers inside
        # An env in a worker process can be asked only for its text: <Outer<Inner<SlidePuzzleEnv>>>
        names += re.findall(r"<(?!SlidePuzzle)(\w+)", puzzle.env_method("__str__", indices=[0])[0])
        changes = any(puzzle.env_is_wrapped(k, [0])[0] for k in (ObservationWrapper, ActionWrapper))
    unknown = ", ".join(name for name in names if name not in _KNOWN)
    if unknown and (changes or "Stack" in unknown):
        raise ValueError(
            f"the model's env is wrapped in {unknown}, which changes what it sees or does: "
            f"{_OWN_CODE}"
        )
    notes = [f"It was trained under {unknown}, and scored without that."] if unknown else []
    # Given a new env, SB3 drops the last observations, which show whether they were scaled.
    # It keeps unscaled ones for any off-policy model, and for any other under VecNormalize.
    is_unsure = model._last_obs is None and model._last_original_obs is not None
    is_unscaled = vec_normalize is None and model.get_vec_normalize_env() is None
    if is_unsure and is_unscaled and isinstance(model.observation_space, spaces.Box):
        notes.append(f"It may have been trained under VecNormalize, and scored without: {_SCALER}.")
    return notes


def as_policy(model: Any, vec_normalize: Any, noise: Any, config: EnvConfig) -> Callable[..., Any]:
    """The model as a function `(observations, masks) -> actions`."""
    if hasattr(model.policy, "lstm_actor"):
        raise ValueError("a recurrent model needs its state kept: wrap it in a solver= function")
    scaler = model.get_vec_normalize_env() if vec_normalize is None else _load(vec_normalize)
    scales = scaler is not None and scaler.norm_obs
    space, wanted = config.observer.space(), model.observation_space
    sides = space.shape or ()
    channels_first = len(sides) == 3 and wanted.shape == (sides[2], *sides[:2])  # as SB3 puts them
    flattens = space != wanted == spaces.flatten_space(space)
    if not (space == wanted or channels_first or flattens or (scales and wanted.shape == sides)):
        raise ValueError(
            f"the model was not made for the {config.observation!r} observations of a "
            f"{shape_name(config.shape)} env: give the env's arguments as env_kwargs. Under "
            f"VecNormalize give vec_normalize= too, and under another wrapper {_OWN_CODE}"
        )
    if scales and not _was_trained_with(model, scaler):
        raise ValueError(f"these VecNormalize statistics are not the model's own: {_SCALER}")
    if not scales and model._last_obs is not None and model._last_obs[0] not in wanted:
        raise ValueError(f"the model was trained under VecNormalize: {_SCALER}")
    predict = predictor(model, noise)

    def policy(seen: Any, masks: Any) -> Any:
        if flattens:
            seen = np.array([spaces.flatten(space, each) for each in seen])
        if scales:  # this does not update the statistics
            seen = scaler.normalize_obs(seen.transpose(0, 3, 1, 2) if channels_first else seen)
        return predict(seen, masks)[0]

    return policy


def predictor(model: Any, noise: Noise | None) -> Callable[..., Any]:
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


def _was_trained_with(model: Any, scaler: Any) -> bool:
    """Whether it has seen all the model's steps, or last gave what the model last saw."""
    last = vars(scaler).get("old_obs")  # a new one has none
    return scaler.observation_space.shape == model.observation_space.shape and (
        scaler.obs_rms.count >= model.num_timesteps
        or (last is not None and np.array_equal(scaler.normalize_obs(last), model._last_obs))
    )


def _open_env(model: Any) -> Any:
    """The model's env, if it is a puzzle that can still be asked. Closed processes cannot."""
    env = model.get_env()
    is_open = env is not None and not getattr(env.unwrapped, "closed", False)
    return env if is_open and env.has_attr("mask_undo") else None


def _load(given: Any) -> Any:
    scaler, allowed = given, "a VecNormalize, or the file that its save method wrote"
    if isinstance(given, str | os.PathLike):
        data = as_path(given).read_bytes()
        with contextlib.suppress(Exception):  # a damaged pickle can raise anything
            scaler = pickle.loads(data)  # `VecNormalize.load` would need an env
    if not isinstance(scaler, VecNormalize):
        raise refuse("vec_normalize", allowed, given)
    return scaler
