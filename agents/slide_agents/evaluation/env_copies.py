"""Copies of a model's envs, so that scoring leaves training as it was. Importing this loads SB3."""

import copy
import io
import pickle
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from slide_agents.evaluation import wrapped
from slide_env.env.config import EnvConfig

RECORDERS = {*wrapped.RECORDERS, Monitor}
# Copies only read these. A class that came back from a pickle would replace the user's methods.
_SHARED = type | EnvConfig | EnvSpec | nn.Module | BaseAlgorithm
_UNCOPIED = "the model's env cannot be copied ({}): give a function that makes it as env="


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Unlike `deepcopy`, it also copies an env that a wrapper's lambda refers to."""

    def __init__(self, env: Any, shares: Any = ()) -> None:
        super().__init__(file := io.BytesIO())
        self._shares, self.shared = shares, list[Any]()
        try:
            self.dump(env)
        except Exception as error:  # pickling a user's class can raise anything
            raise ValueError(_UNCOPIED.format(error)) from error
        self.data = file.getvalue()

    def persistent_id(self, part: Any) -> int | None:
        if not isinstance(part, self._shares):
            return None
        self.shared.append(part)
        return len(self.shared) - 1

    def reducer_override(self, part: Any) -> Any:
        if type(part) in RECORDERS:  # the test's games do not belong in training's files
            return itemgetter(0), ([part.env],)
        return super().reducer_override(part)


def copy_of(env: Any) -> Any:
    pickled = _Pickler(env, _SHARED)

    class Unpickler(pickle.Unpickler):
        persistent_load = pickled.shared.__getitem__

    return Unpickler(io.BytesIO(pickled.data)).load()


class _Sending(type):
    """A worker process shows its outermost wrapper only to `env_is_wrapped`'s `isinstance`."""

    def __instancecheck__(cls, env: Any) -> bool:
        try:
            env.sent = _Pickler(env).data
        except ValueError as error:  # raised here, it would end the worker
            env.sent = error
        return True


class _Sender(metaclass=_Sending):
    pass


def first_env(vec_env: Any) -> wrapped.OwnEnv:
    """The first env of a `VecEnv` that has no wrappers of its own."""
    if isinstance(vec_env, DummyVecEnv):
        env = vec_env.envs[0]
    elif vec_env.env_is_wrapped(_Sender, [0])[0]:
        [sent] = vec_env.get_attr("sent", [0])
        vec_env.env_method("__delattr__", "sent", indices=[0])
        if isinstance(sent, ValueError):
            raise sent
        env = pickle.loads(sent)
    else:
        return wrapped.OwnEnv(wrapped.arguments_of(vec_env.get_attr("config", [0])[0]))
    return wrapped.own_env(env, partial(copy_of, env), RECORDERS)


def under(stack: list[Any]) -> Callable[[list[Any]], Any]:
    """A function that puts envs under copies of these `VecEnv` wrappers, from the inside out."""

    def join(envs: list[Any]) -> Any:
        inner: Any = DummyVecEnv([partial(itemgetter(place), envs) for place in range(len(envs))])
        for wrapper in stack:
            if isinstance(wrapper, VecNormalize):
                twin = copy.deepcopy(wrapper)  # it leaves its env behind
                twin.set_venv(inner)
                twin.training = False
            else:
                twin, methods = object.__new__(type(wrapper)), wrapper.class_attributes
                in_place_of = {id(wrapper.venv): inner, id(methods): methods}
                vars(twin).update(copy.deepcopy(vars(wrapper), in_place_of))
            inner = twin
        return inner

    return join
