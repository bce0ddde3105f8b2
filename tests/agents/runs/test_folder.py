"""A run's folder holds all that it needs, and nothing that goes wrong around it loses work."""

import contextlib
import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import ROLLOUT, At, crash, log_of, press_ctrl_c, quick, same_weights, weights_of

from slide_agents import compare, load, train
from slide_agents.cli import main
from slide_agents.files import storage

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
PIXELS = {"observation": "pixels", "image_size": 36, "steps": ROLLOUT}


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"]
    return {path: path.read_bytes() for path in files}


def paint(path, seed):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (9, 9, 3), np.uint8)).save(path)


def steps_in(folder):
    return [int(row["time/total_timesteps"]) // ROLLOUT for row in log_of(folder)]


def fail(number):
    def failing(*unused, **also):
        raise OSError(number, os.strerror(number))

    return failing


@pytest.mark.parametrize("wrong", [{"n_envs": 10**12}, {"callback": At(0, crash)}])
def test_an_overwrite_that_fails_at_its_start_leaves_the_old_run_as_it_was(wrong):
    quick(out="r")
    before = contents("r")
    with pytest.raises((ValueError, RuntimeError)):
        quick(from_="r", out="r", overwrite=True, **wrong)
    assert contents("r") == before


@pytest.mark.parametrize("ending", ["crash", "full disk", "kill"])
def test_an_overwrite_that_fails_later_keeps_the_old_run_whole(monkeypatch, ending):
    quick(out="r")
    before = {path.name: data for path, data in contents("r").items()}
    if ending == "full disk":
        monkeypatch.setattr(storage, "write_tensors", fail(errno.ENOSPC))
    last = At(1, crash if ending == "crash" else lambda model: shutil.copytree("r", "killed"))
    with contextlib.suppress(OSError, RuntimeError):
        quick(from_="r", out="r", overwrite=True, callback=last)
    kept = Path("killed" if ending == "kill" else "r", "replaced-001")
    assert {path.name: data for path, data in contents(kept).items()} == before
    assert Path("r/replaced-001").exists() == (ending != "kill")


@pytest.mark.parametrize("stop", [At(0, press_ctrl_c), lambda names, _: False])
def test_an_overwrite_that_is_stopped_at_once_keeps_the_old_run_beside_it(capsys, stop):
    paint("a.png", 0)
    quick(**PIXELS, image="a.png", out="r")
    old = weights_of("r")
    with contextlib.suppress(KeyboardInterrupt):
        quick(out="r", overwrite=True, callback=stop)
    kept = capsys.readouterr().err.partition("is kept in ")[2].splitlines()[0]
    assert same_weights(weights_of(kept), old)
    assert Path(load(kept).env_kwargs["image"]).read_bytes() == Path("a.png").read_bytes()
    assert train(out="r", resume=True).model.num_timesteps >= 4 * ROLLOUT


def test_a_stopped_overwrite_of_its_own_parent_keeps_the_parents_weights():
    quick(out="r")
    parent = weights_of("r")
    quick(from_="r", out="expected")
    with pytest.raises(KeyboardInterrupt):
        quick(from_="r", out="r", overwrite=True, callback=At(0, press_ctrl_c))
    [kept] = Path("r").glob("kept-from-*")
    assert same_weights(weights_of(kept), parent)
    quick(from_="r", out="r", resume=True)
    assert same_weights(weights_of("r"), weights_of("expected"))
    quick(out="r", overwrite=True)
    assert not kept.exists()


def test_a_run_resumes_from_anywhere_without_its_parent(monkeypatch):
    quick(out="parent")
    quick(from_="parent", out="expected")
    with pytest.raises(KeyboardInterrupt):
        quick(from_="parent", out="child", callback=At(0, press_ctrl_c))
    for name in ("agent.safetensors", "checkpoint.safetensors"):  # as a kill may leave it
        Path("child", name).unlink()
    shutil.rmtree("parent")
    Path("elsewhere").mkdir()
    Path("child").rename("elsewhere/moved")
    monkeypatch.chdir("elsewhere")
    train(out="moved", resume=True)
    train(config="moved/config.json", out="again")
    for run in ("moved", "again"):
        assert same_weights(weights_of(run), weights_of("../expected"))
    with pytest.raises(ValueError, match="cannot change from_"):
        train(out="moved", resume=True, from_="again")


@pytest.mark.parametrize("image", ["art/a.png", "art"])
def test_a_run_and_a_saved_agent_keep_their_pictures(image):
    paint("art/a.png", 0)
    paint("art/inner/b.png", 1)
    agent, boards = quick(**PIXELS, image=image, out="run"), [[1, 2, 3, 0, 4, 5]]
    assert agent.env_kwargs["image"] == str(Path(image).absolute())
    agent.save("saved")
    Path("art").rename("new-art")
    for name in ("run", "saved"):
        moved = Path(name).rename(f"moved-{name}")
        assert load(moved).policy_value(boards)[1] == agent.policy_value(boards)[1]
        assert load(moved).spec.env.picture_count == (2 if image == "art" else 1)
        assert MaskablePPO.load(moved / "model.zip").num_timesteps == ROLLOUT
    for again in (None, image, f"new-{image}"):
        train(out="moved-run", resume=True, image=again)
    with pytest.raises(ValueError, match="cannot change image"):
        train(out="moved-run", resume=True, image="new-art/inner")


def test_runs_from_different_parents_are_not_taken_for_seeds():
    for seed in (0, 1):
        quick(out=f"p{seed}", seed=seed, steps=1)
    for run, parent, seed in [("a1", "p0", 1), ("a2", "p0", 2), ("b", "p1", 3)]:
        quick(from_=parent, out=run, seed=seed, steps=1)
    assert [len(group) for group in compare(["a1", "a2", "b"]).groups.values()] == [2, 1]


def test_a_change_of_budget_is_announced_or_refused(capsys):
    quick(out="run", steps=None, minutes=1e-4)
    made, before = load("run").model.num_timesteps, contents("run")
    assert main(["train", "--out", "run", "--resume", "--steps", "1"]) == 2
    assert f"--steps must be at least the {made:,} that" in capsys.readouterr().err
    assert contents("run") == before
    train(out="run", resume=True, steps=made + ROLLOUT)
    assert f"was 0.0001 minutes, and is now {made + ROLLOUT:,} steps" in capsys.readouterr().err
    with pytest.raises(ValueError, match="minutes must be at least"):
        train(out="run", resume=True, minutes=1e-6)
    train(out="run", resume=True)
    assert "give a larger budget" in capsys.readouterr().err


def test_a_switch_that_resuming_cannot_turn_on_is_refused(capsys):
    quick(out="run", masks=False, steps=1)
    assert main(["train", "--out", "run", "--resume", "--masks"]) == 2
    assert "this run has --no-masks, and resuming cannot change --masks" in capsys.readouterr().err


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data.replace(b"\n256,", b"\nwhat,"),
        lambda data: data.replace(b",", b";"),
        lambda data: b"\xff\xfe\x00" * 50,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    ],
)
def test_a_log_that_was_damaged_or_saved_again_loses_no_row(spoil):
    quick(out="run")
    rows, path = log_of("run"), Path("run/progress.csv")
    path.write_bytes(spoil(path.read_bytes()))
    train(out="run", resume=True, steps=5 * ROLLOUT)
    assert log_of("run")[:4] == rows
    assert steps_in("run") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("freed", [True, False])
