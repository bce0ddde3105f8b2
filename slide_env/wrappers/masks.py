"""The action mask as a part of the observation."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import DTypeLike, NDArray

from slide_env._utils.checks import refuse
from slide_env.env.attributes import IndependentCopies
from slide_env.wrappers.base import puzzle_in


class MaskKeys(IndependentCopies):
    """What the single and the vector wrapper share."""

    def _set_keys(self, observation_key: str, mask_key: str, dtype: DTypeLike) -> None:
        if not isinstance(observation_key, str):
            raise refuse("observation_key", "a string", observation_key)
        if not isinstance(mask_key, str) or mask_key == observation_key:
            raise refuse("mask_key", "a string other than observation_key", mask_key)
        self._observation_key, self._mask_key = observation_key, mask_key
        self._dtype = _as_dtype(dtype)

    def _space(self, inner: spaces.Space[Any]) -> spaces.Dict:
        mask = spaces.Box(0, 1, (4,), self._dtype.type)
        return spaces.Dict({self._observation_key: inner, self._mask_key: mask})

    def _with_mask(self, observation: Any, mask: NDArray[Any]) -> dict[str, Any]:
        return {self._observation_key: observation, self._mask_key: mask.astype(self._dtype)}


class MaskInObservation(MaskKeys, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Observations become `{observation_key: observation, mask_key: the four allowed actions}`.

    RLlib wants `observation_key="observations"` and `dtype=np.float32`; TorchRL wants
    `dtype=bool`; Tianshou wants the keys `"obs"` and `"mask"`.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        observation_key: str = "observation",
        mask_key: str = "action_mask",
        dtype: DTypeLike = np.int8,
    ) -> None:
        puzzle_in(env, "MaskInObservation")
        self._set_keys(observation_key, mask_key, dtype)
        # The dtype goes by name, so that the env's spec can be written as JSON.
        RecordConstructorArgs.__init__(
            self, observation_key=observation_key, mask_key=mask_key, dtype=self._dtype.name
        )
        super().__init__(env)
        self.observation_space = self._space(env.observation_space)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._with_mask(observation, info["action_mask"]), info

    def step(self, action: Any) -> tuple[dict[str, Any], SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation = self._with_mask(observation, info["action_mask"])
        return observation, reward, terminated, truncated, info


def _as_dtype(value: DTypeLike) -> np.dtype[Any]:
    try:
        if value is not None and np.dtype(value).kind in "biuf":
            return np.dtype(value)
    except (TypeError, ValueError):
        pass
    raise refuse("dtype", "a NumPy bool, integer or float type", value)
