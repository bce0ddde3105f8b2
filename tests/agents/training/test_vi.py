"""Value iteration: its targets, its runs and its agents."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import own_code
import pytest
import torch
from tiny import (
    ROLLOUT,
    TINY,
    TINY_FLAGS,
    log_of,
    press_ctrl_c,
    quick,
    same_weights,
    settings_in,
    trainer,
    uniform_tiles,
    weights_of,
)
from torch import nn

from slide_agents import TrainConfig, beam_search, evaluate, load, train
from slide_agents.cli import main
from slide_env import Board, rules, solver, successors
from slide_env.play import PuzzleWidget

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
SHAPE = (2, 3)
OWN = {"algo": "vi", "width": None, "hidden": None}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vi")
    train("2x3", algo="vi", steps=60_000, out=folder, device="cpu", quiet=True)
    return folder


class Knowing(nn.Module):
    """Stands in for a network whose estimates are the true distances, plus `error`."""

    def __init__(self, model, error=0):
        super().__init__()
        self.rules, self.error = model.curriculum.envs[0].rewards, error
        self.scale = model.config.reward_scale

    def potential(self, tiles):
        return self.rules.potential[tiles, np.arange(6)].sum(axis=1)

    def forward(self, tiles):
        tiles = tiles.numpy().astype(np.uint8)
        values = self.potential(tiles) - solver.distances(tiles, SHAPE) - self.error
        return torch.zeros(len(tiles), 4), torch.tensor(values * self.scale)


def collected(error=0, **options):
    """A rollout under `Knowing`: its boards' distances, and their targets in moves."""
    model = trainer(algo="vi", curriculum=False, **{"n_envs": 64, "n_steps": 12} | options)
    model.actor_critic.network = network = Knowing(model, error)
    counts, record = [], model.curriculum.record

    def count(lengths, solved):
        counts.extend([np.count_nonzero(lengths), solved.sum(), lengths.sum()])
        record(lengths, solved)

    model.curriculum.record, model.learn = count, lambda left: {}
    model.iterate(0)
    [(tiles, targets)] = model.samples
    moves = network.potential(tiles.numpy()) - targets.numpy() / network.scale
    rows = options.get("n_steps", 12), -1
    return solver.distances(tiles.numpy(), SHAPE).reshape(rows), moves.reshape(rows), counts


@pytest.mark.parametrize("reward", ["manhattan", "misplaced", "step"])
def test_the_true_distance_is_a_fixed_point(reward):
    distances, targets, (episodes, solved, moves) = collected(reward=reward, temperature=1e-3)
    np.testing.assert_allclose(targets, distances, atol=1e-4)
    assert 0 < episodes == solved
    assert moves == distances[0][distances[0] <= 12].sum() + later_episodes(distances)


def later_episodes(distances):
    """The moves of the episodes that both began and ended after the first."""
    began = np.nonzero(distances[:-1] == 1)
    lengths = distances[began[0] + 1, began[1]]
    return lengths[began[0] + 1 + lengths <= len(distances)].sum()


@pytest.mark.parametrize("td_lambda", [0, 0.5, 1])
def test_an_error_fades_back_from_the_goal_by_lambda(td_lambda):
    distances, targets, _ = collected(3, td_lambda=td_lambda, temperature=1e-3)
    ends_in_sight = distances <= np.arange(12, 0, -1)[:, None]
    expected = distances + 3 * (1 - ends_in_sight * float(td_lambda) ** (distances - 1))
    np.testing.assert_allclose(targets, expected, atol=1e-4)


def test_a_bad_sampled_move_is_not_held_against_the_board():
    distances, targets, _ = collected(td_lambda=0, temperature=100)
    assert (distances[1] > distances[0]).mean() > 0.2
    np.testing.assert_allclose(targets[0], distances[0], atol=1e-4)


def test_where_only_the_undo_leads_home_the_target_goes_halfway_to_it():
    distances, targets, _ = collected(td_lambda=0, temperature=100, n_envs=256)
    # Any other move costs 2 more than the undo, and half of that is left.
    excess = (targets - distances)[1].round(3)
    assert set(excess[distances[1] > distances[0]]) == {0, 1}
    assert set(excess[distances[1] < distances[0]]) == {0}


def test_nothing_is_carried_across_a_step_limit():
    distances, targets, counts = collected(3, td_lambda=1, max_steps=1)
    np.testing.assert_allclose(targets, distances + 3 * (distances > 1), atol=1e-4)
    assert counts[0] == distances.size


