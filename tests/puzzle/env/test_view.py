"""`observation="view"`: what each entry holds, on every size and for every corner."""

import subprocess
import sys
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from slide_env import Board, scramble, wrappers
from slide_env.env import view
from slide_env.env.observers import ViewObserver
from slide_env.goals import as_goal

SHAPES = st.tuples(st.integers(2, 15), st.integers(2, 15))
BOARDS = st.builds(
    lambda shape, depth, seed: scramble(shape, depth, rng=seed)[0],
    SHAPES,
    st.sampled_from([1, 2, 9, 40, 300, 5000]),
    st.integers(0, 10**6),
)


def view_of(board, goal=None):
    return ViewObserver(as_goal(goal, board.shape)).many(np.array([board.tiles]))[0]


def named(board, goal=None):
    """Each entry by name: an arrow as (down, right) or None, and a count as a number."""
    numbers = np.rint((2 * view_of(board, goal)) ** 2).astype(int).tolist()
    ways = np.reshape(numbers[: 4 * len(view.ARROWS)], (4, -1)).T.tolist()
    arrows = [None if up and down else (down - up, right - left) for up, down, left, right in ways]
    return dict(zip(view.ARROWS + view.COUNTS, arrows + numbers[4 * len(arrows) :], strict=True))


def flipped(board, down, across):
    return Board(np.reshape(board.tiles, board.shape)[::down, ::across].tolist())


