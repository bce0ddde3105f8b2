"""A run's TensorBoard files, which go on where the last sitting's checkpoint was."""

import contextlib
import time
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any

from stable_baselines3.common import logger as sb3
from torch.utils.tensorboard import SummaryWriter

from slide_agents.messages import notice
from slide_agents.training.csv_log import recorded_for
from slide_agents.training.folder import EVENTS, EVENTS_SUFFIX, event_files


class TensorBoardLog(sb3.TensorBoardOutputFormat):
    """Each sitting has a file of its own, since an open TensorBoard never reads one again."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._is_closed, self._written, self._unfit = True, (0, set[str]()), set[str]()
        with self._excused():
            # TensorBoard reads the files in the order of their names, which begin with the second.
            for path in event_files(folder):
                if path.name == EVENTS + EVENTS_SUFFIX[1:]:  # the one file of formats 1 and 2
                    path.rename(folder / f"{EVENTS}0{EVENTS_SUFFIX}")
                elif path.name.startswith(f"{EVENTS}{int(time.time())}"):
                    time.sleep(1 - time.time() % 1)
            # The purge hides what an earlier sitting wrote after its last checkpoint.
            self.writer = SummaryWriter(folder, purge_step=steps + 1, filename_suffix=EVENTS_SUFFIX)
            self._is_closed = False

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        seen = self._written[1] if self._written[0] == step else set()
        values = recorded_for(key_values, key_excluded, "tensorboard")
        self._written = step, seen | values.keys()
        new = {key: value for key, value in values.items() if key not in seen | self._unfit}
        numbers = {key: value for key, value in new.items() if isinstance(value, Real)}
        for part in [numbers, *({key: new[key]} for key in new if key not in numbers)]:
            try:
                with self._excused():
                    if part and not self._is_closed:
                        super().write(part, dict.fromkeys(part, ()), step)
            except Exception as error:  # such as an image of the wrong shape
                self._unfit |= part.keys()
                notice(f"TensorBoard cannot show {', '.join(part)}: {error}")

    def close(self) -> None:
        if not self._is_closed:
            with self._excused():
                super().close()

    @contextlib.contextmanager
    def _excused(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._is_closed = True
            notice(f"the TensorBoard log stops here: {error}")
