"""A user's own network, reward and curriculum."""

import json
import math
import shutil
import sys
import threading
from functools import partial, wraps
from pathlib import Path

import numpy as np
import onnxruntime
import own_code
import pytest
import torch
from mirroring import mirror_tables
from own_code import Awkward, Mlp, Pixels
from sb3_contrib import MaskablePPO
from tiny import (
    ROLLOUT,
    TINY,
    At,
    log_of,
    press_ctrl_c,
    quick,
    same_weights,
    settings_in,
    uniform_tiles,
    weights_of,
)

from slide_agents import compare, evaluate, load, train
from slide_agents.cli import main
from slide_env import Board, distance, rules
from slide_env.play import PuzzleWidget

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
NO_SIZES = {"width": None, "hidden": None}
ALL_THREE = {"network": Awkward, "reward": own_code.manhattan, "curriculum": own_code.stages}
FLAGS = ["--size", "2x3", "--n-envs", "16", "--n-steps", "8", "--steps", "256", "--quiet"]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    hooks = ALL_THREE | {"network": Mlp}
    train("2x3", **hooks, n_envs=128, batch_size=512, steps=160_000, out=folder, quiet=True)
    return folder


@pytest.fixture
def users_module(monkeypatch):
    """`mine.py` in the current folder, which is not on the path."""
    shutil.copy(own_code.__file__, "mine.py")
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])


def test_all_three_together_learn_and_the_value_still_counts_moves(learned):
    agent = load(learned, network=Mlp)
    greedy, wide = (evaluate(agent, "all", width).summary() for width in (1, 8))
    assert greedy["solve_rate"] > 0.9
    assert wide["solved"] == 359
    assert wide["ratio"] < min(1.05, greedy["ratio"])
    tiles = uniform_tiles((2, 3), 100)
    games, estimates = agent.play(tiles), agent.policy_value(tiles)[1]
    assert np.abs(estimates - games.lengths)[games.solved].mean() < 3


def test_an_agent_with_its_own_network_goes_everywhere(learned, capsys):
    agent, own = load(learned, network=Mlp), ["--network", "own_code:Mlp"]
    board, tiles = Board([[1, 2, 3], [0, 4, 5]]), uniform_tiles((2, 3), 30)
    assert main(["export", str(learned), "a.onnx", *own]) == 0
    masks = rules.move_masks((2, 3), False)[tiles.argmin(axis=1), 0]
    inputs = {"boards": tiles.astype(np.int32), "masks": masks}
    outputs = onnxruntime.InferenceSession("a.onnx").run(None, inputs)
    for exported, expected in zip(outputs, agent.policy_value(tiles), strict=True):
        np.testing.assert_allclose(exported, expected, atol=1e-3)

    capsys.readouterr()
    assert main(["solve", "1 2 3/0 4 5", "--agent", str(learned), *own]) == 0
    assert capsys.readouterr().out.startswith("LL ")
    assert main(["evaluate", str(learned), "manhattan", "--json", *own]) == 0
    assert json.loads(capsys.readouterr().out)["agents"][0]["solve_rate"] > 0.9
    assert PuzzleWidget(board=board, agent=agent).board == board
    model = MaskablePPO.load(learned / "model.zip")
    moves = model.predict(tiles, action_masks=masks, deterministic=True)[0]
    assert (moves == outputs[0].argmax(axis=1)).all()
    agent.save("copy")
    child = quick(
        **NO_SIZES, from_="copy", network=Mlp, reward="step", learning_rate=0, muon_rate=0
    )
    assert (child.policy_value(tiles)[0] == agent.policy_value(tiles)[0]).all()


def test_several_networks_are_matched_to_their_runs(learned):
    quick(**NO_SIZES, network=Awkward, out="other")
    both = compare([learned, "other"], network=[Awkward, Mlp])
    assert both.reports[0].summary() == evaluate(learned, network=Mlp).summary()
    for call in (partial(load, "3x3"), partial(evaluate, "3x3"), partial(evaluate, "random")):
        with pytest.raises(ValueError, match=r"network .*is for"):
            call(network=Mlp)
    with pytest.raises(ValueError, match=r"agent\.safetensors.*Missing key"):
        load(learned, network=Awkward)


