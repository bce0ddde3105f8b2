"""Slow calls, made on another thread and polled for, so that a game never waits."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

_Answer = TypeVar("_Answer")
_Call = tuple[Callable[..., Any], tuple[Hashable, ...]]


class Worker:
    """Makes one call at a time and remembers the answers. Its thread ends when it is idle.

    Unlike an executor's, the thread is a daemon: a long search does not hold up the exit.

    Attributes:
        error: What the last call that failed raised, until `forget`.
    """

    def __init__(self) -> None:
        self.error: Exception | None = None
        self._lock = threading.Lock()
        self._waiting: list[_Call] = []
        self._answers: dict[_Call, Any] = {}
        self._running: _Call | None = None
        self._thread: threading.Thread | None = None

    def ask(self, function: Callable[..., _Answer], *arguments: Hashable) -> _Answer | None:
        """The call's answer if it is known. If not, None, and the call gets in line."""
        call = (function, arguments)
        with self._lock:
            if call in self._answers or self.error:
                return cast("_Answer | None", self._answers.get(call))
            if call != self._running and call not in self._waiting:
                self._waiting.append(call)
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="slide-play", daemon=True)
                self._thread.start()
        return None

    def drop_waiting(self) -> None:
        """Drop the calls that have not begun, once they no longer matter."""
        with self._lock:
            self._waiting.clear()

    def forget(self) -> None:
        with self._lock:
            self._waiting.clear()
            self._answers.clear()
            self.error = None

    def finish(self, timeout: float) -> None:
        """Give the call under way that many seconds to end, and begin no other."""
        self.drop_waiting()
        if thread := self._thread:
            thread.join(timeout)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = self._running = None
                    return
                function, arguments = call = self._running = self._waiting.pop(0)
            try:
                answer = function(*arguments)
            except Exception as error:  # the game shows it, and play goes on
                with self._lock:
                    self.error, self._running = error, None
            else:
                with self._lock:
                    self._answers[call], self._running = answer, None
