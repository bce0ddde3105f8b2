"""What SB3's callbacks read is true, and what they set takes effect or is refused by name."""

import io

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure as Plot
from stable_baselines3.common.callbacks import BaseCallback, LogEveryNTimesteps
from stable_baselines3.common.logger import (
    Figure,
    HParam,
    HumanOutputFormat,
    Image,
    Logger,
    TensorBoardOutputFormat,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import ROLLOUT, At, log_of, press_ctrl_c, quick, same_weights, weights_of

from slide_agents import make_vec_env, train

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


class On(BaseCallback):
    """Calls each function with itself, at the event of that name."""

    def __init__(self, **events):
        super().__init__()
        for event, function in events.items():
            setattr(self, f"_on_{event}", lambda function=function: function(self) is not False)

    def _on_step(self):
        return True


def setting(**values):
    def set_them(callback):
        for name, value in values.items():
            setattr(callback.model, name, value)

    return On(training_start=set_them)


def weights(**options):
    quick(out="run", overwrite=True, **{"steps": 2 * ROLLOUT} | options)
    return weights_of("run")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    quick(out=(folder := tmp_path_factory.mktemp("plain")), steps=2 * ROLLOUT)
    return weights_of(folder)


def test_watching_changes_nothing(plain):
    shuffle = On(rollout_end=lambda callback: next(callback.model.rollout_buffer.get(4)))
    assert same_weights(weights(callback=shuffle), plain)


@pytest.mark.parametrize(
    "change",
    [
        *({"clip_range": 0.001}, {"vf_coef": 2}, {"ent_coef": 0.5}, {"max_grad_norm": 0.01}),
        *({"n_epochs": 2}, {"batch_size": 32}, {"target_kl": 1e-6}, {"gae_lambda": 0.1}),
        {"normalize_advantage": False},
    ],
    ids=str,
)
def test_a_setting_acts_as_the_option_would(plain, change):
    changed = weights(callback=setting(**change))
    assert same_weights(changed, weights(**change))
    assert not same_weights(changed, plain)


def test_schedules_and_the_buffers_own_discount_take_effect():
    scheduled = setting(clip_range=lambda left: 0.001, clip_range_vf=lambda left: 0.02)
    on_the_buffer = On(training_start=lambda c: setattr(c.model.rollout_buffer, "gamma", 0.5))
    options = {"clip_range": 0.001, "clip_range_vf": 0.02 * 0.1, "gamma": 0.5}
    assert same_weights(weights(callback=[scheduled, on_the_buffer]), weights(**options))


@pytest.mark.parametrize("name", ["lr_schedule", "learning_rate"])
def test_a_learning_rate_governs_every_weight_and_is_logged(name):
    untrained = weights(learning_rate=0, muon_rate=0)
    assert same_weights(weights(callback=setting(**{name: lambda left: 0})), untrained)
    weights(callback=setting(**{name: lambda left: left**2 / 100}))
    assert [float(row["train/learning_rate"]) for row in log_of("run")] == [0.01, 0.0025]


@pytest.mark.parametrize(
    ("action", "named"),
    [
        (lambda model: setattr(model, "n_steps", 99), "model.n_steps"),
        (lambda model: setattr(model, "barrier_coef", 0), "model.barrier_coef"),
        (lambda model: setattr(model, "vf_coef", -1), "model.vf_coef"),
        (lambda model: setattr(model, "lr_schedule", lambda left: -1), "model.lr_schedule"),
        (lambda model: model.set_env(make_vec_env(16, size=(2, 3))), "model.env"),
        (lambda model: model.policy.optimizer.param_groups[0].update(lr=1), "lr_schedule"),
        (lambda model: model.policy.optimizer.param_groups[0]["lr"].mul_(0.1), "lr_schedule"),
        (lambda model: setattr(model, "scramble_depth", 3), "model.scramble_depth"),
        (lambda model: model.learn(1), "learn"),
    ],
)
def test_what_cannot_take_effect_is_refused(action, named):
    with pytest.raises(ValueError, match=named):
        quick(callback=At(0, action))


@pytest.mark.parametrize("observation", ["tiles", "onehot", "pixels"])
def test_the_locals_and_the_buffer_are_what_stock_sb3_would_hold(observation):
    steps, checked = [], []

    def check(callback):
        model, buffer = callback.model, callback.locals["rollout_buffer"]
        assert buffer.full
        for index, seen in enumerate(steps[:-1]):
            assert (buffer.observations[index + 1] == seen["new_obs"]).all()
            assert (buffer.episode_starts[index + 1] == seen["dones"]).all()
            assert (buffer.actions[index, :, 0] == seen["actions"]).all()
        ended = [info for seen in steps for info in seen["infos"] if "episode" in info]
        assert ended[0]["terminal_observation"].shape == model.observation_space.shape
        assert {"manhattan", "invalid_move", "is_success"} <= steps[0]["infos"][0].keys()

        ours = buffer.advantages.copy(), buffer.returns.copy()
        buffer.compute_returns_and_advantage(callback.locals["values"], callback.locals["dones"])
        np.testing.assert_allclose((buffer.advantages, buffer.returns), ours, atol=1e-4)
        batch = next(buffer.get())
        values, log_probs, _ = model.policy.evaluate_actions(
            batch.observations, batch.actions.flatten(), batch.action_masks
        )
        torch.testing.assert_close(values.flatten(), batch.old_values, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(log_probs, batch.old_log_prob, atol=1e-4, rtol=1e-4)
        checked.append(float(values.abs().max()))
        steps.clear()

    watch = On(step=lambda callback: steps.append(dict(callback.locals)), rollout_end=check)
    size = 36 if observation == "pixels" else None
    quick(observation=observation, image_size=size, max_steps=3, callback=watch, steps=2 * ROLLOUT)
    assert checked[1] > 0


def test_changes_to_the_rewards_and_the_buffer_are_learned_from(plain):
    def pay_a_step(callback):
        callback.locals["rewards"][:] = -1

    def forget(callback):
        buffer = callback.model.rollout_buffer
        next(buffer.get())
        buffer.advantages[:], buffer.returns = 0, buffer.values

    assert same_weights(weights(callback=On(step=pay_a_step)), weights(reward="step"))
    rewrite = On(step=lambda callback: callback.model.rollout_buffer.rewards.fill(-1))
    assert not same_weights(weights(callback=rewrite), plain)
    still = {"ent_coef": 0, "weight_decay": 0}
    untrained = weights(learning_rate=0, muon_rate=0)
    assert same_weights(weights(callback=On(rollout_end=forget), **still), untrained)
    with pytest.raises(ValueError, match="observations"):
        quick(callback=On(rollout_end=lambda c: c.model.rollout_buffer.observations.fill(0)))


def test_everything_that_a_callback_logs_arrives(capsys):
    elsewhere, losses = io.StringIO(), []

    def start(callback):
        log = callback.logger
        log.record("hparams", HParam({"idea": "mine"}, {"train/loss": 0}), exclude=("csv",))
        log.record("mine/text", '=SUM(A1), "two"\nlines')
        log.record("mine/image", Image(np.zeros((4, 4, 3)), "HWC"))
        log.record("mine/figure", Figure(Plot(figsize=(1, 1)), close=False))
        log.record("mine/bad", Image(np.zeros(3), "HWC"))
        log.record("mine/histogram", torch.arange(5.0))
        log.record("mine/tensor", torch.tensor(0.5))
        log.record("mine/private", 7, exclude="csv")
        log.info("hello")
        board = next(f for f in log.output_formats if isinstance(f, TensorBoardOutputFormat))
        board.writer.add_scalar("mine/direct", 3, 1)
        callback.model.set_logger(Logger(None, [HumanOutputFormat(elsewhere)]))
        log.output_formats[-1].write = lambda values, *more: elsewhere.write(str(list(values)))

    callback = On(
        training_start=start,
        rollout_end=lambda c: losses.append(c.logger.name_to_value.get("train/loss")),
        training_end=lambda c: c.logger.record("mine/last", 9),
    )
    quick(out="run", callback=callback, steps=2 * ROLLOUT)
    events, rows = EventAccumulator("run").Reload(), log_of("run")
    assert {"mine/direct", "mine/private", "mine/tensor", "mine/last"} <= {
        *events.Tags()["scalars"]
    }
    assert sorted(events.Tags()["images"]) == ["mine/figure", "mine/image"]
    assert events.Tags()["histograms"] == ["mine/histogram"]
    assert "mine/text/text_summary" in events.Tags()["tensors"]
    assert events.PluginTagToContent("hparams")
    mine = {key: cell for row in rows for key, cell in row.items() if "mine" in key and cell}
    assert mine == {
        "mine/text": '\'=SUM(A1), "two"\\nlines',
        "mine/tensor": "0.5",
        "mine/last": "9",
    }
    assert losses == [None, float(rows[0]["train/loss"])]
    said = capsys.readouterr().err
    assert "hello" in said
    assert "TensorBoard cannot show mine/bad" in said
    assert "train/loss" in elsewhere.getvalue()
    train(out="run", resume=True, steps=3 * ROLLOUT)
    assert log_of("run")[:2] == rows


def test_layers_can_be_frozen_and_thawed():
    untrained, moved = weights(learning_rate=0, muon_rate=0), []
    for rollouts in (2, 3):
        freeze = At(0, lambda model: model.network.blocks.requires_grad_(False))
        thaw = At(2, lambda model: model.network.blocks.requires_grad_(True))
        after = weights(callback=[freeze, thaw], steps=rollouts * ROLLOUT)
        moved.append({name for name in after if not torch.equal(after[name], untrained[name])})
    assert moved == [{"embedding", "head.weight", "head.bias"}, set(untrained)]


def test_a_callback_can_go_back_to_weights_that_it_saved():
    save, restore = At(0, lambda m: m.save("first")), At(1, lambda m: m.set_parameters("first"))
    freeze = At(1, lambda model: setattr(model, "learning_rate", 0))
    assert same_weights(
        weights(callback=[save, restore, freeze]), weights(learning_rate=0, muon_rate=0)
    )


def test_a_callback_can_ask_for_more_rows():
    quick(out="run", callback=LogEveryNTimesteps(ROLLOUT // 2), steps=2 * ROLLOUT)
    rows = log_of("run")
    assert [int(row["time/total_timesteps"]) for row in rows] == [64, 128, 192, 256]
    assert [bool(row["train/loss"]) for row in rows] == [False, True, False, True]


def test_a_depth_that_a_callback_sets_is_obeyed_logged_and_resumed(capsys):
    dealt = []

    def deepen(model):
        model.env.env_method("set_scramble_depth", 9)
        model.env.env_method("set_max_steps", 2)

    watch = On(step=lambda c: dealt.append({info["scramble_depth"] for info in c.locals["infos"]}))
    options = {"steps": 6 * ROLLOUT, "curriculum_threshold": 0}
    with pytest.raises(KeyboardInterrupt):
        quick(out="run", **options, callback=[At(1, deepen), At(2, press_ctrl_c)])
    assert "built-in curriculum stops" in capsys.readouterr().err
    train(out="run", resume=True, callback=watch)
    assert all(depths == {9} for depths in dealt)
    rows = log_of("run")
    assert [row["curriculum/depth"] for row in rows] == ["3"] + ["9"] * 5
    assert rows[-1]["rollout/ep_len_mean"] == "2.0"
    with pytest.raises(ValueError, match=r"cannot set scramble_depth: curriculum .*lambda"):
        quick(curriculum=lambda stats: 2, callback=At(0, deepen))


def test_the_log_shows_the_runs_own_depth_once_that_is_in_use():
    quick(out="run", scramble_depth=(2, 4), curriculum=False, steps=ROLLOUT)
    assert log_of("run")[0]["curriculum/depth"] == "4"
