"""SplitMix64, the stream behind every seeded episode. NumPy does not promise stable streams.

Python, NumPy and the kernels all call `mix`. Changing it changes the ids' episodes.
"""

import secrets
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import is_whole, refuse

MASK = (1 << 64) - 1
STRIDE = 0x9E3779B97F4A7C15
_Bits = TypeVar("_Bits", bound=Any)


class SplitMix64:
    def __init__(self, seed: int) -> None:
        self.state = seed & MASK

    def next(self) -> int:
        self.state = (self.state + STRIDE) & MASK
        return mix(self.state)

    def below(self, count: int) -> int:
        """A number in `range(count)`, even to within `count / 2**32`."""
        self.state = (self.state + STRIDE) & MASK
        return ((mix(self.state) >> 32) * count) >> 32

    def many(self, draws: int) -> NDArray[np.uint64]:
        """What `draws` calls of `next` give. The state is a counter, so NumPy can mix them all."""
        states = np.arange(1, draws + 1, dtype=np.uint64) * STRIDE + self.state
        self.state = (self.state + draws * STRIDE) & MASK
        return mix(states)

    def many_below(self, count: Any, draws: int) -> NDArray[np.uint64]:
        """What `draws` calls of `below` give. `count` may be an array with one for each."""
        return np.asarray(((self.many(draws) >> 32) * count) >> 32)


def mix(z: _Bits) -> _Bits:
    """Scramble a Python int, a kernel's uint64, or each element of a uint64 array."""
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & MASK
    z ^= z >> 31
    return z


def env_seeds(seed: int, count: int) -> NDArray[np.uint64]:
    """The seed of each env of a batch. Env 0 takes `seed` itself, as a single env would.

    The others are hashed. With `seed + i`, two seeds would share most of their envs. With a
    multiple of the stride added, all the envs would draw the same numbers, a few steps apart.
    """
    seeds = SplitMix64(mix(seed & MASK) - STRIDE).many(count)
    seeds[0] = seed & MASK
    return seeds


def seed_streams(streams: NDArray[np.uint64], seed: Any, envs: NDArray[np.intp]) -> None:
    """Seed the streams of `envs`, from one seed or from a list of all. None changes nothing."""
    if is_whole(seed):
        streams[envs] = env_seeds(int(seed), len(streams))[envs]
    elif seed is not None:
        seeded = [env for env in envs.tolist() if seed[env] is not None]
        streams[seeded] = [int(seed[env]) & MASK for env in seeded]


def next_of_each(streams: NDArray[np.uint64], envs: NDArray[np.intp]) -> NDArray[np.uint64]:
    """`SplitMix64.next` for each stream of `envs`."""
    streams[envs] += np.uint64(STRIDE)
    return np.asarray(mix(streams[envs]))


def permutations(streams: NDArray[np.uint64], envs: NDArray[np.intp], size: int) -> NDArray[Any]:
    """A shuffled `range(size)` from each stream of `envs`.

    They are drawn half a period away, so they are independent of the episodes under the same seed.
    """
    states = streams[envs, None] + np.arange(1, size + 1, dtype=np.uint64) * STRIDE
    streams[envs] = states[:, -1]
    return np.argsort(mix(states ^ np.uint64(1 << 63)), axis=1)


def as_stream(rng: object, name: str = "rng") -> SplitMix64:
    """A stream from a seed, from one draw of a NumPy `Generator`, or from the system."""
    if rng is None:
        return SplitMix64(secrets.randbits(64))
    if isinstance(rng, np.random.Generator):
        return SplitMix64(int(rng.integers(1 << 63)))
    if not is_whole(rng) or rng < 0:
        raise refuse(name, "a whole number of at least 0, a numpy Generator or None", rng)
    return SplitMix64(int(rng))
