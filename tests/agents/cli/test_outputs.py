"""Outputs harm nothing, are written whatever happens to the pipe, and keep users' text as text."""

import csv
import errno
import html
import json
import os
import re
import shutil
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from slide_agents import compare, evaluate, export_onnx
from slide_agents.cli import main
from slide_agents.files import storage
from slide_agents.files.outputs import check_outputs
from slide_env import solve, write_gif
from slide_env._utils.escaping import for_terminal
from slide_env.notation import read_listing

BOARD = "1 2 3/4 0 6/7 5 8"
pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def run(novice_run, tmp_path, monkeypatch):
    folder = shutil.copytree(novice_run, tmp_path / "r")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for file in ("boards.txt", "art/a.png", "r/kept-image-0123456789abcdef/a.png", "nets.py"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(BOARD)
    (tmp_path / "soft").symlink_to(folder / storage.WEIGHTS)
    (tmp_path / "door").symlink_to(folder)
    (tmp_path / "hard").hardlink_to(folder / storage.WEIGHTS)
    (tmp_path / "twin").hardlink_to(tmp_path / "boards.txt")
    (folder / storage.MODEL_ZIP).rename(tmp_path / "far.zip")
    (folder / storage.MODEL_ZIP).symlink_to(tmp_path / "far.zip")
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "evaluate r --csv r/agent.safetensors",
        "evaluate r --csv ~/r/../r/config.json",
        "evaluate r --csv soft",
        "evaluate r --csv hard",
        "evaluate r --csv far.zip",
        "evaluate random --csv r/model.zip",
        "evaluate random --csv door/progress.csv",
        "evaluate r/agent.safetensors --plot r/curve.png",
        "evaluate r --plot r/kept-image-0123456789abcdef/new.png",
        "evaluate r --image art --plot art/a.png",
        "evaluate r --network nets:Net --csv nets.py",
        "evaluate random --boards ~/boards.txt --csv twin",
        "solve boards.txt --gif twin",
        "solve boards.txt --agent r --gif hard",
        "export r r/checkpoint.safetensors --overwrite",
        "export r soft",
        "boards --out r/start_boards.txt",
        "boards --exclude boards.txt --out twin",
    ],
)
def test_no_command_writes_over_a_run_or_an_input(line, run, tmp_path, capsys):
    before = contents(tmp_path)
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert (out, "would overwrite" in err) == ("", True)
    assert contents(tmp_path) == before


def test_every_file_of_a_run_is_guarded_and_no_other(run):
    for path in [*run.rglob("*"), run / "kept-test-boards.txt"]:
        with pytest.raises(ValueError, match="a file of the run"):
            check_outputs({"--csv": path})
    with pytest.raises(ValueError, match="a part of the slide-env package"):
        check_outputs({"--csv": storage.locate("3x3")})
    report = evaluate("optimal", [BOARD])
    for write in (report.write_csv, report.plot, lambda path: export_onnx("3x3", path)):
        with pytest.raises(ValueError, match="a file of the run"):
            write(run / "curve.png")
    assert main(["evaluate", "r", "--boards", "boards.txt", "--csv", "r/scores.csv"]) == 0
    assert (run / "scores.csv").exists()


