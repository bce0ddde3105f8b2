"""The request behind a folder of seeds, and the processes that train them."""

import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from tiny import ROLLOUT, TINY_FLAGS, quick, same_weights, settings_in, weights_of

from slide_agents import compare
from slide_agents._utils import devices
from slide_agents.cli import main, seeds
from slide_agents.files import storage
from slide_agents.runs.launch import launch

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
TRAIN = ["train", *TINY_FLAGS, "--steps", str(2 * ROLLOUT), "--out", "a"]
RESUME = ["train", "--out", "a", "--resume"]
FORMAT_5 = Path(__file__).parents[2] / "compatibility" / "stored" / "format5"


@pytest.fixture
def failing(monkeypatch):
    """Seeds train in this process, one by one. Those that a test adds to this set fail at once."""
    names = set()

    def call(command, **unused):
        words = command[command.index("train") :]
        return 1 if Path(words[words.index("--out") + 1]).name in names else main(words)

    monkeypatch.setattr(seeds, "CORES", 1)
    monkeypatch.setattr(seeds.subprocess, "call", call)
    monkeypatch.setattr("slide_agents.cli.train.launch", lambda given: (launch(given)[0], None))
    return names


def write_reward(value):
    Path("mine.py").write_text(f"def reward(before, after):\n    return after[:, 0] * {value}\n")
    sys.modules.pop("mine", None)


def steps_of(folder):
    return storage.read_metadata(storage.locate(folder))["steps"]


@pytest.mark.parametrize("change", [{}, {"steps": ROLLOUT}, {"learning_rate": 0.02}])
def test_resume_finishes_a_stopped_overwrite(change, failing, capsys):
    own = ["--reward", "mine:reward"]
    write_reward("1.0")
    assert main([*TRAIN, *own, "--seeds", "0-1"]) == 0
    old = weights_of("a/seed-1")

    write_reward("-1.0")
    failing.add("seed-1")
    flags = [f"--{name}={value}" for name, value in change.items()]
    assert main([*TRAIN, *own, *flags, "--seeds", "0-1", "--overwrite"]) == 2
    assert "the old one is kept in" in capsys.readouterr().err
    assert len(compare("a").reports) == 1
    assert same_weights(weights_of("a/request/replaced-001/seed-1"), old)

    failing.clear()
    assert main([*RESUME, *own]) == 0
    quick(out="alone", seed=1, reward="mine:reward", **{"steps": 2 * ROLLOUT} | change)
    assert same_weights(weights_of("a/seed-1"), weights_of("alone"))
    assert not same_weights(weights_of("a/seed-1"), old)


def test_an_overwrite_that_could_not_move_every_old_seed_is_finished_too(failing):
    assert main([*TRAIN, "--seeds", "0-1"]) == 0
    with FileLock("a/seed-1/.lock"):
        assert main([*TRAIN, "--seeds", "0-1", "--overwrite", "--reward", "step"]) == 2
    assert main(RESUME) == 0
    assert [settings_in(f"a/seed-{seed}")["reward"] for seed in (0, 1)] == ["step"] * 2
    failing.update(["seed-0", "seed-1"])
    assert main(RESUME) == 0


def test_an_overwrite_can_start_from_a_seed_that_it_replaces(failing):
    assert main([*TRAIN, "--seeds", "0"]) == 0
    Path("a/seed-0/notes.txt").touch()
    old = weights_of("a/seed-0")
    assert main([*TRAIN, "--seeds", "0-1", "--overwrite", "--from", "a/seed-0"]) == 0
    assert same_weights(weights_of(Path("a/seed-1", settings_in("a/seed-1")["from_"])), old)
    assert Path("a/seed-0/notes.txt").exists()
    assert not list(Path().rglob("replaced-*"))


