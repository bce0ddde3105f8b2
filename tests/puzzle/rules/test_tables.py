import itertools

import numpy as np
import pytest
from mirroring import mirror_tables

from slide_env import Action, Board, rules, scramble


@pytest.mark.parametrize("shape", [(2, 2), (2, 3), (3, 2), (2, 4), (4, 2)])
def test_solvable_means_reachable(shape):
    sources = rules.source_cells(shape).tolist()
    queue = [Board.goal(shape).tiles]
    reached = set(queue)
    for tiles in queue:
        blank = tiles.index(0)
        for source in set(sources[blank]) - {-1}:
            moved = list(tiles)
            moved[blank], moved[source] = moved[source], 0
            if tuple(moved) not in reached:
                reached.add(tuple(moved))
                queue.append(tuple(moved))
    every = np.array(list(itertools.permutations(range(shape[0] * shape[1]))), np.uint8)
    assert set(map(tuple, every[rules.solvable(every, shape)].tolist())) == reached
    assert 2 * len(reached) == len(every)


@pytest.mark.parametrize("shape", [(2, 2), (3, 4), (5, 2), (15, 15)])
def test_a_mirrored_walk_makes_the_mirrored_board(shape):
    board, moves = scramble(shape, 41, rng=0)
    mirrored = Board.goal(shape[::-1])
    for move in moves:
        mirrored = mirrored.move(move ^ 2)
    cells, names = mirror_tables(shape)
    assert tuple(names[np.array(board.tiles)[cells]]) == mirrored.tiles


def test_only_mask_undo_looks_at_the_last_move():
    centre = 4
    assert rules.move_masks((3, 3), False)[centre].all()
    masks = rules.move_masks((3, 3), True)[centre]
    assert masks[Action.LEFT].tolist() == [True, True, True, False]
    assert masks[rules.NO_MOVE].all()


@pytest.mark.parametrize("table", [rules.goal_tiles, rules.source_cells, rules.tile_distances])
def test_the_shared_tables_cannot_be_changed(table):
    with pytest.raises(ValueError, match="read-only"):
        table((3, 3))[0] = 0


def test_sizes_as_the_command_line_writes_them():
    assert [rules.parse_shape(text) for text in ("4", "3x4", " 2 X 15 ")] == [
        (4, 4),
        (3, 4),
        (2, 15),
    ]
    for text in ("", "1", "16", "3x", "3x4x5", "-3", "3.0"):
        with pytest.raises(ValueError, match="from 2 to 15"):
            rules.parse_shape(text)


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (3, 4), (5, 2), (15, 15)])
def test_one_board_has_the_parity_that_it_has_among_many(shape):
    cells = np.tile(np.arange(shape[0] * shape[1], dtype=np.uint8), (40, 1))
    boards = np.random.default_rng(0).permuted(cells, axis=1)
    alone = [bool(rules.solvable(board, shape)) for board in boards]
    assert alone == rules.solvable(boards, shape).tolist()
    assert 0 < sum(alone) < len(boards)
