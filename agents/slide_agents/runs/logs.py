"""The outputs of a run's logger. None of them ever stops the run, or holds a step twice."""

import contextlib
import csv
import io
import sys
import time
from collections.abc import Iterator
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common import logger as sb3
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from slide_agents.messages import notice
from slide_agents.runs.curve import STEPS, Row, curve_png
from slide_agents.runs.folder import CSV, CURVE, EVENTS, EVENTS_SUFFIX, SPARE_CSV, event_files
from slide_env._utils.files import write_atomically

_FOR_TENSORBOARD_ONLY = (sb3.Figure, sb3.HParam, sb3.Image, sb3.Video, Tensor, np.ndarray)


@contextlib.contextmanager
def run_logger(
    folder: Path, steps: int, title: str, last_depth: int, is_main: bool
) -> Iterator[sb3.Logger]:
    """SB3's logger for a run that is at `steps`. It ends by drawing the learning curve."""
    if not is_main:
        yield sb3.Logger(str(folder), [])
        return
    table, board = CsvLog(folder, steps), TensorBoardLog(folder, steps)
    logger = sb3.Logger(str(folder), [table, board, _Messages()])
    try:
        yield logger
    finally:
        table.close()
        board.close()
    try:
        write_atomically(folder / CURVE, curve_png(table.rows, title, last_depth), retry=False)
    except OSError as error:
        notice(f"there is no new learning curve: {error}")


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
        values = _wanted(key_values, key_excluded, "csv")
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


class TensorBoardLog(sb3.TensorBoardOutputFormat):
    """Each sitting has a file of its own, since an open TensorBoard never reads one again."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._is_closed, self._written, self._unfit = True, (0, set[str]()), set[str]()
        with self._excused():
            # TensorBoard reads the files in the order of their names, which begin with the second.
            for path in event_files(folder):
                if path.name == EVENTS + EVENTS_SUFFIX[1:]:  # the one file of formats 1 and 2
                    path.rename(folder / f"{EVENTS}0{EVENTS_SUFFIX}")
                elif path.name.startswith(f"{EVENTS}{int(time.time())}"):
                    time.sleep(1 - time.time() % 1)
            # The purge hides what an earlier sitting wrote after its last checkpoint.
            self.writer = SummaryWriter(folder, purge_step=steps + 1, filename_suffix=EVENTS_SUFFIX)
            self._is_closed = False

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        seen = self._written[1] if self._written[0] == step else set()
        values = _wanted(key_values, key_excluded, "tensorboard")
        self._written = step, seen | values.keys()
        new = {key: value for key, value in values.items() if key not in seen | self._unfit}
        numbers = {key: value for key, value in new.items() if isinstance(value, Real)}
        for part in [numbers, *({key: new[key]} for key in new if key not in numbers)]:
            try:
                with self._excused():
                    if part and not self._is_closed:
                        super().write(part, dict.fromkeys(part, ()), step)
            except Exception as error:  # such as an image of the wrong shape
                self._unfit |= part.keys()
                notice(f"TensorBoard cannot show {', '.join(part)}: {error}")

    def close(self) -> None:
        if not self._is_closed:
            with self._excused():
                super().close()

    @contextlib.contextmanager
    def _excused(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._is_closed = True
            notice(f"the TensorBoard log stops here: {error}")


class _Messages(sb3.KVWriter, sb3.SeqWriter):
    """Shows what a callback says through `logger.info` and its like."""

    def write_sequence(self, sequence: list[str]) -> None:
        print(*sequence, file=sys.stderr)

    def write(self, key_values: Any, key_excluded: Any, step: int = 0) -> None:
        """The progress bar shows the figures."""

    def close(self) -> None:
        """Nothing is held open."""


def _wanted(values: dict[str, Any], excluded: dict[str, Any], output: str) -> dict[str, Any]:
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
