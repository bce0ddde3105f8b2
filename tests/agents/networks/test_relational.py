"""The relational network's features, and its fast paths against plain ones."""

import copy
import itertools
import zlib

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import iterate, trainer, uniform_tiles

from slide_agents.networks.features import features_of, row_count
from slide_agents.networks.relational import Network
from slide_agents.training.optimizer import Optimizer
from slide_env.goals import as_goal

SIDES = st.integers(2, 15)


def network_of(shape):
    return Network(as_goal(None, shape), (), 4, 4, 0)


def tiles_of(shape, count, seed=7):
    return torch.from_numpy(uniform_tiles(shape, count, seed)).long()


def described(tiles, shape):
    """Each feature in words, as the table in `features.py` has them, for sides of up to 5."""
    grid = np.reshape(tiles, shape).tolist()

    def way_home(row, col):
        home = divmod(grid[row][col] - 1, shape[1])
        return (np.sign(home[0] - row), np.sign(home[1] - col)) if grid[row][col] else "blank"

    def place(cell, axis):
        home = divmod(grid[cell[0]][cell[1]] - 1, shape[1])
        return home[1 - axis] if home[0] >= 0 and home[axis] == cell[axis] else "elsewhere"

    rows = [[(row, col) for col in range(shape[1])] for row in range(shape[0])]
    cols = list(zip(*rows, strict=True))
    pairs = [pair for line in rows + cols for pair in itertools.pairwise(line)]
    views = [way_home] + [lambda row, col: grid[row][col]] * (11 <= len(tiles) <= 16)
    return [
        *tiles,
        *((view(*one), view(*other)) for one, other in pairs for view in views),
        *(tuple(place(cell, 0) for cell in line) for line in rows),
        *(tuple(place(cell, 1) for cell in line) for line in cols),
    ]


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (2, 5), (4, 3), (5, 5)])
def test_two_boards_share_a_row_just_when_they_share_that_feature(shape):
    tiles = tiles_of(shape, 200)
    found = network_of(shape).look_up(tiles).tolist()
    met = {
        (row, (feature, words))
        for board, rows in zip(tiles.tolist(), found, strict=True)
        for feature, (row, words) in enumerate(zip(rows, described(board, shape), strict=True))
    }
    assert len(met) == len({row for row, _ in met}) == len({words for _, words in met})


@settings(max_examples=12)
@given(SIDES, SIDES)
def test_the_kernel_finds_the_rows_that_torch_does(rows, cols):
    network, tiles = network_of((rows, cols)), tiles_of((rows, cols), 64)
    found = network.look_up(tiles)
    assert torch.equal(found, torch.cat([network.look_up(part) for part in tiles.split(32)]).int())
    assert (found.diff(dim=1) > 0).all()
    assert 0 <= found.min() <= found.max() < len(network.table.weight)


def test_the_tables_are_bounded_and_keep_their_order():
    # Stored agents depend on these: cells, pairs, and the codes that a line can have. The two
    # lines through the blank's home have a tile less.
    assert row_count(as_goal(None, (4, 4))) == 16 * 16 + 24 * (100 + 256) + 6 * 209 + 2 * 73
    assert row_count(as_goal(None, (5, 5))) == 25 * 25 + 40 * 100 + 8 * 1546 + 2 * 501
    arrays = [
        a for shape in [(2, 15), (5, 5), (6, 7), (9, 8)] for a in features_of(as_goal(None, shape))
    ]
    assert zlib.crc32(b"".join(array.astype("<u4").tobytes() for array in arrays)) == 2032550913
    for shape in [(2, 15), (5, 15), (6, 6), (8, 8), (8, 15), (15, 15)]:
        assert row_count(as_goal(None, shape)) < 125_000
        assert len(features_of(as_goal(None, shape)).rows) < 250_000


@pytest.mark.parametrize("tiles", [torch.full((64, 9), 9), -torch.ones(64, 9), torch.ones(64, 4)])
def test_the_kernel_reads_nothing_outside_its_tables(tiles):
    with pytest.raises(IndexError, match="another size"):
        network_of((3, 3))(tiles.long())


@pytest.mark.parametrize("side", [2, 3, 4])
def test_the_kernel_folds_as_torch_does(side):
    model, tiles = trainer(size=side).actor_critic, tiles_of((side, side), 300)
    torch.nn.init.normal_(model.network.head.weight, generator=torch.Generator().manual_seed(0))
    by_torch = zip(*map(model.outputs, tiles.split(30)), strict=True)  # too few for the kernel
    for whole, parts in zip(model.outputs(tiles), by_torch, strict=True):
        torch.testing.assert_close(whole, torch.cat(parts), atol=1e-4, rtol=1e-4)


def test_updating_the_touched_rows_is_the_dense_update_and_leaves_the_others_alone():
    sparse = iterate(trainer(size=4, network="relational"), 2).actor_critic.network
    dense, before = copy.deepcopy(sparse), sparse.table.weight.detach().clone()
    optimizers = {sparse: Optimizer(sparse, True, 0.1), dense: Optimizer(dense, True, 0.1, False)}
    batches = [tiles_of((4, 4), 64, seed) for seed in range(3)]
    for tiles in batches:
        for network, optimizer in optimizers.items():
            optimizer.set_rates(0.01, 0.01)
            optimizer.backward(sum(part.sin().sum() for part in network(tiles)))
            optimizer.clip(0.5)
            optimizer.step()
        assert sparse.table.weight.grad is None
        assert dense.table.weight.grad is not None
    torch.testing.assert_close(sparse.state_dict(), dense.state_dict(), atol=1e-4, rtol=1e-3)
    moved = (sparse.table.weight != before).any(dim=1).nonzero()[:, 0]
    assert moved.tolist() == sparse.look_up(torch.cat(batches)).unique().tolist()


def test_any_other_optimizer_gets_the_gradient_of_a_plain_lookup():
    network = iterate(trainer(size=3, network="relational")).actor_critic.network
    tiles, weight = tiles_of((3, 3), 100), network.table.weight
    sums = network.embed(tiles), weight[network.look_up(tiles).long()].sum(dim=1)
    torch.testing.assert_close(*sums)
    torch.testing.assert_close(*(torch.autograd.grad(x.sin().sum(), weight)[0] for x in sums))


@pytest.mark.parametrize("algo", ["ppo", "vi"])
@pytest.mark.parametrize("size", [(2, 15), (7, 6), (15, 15)])
def test_large_and_oblong_boards_train(size, algo):
    model = trainer(size=size, algo=algo, network="relational")
    before = model.actor_critic.network.table.weight.detach().clone()
    after = iterate(model, 2).actor_critic.network.table.weight
    assert after.isfinite().all()
    assert not torch.equal(before, after)
