"""Progress on standard error: a bar in a terminal or a notebook, or else a line now and then."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Protocol

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_REDRAWS = 5, 0.5


class Report(Protocol):
    def __call__(self, share: float, text: str = "") -> None: ...


@contextmanager
def progress_bar(label: str = "", delay: float = 0.5) -> Iterator[Report]:
    """Gives a function to call with the share that is done. Nothing shows for `delay` seconds."""
    due, shown, width = time.monotonic() + delay, False, 0
    with ExitStack() as stack:

        @cache
        def bar() -> Any:
            from rich import progress
            from rich.console import Console

            # Redirecting standard output would send what is printed there to standard error.
            opened = progress.Progress(
                progress.BarColumn(None),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(compact=True),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True, force_jupyter=False),
                refresh_per_second=2,
                redirect_stdout=False,
            )
            opened.add_task(label, total=1)
            return stack.enter_context(opened)

        def report(share: float, text: str = "") -> None:
            nonlocal due, shown, width
            if sys.stderr is None or not (time.monotonic() >= due or (shown and share >= 1)):
                return
            line = f"[{'#' * int(10 * share):.<10}] {share:4.0%} {text or label}"
            if sys.stderr.isatty():
                bar().update(0, completed=share, description=text or label)
            elif _is_notebook():
                # A notebook honours a carriage return but no cursor codes. rich would use a
                # widget, which a reopened notebook shows as an error.
                if not width:
                    stack.callback(print, file=sys.stderr)
                due, shown = time.monotonic() + _SECONDS_BETWEEN_REDRAWS, share < 1
                width = max(width, len(line))
                print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            else:
                due, shown = time.monotonic() + _SECONDS_BETWEEN_LINES, share < 1
                print(line, file=sys.stderr)

        yield report


def _is_notebook() -> bool:
    from rich.console import Console

    return Console().is_jupyter
