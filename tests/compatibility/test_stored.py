"""What users stored with a release opens, resumes and plays as it did. `record.py` wrote it."""

import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from compatibility.record import play
from sb3_contrib import MaskablePPO
from tiny import log_of

from slide_agents import RunLog, evaluate, load, train
from slide_agents.cli import main
from slide_agents.files import storage
from slide_agents.files.formats import FORMAT_VERSION
from slide_env import Board, solve

STORED = Path(__file__).parent / "stored"
RUNS = sorted(str(path.parent.relative_to(STORED)) for path in STORED.rglob("answers.json"))
RECORDS = sorted(path.parent.name for path in STORED.glob("*/values.pickle"))


def copy_of(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "run")


def json_of(path):
    return json.loads(path.read_text())


def assert_answers(agent, folder, within=1e-4):
    recorded = json_of(folder / "answers.json")
    probs, to_go = agent.policy_value(recorded["boards"])
    np.testing.assert_allclose(probs, recorded["probabilities"], atol=within)
    np.testing.assert_allclose(to_go, recorded["moves_to_go"], atol=10 * within)


def model_inside(path):
    """The pickled agent's model, as if it had been pickled alone. Later agents hold none."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slide_agents.agent.Agent.__setstate__", lambda a, old: vars(a).update(old))
        state = vars(pickle.loads(path.read_bytes())["agent"])
    return state.get("model")


def begins_with(log, rows):
    """The log may have gained columns."""
    return all(old.items() <= new.items() for old, new in zip(rows, log[: len(rows)], strict=True))


def test_every_format_has_a_stored_run():
    versions = {json_of(STORED / name / "config.json")["format_version"] for name in RUNS}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_answers_as_it_did(name):
    assert_answers(load(STORED / name), STORED / name)


@pytest.mark.parametrize("name", [name for name in RUNS if not re.search("pixels|vi|mix", name)])
def test_its_zip_makes_the_same_moves_and_it_can_be_extended(name, tmp_path):
    folder = copy_of(name, tmp_path)
    recorded, model = json_of(folder / "answers.json"), MaskablePPO.load(folder / "model.zip")
    for tiles, probs in zip(recorded["boards"], recorded["probabilities"], strict=True):
        masks = np.array([move in Board(tiles).valid_moves() for move in range(4)])
        assert model.predict(tiles, None, None, True, masks)[0] == np.argmax(probs)

    rows, before = log_of(folder), json_of(folder / "config.json")["settings"]
    steps = 2 * before["steps"]
    assert train(out=folder, resume=True, steps=steps).model.num_timesteps == steps
    assert begins_with(log_of(folder), rows)
    expected = {"fold": False, "barrier_coef": 0} | before | {"steps": steps}
    after = json_of(folder / "config.json")["settings"]
    assert {key: after[key] for key in expected} == expected


@pytest.mark.parametrize("name", [name for name in RUNS if "vi" in name])
def test_value_iteration_can_be_extended(name, tmp_path):
    rows = log_of(folder := copy_of(name, tmp_path))
    train(out=folder, resume=True, steps=2 * int(rows[-1]["time/total_timesteps"]))
    assert begins_with(log_of(folder), rows)
    # Where episodes end early, a rollout has fewer steps.
    assert len(log_of(folder)) - 2 * len(rows) in ((-1, 0, 1) if "sizes" in name else (0,))


@pytest.mark.parametrize("name", [name for name in RUNS if "mix" in name])
def test_a_mix_on_the_view_can_be_extended(name, tmp_path):
    rows = log_of(folder := copy_of(name, tmp_path))
    train(out=folder, resume=True, steps=2 * int(rows[-1]["time/total_timesteps"]))
    assert begins_with(log_of(folder), rows)
    assert len(log_of(folder)) == 2 * len(rows)


@pytest.mark.parametrize("name", sorted(path.parent.name for path in STORED.glob("*/seeds")))
def test_a_folder_of_seeds_goes_on_from_its_request(name, tmp_path):
    folder = copy_of(f"{name}/seeds", tmp_path)
    shutil.rmtree(folder / "seed-1")
    assert main(["train", "--seeds", "0-1", "--out", str(folder), "--resume", "--quiet"]) == 0
    assert [load(folder / f"seed-{seed}").steps for seed in (0, 1)] == [768, 768]


def test_a_mix_of_format_5_keeps_its_episodes_and_its_way_of_playing(tmp_path):
    folder = copy_of("format5/vi-sizes", tmp_path)
    tensors = storage.read_tensors(folder / storage.CHECKPOINT)[0]
    assert [tensors[f"members.boards.{part}.records"].shape for part in (0, 1)] == [(1, 2, 8)] * 2
    settings = storage.read_settings(folder)
    assert (settings["easy_share"], settings["patience"]) == (0.75, 64)


@pytest.mark.parametrize("record", RECORDS)
def test_a_stopped_run_ends_where_its_release_would_have(record, tmp_path):
    # Another processor rounds in its own way. The stopped agent is far further off than that.
    within, finished = 2e-3, STORED / record / "finished"
    folder = copy_of(f"{record}/stopped", tmp_path)
    with pytest.raises(AssertionError):
        assert_answers(load(folder), finished, 20 * within)
    assert_answers(train(out=folder, resume=True), finished, within)


@pytest.mark.parametrize("record", RECORDS)
def test_pickles_go_on_as_they_did(record):
    values = pickle.loads((STORED / record / "values.pickle").read_bytes())
    for name, steps in json_of(STORED / record / "played.json").items():
        assert play(values[name]) == steps, name
    assert values["single"].render().split() == str(values["single"].unwrapped.board).split()
    assert values["solution"] == solve(values["board"])
    assert values["solution"].lower_bound == len(values["solution"].moves)
    recorded = json_of(STORED / record / "finished" / "answers.json")
    probs = np.array(recorded["probabilities"])
    models = [values["agent"].model, model_inside(STORED / record / "values.pickle")]
    for model in filter(None, models):
        moves = model.predict(np.array(recorded["boards"]), None, None, True, probs > 0)[0]
        assert (moves == probs.argmax(axis=1)).all()
    assert_answers(values["agent"], STORED / record / "finished")


def test_an_overwrite_that_was_killed_still_opens_and_resumes_as_the_older_run(tmp_path):
    folder = copy_of("format4/vi", tmp_path)  # it stands for the new run, which had barely begun
    (folder / "agent.safetensors").unlink()
    shutil.copytree(STORED / "format4" / "stopped", folder / ".replaced")
    assert_answers(load(folder), STORED / "format4" / "stopped")
    assert_answers(train(out=folder, resume=True), STORED / "format4" / "finished", 2e-3)
    assert not list(folder.glob(".replaced*"))


def test_an_older_runs_log_loses_nothing(tmp_path):
    folder = copy_of("format4/finished", tmp_path)
    rows, lines = log_of(folder), (folder / "progress.csv").read_text().splitlines(keepends=True)
    damaged = "".join([*lines[:3], "no;row\n"])
    (folder / "progress.csv").write_text(damaged)
    (folder / "progress.unsaved.csv").write_text("".join([lines[0], *lines[3:]]))  # it was locked
    train(out=folder, resume=True)
    assert log_of(folder) == rows
    assert (folder / "progress.old.csv").read_text() == damaged


@pytest.mark.parametrize("name", sorted(path.parent.name for path in STORED.glob("*/logged")))
def test_a_run_log_gives_its_score_and_goes_on(name, tmp_path):
    folder = shutil.copytree(STORED / name / "logged", tmp_path / "run")
    kept = evaluate(folder)
    log = RunLog(folder, {"size": 2, "mask_undo": True}, {"algo": "own"}, resume=True)
    assert log.test(200, policy=lambda tiles, masks: masks.argmax(axis=1)).rows == kept.rows
    assert [row["loss"] for row in log_of(folder)] == ["0.5", ""]
