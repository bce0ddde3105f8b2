"""Learning curves, from logs that are written by hand."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from slide_agents import plot_curves
from slide_agents.cli import main

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
STORED = Path(__file__).parents[2] / "compatibility" / "stored"
OLD = "time/total_timesteps,rollout/success_rate,rollout/ep_len_mean,curriculum/depth"
NEW = f"{OLD},test/solve_rate,test/mean_length,test/ratio"


def make_run(name, *lines, **settings):
    folder = shutil.copytree(STORED / "format4" / "finished", Path(name))
    stored = json.loads((folder / "config.json").read_text())
    stored["settings"] |= settings
    (folder / "config.json").write_text(json.dumps(stored))
    (folder / "progress.csv").write_text("\n".join(lines))
    return name


def panels(figure):
    return {
        axes.get_title("left"): [line.get_xydata().tolist() for line in axes.lines]
        for axes in figure.axes
    }


def test_the_test_columns_are_drawn_by_default():
    make_run("new", NEW, "10,0.8,9,1,0,,", "20,0.8,9,2,,,", "30,0.8,9,0,0.5,30,1.5")
    figure = plot_curves(["new"])
    assert list(panels(figure).values()) == [[[[10, 0], [30, 0.5]]], [[[30, 30]]], [[[30, 1.5]]]]
    assert figure.axes[0].get_title("left") == "Test boards solved"


def test_an_old_runs_training_figures_never_share_a_panel_with_test_scores():
    make_run("new", NEW, "10,0.8,9,0,0.1,30,1.5")
    make_run("old", OLD, "10,0.9,7,0", gamma=0.5)
    training = "Training episodes solved (not a test score)"
    assert list(panels(plot_curves("old"))) == [training, "Moves in a training episode"]
    both = panels(plot_curves(["new", "old"]))
    assert both["Test boards solved"] == [[[10, 0.1]]]
    assert both[training] == [[[10, 0.8]], [[10, 0.9]]]


@pytest.mark.parametrize(
    "lines",
    [[], [NEW], [NEW, "10,,,1,0,,"], ["time/total_timesteps,test/solve_rate", "10,0"]],
)
def test_a_run_of_any_length_is_drawn_without_a_note(lines, capsys):
    assert list(panels(plot_curves([make_run("run", *lines)]))) == ["Test boards solved"]
    assert capsys.readouterr() == ("", "")


def test_every_stored_run_is_drawn(capsys):
    for log in STORED.rglob("progress.csv"):
        assert all(panels(plot_curves([log.parent])).values())
    assert capsys.readouterr() == ("", "")


def test_seeds_share_a_line_and_a_band():
    make_run("seed-0", OLD, "10,0.2,9,1", "30,0.6,7,0", "50,1,5,0", "60,0", seed=0)
    make_run("seed-1", OLD, "10,0,9,1", "20,0.1,8,2", "30,0.2,7,0", seed=1)
    make_run("cut", OLD, "10,0,9,0", seed=2, steps=999_999)
    figure = plot_curves(["seed-0", "cut", "seed-1"])
    seeds, _ = figure.axes[0].lines
    np.testing.assert_allclose(seeds.get_xydata(), [[10, 0.1], [20, 0.25], [30, 0.4]])
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert {y for x, y in band if x == 30} == {0.2, 0.6}
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["seed-*, 2 seeds", "cut (unfinished)"]


def test_runs_with_other_test_boards_are_not_averaged():
    for seed, board in enumerate(["1 2 3/4 5 6/7 0 8", "1 2 3/4 5 6/0 7 8"]):
        name = make_run(
            f"r{seed}", NEW, "10,,,0,0,,", seed=seed, test_boards="kept-test-boards.txt"
        )
        Path(name, "kept-test-boards.txt").write_text(board)
    assert len(plot_curves(["r0", "r1"]).axes[0].lines) == 2


def test_the_command(capsys):
    make_run("run", OLD, "10,0.2,9,1")
    assert main(["plot", "run", "--out", "a.svg", "--column", "curriculum/depth"]) == 0
    assert "curriculum/depth" in Path("a.svg").read_text("utf-8")
    refused = {
        "would overwrite": ["run", "--out", "run/curve.png"],
        "rollout/ep_len_mean": ["run", "--out", "b.png", "--column", "reward"],
        "no learning curve": ["3x3", "--out", "b.png"],
        "name a run": ["--out", "b.png"],
    }
    for message, arguments in refused.items():
        assert main(["plot", *arguments]) == 2
        assert message in capsys.readouterr().err
