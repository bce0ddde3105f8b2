"""Intervals over seeds and for differences, against figures worked by hand, and the curves."""

import json
import shutil

import numpy as np
import pytest
from tiny import ROLLOUT, quick

from slide_agents import compare, evaluate, plot_curves
from slide_agents.cli import main
from slide_agents.evaluation.intervals import t_interval

BOARDS = ["1 2/0 3"] * 5


def scripted(*replies):
    answers = iter(replies)
    return evaluate(solver=lambda board: next(answers), boards=BOARDS)


def test_the_interval_over_seeds():
    seeds = [scripted(*["L" + "RL" * extra] * 5) for extra in (4, 5, 6)]
    comparison = compare({"ours": seeds, "lone": seeds[0]})
    ours, lone = json.loads(json.dumps(comparison.summary(), allow_nan=False))["groups"]
    half = 4.3027 * 2 / 3**0.5  # t for 2 degrees of freedom, and the std of 9, 11 and 13
    assert ours["mean_length"]["interval"] == pytest.approx([11 - half, 11 + half], abs=1e-3)
    assert (ours["solve_rate"]["interval"], lone["solve_rate"]["interval"]) == ([1, 1], None)
    [line] = [line for line in str(comparison).splitlines() if "ours: 95% over seeds" in line]
    assert "6.03-15.97" in line
    assert t_interval([0.9, 1.0], (0, 1))[1] == 1


def test_the_difference_is_paired_by_board():
    short = scripted("L", "LRLRLRLRL", "L", "LRLRL", "L")
    long = scripted("LRL", "LRLRLRLRLRL", "LRLRL", "LRLRLRLRL", None)
    comparison = compare({"short": short, "long": long})
    half = 3.1824 * (4 / 3) ** 0.5 / 2  # the gaps are 2, 2, 4 and 4
    wins = 2.4469 * np.std([0, 0, 0, 0, -1, -1, 1], ddof=1) / 7**0.5
    assert comparison.summary()["differences"] == [
        {
            "agent": "long",
            "minus": "short",
            "solve_rate": -0.2,
            "solve_rate_interval": pytest.approx([-1 / 7 - wins, -1 / 7 + wins], abs=1e-3),
            "solved_by_both": 4,
            "mean_length": 3,
            "mean_length_interval": pytest.approx([3 - half, 3 + half], abs=1e-3),
        }
    ]
    assert "+1.16 to +4.84" in str(comparison)
    assert comparison.difference("short", "long")["mean_length"] == -3
    low, high = comparison.difference("short", "short")["solve_rate_interval"]
    assert low < 0 < high
    with pytest.raises(ValueError, match="one of 'short', 'long'"):
        comparison.difference("short", "nobody")


def test_a_difference_with_no_board_solved_by_both():
    pair = compare({"a": scripted(*[None] * 5), "b": "optimal"}).difference("b", "a")
    assert (pair["solve_rate"], pair["mean_length"], pair["mean_length_interval"]) == (
        1,
        None,
        None,
    )


@pytest.mark.usefixtures("in_an_empty_folder")
def test_learning_curves(tmp_path, capsys):
    quick(out="seed-0", steps=ROLLOUT).save("saved")
    for name, change in {"seed-1": {"seed": 1}, "cut": {"seed": 2, "steps": 999}}.items():
        config = shutil.copytree(tmp_path / "seed-0", tmp_path / name) / "config.json"
        stored = json.loads(config.read_text())
        config.write_text(json.dumps(stored | {"settings": stored["settings"] | change}))
    header = "time/total_timesteps,rollout/success_rate,rollout/ep_len_mean,curriculum/depth\n"
    (tmp_path / "seed-0/progress.csv").write_text(header + "10,0.2,9,1\n30,0.6,7,0\n50,1,5,0\n60,0")
    (tmp_path / "seed-1/progress.csv").write_text(header + "10,0,9,1\n20,0.1,8,2\n30,0.2,7,0\n")

    figure = plot_curves(["seed-0", "cut", "seed-1"])
    solid, dashed, *_ = figure.axes[0].lines
    np.testing.assert_allclose(dashed.get_xydata(), [[10, 0.1], [20, 0.25]])
    np.testing.assert_allclose(solid.get_xydata(), [[20, 0.25], [30, 0.4]])
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert {y for x, y in band if x == 30} == {0.2, 0.6}
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["seed-*, 2 seeds", "cut (unfinished)"]

    assert main(["plot", "seed-0", "--out", "a.svg", "--column", "curriculum/depth"]) == 0
    assert "curriculum/depth" in (tmp_path / "a.svg").read_text("utf-8")
    refused = {
        "would overwrite": ["seed-0", "--out", "cut/curve.png"],
        "rollout/ep_len_mean": ["seed-0", "--out", "b.png", "--column", "reward"],
        "no learning curve": ["saved", "--out", "b.png"],
        "name a run": ["--out", "b.png"],
    }
    for message, arguments in refused.items():
        assert main(["plot", *arguments]) == 2
        assert message in capsys.readouterr().err
