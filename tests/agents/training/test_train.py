"""`train` as a user meets it."""

import json
import random
import shlex

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import CheckpointCallback, StopTrainingOnMaxEpisodes
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import (
    ROLLOUT,
    TINY,
    TINY_FLAGS,
    iterate,
    log_of,
    quick,
    same_weights,
    trainer,
    uniform_tiles,
    weights_of,
)

from slide_agents import evaluate, load, make_vec_env, train
from slide_agents.cli import main
from slide_env import Board, read_boards

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def test_it_learns_a_small_board_through_the_whole_curriculum(tmp_path):
    summary = evaluate(train("2x3", out="run", device="cpu"), "all").summary()
    assert summary["solved"] == summary["boards"] == 359
    assert summary["ratio"] < 1.1
    depths = [int(row["curriculum/depth"]) for row in log_of(tmp_path / "run")]
    assert depths[-1] == 0
    rising = [depth for depth in depths if depth]
    assert rising == sorted(rising)
    assert len(set(rising)) > 3


def test_it_learns_2x2_from_pixels():
    agent = train(2, observation="pixels", image_size=36, out="run", device="cpu")
    assert any(isinstance(part, torch.nn.Conv2d) for part in agent.model.policy.modules())
    summary = evaluate("run", "all").summary()
    assert summary["solved"] == 11
    # Under mask_undo any policy solves 2x2, but going one way round always has a ratio of 1.83.
    assert summary["ratio"] < 1.2


def test_the_command_shows_progress_a_score_and_a_board_and_fills_a_folder(
    tmp_path, capsys, with_learning_curves
):
    assert main(["train", *TINY_FLAGS, "--steps", "1000", "--seed", "3", "--no-masks"]) == 0
    out, err = capsys.readouterr()
    assert "of 359 boards" in out
    assert "One board" in out
    assert all(word in err for word in ("100%", "test: solved", "depth", "length", "steps/s"))
    run = tmp_path / "runs" / "001"
    config = json.loads((run / "config.json").read_text())
    assert config["settings"]["seed"] == 3
    assert config["versions"]["torch"].startswith(torch.__version__.split("+")[0])
    assert Image.open(run / "curve.png").width > 600
    events = EventAccumulator(str(run)).Reload().Scalars("train/value_loss")
    assert [event.step for event in events] == [ROLLOUT * n for n in range(1, 9)]
    losses = [float(row["train/value_loss"]) for row in log_of(run)]
    assert [event.value for event in events] == pytest.approx(losses)

    assert main(shlex.split(config["command"])[1:]) == 0
    assert same_weights(weights_of(run), weights_of("runs/002"))


@pytest.mark.parametrize("observation", ["tiles", "onehot", "pixels"])
def test_stock_maskable_ppo_opens_the_zip_and_makes_the_same_moves(observation):
    agent = quick(size=3, out="run", observation=observation)
    model, env = MaskablePPO.load("run/model.zip"), gym.make("SlidePuzzle-v0", **agent.env_kwargs)
    assert type(agent.model) is MaskablePPO
    (seen, _), last = env.reset(seed=0), None
    for _ in range(20):
        action, _ = model.predict(seen, action_masks=env.action_masks(), deterministic=True)
        assert action == agent.act(env.board, last)
        seen, last = env.step(action)[0], action


def test_the_seed_alone_decides_and_global_random_state_is_left_alone():
    def global_state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return random.getstate(), numpy_state[1].tobytes(), numpy_state[2], torch.get_rng_state()

    before = global_state()
    for out, seed in [("a", 1), ("b", 1), ("c", 2)]:
        quick(out=out, seed=seed)
    after = global_state()
    assert before[:3] == after[:3]
    assert torch.equal(before[3], after[3])
    assert same_weights(weights_of("a"), weights_of("b"))
    assert not same_weights(weights_of("a"), weights_of("c"))


def test_neighbouring_seeds_share_no_boards():
    boards = [iterate(trainer(size=4, seed=s, curriculum=False)).samples.inputs[0] for s in (0, 1)]
    assert not set(map(tuple, boards[0].tolist())) & set(map(tuple, boards[1].tolist()))


