"""Boards at an exact distance: the listed pools, and the boards that are made afresh."""

import json
import zlib

import numpy as np
import pytest
from reference import reference_file

from slide_env import rules, sample_boards
from slide_env.env import SlidePuzzleEnv
from slide_env.goals import as_goal
from slide_env.solver import distances
from slide_env.solver.exact import exact_pools, fresh_boards, listed_depth

# Seeded episodes depend on these checksums, so a change here is a new version of the envs.
LISTED = {
    (2, 2): (6, 0x0AF882CF),
    (3, 2): (21, 0x4F719C58),
    (3, 3): (31, 0xAB8A26F5),
    (3, 4): (20, 0xC336DCA9),
    (2, 6): (20, 0x06F6B294),
    (4, 4): (20, 0xA9D523C3),
    (2, 7): (20, 0x73F6A28E),
}
FRESH = {
    (3, 4): ([21, 30, 31, 46], 0xE484D131),
    (6, 2): ([21, 30, 31, 66], 0x68504285),
    (4, 4): ([21, 40, 41, 60], 0x7FFFAD58),
    (2, 7): ([21, 30], 0xE4085B60),
    (5, 5): ([1, 2, 17, 30], 0x7D6D258D),
    (15, 15): ([1, 30], 0x3E310D48),
}


def seeds(count):
    return np.arange(count, dtype=np.uint64)


@pytest.mark.parametrize("shape", LISTED, ids=rules.shape_name)
def test_the_pools_never_change_and_hold_boards_at_their_depth(shape):
    deepest, checksum = LISTED[shape]
    assert listed_depth(as_goal(None, shape)) == deepest
    tiles, offsets = exact_pools(as_goal(None, shape), 1, deepest)
    assert zlib.crc32(tiles, zlib.crc32(offsets.astype("<i8"))) == checksum
    rows = np.linspace(offsets[:-1], offsets[1:] - 1, 4).astype(int)
    found = distances(tiles[rows.ravel()], shape).reshape(rows.shape)
    assert (found == np.arange(1, deepest + 1)).all()


@pytest.mark.parametrize("size", ["3x3", "3x4", "4x4"])
def test_the_pools_hold_every_board(size):
    counts = json.loads(reference_file("depth_counts.json").read_text())["boards"][size]["counts"]
    goal = as_goal(None, rules.parse_shape(size))
    assert np.diff(exact_pools(goal, 1, 20)[1]).tolist() == counts[1:21]


@pytest.mark.parametrize(("low", "high"), [(1, 1), (3, 3), (18, 20)])
def test_a_pool_does_not_depend_on_the_range(low, high):
    everything, starts = exact_pools(as_goal(None, (3, 4)), 1, 20)
    tiles, offsets = exact_pools(as_goal(None, (3, 4)), low, high)
    assert np.array_equal(tiles, everything[starts[low - 1] : starts[high]])
    assert np.array_equal(offsets, starts[low - 1 : high + 1] - starts[low - 1])
    assert not tiles.flags.writeable


@pytest.mark.parametrize("shape", FRESH, ids=rules.shape_name)
def test_fresh_boards_never_change_and_are_at_their_depth(shape):
    depths, checksum = FRESH[shape]
    tiles = fresh_boards(as_goal(None, shape), np.array(depths), seeds(len(depths)))
    assert distances(tiles, shape).tolist() == depths
    assert zlib.crc32(tiles) == checksum


@pytest.mark.parametrize(
    ("shape", "goal", "depths"), [((3, 4), "spiral", [25, 35]), ((5, 5), "blank-first", [3, 20])]
)
def test_a_fresh_board_depends_on_its_own_depth_and_seed_alone(shape, goal, depths):
    goal, depths, given = as_goal(goal, shape), np.tile(depths, 5), seeds(10)
    tiles = fresh_boards(goal, depths, given)
    assert (given == seeds(10)).all()
    assert (distances(tiles, shape, goal=goal) == depths).all()
    for row in range(10):
        assert (fresh_boards(goal, depths[[row]], given[[row]]) == tiles[row]).all()


def test_deep_fresh_boards_are_drawn_evenly():
    goal = as_goal(None, (3, 4))
    drawn = np.array([board.tiles for board in sample_boards((3, 4), 4000, seed=0)])
    even = goal.manhattan(drawn[distances(drawn, (3, 4)) == 34])
    fresh = goal.manhattan(fresh_boards(goal, np.full(600, 34), seeds(600)))
    assert fresh.mean() == pytest.approx(even.mean(), abs=0.6)  # about 3 standard errors


@pytest.mark.parametrize(("depth", "most"), [((0, 5), "100,000"), ((5, 4), "100,000"), (61, "60")])
def test_a_depth_that_is_not_offered_is_refused_with_the_range(depth, most):
    with pytest.raises(ValueError, match=f"from 1 to {most}"):
        SlidePuzzleEnv(size=4, scramble_depth=depth, exact_depth=True)
