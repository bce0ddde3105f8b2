"""The outputs of a run's logger. None of them ever stops the run, or holds a step twice."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stable_baselines3.common import logger as sb3

from slide_agents.messages import notice
from slide_agents.training.csv_log import CsvLog
from slide_agents.training.curve import curve_png
from slide_agents.training.folder import CURVE
from slide_agents.training.tensorboard_log import TensorBoardLog
from slide_env._utils.files import write_atomically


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


class _Messages(sb3.KVWriter, sb3.SeqWriter):
    """Shows what a callback says through `logger.info` and its like."""

    def write_sequence(self, sequence: list[str]) -> None:
        print(*sequence, file=sys.stderr)

    def write(self, key_values: Any, key_excluded: Any, step: int = 0) -> None:
        """The progress bar shows the figures."""

    def close(self) -> None:
        """Nothing is held open."""
