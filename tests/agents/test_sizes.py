"""Agents on other sizes than their own, and training on several sizes."""

import json
import pickle
from pathlib import Path

import pytest
import torch
from own_code import AnySize, Mlp
from tiny import ROLLOUT, TINY, quick, same_weights, settings_in, uniform_tiles, weights_of

from slide_agents import (
    TrainConfig,
    astar,
    beam_search,
    compare,
    evaluate,
    load,
    make_vec_env,
    train,
)
from slide_agents.cli import main
from slide_agents.evaluation import standard_boards
from slide_agents.runs.configure import combine
from slide_agents.settings.agent_spec import inheriting, spec_of
from slide_agents.training.trainer import Trainer
from slide_env import Board, scramble, write_boards
from slide_env.play import Game

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
MIX = TINY | {"algo": "vi", "sizes": [3, "2x4"], "size": None, "width": 64, "quiet": True}


def test_every_way_in_takes_another_size(capsys):
    agent, boards = load("any-size"), standard_boards(6)[:2]
    lengths = [len(agent.for_size(6).solve(board, 32).moves) for board in boards]
    assert all(lengths)
    assert [len(agent.solve(board, 32).moves) for board in boards] == lengths
    write_boards("six.txt", boards)
    for given in (boards, iter(boards), "six.txt"):
        assert [row.length for row in evaluate(agent, given, 32).rows] == lengths
    assert main(["solve", "six.txt", "--agent", "any-size", "--beam-width", "32", "--json"]) == 0
    assert [json.loads(line)["length"] for line in capsys.readouterr().out.splitlines()] == lengths

    assert evaluate("any-size", size=(2, 3), beam_width=64).summary()["size"] == "2x3"
    assert "3x3" in compare(["any-size", "3x3"], standard_boards(3)[:3]).table()
    near = scramble((3, 5), 3, rng=0)[0]
    assert astar(near, agent.heuristic).solved
    assert agent.act(near, None) == agent.solve(near).moves[0]
    assert Game(6, agent=agent).shape == (6, 6)
    assert pickle.loads(pickle.dumps(agent.for_size("3x5"))).solve(near).solved


def test_a_search_reads_a_flat_board_at_its_agents_size():
    heuristic, board = load("any-size").for_size("2x8").heuristic, scramble((2, 8), 4, rng=0)[0]
    for solution in astar(board.tiles, heuristic), beam_search(board.tiles, heuristic, 8):
        assert (solution.board, len(solution.moves)) == (board, 4)


@pytest.mark.parametrize(
    ("network", "cause"), [("mlp", "mlp network fit one size"), (Mlp, r"body.0.weight is \[6, 8\]")]
)
def test_weights_that_do_not_fit_are_refused_with_the_reason(network, cause):
    layers = {} if network == "mlp" else {"width": None, "hidden": None}
    agent = quick(network=network, out="small", **layers)
    for call in (
        lambda: agent.for_size(3),
        lambda: quick(size=3, from_="small", network=network, **layers),
    ):
        with pytest.raises(ValueError, match=f"trained on 2x3 boards and cannot play 3x3.*{cause}"):
            call()


@pytest.mark.parametrize("network", ["local", AnySize])
def test_a_policy_is_carried_to_another_size(network):
    options = {"network": network} | ({} if network == "local" else {"width": None, "hidden": None})
    small = quick(out="small", **options)
    quick(size="3x2", from_="small", out="turned", learning_rate=0, muon_rate=0, **options)
    before, after = weights_of("small"), weights_of("turned")
    if network is AnySize:  # a buffer that describes the board is not carried, though it would fit
        assert not torch.equal(before.pop("homes"), after.pop("homes"))
    assert same_weights(before, after)
    tiles = uniform_tiles((3, 2), 5)
    turned = load("turned", network=None if network == "local" else network)
    assert (turned.heuristic(tiles) == small.for_size("3x2").heuristic(tiles)).all()
    assert evaluate(small, [Board(row, (3, 2)) for row in tiles]).summary()["size"] == "3x2"


@pytest.mark.parametrize(
    "options", [{"threads": 2}, {"network": AnySize, "width": None, "hidden": None}]
)
def test_a_mix_resumes_exactly(options, monkeypatch):
    options = MIX | options | {"steps": 8 * ROLLOUT}
    train(**options, out="whole")
    iterate = Trainer.iterate
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "iterate", lambda self, p: iterate(self, p) if p < 0.5 else None)
        assert train(**options, out="halves").steps < 8 * ROLLOUT
    train(out="halves", resume=True, network=options.get("network"))
    assert same_weights(weights_of("whole"), weights_of("halves"))
    assert settings_in("whole")["sizes"] == [[3, 3], [2, 4]]


