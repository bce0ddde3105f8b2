"""Checking the files that a command will write, before it does the work."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[str | None]) -> None:
    """Make each option's folder, and refuse a file that cannot or must not be written."""
    taken = {Path(name).expanduser().resolve(): "an input" for name in inputs if name}
    for option, given in outputs.items():
        if given is None:
            continue
        path = given.expanduser().resolve()
        if path in taken:
            raise ValueError(f"{option} would overwrite {given}, which is {taken[path]}")
        if path.is_dir():
            raise ValueError(f"{option} must name a file, but {given} is a folder")
        taken[path] = f"the file of {option}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"{option}: {given} cannot be written")
