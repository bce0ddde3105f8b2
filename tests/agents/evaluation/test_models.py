"""An SB3 model is scored in the env that it was trained in, with its own statistics."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from slide_agents import compare, evaluate, make_vec_env
from slide_agents.evaluation import standard_boards
from slide_env.wrappers import MaskInObservation

BOARDS = standard_boards((2, 3))[:12]
ONEHOT = {"size": (2, 3), "observation": "onehot"}


class Shaped(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + 1, *rest


def single(**arguments):
    return gym.make("SlidePuzzle-v0", **ONEHOT | arguments)


def model_in(env, kind=MaskablePPO):
    options = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"net_arch": []}}
    return kind("MlpPolicy", env, seed=0, device="cpu", **options)


def moves_of(report):
    return [row.moves for row in report.rows]


@pytest.mark.parametrize("masked", [False, True])
def test_a_model_plays_as_it_would_in_the_env(masked):
    env = single(mask_undo=masked, max_steps=12)
    model = model_in(env, MaskablePPO if masked else PPO)
    report = evaluate(model, BOARDS)
    for row in report.rows:
        observation, info = env.reset(options={"board": row.board})
        moves, solved, truncated = "", False, False
        while not (solved or truncated):
            options = {"action_masks": info["action_mask"].astype(bool)} if masked else {}
            action = int(model.predict(observation, deterministic=True, **options)[0])
            observation, _, solved, truncated, info = env.step(action)
            moves += "UDLR"[action]
        assert row.solved == solved
        assert moves == row.moves if solved else moves.startswith(row.moves)
    assert any("invalid move" in row.reason for row in report.rows) != masked


def test_a_model_is_scored_in_its_own_env():
    own = ONEHOT | {"mask_undo": True, "goal": "blank-first"}
    model = model_in(single(max_episode_steps=9, **own))
    report = evaluate(model)
    assert report.summary()["env"] == {"observation": "onehot", "mask_undo": True, "max_steps": 9}
    model.env = None  # as when it is loaded
    both = compare([model, "optimal"], env_kwargs=own | {"max_steps": 9})
    assert both.reports[0].rows == report.rows
    assert "The model has no env" in str(both)
    with pytest.raises(ValueError, match="give the env's arguments as env_kwargs"):
        evaluate(model, BOARDS)
    with pytest.raises(ValueError, match='has the goal "blank-last"'):
        evaluate(model_in(make_vec_env(1, **ONEHOT)), goal="spiral")
    changed = evaluate(model_in(make_vec_env(1, **own)), env_kwargs={"mask_undo": False})
    assert "mask_undo=False" in str(changed)


def test_a_model_sees_through_its_vec_normalize(tmp_path):
    env = VecNormalize(make_vec_env(2, **ONEHOT))
    model, count = model_in(env).learn(64), env.obs_rms.count
    short = {"boards": BOARDS, "env_kwargs": ONEHOT | {"max_steps": 2}}

    def by_hand(scale):
        def policy(seen, masks):
            return model.predict(scale(seen), action_masks=masks, deterministic=True)[0]

        return moves_of(evaluate(policy=policy, **short))

    truth = by_hand(env.normalize_obs)
    assert moves_of(evaluate(model, **short)) == truth != by_hand(np.asarray)
    assert env.obs_rms.count == count

    model.save(tmp_path / "model.zip")
    env.save(tmp_path / "scales.pkl")
    loaded = MaskablePPO.load(tmp_path / "model.zip")
    for scales in (env, tmp_path / "scales.pkl"):
        assert moves_of(evaluate(loaded, vec_normalize=scales, **short)) == truth
    rejoined = MaskablePPO.load(tmp_path / "model.zip", make_vec_env(1, **ONEHOT))
    with pytest.raises(ValueError, match=r"scaled observations.*vec_normalize="):
        evaluate(loaded, **short)
    assert "trained under VecNormalize, and scored without" in str(evaluate(rejoined, **short))
    with pytest.raises(ValueError, match="was trained under VecNormalize"):
        evaluate(loaded.load(tmp_path / "model.zip", env.venv, force_reset=False), **short)
    with pytest.raises(ValueError, match="vec_normalize must be a VecNormalize"):
        evaluate(loaded, vec_normalize=tmp_path / "model.zip", **short)
    with pytest.raises(ValueError, match="vec_normalize is for an SB3 model"):
        evaluate("random", vec_normalize=env)


def dqn_in(env):
    return DQN("MlpPolicy", env, buffer_size=99, policy_kwargs={"net_arch": []}, device="cpu")


def test_a_dqn_that_has_lost_its_vec_normalize_says_so(tmp_path):
    plain = dqn_in(single()).learn(20)
    assert "VecNormalize" not in str(evaluate(plain, BOARDS))
    dqn_in(VecNormalize(make_vec_env(1, **ONEHOT))).learn(20).save(tmp_path / "dqn.zip")
    assert "VecNormalize" in str(evaluate(DQN.load(tmp_path / "dqn.zip", single()), BOARDS))
    with pytest.raises(ValueError, match="was trained under VecNormalize"):
        evaluate(DQN.load(tmp_path / "dqn.zip"), BOARDS, env_kwargs=ONEHOT)


@pytest.mark.parametrize("make", [dqn_in, model_in])
def test_a_fresh_vec_normalize_is_refused_and_a_frozen_one_is_not(make, tmp_path):
    frozen, fresh = (VecNormalize(make_vec_env(1, **ONEHOT)) for _ in range(2))
    frozen.reset()
    frozen.training = False
    model = make(frozen).learn(32)
    rows = evaluate(model, BOARDS).rows
    model.save(path := tmp_path / "model.zip")
    given = {"boards": BOARDS, "env_kwargs": ONEHOT}
    assert evaluate(model.load(path), vec_normalize=frozen, **given).rows == rows
    for loaded, scaler in [(model.load(path, fresh), None), (model.load(path), fresh)]:
        with pytest.raises(ValueError, match="VecNormalize statistics are not the model's own"):
            evaluate(loaded, vec_normalize=scaler, **given)


@pytest.mark.parametrize("observation", ["tiles", "onehot", "pixels"])
def test_a_model_under_flatten_observation_plays_as_in_its_env(observation):
    env = gym.wrappers.FlattenObservation(single(observation=observation, max_steps=2))
    env.config = env.goal = env.mask_undo = "the wrapper's own"
    model = model_in(env)
    report = evaluate(model, BOARDS)
    assert (report.env["observation"], report.env["mask_undo"]) == (observation, False)
    for row in report.rows:
        seen, info = env.reset(options={"board": row.board})
        action = model.predict(seen, action_masks=info["action_mask"] > 0, deterministic=True)[0]
        assert row.moves[0] == "UDLR"[action]


def test_other_wrappers_change_no_score():
    plain = evaluate(model_in(single()), BOARDS)
    assert (
        evaluate(model_in(gym.wrappers.TransformReward(single(), abs)), BOARDS).rows == plain.rows
    )
    masker = ActionMasker(single(), lambda env: env.unwrapped.action_masks())
    for env in (Shaped(single()), masker):
        report = evaluate(model_in(env), BOARDS)
        assert (report.env["wrappers"], report.notes) == (type(env).__name__, plain.notes)
        for row, usual in zip(report.rows, plain.rows, strict=True):
            assert (row.length, row.moves[: len(usual.moves)]) == (usual.length, usual.moves)


def test_a_loaded_model_whose_vec_normalize_scaled_only_rewards_is_scored(tmp_path):
    model = model_in(VecNormalize(make_vec_env(2, **ONEHOT), norm_obs=False)).learn(32)
    model.save(tmp_path / "model.zip")
    loaded = MaskablePPO.load(tmp_path / "model.zip")
    assert evaluate(loaded, BOARDS, env_kwargs=ONEHOT).rows == evaluate(model, BOARDS).rows


def test_a_model_for_other_observations_is_refused():
    keyed = MaskablePPO("MultiInputPolicy", MaskInObservation(single()), device="cpu")
    keyed.env = None
    with pytest.raises(ValueError, match=r"not made for these observations.* env="):
        evaluate(keyed, env_kwargs=ONEHOT)
