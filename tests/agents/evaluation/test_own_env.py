"""A model or a policy plays in its own env, wrappers and all, and leaves that env as it was."""

import contextlib
import os
import random
import subprocess
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize
from tiny import same_weights

from slide_agents import RunLog, compare, evaluate, make_vec_env
from slide_agents.evaluation import standard_boards, wrapped
from slide_env import Board, sample_boards, solve
from slide_env.env import SlidePuzzleEnv
from slide_env.wrappers import GoalConditioned, MaskInObservation

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
BOARDS = [*sample_boards((2, 3), 5, distance=(1, 3), seed=0), *standard_boards((2, 3))[:4]]
PUZZLE = {"size": (2, 3), "observation": "onehot", "max_steps": 8}


@pytest.fixture(autouse=True)
def _several_batches(monkeypatch):
    monkeypatch.setattr(wrapped, "SIDE_BY_SIDE", 4)


def single(**arguments):
    return gym.make("SlidePuzzle-v0", **PUZZLE | arguments)


def model_in(env, kind=MaskablePPO):
    """Its weights are large, so that its moves hang on all that it sees and remembers."""
    name = "MultiInput" if isinstance(env.observation_space, gym.spaces.Dict) else "Mlp"
    name, sizes = (name + "Lstm", {"lstm_hidden_size": 16}) if kind is RecurrentPPO else (name, {})
    options = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0, "device": "cpu"}
    model = kind(name + "Policy", env, policy_kwargs={"net_arch": [], **sizes}, **options)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.5 if weights.ndim > 1 else 0.01)
    return model


def by_hand(model, board):
    """SB3's own loop in the model's training env: its actions, and whether they solve the board."""
    env, state, actions = model.get_env(), None, ""
    env.set_options({"board": board})
    seen, done = env.reset(), [False]
    while not done[0]:
        masks = {"action_masks": get_action_masks(env)} if type(model) is MaskablePPO else {}
        action, state = model.predict(seen, state, deterministic=True, **masks)
        seen, _, done, infos = env.step(action)
        actions += "UDLR"[action[0]]
    return actions, infos[0]["is_success"]


def played(report):
    return [(row.moves, row.solved) for row in report.rows]


def with_its_mask():
    """A lambda that reads the env itself must read the copy."""
    env, space = single(), gym.spaces.Box(0, 9, (40,))
    return wrappers.TransformObservation(
        env, lambda seen: np.append(seen, 9 * env.action_masks()).astype(np.float32), space
    )


class Backwards(SlidePuzzleEnv):
    def step(self, action):
        seen, *rest = super().step(action)
        return seen[::-1].copy(), *rest


def scaled():
    return wrappers.NormalizeObservation(single())


def stacked_and_scaled():
    return VecFrameStack(VecNormalize(DummyVecEnv([scaled] * 2)), 2)


ENVS = {
    "FrameStackObservation": lambda: wrappers.FrameStackObservation(single(), 3),
    "FlattenObservation": lambda: wrappers.FlattenObservation(single(observation="tiles")),
    "NormalizeObservation": scaled,
    "TransformObservation": with_its_mask,
    "TimeAwareObservation": lambda: wrappers.TimeAwareObservation(single(max_episode_steps=6)),
    "MaskInObservation": lambda: VecNormalize(DummyVecEnv([lambda: MaskInObservation(single())])),
    "GoalConditioned": lambda: GoalConditioned(single()),
    "Backwards": lambda: Backwards(**PUZZLE),
    "VecFrameStack": lambda: VecFrameStack(make_vec_env(3, **PUZZLE), 3),
    "NormalizeObservation + VecFrameStack": stacked_and_scaled,
}


NUMBERS = {
    "FrameStackObservation": "(stack_size=3)",
    "NormalizeObservation": "(epsilon=1e-08)",
    "TimeAwareObservation": "(flatten=True, normalize_time=False)",
    "GoalConditioned": "(random_goals=False)",
}


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, MaskablePPO) for name in ENVS),
        (None, RecurrentPPO),
        ("VecFrameStack", RecurrentPPO),
    ],
)
def test_a_model_plays_as_it_does_in_its_own_env(name, kind):
    model = model_in(ENVS.get(name, single)(), kind).learn(24)
    report = evaluate(model, BOARDS)
    if (scaler := model.get_vec_normalize_env()) is not None:
        scaler.training = False
    if "Normalize" in str(name):
        model.get_env().env_method("set_wrapper_attr", "update_running_mean", False)
    assert played(report) == [by_hand(model, board) for board in BOARDS]
    names = [one + NUMBERS.get(one, "") for one in (name or "none").split(" + ")]
    assert report.env["wrappers"] == " + ".join(names)
    assert len({row.moves for row in report.rows}) > 2


def test_stacked_pictures():
    pixels = PUZZLE | {"observation": "pixels", "image_size": 12}
    model = model_in(VecFrameStack(make_vec_env(1, **pixels), 2))
    assert played(evaluate(model, BOARDS)) == [by_hand(model, board) for board in BOARDS]