def test_a_stopped_run_resumes_exactly_and_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    options = NO_SIZES | ALL_THREE | {"steps": 12 * ROLLOUT}
    quick(**options, out="whole")
    assert torch.equal(before, torch.get_rng_state())
    with pytest.raises(KeyboardInterrupt):
        quick(**options, out="run", callback=At(5, press_ctrl_c))
    agent = train(out="run", resume=True, **ALL_THREE)
    assert same_weights(weights_of("run"), weights_of("whole"))
    assert log_of("run") == log_of("whole")
    tiles = uniform_tiles((2, 3), 5)
    assert (agent.policy_value(tiles)[0] == agent.policy_value(tiles)[0]).all()
    with pytest.raises(ValueError, match=r"reward='own_code:manhattan'.*cannot change reward"):
        train(out="run", resume=True, **ALL_THREE | {"reward": own_code.step})


def test_what_a_run_names_is_never_imported(users_module, capsys):
    hooks = ["--network", "mine:Mlp", "--reward", "mine:step", "--curriculum", "mine:stages"]
    assert main(["train", *FLAGS, *hooks, "--out", "run"]) == 0
    assert settings_in("run")["network"] == "mine:Mlp"
    del sys.modules["mine"]
    resume = ["train", "--out", "run", "--resume"]
    for arguments, wanted in [
        (["evaluate", "run"], hooks[:2]),
        (["solve", "1 2 3/0 4 5", "--agent", "run"], hooks[:2]),
        (["play", "--agent", "run"], hooks[:2]),
        (["export", "run", "a.onnx"], hooks[:2]),
        (["train", "--from", "run"], hooks[:2]),
        (["train", "--config", "run/config.json"], hooks[:2]),
        (resume, hooks[:2]),
        ([*resume, *hooks[:2]], hooks[2:4]),
        ([*resume, *hooks[:4]], hooks[4:]),
    ]:
        assert main(arguments) == 2
        assert " ".join(wanted) in capsys.readouterr().err
    with pytest.raises(ValueError, match="network='mine:Mlp'"):
        load("run")
    assert "mine" not in sys.modules
    assert main([*resume, *hooks, "--steps", "384"]) == 0


def test_the_way_to_go_on_names_the_hooks(capsys):
    with pytest.raises(KeyboardInterrupt):
        quick(reward=own_code.step, out="run", callback=At(0, press_ctrl_c))
    exec(capsys.readouterr().err.partition("To go on: ")[2], {})
    assert load("run").steps == 4 * ROLLOUT


def test_the_way_to_go_on_never_names_other_code_for_a_hook(capsys):
    doubled = wraps(own_code.step)(lambda *boards: 2 * own_code.step(*boards))
    with pytest.raises(KeyboardInterrupt):
        quick(reward=doubled, callback=At(0, press_ctrl_c))
    assert "resume=True)  # and pass the same reward" in capsys.readouterr().err


@pytest.mark.parametrize("observation", ["tiles", "pixels"])
def test_a_copy_of_a_named_reward_trains_the_same_weights(observation):
    options = {"masks": False, "invalid_penalty": 0.5, "observation": observation}
    options |= {"image_size": 36 if observation == "pixels" else None, "steps": ROLLOUT}
    quick(**options, out="named")
    quick(**options, out="own", reward=own_code.manhattan)
    assert same_weights(weights_of("named"), weights_of("own"))


def test_a_reward_sees_each_move_and_cannot_spoil_the_boards():
    pairs = []

    def reward(before, after):
        pairs.extend(zip(before.tolist(), after.tolist(), strict=True))
        before[:] = after[:] = -1
        return [0.0] * len(after)

    quick(reward=reward)
    assert len(pairs) == 4 * ROLLOUT
    for before, after in ((Board(tiles, (2, 3)) for tiles in pair) for pair in pairs):
        assert after in map(before.move, before.valid_moves())
    assert [1, 2, 3, 4, 5, 0] in [after for _, after in pairs]


