"""The last report of a `RunLog`, as its folder keeps it. There are no weights to play again."""

from dataclasses import asdict
from typing import Any

from slide_agents.evaluation.report import Report
from slide_agents.files import storage
from slide_agents.protocol.boards import BoardSet
from slide_agents.runs.record import Run

_PLAIN = ("player_notes", "is_solver", "seconds", "shallow", "max_distance")
_RESULTS = ("solved", "looped", "length", "nodes", "moves", "reason")


def record_of(report: Report) -> dict[str, Any]:
    boards = report.board_set
    return {name: getattr(report, name) for name in _PLAIN} | {
        "size": boards.goal.shape,
        "goal": str(boards.goal),
        "source": boards.name,
        "conditions": asdict(report.conditions),
        "ids": boards.ids and list(boards.ids),
        "board_notes": boards.notes,
        "tiles": boards.tiles.tolist(),
        "optimal": boards.optimal.tolist(),
        "results": {name: report.results[name].tolist() for name in _RESULTS},
    }


def report_or_itself(agent: Any) -> Any:
    """The kept report, if `agent` names the folder of a `RunLog`."""
    run = Run.find(agent)
    if run is None or not run.is_logged:
        return agent
    path = run.folder / storage.RUN_LOG
    kept = storage.read_config(path)["report"]
    if run.conditions is None:
        raise ValueError(f"{agent} has no score yet: its RunLog has run no test")
    with storage.errors_naming(path):
        plain = {name: kept[name] for name in _PLAIN if name in kept}
        report = Report(str(agent), BoardSet.stored(kept), run.conditions, run=run, **plain)
        report.results["played"] = True
        for name in _RESULTS:
            report.results[name] = kept["results"][name]
    report.player_notes.append(f"The score is that of the run's last test, at {run.steps:,} steps.")
    return report
