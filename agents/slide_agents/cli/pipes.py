"""Printing to a pipe whose reader may leave."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO


def discard(stream: TextIO) -> None:
    """Send the rest nowhere, Python's last flush included."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


@contextlib.contextmanager
def outliving_the_reader(name: str) -> Iterator[None]:
    """The work goes on when `"stdout"` or `"stderr"` is a pipe that closes, as under `| head`."""
    stream = getattr(sys, name)
    setattr(sys, name, stream and _Forgiving(stream))
    try:
        yield
    finally:
        setattr(sys, name, stream)


class _Forgiving:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                raise
            discard(self._stream)
        return len(text)
