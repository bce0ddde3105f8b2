"""The names of files that users give."""

import os
from pathlib import Path

from slide_env._utils.checks import refuse


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or path == "":
        raise refuse("path", "the name of a file", path)
    return Path(path).expanduser()
