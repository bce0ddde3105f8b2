"""A run's CSV and TensorBoard logs, which hold no row twice however often the run is resumed."""

import csv
import io
import time
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from slide_agents import storage
from slide_agents.training.folder import CSV, EVENTS

STEPS = "time/total_timesteps"
Row = dict[str, float]


class RunLog(KVWriter):
    """An output for SB3's logger. It keeps the rows up to `steps` and drops any later ones.

    SB3's own CSV writer empties its file on opening, and its TensorBoard writer works from a
    thread that cannot report a full disk.
    """

    def __init__(self, folder: Path, steps: int) -> None:
        self._csv, self._events = folder / CSV, folder / EVENTS
        self.rows = [row for row in _read(self._csv) if row[STEPS] <= steps]
        self._columns = list(dict.fromkeys(key for row in self.rows for key in row))
        self._rewrite_csv()
        start = Event(wall_time=time.time(), file_version="brain.Event:2")
        storage.replace_file(self._events, _records([start, *map(_event, self.rows)]))

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        row: Row = {STEPS: step}
        for key, value in key_values.items():
            if isinstance(value, Real):
                row[key] = int(value) if isinstance(value, Integral) else float(value)
        # A callback may dump the logger at a step where the trainer does too.
        repeated = bool(self.rows) and self.rows[-1][STEPS] == step
        earlier = self.rows.pop() if repeated else {}
        self.rows.append(earlier | row)
        new_columns = [key for key in row if key not in self._columns]
        self._columns += new_columns
        if new_columns or repeated:
            self._rewrite_csv()
        else:
            _append(self._csv, self._lines([row]))
        news = {key: value for key, value in row.items() if key == STEPS or key not in earlier}
        _append(self._events, _records([_event(news)]))

    def close(self) -> None:
        """No file is held open."""

    def _rewrite_csv(self) -> None:
        header = [{name: name for name in self._columns}] if self._columns else []
        storage.replace_file(self._csv, self._lines([*header, *self.rows]))

    def _lines(self, rows: list[Any]) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, self._columns, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()


def _append(path: Path, data: bytes) -> None:
    with storage.writing(path), path.open("ab") as file:
        file.write(data)


def _read(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with storage.blaming(path):
        # What follows the last line end is a row that was cut off.
        lines = path.read_text("utf-8-sig").split("\n")[:-1]
        return [
            {STEPS: int(row.pop(STEPS))} | {key: _number(text) for key, text in row.items() if text}
            for row in csv.DictReader(lines)
        ]


def _number(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


def _event(row: Row) -> Any:
    event = Event(wall_time=time.time(), step=int(row[STEPS]))
    for key, value in row.items():
        if key != STEPS:
            event.summary.value.add(tag=key, simple_value=value)
    return event


def _records(events: list[Any]) -> bytes:
    data = io.BytesIO()
    for event in events:
        RecordWriter(data).write(event.SerializeToString())
    return data.getvalue()
