"""Sampled play: agents and models draw their moves, and every score says so."""

import csv
import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from tiny import agent_of, trainer

from slide_agents import RunLog, compare, evaluate, load
from slide_agents.cli import main
from slide_agents.evaluation import standard_boards
from slide_env import Board, read_boards
from slide_env.notation import one_line

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
BOARD = Board.parse("8 1 3/4 0 2/7 6 5")
BOARDS = standard_boards(3)[:6]


@pytest.fixture(scope="module")
def agent():
    return load("3x3")


def assert_drawn(first_moves, probabilities, temperature):
    expected = probabilities.astype(float) ** (1 / temperature)
    shares = np.bincount(first_moves, minlength=4) / len(first_moves)
    assert shares == pytest.approx(expected / expected.sum(), abs=0.035)
    assert np.abs(shares - probabilities).max() > 0.05 or temperature == 1


@pytest.mark.parametrize("temperature", [0.4, 1])
@pytest.mark.parametrize("algo", ["ppo", "vi"])
def test_an_agent_draws_from_the_probabilities_of_policy_value(algo, temperature):
    own = load("3x3") if algo == "ppo" else load("4x4-vi")
    own = own._with_spec(replace(own.spec, env_kwargs=own.spec.env_kwargs | {"max_steps": 1}))
    boards = standard_boards(own.shape)[:60]
    probabilities = own.policy_value(boards)[0]
    unsure = np.abs(probabilities.max(axis=1) - 0.7).argmin()
    tiles = np.tile(boards[unsure].tiles, (2000, 1))
    games = own.play(tiles, temperature=temperature, seed=0)
    assert_drawn(games.moves[:, 0], probabilities[unsure], temperature)


@pytest.mark.parametrize("kind", [PPO, MaskablePPO])
def test_a_model_draws_from_its_own_probabilities(kind):
    model = kind("MlpPolicy", gym.make("SlidePuzzle-v0", max_steps=1), seed=0, device="cpu")
    logits = torch.tensor([0.0, 1, 2, -1])
    model.policy.action_net.weight.data[:], model.policy.action_net.bias.data = 0, logits
    before, greedy = torch.get_rng_state(), evaluate(model, BOARDS).rows
    report = evaluate(model, [BOARD] * 2, temperature=0.5, samples=1000)
    assert_drawn(["UDLR".index(row.moves) for row in report.rows], logits.softmax(0).numpy(), 0.5)
    assert torch.equal(before, torch.get_rng_state())
    assert evaluate(model, BOARDS).rows == greedy


def test_the_same_seed_gives_the_same_games(agent):
    one, again, other = (agent.solve(BOARD, temperature=3, seed=seed) for seed in (1, 1, 2))
    assert one.moves == again.moves != other.moves
    assert agent.solve(BOARD, temperature=0, seed=5).moves == agent.solve(BOARD).moves
    for player in (agent, agent.model):
        one, again, other = (evaluate(player, BOARDS, temperature=3, seed=n) for n in (1, 1, 2))
        assert one.rows == again.rows != other.rows


def test_a_sampled_game_that_meets_a_board_again_has_not_looped():
    novice = agent_of(trainer(mask_undo=False, max_steps=40))
    assert evaluate(novice).summary()["loops"] > 100
    report = evaluate(novice, temperature=1e-12)  # so cold that it does repeat itself
    assert report.summary()["loops"] == 0
    assert {len(row.moves) for row in report.rows if not row.solved} == {40}


def test_an_invalid_draw_costs_a_step_and_is_left_out_of_a_solution():
    novice, near = agent_of(trainer(size=2, masks=False, max_steps=999)), Board.parse("0 1/3 2")
    solution = novice.solve(near, temperature=1, seed=0)
    assert novice.play([near], temperature=1, seed=0).lengths[0] > len(solution.moves)
    for move in solution.moves:
        near = near.move(move)
    assert near.is_solved


def test_samples_give_pass_at_k_and_the_mean_shortest_solution(agent):
    report = evaluate(agent, standard_boards(3)[:30], temperature=9, samples=3)
    lengths = np.array([row.length or np.inf for row in report.rows]).reshape(30, 3).min(axis=1)
    summary, solved = report.summary(), lengths < np.inf
    assert 0 < solved.sum() < 30
    assert summary["pass_at_k"][3] == pytest.approx(solved.mean())
    assert summary["best_of"] == pytest.approx(lengths[solved].mean())


def test_every_score_says_how_it_was_played(agent):
    both = compare({"ours": agent, "base": "manhattan"}, BOARDS, temperature=0.5, samples=2)
    ours, base = both.reports
    said = "ours (2 samples) (temperature 0.5)"
    assert [(one.temperature, len(one.rows)) for one in both.reports] == [(0.5, 12), (0, 6)]
    assert ours.summary()["temperature"] == 0.5
    assert str(ours).startswith(said)
    assert all(text in str(both) for text in (said, "pass@2", "best of"))
    assert [text.get_text() for text in both.plot().legends[0].texts] == [said, "base"]
    both.write_table("table.csv")
    both.write_csv("rows.csv")
    with open("table.csv") as table, open("rows.csv") as rows:  # noqa: PTH123
        assert said in table.read()
        assert [row["temperature"] for row in csv.DictReader(rows)] == ["0.5"] * 12 + ["0.0"] * 6
    assert read_boards("rows.csv")[0] == base.rows[0].board
    with pytest.raises(ValueError, match=r"temperature=0\.5"):
        compare({"mixed": [ours, evaluate(agent, BOARDS, temperature=1, samples=2)]})
    RunLog("own").test(1, agent, boards=BOARDS, temperature=0.5, samples=2)
    assert evaluate("own").summary()["best_of"] == ours.summary()["best_of"]


def test_the_flags(agent, capsys):
    flags = ["--temperature", "2", "--seed", "3"]
    main(["evaluate", "3x3", "--distance", "3", "--samples", "2", "--json", *flags])
    expected = evaluate(agent, distance=3, samples=2, temperature=2, seed=3).summary()
    assert capsys.readouterr().out.strip() == json.dumps(expected)
    main(["solve", one_line(BOARD), "--agent", "3x3", *flags])
    assert capsys.readouterr().out.split()[0] == str(agent.solve(BOARD, temperature=2, seed=3))
    for unused, needed in [(flags[:2], "--agent"), (flags[2:], "--temperature")]:
        assert main(["solve", one_line(BOARD), *unused])
        assert f"give {needed} too" in capsys.readouterr().err


def test_what_means_nothing_is_refused_by_name(agent):
    dqn = DQN("MlpPolicy", gym.make("SlidePuzzle-v0"), buffer_size=1, device="cpu")
    for call, message in [
        (lambda: evaluate(agent, samples=2), "samples is for .* a temperature above 0"),
        (lambda: evaluate(agent, beam_width=2, temperature=1), "temperature or beam_width"),
        (lambda: agent.solve(BOARD, 2, temperature=1), "temperature or beam_width"),
        (lambda: agent.solve(BOARD, temperature=-1), "temperature must"),
        (lambda: agent.solve(BOARD, temperature=float("nan")), "temperature must"),
        (lambda: agent.solve(BOARD, temperature=1, seed=-1), "seed must"),
        (lambda: evaluate("manhattan", temperature=1), "temperature needs a trained agent"),
        (lambda: evaluate(heuristic=agent.heuristic, temperature=1), "temperature needs"),
        (lambda: evaluate(dqn, temperature=1), "a DQN has none"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
