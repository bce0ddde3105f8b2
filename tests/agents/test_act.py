"""Playing move by move with `Agent.act`."""

import copy

import gymnasium as gym
import pytest
from tiny import uniform_tiles

from slide_agents import load
from slide_env import Board


@pytest.fixture(scope="module", params=["4x4", "4x4-vi"])
def games(request):
    """An agent's name, some boards, and its solutions of them."""
    agent, tiles = load(request.param), uniform_tiles((4, 4), 5)
    boards = [Board(row) for row in tiles]
    return request.param, boards, [agent.solve(board).moves for board in boards]


def play(agent, board, limit):
    moves = []
    while not board.is_solved and len(moves) < limit:
        moves.append(agent.act(board))
        board = board.move(moves[-1])
    return tuple(moves)


def test_repeated_act_plays_as_solve_does(games):
    name, boards, solutions = games
    agent = load(name)
    for board, moves in zip(boards, solutions, strict=True):
        assert play(agent, board, len(moves)) == moves


def test_it_follows_a_game_in_the_env_from_observations_alone(games):
    name, boards, solutions = games
    agent, env = load(name), gym.make("SlidePuzzle-v0", size=4)
    observation, _ = env.reset(options={"board": boards[0]})
    for move in solutions[0]:
        assert agent.act(observation) == move
        observation, _, solved, _, _ = env.step(move)
    assert solved


def test_games_in_turn_and_asking_twice_change_no_move(games):
    name, boards, solutions = games
    agent, boards = load(name), list(boards)
    for step in range(max(map(len, solutions))):
        for game, moves in enumerate(solutions):
            if step < len(moves):
                assert agent.act(boards[game]) == agent.act(boards[game]) == moves[step]
                boards[game] = boards[game].move(moves[step])


def test_a_board_that_a_game_has_left_starts_a_new_game(novice_run):
    agent, start = load(novice_run), Board(uniform_tiles((3, 3), 1)[0])
    board, last, passed = start, None, []
    for move in play(agent, start, 11):
        # Only where the best move is the undo does it matter whether the game is new.
        if agent.act(board, None) != agent.act(board, last):
            passed.append(board)
        board, last = board.move(move), move
    assert passed
    assert play(agent, passed[0], 4) == agent.solve(passed[0]).moves[:4]


def test_a_given_last_move_is_obeyed_and_nothing_is_remembered_of_it(novice_run):
    agent, undone = load(novice_run), 0
    for board in map(Board, uniform_tiles((3, 3), 15)):
        move = agent.act(board, None)
        after = board.move(move)
        fresh = agent.policy_value(after)[0].argmax()
        assert agent.act(after) == fresh
        assert agent.act(after, move) != move.opposite
        follower = copy.copy(agent)  # it has played no game
        assert follower.act(board) == move
        assert follower.act(after, None) == fresh
        assert follower.act(after) == agent.act(after, move)
        undone += fresh == move.opposite
    assert undone > 2