class Slippery(gym.ActionWrapper):
    def action(self, action):
        slips = np.random.rand() < 0.2 or random.random() < 0.2  # noqa: NPY002
        return self.action_space.sample() if slips else action


def test_scoring_in_mid_training_changes_nothing():
    def trained(name, callback):
        env = Monitor(Slippery(scaled()), name)
        env.action_space.seed(0)
        model = model_in(VecFrameStack(VecNormalize(DummyVecEnv([lambda: env])), 2))
        model.learn(16, ConvertCallback(lambda *_: callback(model) or True))
        env.close()
        with open(f"{name}.monitor.csv") as file:  # noqa: PTH123
            return model.policy.state_dict(), model._last_obs, len(file.readlines())

    quiet, tested = trained("a", id), trained("b", lambda model: evaluate(model, BOARDS[:2]))
    assert same_weights(quiet[0], tested[0])
    assert (quiet[1].tolist(), quiet[2]) == (tested[1].tolist(), tested[2])


def perfect(observations, masks):
    return [solve(Board(tiles, (2, 3))).moves[0] for tiles in observations]


@pytest.mark.parametrize("wrap", [lambda env: wrappers.StickyAction(env, 0.4), Slippery])
def test_random_moves_are_counted_and_seeded_and_make_no_loops(wrap):
    def make():
        return wrap(single(observation="tiles", max_steps=30))

    one, again, other = (
        evaluate(policy=perfect, env=make, boards=BOARDS, seed=n) for n in (1, 1, 2)
    )
    assert one.rows == again.rows != other.rows
    assert one.summary()["ratio"] > 1
    for row in one.rows:
        env = single(max_steps=30)
        env.reset(options={"board": row.board})
        solved = [env.step("UDLR".index(letter))[2] for letter in row.moves]
        assert (solved[-1], sum(solved)) == (row.solved, row.solved)
        assert len(solved) == row.nodes == (row.length or 30)
    twins = evaluate(policy=perfect, env=make, boards=BOARDS[-1:] * 8).rows
    assert len({row.moves for row in twins}) > 4
    stuck = evaluate(model_in(make(), PPO), BOARDS).summary()
    assert stuck["loops"] is None
    assert stuck["not_solved"] > 0


def mirrored():
    return wrappers.TransformAction(single(), lambda action: 3 - action, None)


def test_a_row_has_the_moves_that_reached_the_board():
    model = model_in(mirrored(), PPO)
    turned = [(by_hand(model, b)[0].translate(str.maketrans("UDLR", "RLDU"))) for b in BOARDS]
    assert [row.moves for row in evaluate(model, BOARDS).rows] == turned


@pytest.mark.skipif(not hasattr(os, "fork"), reason="other ways to start a worker are slow")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_envs_in_worker_processes():
    def locked():
        env = mirrored()
        env.lock = threading.Lock()
        return env

    for make in (lambda: Monitor(mirrored(), "log"), single, lambda: Monitor(single()), locked):
        with contextlib.closing(SubprocVecEnv([make], start_method="fork")) as env:
            model, given = model_in(env, PPO), {}
            if make is locked:
                with pytest.raises(ValueError, match=r"cannot be copied .*lock.* env="):
                    evaluate(model, BOARDS)
                given = {"env": make}
            here = evaluate(model_in(make(), PPO), BOARDS, **given)
            assert evaluate(model, BOARDS, **given).rows == here.rows
            model.learn(8)


