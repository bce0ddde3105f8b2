"""`RunLog` gives an algorithm of the user's own the curves and tables of ours."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny import log_of, quick

from slide_agents import RunLog, compare, evaluate, plot_curves, train
from slide_agents.cli import main
from slide_agents.evaluation import steps_to_reach
from slide_env import Board, sample_boards, solve

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
ENV = {"size": (2, 2), "mask_undo": True}


def first_move(tiles, masks):
    return masks.argmax(axis=1)


def stuck(tiles, masks):
    return masks.argmin(axis=1)


def optimal(tiles, masks):
    return [solve(Board(row.reshape(2, 2))).moves[0] for row in tiles]


def test_a_row_holds_what_evaluate_says_and_the_users_columns():
    log = RunLog("run", ENV)
    log.test(0, policy=stuck, loss=torch.tensor(0.5, requires_grad=True), note="=1+1")
    report = log.test(1e3, policy=first_move, loss=np.float32(0.25), **{"train/ok": True})
    summary = evaluate(policy=first_move, env_kwargs=ENV).summary()
    assert report.summary() == summary
    first, last = log_of("run")
    assert (first["test/solve_rate"], first["loss"], first["note"]) == ("0.0", "0.5", "'=1+1")
    assert (last["time/total_timesteps"], last["loss"], last["train/ok"]) == ("1000", "0.25", "1")
    assert float(last["test/ratio"]) == summary["ratio"]
    assert plot_curves("run", columns="loss").axes[0].lines[0].get_ydata().tolist() == [0.5, 0.25]

    kept = evaluate("run")
    assert kept.rows == report.rows
    assert kept.summary() | {"notes": []} == summary
    with pytest.raises(ValueError, match=r"other boards .* cannot be played again"):
        evaluate("run", distance=2)


def test_its_seeds_form_a_group_beside_the_trainers_runs():
    for seed, policy in enumerate([optimal, optimal, stuck]):
        out = f"own/seed-{seed}"
        log = RunLog(out, ENV, {"algo": "mine", "seed": seed, "out": out, "net": optimal})
        log.test(10, policy=policy if seed == 0 else stuck)
        log.test(20, policy=policy)
    quick(size=2, out="ours")
    summary = compare(["own", "ours"]).summary()
    assert [(group["group"], group["runs"]) for group in summary["groups"]] == [
        ("own", 3),
        ("ours", 1),
    ]
    assert summary["groups"][0]["solve_rate"]["mean"] == pytest.approx(2 / 3)
    assert summary["settings"] == {
        "algo": {"own": ["mine"], "ours": ["ppo"]},
        "reward": {"own": ["step"], "ours": ["manhattan"]},
        "scramble_depth": {"own": [[1, 20]], "ours": ["uniform"]},
    }
    assert steps_to_reach("own", 1) == {"own": [10, 20, None]}


def sizes_of(runs):
    return {group["group"]: group["runs"] for group in compare(runs).summary()["groups"]}


def legend_of(runs):
    return [text.get_text() for text in plot_curves(runs).legends[0].get_texts()]


def test_two_folders_stay_apart():
    for name in ("old", "new"):
        for seed in range(2):
            RunLog(f"{name}/seed-{seed}", ENV, seed=seed).test(20, policy=stuck)
    assert steps_to_reach(["old", "new"], 1) == {"old": [None] * 2, "new": [None] * 2}
    with pytest.raises(ValueError, match="holds the runs of seeds"):
        RunLog("old", ENV)


@pytest.mark.parametrize(("budget", "mark"), [(None, ""), (20, " (unfinished)")])
def test_a_seed_that_died_is_in_no_mean(budget, mark):
    for seed, (steps, policy) in enumerate([(20, optimal), (20, optimal), (0, stuck)]):
        RunLog(f"own/seed-{seed}", ENV, seed=seed, budget=budget).test(steps, policy=policy)
    groups = compare("own").summary()["groups"]
    assert [(group["runs"], group["solve_rate"]["mean"]) for group in groups] == [(2, 1), (1, 0)]
    assert steps_to_reach("own", 1) == {"own/seed-*": [20, 20], f"own/seed-2{mark}": [None]}
    for pool in (compare, plot_curves, lambda runs: steps_to_reach(runs, 1)):
        with pytest.raises(ValueError, match="seed-2 has training=0 "):
            pool({"all": "own"})


def test_seeds_that_pass_their_budget_by_different_amounts_are_finished():
    for seed in range(2):
        RunLog(f"own/seed-{seed}", ENV, seed=seed, budget=20).test(21 + seed, policy=stuck)
    assert sizes_of("own") == {"own": 2}
    RunLog("own/seed-0", ENV, resume=True, budget=1_000_000)
    RunLog("own/seed-0", ENV, resume=True)
    assert "trained for 21 of its 1,000,000 steps" in str(evaluate("own/seed-0"))
    with pytest.raises(ValueError, match="budget must be"):
        RunLog("bad", ENV, budget=0)


def flat(tiles):
    return np.zeros(len(tiles))


@pytest.mark.parametrize(
    ("usual", "odd", "told"),
    [
        ({"heuristic": flat, "beam_width": 64}, {"beam_width": 1}, "beam_width=1"),
        ({"solver": solve}, {"samples": 2}, "samples=2"),
        ({"policy": stuck}, {"env_kwargs": ENV | {"max_steps": 3}}, "max_steps=3"),
        ({"policy": stuck}, {"distance": (1, 3)}, "(at true distance 1-3)"),
    ],
)
def test_scores_under_different_conditions_are_never_pooled(usual, odd, told, capsys):
    for seed, how in enumerate([usual, usual, usual | odd]):
        log = RunLog(f"own/seed-{seed}", ENV, seed=seed)
        log.test(10, **how)
    same, apart = legend_of("own")
    assert same.startswith("own/seed-*, 2 seeds: ")
    assert told in apart
    if "distance" not in odd:
        assert sizes_of("own") == {"own/seed-*": 2, "own/seed-2": 1}
        with pytest.raises(ValueError, match=f"seed-2 has .*{told}"):
            compare({"all": "own"})
    for refused in (
        lambda: plot_curves({"all": "own"}),
        lambda: steps_to_reach("own", 0.5),
        lambda: log.test(20, **usual),
    ):
        with pytest.raises(ValueError, match=f"different conditions: .*{re.escape(told)}"):
            refused()
    assert main(["plot", "own", "--threshold", "0.5", "--out", "curves.png"]) == 2
    assert told in capsys.readouterr().err
    assert not Path("curves.png").exists()


def test_methods_that_see_and_mask_differently_can_be_compared(with_learning_curves):
    quick(size=2, out="ours")
    RunLog("own", {"size": 2, "observation": "onehot"}).test(10, policy=stuck)
    assert list(steps_to_reach(["ours", "own"], 0.5)) == legend_of(["ours", "own"])


def test_a_miss_counts_at_its_budget(capsys):
    for name, firsts in {"lucky": [100, None, None], "steady": [200] * 3}.items():
        for seed, first in enumerate(firsts):
            log = RunLog(f"{name}/seed-{seed}", ENV, seed=seed, budget=1000)
            for steps in (100, 200, 1024):
                log.test(steps, policy=optimal if first and steps >= first else stuck)
    assert main(["plot", "lucky", "steady", "--threshold", "0.8"]) == 0
    rows = [line.split("|") for line in capsys.readouterr().out.splitlines() if "|" in line]
    assert [row[4].strip() for row in rows[2:]] == ["at least 700", "200"]


def test_settings_that_only_label_a_run_make_no_other_experiment():
    def settings(seed, **more):
        own = {"run_name": "abc"[seed], "save": Path(f"w0/{seed:02}.pt"), "f": f"{object()}"}
        own |= {"id": "SlidePuzzle-v0", "tag": f"dqn_s{seed}", "log": f"own/seed-{seed}/{object()}"}
        return own | {"seed": seed, "net": object(), "size_of": "resnet18", "lr": 0.1} | more

    for seed in range(3):
        RunLog(f"own/seed-{seed}", ENV, settings(seed)).test(10, policy=stuck)
    assert sizes_of("own") == {"own": 3}
    assert not [note for note in compare("own").notes if "differ" in note]
    RunLog("own/seed-2", ENV, settings(2, run_name="again", resume=True), resume=True)
    for real in ({"lr": 0.2}, {"size_of": "resnet50"}, {"algo": "other"}):
        RunLog("own/seed-2", ENV, settings(2, **real), overwrite=True).test(10, policy=stuck)
        assert sizes_of("own") == {"own/seed-*": 2, "own/seed-2": 1}


@pytest.mark.parametrize(
    "values",
    [
        ("resnet18", "resnet50"),
        ("resnet10", "resnet11"),
        ("data/easy-0.txt", "data/hard-1.txt"),
        ("lr=0.5", "lr=1.5"),
        ("lr=2.0", "lr=2.1"),
        (0, 1),
    ],
)
def test_two_lone_runs_that_differ_in_a_setting_are_no_seeds(values):
    for seed, value in enumerate(values):
        RunLog(f"own/seed-{seed}", ENV, {"net": value}, seed).test(10, policy=stuck)
    assert sizes_of("own") == {"own/seed-0": 1, "own/seed-1": 1}
    assert list(compare("own").summary()["settings"]) == ["net"]


def test_a_path_in_the_runs_own_folder_parts_no_seeds():
    for seed, folder in enumerate(["own/monday", "own/friday"]):
        RunLog(folder, ENV, {"weights": f"{folder}/last.pt"}, seed).test(10, policy=stuck)
    assert sizes_of("own") == {"own": 2}
    stored = Path("own/monday/run-log.json")  # format 5 kept such a path
    path = '"settings": {"weights": "own/monday/last.pt", '
    stored.write_text(stored.read_text().replace('"settings": {', path))
    RunLog("own/monday", ENV, {"weights": "own/monday/last.pt"}, resume=True)


def test_a_player_that_needs_no_env_gets_its_size():
    log = RunLog("run", ENV | {"reward": "manhattan"})
    for player in ({"solver": solve}, {"heuristic": lambda tiles: np.zeros(len(tiles))}):
        assert log.test(1, **player).summary()["size"] == "2x2"


def test_an_argument_of_evaluate_takes_effect():
    boards = sample_boards(2, 3, seed=0)
    assert len(RunLog(env_kwargs=ENV).test(1, policy=stuck, boards=boards).rows) == 3
    assert "boards" not in log_of("runs/001")[0]


def test_no_earlier_run_is_lost():
    log = RunLog("run", ENV, {"rate": 0.1})
    for steps in (10, 20, 30):
        log.test(steps, policy=stuck)
    before = Path("run/run-log.json").read_bytes()
    for refused, message in [
        (lambda: log.test(10, policy=stuck), "at least the last test's 30"),
        (lambda: log.test(40, policy=stuck, loss=[1, 2]), "the column loss must be one number"),
        (lambda: log.test(40, policy=stuck, **{"test/solve_rate": 1}), "is the log's own"),
        (lambda: RunLog("run", ENV, {"rate": 0.1}), "already holds a run"),
        (lambda: RunLog("run", ENV, {"rate": 0.2}, resume=True), "this run has rate=0.1"),
        (lambda: RunLog("run", {"size": 1}, overwrite=True), "size must be"),
        (lambda: RunLog("run", settings={"seed": 1}, seed=2), "settings has the seed 1"),
        (lambda: train(out="run", resume=True), "no run to resume"),
        (lambda: evaluate("run").write_csv("run/progress.csv"), "a file of the run"),
    ]:
        with pytest.raises(ValueError, match=message):
            refused()
        assert Path("run/run-log.json").read_bytes() == before

    RunLog("run", ENV, {"rate": 0.1}, resume=True).test(15, policy=optimal)
    assert [row["time/total_timesteps"] for row in log_of("run")] == ["10", "15"]
    RunLog("run", ENV, overwrite=True)
    assert evaluate("run/replaced-001").summary()["solve_rate"] == 1
    with pytest.raises(ValueError, match="has run no test"):
        evaluate("run")