@pytest.mark.parametrize(("size", "sizes"), [(None, [[3, 3], [2, 4]]), (4, None)])
def test_a_new_run_keeps_its_parents_mix_unless_it_is_given_a_size(size, sizes):
    train(**MIX, steps=1, out="parent")
    train(size, from_="parent", steps=1, out="child", quiet=True)
    assert settings_in("child")["sizes"] == sizes


def test_the_mix_that_a_recipe_chose_follows_the_options_that_change(capsys):
    def own_reward(step):
        return step.reward

    def mix_after(parent, **given):
        return TrainConfig(**inheriting(spec_of(parent), given)).sizes

    usual, chosen = TrainConfig(size=8), TrainConfig(sizes=[8, 5])
    assert mix_after(usual) == usual.sizes == ((8, 8), (7, 7), (6, 6))
    assert mix_after(usual, reward=own_reward) is mix_after(usual, scramble_depth=10) is None
    assert mix_after(chosen, reward=own_reward) == chosen.sizes
    assert main(["train", "--size", "8", "--print-config"]) == 0
    Path("eight.toml").write_text(capsys.readouterr().out)
    assert TrainConfig(**combine("eight.toml", {"size": 12})).sizes == TrainConfig(size=12).sizes


def test_on_the_view_the_largest_size_sets_the_budget():
    assert TrainConfig(sizes=[3, 15]).steps == TrainConfig(size=15).steps


def test_a_mixed_vec_env_renders_and_reports_its_resets():
    envs = make_vec_env(4, sizes=(4, 3), observation="view", render_mode="rgb_array")
    envs.reset()
    assert envs.render().ndim == 3
    assert all("action_mask" in info for info in envs.reset_infos)


def test_policy_value_takes_a_board_of_another_size():
    agent, board = load("any-size-ppo"), standard_boards(6)[0]
    assert agent.policy_value(board)[1] == agent.for_size(6).policy_value(board)[1]


def test_boards_that_bring_no_size_are_of_the_agents():
    with pytest.raises(ValueError, match="too many 4x4 boards"):
        evaluate("any-size", "all")
    assert load("any-size").for_size("2x8").solve([*range(1, 15), 0, 15]).moves == (2,)


def test_a_short_run_learns_each_of_its_sizes():
    agent = train(algo="vi", sizes=[3, 4], steps=1_000_000, threads=1, quiet=True)
    for side in (3, 4):
        summary = evaluate(agent, standard_boards(side)[:10], 32).summary()
        assert summary["solved"] == 10
        assert summary["ratio"] < 1.15  # with no training, 4x4 has 1.3


def test_start_boards_are_turned_with_the_goal():
    start = Board.goal(3, "blank-first").move(0).move(2)
    options = MIX | {"sizes": None, "size": 3, "network": "local", "goal": "blank-first"}
    agent = train(**options, start_boards=[start], steps=ROLLOUT)
    assert len(agent.solve(start).moves) == 2


def test_sizes_go_through_the_command_line_and_toml(capsys, tmp_path):
    assert main(["train", "--algo", "vi", "--sizes", "5", "3x4", "--print-config"]) == 0
    (tmp_path / "mix.toml").write_text(printed := capsys.readouterr().out)
    for line in ("size = [5, 5]", "sizes = [[5, 5], [3, 4]]", 'network = "local"'):
        assert line in printed.splitlines()
    assert main(["train", "--config", "mix.toml", "--print-config"]) == 0
    assert capsys.readouterr() == (printed, "")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"algo": "ppo", "network": "mlp"}, "network='mlp' does not apply to sizes"),
        ({"sizes": 4}, "sizes must be a list"),
        ({"sizes": []}, "sizes must be a list"),
        ({"sizes": [4, 16]}, "size must be"),
        ({"start_boards": ["1 2/0 3"]}, "start_boards or sizes"),
        ({"n_envs": 1, "n_steps": 64}, "n_envs must be at least 2"),
        ({"muon_rate": 0.01}, "muon_rate=0.01 does not apply to network='local'"),
        ({"device": "cuda"}, "device='cuda' does not apply"),
        ({"curriculum_depth": 9}, "curriculum_depth=9 does not apply to network='local'"),
    ],
)
def test_what_does_not_apply_is_refused(options, named):
    with pytest.raises(ValueError, match=named):
        TrainConfig(**{"algo": "vi", "sizes": [3, 4]} | options)


@pytest.mark.parametrize(
    ("options", "named"),
    [({"width": 24}, "width must be a multiple of 16"), ({"network": "mlp"}, "fits one size")],
)
def test_a_network_that_cannot_serve_is_refused(options, named):
    with pytest.raises(ValueError, match=named):
        train(**MIX | options, steps=ROLLOUT)
