"""Choosing a device, and keeping an agent on one. torch's `meta` device stands in for a GPU."""

import os

import numpy as np
import onnxruntime
import pytest
import torch
from own_code import Mlp
from sb3_contrib import MaskablePPO
from tiny import quick

from slide_agents import Agent, TrainConfig, export_onnx, load
from slide_agents._utils import cuda, devices
from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.training.distributed import training_device

needs_the_cpu_build = pytest.mark.skipif(bool(torch.version.cuda), reason="this torch has CUDA")


def devices_of(model):
    tensors = [*model.policy.parameters(), *model.policy.buffers()]
    return {model.device.type, *(tensor.device.type for tensor in tensors)}


@needs_the_cpu_build
def test_a_card_that_torch_cannot_use_means_the_cpu_unless_it_was_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert devices_of(load("3x3", "auto").model) == {"cpu"}
    [line] = capsys.readouterr().err.splitlines()
    assert "using the CPU, since this torch cannot use the GPU: " in line
    with pytest.raises(ValueError, match="'cuda' cannot be used by this torch"):
        load("3x3", "cuda")


@needs_the_cpu_build
def test_a_user_with_a_card_and_the_cpu_build_is_told(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    load("3x3", "auto")
    with pytest.raises(ValueError, match="torch sees 0 CUDA GPUs"):
        load("3x3", "cuda")
    (tmp_path / ("nvidia-smi.exe" if os.name == "nt" else "nvidia-smi")).touch(0o755)
    load("3x3", "cpu")
    assert not capsys.readouterr().err
    load("3x3", "auto")
    assert "torch is the CPU build. Install a CUDA build" in capsys.readouterr().err
    with pytest.raises(ValueError, match="torch is the CPU build"):
        load("3x3", "cuda")


def test_an_agent_moves_to_the_device_of_the_model_that_it_is_given(novice_run):
    agent, board = load(novice_run), [1, 2, 3, 4, 0, 6, 7, 5, 8]
    expected, model = agent.policy_value(board), MaskablePPO.load(novice_run / "model.zip")
    model.device = torch.device("meta")
    model.policy.to(model.device)
    agent.model = model
    assert devices_of(agent.model) == devices_of(agent.for_goal("blank-first").model) == {"meta"}
    agent.model = MaskablePPO.load(novice_run / "model.zip", device="cpu")
    assert devices_of(agent.model) == {"cpu"}
    np.testing.assert_equal(agent.policy_value(board), expected)


def test_an_agent_on_another_device_is_exported(novice_run, tmp_path):
    on_cpu = load(novice_run)
    weights = on_cpu.model.policy.features_extractor.network.state_dict()
    elsewhere = ActorCritic(on_cpu.spec).to("meta")
    # Unlike a GPU, `meta` holds no numbers. So these stand in when its weights are copied out.
    elsewhere.network.register_state_dict_post_hook(lambda _, state, *more: state.update(weights))
    export_onnx(Agent(elsewhere, 0), tmp_path / "agent.onnx")
    inputs = {"boards": np.int32([[1, 2, 3, 4, 0, 6, 7, 5, 8]]), "masks": np.ones((1, 4), bool)}
    answers = onnxruntime.InferenceSession(tmp_path / "agent.onnx").run(None, inputs)
    for exported, expected in zip(answers, on_cpu.policy_value(inputs["boards"]), strict=True):
        np.testing.assert_allclose(exported, expected, atol=1e-4)
    assert {weight.device.type for weight in elsewhere.parameters()} == {"meta"}


def test_each_process_gets_a_card_of_its_own(monkeypatch):
    def card(device, rank, processes=2):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
        return training_device(TrainConfig(size=4, device=device)).index

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "_why_unusable", lambda device: None)
    for device in ("auto", "cuda", "cuda:0", "cuda:{}"):
        assert [card(device.format(rank), rank) for rank in (0, 1)] == [0, 1]
    assert card("cuda:1", 0, processes=1) == 1
    with pytest.raises(ValueError, match="every process on one GPU"):
        card("cuda:1", 0)
    with pytest.raises(ValueError, match="more processes than GPUs"):
        card("cuda", 2, processes=3)


@pytest.mark.parametrize(
    ("options", "device"),
    [
        ({}, "cpu"),
        ({"device": "auto", "threads": 4}, "cpu"),
        ({"network": Mlp}, "cpu"),
        ({"recipe": "spgym", "observation": "pixels"}, "cpu"),
        ({"algo": "vi", "size": 4}, "cpu"),
        ({"algo": "vi", "sizes": [4, 5], "device": "auto"}, "cpu"),
        ({"size": 4, "steps": 1000, "network": Mlp}, "cpu"),
        ({"size": 4, "minutes": 0.5, "width": 1024}, "cpu"),
        ({"observation": "pixels"}, "cpu"),
        ({"observation": "pixels", "steps": 1e7}, "cuda"),
        ({"size": 4, "threads": 1}, "cuda"),
        ({"size": 4, "network": Mlp}, "cuda"),
        ({"recipe": "large"}, "cuda"),
        ({"size": 2, "device": "cuda"}, "cuda"),
    ],
)
def test_auto_keeps_short_runs_and_recipes_for_one_core_off_the_card(options, device, monkeypatch):
    tried = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_why_unusable", tried.append)
    assert training_device(TrainConfig(**options)).type == device
    assert bool(tried) == (device == "cuda")


@pytest.mark.parametrize("asked", [None, True])
def test_a_users_network_is_compiled_or_captured_only_on_request(asked, monkeypatch, tmp_path):
    wishes = []
    for name in ("compiled", "graphed"):
        monkeypatch.setattr(cuda, name, lambda f, device, wanted: wishes.append(wanted) or f)
    quick(out=tmp_path, network=Mlp, width=None, hidden=None, compile=asked, steps=1)
    assert set(wishes) == {bool(asked)}
    assert TrainConfig().compile
