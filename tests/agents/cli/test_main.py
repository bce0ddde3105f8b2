import os
import subprocess
import sys

import pytest
from reference import ROOT
from tiny import TINY_FLAGS

import slide_env
from slide_agents.cli import COMMANDS, main
from slide_agents.cli.seeds import parse_seeds


def script(command, *arguments, **options):
    code = "import sys; from slide_agents.cli import main; sys.exit(main())"
    start = [ROOT / "agents" / "train.py"] if command == "train" else ["-c", code, command]
    line = [sys.executable, "-X", "importtime", *start, *arguments]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.run(line, capture_output=True, encoding="cp1252", env=env, **options)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_gives_its_help_without_the_heavy_imports(command):
    done = script(command, "--help")
    assert done.returncode == 0
    assert f"slide-puzzle {command}" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "tyro" in imported
    assert not imported & {"torch", "numba", "matplotlib"}


def test_help_and_version(capsys):
    assert main(["--help"]) == main(["--version"]) == 0
    out = capsys.readouterr().out
    assert all(word in out for word in (*COMMANDS, slide_env.__version__))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "name a command"),
        (["trian"], "trian"),
        (["train", "--size", "4by4"], "4by4"),
        (["train", "--steps", "many"], "many"),
        (["train", "--resume"], "--resume needs --out"),
        (["train", "--colour", "red"], "--colour"),
        (["export", "nobody", "a.onnx"], "nobody"),
    ],
)
def test_bad_input_is_status_2_with_the_cause(arguments, named, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert named in err
    assert not out
    assert not list(tmp_path.iterdir())


def test_training_survives_a_console_that_cannot_spell_its_folder(tmp_path):
    done = script("train", *TINY_FLAGS, "--steps", "200", "--out", "\u8a66\u884c 1", cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-2000:]
    assert (tmp_path / "\u8a66\u884c 1" / "model.zip").exists()


@pytest.mark.parametrize("span", ["2-4", "2..4", "2:4", "2\u20134"])
def test_a_range_is_written_the_same_way_everywhere(span, capsys):
    assert parse_seeds(span) == [2, 3, 4]
    assert main(["train", "--scramble-depth", span, "--print-config"]) == 0
    assert "scramble_depth = [2, 4]" in capsys.readouterr().out
    assert main(["boards", "--size", "2", "--count", "6", "--distance", span]) == 0
    assert sorted(line[-1] for line in capsys.readouterr().out.splitlines()[1:]) == [*"223344"]
