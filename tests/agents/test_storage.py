"""A stored agent that cannot be opened says why."""

import pickle
import re
import shutil

import pytest
import torch
from safetensors.torch import save_file
from tiny import same_weights, weights_of

from slide_agents import load, train
from slide_agents.files import storage


@pytest.fixture
def run(novice_run, tmp_path):
    return shutil.copytree(novice_run, tmp_path / "run")


def test_a_saved_agent_is_the_same_agent_and_loading_unpickles_nothing(run, tmp_path, monkeypatch):
    agent = load(run)
    agent.save(tmp_path / "copy")
    with pytest.raises(ValueError, match="already holds an agent"):
        agent.save(tmp_path / "copy")
    for module, name in [(pickle, "load"), (pickle, "loads"), (torch, "load")]:
        monkeypatch.delattr(module, name)
    assert load(tmp_path / "copy").env_kwargs == agent.env_kwargs
    assert same_weights(weights_of(run), weights_of(tmp_path / "copy"))


@pytest.mark.parametrize("name", [storage.WEIGHTS, storage.CHECKPOINT])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data.replace(b"manhattan", b"misplaced"), "checksum"),
        (lambda data: re.sub(rb'version":"\d', b'version":"9', data), "version 9.*upgrade"),
    ],
)
def test_a_spoiled_file_is_named_with_the_cause_and_left_alone(run, name, spoil, cause):
    spoiled = spoil((run / name).read_bytes())
    (run / name).write_bytes(spoiled)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        load(run) if name == storage.WEIGHTS else train(out=run, resume=True)
    assert (run / name).read_bytes() == spoiled


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "damaged"),
        ("[]", "not written by slide-env"),
        ('{"format_version": 99}', "upgrade"),
        ('{"format_version": 1}', "lacks 'options'"),
        ('{"format_version": 1, "options": {"seed": -1}, "settings": null}', "seed"),
    ],
)
def test_a_spoiled_config_is_named_with_the_cause(run, text, cause):
    (run / "config.json").write_text(text)
    with pytest.raises(ValueError, match=rf"config\.json.*{cause}"):
        train(out=run, resume=True)


def test_weights_that_do_not_fit_their_description_are_refused(run):
    tensors, metadata = storage.read_tensors(run / storage.WEIGHTS)
    metadata["spec"]["width"] *= 2
    storage.write_tensors(run / storage.WEIGHTS, tensors, metadata)
    with pytest.raises(ValueError, match=r"agent\.safetensors.*size mismatch"):
        load(run)


def test_what_is_no_agent_is_refused(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_file({"weight": torch.zeros(1)}, "other.safetensors")
    for name, cause in [
        ("other.safetensors", "not written by slide-env"),
        ("run/model.zip", "pickle"),
        (".", "not a run folder"),
        ("6x6", "3x3, 4x4, 5x5"),
        (None, "agent must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            load(name)
    run.rename("4x4")
    with pytest.raises(ValueError, match=r"\./4x4"):
        load("4x4")
    assert load("./4x4").shape == (3, 3)
