import json
import zlib
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from reference import reference_file

from slide_env import distance, rules
from slide_env.goals import as_goal
from slide_env.solver import cache, distances, exact
from slide_env.solver.exact import check_exact_depth, exact_pools

# Each size's deepest pool, and a checksum of all its pools. Seeded episodes depend on them, so a
# change here is a new version of the ids.
SERVED = {
    (2, 2): (6, 0x0AF882CF),
    (3, 2): (21, 0x4F719C58),
    (3, 3): (31, 0xAB8A26F5),
    (3, 4): (46, 0xDCC001E5),
    (2, 6): (66, 0x3598F482),
    (4, 4): (60, 0xC600F8BE),
    (2, 7): (30, 0x64B75162),
    (5, 5): (30, 0xE4F91EA3),
}
each_size = pytest.mark.parametrize("shape", SERVED, ids=rules.shape_name)


def make(size, depth):
    return gym.make("SlidePuzzle-v0", size=size, scramble_depth=depth, exact_depth=True)


@each_size
def test_the_pools_never_change(shape):
    deepest, checksum = SERVED[shape]
    tiles, offsets = exact_pools(shape, 1, deepest)
    assert zlib.crc32(tiles, zlib.crc32(offsets.astype("<i8"))) == checksum


@each_size
def test_every_pool_holds_boards_at_its_depth(shape):
    deepest = SERVED[shape][0]
    tiles, offsets = exact_pools(shape, 1, deepest)
    assert (offsets[0], offsets[-1]) == (0, len(tiles))
    assert (np.diff(offsets) > 0).all()
    rows = np.linspace(offsets[:-1], offsets[1:] - 1, 4).astype(int)
    found = distances(tiles[rows.ravel()], shape).reshape(rows.shape)
    assert (found == np.arange(1, deepest + 1)).all()


@pytest.mark.parametrize("size", ["3x3", "3x4", "4x4"])
def test_shallow_pools_hold_every_board(size):
    counts = json.loads(reference_file("depth_counts.json").read_text())["boards"][size]["counts"]
    assert np.diff(exact_pools(rules.parse_shape(size), 1, 20)[1]).tolist() == counts[1:21]


@pytest.mark.parametrize(("low", "high"), [(3, 3), (18, 20), (20, 21), (21, 21), (19, 46)])
def test_a_pool_does_not_depend_on_the_range(low, high):
    everything, starts = exact_pools((3, 4), 1, 46)
    tiles, offsets = exact_pools((3, 4), low, high)
    assert np.array_equal(tiles, everything[starts[low - 1] : starts[high]])
    assert np.array_equal(offsets, starts[low - 1 : high + 1] - starts[low - 1])
    assert not tiles.flags.writeable


@pytest.mark.parametrize(
    ("make_pools", "shape", "depths"),
    [(exact._descents, (2, 6), range(64, 67)), (exact._walks, (5, 5), range(10, 13))],
)
def test_building_a_pool_again_gives_the_cached_one(make_pools, shape, depths):
    cached, _ = exact_pools(shape, depths[0], depths[-1])
    assert np.array_equal(np.concatenate(make_pools(as_goal(None, shape), depths)), cached)


@each_size
def test_a_depth_beyond_the_pools_is_refused_with_the_range(shape):
    deepest = SERVED[shape][0]
    check_exact_depth(shape, 1, deepest)
    for depth in (deepest + 1, (1, deepest + 1)):
        with pytest.raises(ValueError, match=f"from 1 to {deepest}, not"):
            make(shape, depth)


def test_a_refusal_builds_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SLIDE_ENV_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_loaded", {})
    for low, high in [(0, 5), (5, 4), (1, 61), (1.0, 2)]:
        with pytest.raises(ValueError, match="from 1 to 60"):
            exact_pools(4, low, high)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("size", "depth"), [(2, 6), (3, 31), (3, (1, 31)), (4, 60), (4, (15, 45))])
def test_single_and_vector_envs_start_at_that_distance(size, depth):
    arguments = {"size": size, "scramble_depth": depth, "exact_depth": True}
    boards, infos = gym.make_vec("SlidePuzzle-v0", 6, **arguments).reset(seed=7)
    env = make(size, depth)
    low, high = np.broadcast_to(depth, 2)
    for index, board in enumerate(boards):
        observation, info = env.reset(seed=7 + index)
        assert np.array_equal(observation, board)
        assert low <= distance(board) <= high
        assert distance(board) == info["scramble_depth"] == infos["scramble_depth"][index]


def test_boards_are_drawn_evenly():
    envs = gym.make_vec("SlidePuzzle-v0", 39_000, scramble_depth=6, exact_depth=True)
    counts = Counter(map(bytes, envs.reset(seed=0)[0]))
    assert len(counts) == 39
    assert 860 < min(counts.values()) <= max(counts.values()) < 1140  # 4.5 standard deviations


def test_a_new_depth_is_exact_too():
    env = make(3, 5)
    assert distance(env.reset(seed=0, options={"scramble_depth": 28})[0]) == 28
    env.unwrapped.set_scramble_depth(30)
    assert distance(env.reset()[0]) == 30
    with pytest.raises(ValueError, match="from 1 to 31"):
        env.unwrapped.set_scramble_depth(32)
