import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slide_env import Action, Board, random_move, scramble
from slide_env.goals import as_goal
from slide_env.rng import SplitMix64
from slide_env.scrambling import uniform

SHAPES = st.tuples(st.integers(2, 15), st.integers(2, 15))
SEEDS = st.integers(0, 2**70)


def assert_even(counts, kinds):
    """Chi-squared, with a bound some five standard deviations above its mean."""
    assert len(counts) == kinds
    observed = np.array(list(counts.values()))
    statistic = ((observed - observed.mean()) ** 2).sum() / observed.mean()
    assert statistic < kinds + 5 * (2 * kinds) ** 0.5


def test_the_stream_is_splitmix64():
    stream = SplitMix64(0)
    assert [stream.next() for _ in range(3)] == [
        0xE220A8397B1DCDAF,
        0x6E789E6AA1B965F4,
        0x06C45D188009454F,
    ]


@given(SEEDS, st.integers(1, 2**32 - 1), st.integers(0, 60))
def test_many_draws_at_once_equal_one_at_a_time(seed, count, draws):
    at_once, in_turn = SplitMix64(seed), SplitMix64(seed)
    assert at_once.many_below(count, draws).tolist() == [in_turn.below(count) for _ in range(draws)]
    assert at_once.next() == in_turn.next()


@given(SHAPES, st.integers(1, 60), SEEDS)
def test_a_walk_is_its_moves_and_never_undoes_one(shape, depth, seed):
    board, moves = scramble(shape, depth, seed)
    path = list(itertools.accumulate(moves, Board.move, initial=Board.goal(shape)))
    assert path[-1] == board
    assert not board.is_solved
    assert len(moves) == depth + path[depth].is_solved
    assert all(second is not first.opposite for first, second in itertools.pairwise(moves))


def test_every_rectangle_scrambles():
    for shape in itertools.product(range(2, 16), repeat=2):
        board = Board(uniform(as_goal(None, shape), SplitMix64(1)), shape)
        assert board.is_solvable
        assert not board.is_solved


@pytest.mark.parametrize("depth", [12, 24, 1200])
def test_a_2x2_walk_that_comes_home_takes_one_more_move(depth):
    board, moves = scramble(2, depth, rng=0)
    assert (len(moves), board.manhattan) == (depth + 1, 1)


def test_each_move_of_a_walk_is_drawn_evenly():
    # Two moves from the corner of a 4x4 board: two ways to begin, and two to go on from each.
    assert_even(Counter(tuple(scramble(4, 2, seed)[1]) for seed in range(2000)), 4)


@pytest.mark.parametrize("last", [None, *Action])
def test_random_move_is_even_over_all_but_the_undo(last):
    board, rng = Board([[1, 2, 3], [4, 0, 5], [6, 7, 8]]), np.random.default_rng(0)
    counts = Counter(random_move(board, last, rng) for _ in range(1200))
    assert_even(counts, 4 if last is None else 3)
    assert last is None or last.opposite not in counts


def test_random_move_is_valid():
    assert {random_move(Board.goal(3), rng=seed) for seed in range(40)} == {
        Action.DOWN,
        Action.RIGHT,
    }


@pytest.mark.parametrize(("shape", "boards"), [((2, 2), 11), ((2, 3), 359), ((3, 2), 359)])
def test_uniform_boards_are_even_over_the_solvable_unsolved_ones(shape, boards):
    stream = SplitMix64(0)
    counts = Counter(tuple(uniform(as_goal(None, shape), stream)) for _ in range(20_000))
    assert_even(counts, boards)
    assert all(Board(tiles, shape).is_solvable for tiles in counts)
    assert Board.goal(shape).tiles not in counts


def test_a_seed_repeats_and_a_generator_moves_on():
    assert scramble(4, 50, 7) == scramble(4, 50, np.int64(7)) != scramble(4, 50, 8)
    rng = np.random.default_rng(7)
    assert scramble(4, 50, np.random.default_rng(7)) == scramble(4, 50, rng) != scramble(4, 50, rng)
    assert scramble(4, 200) != scramble(4, 200)


@pytest.mark.parametrize("depth", [0, -1, 100_001, 2.0, True, (1, 5), "uniform"])
def test_a_bad_depth_is_refused(depth):
    with pytest.raises(ValueError, match="depth must be a whole number from 1 to 100,000"):
        scramble(3, depth)


@pytest.mark.parametrize("rng", [-1, 0.5, "1", np.random.RandomState(0)])
def test_a_bad_rng_is_refused(rng):
    with pytest.raises(ValueError, match="rng must be a whole number"):
        scramble(3, 5, rng)


def test_a_bad_last_move_is_refused():
    with pytest.raises(ValueError, match="last_move must be"):
        random_move(Board.goal(3), 4)