def test_it_learns_a_small_puzzle(run):
    summary = evaluate(run, "all").summary()
    assert summary["solved"] == 359
    assert summary["ratio"] < 1.02
    tiles, distances = solver.all_boards(SHAPE)
    assert np.abs(load(run).heuristic(tiles) - distances).mean() < 1


def test_its_folder_is_a_runs_without_the_zip(run):
    assert {"config.json", "checkpoint.safetensors", "progress.csv"} < {
        path.name for path in run.iterdir()
    }
    assert not (run / "model.zip").exists()
    assert float(log_of(run)[-1]["rollout/success_rate"]) == 1
    assert (settings_in(run)["algo"], settings_in(run)["clip_range"]) == ("vi", None)


def test_the_agent_is_one_player_however_it_is_asked(run):
    agent, tiles = pickle.loads(pickle.dumps(load(run))), uniform_tiles(SHAPE, 20)
    for row in evaluate(agent, list(tiles) * 60).rows[:20]:
        board, last = row.board, None
        solution = agent.solve(board)
        assert solution == beam_search(board, agent.heuristic, 1)
        assert (row.moves, row.nodes) == (str(solution), solution.nodes)
        for move in solution.moves:
            assert agent.act(board, last) == move
            board, last = board.move(move), move
    PuzzleWidget(agent=agent).close()


def test_its_probabilities_are_a_softmax_of_the_successors_estimates(run):
    agent, (tiles, distances) = load(run), solver.all_boards(SHAPE)
    children, valid = successors(tiles, SHAPE)
    estimates = agent.heuristic(children.reshape(-1, 6)).reshape(-1, 4).astype(float)
    weights = valid * np.exp(-estimates / settings_in(run)["temperature"])
    probs, to_go = agent.policy_value(tiles)
    far = distances > 1
    np.testing.assert_allclose(probs[far], (weights / weights.sum(1)[:, None])[far], atol=1e-4)
    np.testing.assert_allclose(to_go, agent.heuristic(tiles), atol=1e-5)


def test_even_an_untrained_agent_takes_a_move_that_solves():
    agent = quick(algo="vi")
    torch.nn.init.constant_(agent._actor_critic.network.head.bias, 100)
    assert agent.act(Board([[1, 2, 3], [4, 0, 5]]), None).name == "LEFT"


def test_it_says_why_it_has_no_model(run):
    agent = load(run)
    with pytest.raises(AttributeError, match="no SB3 model: value iteration learns no policy"):
        _ = agent.model
    with pytest.raises(AttributeError, match="no SB3 model"):
        agent.model = quick().model


def test_saving_over_a_ppo_agent_leaves_no_stale_zip(run):
    quick().save("both")
    load(run).save("both", overwrite=True)
    assert not Path("both/model.zip").exists()
    assert "value iteration" in repr(load("both"))


