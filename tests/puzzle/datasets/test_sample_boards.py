from collections import Counter
from itertools import repeat

import gymnasium as gym
import numpy as np
import pytest
import torch

from slide_env import Board, demonstrations, distance, read_boards, sample_boards, write_boards
from slide_env.datasets.sampling import sample_tiles
from slide_env.goals import as_goal
from slide_env.notation import one_line
from slide_env.solver import all_boards, distances

ODD_GOAL = "2 1 3/4 0 5"


def lengths(boards, goal=None):
    return distances([board.tiles for board in boards], boards[0].shape, goal=goal).tolist()


@pytest.mark.parametrize("goal", [None, "blank-first", "spiral"])
@pytest.mark.parametrize("size", [3, (3, 4), 4, 15])
def test_boards_are_distinct_solvable_unsolved_and_seeded(size, goal):
    boards, end = sample_boards(size, 40, seed=1, goal=goal), Board.goal(size, goal)
    assert len(set(boards) - {end}) == len(boards) == 40
    assert all(Board(board.tiles, size) == board for board in boards)
    assert {board.is_solvable for board in boards} == {end.is_solvable}
    assert boards == sample_boards(size, 40, seed=1, goal=goal)
    assert not set(boards) & set(sample_boards(size, 40, seed=2, goal=goal))


def test_a_seed_keeps_its_boards_and_no_seed_gives_new_ones():
    drawn = [
        sample_boards(3, 1, seed=0),
        sample_boards(4, 1, seed=0),
        sample_boards(3, 1, 9, (), 0),
    ]
    assert [one_line(boards[0]) for boards in drawn] == [
        "6 7 4/2 0 1/8 3 5",
        "12 11 5 7/15 8 2 10/13 14 9 0/3 1 6 4",
        "4 0 3/7 1 6/5 2 8",
    ]
    assert sample_boards(4, 1) != sample_boards(4, 1)


def test_the_envs_starts_under_the_same_seed_are_other_boards():
    env = gym.make("SlidePuzzle-4x4-v0")
    env.reset(seed=0)
    assert env.unwrapped.board not in sample_boards(4, 100, seed=0)


def test_every_tile_is_as_likely_in_every_cell():
    tiles = np.array([board.tiles for board in sample_boards((3, 4), 6000, seed=0)])
    counts = (tiles[:, :, None] == np.arange(12)).sum(axis=0)
    assert abs(counts - 500).max() < 90  # 4.2 standard deviations


@pytest.mark.parametrize("goal", [None, ODD_GOAL])
def test_every_board_can_be_drawn_and_no_more(goal):
    tiles, far = all_boards((2, 3), goal=goal)
    everything = {Board(row, (2, 3)) for row in tiles[far > 0]}
    assert set(sample_boards((2, 3), 359, goal=goal)) == everything
    assert set(sample_boards((2, 3), 359, (1, far.max()), goal=goal)) == everything
    with pytest.raises(ValueError, match="there are 359 unsolved 2x3 boards"):
        sample_boards((2, 3), 360, goal=goal)


@pytest.mark.parametrize("goal", [None, "blank-first", "spiral"])
def test_a_range_is_spread_evenly_and_in_no_order(goal):
    found = lengths(sample_boards(3, 103, (11, 20), seed=0, goal=goal), goal)
    assert set(found) == set(range(11, 21))
    assert sorted(Counter(found).values()) == [10] * 7 + [11] * 3
    assert len(set(found[:20])) > 5
    assert lengths(sample_boards(3, 5, 25, goal=goal), goal) == [25] * 5


def test_a_distance_with_few_boards_gives_them_all_and_the_others_make_up_for_it():
    found = Counter(lengths(sample_boards(3, 68, (1, 6), seed=0)))
    assert found == {1: 2, 2: 4, 3: 8, 4: 16, 5: 19, 6: 19}


