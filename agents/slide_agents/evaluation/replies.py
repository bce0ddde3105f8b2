"""A file that keeps a solver's replies as they come, so that none is paid for twice."""

import json
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from slide_agents._utils.messages import notice
from slide_agents.evaluation.solvers import Reading, read_answer, require_same_goal
from slide_agents.files.outputs import check_outputs
from slide_env import Board, Solution
from slide_env._utils.files import as_path, write_atomically, writing
from slide_env.goals import Goal
from slide_env.notation import one_line

_START = b'{"board": "'  # of each line that we write


class Replies:
    """One JSON object a line. A reply is found by its board, its goal and its player's name."""

    def __init__(self, path: Any, goal: Goal, name: str | None) -> None:
        if not name:
            raise ValueError("replies must come with name=, which says whose replies they are")
        self._path, self._goal, self._lock = as_path(path), goal, threading.Lock()
        self._owner = {"goal": str(goal), "name": str(name)}
        check_outputs({"replies": self._path})
        self._kept: dict[Board, deque[Any]] = defaultdict(deque)
        data = self._path.read_bytes() if self._path.exists() else b""
        lines = data.splitlines()
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    record = json.loads(line.decode("utf-8-sig"))
                    if "name" not in record:  # an earlier release wrote it
                        lines[number - 1] = _line(record := record | {"name": str(name)})
                    self._take(record)
            except (ValueError, KeyError, TypeError) as error:
                where = f"line {number} of {self._path}"
                if line.endswith(b"}") or not _START.startswith(line[: len(_START)]):
                    cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                    raise ValueError(
                        f"replies: {where} is no reply in UTF-8 JSON: {cause}"
                    ) from None
                notice(f"{where} was cut short, so it is skipped")
        if (whole := b"".join(line + b"\n" for line in lines)) != data:
            write_atomically(self._path, whole)

    def ask(self, solver: Callable[[Board], Any], board: Board) -> Any:
        """The next kept reply to this board, or else a new one."""
        with self._lock:
            if self._kept[board]:
                return self._kept[board].popleft()
        answer = solver(board)
        record = {"board": one_line(board), **self._owner, "reply": answer}
        if not isinstance(answer, str | None):  # JSON cannot give it back, so its moves go too
            answer = solution, fault = read_answer(answer)
            require_same_goal(solution, self._goal)
            record |= {"moves": str(solution), "nodes": solution.nodes, "fault": fault}
        with self._lock, writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(_line(record) + b"\n")
        return answer

    def _take(self, record: dict[str, Any]) -> None:
        board, answer = Board.parse(record["board"]), record["reply"]
        if "moves" in record:
            answer = Reading(Solution(record["moves"], nodes=record["nodes"]), record["fault"])
        if all(record[key] == own for key, own in self._owner.items()):
            self._kept[board].append(answer)


def _line(record: dict[str, Any]) -> bytes:
    text = json.dumps(record, ensure_ascii=False, skipkeys=True, default=_described)
    return text.encode(errors="backslashreplace")


def _described(value: object) -> object:
    """An object that JSON lacks. A message keeps its text, which its `repr` may not show."""
    parts = {name: getattr(value, name) for name in ("content", "text") if hasattr(value, name)}
    return {"repr": repr(value), **parts} if parts else repr(value)
