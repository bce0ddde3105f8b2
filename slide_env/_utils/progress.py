"""Progress on standard error, with tqdm. `TQDM_DISABLE=1` in the environment turns it off."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from tqdm import tqdm

Report: TypeAlias = Callable[..., None]
_FORMAT = "{percentage:3.0f}%|{bar:20}| {remaining} {desc}"


class _Lines(tqdm):  # type: ignore[misc]
    """For a pipe or a log file, where a bar cannot be redrawn."""

    def display(self, msg: Any = None, pos: Any = None) -> None:
        print(self, file=self.fp, flush=True)


@contextmanager
def progress_bar(label: str = "", delay: float = 0.5) -> Iterator[Report]:
    """Gives `report(share, text="")`, to call with the share done. It waits `delay` seconds."""
    options = {"total": 1, "desc": label, "bar_format": _FORMAT, "delay": delay, "miniters": 0}
    if sys.stderr is None:  # pythonw has none
        bar = tqdm(disable=True, **options)
    elif sys.stderr.isatty() or "ipykernel" in sys.modules:
        # A notebook gets text too, because a reopened notebook shows a widget as an error.
        bar = tqdm(mininterval=0.5, position=0, **options)
    else:
        bar = _Lines(mininterval=5, position=0, leave=False, ascii=True, **options)

    def report(share: float, text: str = "") -> None:
        bar.set_description_str(text or label, refresh=False)
        bar.update(min(share, 1) - bar.n)

    with bar:
        yield report