def test_a_run_is_never_overwritten_unasked(tmp_path):
    quick(out="run")
    (tmp_path / "run" / "notes.txt").write_text("mine")
    first = weights_of("run")
    with pytest.raises(ValueError, match="already holds a run"):
        quick(out="run", seed=1)
    with pytest.raises(ValueError, match="n_envs"):
        quick(out="run", overwrite=True, n_envs=10**12)
    with pytest.raises(ValueError, match="callback"):
        quick(out="run", overwrite=True, callback="stop")
    assert same_weights(first, weights_of("run"))
    quick(out="run", seed=1, overwrite=True)
    assert not same_weights(first, weights_of("run"))
    assert len(log_of(tmp_path / "run")) == 4
    assert (tmp_path / "run" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"size": 16}, "size"),
        ({"steps": 0}, "steps"),
        ({"minutes": 1}, "not both"),
        ({"seed": -1}, "seed"),
        ({"gamma": 1.5}, "gamma"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"reward": "sparse", "gamma": 1}, "gamma"),
        ({"reward": "none"}, "reward"),
        ({"observation": np.zeros(3)}, "observation"),
        ({"batch_size": 10_000}, "batch_size"),
        ({"n_envs": 10**12}, "n_envs.*limit"),
        ({"n_steps": 10**13}, "n_steps.*limit"),
        ({"width": 16_384, "hidden": 65_536, "blocks": 200}, "parameters.*limit"),
        ({"device": "tpu"}, "device"),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"masks": "no"}, "masks"),
        ({"mirror": True}, "mirror needs a square"),
        ({"fold": True}, "fold needs a square"),
        ({"size": 3, "fold": True, "mirror": True}, "mirror or fold"),
        ({"barrier_coef": -1}, "barrier_coef"),
        ({"scramble_depth": "deep"}, "scramble_depth"),
        ({"exact_depth": True}, "scramble_depth"),
        ({"exact_depth": True, "scramble_depth": 50}, "21"),
        ({"observation": "pixels", "image_size": 20}, "image_size"),
        ({"start_boards": "missing.txt"}, "missing.txt"),
        ({"from_": "nobody"}, "nobody"),
        ({"learning_rat": 1}, "did you mean 'learning_rate'"),
        ({"callback": CheckpointCallback}, "callback"),
        ({"callback": [print]}, "callback"),
        ({"resume": True}, "no run to resume"),
    ],
)
def test_a_bad_option_is_named_and_leaves_nothing_behind(tmp_path, options, named):
    with pytest.raises(ValueError, match=named):
        quick(out="run", **options)
    assert not list(tmp_path.iterdir())


def test_a_budget_in_minutes_ends_the_run(tmp_path):
    train(**TINY, minutes=0.005, out="run")
    last = (tmp_path / "run" / "progress.csv").read_text().splitlines()
    row = dict(zip(last[0].split(","), last[-1].split(","), strict=True))
    assert float(row["time/time_elapsed"]) >= 0.3


def test_masks_can_be_turned_off():
    for masks in (True, False):
        model = iterate(trainer(masks=masks))
        unmoved = (model.samples.inputs[:-1] == model.samples.inputs[1:]).all(dim=2)
        assert (unmoved & ~model.outcomes.solved[:-1]).any() != masks


def test_stock_callbacks_work(tmp_path):
    judge = make_vec_env(2, 0, size=(2, 3), mask_undo=True)
    callbacks = [
        CheckpointCallback(8, "saves"),
        MaskableEvalCallback(judge, eval_freq=16, n_eval_episodes=2, verbose=0),
        StopTrainingOnMaxEpisodes(10),
    ]
    agent = quick(out="run", steps=10**9, callback=callbacks)
    assert ROLLOUT < agent.model.num_timesteps < 100 * ROLLOUT
    assert MaskablePPO.load(f"saves/rl_model_{ROLLOUT}_steps.zip").num_timesteps == ROLLOUT
    assert any(row["eval/mean_reward"] for row in log_of(tmp_path / "run"))


def test_from_starts_at_another_agents_weights_and_env():
    parent = quick(out="a", reward="step", mask_undo=False)
    child = train(from_="a", out="b", steps=1, learning_rate=0, muon_rate=0, device="cpu")
    assert same_weights(weights_of("a"), weights_of("b"))
    assert child.env_kwargs == parent.env_kwargs
    with pytest.raises(ValueError, match="width must be 16"):
        train(from_="a", width=32)
    train(from_="b", out="b", overwrite=True, steps=1, device="cpu")
    assert not same_weights(weights_of("a"), weights_of("b"))


def test_from_turns_on_what_its_agent_had_off():
    quick(size=2, out="a", masks=False, fold=False)
    flags = ["--from", "a", "--out", "b", "--steps", "1", "--masks", "--mask-undo", "--mirror"]
    assert main(["train", *flags]) == 0
    spec = load("b").spec
    assert (spec.masks, spec.env.mask_undo, spec.mirror) == (True, True, True)


