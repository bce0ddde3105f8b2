"""From `train --seeds` to a table and a figure."""

import csv
import html
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from tiny import ROLLOUT, TINY_FLAGS, quick, same_weights, settings_in, weights_of

from slide_agents import compare, evaluate
from slide_agents.cli import main
from slide_agents.cli.seeds import parse_seeds
from slide_agents.evaluation import steps_to_reach
from slide_env import solve

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
TRAIN = ["train", *TINY_FLAGS, "--steps", str(4 * ROLLOUT)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    for name, reward, seeds in [("a", "manhattan", [0, 2, 10]), ("b", "sparse", [0, 1])]:
        for seed in seeds:
            # The machine's settings do not make another experiment.
            quick(out=folder / name / f"seed-{seed}", seed=seed, reward=reward, compile=seed > 0)
    return folder


@pytest.fixture
def runs(trained, in_an_empty_folder):
    shutil.copytree(trained, "runs")


@given(
    st.lists(st.tuples(st.integers(0, 50), st.integers(0, 5)), min_size=1, max_size=9),
    st.sampled_from([",", " ", ", "]),
)
def test_a_list_of_seeds_has_each_once(spans, separator):
    text = separator.join(f"{low}-{low + more}" if more else str(low) for low, more in spans)
    assert sorted(parse_seeds(text)) == sorted(
        {low + n for low, more in spans for n in range(more + 1)}
    )


@pytest.mark.usefixtures("runs")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--seeds 4-0", "--seeds must be like 0-4"),
        ("--seeds 0-999999999999", "more than 1,000 seeds"),
        ("--seeds 0-1 --seed 3", "give --seed or --seeds"),
        ("--seeds 0-1 --out runs/a/seed-0", "is a run or a file"),
        ("--seeds 1-2 --out runs/a", "seed-2 already holds a run"),
        ("--seeds 5 --out runs/a", "seed-0 already holds a run"),
        ("--seeds 0-2 --out runs/a --overwrite", "so --seeds must name 10"),
        ("--seeds 0-1 --out runs/b --overwrite --reward gone:f", "there is no module 'gone'"),
        ("--seeds 0-1 --out runs/b --overwrite --device cuda:99", "is not here"),
        ("--seeds 0-1 --out runs/a --resume --reward step", "resuming cannot change --reward"),
        ("--seeds 0-1 --out runs/c --resume", "has begun"),
        ("--seeds 0-1 --batch-size 99999", "--batch-size must be"),
        ("--seeds 0 --out runs/c --observation pixels --image gone", "no file or folder"),
        ("--out runs/a", "holds the runs of seeds"),
    ],
)
def test_a_refusal_changes_nothing(words, message, capsys):
    before = sorted(Path().rglob("*"))
    assert main([*TRAIN, *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert sorted(Path().rglob("*")) == before


@pytest.mark.usefixtures("runs")
def test_resume_trains_only_what_is_left_with_the_same_settings(capsys):
    shutil.rmtree("runs/b/seed-1")
    Path("runs/b/seed-1").mkdir()
    finished = Path("runs/b/seed-0/agent.safetensors").stat().st_mtime_ns
    assert len(compare("runs/b").reports) == 1
    assert "seed-1 has not begun" in capsys.readouterr().err

    assert main(["train", "--out", "runs/b", "--resume"]) == 0
    assert "runs/b: mean of 2" in capsys.readouterr().out
    assert Path("runs/b/seed-0/agent.safetensors").stat().st_mtime_ns == finished
    quick(out="alone", seed=1, reward="sparse")
    assert same_weights(weights_of("runs/b/seed-1"), weights_of("alone"))


@pytest.mark.slow
def test_a_stop_saves_each_seed_and_resume_finishes_them_all():
    command = [
        sys.executable,
        "-m",
        "slide_agents.cli",
        *TRAIN[:-2],
        "--seeds",
        "0-2",
        "--out",
        "a",
    ]
    with subprocess.Popen(
        [*command, "--steps", "1e5"], stderr=subprocess.PIPE, text=True
    ) as process:
        while not Path("a/seed-0/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        assert "train --out a --resume" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM
    assert evaluate("a/seed-0").unfinished
    assert main(["train", "--out", "a", "--resume"]) == 0
    assert [settings_in(f"a/seed-{seed}")["seed"] for seed in range(3)] == [0, 1, 2]
    assert [(g["runs"], g["unfinished"]) for g in compare("a").summary()["groups"]] == [(3, False)]


@pytest.mark.usefixtures("runs")
def test_a_comparison_names_every_setting_that_differs():
    comparison = compare("runs")
    assert [report.name[-2:] for report in comparison.groups["runs/a"]] == ["-0", "-2", "10"]
    assert comparison.summary()["settings"] == {
        "reward": {"runs/a": ["manhattan"], "runs/b": ["sparse"]},
        "gamma": {"runs/a": [1], "runs/b": [0.95]},
        "reward_scale": {"runs/a": [0.1], "runs/b": [3]},
    }
    assert "| reward_scale |       0.1 |    3.0 |" in str(comparison)
    assert "differ" not in str(compare(["runs/a", "manhattan"]))
    with pytest.raises(ValueError, match="runs/a is a folder of runs"):
        evaluate("runs/a")


@pytest.mark.usefixtures("runs")
def test_the_table_has_each_groups_mean_and_interval():
    assert main(["evaluate", "runs/a", "runs/b", "manhattan", "--table", "runs/a/t.csv"]) == 0
    with Path("runs/a/t.csv").open(newline="") as file:
        a, b, baseline = csv.DictReader(file)
    lengths = [
        evaluate(run).summary()["mean_optimal"] * evaluate(run).summary()["ratio"]
        for run in Path("runs/a").glob("seed-*")
    ]
    low, high = stats.ttest_1samp(lengths, 0).confidence_interval()
    figures = [float(a[f"mean_length{end}"]) for end in ("", "_low", "_high")]
    assert figures == pytest.approx([sum(lengths) / 3, max(low, 0), high])
    assert [(row["agent"], row["seeds"]) for row in (a, b)] == [("runs/a", "3"), ("runs/b", "2")]
    compare("runs/a").write_table("t.md")
    assert f" {figures[0]:.2f} \u00b1 {high - figures[0]:.2f} |" in Path("t.md").read_text("utf-8")
    assert (baseline["seeds"], baseline["solve_rate_low"]) == ("1", "")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (
            "tex",
            r"=a\_b \& 5\% \textbackslash{}input\{x\} \textbar{} {*}-{}-\textless{}i",
        ),
        (
            "md",
            "| =a&#95;b &#38; 5% <span>&#92;</span>input{x} &#124; &#42;--&#60;i&#62; |     1 |",
        ),
        ("csv", '"\'=a_b & 5% \\input{x} | *--<i>",1,1.0,'),
    ],
)
def test_a_name_stays_text_in_each_kind_of_table(kind, expected):
    compare({r"=a_b & 5% \input{x} | *--<i>": "optimal"}, size=2).write_table(f"t.{kind}")
    assert expected in Path(f"t.{kind}").read_text("utf-8")


@pytest.mark.parametrize("kind", ["tex", "md", "csv"])
def test_a_table_names_its_boards(kind):
    compare(["optimal"], distance=(1, 2)).write_table(f"t.{kind}")
    named = r"6 boards of size 3x3, set \w{8} \(at true distance 1-2\), for the goal blank-last"
    assert re.search(named, html.unescape(Path(f"t.{kind}").read_text("utf-8")))


def test_a_margin_is_not_cut_off():
    seeds = [evaluate(solver=f, size=2) for f in (solve, solve, lambda _: None, lambda _: None)]
    compare({"split": seeds}).write_table("t.md")
    assert "50.00% \u00b1 91.87%" in Path("t.md").read_text("utf-8")


def test_an_unknown_kind_of_table_is_refused(capsys):
    assert main(["evaluate", "manhattan", "--table", "t.xlsx"]) == 2
    assert ".tex" in capsys.readouterr().err


@pytest.mark.usefixtures("runs")
def test_a_threshold_counts_the_seeds_that_never_got_there(capsys):
    curves = {0: [0.5, 0.8, 0.7], 2: [0.1, 0.79, 0.9], 10: [0.1, 0.2, 0.799]}
    for seed, rates in curves.items():
        rows = [f"{1000 * at},{rate},1\n" for at, rate in enumerate(rates, 1)]
        header = "time/total_timesteps,test/solve_rate,rollout/success_rate\n"
        Path(f"runs/a/seed-{seed}/progress.csv").write_text(header + "".join(rows))
    assert steps_to_reach("runs/a", 0.8) == {"runs/a": [2000, 3000, None]}
    assert steps_to_reach("runs/a", 0.8, "rollout/success_rate") == {}  # under a curriculum
    for _ in range(2):  # the first picture is no input of the second
        assert main(["plot", "runs/a", "--threshold", "0.8", "--out", "runs/a/curves.png"]) == 0
    row = capsys.readouterr().out.split("| runs/a ")[-1].split("|")
    assert [cell.strip() for cell in row[1:6]] == [
        "3",
        "1",
        "at least 1,837",
        "-",
        "2,000 3,000 never",
    ]
    assert main(["plot", "runs/a", "--threshold", "80"]) == 2
    assert "--threshold must be" in capsys.readouterr().err