def test_the_request_keeps_its_inputs_its_seeds_and_its_latest_budget(failing):
    Path("boards.txt").write_text("1 2 3/4 0 5\n")
    failing.update(["seed-0", "seed-1", "seed-2"])
    assert main([*TRAIN, "--seeds", "0-1", "--start-boards", "boards.txt"]) == 2
    assert main([*RESUME, "--seeds", "2", "--steps", str(3 * ROLLOUT)]) == 2
    Path("boards.txt").unlink()
    shutil.rmtree("a/seed-1")
    Path("a/seed-2/events.out.tfevents.1.slide").touch()  # as a killed start leaves it
    Path("a").rename("moved")
    failing.clear()
    assert main(["train", "--out", "moved", "--resume"]) == 0
    assert [steps_of(f"moved/seed-{seed}") for seed in range(3)] == [3 * ROLLOUT] * 3
    assert "1 2 3/4 0 5" in Path("moved/seed-1/start_boards.txt").read_text()


def test_a_seed_that_differs_from_the_request_is_refused_by_name(failing, capsys):
    assert main([*TRAIN, "--seeds", "0-1"]) == 0
    quick(out="a/seed-1", overwrite=True, seed=1, steps=2 * ROLLOUT, learning_rate=0.5)
    assert main(RESUME) == 2
    assert "seed-1 cannot be used: this run has --learning-rate 0.5" in capsys.readouterr().err


def test_seeds_of_format_5_follow_the_one_that_was_extended(failing):
    first = settings_in(FORMAT_5 / "stopped")
    stopped = shutil.copytree(FORMAT_5 / "stopped", f"a/seed-{first['seed']}")
    quick_seed = ["--config", stopped, "--seed", "70", "--out", "a/seed-70"]
    assert main(["train", *quick_seed, "--steps", str(2 * first["steps"])]) == 0
    Path("a/seed-71").mkdir()
    assert main(RESUME) == 0
    assert [steps_of(seed) for seed in Path("a").glob("seed-*")] == [2 * first["steps"]] * 3
    assert [group["runs"] for group in compare("a").summary()["groups"]] == [3]


@pytest.mark.parametrize(
    ("flags", "places"),
    [("--size 4", 2), ("--size 4 --device cuda:1", 1), ("--size 3", 6), ("--device cuda", 2)],
)
def test_a_card_trains_one_seed_at_a_time(flags, places, monkeypatch, capsys):
    together, used = threading.Barrier(places, timeout=60), []

    def call(command, env, **unused):
        used.append(int(env["LOCAL_RANK"]))
        together.wait()
        return 1

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "_why_unusable", lambda index: None)
    monkeypatch.setattr(seeds, "CORES", 16)
    monkeypatch.setattr(seeds.subprocess, "call", call)
    assert main(["train", "--seeds", "0-5", *flags.split()]) == 2
    assert f"6 to go, {places} at a time" in capsys.readouterr().err
    rounds = [sorted(used[start : start + places]) for start in range(0, 6, places)]
    assert rounds == [list(range(places))] * (6 // places)


@pytest.mark.parametrize("how", ["kill", pytest.param("interrupt", marks=pytest.mark.slow)])
def test_a_seed_saves_and_stops_however_its_parent_ends(how):
    # As on Windows, `terminate` gives no time to save, and only the parent is interrupted.
    script = """
import signal, subprocess, sys, threading
from slide_agents.cli import main
subprocess.Popen.terminate = subprocess.Popen.kill
threading.Thread(target=lambda: (input(), signal.raise_signal(signal.SIGINT)), daemon=True).start()
sys.exit(main())
"""
    command = [sys.executable, "-c", script, *TRAIN, "--steps", "1e6", "--seeds", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        while not Path("a/seed-0/checkpoint.safetensors").exists():
            assert parent.poll() is None
            time.sleep(0.02)
        if how == "kill":
            parent.kill()
        else:
            assert b"train --out a --resume" in parent.communicate(b"\n")[1]
    with FileLock("a/seed-0/.lock", timeout=60 if how == "kill" else 0):
        assert Path("a/seed-0/agent.safetensors").exists()
        assert steps_of("a/seed-0") < 1e6
