"""Playing move by move with `Agent.act`."""

import gymnasium as gym
import pytest
from tiny import quick, uniform_tiles

from slide_agents import load
from slide_env import Board


@pytest.fixture(scope="module", params=["4x4", "4x4-vi"])
def games(request):
    """An agent's name, some boards, and its solutions of them."""
    agent, tiles = load(request.param), uniform_tiles((4, 4), 5)
    boards = [Board(row) for row in tiles]
    return request.param, boards, [agent.solve(board).moves for board in boards]


def test_act_plays_as_solve_does(games):
    name, boards, solutions = games
    agent = load(name)
    for board, moves in zip(boards, solutions, strict=True):
        last = None
        for move in moves:
            assert agent.act(board, last) == move
            board, last = board.move(move), move


def test_it_plays_in_the_env_from_observations(games):
    name, boards, solutions = games
    agent, env, last = load(name), gym.make("SlidePuzzle-v0", size=4), None
    observation, _ = env.reset(options={"board": boards[0]})
    for move in solutions[0]:
        last = agent.act(observation, last)
        assert last == move
        observation, _, solved, _, _ = env.step(move)
    assert solved


@pytest.mark.parametrize("name", ["4x4", "4x4-vi", "any-size"])
def test_an_agent_that_masks_the_undo_requires_the_last_move(name):
    with pytest.raises(ValueError, match=r"act\(board, last_move\), with None at the start"):
        load(name).act(Board.goal(4).move(1))


@pytest.mark.parametrize("settings", [{"mask_undo": False}, {"masks": False}])
def test_an_agent_that_may_undo_needs_no_last_move(settings):
    agent = quick(size=3, network="mlp", **settings)
    for board in map(Board, uniform_tiles((3, 3), 10)):
        assert {agent.act(board, last) for last in (None, 0, 1, 2, 3)} == {agent.act(board)}


def test_a_move_depends_on_the_last_move_given_and_on_no_earlier_call(novice_run):
    agent, undone = load(novice_run), 0
    for board in map(Board, uniform_tiles((3, 3), 15)):
        move = agent.act(board, None)
        after = board.move(move)
        fresh = agent.policy_value(after)[0].argmax()
        assert agent.act(after, move) != move.opposite
        assert agent.act(after, None) == fresh
        undone += fresh == move.opposite
    assert undone > 2
