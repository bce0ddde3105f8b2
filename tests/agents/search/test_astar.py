"""A*, and the contract of a heuristic, which it shares with the beam."""

from functools import partial, reduce

import numpy as np
import pytest
import torch
from tiny import uniform_tiles

from slide_agents import astar, beam_search, evaluate
from slide_env import Board, distance, scramble
from slide_env.goals import as_goal
from slide_env.solver import distances

BOARDS = [Board(row) for row in uniform_tiles((3, 3), 12)]
HARDEST = Board([8, 6, 7, 2, 5, 4, 3, 0, 1])
manhattan = as_goal(None, (3, 3)).manhattan
SEARCHES = {
    "astar": astar,
    "beam": partial(beam_search, width=500),
    "greedy": partial(beam_search, width=1),
    "evaluate": lambda board, heuristic: evaluate(heuristic=heuristic, boards=[board]),
}


def inconsistent(tiles):
    """Never too high, but it jumps between neighbours, so boards must be opened again."""
    return distances(tiles, (3, 3)) * (tiles @ np.arange(9) ** 3 % 7) / 6


@pytest.mark.parametrize("batch_size", [1, 7, None, 5000])
@pytest.mark.parametrize("heuristic", [manhattan, inconsistent], ids=["manhattan", "inconsistent"])
def test_an_admissible_heuristic_gives_the_optimum_whatever_the_batch(heuristic, batch_size):
    for board in BOARDS[: 4 if batch_size == 1 else None]:
        solution = astar(board, heuristic, batch_size=batch_size)
        assert reduce(Board.move, solution.moves, board).is_solved
        assert len(solution.moves) == distance(board)
        assert solution.optimal == (len(solution.moves) == board.manhattan)


@pytest.mark.parametrize("shape", [(2, 2), (4, 4), (3, 5), (15, 15)])
def test_it_is_optimal_on_other_sizes(shape):
    board, _ = scramble(shape, 17, 0)
    assert len(astar(board, as_goal(None, shape).manhattan).moves) == distance(board)


def test_a_weight_trades_length_for_nodes_within_its_bound():
    plain, hasty = ([astar(b, manhattan, w, batch_size=4) for b in BOARDS] for w in (1, 3))
    assert sum(s.nodes for s in hasty) < sum(s.nodes for s in plain) / 2
    ratios = [len(one.moves) / len(best.moves) for one, best in zip(hasty, plain, strict=True)]
    assert 1 < max(ratios) <= 3


@pytest.mark.parametrize("max_nodes", [1, 50, 5000, 10**6])
def test_nodes_are_the_boards_evaluated_and_never_pass_the_limit(max_nodes):
    asked = []

    def heuristic(tiles):
        assert tiles.dtype == np.uint8
        asked.extend(map(bytes, tiles))
        estimates, tiles[:] = manhattan(tiles), 0  # it may do as it likes with them
        return estimates

    solution = astar(HARDEST, heuristic, max_nodes=max_nodes)
    assert solution.nodes == len(asked) == len(set(asked)) <= max_nodes
    assert (solution.solved, len(solution.moves)) == (
        (True, 31) if max_nodes > 5000 else (False, 0)
    )


@pytest.mark.parametrize("name", ["astar", "beam", "greedy"])
def test_the_goal_and_its_neighbour_need_no_help(name):
    for board, moves in [(Board.goal(3), ""), (Board.goal(3).move(1), "U")]:
        solution = SEARCHES[name](board, lambda tiles: -manhattan(tiles) + 99)
        assert (str(solution), solution.solved, solution.optimal) == (moves, True, True)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize(
    ("heuristic", "cause"),
    [
        (lambda tiles: 3, r"heuristic .*<lambda> returned 3, .*shape \(\d+,\)"),
        (lambda tiles: tiles[:, :1], r"returned uint8 of shape \(\d+, 1\)"),
        (lambda tiles: tiles[:, 0] * np.nan, r"returned NaN for \d \d \d/"),
        (lambda tiles: torch.ones(len(tiles), requires_grad=True), "detach"),
        ("manhattan", "heuristic must be a function"),
    ],
)
def test_a_wrong_heuristic_is_named_with_what_it_returned(name, heuristic, cause):
    with pytest.raises(ValueError, match=cause):
        SEARCHES[name](HARDEST, heuristic)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (partial(astar, HARDEST, manhattan, -1), "weight"),
        (partial(astar, HARDEST, manhattan, max_nodes=10**13), "max_nodes.*limit"),
        (partial(astar, HARDEST, manhattan, batch_size=0), "batch_size"),
        (partial(astar, [2, 1, 3, 0], manhattan), "unsolvable"),
        (partial(beam_search, [2, 1, 3, 0], manhattan, 2), "unsolvable"),
        (partial(beam_search, HARDEST, manhattan, 0), "^width"),
        (partial(beam_search, HARDEST, manhattan, 10**12), "^width.*limit"),
    ],
)
def test_a_bad_argument_is_named(call, named):
    with pytest.raises(ValueError, match=named):
        call()
