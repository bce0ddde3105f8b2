import json
import os
import subprocess
import sys

import pytest
from reference import reference_file

import slide_agents
from slide_agents.cli import main


@pytest.fixture
def evaluate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "boards.txt").write_text("1 1 2 3 4 0 6 7 5 8 2\n")
    return lambda *arguments: (main(["evaluate", *arguments]), *capsys.readouterr())


def test_json_is_the_reports_summary(evaluate):
    status, out, _ = evaluate("manhattan", "--size", "2x3", "--boards", "all", "--json")
    assert status == 0
    assert json.loads(out) == slide_agents.evaluate("manhattan", "all", size=(2, 3)).summary()


def test_distance_picks_the_boards(evaluate):
    summary = json.loads(evaluate("optimal", "--distance", "2-3", "--json")[1])
    assert [(part["distance"], part["boards"]) for part in summary["by_distance"]] == [
        (2, 4),
        (3, 8),
    ]


def test_a_note_stays_out_of_the_json(evaluate):
    _, out, err = evaluate("optimal", "--boards", "boards.txt", "--json")
    assert json.loads(out)["ratio"] == 1
    assert "lengths were not used" in err
    assert evaluate("optimal", "--boards", "boards.txt", "--json", "--goal", "blank-last")[2] == ""


def test_a_published_set_brings_its_lengths(evaluate):
    path = str(reference_file("korf_felner50.txt"))
    summary = json.loads(evaluate("random", "--boards", path, "--goal", "blank-first", "--json")[1])
    assert sum(part["distance"] * part["boards"] for part in summary["by_distance"]) == 5039
    assert (summary["solved"], summary["mean_length"], summary["ratio"]) == (0, None, None)


def test_a_comparison_with_its_files(evaluate, tmp_path):
    files = ["--csv", "out/rows.csv", "--plot", "out/plot.svg"]
    status, out, _ = evaluate("random", "optimal", "--size", "2", *files)
    assert status == 0
    assert [line.split()[1] for line in out.splitlines()[4:6]] == ["random", "optimal"]
    assert len((tmp_path / "out" / "rows.csv").read_text().splitlines()) == 1 + 2 * 11
    assert "<svg" in (tmp_path / "out" / "plot.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name an agent"),
        (["nobody"], "no agent 'nobody'"),
        (["random", "--boards", "missing.txt"], "missing.txt"),
        (["random", "--boards", "all", "--size", "4"], "too many 4x4 boards"),
        (["random", "--boards", "boards.txt", "--size", "4"], "boards.txt, line 1"),
        (["random", "--beam-width", "16"], "needs a trained agent"),
        (["random", "--distance", "near"], "--distance must be like 20 or 1-30"),
        (["random", "--distance", "1-40"], "--distance must be from 1 to 31"),
        (["random", "--image", "boards.txt"], "--image is for a player that sees pixels"),
        (["random", "--plot", "plot.doc"], "file type"),
        (["random", "--csv", "."], "is a folder"),
        (["random", "--csv", "a.png", "--plot", "a.png"], "the file of --csv"),
        (["random", "--boards", "boards.txt", "--csv", "./boards.txt"], "would overwrite"),
    ],
)
def test_bad_input_is_refused_before_the_work(evaluate, arguments, message):
    status, out, err = evaluate(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_a_baseline_needs_no_torch_and_no_utf8_console():
    code = (
        "import sys; from slide_agents.cli import main; main(['evaluate', 'manhattan', '--brief']);"
        "assert not {'torch', 'matplotlib', 'scipy.stats'} & set(sys.modules)"
    )
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    out = subprocess.run(
        [sys.executable, "-c", code], env=env, capture_output=True, check=True
    ).stdout
    assert b"of 1,000 boards of size 3x3" in out
    assert b"?" not in out
