"""The example programs stay short, and they learn."""

import re
import runpy
import sys

import pytest
import torch
from reference import ROOT

from slide_agents import evaluate

EXAMPLES = ROOT / "agents" / "examples"
LINE_LIMITS = {"ppo_sb3.py": 60, "ppo_from_scratch.py": 170, "dqn.py": 110}
pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def printed_score(output):
    """The last table in the output, as a dict from heading to cell."""
    rows = [line for line in output.splitlines() if line.startswith("|")]
    headings, _, cells = (line.strip("|").split("|") for line in rows[-3:])
    return {heading.strip(): cell.strip() for heading, cell in zip(headings, cells, strict=True)}


@pytest.mark.parametrize(("name", "limit"), LINE_LIMITS.items())
def test_an_example_is_short(name, limit):
    assert len((EXAMPLES / name).read_text("utf-8").splitlines()) <= limit


@pytest.mark.parametrize(
    ("name", "steps", "envs", "max_ratio"),
    [
        ("ppo_sb3.py", "120000", "256", 1.7),
        ("ppo_from_scratch.py", "100000", "256", 1.3),
        ("dqn.py", "50000", "64", 1.3),
    ],
)
def test_an_example_learns_2x3(name, steps, envs, max_ratio, monkeypatch, capsys):
    options = ["--size", "2", "3", "--steps", steps, "--num-envs", envs, "--seed", "0"]
    monkeypatch.setattr(sys, "argv", [name, *options])
    # A new process would spend longer on importing torch than on training.
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    score = printed_score(capsys.readouterr().out)
    assert score["boards"] == "359"
    # An untrained network solves about a tenth of them, and the Manhattan baseline 53%.
    assert float(score["solved"].rstrip("%")) >= 90
    assert float(score["ratio"]) <= max_ratio
    assert evaluate("runs/001").summary()["ratio"] == pytest.approx(float(score["ratio"]), abs=1e-4)


def test_on_the_view_stock_sb3_also_plays_a_larger_size(monkeypatch, capsys):
    options = ["--view", "--size", "3", "3", "--steps", "960", "--num-envs", "60"]
    monkeypatch.setattr(sys, "argv", ["ppo_sb3.py", *options])
    runpy.run_path(str(EXAMPLES / "ppo_sb3.py"), run_name="__main__")

    assert re.findall(r"boards of size (\dx\d)", capsys.readouterr().out) == ["4x4", "3x3"]


@pytest.mark.parametrize("name", LINE_LIMITS)
def test_an_example_prints_a_solve_rate_that_its_final_score_bears_out(name, monkeypatch, capsys):
    # The weights stay as they are, so every true solve rate is the final one. Counting the
    # episodes that have ended so far would give nearly 100%, since no failure has ended yet.
    monkeypatch.setattr(torch.optim.Adam, "step", lambda self: None)
    options = ["--size", "2", "3", "--steps", "4096", "--num-envs", "256"]
    monkeypatch.setattr(sys, "argv", [name, *options])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    output = capsys.readouterr().out
    final = float(printed_score(output)["solved"].rstrip("%"))
    rates = [float(rate) for rate in re.findall(r"([\d.]+)% (?:of .* )?solved", output)]
    assert rates
    assert rates == pytest.approx([final] * len(rates), abs=0.1)
    assert "success_rate" not in output


def test_gae_bootstraps_from_the_last_value_and_stops_at_an_episodes_end():
    gae = runpy.run_path(str(EXAMPLES / "ppo_from_scratch.py"))["gae"]
    # Two envs with the same rewards and values. The second one's episode ends on its first step.
    rewards = torch.tensor([[1.0, 1.0], [2.0, 2.0]])
    values = torch.tensor([[2.0, 2.0], [4.0, 4.0], [12.0, 12.0]])
    dones = torch.tensor([[False, True], [False, False]])

    last = 2 + 0.5 * 12 - 4
    first = (1 + 0.5 * 4 - 2) + 0.5 * 0.25 * last
    advantages = gae(rewards, values, dones, gamma=0.5, lam=0.25)
    assert advantages.tolist() == [[first, 1 - 2], [last, last]]
