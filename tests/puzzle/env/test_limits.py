import re
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

from slide_env._utils import checks


@pytest.fixture
def traced():
    gym.make_vec("SlidePuzzle-v0", 1).reset()  # so that loading numba is not counted
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("count", "arguments", "cause"),
    [
        (10**12, {}, r"num_envs=1,000,000,000,000 needs about .* the limit here is \d"),
        (10**30, {}, "the limit here is"),
        (10**7, {"size": 15, "observation": "onehot"}, "the limit here is"),
        (10**5, {"scramble_depth": 100_000}, "would walk 10,000,000,000 moves.*the limit is"),
    ],
)
def test_a_batch_that_cannot_fit_is_refused_before_memory_is_taken(traced, count, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make_vec("SlidePuzzle-v0", count, **arguments)
    assert traced() < 4 << 20


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "arguments",
    [{"size": 2}, {"size": 15}, {"size": 5, "observation": "onehot"}, {"observation": "pixels"}],
    ids=str,
)
def test_the_limit_that_is_named_really_fits(traced, monkeypatch, mode, arguments):
    free = 16 << 20
    monkeypatch.setattr(checks, "free_memory", lambda: free)
    monkeypatch.setattr(checks, "_ALWAYS_FITS", 0)
    with pytest.raises(ValueError, match="the limit here is") as refusal:
        gym.make_vec("SlidePuzzle-v0", 10**9, **arguments)
    count = int(re.search(r"[\d,]+$", str(refusal.value))[0].replace(",", ""))
    tracemalloc.clear_traces()

    envs = gym.make_vec("SlidePuzzle-v0", count, autoreset_mode=mode, max_steps=1, **arguments)
    envs.reset(seed=0)
    for _ in range(3):
        _kept = envs.step(np.zeros(count, int))
    assert free / 4 < traced() <= free


def test_a_slow_scramble_is_refused_later_too():
    envs = gym.make_vec("SlidePuzzle-v0", 50_000, scramble_depth=1)
    with pytest.raises(ValueError, match="would walk"):
        envs.set_scramble_depth(100_000)
    with pytest.raises(ValueError, match="would walk"):
        envs.reset(options={"scramble_depth": 100_000})
    assert (envs.reset(seed=0)[1]["scramble_depth"] == 1).all()


def test_a_containers_limit_counts(monkeypatch, tmp_path):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(checks, "_CONTAINER_LIMITS", [tmp_path / "absent", limit])
    limit.write_text("max\n")
    assert checks.free_memory() > 1 << 20
    limit.write_text(f"{1 << 20}\n")
    assert checks.free_memory() < 1 << 20