def test_a_curriculum_is_told_the_truth_and_obeyed():
    told, answers, starts = [], [7, 7, (2, 3), "uniform"], []

    def curriculum(stats):
        told.append(stats)
        return answers[len(told) - 1]

    def reward(before, after):
        starts.append(before)
        return own_code.step(before, after)

    quick(curriculum=curriculum, reward=reward, exact_depth=True, max_steps=4, out="run")
    assert {distance(Board(tiles, (2, 3))) for tiles in starts[0]} == {7}
    assert [stats[:3] for stats in told] == [
        (n * ROLLOUT, n / 4, depth) for n, depth in enumerate([1, *answers[:3]])
    ]
    assert math.isnan(told[0].solve_rate)
    assert math.isnan(told[0].mean_length)
    rows = log_of("run")
    assert [row["curriculum/depth"] for row in rows] == ["7", "7", "3", "0"]
    logged = [(float(r["rollout/success_rate"]), float(r["rollout/ep_len_mean"])) for r in rows]
    assert [stats[3:] for stats in told[1:]] == logged[:3]
    assert logged[0] == (0, 4)


def test_a_network_gets_the_frames_under_pixels():
    agent = quick(**NO_SIZES, network=Pixels, observation="pixels", image_size=12, out="run")
    frames = np.zeros((2, 12, 12, 3), np.uint8)
    assert agent.model.predict(frames)[0].shape == (2,)
    assert load("run", network=Pixels).act(Board([[1, 2, 3], [4, 0, 5]]), None) in range(4)


def test_a_network_can_be_folded():
    agent = quick(**NO_SIZES, size=3, network=Mlp, fold=True, reward="step")
    tiles, (cells, names) = uniform_tiles((3, 3), 20), mirror_tables((3, 3))
    assert (agent.policy_value(tiles)[1] == agent.policy_value(names[tiles[:, cells]])[1]).all()


def returning(change):
    class Wrong(Mlp):
        def forward(self, tiles):
            return change(*super().forward(tiles))

    return NO_SIZES | {"network": Wrong}


