import subprocess
import sys

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
from reference import ROOT
from tiny import ROLLOUT, TINY

from slide_agents import export_onnx, load, train
from slide_agents.cli import main


@pytest.mark.parametrize(
    "options",
    [
        {"size": 3, "mirror": True, "network": "mlp"},
        {"observation": "pixels", "masks": False, "gamma": 0.9},
        {"recipe": "spgym"},
        {"size": 3, "algo": "vi", "goal": "spiral"},
        {"size": "2x7", "network": "local"},
        {"size": "3x6", "goal": "blank-first"},
    ],
)
def test_onnxruntime_makes_the_same_moves(tmp_path, capsys, options):
    name, path = str(tmp_path / "run"), tmp_path / "agent.onnx"
    train(**TINY | options, steps=2 * ROLLOUT, out=name)
    assert main(["export", name, str(path)]) == 0
    assert_same_answers(load(name), path)
    assert main(["export", name, str(path)]) == 2
    assert "--overwrite" in capsys.readouterr().err


def assert_same_answers(agent, path):
    assert str(ROOT).encode() not in path.read_bytes()
    session = onnxruntime.InferenceSession(path)
    for count in (1, 200):
        boards = gym.make_vec("SlidePuzzle-v0", count, size=agent.shape, scramble_depth="uniform")
        inputs = {"boards": boards.reset(seed=0)[0], "masks": boards.action_masks()}
        if (observation := agent.env_kwargs["observation"]) != "tiles":
            seen = gym.make_vec("SlidePuzzle-v0", count, **agent.env_kwargs)
            name = "views" if observation == "view" else observation
            inputs[name] = seen.reset(options={"board": inputs["boards"]})[0]
        chances, to_go = session.run(["probabilities", "value"], inputs)
        expected = agent.policy_value(inputs["boards"])
        assert (chances.argmax(axis=1) == expected[0].argmax(axis=1)).all()
        np.testing.assert_allclose(chances, expected[0], atol=1e-3)
        np.testing.assert_allclose(to_go, expected[1], atol=1e-2)


def test_the_manuals_example_runs_without_torch(tmp_path):
    section = (ROOT / "docs" / "sharing.md").read_text("utf-8").split("\n## Export to ONNX\n")[1]
    code = section.split("```python\n")[1].split("```")[0]
    export_onnx(load("3x3"), str(tmp_path / "agent.onnx"))
    assert_same_answers(load("3x3"), tmp_path / "agent.onnx")
    no_torch = "import sys; sys.modules['torch'] = None\n"
    assert (
        subprocess.check_output([sys.executable, "-c", no_torch + code], cwd=tmp_path)[:1] == b"U"
    )
