"""Slow calls run on another thread, so that a game never waits for one."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_Answer = TypeVar("_Answer")


class Worker:
    """Makes one call at a time, and remembers the answers.

    There is no queue. A caller asks again until it gets its answer, so a question that no longer
    matters is never started.
    """

    def __init__(self) -> None:
        self.error: Exception | None = None  # no call starts until this is cleared
        self.answers: dict[Hashable, Any] = {}
        self._thread = threading.Thread()

    def ask(self, function: Callable[..., _Answer], *arguments: Hashable) -> _Answer | None:
        """The result of the call, or None if it is not ready yet."""
        call = (function, *arguments)
        if not self._thread.is_alive() and self.error is None and call not in self.answers:
            # A long search must not delay the program's exit, as it would in an executor.
            self._thread = threading.Thread(None, self._run, "slide-play", call, daemon=True)
            self._thread.start()
        return self.answers.get(call)

    def wait(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _run(self, function: Callable[..., Any], *arguments: Hashable) -> None:
        try:
            self.answers[(function, *arguments)] = function(*arguments)
        except Exception as error:  # the game shows it, and play goes on
            self.error = error