def rewarding(answer):
    def wrong(before, after):
        return answer

    return {"reward": wrong}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (returning(lambda p, v: (p, v[:, None])), r"Wrong returned .*\(7, 1\).*\(7,\)"),
        (returning(lambda p, v: (v, p)), r"Wrong returned .*\(7,\), .*\(7, 4\)\), and must"),
        (returning(lambda p, v: p), r"Wrong returned torch.float32 of shape \(7, 4\)"),
        (returning(lambda p, v: (p, v.squeeze())), r"Wrong returned .*shape \(\)"),
        (returning(lambda p, v: (p.long(), v)), "Wrong returned .*int64"),
        (returning(lambda p, v: (p, v * math.nan)), "Wrong returned NaN among its values"),
        (returning(lambda p, v: (p - math.inf, v)), "Wrong returned -inf among its logits"),
        (returning(lambda p, v: (p.detach(), v.detach())), "Wrong returned .*no gradient"),
        (NO_SIZES | {"network": lambda shape: None}, "<lambda> returned None.*nn.Module"),
        (NO_SIZES | {"network": lambda shape: Mlp(shape).double()}, "<lambda> .*float64 weights"),
        (NO_SIZES | {"network": Mlp((2, 3))}, "own_code:Mlp.* is an instance"),
        ({"network": Mlp}, "your own network or width"),
        ({"network": "cnn"}, "network='cnn' cannot read observation='tiles'"),
        (NO_SIZES | {"network": "nowhere:Net"}, "network: there is no module 'nowhere'"),
        (NO_SIZES | {"network": "own_code:Nope"}, "'own_code' has no 'Nope'"),
        (NO_SIZES | {"network": "own_code:math"}, "must be a class or function"),
        (rewarding(-1), r"reward .*wrong returned -1, .*\(16,\)"),
        (rewarding(np.zeros((16, 1))), r"wrong returned float64 of shape \(16, 1\)"),
        (rewarding([None] * 16), r"wrong returned \[None"),
        (rewarding(np.full(16, np.nan)), r"wrong returned NaN for the move to \d"),
        (rewarding(np.full(16, np.inf)), "wrong returned inf"),
        ({"curriculum": lambda stats: 2.5}, "curriculum .*<lambda> returned 2.5"),
        ({"curriculum": lambda stats: stats.solve_rate}, "<lambda> returned nan"),
        ({"curriculum": lambda stats: None}, "<lambda> returned None"),
        ({"curriculum": own_code.stages, "curriculum_depth": 5}, "curriculum or curriculum_depth"),
        ({"curriculum": own_code.stages, "start_boards": ["1 2 3/0 4 5"]}, "start_boards or your"),
        ({"curriculum": "yes"}, "curriculum must be"),
    ],
)
def test_a_wrong_hook_is_named_with_what_it_returned(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        quick(out="run", **options)
    assert not list(tmp_path.iterdir())


def test_a_later_nan_names_the_network_and_keeps_the_run():
    poison = At(1, lambda model: model.network.critic.weight.fill_(math.nan))
    with pytest.raises(ValueError, match="own_code:Mlp returned NaN among its values"):
        quick(**NO_SIZES, network=Mlp, out="run", callback=poison)
    assert train(out="run", resume=True, network=Mlp).model.num_timesteps == 4 * ROLLOUT


def test_an_error_in_a_hook_keeps_its_type_and_its_traceback(users_module):
    Path("mine.py").write_text("def reward(before, after):\n    return int('x')\n")
    with pytest.raises(ValueError, match="raised by the reward mine:reward") as raised:
        main(["train", *FLAGS, "--reward", "mine:reward"])
    assert raised.traceback[-1].path.name == "mine.py"


def test_a_network_that_cannot_be_pickled_costs_only_the_zip(capsys):
    lock = threading.Lock()

    def make(shape):
        with lock:
            return Mlp(shape)

    train(**TINY | NO_SIZES, steps=ROLLOUT, network=make, out="run")
    assert "has no model.zip" in capsys.readouterr().err
    assert load("run", network=make).shape == (2, 3)


def costing(before, after, each):
    return np.full(len(after), -each)


def test_a_partial_is_known_by_its_arguments(capsys):
    with pytest.raises(KeyboardInterrupt):
        quick(reward=partial(costing, each=2), out="a", callback=At(0, press_ctrl_c))
    assert "resume=True)  # and pass the same reward" in capsys.readouterr().err
    for other in (costing, partial(costing, each=3), lambda before, after: None):
        with pytest.raises(ValueError, match=r"costing\(each=2\).*cannot change reward"):
            train(out="a", resume=True, reward=other)
    train(out="a", resume=True, reward=partial(costing, each=2))
    for out, each, seed in [("b", 2, 1), ("c", 3, 2), ("d", 2, 1)]:
        quick(reward=partial(costing, each=each), out=out, seed=seed)
    assert [len(group) for group in compare(list("abcd")).groups.values()] == [2, 1, 1]


def test_a_resume_that_fails_at_once_leaves_the_finished_agent():
    quick(reward=lambda before, after: after[:, 0], out="run", steps=1)
    with pytest.raises(ValueError, match="returned None"):
        train(out="run", resume=True, steps=9 * ROLLOUT, reward=lambda before, after: None)
    assert {"agent.safetensors", "model.zip"} <= {path.name for path in Path("run").iterdir()}


def test_a_network_with_nothing_for_muon_is_pointed_out(capsys):
    def narrow(shape):
        network = Mlp(shape)
        network.body, network.actor = network.body[:2], torch.nn.Linear(48, 4)
        network.critic = torch.nn.Linear(48, 1)
        return network

    quick(**NO_SIZES, network=narrow, steps=1)
    assert "muon_rate and weight_decay have no effect" in capsys.readouterr().err
