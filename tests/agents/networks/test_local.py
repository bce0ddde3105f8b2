"""The kernels of the `local` network give what its plain torch form does."""

import numpy as np
import pytest
import torch
from tiny import trainer, uniform_tiles

from slide_agents import Agent, beam_search, load
from slide_env import Board, rules, successors
from slide_env.goals import as_goal
from slide_env.solution import why_not_solved
from slide_env.solver import guided

SHAPES = [(2, 2), (2, 9), (4, 4), (7, 3), (15, 15)]


def local_trainer(shape, **options):
    """With the shipped weights, so that every kind of term counts."""
    made = trainer(size=shape, algo="vi", network="local", width=64, hidden=64, **options)
    made.actor_critic.with_weights(load("any-size")._actor_critic.network.state_dict())
    made.envs.reset(0)
    return made


def detours(made, tiles):
    return made.actor_critic.network(torch.as_tensor(tiles))[1] / -0.2


@pytest.mark.parametrize(
    ("shape", "goal"), [*((shape, None) for shape in SHAPES), ((3, 5), "spiral")]
)
def test_the_estimates_agree(shape, goal):
    agent = Agent(local_trainer(shape, goal=goal).actor_critic, 0)
    tiles = np.vstack([uniform_tiles(shape, 20), [agent.goal.tiles]])
    compiled, plain = agent.heuristic(tiles), agent.policy_value(tiles)[1]
    np.testing.assert_allclose(compiled, plain, rtol=2e-3, atol=0.15)
    assert compiled[-1] == 0


@pytest.mark.parametrize("shape", SHAPES, ids=rules.shape_name)
def test_estimates_that_are_updated_move_by_move_do_not_drift(shape):
    made = local_trainer(shape, td_lambda=0, temperature=2, n_steps=40, n_envs=6)
    made.collect(0)
    [(tiles, targets)], goal = made.samples, as_goal(None, shape)
    tiles, targets = tiles[np.isfinite(targets)], targets[np.isfinite(targets)]
    children, valid = successors(tiles, shape)
    moves = 1 + Agent(made.actor_critic, 0).heuristic(children.reshape(-1, tiles.shape[1]))
    best = np.where(valid, moves.reshape(-1, 4), np.inf).min(axis=1)
    assert len(targets) > 6
    np.testing.assert_allclose(goal.manhattan(tiles) + 2 * targets, best, atol=2e-3)


@pytest.mark.parametrize("shape", [(2, 9), (8, 8)], ids=rules.shape_name)
def test_the_gradients_agree(shape):
    made = local_trainer(shape)
    network, tiles = made.actor_critic.network, uniform_tiles(shape, 16)
    tiles[:8] = [Board.goal(shape).move(1).move(3).tiles] * 8  # most of its windows are solved
    targets = detours(made, tiles).detach().double() + torch.linspace(1, 4, 16)
    made.samples = [(tiles, targets.numpy())]
    loss = made.backward(torch.arange(16).repeat_interleave(4))
    compiled = [network.rows.grad, network.numbers.grad]

    weights = 1 / (1 + targets.clamp(min=0) / (0.4 * tiles.shape[1]))
    expected = (weights * (detours(made, tiles) - targets) ** 2).mean()
    plain = torch.autograd.grad(expected / 2, [network.rows, network.numbers])
    assert loss.item() == pytest.approx(expected.item(), rel=0.03)
    for ours, theirs in zip(compiled, plain, strict=True):
        assert (ours - theirs).norm() < 0.04 * theirs.norm()


def test_a_transposed_board_has_the_same_estimate():
    agent, tiles = load("any-size"), uniform_tiles((3, 8), 10)
    names = np.append(0, np.arange(24).reshape(8, 3).T.ravel()[:-1] + 1).astype(np.uint8)
    turned = names[tiles.reshape(-1, 3, 8).swapaxes(1, 2)].reshape(-1, 24)
    assert (agent.for_size("3x8").heuristic(tiles) == agent.for_size("8x3").heuristic(turned)).all()


def test_the_compiled_beam_plays_for_any_corner_goal_and_a_wider_one_does_better():
    agent, goal = load("any-size").for_goal("blank-first"), as_goal("blank-first", (6, 6))
    lengths = dict.fromkeys((8, 128), 0)
    for tiles in goal.from_standard.tiles(uniform_tiles((6, 6), 4)):
        for width in lengths:
            solution = agent.solve(board := Board(tiles), width)
            assert not why_not_solved(board, solution.moves, goal)
            assert solution == beam_search(board, agent.heuristic, width)
            lengths[width] += len(solution.moves)
    assert lengths[128] < lengths[8]
    assert agent.solve(goal.board, 8).solved


def test_a_beam_that_stalls_gets_no_help():
    untrained = Agent(trainer(size=10, algo="vi", network="local", width=64).actor_critic, 0)
    solution = untrained.solve(Board(uniform_tiles((10, 10), 1)[0]), 2)
    assert (solution.solved, solution.moves) == (False, ())
    assert solution.nodes > 0


def test_the_solver_has_the_shipped_agents_weights():
    agent = load("any-size")
    for ours, solvers in zip(agent._weights, guided.shipped_weights(), strict=True):
        np.testing.assert_array_equal(ours, solvers)
    assert agent.source.stat().st_size < 2_000_000
