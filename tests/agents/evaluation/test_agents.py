"""Trained agents, alone and compared."""

import csv
import json
import statistics

import pytest

from slide_agents import compare, evaluate, load, train
from slide_agents.cli import main
from slide_agents.evaluation import standard_boards
from slide_env import solve

BOARDS = standard_boards((2, 3))[:30]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two seeds of one experiment, and one of another. They have barely begun to learn."""
    folder = tmp_path_factory.mktemp("runs")
    tiny = {"size": (2, 3), "steps": 256, "n_envs": 16, "n_steps": 16, "width": 16, "quiet": True}
    plans = {"seed-10": {"seed": 10}, "seed-11": {"seed": 11}, "other": {"reward": "sparse"}}
    for name, options in plans.items():
        train(out=folder / name, device="cpu", **tiny, **options)
    return [str(folder / name) for name in plans]


@pytest.mark.parametrize("beam_width", [1, 8])
def test_rows_are_the_agents_own_solutions(runs, beam_width):
    agent = load(runs[0])
    report = evaluate(agent, BOARDS[:10], beam_width)
    for row in report.rows:
        solution = agent.solve(row.board, beam_width)
        assert (row.solved, row.moves) == (solution.solved, str(solution))
    assert report.summary() == evaluate(runs[0], BOARDS[:10], beam_width).summary()


def test_an_agents_heuristic_brings_its_size_and_goal(runs):
    agent = load(runs[0]).for_goal("blank-first")
    searched = evaluate(heuristic=agent.heuristic, beam_width=4, distance=(1, 5))
    assert searched.summary()["goal"] == "blank-first"
    assert searched.rows == evaluate(agent, beam_width=4, distance=(1, 5)).rows


def test_solutions_for_another_goal_are_refused_and_not_scored_as_failures():
    agent, boards = load("3x3"), standard_boards(3, goal="blank-first")[:5]
    for given in (
        {"solver": lambda board: agent.for_goal("blank-first").solve(board)},
        {"solver": solve, "goal": "blank-first"},
    ):
        with pytest.raises(ValueError, match="returned a solution for the goal"):
            evaluate(boards=boards, **given)


def test_an_agents_solve_method_brings_its_size_and_goal(runs):
    agent = load(runs[0]).for_goal("blank-first")
    assert evaluate(solver=agent.solve).summary() == evaluate(agent).summary()


def test_an_agent_brings_its_size_and_env(runs):
    assert evaluate(runs[0], "all").summary()["boards"] == 359
    with pytest.raises(ValueError, match="plays 2x3 and the size given is 3x3"):
        evaluate(runs[0], size=3)
    with pytest.raises(ValueError, match="an agent has its own"):
        evaluate(runs[0], env_kwargs={"mask_undo": False})


def test_seeds_are_grouped(runs, tmp_path):
    comparison = compare([runs[0], "manhattan", runs[2], runs[1]])
    summary = comparison.summary()
    seeds = runs[0].removesuffix("10") + "*"
    assert [(group["group"], group["runs"]) for group in summary["groups"]] == [
        (seeds, 2),
        ("manhattan", 1),
        (runs[2], 1),
    ]
    rates = [evaluate(run).summary()["solve_rate"] for run in runs[:2]]
    assert rates[0] != rates[1]
    spread = {"mean": statistics.fmean(rates), "std": statistics.stdev(rates)}
    assert summary["groups"][0]["solve_rate"].items() >= spread.items()
    assert summary["groups"][1]["solve_rate"]["std"] is None
    assert f"{seeds}: mean of 2" in str(comparison)
    assert runs[1] in str(comparison)

    comparison.write_csv(tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(newline="", encoding="utf-8") as file:
        agents = [row["agent"] for row in csv.DictReader(file)]
    assert agents[::359] == [*runs[:2], "manhattan", runs[2]]
    assert len(comparison.plot().axes[0].lines) == 3


def test_reports_can_be_compared_under_names():
    lucky = [evaluate("random", BOARDS, seed=seed) for seed in range(3)]
    lost = evaluate(solver=lambda board: None, boards=BOARDS)
    comparison = compare({"[luck]": lucky, "best": "optimal", "mixed": ["optimal", lost]})
    names = [report.name for report in comparison.reports]
    assert names == ["[luck] #1", "[luck] #2", "[luck] #3", "best", "mixed #1", "mixed #2"]
    assert "[luck] #2" in str(comparison)
    mixed = comparison.summary()["groups"][2]
    assert (mixed["solve_rate"]["mean"], mixed["ratio"]["mean"]) == (0.5, None)
    assert list(compare(["random", "random"], BOARDS).groups) == ["random", "random (2)"]


def test_comparing_needs_the_same_boards():
    with pytest.raises(ValueError, match="on other boards"):
        compare([evaluate("random", BOARDS), evaluate("random", BOARDS[::-1])])
    for agents in ([], {"none": []}, "random"):
        with pytest.raises(ValueError, match="agents must be"):
            compare(agents)


def test_the_commands_take_a_run(runs, capsys, tmp_path):
    assert main(["evaluate", runs[0], "optimal", "--beam-width", "2", "--json"]) == 0
    agents = json.loads(capsys.readouterr().out)["agents"]
    assert [(one["beam_width"], one["size"]) for one in agents] == [(2, "2x3"), (1, "2x3")]

    path = tmp_path / "boards.txt"
    path.write_text("\n".join(" ".join(map(str, board.tiles)) for board in BOARDS))
    assert main(["solve", str(path), "--agent", runs[0], "--json"]) == 1
    answers = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    for answer, row in zip(answers, evaluate(runs[0], BOARDS).rows, strict=True):
        assert answer["moves"] == (row.moves if row.solved else None)
        assert row.solved or ("loop" in answer["reason"]) == row.looped
    # So wide a beam holds every board of the size.
    assert main(["solve", str(path), "--agent", runs[0], "--beam-width", "360"]) == 0
    assert main(["solve", "1 2/0 3", "--agent", runs[0]]) == 2
    assert "the board is 2x2, not 2x3" in capsys.readouterr().err
