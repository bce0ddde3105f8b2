"""A mix of sizes under PPO, and boards that grow."""

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from tiny import (
    ROLLOUT,
    At,
    iterate,
    log_of,
    press_ctrl_c,
    quick,
    same_weights,
    trainer,
    uniform_tiles,
    weights_of,
)

from slide_agents import TrainConfig, train
from slide_env import Board

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
# Each stage lasts for one rollout.
HURRIED = {"max_steps": 8, "curriculum_threshold": 0}


def shapes(model):
    return [part.batch.config.shape for part in model.envs.parts]


def test_a_large_size_works_up_through_smaller_boards():
    model, seen = trainer(size=(7, 8), **HURRIED), []
    for _ in range(7):
        seen.append(shapes(iterate(model)))
    assert seen[:3] == [[(side, side)] * 3 for side in (4, 5, 6)]
    assert seen[3:] == [[(7, 7), (7, 7), (6, 6)], *[[(7, 8), (7, 7), (6, 6)]] * 3]
    assert not model.curriculum.stage


def test_the_boards_do_not_grow_until_they_are_solved(capsys):
    quick(size=6, max_steps=4, out="run", quiet=False)
    assert {row["curriculum/side"] for row in log_of("run")} == {"3"}
    assert "it has reached boards with a side of 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        {"curriculum": False},
        {"curriculum": lambda stats: 5},
        {"reward": lambda before, after: -np.ones(len(after)), "network": "view"},
        {"scramble_depth": 30},
    ],
)
def test_a_users_own_task_keeps_its_one_size(options):
    assert shapes(iterate(trainer(size=9, **options))) == [(9, 9)]


def test_a_run_from_an_agent_starts_at_its_full_size():
    quick(size=5, out="parent")
    quick(size=8, from_="parent", out="child")
    assert not TrainConfig(size=8, from_="parent").grow
    assert "curriculum/side" not in log_of("child")[0]


def test_every_size_has_the_corner_of_a_goal_that_is_a_board():
    goal = Board(np.insert(np.arange(1, 49), 6, 0).tolist())
    [part, *_] = iterate(trainer(size=7, goal=goal)).envs.parts
    assert (part.batch.config.shape, part.batch.config.goal.blank) == ((3, 3), 2)


@pytest.mark.parametrize("network", ["view", "local"])
def test_a_users_reward_and_curriculum_serve_every_size(network):
    cells = set()

    def reward(before, after):
        cells.add(after.shape[1])
        return -np.ones(len(after))

    options = {"reward": reward, "curriculum": lambda stats: 1, "max_steps": 1}
    model = iterate(trainer(sizes=[3, "2x4", 4], network=network, **options), 2)
    assert cells == {9, 8, 16}
    assert [part.batch.count for part in model.envs.parts] == [6, 5, 5]
    assert model.curriculum.figures["rollout/episodes"] == ROLLOUT
    assert 0 < model.curriculum.figures["rollout/success_rate"] < 1


def test_a_network_on_tiles_sees_each_board_at_its_own_size():
    model = iterate(trainer(sizes=[3, "2x4"], network="local", learning_rate=0.1))
    model.collect(0)
    for network, envs in zip(model.networks, (slice(8), slice(8, 16)), strict=True):
        tiles = model.samples.inputs[0, envs, : network.spec.env.cells]
        torch.testing.assert_close(network.outputs(tiles)[1], model.samples.values[0, envs])


@pytest.mark.parametrize(
    "options",
    [{"size": 7, **HURRIED}, {"sizes": [3, "2x4"], "network": "local", "easy_share": 0.5}],
)
def test_resuming_is_exact(options, monkeypatch):
    quick(**options, steps=6 * ROLLOUT, out="whole")

    def stop(run, figures):
        if run.trainer.steps == 2 * ROLLOUT:
            press_ctrl_c(None)
        return ""

    monkeypatch.setattr("slide_agents.runs.loop.Run._status", stop)
    with pytest.raises(KeyboardInterrupt):
        quick(**options, steps=6 * ROLLOUT, out="stopped")
    train(out="stopped", resume=True)
    assert same_weights(weights_of("whole"), weights_of("stopped"))
    assert log_of("whole") == log_of("stopped")


def test_a_callback_sees_one_env_and_changes_nothing():
    seen = []

    class Watch(BaseCallback):
        def _on_step(self):
            boards = self.training_env.get_attr("board", [0, -1])
            seen.append((self.locals["new_obs"].shape, *(board.shape for board in boards)))
            return True

    for out, callback in (("watched", Watch()), ("plain", None)):
        quick(size=7, steps=5 * ROLLOUT, out=out, callback=callback, **HURRIED)
    assert (seen[0], seen[-1]) == (((16, 519), (3, 3), (3, 3)), ((16, 519), (7, 7), (6, 6)))
    assert same_weights(weights_of("watched"), weights_of("plain"))


def test_a_callback_that_sets_the_depth_ends_the_stages():
    quick(size=7, out="run", callback=At(0, lambda m: m.env.env_method("set_scramble_depth", 2)))
    assert [log_of("run")[-1][f"curriculum/{name}"] for name in ("depth", "side")] == ["2", "7"]


def test_a_callback_on_a_mix_of_tiles_is_refused():
    with pytest.raises(ValueError, match="a callback needs one observation space"):
        quick(sizes=[3, 4], network="local", callback=At(0, print))


def test_a_stuck_episode_is_given_up_and_counts_as_a_failure():
    model = trainer(size=4, network="view", curriculum=False, patience=1, max_steps=64)
    iterate(model, 20)
    assert model.curriculum.figures["rollout/success_rate"] == 0
    assert model.curriculum.figures["rollout/ep_len_mean"] < 60


@pytest.mark.slow
def test_the_view_learns_to_solve_boards_larger_than_it_met():
    options = {"n_envs": 256, "batch_size": 512, "threads": 1, "quiet": True}
    agent = train(4, network="view", steps=600_000, **options).for_size(5)
    assert agent.play(uniform_tiles((5, 5), 100)).solved.mean() > 0.5
