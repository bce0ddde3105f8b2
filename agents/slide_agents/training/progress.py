"""The live line on standard error."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 5


@contextlib.contextmanager
def live_line(quiet: bool) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(share done, text)`: a bar on a terminal, and a line now and then in a log."""
    console = Console(stderr=True, quiet=quiet, highlight=False)
    if not quiet and (console.is_terminal or console.is_jupyter):
        columns = (BarColumn(None), TaskProgressColumn(), TimeRemainingColumn(compact=True))
        line = TextColumn("{task.description}")
        with Progress(
            *columns, line, console=console, refresh_per_second=2, redirect_stdout=False
        ) as progress:
            task = progress.add_task("starting", total=1)
            yield lambda done, text: progress.update(task, completed=done, description=text)
        return

    due = 0.0

    def show(done: float, text: str) -> None:
        nonlocal due
        if time.monotonic() >= due or done >= 1:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            bar = "#" * int(10 * done)
            console.print(f"[{bar:.<10}] {done:4.0%} {text}", markup=False, soft_wrap=True)

    yield show
