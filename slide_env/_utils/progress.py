"""Progress on standard error, with tqdm. `TQDM_DISABLE=1` in the environment turns it off."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

Report: TypeAlias = Callable[..., None]
_FORMAT = "{percentage:3.0f}%|{bar:20}| {remaining} {desc}"
_OPTIONS: dict[str, Any] = {"total": 1, "miniters": 0, "position": 0, "bar_format": _FORMAT}


class _Lines(tqdm):  # type: ignore[misc]
    """For a pipe or a log file, where a bar cannot be redrawn."""

    def display(self, msg: Any = None, pos: Any = None) -> None:
        print(self, file=self.fp, flush=True)


@contextmanager
def progress_bar(label: str = "", delay: float = 0.5) -> Iterator[Report]:
    """Gives `report(share, text="")`, to call with the share done. It waits `delay` seconds."""
    due, bar = time.monotonic() + delay, None

    def report(share: float, text: str = "") -> None:
        nonlocal bar
        if bar is not None:
            bar.set_description_str(text or label, refresh=False)
            bar.update(min(share, 1) - bar.n)
        elif time.monotonic() >= due and sys.stderr is not None and (share < 1 or not delay):
            # A notebook gets text too, because a reopened notebook shows a widget as an error.
            redraws = sys.stderr.isatty() or "ipykernel" in sys.modules
            kind = tqdm if redraws else partial(_Lines, mininterval=5, leave=False)
            bar = kind(desc=text or label, initial=min(share, 1), **_OPTIONS)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()
