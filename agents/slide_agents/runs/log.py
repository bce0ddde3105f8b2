"""A run's log: `progress.csv`, TensorBoard and `curve.png`. A failure here never stops the run.

The rows are part of the checkpoint.
"""

import contextlib
import io
import json
import sys
import time
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common import logger as sb3
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from slide_agents._utils.messages import notice
from slide_agents.files import formats, storage
from slide_agents.protocol.conditions import Conditions
from slide_agents.runs.curves import plot_curves
from slide_agents.runs.progress import STEPS, ProgressFile, as_cell
from slide_env._utils.files import write_atomically

_SECONDS_BETWEEN_SAVES = 1


class Log(sb3.KVWriter, sb3.SeqWriter):
    """Callbacks write to `logger`, as in SB3. This class is one of its outputs."""

    def __init__(self, folder: Path, conditions: Conditions) -> None:
        self.folder, self.logger = folder, sb3.Logger(str(folder), [])
        self._conditions = json.dumps(vars(conditions), indent=2).encode()
        self.rows: list[dict[str, Any]] = []
        self._saved_at: float | None = None  # None until the folder is this run's
        self._progress = ProgressFile(folder)

    def restore(self, checkpoint: dict[str, Any]) -> None:
        self.rows = formats.log_rows(checkpoint, self.folder)

    @contextlib.contextmanager
    def opened(self, steps: int, is_main: bool) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if is_main:
                tensorboard = stack.enter_context(
                    contextlib.closing(_TensorBoard(self.folder, steps))
                )
                self.logger.output_formats += [self, tensorboard]
            yield

    def add(self, steps: int, figures: dict[str, float]) -> None:
        for key, value in figures.items():
            self.logger.record(key, value)
        self.logger.dump(steps)

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        row: dict[str, Any] = {}
        for key, value in _with_plain_numbers(key_values).items():
            if isinstance(value, Real | str) and "csv" not in key_excluded[key]:
                row[key] = as_cell(value)
        if not row:
            return
        if not self.rows or self.rows[-1][STEPS] != step:  # a callback may dump at our step too
            self.rows.append({STEPS: step})
        self.rows[-1] |= row | {STEPS: step}
        if self._saved_at and time.monotonic() > self._saved_at + _SECONDS_BETWEEN_SAVES:
            self.save()

    def write_sequence(self, sequence: list[str]) -> None:
        """Show what a callback says through `logger.info`."""
        print(*sequence, file=sys.stderr)

    def save(self) -> None:
        if self._saved_at is None:
            write_atomically(self.folder / storage.CONDITIONS, self._conditions)
        self._progress.save(self.rows)
        self._saved_at = time.monotonic()

    def draw_curve(self) -> None:
        try:
            picture = io.BytesIO()
            plot_curves([self.folder]).savefig(picture, format="png", dpi=110)
            write_atomically(self.folder / storage.CURVE, picture.getvalue(), retry=False)
        except (OSError, ValueError) as error:
            notice(f"there is no new learning curve: {error}")


class _TensorBoard(sb3.TensorBoardOutputFormat):
    """SB3's output, for a run that may be resumed at `steps`."""

    def __init__(self, folder: Path, steps: int) -> None:
        # TensorBoard reads a run's files in the order of their names, which begin with the second.
        if any(folder.glob(f"events.out.tfevents.{int(time.time())}*")):
            time.sleep(1 - time.time() % 1)
        # The purge hides what was written after the checkpoint, before the run was killed.
        self.writer = SummaryWriter(folder, purge_step=steps + 1, filename_suffix=".slide")
        self._is_closed = False

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        key_values = _with_plain_numbers(key_values)
        # SB3 flushes at each call, so the numbers go together. Any other value may be unfit.
        numbers = [key for key, value in key_values.items() if isinstance(value, Real)]
        for keys in [numbers, *([key] for key in key_values if key not in numbers)]:
            if keys and not self._is_closed:
                try:
                    values = {key: key_values[key] for key in keys}
                    super().write(values, {key: key_excluded[key] for key in keys}, step)
                except OSError as error:
                    self._is_closed = True
                    notice(f"the TensorBoard log stops here: {error}")
                except Exception as error:  # such as an image of the wrong shape
                    notice(f"TensorBoard cannot show {', '.join(keys)}: {error}")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            super().close()


def _with_plain_numbers(values: dict[str, Any]) -> dict[str, Any]:
    arrays = Tensor | np.ndarray | np.generic
    return {k: v.item() if isinstance(v, arrays) and not v.ndim else v for k, v in values.items()}
