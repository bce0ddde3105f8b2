"""A progress bar on standard error, for the tables that take a while to build."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

_QUIET_SECONDS = 0.5


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share that is done. Quick jobs show nothing."""
    started = time.monotonic()
    with ExitStack() as stack:

        @cache
        def open_bar() -> Callable[[float], None]:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True, force_jupyter=False)
            if not console.is_terminal:  # a log gets the bar only at the end
                console.print(f"{label}...", highlight=False)
            # Redirecting would send what other threads print to standard error.
            bar = Progress(console=console, redirect_stdout=False, redirect_stderr=False)
            task = stack.enter_context(bar).add_task(label, total=1)
            return lambda share: bar.update(task, completed=share)

        def report(share: float) -> None:
            if sys.stderr is not None and time.monotonic() - started >= _QUIET_SECONDS:
                open_bar()(share)

        yield report
