"""Intervals over seeds and for differences, against figures worked by hand, and the curves."""

import json

import numpy as np
import pytest

from slide_agents import compare, evaluate
from slide_agents.evaluation.intervals import t_interval

BOARDS = ["1 2/0 3"] * 5


def scripted(*replies):
    answers = iter(replies)
    return evaluate(solver=lambda board: next(answers), boards=BOARDS)


def test_the_interval_over_seeds():
    seeds = [scripted(*["L" + "RL" * extra] * 5) for extra in (4, 5, 6)]
    comparison = compare({"ours": seeds, "lone": seeds[0]})
    ours, lone = json.loads(json.dumps(comparison.summary(), allow_nan=False))["groups"]
    half = 4.3027 * 2 / 3**0.5  # t for 2 degrees of freedom, and the std of 9, 11 and 13
    assert ours["mean_length"]["interval"] == pytest.approx([11 - half, 11 + half], abs=1e-3)
    assert (ours["solve_rate"]["interval"], lone["solve_rate"]["interval"]) == ([1, 1], None)
    [line] = [line for line in str(comparison).splitlines() if "ours: 95% over seeds" in line]
    assert "6.03-15.97" in line
    assert t_interval([0.9, 1.0], (0, 1))[1] == 1


def test_the_difference_is_paired_by_board():
    short = scripted("L", "LRLRLRLRL", "L", "LRLRL", "L")
    long = scripted("LRL", "LRLRLRLRLRL", "LRLRL", "LRLRLRLRL", None)
    comparison = compare({"short": short, "long": long})
    half = 3.1824 * (4 / 3) ** 0.5 / 2  # the gaps are 2, 2, 4 and 4
    wins = 2.4469 * np.std([0, 0, 0, 0, -1, -1, 1], ddof=1) / 7**0.5
    assert comparison.summary()["differences"] == [
        {
            "agent": "long",
            "minus": "short",
            "solve_rate": -0.2,
            "solve_rate_interval": pytest.approx([-1 / 7 - wins, -1 / 7 + wins], abs=1e-3),
            "solved_by_both": 4,
            "mean_length": 3,
            "mean_length_interval": pytest.approx([3 - half, 3 + half], abs=1e-3),
        }
    ]
    assert "+1.16 to +4.84" in str(comparison)
    assert comparison.difference("short", "long")["mean_length"] == -3
    low, high = comparison.difference("short", "short")["solve_rate_interval"]
    assert low < 0 < high
    with pytest.raises(ValueError, match="one of 'short', 'long'"):
        comparison.difference("short", "nobody")


def test_a_difference_with_no_board_solved_by_both():
    pair = compare({"a": scripted(*[None] * 5), "b": "optimal"}).difference("b", "a")
    assert (pair["solve_rate"], pair["mean_length"], pair["mean_length_interval"]) == (
        1,
        None,
        None,
    )
