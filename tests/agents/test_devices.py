"""Choosing a device, with stand-ins for the cards."""

import pytest
import torch

from slide_agents import TrainConfig, devices
from slide_agents.training.distributed import training_device


@pytest.fixture
def two_cards(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this torch can use its GPU")
def test_a_card_that_torch_cannot_use_means_the_cpu_unless_it_was_asked_for(two_cards, capsys):
    assert training_device(TrainConfig()) == torch.device("cpu")
    [line] = capsys.readouterr().err.splitlines()
    assert "using the CPU, since this torch cannot use the GPU: " in line
    with pytest.raises(ValueError, match="'cuda' cannot be used by this torch"):
        training_device(TrainConfig(device="cuda"))


def test_each_process_gets_a_card_of_its_own(two_cards, monkeypatch):
    def card(device, rank, processes=2):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
        return training_device(TrainConfig(device=device)).index

    monkeypatch.setattr(devices, "_why_unusable", lambda device: None)
    for device in ("auto", "cuda", "cuda:0", "cuda:{}"):
        assert [card(device.format(rank), rank) for rank in (0, 1)] == [0, 1]
    assert card("cuda:1", 0, processes=1) == 1
    with pytest.raises(ValueError, match="every process on one GPU"):
        card("cuda:1", 0)
    with pytest.raises(ValueError, match="more processes than GPUs"):
        card("cuda", 2, processes=3)
    assert training_device(TrainConfig(size=2)).type == "cpu"