@pytest.mark.parametrize(
    "options", [{"network": "relational"}, OWN | {"network": own_code.Awkward}]
)
def test_a_stopped_run_resumes_to_the_unbroken_one(options):
    stop_at = []

    def curriculum(stats):
        if stats.steps in stop_at:
            press_ctrl_c(None)
        return (1, 2 + stats.steps // ROLLOUT)

    hooks = {"curriculum": curriculum, "network": options["network"]}
    options = options | hooks | {"algo": "vi", "steps": 8 * ROLLOUT}
    quick(**options, out="unbroken")
    stop_at.append(3 * ROLLOUT)
    with pytest.raises(KeyboardInterrupt):
        quick(**options, out="stopped")
    train(out="stopped", resume=True, **hooks)
    assert same_weights(weights_of("stopped"), weights_of("unbroken"))
    assert log_of("stopped") == log_of("unbroken")
    assert [int(row["curriculum/depth"]) for row in log_of("stopped")] == list(range(2, 10))


def test_only_the_values_of_a_users_network_matter():
    class ValuesAlone(own_code.Mlp):
        def forward(self, tiles):
            return torch.full((len(tiles), 4), torch.nan), super().forward(tiles)[1]

    class LogitsAlone(own_code.Mlp):
        def forward(self, tiles):
            return super().forward(tiles)[0], torch.zeros(len(tiles))

    agents = [quick(**OWN, network=kind) for kind in (ValuesAlone, own_code.Mlp)]
    tiles = uniform_tiles(SHAPE, 10)
    np.testing.assert_array_equal(*(agent.policy_value(tiles)[0] for agent in agents))
    with pytest.raises(ValueError, match=r"LogitsAlone.*values with no gradient"):
        quick(**OWN, network=LogitsAlone)


def test_start_boards_are_the_only_starts():
    near = rules.goal_tiles(SHAPE)[[0, 1, 2, 3, 5, 4]].tolist()
    quick(algo="vi", start_boards=[near], max_steps=1, out="run")
    assert float(log_of("run")[-1]["rollout/success_rate"]) > 0.8


@pytest.mark.parametrize(
    "options",
    [
        *({name: 0.5} for name in ("gamma", "gae_lambda", "clip_range", "clip_range_vf")),
        *({name: 0.5} for name in ("target_kl", "ent_coef", "barrier_coef", "ent_decay")),
        *({name: 0.5} for name in ("vf_coef", "invalid_penalty")),
        *({name: False} for name in ("masks", "mask_undo", "normalize_advantage")),
        *({"reward": reward} for reward in ("sparse", own_code.step)),
        {"observation": "pixels"},
        {"callback": lambda *unused: True},
        {"algo": "ppo", "td_lambda": 0.5},
        {"algo": "ppo", "temperature": 0.5},
    ],
    ids="-".join,
)
def test_an_option_that_does_not_apply_is_refused_by_name(options):
    with pytest.raises(ValueError, match=f"{[*options][-1]}.* does not apply to algo="):
        quick(**{"algo": "vi", "out": "run"} | options)
    assert not Path("run/config.json").exists()


@pytest.mark.parametrize(
    "change",
    [{"td_lambda": 0.1}, {"temperature": 3}, {"n_epochs": 2}, {"max_grad_norm": 1e-6}],
    ids=str,
)
def test_an_option_that_applies_changes_the_run(change):
    for out, options in [("plain", {}), ("changed", change)]:
        quick(algo="vi", out=out, **options)
    assert not same_weights(weights_of("plain"), weights_of("changed"))


def test_its_settings_can_be_given_back(run, capsys):
    config = TrainConfig(size=4, algo="vi")
    assert dataclasses.replace(config, seed=0) == config
    assert main(["train", "--algo", "vi", "--size", "4", "--print-config"]) == 0
    Path("vi.toml").write_text(printed := capsys.readouterr().out)
    assert main(["train", "--config", "vi.toml", "--print-config"]) == 0
    assert capsys.readouterr().out == printed
    assert "value iteration" in repr(train(config=run / "config.json", steps=1, quiet=True))


def test_the_command_trains_scores_and_refuses(capsys):
    assert main(["train", "--algo", "vi", *TINY_FLAGS, "--steps", "256", "--out", "run"]) == 0
    assert "Greedy play solves" in capsys.readouterr().out
    assert main(["train", "--out", "run", "--resume", "--ent-coef", "0.1"]) == 2
    assert "--ent-coef" in capsys.readouterr().err
    assert main(["train", "--algo", "vi", "--no-masks"]) == 2
    assert "--no-masks does not apply to --algo vi" in capsys.readouterr().err


def test_either_algorithm_can_start_from_the_other(run):
    small = {key: TINY[key] for key in ("n_envs", "n_steps", "batch_size")}
    small |= {"steps": ROLLOUT, "learning_rate": 0, "muon_rate": 0, "quiet": True}
    quick(out="odd", masks=False, reward="sparse")
    for parent, algo, expected in [(run, None, "vi"), (run, "ppo", "ppo"), ("odd", "vi", "vi")]:
        train(from_=parent, algo=algo, out=f"child-{algo}", **small)
        stored = json.loads(Path(f"child-{algo}/config.json").read_text())["settings"]
        assert (stored["algo"], stored["masks"], stored["gamma"]) == (expected, True, 1)
        assert same_weights(weights_of(f"child-{algo}"), weights_of(parent))


@pytest.mark.parametrize("goal", ["blank-last", "blank-first", "4 0 2/1 5 3", "2 3 1/4 5 0"])
def test_only_the_goal_is_worth_nothing_whatever_the_network_says(goal):
    model = trainer(algo="vi", goal=goal, n_envs=359)
    tiles, lengths = solver.all_boards((2, 3), goal=goal)
    model.batches[0].reset(np.arange(359), options={"board": tiles[lengths > 0]})
    model.forward = lambda boards, network: (None, -torch.ones(len(boards)))
    costs, estimates = model.look_ahead(model.actor_critic, model.batches[0])
    is_goal = (successors(tiles[lengths > 0], (2, 3))[0] == Board.goal((2, 3), goal).tiles).all(2)
    assert np.array_equal(np.isfinite(costs) & (estimates == 0), is_goal)
