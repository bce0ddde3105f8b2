"""No lost work: whatever stops a run, resuming gives the run that was never stopped."""

import errno
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tiny
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import (
    ROLLOUT,
    TINY,
    TINY_FLAGS,
    At,
    crash,
    log_of,
    press_ctrl_c,
    quick,
    same_weights,
    weights_of,
)

from slide_agents import load, train
from slide_agents.cli import main
from slide_agents.files import storage
from slide_agents.runs import loop
from slide_env._utils.files import write_atomically

STEPS = 60 * ROLLOUT


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(**TINY, steps=STEPS, out=folder)
    return folder


def assert_resumes_to(unbroken, folder):
    train(out=folder, resume=True)
    assert same_weights(weights_of(folder), weights_of(unbroken))
    assert log_of(folder) == log_of(unbroken)
    events = EventAccumulator(str(folder)).Reload().Scalars("train/loss")
    assert [event.step for event in events] == list(range(ROLLOUT, STEPS + 1, ROLLOUT))


@pytest.mark.parametrize(
    ("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_saves_and_stops(unbroken, tmp_path, capsys, monkeypatch, number, raised):
    handler = signal.getsignal(number)
    with pytest.raises(raised):
        train(
            **TINY,
            steps=STEPS,
            out=tmp_path,
            callback=At(25, lambda _: signal.raise_signal(number)),
        )
    assert signal.getsignal(number) is handler
    assert "resume=True)" in capsys.readouterr().err
    assert load(tmp_path).model.num_timesteps == 26 * ROLLOUT
    for module, name in [(pickle, "load"), (pickle, "loads"), (torch, "load")]:
        monkeypatch.delattr(module, name)
    assert_resumes_to(unbroken, tmp_path)


def test_rows_after_the_checkpoint_and_a_torn_row_are_dropped(unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    no_more = At(20, lambda _: setattr(loop, "CHECKPOINT_SECONDS", 1e9))
    with pytest.raises(RuntimeError, match="power"):
        train(**TINY, steps=STEPS, out=tmp_path, callback=[no_more, At(30, crash)])
    assert load(tmp_path).model.num_timesteps == 20 * ROLLOUT
    with (tmp_path / "progress.csv").open("a") as file:
        file.write("39")
    (tmp_path / ".checkpoint.safetensors.1234.part").write_bytes(b"half")
    assert_resumes_to(unbroken, tmp_path)
    assert not list(tmp_path.glob("*.part"))


def test_a_killed_process_is_resumed(unbroken, tmp_path):
    code = f"import sys; sys.path.append({str(Path(tiny.__file__).parent)!r}); import tiny; "
    code += "from slide_agents.cli import main; from slide_agents.runs import loop; "
    code += "loop.GreedyTest = tiny.SmallTest; "
    code += "loop.CHECKPOINT_SECONDS = 0; main(sys.argv[1:])"
    arguments = ["train", *TINY_FLAGS, "--steps", str(STEPS), "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-c", code, *arguments]) as process:
        mark = tmp_path / "progress.csv"
        while process.poll() is None and not (mark.exists() and mark.read_text().count("\n") > 9):
            time.sleep(0.002)
        process.kill()
    assert process.returncode != 0
    assert_resumes_to(unbroken, tmp_path)


def test_a_nan_loss_stops_the_run_and_leaves_the_last_good_checkpoint(
    unbroken, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    poison = At(5, lambda model: model.network.embedding.fill_(float("nan")))
    with pytest.raises(FloatingPointError, match=r"(?s)loss became nan.*checkpoint\.safetensors"):
        train(**TINY, steps=STEPS, out=tmp_path, callback=poison)
    monkeypatch.undo()
    assert_resumes_to(unbroken, tmp_path)


def test_a_full_disk_stops_the_run_and_leaves_the_last_good_checkpoint(
    unbroken, tmp_path, monkeypatch
):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    fill = At(5, lambda _: monkeypatch.setattr(os, "fsync", full))
    with pytest.raises(OSError, match=r"(?s)cannot write .*No space.*last good checkpoint"):
        train(**TINY, steps=STEPS, out=tmp_path, callback=fill)
    monkeypatch.undo()
    assert load(tmp_path).model.num_timesteps == 5 * ROLLOUT
    assert_resumes_to(unbroken, tmp_path)


def test_a_second_trainer_is_refused(tmp_path):
    answers = []

    def second(model):
        code = "import sys; from slide_agents.cli import main; sys.exit(main(sys.argv[1:]))"
        command = [sys.executable, "-c", code, "train", "--out", str(tmp_path), "--resume"]
        answers.append(subprocess.run(command, capture_output=True, text=True))

    train(**TINY, steps=2 * ROLLOUT, out=tmp_path, callback=At(1, second))
    assert answers[0].returncode == 2
    assert "another trainer" in answers[0].stderr


def test_resuming_extends_a_budget_and_changes_nothing_else(tmp_path):
    train(**TINY, steps=4 * ROLLOUT, out=tmp_path)
    finished = weights_of(tmp_path)
    assert main(["train", *TINY_FLAGS, "--out", str(tmp_path), "--resume"]) == 0
    for options, named in [({"seed": 5}, "seed=0"), ({"size": 4}, "size"), ({"steps": 9}, "512")]:
        with pytest.raises(ValueError, match=named):
            train(out=tmp_path, resume=True, **options)
    assert same_weights(finished, weights_of(tmp_path))
    with pytest.raises(RuntimeError, match="power"):
        train(out=tmp_path, resume=True, steps=9 * ROLLOUT, callback=At(5, crash))
    assert train(out=tmp_path, resume=True).model.num_timesteps == 9 * ROLLOUT
    assert len(log_of(tmp_path)) == 9


def test_resuming_takes_the_first_options_again_and_can_turn_compiling_on(tmp_path):
    options = TINY | {"out": tmp_path, "steps": ROLLOUT, "masks": False, "mask_undo": True}
    train(**options, compile=False)
    train(**options, resume=True, compile=True)
    settings = json.loads((tmp_path / "config.json").read_text())["settings"]
    assert (settings["compile"], settings["mask_undo"]) == (True, False)


def test_a_signal_in_the_last_rollout_is_passed_on(tmp_path):
    stop = At(1, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train(**TINY, steps=2 * ROLLOUT, out=tmp_path, callback=stop)
    assert load(tmp_path).model.num_timesteps == 2 * ROLLOUT


@pytest.mark.parametrize("name", ["my run", "it's $HOME", '-a "b"'])
def test_the_way_to_go_on_can_be_pasted(in_an_empty_folder, capsys, name):
    with pytest.raises(KeyboardInterrupt):
        quick(out=name, steps=8 * ROLLOUT, callback=At(0, press_ctrl_c))
    call = capsys.readouterr().err.partition("To go on: ")[2].strip()
    exec(call, {})
    assert load(name).steps == 8 * ROLLOUT

    own = ["--curriculum", "own_code:stop_at_first"]
    flags = [*TINY_FLAGS, "--steps", str(4 * ROLLOUT), f"--out={name}", "--overwrite", *own]
    assert main(["train", *flags]) == 130
    command = capsys.readouterr().err.partition("To go on: slide-puzzle ")[2].splitlines()[0]
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True)
    assert main(words.splitlines()) == 0
    assert load(name).model.num_timesteps == 4 * ROLLOUT


def test_a_flag_that_a_callback_logged_is_read_back(tmp_path):
    note = At(0, lambda model: model.logger.record("mine/flag", True))
    train(**TINY, steps=ROLLOUT, out=tmp_path, callback=note)
    train(out=tmp_path, resume=True, steps=2 * ROLLOUT)
    assert [row["mine/flag"] for row in log_of(tmp_path)] == ["1", ""]


def test_resuming_refuses_other_start_boards(unbroken, tmp_path):
    boards = ["1 2 3/0 4 5", "1 2 3/4 0 5"]
    train(**TINY, steps=ROLLOUT, out=tmp_path, start_boards=boards)
    train(out=tmp_path, resume=True, start_boards=boards)
    for folder in (tmp_path, unbroken):
        with pytest.raises(ValueError, match="cannot change start_boards"):
            train(out=folder, resume=True, start_boards=boards[:1])


def test_an_old_run_that_never_started_takes_more_options(unbroken, tmp_path):
    old = {"format_version": 2, "options": {"size": [2, 3], "steps": STEPS}, "settings": None}
    (tmp_path / "config.json").write_text(json.dumps(old))
    train(**TINY, out=tmp_path, resume=True)
    assert same_weights(weights_of(tmp_path), weights_of(unbroken))


def test_another_runs_checkpoint_is_refused(unbroken, tmp_path):
    train(**TINY, steps=ROLLOUT, out=tmp_path, reward="step")
    shutil.copy(unbroken / storage.CHECKPOINT, tmp_path)
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors.*another env"):
        train(out=tmp_path, resume=True)


def test_a_run_whose_first_checkpoint_met_a_full_disk_is_resumed(unbroken, tmp_path, monkeypatch):
    def full(*unused):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(storage, "write_tensors", full)
        with pytest.raises(OSError, match="No space"):
            train(**TINY, steps=STEPS, out=tmp_path)
    assert_resumes_to(unbroken, tmp_path)


def test_a_file_that_windows_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    def held(scratch, path):
        monkeypatch.undo()
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "replace", held)
    write_atomically(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
