"""Under `max_distance` no learner meets a deeper board, and a score says how far training went."""

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from tiny import agent_of, iterate, quick, settings_in, trainer

from slide_agents import TrainConfig, compare, evaluate, make_vec_env
from slide_agents.training.trainer import Trainer
from slide_env import Board
from slide_env.solver import distances

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
WITHIN = "Trained only within 4 moves of the goal"
FREE = "Trained from shallow scrambles, of 1-4 moves, but free to wander deeper"


@pytest.mark.parametrize("algo", ["ppo", "vi"])
@pytest.mark.parametrize("starts", [{}, {"scramble_depth": (1, 4), "exact_depth": True}])
def test_the_network_is_never_shown_a_board_beyond_it(algo, starts, monkeypatch):
    shown, forward = [], Trainer.forward

    def spy(self, inputs, network=None):
        shown.append(inputs.numpy().copy())
        return forward(self, inputs, network)

    monkeypatch.setattr(Trainer, "forward", spy)
    iterate(trainer(algo=algo, max_distance=4, curriculum=False, **starts), 4)
    assert distances(np.concatenate(shown), (2, 3)).max() == 4


def test_nor_is_a_reward_of_your_own():
    reached = []

    def reward(before, after):
        reached.append(after)
        return -np.ones(len(after))

    iterate(trainer(max_distance=4, reward=reward), 4)
    assert distances(np.concatenate(reached), (2, 3)).max() == 4


def test_sb3_takes_its_last_value_from_a_board_within_it():
    start = Board.goal(3).move(1)
    envs = make_vec_env(2, max_distance=1, start_boards=[start], reward="manhattan")
    envs.reset()
    _, rewards, dones, (away, home) = envs.step(np.array([1, 0]))
    assert (rewards.tolist(), dones.tolist()) == ([-1, 0], [True, True])
    assert (away["TimeLimit.truncated"], home["TimeLimit.truncated"]) == (True, False)
    assert tuple(away["terminal_observation"]) == start.tiles
    assert (away["manhattan"], away["episode"]["l"]) == (1, 1)


def test_it_does_not_apply_to_a_test():
    def rows(**limit):
        model = MaskablePPO("MlpPolicy", make_vec_env(2, size=(2, 3), **limit), seed=0)
        agent = agent_of(trainer(**limit))
        return evaluate(model, distance=(1, 9)).rows, evaluate(agent, distance=(1, 9)).rows

    assert rows(max_distance=2) == rows()
    model = MaskablePPO("MlpPolicy", make_vec_env(2, size=(2, 3), max_distance=4), n_steps=32)
    model.learn(1)
    assert str(evaluate(model)).splitlines()[0].endswith(WITHIN)


def test_every_table_and_plot_says_how_far_training_went(tmp_path):
    starts = {"scramble_depth": (1, 4), "exact_depth": True}
    quick(out="free", **starts)
    quick(out="held", max_distance=4, **starts)
    scores = compare(["free", "held"], distance=(5, 9))
    texts = [str(scores).splitlines()[0]]
    for name in ("table.md", "table.tex", "table.csv"):
        scores.write_table(tmp_path / name)
        texts.append((tmp_path / name).read_text("utf-8"))
    assert all(f"free: {FREE}" in text and f"held: {WITHIN}" in text for text in texts)
    legend = [text.get_text() for text in scores.plot("plot.png").legends[0].get_texts()]
    assert legend == [f"free. {FREE}", f"held. {WITHIN}"]

    quick(out="child", from_="free", max_distance=4, **starts)
    assert str(evaluate("child")).splitlines()[0].endswith(FREE)
    quick(out="other", from_="held")
    assert settings_in("other")["max_distance"] is None


@pytest.mark.parametrize("options", [{"easy_share": 0.5}, {"algo": "vi", "network": "local"}])
def test_what_would_go_beyond_it_is_refused(options):
    with pytest.raises(ValueError, match=r"max_distance"):
        TrainConfig(max_distance=4, **options)
