"""Each kind of player is scored as it would play in the env."""

import gymnasium as gym
import numpy as np
import pytest

from slide_agents import evaluate
from slide_agents.evaluation import standard_boards
from slide_env import Board, solve

BOARDS = standard_boards((2, 3))[:25]


def in_the_env(act, board, **env_kwargs):
    """The moves of one whole episode, and whether it was solved."""
    env = gym.make("SlidePuzzle-v0", **{**env_kwargs, "size": board.shape})
    observation, info = env.reset(options={"board": board})
    moves, solved, truncated = "", False, False
    while not (solved or truncated):
        action = int(act(observation, info["action_mask"].astype(bool)))
        observation, _, solved, truncated, info = env.step(action)
        moves += "UDLR"[action]
    return moves, solved


def assert_as_in_the_env(report, act, **env_kwargs):
    for row in report.rows:
        moves, solved = in_the_env(act, row.board, **env_kwargs)
        assert row.solved == solved
        assert moves == row.moves if solved else moves.startswith(row.moves)


@pytest.mark.parametrize("name", ["random", "manhattan", "optimal"])
def test_a_baselines_moves_replay(name):
    report = evaluate(name, "all", size=(2, 3))
    assert len(report.rows) == 359
    for row in report.rows:
        board = row.board
        for letter in row.moves:
            board = board.move("UDLR".index(letter))
        assert board.is_solved == row.solved
        assert not row.solved or row.length >= row.optimal


def test_the_baselines_make_a_ladder():
    names = ["random", "manhattan", "optimal"]
    random, manhattan, optimal = (evaluate(name).summary() for name in names)
    assert random["solved"] < manhattan["solved"] < optimal["solved"] == 1000
    assert (optimal["ratio"], optimal["optimal_rate"]) == (1, 1)
    assert manhattan["loops"] > random["loops"] == optimal["loops"] == 0


def test_random_follows_its_seed():
    one, again, other = (evaluate("random", BOARDS, seed=seed).rows for seed in (1, 1, 2))
    assert one == again != other


@pytest.mark.parametrize("env_kwargs", [{}, {"observation": "onehot", "mask_undo": True}])
def test_a_policy_sees_what_the_env_shows(env_kwargs):
    weights = np.random.default_rng(0).integers(100, size=(36, 4))

    def policy(observations, masks):
        assert masks.dtype == bool
        return ((observations @ weights[: observations.shape[-1]] % 97 + 1) * masks).argmax(axis=-1)

    report = evaluate(policy=policy, boards=standard_boards((2, 3))[:80], env_kwargs=env_kwargs)
    assert_as_in_the_env(report, policy, **env_kwargs)
    assert report.summary()["loops"] > 0


def test_a_perfect_policy_and_the_step_limit():
    def perfect(observations, masks):
        return [solve(Board(tiles, (2, 3))).moves[0] for tiles in observations]

    report = evaluate(policy=perfect, boards=BOARDS, env_kwargs={"max_steps": 12})
    assert [row.solved for row in report.rows] == [row.optimal <= 12 for row in report.rows]
    assert (report.summary()["ratio"], report.summary()["loops"]) == (1, 0)


def test_a_policy_may_come_back_to_a_board():
    script = iter([3, 2, 2])
    report = evaluate(policy=lambda *_: [next(script)], boards=["1 2 3/4 5 6/7 0 8"])
    assert (report.rows[0].moves, report.rows[0].solved) == ("RLL", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of"),
        ({"agent": "random", "solver": solve}, "exactly one of"),
        ({"agent": solve}, "pass a function as policy= or solver="),
        ({"agent": "nobody"}, "no agent 'nobody'.*manhattan"),
        ({"policy": 3}, "policy must be a function"),
        ({"policy": lambda observations, masks: masks}, "actions from 0 to 3"),
        ({"agent": "random", "beam_width": 0}, "beam_width must be"),
        ({"agent": "random", "beam_width": 4}, "needs a trained agent"),
        ({"agent": "random", "boards": "all", "size": 4}, "too many 4x4 boards"),
        ({"agent": "random", "boards": []}, "one or more"),
        ({"agent": "random", "boards": 100}, "boards must be"),
        ({"agent": "random", "boards": ["1 2/0 3", "2 1/3 0"]}, r"boards\[1\]: .* unsolvable"),
        ({"agent": "random", "boards": ["1 2/0 3", "1 2 3/4 0 5"]}, r"boards\[1\]: .* is 2x3"),
        ({"agent": "random", "boards": BOARDS, "size": 3}, r"boards\[0\]: the board is 2x3"),
        ({"agent": "random", "goal": "blank-middle"}, "goal must be"),
        ({"agent": "random", "env_kwargs": {"size": 4}, "size": 3}, "sizes must agree"),
        ({"agent": "random", "env_kwargs": {"sise": 4}}, "unknown argument 'sise'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**arguments)


def test_a_folder_with_a_baselines_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "random").mkdir()
    with pytest.raises(ValueError, match=r"write \./random"):
        evaluate("random")