def test_fewer_boards_than_distances_are_not_always_the_nearest():
    found = [distance(sample_boards((2, 3), 1, (1, 20), seed=seed)[0]) for seed in range(30)]
    assert min(found) < 5 < 15 < max(found)


@pytest.mark.parametrize(
    ("size", "depth", "count"), [(4, 30, 1000), (4, 60, 8), ((3, 4), 46, 20), (5, 30, 300)]
)
def test_two_seeds_share_no_boards_of_an_unlisted_distance(size, depth, count):
    first, second = (sample_boards(size, count, depth, seed=seed) for seed in (0, 1))
    assert len({*first, *second}) == 2 * count
    assert lengths(first[:3]) == [depth] * 3


def test_a_large_size_gives_all_its_boards_of_a_small_distance():
    found = Counter(lengths(sample_boards(5, 100, (1, 6), seed=0)))
    assert found == {1: 2, 2: 4, 3: 10, 4: 26, 5: 29, 6: 29}
    taken = sample_boards(5, 64, 5, seed=0)
    with pytest.raises(ValueError, match=r"there are 64 5x5 boards at distance 5$"):
        sample_boards(5, 10_000, 5)
    with pytest.raises(ValueError, match="exclude leaves 0"):
        sample_boards(5, 1, 5, exclude=taken)


def test_a_range_may_span_listed_and_unlisted_distances():
    found = Counter(lengths(sample_boards((2, 6), 40, (19, 22), seed=0)))
    assert found == dict.fromkeys(range(19, 23), 10)


def test_more_fresh_boards_than_may_exist_are_refused_at_once():
    with pytest.raises(ValueError, match="count must be at most 100,000"):
        sample_boards((3, 4), 1_000_000, 46)


def test_drawing_ends_when_exclude_leaves_no_fresh_board(monkeypatch):
    taken = sample_boards(5, 64, 5)
    monkeypatch.setattr("slide_env.datasets.sampling._MAX_FRESH", 5)  # too few to list them
    with pytest.raises(ValueError, match="exclude leaves too few"):
        sample_boards(5, 1, 5, exclude=taken)


@pytest.mark.parametrize(("side", "span", "count"), [(2, None, 11), (3, 31, 2), (5, (1, 3), 16)])
def test_at_most_gives_all_that_there_are(side, span, count):
    tiles, _ = sample_tiles(as_goal(None, (side, side)), 100, span, set(), 0, at_most=True)
    assert len(np.unique(tiles, axis=0)) == len(tiles) == count


@pytest.mark.parametrize(
    "form",
    [
        list,
        set,
        iter,
        lambda boards: [one_line(board) for board in boards],
        lambda boards: [board.tiles for board in boards],
        lambda boards: np.array([board.tiles for board in boards]),
        lambda boards: np.array([board.tiles for board in boards], np.uint8).reshape(-1, 2, 3),
        lambda boards: torch.tensor([board.tiles for board in boards]),
        lambda boards: write_boards("taken.txt", boards) or "taken.txt",
    ],
)
@pytest.mark.usefixtures("in_an_empty_folder")
def test_exclude_takes_every_form(form):
    taken = sample_boards((2, 3), 300, seed=0)
    for span in (None, (1, 21)):
        assert len(set(taken + sample_boards((2, 3), 59, span, form(taken)))) == 359
        with pytest.raises(ValueError, match="exclude leaves 59"):
            sample_boards((2, 3), 60, span, form(taken))


def test_exclude_takes_one_board_or_none():
    one, other = sample_boards((2, 3), 2, 1)
    for form in (one, list(one.tiles), np.array(one.tiles), np.reshape(one.tiles, (2, 3))):
        with pytest.raises(ValueError, match="exclude leaves 1"):
            sample_boards((2, 3), 2, 1, exclude=form)
        assert sample_boards((2, 3), 1, 1, exclude=form) == [other]
    for nothing in (None, [], set(), iter(()), np.empty((0, 6), int)):
        assert set(sample_boards((2, 3), 2, 1, exclude=nothing)) == {one, other}


