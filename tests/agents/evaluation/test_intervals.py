"""Intervals over seeds and for differences, against figures worked by hand."""

import json

import numpy as np
import pytest
from scipy import stats

from slide_agents import compare, evaluate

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
    [group] = compare({"ours": [seeds[0], scripted(*"LLLLR")]}).summary()["groups"]
    assert group["solve_rate"]["interval"] == [0, 1]


def seed(solved, extra):
    return scripted(*["L" + "RL" * extra] * solved, *[None] * (5 - solved))


def test_the_difference_between_groups_of_runs_is_over_seeds():
    a = [seed(5, 1), seed(4, 2), seed(5, 6), seed(4, 3)]
    b = [seed(3, 0), seed(4, 1), seed(2, 1)]
    comparison = compare({"b": b, "a": a, "lone": a[0]})
    found = comparison.difference("a", "b")
    for key, ours, theirs in [
        ("solve_rate", [1, 0.8, 1, 0.8], [0.6, 0.8, 0.4]),
        ("mean_length", [3, 5, 13, 7], [1, 3, 3]),
    ]:
        welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
        assert found[key] == pytest.approx(np.mean(ours) - np.mean(theirs))
        assert found[f"{key}_interval"] == pytest.approx(list(welch))
    assert (found["intervals_over"], found["solved_by_both"]) == ("seeds", 2)
    last_cells = [line.split("|")[-2].strip() for line in str(comparison).splitlines()[-4:]]
    assert (last_cells[0], last_cells[2:]) == ("intervals over", ["seeds", "boards"])


def test_seeds_that_all_agree_have_an_interval_of_no_width():
    found = compare({"a": [seed(5, 1)] * 2, "b": [seed(5, 0)] * 2}).difference("a", "b")
    assert (found["solve_rate_interval"], found["mean_length_interval"]) == ([0, 0], [2, 2])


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
            "intervals_over": "boards",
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