def test_a_locked_log_loses_no_row(capsys, freed):
    path = Path("run/progress.csv")

    def lock(model):  # root can open any file, but no folder
        path.rename("held.csv")
        path.mkdir()

    def free(model=None):
        path.rmdir()
        Path("held.csv").rename(path)

    quick(out="run", callback=[At(1, lock), At(3 if freed else 99, free)])
    if not freed:
        assert capsys.readouterr().err.count("is out of date") == 1
        train(out="run", resume=True, steps=5 * ROLLOUT)
        free()
    train(out="run", resume=True, steps=6 * ROLLOUT)
    assert steps_in("run") == [1, 2, 3, 4, 5, 6]
    assert [path.name for path in Path("run").glob("*.csv")] == ["progress.csv"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_tensorboard_and_the_curve_cannot_stop_a_run(capsys):
    def spoil(model):
        [events] = Path("run").glob("events.*")
        events.unlink()
        events.mkdir()
        Path("run/curve.png").mkdir()

    assert quick(out="run", callback=At(1, spoil)).model.num_timesteps == 4 * ROLLOUT
    said = capsys.readouterr().err
    assert "TensorBoard log stops here" in said
    assert "no new learning curve" in said


def test_an_open_tensorboard_follows_a_resumed_run_and_forgets_what_was_lost():
    with pytest.raises(RuntimeError, match="power"):
        quick(out="run", callback=At(3, crash))
    board = EventAccumulator("run").Reload()
    assert len(board.Scalars("train/loss")) == 3
    for rollouts in (4, 6):
        train(out="run", resume=True, steps=rollouts * ROLLOUT)
        steps = [event.step // ROLLOUT for event in board.Reload().Scalars("train/loss")]
        assert steps == list(range(1, rollouts + 1))


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_will_do(monkeypatch, capsys, number):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", fail(number))
    quick(out="run", steps=1)
    assert train(out="run", resume=True, steps=2 * ROLLOUT).model.num_timesteps == 2 * ROLLOUT
    assert "cannot be locked" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["config.json", "model.zip", "progress.csv", "start_boards.txt"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_file_with_the_name_of_a_runs_file_is_never_replaced(name, overwrite):
    Path("mine").mkdir()
    Path("mine", name).write_text('{"my": "own"}')
    with pytest.raises(ValueError, match=f"{name} is not a run's file"):
        quick(out="mine", overwrite=overwrite)
    assert contents("mine") == {Path("mine", name): b'{"my": "own"}'}


def test_overwriting_a_run_keeps_the_users_own_test_boards():
    quick(out="run")
    Path("run/test_boards.txt").write_text("1 2 3/0 4 5\n")
    quick(out="run", overwrite=True, test_boards=[[1, 2, 3, 4, 0, 5]])
    assert Path("run/test_boards.txt").read_text() == "1 2 3/0 4 5\n"


def test_ctrl_c_in_the_last_iteration_says_that_the_run_is_finished(capsys):
    with pytest.raises(KeyboardInterrupt):
        quick(out="run", steps=ROLLOUT, callback=At(0, press_ctrl_c))
    assert "Finished in run" in capsys.readouterr().err