def test_fold_can_replace_mirror_and_then_stays():
    mirrored = quick(size=3, out="a", mirror=True).spec
    assert (mirrored.fold, mirrored.mirror) == (False, True)
    folded = quick(size=3, out="b", from_="a", fold=True)
    assert (folded.spec.fold, folded.spec.mirror) == (True, False)
    still = {"size": 3, "out": "c", "from_": "b", "learning_rate": 0, "muon_rate": 0}
    tiles = uniform_tiles((3, 3), 20)
    for resume in (False, True):
        child = quick(**still, resume=resume)
        assert child.policy_value(tiles)[1].tolist() == folded.policy_value(tiles)[1].tolist()
    for unfolded in ({"fold": False}, {"mirror": True}):
        with pytest.raises(ValueError, match="fold must stay on"):
            quick(size=3, from_="b", **unfolded)


@pytest.mark.parametrize("on", [True, False])
def test_the_recorded_command_repeats_every_switch(tmp_path, on):
    names = ["masks", "mask_undo", "mirror", "compile", "curriculum", "normalize_advantage"]
    quick(size=2, out="run", **dict.fromkeys(names, on))
    first = json.loads((tmp_path / "run" / "config.json").read_text())
    assert main([*shlex.split(first["command"])[1:], "--out", "again"]) == 0
    again = json.loads((tmp_path / "again" / "config.json").read_text())
    assert again["settings"] == first["settings"]
    assert [again["settings"][name] for name in names] == [on] * len(names)


def test_start_boards_are_kept_with_the_run(tmp_path):
    (tmp_path / "mine.txt").write_text("1 2 3/0 4 5\n")
    quick(out="run", start_boards="mine.txt", max_steps=2)
    (tmp_path / "mine.txt").unlink()
    assert read_boards("run/start_boards.txt") == [Board([[1, 2, 3], [0, 4, 5]])]
    train(out="run", resume=True, steps=24 * ROLLOUT)
    assert load("run").model.num_timesteps == 24 * ROLLOUT
    assert float(log_of(tmp_path / "run")[-1]["rollout/success_rate"]) > 0.5


def test_the_curriculum_waits_for_failures_to_show_and_ends_at_the_runs_boards():
    model = trainer(size=3, scramble_depth=(2, 5), max_steps=50)
    curriculum, config = model.curriculum, model.curriculum.envs[0]

    def end_ten_episodes(steps, solved):
        lengths, is_solved = np.zeros((steps, 10), int), np.zeros((steps, 10), bool)
        lengths[-1], is_solved[-1, :solved] = 1, True
        curriculum.before_rollout(0, 0)
        curriculum.record(lengths, is_solved)
        return config.starts.low, config.starts.high, config.max_steps

    assert [end_ten_episodes(8, solved) for solved in (10, 0)] == [(1, 3, 10)] * 2
    seen = [end_ten_episodes(16, 8) for _ in range(4)]
    assert seen == [(1, 4, 12), (1, 5, 14), (2, 5, 50), (2, 5, 50)]


def test_callbacks_see_episodes_as_a_monitor_reports_them():
    episodes, buffers = [], []

    def watch(names, _):
        episodes.extend(info["episode"] for info in names["infos"] if "episode" in info)
        buffers.append(names["self"].ep_info_buffer)
        return True

    quick(out="run", reward="step", callback=watch)
    assert len(episodes) > TINY["n_envs"]
    assert all(episode["r"] == -episode["l"] for episode in episodes)
    assert list(buffers[-1]) == episodes[-100:]


def test_epochs_are_shuffled_one_at_a_time():
    assert len(next(trainer().minibatches(64, 10**12))) == 64


@pytest.mark.parametrize("observation", ["tiles", "pixels"])
def test_the_agents_model_goes_on_learning_as_a_stock_one(observation):
    agent = quick(out="run", observation=observation, steps=1)
    agent.model.set_env(gym.make("SlidePuzzle-v0", **agent.env_kwargs))
    agent.model.n_steps = agent.model.rollout_buffer.buffer_size = 64
    agent.model.learn(64)
    agent.save("more")
    assert not same_weights(weights_of("run"), weights_of("more"))
    env = make_vec_env(4, **agent.env_kwargs)
    assert MaskablePPO.load("more/model.zip", env, n_steps=16).learn(64).num_timesteps == 64


def test_export_checks_its_file_before_the_work(tmp_path, capsys):
    assert main(["export", "nobody", str(tmp_path), "--overwrite"]) == 2
    assert "is a folder" in capsys.readouterr().err
