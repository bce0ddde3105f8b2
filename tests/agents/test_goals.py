"""Training, search and evaluation under goals other than the default."""

import json
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch
from tiny import ROLLOUT, TINY, quick, settings_in
from torch import nn

from slide_agents import TrainConfig, astar, beam_search, compare, evaluate, load, train
from slide_agents.cli import main
from slide_agents.envs.torch_env import TorchVecEnv
from slide_agents.evaluation import standard_boards
from slide_env import Board, distance, read_boards, sample_boards, scramble, solve, write_boards
from slide_env.env.config import EnvConfig
from slide_env.goals import as_goal

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

CORNERS = ["blank-first", "3 8 0/1 5 2/7 4 6", "4 2 7/1 8 3/0 6 5", "8 7 6/5 4 3/2 1 0"]
EDGE = Board.parse("4 0 2/1 5 3")


class Own(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.layer, self.seen = nn.Linear(shape[0] * shape[1], 5), []

    def forward(self, tiles):
        self.seen[:] = tiles.tolist()
        outputs = self.layer(tiles.float())
        return outputs[:, :4], outputs[:, 4]


def ends_on(solution, board):
    return reduce(Board.move, solution.moves, board)


@pytest.fixture(scope="module")
def shipped():
    return load("3x3")


@pytest.mark.parametrize("goal", CORNERS)
def test_a_shipped_agent_serves_any_goal_with_its_blank_in_a_corner(shipped, goal):
    agent, board = shipped.for_goal(goal), standard_boards(3, goal=goal)[0]
    assert agent.goal == Board.goal(3, goal) == Board.goal(3, agent.env_kwargs["goal"])
    for solution in (agent.solve(board), agent.solve(board, 8), astar(board, agent.heuristic)):
        assert ends_on(solution, board) == solution.goal == agent.goal
    assert ends_on(beam_search(board, shipped.heuristic, 4, goal=goal), board) == agent.goal
    ours, usual = evaluate(shipped, goal=goal), evaluate(shipped)
    assert [row[2:5] for row in ours.rows] == [row[2:5] for row in usual.rows]
    assert ours.rows[0].board == board
    assert shipped.goal == Board.goal(3)


def test_an_agents_own_methods_are_scored_under_its_goal(shipped):
    agent, boards = shipped.for_goal(CORNERS[1]), standard_boards(3, goal=CORNERS[1])[:3]
    for given in (
        {"solver": agent.solve, "goal": CORNERS[1]},
        {"heuristic": agent.heuristic, "beam_width": 4},
    ):
        assert evaluate(boards=boards, **given).summary()["solved"] == 3


def test_an_agent_on_pixels_solves_a_blank_first_board_as_released(capsys):
    quick(size=2, observation="pixels", image_size=36, steps=1, out="run")
    assert main(["solve", "1 3/2 0", "--goal=blank-first", "--agent=run", "--beam-width=4"]) == 0
    assert capsys.readouterr().out.startswith("DR (2 moves, optimal)")


def test_train_takes_its_size_from_a_goal_and_qualifies_its_score(capsys):
    assert TrainConfig(goal=EDGE).size == (2, 3)
    flags = ["--goal", "4 0 2/1 5 3", "--steps", "1", "--scramble-depth", "3", "--max-steps", "5"]
    assert main(["train", *flags]) == 0
    assert "Its env has scramble_depth 3" in capsys.readouterr().out


def test_for_any_other_goal_it_says_why_not(shipped, capsys):
    with pytest.raises(ValueError, match=r"blank is in a corner. Train one with goal='spiral'"):
        evaluate(shipped, goal="spiral")
    assert main(["evaluate", "3x3", "--goal", "spiral"]) == 2
    assert "--goal spiral" in capsys.readouterr().err
    assert main(["export", "3x3", "a.onnx", "--goal", "spiral"]) == 2
    assert "blank is in a corner" in capsys.readouterr().err
    with pytest.raises(ValueError, match="blank is in a corner"):
        train(from_="3x3", goal="spiral", out="run")


def test_its_sb3_model_plays_in_the_env_of_that_goal(shipped):
    agent = shipped.for_goal(CORNERS[1])
    env = gym.make("SlidePuzzle-v0", **agent.env_kwargs)
    observation, info = env.reset(seed=0)
    moves = agent.solve(env.unwrapped.board).moves
    for move in moves:
        action, _ = agent.model.predict(observation, None, None, True, info["action_mask"])
        assert action == move
        observation, _, solved, _, info = env.step(action)
    assert solved


def test_an_agent_learns_its_own_goal_and_keeps_it():
    train("2x3", algo="vi", goal=EDGE, curriculum=False, steps=16_000, out="run", quiet=True)
    summary = evaluate("run", "all").summary()
    assert (summary["goal"], summary["boards"]) == ("4 0 2/1 5 3", 359)
    assert summary["solve_rate"] > 0.95
    assert load("run").goal == EDGE
    with pytest.raises(ValueError, match='cannot play for "blank-last"'):
        compare(["run", "optimal"], goal="blank-last")


@pytest.mark.parametrize("algo", ["ppo", "vi"])
def test_a_run_resumes_under_its_goal_and_no_other(algo):
    starts = [scramble(3, 4, seed, goal="spiral")[0] for seed in range(3)]
    agent = quick(size=3, goal="spiral", algo=algo, start_boards=starts, out="run")
    assert settings_in("run")["fold"]
    again = quick(size=3, goal="1 2 3/8 0 4/7 6 5", out="run", resume=True, steps=6 * ROLLOUT)
    assert again.goal == agent.goal == Board.goal(3, "spiral")
    assert ends_on(again.solve(starts[0], 64), starts[0]) == agent.goal
    with pytest.raises(ValueError, match="this run has goal='spiral'"):
        train(out="run", resume=True, goal="blank-last")


def test_the_fold_needs_a_blank_on_a_diagonal():
    on_an_edge = "1 0 2/3 4 5/6 7 8"
    assert TrainConfig(goal="1 2 0/3 4 5/6 7 8").fold
    assert not TrainConfig(goal=on_an_edge).fold
    with pytest.raises(ValueError, match=r"fold needs .* a goal whose blank is on a diagonal"):
        quick(size=3, goal=on_an_edge, fold=True)
    with pytest.raises(ValueError, match=r"goal must be .* a 4x4 board"):
        TrainConfig(size=4, goal=on_an_edge)


def test_a_users_network_sees_boards_as_they_are():
    options = {key: value for key, value in TINY.items() if key not in ("width", "hidden")}
    agent = train(**options, network=Own, goal=[4, 0, 2, 1, 5, 3], steps=1, quiet=True)
    network = agent.model.policy.features_extractor.network
    agent.act(EDGE.move(0), None)
    assert network.seen == [list(EDGE.move(0).tiles)]
    with pytest.raises(ValueError, match="its network is your own"):
        agent.for_goal("5 0 2/1 4 3")


@pytest.mark.parametrize("depth", ["uniform", (1, 9)])
@pytest.mark.parametrize("goal", ["spiral", "blank-first", EDGE, [2, 1, 3, 4, 5, 0]])
def test_the_torch_env_deals_boards_for_the_goal(goal, depth):
    config = EnvConfig(size=(2, 3), goal=goal, scramble_depth=depth)
    env = TorchVecEnv(config, 200, torch.device("cpu"), False)
    env.reset(0)
    boards = [Board(tiles, (2, 3)) for tiles in env.observe()[0].tolist()]
    lengths = [distance(board, goal=goal) for board in boards]
    assert min(lengths) >= 1
    assert max(lengths) > 15 if depth == "uniform" else max(lengths) <= 9
    moves = torch.tensor([solve(board, goal=goal).moves[0] for board in boards])
    assert env.step(moves).solved.tolist() == [length == 1 for length in lengths]


def test_every_kind_of_player_is_scored_under_the_goal():
    goal = as_goal("spiral", (3, 3))
    boards = standard_boards(3, goal="spiral")[:20]
    truth = [distance(board, goal="spiral") for board in boards]

    def in_words(board):
        words = ", ".join(move.name.title() for move in solve(board, goal="spiral").moves)
        return f"Easy. <answer>{words}</answer>" if board != boards[0] else "I give up."

    for player in ({"agent": "optimal"}, {"heuristic": goal.manhattan, "beam_width": 4096}):
        report = evaluate(boards=boards, goal="spiral", **player)
        assert [row.length for row in report.rows] == [row.optimal for row in report.rows] == truth
    rows = evaluate(solver=in_words, boards=boards, env_kwargs={"goal": "spiral"}).rows
    assert [row.length for row in rows] == [None, *truth[1:]]
    near = [goal.board.move(move) for move in range(4)]
    assert evaluate("manhattan", near, goal=goal.board).summary()["mean_length"] == 1
    with pytest.raises(ValueError, match='env_kwargs has the goal "blank-first"'):
        evaluate("random", boards, goal="spiral", env_kwargs={"goal": "blank-first"})


def test_a_file_and_a_csv_carry_their_goal(capsys):
    boards = standard_boards((2, 3), goal=EDGE)[:5]
    write_boards("boards.txt", boards, goal=EDGE)
    assert main(["evaluate", "optimal", "--boards", "boards.txt", "--csv", "rows.csv"]) == 0
    assert "for the goal 4 0 2/1 5 3" in capsys.readouterr().out
    assert main(["evaluate", "optimal", "--boards", "rows.csv", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["goal"], summary["ratio"]) == ("4 0 2/1 5 3", 1)
    assert read_boards("rows.csv") == boards


@pytest.mark.parametrize("goal", ["spiral", *CORNERS])
@pytest.mark.parametrize("in_the_file", [False, True])
def test_a_users_function_sees_a_files_boards_as_they_were_written(goal, in_the_file):
    boards = sample_boards(3, 3, distance=(3, 6), goal=goal, seed=0)
    write_boards("b.txt", boards, goal=goal)
    if not in_the_file:
        Path("b.txt").write_text(Path("b.txt").read_text().partition("\n")[2])

    def solver(board, beam_width=1):
        return str(solve(board, goal=goal))

    for player in (
        {"solver": solver},
        {"policy": lambda tiles, _: [solve(row, goal=goal).moves[0] for row in tiles]},
        {"heuristic": lambda tiles: [distance(row, goal=goal) for row in tiles]},
        {"agent": SimpleNamespace(shape=(3, 3), solve=solver)},
    ):
        report = evaluate(boards="b.txt", goal=None if in_the_file else goal, **player)
        assert [row.board for row in report.rows] == boards
        assert report.summary()["optimal_rate"] == 1


def test_a_blank_first_file_is_turned_only_for_a_player_of_the_default_goal():
    write_boards("paper.txt", ["1 0 2 3 4 5 6 7 8"], goal="blank-first")
    for player in ({"agent": "3x3"}, {"solver": solve, "env_kwargs": {"goal": "blank-last"}}):
        [row] = evaluate(boards="paper.txt", **player).rows
        assert (row.board, row.moves) == (Board.parse("1 2 3/4 5 6/7 0 8"), "L")
    as_written = evaluate(solver=lambda _: "R", boards="paper.txt")
    both = compare([as_written, "3x3"], "paper.txt")
    assert [report.rows[0].moves for report in both.reports] == ["R", "R"]


def test_lengths_that_name_no_goal_are_not_used_for_an_unusual_one(tmp_path):
    goal = Board(np.array([2, 3, 1, *range(4, 16), 0]))
    (tmp_path / "b.txt").write_text(" ".join(map(str, goal.move(1).tiles)) + "  21")
    report = evaluate("manhattan", "b.txt", env_kwargs={"size": 4, "goal": goal})
    assert report.rows[0].optimal == 1
    assert "does not say which goal" in report.notes[0]
