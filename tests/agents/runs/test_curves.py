"""A run's figures are true: the tests of greedy play, and the rates of its own episodes."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from stable_baselines3.common.callbacks import LogEveryNTimesteps
from tiny import (
    ROLLOUT,
    At,
    log_of,
    press_ctrl_c,
    quick,
    same_weights,
    settings_in,
    trainer,
    weights_of,
)

from slide_agents import evaluate, train
from slide_agents.cli import main
from slide_agents.evaluation import steps_to_reach
from slide_env import sample_boards, write_boards

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
UNTRAINED = {"size": 3, "n_envs": 256, "learning_rate": 0, "muon_rate": 0}


def column(folder, name):
    return [float(row[name]) for row in log_of(folder) if row.get(name)]


def last_test(folder):
    row = log_of(folder)[-1]
    return [float(row[f"test/{name}"]) for name in ("solve_rate", "mean_length", "ratio")]


def figures(report):
    return [report.summary()[name] for name in ("solve_rate", "mean_length", "ratio")]


@pytest.mark.parametrize("algo", ["ppo", "vi"])
def test_no_logged_rate_favours_the_episodes_that_end_early(algo):
    # About a third are solved at once, and the rest fail only after five rollouts.
    starts = ["1 2 3/4 5 6/7 0 8", "8 6 7/2 5 4/3 0 1"]
    quick(**UNTRAINED, algo=algo, start_boards=starts, max_steps=40, steps=256 * 8 * 7, out="run")
    rates = [row.get("rollout/success_rate") for row in log_of("run")]
    assert not any(rates[:4])
    assert 0.1 < float(rates[4]) < 0.6
    assert 20 < column("run", "rollout/ep_len_mean")[0] < 40


def test_a_callback_that_asks_for_rows_gets_no_biased_rate():
    more = LogEveryNTimesteps(256)
    quick(**UNTRAINED, scramble_depth=3, curriculum=False, steps=4096, callback=more, out="run")
    assert column("run", "rollout/success_rate") == []


@pytest.mark.parametrize("by_callback", [False, True])
def test_the_easy_boards_rate_is_never_told_of_the_hard_ones(by_callback):
    told = []

    def curriculum(stats):
        told.append(stats.solve_rate)
        return 1 if len(told) < 4 else "uniform"

    def deepen(names, _):
        if names["self"].num_timesteps == 256 * 27:
            names["self"].env.env_method("set_scramble_depth", "uniform")
        return True

    own = {"curriculum": False, "scramble_depth": 1, "callback": deepen}
    options = own if by_callback else {"curriculum": curriculum}
    quick(**UNTRAINED, **options, max_steps=12, steps=256 * 8 * 9, out="run")
    rows = [row for row in log_of("run") if row["rollout/success_rate"]]
    easy, hard = ([r for r in rows if r["curriculum/depth"] == depth] for depth in "10")
    assert float(easy[0]["rollout/success_rate"]) > 0.3
    assert max(float(row["rollout/success_rate"]) for row in hard) < 0.02
    if not by_callback:
        assert told[3] > 0.3
        assert math.isnan(told[4])
        assert told[-1] < 0.02


@settings(max_examples=20)
@given(st.integers(1, 9), st.integers(1, 12), st.integers(0, 99))
def test_a_rate_covers_the_last_100_episodes_that_began_one_limit_ago(n_steps, limit, seed):
    curriculum = trainer(curriculum=False, max_steps=limit).curriculum
    curriculum.count_from_reset()
    rng, total = np.random.default_rng(seed), 40 * n_steps
    lengths, solved = np.zeros((total + limit, 5), int), np.zeros((total + limit, 5), bool)
    episodes = []
    for env in range(5):
        began = 0
        while began < total:
            length = min(int(rng.integers(1, 2 * limit + 1)), limit)
            lengths[began + length - 1, env], solved[began + length - 1, env] = (
                length,
                length < limit,
            )
            episodes.append((began, length))
            began += length
    counted, by_rollout = 0, []
    for now in range(n_steps, total + 1, n_steps):
        curriculum.before_rollout(0, 0)
        curriculum.record(lengths[now - n_steps : now], solved[now - n_steps : now])
        if due := [length for began, length in episodes if counted <= began <= now - limit]:
            by_rollout.insert(0, due)
            for earlier in by_rollout[1:]:
                due = due if len(due) >= 100 else due + earlier
            assert curriculum.figures["rollout/ep_len_mean"] == pytest.approx(np.mean(due))
            rate = np.mean(np.array(due) < limit)
            assert curriculum.figures["rollout/success_rate"] == pytest.approx(rate)
        counted = max(0, now - limit + 1)


@pytest.mark.parametrize("algo", ["ppo", "vi"])
def test_it_is_tested_twenty_times_on_the_final_task_as_evaluate_would(algo, with_learning_curves):
    agent = quick(algo=algo, steps=50 * ROLLOUT, curriculum_threshold=1, out="run")
    assert len(log_of("run")) == 50
    assert len(column("run", "test/solve_rate")) == 20
    assert last_test("run") == figures(evaluate(agent))


def test_start_boards_are_not_the_test_boards(with_learning_curves):
    agent = quick(start_boards=["1 2 3/0 4 5"], steps=8 * ROLLOUT, out="run")
    assert last_test("run") == figures(evaluate(agent))


def test_a_run_of_format_5_keeps_its_test_on_start_boards_apart():
    quick(start_boards=["1 2 3/0 4 5"], out="old")
    quick(out="new")
    Path("old/test-conditions.json").unlink()
    with pytest.raises(ValueError, match=r"old has 1 board.*start_boards\.txt"):
        steps_to_reach(["old", "new"], 0.5)
    before = column("old", "test/solve_rate")
    train(out="old", resume=True, steps=8 * ROLLOUT)
    assert column("old", "start_boards/solve_rate") == before
    assert len(column("old", "test/solve_rate")) == 4
    assert len(steps_to_reach(["old", "new"], 0.5)) == 2


@pytest.mark.parametrize(
    "options", [{}, {"scramble_depth": (2, 3)}, {"test_boards": ["1 2 3/0 4 5"]}]
)
def test_a_run_of_format_5_is_a_seed_like_any_other(options):
    for seed in range(2):
        quick(out=f"runs/seed-{seed}", seed=seed, **options)
    Path("runs/seed-0/test-conditions.json").unlink()
    assert steps_to_reach("runs", 0) == {"runs": [ROLLOUT] * 2}


def test_a_run_of_format_5_with_a_wrong_optimum_plots_and_resumes():
    Path("mine.txt").write_text("# goal: blank-last\n1 2 3/0 4 5  2\n")
    quick(test_boards="mine.txt", out="run")
    Path("run/test-conditions.json").unlink()
    for file in ("mine.txt", Path("run", settings_in("run")["test_boards"])):
        Path(file).write_text("# goal: blank-last\n1 2 3/0 4 5  4\n")
    assert steps_to_reach("run", 0) == {"run": [ROLLOUT]}
    agent = train(out="run", resume=True, steps=8 * ROLLOUT)
    assert last_test("run") == figures(evaluate(agent, ["1 2 3/0 4 5"]))
    with pytest.raises(ValueError, match="cannot be this board's optimal length"):
        quick(test_boards="mine.txt")


def test_the_default_boards_are_the_scrambles_that_the_run_ends_on(with_learning_curves):
    quick(scramble_depth=2, steps=8 * ROLLOUT, out="run")
    quick(out="usual")
    with pytest.raises(ValueError, match=r"run has .*\(scramble_depth 2\); usual has .*standard"):
        steps_to_reach(["run", "usual"], 0.5)
    rate, length, ratio = last_test("run")
    assert rate > 0
    assert length / ratio == pytest.approx(2)


@pytest.mark.parametrize("as_file", [False, True])
def test_given_boards_are_tested_kept_and_change_no_weight(as_file):
    boards = sample_boards((2, 3), 30, distance=(1, 6), seed=0)
    write_boards("mine.txt", boards)
    quick(out="plain")
    own = "mine.txt" if as_file else iter(boards)
    with pytest.raises(KeyboardInterrupt):
        quick(test_boards=own, out="run", callback=At(1, press_ctrl_c))
    Path("mine.txt").unlink()
    with pytest.raises(ValueError, match="cannot change test_boards"):
        train(out="run", resume=True, test_boards=boards[1:])
    train(out="run", resume=True, test_boards=boards)
    assert last_test("run") == figures(evaluate("run", boards))
    assert same_weights(weights_of("run"), weights_of("plain"))
    assert column("run", "rollout/episodes") == column("plain", "rollout/episodes")


def test_other_pictures_can_be_tested_on():
    for seed, name in enumerate(["seen.png", "unseen.png"]):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (9, 9, 3), np.uint8)).save(
            name
        )
    pixels = {"observation": "pixels", "image_size": 36, "image": "seen.png", "steps": ROLLOUT}
    boards = sample_boards((2, 3), 60, distance=(1, 9), seed=0)
    agent = quick(**pixels, test_image="unseen.png", test_boards=boards, out="run")
    assert last_test("run") == figures(evaluate(agent, boards, image="unseen.png"))
    assert last_test("run") != figures(evaluate(agent, boards))
    kept = Path("run", settings_in("run")["test_image"])
    assert kept.read_bytes() == Path("unseen.png").read_bytes()
    quick(**pixels, test_boards=boards, out="seen")
    with pytest.raises(ValueError, match="seen has image=None"):
        steps_to_reach(["run", "seen"], 0.5)


def test_a_run_that_a_callback_stops_ends_with_a_test(with_learning_curves):
    agent = quick(steps=10**9, callback=lambda names, _: names["iteration"] < 3, out="run")
    assert last_test("run") == figures(evaluate(agent))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--test-image a.png", "--test-image needs --observation pixels"),
        ("--test-boards nowhere.txt", "--test-boards: "),
        ("--size 2 --observation pixels --test-image nowhere.png", "--test-image: "),
    ],
)
def test_a_bad_test_is_refused_before_any_training(flags, cause, capsys):
    assert main(["train", "--out", "run", *flags.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("run").exists()