def test_a_loaded_model_is_given_its_env():
    make = ENVS["FrameStackObservation"]
    model = model_in(VecNormalize(DummyVecEnv([make] * 2))).learn(32)
    rows, scaler = evaluate(model, BOARDS).rows, model.get_env()
    model.save("model.zip")
    loaded = MaskablePPO.load("model.zip")
    assert compare([loaded], BOARDS, env=make, vec_normalize=scaler).reports[0].rows == rows
    assert evaluate(model, BOARDS, env=make).rows == rows
    fresh = VecNormalize(DummyVecEnv([make]))
    for given, message in [
        ({"env": make}, "was trained under VecNormalize"),
        ({"env": make, "vec_normalize": fresh}, "not the model's own"),
        ({"env": single}, "not made for these observations"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(loaded, BOARDS, **given)
    assert "VecNormalize" in str(evaluate(MaskablePPO.load("model.zip", make()), BOARDS))


def test_a_fresh_normalize_observation_is_never_scored():
    model = model_in(env := scaled()).learn(16)
    rows = evaluate(model, BOARDS).rows
    assert evaluate(model, BOARDS, env=scaled).rows == rows
    model.save("model.zip")
    for player in (
        {"agent": MaskablePPO.load("model.zip"), "env": scaled},
        {"agent": MaskablePPO.load("model.zip", scaled())},
        {"agent": MaskablePPO.load("model.zip", scaled(), force_reset=False)},
        {"policy": perfect, "env": scaled},
    ):
        with pytest.raises(ValueError, match="NormalizeObservation lacks the statistics"):
            evaluate(**player)

    def restored():
        twin = scaled()
        twin.obs_rms = env.obs_rms
        return twin

    assert evaluate(MaskablePPO.load("model.zip"), BOARDS, env=restored).rows == rows


def test_env_kwargs_overrule_the_settings_under_the_wrappers():
    model = model_in(wrappers.FlattenObservation(single(max_episode_steps=5)))
    assert RunLog("run", PUZZLE).test(1, model, boards=BOARDS).env["max_steps"] == 8
    rows = evaluate(model, BOARDS[-3:], env_kwargs={"max_steps": 7, "mask_undo": True}).rows
    assert {len(row.moves) for row in rows} == {7}
    assert not any(undo in row.moves for row in rows for undo in ("UD", "DU", "LR", "RL"))
    with pytest.raises(ValueError, match="wrappers were made for other observations"):
        evaluate(model, BOARDS, env_kwargs={"observation": "tiles"})


def test_a_model_in_its_own_env_draws_at_a_temperature():
    model = model_in(single(), RecurrentPPO)
    one, again = (evaluate(model, BOARDS[-1:], temperature=2, samples=6) for _ in range(2))
    assert one.rows == again.rows
    assert len({row.moves for row in one.rows}) > 3


def test_an_env_with_no_wrappers_is_played_as_a_batch():
    def first(observations, masks):
        return masks.argmax(axis=1)

    report = evaluate(policy=first, env=lambda: wrappers.RecordEpisodeStatistics(single()))
    assert report.rows == evaluate(policy=first, env_kwargs=PUZZLE).rows
    assert report.summary()["loops"] > 0


def test_a_policy_in_its_own_env_needs_no_torch():
    code = """if True:
        import sys, gymnasium as gym, slide_env, slide_agents
        make = lambda: gym.wrappers.StickyAction(gym.make("SlidePuzzle-v0", size=2), 0.5)
        slide_agents.evaluate(policy=lambda _, m: m.argmax(1), env=make)
        assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_bad_envs_are_named():
    same = mirrored()
    for given, message in [
        ({"policy": perfect, "env": same}, "env must be a function"),
        ({"policy": perfect, "env": lambda: same}, "a new env at each call"),
        ({"policy": perfect, "env": lambda: gym.make("CartPole-v1")}, "wraps one SlidePuzzle"),
        ({"policy": lambda *_: 0, "env": mirrored}, "the policy's answer"),
        ({"policy": perfect, "env": mirrored, "size": 3}, "sizes must agree"),
        ({"agent": "random", "env": mirrored}, "env is for an SB3 model or policy="),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(**given)


@pytest.mark.parametrize(
    "wrap", [lambda env: env, lambda env: wrappers.FrameStackObservation(env, 2)]
)
def test_a_model_on_the_view_plays_any_size(wrap):
    def make(size, **more):
        return wrap(gym.make("SlidePuzzle-v0", size=size, observation="view", **more))

    model, boards = model_in(make(3)), standard_boards((2, 5))[:2]
    there = model_in(make((2, 5)))
    there.policy.load_state_dict(model.policy.state_dict())
    report = evaluate(model, boards)
    assert report.rows == evaluate(there, boards).rows == evaluate(model, boards, size=(2, 5)).rows
    assert report.env["max_steps"] == 2 * 10 * 7
    assert evaluate(model, size=2).summary()["boards"] == 11
    assert evaluate(model, distance=1).summary()["size"] == "3x3"
    assert evaluate(model_in(make(3, max_steps=9)), boards).env["max_steps"] == 9
    assert evaluate(model, boards, env_kwargs={"max_steps": 7}).env["max_steps"] == 7
    first = evaluate(model_in(make(3, goal="blank-first")), size=2).summary()
    assert (first["goal"], first["size"]) == ("blank-first", "2x2")
    with pytest.raises(ValueError, match="sizes must agree"):
        evaluate(model_in(wrap(single())), size=2)


def test_a_score_names_the_chance_of_a_slip_and_two_chances_share_no_mean():
    def score(make):
        return evaluate(policy=lambda seen, masks: masks.argmax(axis=1), env=make, distance=1)

    def sticky(chance):
        return lambda: gym.wrappers.StickyAction(gym.make("SlidePuzzle-v0", size=2), chance)

    slipping = score(lambda: gym.make("SlidePuzzle-Tabular-v0", size=2, slip=0.2))
    assert "wrappers=TabularEnv(slip=0.2)" in str(slipping)
    assert np.isnan(slipping.plot().axes[-1].lines[0].get_ydata()).all()  # its loops
    with pytest.raises(ValueError, match=r"probability=0\.1.*probability=0\.5"):
        compare({"one": [score(sticky(0.1)), score(sticky(0.5))]})
