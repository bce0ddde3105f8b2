"""`restart_share`: more of a run's steps on boards that are far from the goal."""

import pytest
from stable_baselines3.common.callbacks import BaseCallback
from tiny import iterate, quick, trainer

from slide_agents import TrainConfig

UNIFORM = {"size": 3, "curriculum": False, "restart_share": 0.75}


@pytest.mark.parametrize("algo", ["ppo", "vi"])
def test_that_share_of_the_boards_begins_each_rollout_afresh(algo):
    model = iterate(trainer(algo=algo, **UNIFORM | {"size": 4}), 3)
    assert model.envs.parts[0].batch.steps.tolist() == [8] * 12 + [24] * 4


@pytest.mark.parametrize("algo", ["ppo", "vi"])
def test_only_the_boards_that_play_whole_episodes_are_counted(algo):
    assert (
        trainer(algo=algo, **UNIFORM | {"size": 4}, max_steps=4).iterate(0)["rollout/episodes"]
        == 4 * 2
    )


def test_it_waits_for_uniform_boards(capsys, tmp_path):
    assert TrainConfig().restart_share > 0
    assert trainer(size=3).iterate(0)["curriculum/depth"] == 3
    assert iterate(trainer(size=3)).curriculum.restart_share == 0
    for options in ({"curriculum": False}, {"scramble_depth": 9}, {"network": "mlp"}):
        assert TrainConfig(**options).restart_share == 0
    quick(**UNIFORM, scramble_depth=9, out=tmp_path)
    assert (
        "restart_share has no effect, because the boards are not uniform" in capsys.readouterr().err
    )


def test_a_callback_is_told_where_episodes_start(tmp_path):
    seen = []

    class Watch(BaseCallback):
        def _on_step(self):
            return True

        def _on_rollout_end(self):
            seen.append(self.model.rollout_buffer.episode_starts[0].tolist())

    quick(**UNIFORM | {"size": 4}, callback=Watch(), out=tmp_path)
    assert seen[1:] == [[1] * 12 + [0] * 4] * 3
