"""One seed's process. It saves and stops when its input ends: its parent has closed it, or died."""

import os
import signal
import threading

from slide_agents.cli import main


def _stop_at_end_of(pipe: int) -> None:
    os.read(pipe, 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, imports hang while stdin is read
    threading.Thread(target=_stop_at_end_of, args=[pipe], daemon=True).start()
    raise SystemExit(main())
