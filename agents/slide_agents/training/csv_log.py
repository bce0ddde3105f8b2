"""`progress.csv`, which loses no row to damage, a lock or a resumed run."""

import contextlib
import csv
import io
import time
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common import logger as sb3
from torch import Tensor

from slide_agents.messages import notice
from slide_agents.training.curve import STEPS, Row
from slide_agents.training.folder import CSV, SPARE_CSV
from slide_env._utils.files import write_atomically

_FOR_TENSORBOARD_ONLY = (sb3.Figure, sb3.HParam, sb3.Image, sb3.Video, Tensor, np.ndarray)


class CsvLog(sb3.KVWriter):
    """Keeps the rows up to `steps`, and drops any later ones. SB3's own empties its file."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._path, self._spare, self._first = folder / CSV, folder / SPARE_CSV, steps
        self._rows: dict[int, Row] = {}
        self._columns: dict[str, None] = {}
        self._is_read = self._is_saved = self._has_complained = False
        self._save()

    @property
    def rows(self) -> list[Row]:
        return [self._rows[step] for step in sorted(self._rows)]

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        values = recorded_for(key_values, key_excluded, "csv")
        row = {k: _cell(v) for k, v in values.items() if not isinstance(v, _FOR_TENSORBOARD_ONLY)}
        if not row:
            return
        row = {STEPS: ""} | row | {STEPS: str(step)}
        # A callback may dump the logger at a step where the run does too.
        is_next = step > max(self._rows, default=step) and row.keys() <= self._columns.keys()
        self._add(step, row)
        self._save(row if is_next and self._is_saved else None)

    def close(self) -> None:
        if not self._is_saved:
            self._save()
        if not self._is_saved:
            with contextlib.suppress(OSError):
                self._read(self._spare)
                write_atomically(self._spare, self._lines(), retry=False)
                notice(f"the rows are in {self._spare}, and resuming moves them into {CSV}")

    def _add(self, step: int, row: Row) -> None:
        self._rows[step] = self._rows.get(step, {}) | row
        self._columns |= dict.fromkeys(row)

    def _save(self, last_row: Row | None = None) -> None:
        try:
            if last_row is not None:
                with self._path.open("ab") as file:
                    file.write(self._lines([last_row]))
                return
            if not self._is_read:
                self._read(self._path)
                self._read(self._spare)
                self._is_read = True
            write_atomically(self._path, self._lines(), retry=False)
            self._spare.unlink(missing_ok=True)
            self._is_saved = True
        except OSError as error:
            if not self._has_complained:
                notice(f"{self._path} is out of date until it can be written: {error}")
            self._is_saved, self._has_complained = False, True

    def _read(self, path: Path) -> None:
        if not path.exists():
            return
        rows: list[dict[Any, Any]] = []
        data, is_damaged = path.read_bytes(), False
        text = data.decode("utf-8-sig", errors="replace")
        try:
            rows.extend(csv.DictReader(io.StringIO(text, newline=None)))
        except csv.Error:
            is_damaged = True
        for row in rows:
            is_whole = None not in row and None not in row.values()
            if is_whole and (step := row.get(STEPS, "")).isdecimal() and len(step) < 20:
                if int(step) <= self._first:
                    self._add(int(step), {key: cell for key, cell in row.items() if cell})
            elif any(row.values()) and (row is not rows[-1] or text.endswith("\n")):
                is_damaged = True  # a last row with no line end was only cut off by a kill
        if is_damaged or (text.strip() and not rows and STEPS not in text):
            copy = path.with_suffix(f".damaged-{int(time.time())}.csv")
            write_atomically(copy, data, retry=False)
            notice(f"{path} was damaged: its readable rows stay, and {copy.name} is as it was")

    def _lines(self, rows: list[Row] | None = None) -> bytes:
        """`rows`, or the whole file."""
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, lineterminator="\n")
        if rows is None and self._columns:
            writer.writeheader()
        writer.writerows(self.rows if rows is None else rows)
        return text.getvalue().encode(errors="replace")


def recorded_for(values: dict[str, Any], excluded: dict[str, Any], output: str) -> dict[str, Any]:
    """What was recorded for this output. An array of one number counts as the number."""
    return {
        key: value.item() if isinstance(value, Tensor | np.ndarray) and not value.ndim else value
        for key, value in values.items()
        if key in excluded and output not in excluded[key] and value is not None
    }


def _cell(value: object) -> str:
    if isinstance(value, Real | np.bool_):
        return str(int(value) if isinstance(value, Integral | np.bool_) else float(value))
    # A spreadsheet would take the text for a formula.
    return f"'{value}" if str(value).startswith(tuple("=+-@\t\r")) else str(value)