@given(BOARDS)
def test_it_holds_what_the_manual_says(board):
    rows, cols = board.shape
    at = {tile: divmod(cell, cols) for cell, tile in enumerate(board.tiles)}
    home = {tile: divmod((tile - 1) % (rows * cols), cols) for tile in at}
    misplaced = [at[tile] for tile in at if at[tile] != home[tile]]
    unsettled = {t for t in at if any(at[t][0] >= r and at[t][1] >= c for r, c in misplaced)}
    tiles = unsettled - {0}

    def arrow(start, end):
        return tuple(np.clip(np.subtract(end, start), -7, 7).tolist())

    seen = named(board)
    for part, places in (("tile", at), ("home", home)):
        ways = {places[tile]: arrow(at[tile], home[tile]) for tile in tiles}
        for _, down, right in (name for name in view.ARROWS if name[0] == part):
            assert seen[part, down, right] == ways.get((at[0][0] + down, at[0][1] + right))
    far = min(r for r, _ in misplaced), min(c for _, c in misplaced)
    assert seen["to home corner", 0, 0] == arrow(at[0], home[0])
    assert seen["to far corner", 0, 0] == arrow(at[0], far)
    assert (seen["lines", 1, 0], seen["lines", 0, 1]) == (rows - far[0], cols - far[1])
    assert seen["unsettled", 0, 0] == len(unsettled)

    lacking = sorted(t for t in tiles if home[t][0] == far[0] and at[t] != home[t])
    for number, tile in enumerate([*lacking, None, None, None][:3], 1):
        assert seen["to wanted", number, 0] == (tile and arrow(at[0], at[tile]))
        assert seen["its way", number, 0] == (tile and arrow(at[tile], home[tile]))

    # The tallies lose nothing of the Manhattan distance.
    ways = [seen[f"way {kind}", 0, 0] for kind in range(26)]
    depths = [seen[f"depth {kind}", 0, 0] for kind in range(28)]
    manhattan = sum(np.abs(np.subtract(at[tile], home[tile])).sum() for tile in tiles)
    assert sum(ways[:24]) == len(tiles)
    assert sum(n * (k // 3 + k % 3) for k, n in enumerate(ways[:24])) + sum(ways[24:]) == manhattan
    assert np.dot(depths, [0, 1, 2, 3, 4, 5, 1] * 4) == manhattan

    conflicts = 0
    for axis in (0, 1):
        own = [tile for tile in tiles if at[tile][axis] == home[tile][axis]]
        conflicts += sum(
            any(at[t][axis] == at[u][axis] and at[t] < at[u] and home[t] > home[u] for u in own)
            for t in own
        )
    assert seen["conflicts in far lines", 0, 0] + seen["conflicts in others", 0, 0] == conflicts

    for part, places in (("neighbours", at), ("neighbours at home", home)):
        signs = {places[tile]: np.sign(np.subtract(at[tile], home[tile])) + 1 for tile in tiles}
        kinds = Counter(
            9 * (one @ weights) + signs[other] @ weights
            for (row, col), one in signs.items()
            for other, weights in [((row - 1, col), (3, 1)), ((row, col - 1), (1, 3))]
            if other in signs
        )
        assert [seen[f"{part} {k}", 0, 0] for k in range(81)] == [kinds[k] for k in range(81)]


@given(BOARDS, st.sampled_from([1, -1]), st.sampled_from([1, -1]))
def test_it_is_in_the_boards_own_frame_for_every_corner(board, down, across):
    goal = flipped(Board.goal(board.shape), down, across)
    usual, seen = named(board), named(flipped(board, down, across), goal)
    for (part, row, col), arrow in list(usual.items())[: len(view.ARROWS)]:
        place = (row * down, col * across) if part in ("tile", "home") else (row, col)
        assert seen[part, *place] == (arrow and (arrow[0] * down, arrow[1] * across))
    order = view.turned(as_goal(goal, board.shape).to_standard.actions)
    assert (view_of(flipped(board, down, across), goal)[order] == view_of(board)).all()


@given(BOARDS)
def test_the_flip_on_the_diagonal_only_reorders_it(board):
    def transposed(one):
        return Board(np.reshape(one.tiles, one.shape).T.tolist())

    mirrored = view_of(transposed(board), transposed(Board.goal(board.shape)))
    assert (mirrored == view_of(board)[view.turned([2, 3, 0, 1])]).all()


def test_finished_rows_and_columns_are_hidden():
    small = scramble(4, 200, rng=1)[0]
    large = np.reshape(Board.goal(10).tiles, (10, 10))
    names = np.roll(large[6:, 6:].ravel(), 1)
    large[6:, 6:] = names[list(small.tiles)].reshape(4, 4)
    one, other = named(small), named(Board(large.tolist()))
    assert {name for name in one if one[name] != other[name]} == {("room", 1, 0), ("room", 0, 1)}


@pytest.mark.parametrize("size", [2, (2, 15), 7, 15])
def test_every_env_gives_the_same_view_in_one_space(size):
    arguments = {"size": size, "observation": "view", "scramble_depth": "uniform"}
    env = gym.make("SlidePuzzle-v0", **arguments)
    envs = gym.make_vec("SlidePuzzle-v0", 3, **arguments)
    assert env.observation_space == gym.spaces.Box(0, 32, (519,), np.float32)
    one, many = env.reset(seed=5)[0], envs.reset(seed=5)[0]
    for action in (0, 2, 1):
        assert (one == many[0]).all()
        assert one in env.observation_space
        one, many = env.step(action)[0], envs.step(np.full(3, action))[0]
    check_env(env.unwrapped, skip_render_check=True)


def test_the_goal_and_the_farthest_board_are_in_the_space():
    space = ViewObserver(as_goal(None, (15, 15))).space()
    assert view_of(Board.goal(15)) in space
    assert view_of(flipped(Board.goal(15), -1, -1)) in space


def test_a_goal_whose_blank_is_in_no_corner_is_refused_by_name():
    with pytest.raises(ValueError, match=r'blank is in a corner.*"spiral"'):
        gym.make("SlidePuzzle-v0", observation="view", goal="spiral")


def test_goals_for_her_are_tiles_and_cannot_be_renamed():
    env = gym.make("SlidePuzzle-v0", observation="view")
    seen = wrappers.GoalConditioned(env).reset(seed=0)[0]
    assert seen["achieved_goal"].tolist() == list(env.unwrapped.board.tiles)
    with pytest.raises(ValueError, match=r"random_goals.*view"):
        wrappers.GoalConditioned(env, random_goals=True)


def test_it_needs_no_torch():
    code = "import sys, gymnasium as gym; gym.make('slide_env:SlidePuzzle-v0', observation='view')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
