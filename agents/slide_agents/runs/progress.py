"""`progress.csv`. It is written whole, from rows that are kept elsewhere.

So a file that is damaged, or that a spreadsheet has locked, loses nothing and stops no run.
"""

import csv
import io
from pathlib import Path
from typing import Any

from slide_agents._utils.messages import notice
from slide_agents.files import storage
from slide_env._utils.escaping import for_spreadsheet
from slide_env._utils.files import write_atomically

STEPS = "time/total_timesteps"


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet will not compute, or a number in which True is 1."""
    return for_spreadsheet(value) if isinstance(value, str) else value + 0


class ProgressFile:
    def __init__(self, folder: Path) -> None:
        self._path, self._has_failed = folder / storage.PROGRESS, False

    def save(self, rows: list[dict[str, Any]]) -> None:
        text = io.StringIO()
        columns = dict.fromkeys([STEPS, *(key for row in rows for key in row)])
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writerow({key: for_spreadsheet(key) for key in columns})
        writer.writerows(rows)
        try:
            write_atomically(self._path, text.getvalue().encode(), retry=False)
        except OSError as error:
            if not self._has_failed:
                notice(f"{storage.PROGRESS} is out of date until it can be written: {error}")
            self._has_failed = True