@pytest.mark.parametrize("name", ["a.csv", "a.svg", "a.gif"])
def test_a_full_disk_leaves_the_old_file(name, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    report, path = evaluate("optimal", [BOARD]), tmp_path / name
    writers = {"a.csv": report.write_csv, "a.svg": report.plot}
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=f"cannot write .*{name}: No space"):
        writers.get(name, lambda path: write_gif(solve(BOARD), path))(path)
    assert contents(tmp_path) == {path: b"old"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_replaced_file_stays_private(tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    evaluate("optimal", [BOARD]).write_csv("a.csv")
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "optimal", "--boards", "boards.txt", "--json", "--csv", "out"],
        ["evaluate", "optimal", "--size", "2", "--csv", "out"],
        ["solve", BOARD, "--gif", "out"],
        ["boards", "--size", "6", "--count", "2", "--out", "out"],
    ],
)
def test_files_are_written_when_the_pipe_has_closed(arguments, tmp_path, monkeypatch):
    (tmp_path / "boards.txt").write_text(f"a {BOARD} 2\n")
    reader, writer = os.pipe()
    os.close(reader)
    with (
        os.fdopen(writer, "w", 1) as out,
        os.fdopen(os.dup(writer), "w", 1) as err,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", err)
        assert main(arguments) == 0
    assert (tmp_path / "out").stat().st_size


HOSTILE = [
    *('=HYPERLINK("x")', " @SUM(1)", "-1+1", "\t=1", "a;=1", "<img src=x>", "a|b", "a\\|b", "$x$"),
    *("\x1b[2J", "a\nb", "\udcff", "goal=blank-first", "# goal: spiral", "goal: 1 2/3 0", "#1"),
    *("// a", "3x3", "size 4", "a\uff0cb", "\uff02a", "[a", "'", "[a](b)", "1. a", "a # b", "&lt;"),
]
NAMES = st.lists(st.sampled_from([*HOSTILE, " ", ",", '"']), min_size=1, max_size=3).map("".join)


def with_each_hostile_name(test):
    for name in HOSTILE:
        test = example(name)(test)
    return settings(max_examples=8)(given(NAMES)(test))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)  # it would take most of the time
        yield tmp_path_factory.mktemp("names")


@with_each_hostile_name
def test_a_name_stays_text_in_a_csv_and_changes_no_board(folder, name):
    report = evaluate(solver=lambda board: f"<answer>{name}</answer>", boards=[BOARD] * 2)
    report.board_set.ids = [name] * 2
    for result in (report, compare({name: report})):
        result.write_csv(path := folder / "rows.csv")
        with path.open(newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert all(cell.isprintable() and not re.match(r"\s*[=+\-@]", cell) for cell in cells)
        listing = read_listing(path)
        assert (listing.boards, listing.goal) == ([row.board for row in report.rows], None)


def test_a_name_does_not_overrule_the_goal_column():
    report = evaluate("optimal", ["1 2 3/0 8 4/7 6 5"], goal="spiral")
    compare({"goal=blank-first": report}).write_csv("rows.csv")
    assert read_listing("rows.csv").goal == "spiral"


def test_an_escaped_id_reads_back_as_it_was(tmp_path):
    ids = ['=HYPERLINK("x")', "-5", "'a", "goal=blank-first"]
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "board"), *((name, BOARD) for name in ids)])
    evaluate("optimal", "in.csv").write_csv("out.csv")
    assert read_listing("out.csv").ids == ids
    (tmp_path / "in.json").write_text(json.dumps([{"id": name, "board": BOARD} for name in ids]))
    assert read_listing("in.json").goal is read_listing("in.csv").goal is None


@with_each_hostile_name
def test_a_name_stays_text_in_a_notebook_and_a_terminal(name):
    report = evaluate("optimal", [BOARD], name=name)
    for result in (report, compare({name: report})):
        page = MarkdownIt().enable("table").render(result._repr_markdown_())
        tags = {"p", "span", "table", "thead", "tbody", "tr", "th", "td"}
        assert set(re.findall(r"<(\w+)", page)) <= tags
        assert for_terminal(name).strip() in html.unescape(re.sub("<[^>]*>", "", page))
        assert f"{result}{result!r}".replace("\n", "").isprintable()


def test_escape_codes_in_a_file_do_not_reach_the_terminal(tmp_path, capsys):
    records = [{"id": name, "board": BOARD} for name in ("\x1b[2Ja", "b")]
    (tmp_path / "boards.json").write_text(json.dumps(records))
    assert main(["solve", "boards.json"]) == 0
    assert main(["evaluate", "optimal", "--csv", "\x1b.png", "--plot", "\x1b.png"]) == 2
    out, err = capsys.readouterr()
    assert out.startswith(r"\x1b[2Ja: UL")
    assert "\x1b" not in out + err