def test_exclude_holds_where_the_same_seed_would_draw_the_same_boards():
    first = sample_boards(4, 50, seed=0)
    assert len(set(first + sample_boards(4, 50, exclude=first, seed=0))) == 100


def flipped(board, goal):
    """The board flipped on the diagonal that holds the goal's blank, with its tiles renamed."""
    grid, end = (np.reshape(one.tiles, one.shape) for one in (board, goal))
    flip = np.transpose if 0 in end.diagonal() else lambda cells: cells[::-1, ::-1].T
    return Board(end.ravel()[flip(end).ravel().argsort()][flip(grid)])


@pytest.mark.parametrize("goal", [None, "blank-first", "spiral", "1 2 0/3 4 5/6 7 8"])
def test_exclude_holds_out_mirror_images_and_no_others(goal):
    everything = {
        Board(row) for row, far in zip(*all_boards(3, goal=goal), strict=True) if far == 9
    }
    test = sample_boards(3, 20, 9, seed=0, goal=goal)
    rest = everything - {*test, *(flipped(board, Board.goal(3, goal)) for board in test)}
    assert set(sample_boards(3, len(rest), 9, test, goal=goal)) == rest
    with pytest.raises(ValueError, match=f"exclude leaves {len(rest)}$"):
        sample_boards(3, len(rest) + 1, 9, test, goal=goal)


def test_boards_read_from_a_blank_first_file_are_excluded_under_that_goal(tmp_path):
    taken, path = sample_boards(3, 100, 12, seed=0, goal="blank-first"), tmp_path / "taken.txt"
    write_boards(path, taken, goal="blank-first")
    for exclude in (read_boards(path), [board.tiles for board in read_boards(path)], taken):
        assert not set(taken) & set(sample_boards(3, 400, 12, exclude, goal="blank-first"))


def test_a_blank_first_file_is_excluded_under_either_goal(tmp_path):
    taken, path = sample_boards((2, 3), 300, seed=0, goal="blank-first"), tmp_path / "taken.txt"
    write_boards(path, taken, goal="blank-first")
    assert not set(taken) & set(sample_boards((2, 3), 59, exclude=path, goal="blank-first"))
    assert not set(read_boards(path)) & set(sample_boards((2, 3), 59, exclude=path))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 1}, "size must"),
        *(({"count": count}, "count must") for count in (0, -1, 2.5, True, "9", 10**12)),
        *(({"distance": d}, "distance must") for d in (0, (5, 2), "1-9", 2.0, True, (1, 2, 3))),
        ({"distance": (1, 32)}, "from 1 to 31 on 3x3"),
        ({"distance": 31, "goal": "spiral"}, "from 1 to 30 on 3x3"),
        ({"distance": 31}, "there are 2 3x3 boards at distance 31"),
        ({"size": 4, "distance": 70}, "from 1 to 60 on 4x4"),
        ({"seed": -1}, "seed must"),
        ({"goal": "snake"}, "goal must"),
        ({"exclude": 5}, "exclude must"),
        ({"exclude": "no-such-file.txt"}, "exclude.*no-such-file"),
        ({"exclude": [Board.goal(3), Board.goal(4)]}, r"exclude\[1\].*4x4"),
        ({"exclude": repeat(Board.goal(3))}, "exclude yields more than"),
    ],
)
def test_bad_input_is_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        sample_boards(**{"size": 3, "count": 5} | options)


def test_whole_demonstrations_as_exclude_get_a_hint():
    with pytest.raises(ValueError, match=r'\["boards"\]'):
        sample_boards(2, 1, exclude=demonstrations(["1 2/0 3"]))


def test_a_count_that_does_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("slide_env._utils.checks.free_memory", lambda: 1 << 30)
    with pytest.raises(ValueError, match="count=10,000,000 needs about"):
        sample_boards(15, 10_000_000)
