"""Where agents are kept, and the files that hold them. Nothing here unpickles.

`agent.safetensors` holds the weights as `network.*`, and in its metadata the format version, a
JSON description and a checksum. `checkpoint.safetensors` adds the trainer's state.
"""

import contextlib
import json
import os
import secrets
import time
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slide_env._utils.checks import is_whole, refuse

if TYPE_CHECKING:
    from torch import Tensor

FORMAT_VERSION = 2
WEIGHTS, CHECKPOINT, MODEL_ZIP = "agent.safetensors", "checkpoint.safetensors", "model.zip"
SHIPPED = ("3x3", "4x4", "5x5")
SHIPPED_FOLDER = Path(__file__).parent / "shipped"
_PAUSES = (0.05, 0.2, 0.75, 2, 5)


def locate(name: str | os.PathLike[str]) -> Path:
    """The weights file of a shipped agent's name, a run folder, or a weights file itself."""
    if not isinstance(name, str | os.PathLike) or name == "":
        raise refuse("agent", f"a run folder or one of {', '.join(SHIPPED)}", name)
    if name in SHIPPED:
        if Path(name).is_dir():
            raise ValueError(
                f"{name} is both a shipped agent and a folder here: write ./{name} for the "
                "folder, or work from another folder for the shipped agent"
            )
        return SHIPPED_FOLDER / name / WEIGHTS
    path = Path(name).expanduser()
    if path.is_file():
        if path.suffix == ".zip":
            raise ValueError(f"{path} is a pickle, which is never opened here: name its run folder")
        return path
    if not path.is_dir():
        raise ValueError(f"no agent {str(name)!r}: name a run folder or {', '.join(SHIPPED)}")
    # A run holds a weights file only while it is at rest, so that one is never the older.
    for file in (path / WEIGHTS, path / CHECKPOINT):
        if file.is_file():
            return file
    raise ValueError(f"{path} is not a run folder: it holds no {WEIGHTS} and no {CHECKPOINT}")


def check_format(path: Path, version: object) -> None:
    if not is_whole(version) or version < 1:
        raise ValueError(f"{path} was not written by slide-env: it has no format version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this slide-env reads up to "
            f"{FORMAT_VERSION}: upgrade slide-env"
        )


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever a file's contents cause into one error that names the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}") from error
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{path} cannot be used: {' '.join(str(error).split())}") from error


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in an error that may not, such as a full disk's."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from error


def replace_file(path: Path, data: bytes) -> None:
    """Write `path` whole or not at all, whenever the process or the machine dies."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    with writing(path):
        try:
            with scratch.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _rename(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)


def _rename(scratch: Path, path: Path) -> None:
    # Windows refuses for as long as a reader or a virus scanner has either file open.
    for seconds in _PAUSES:
        with contextlib.suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(seconds)
    scratch.replace(path)


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"], about: Mapping[str, Any]) -> None:
    from safetensors.torch import save

    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps(about)
    metadata = {"format_version": str(FORMAT_VERSION), "about": text, "crc32": _crc(plain, text)}
    replace_file(path, save(plain, metadata))


def read_tensors(path: Path) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            version = metadata.get("format_version", "")
            check_format(path, int(version) if version.isdecimal() else None)
            # Copies, since Windows cannot replace a file that is still mapped.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged, or is no safetensors file: {error}") from error
    with blaming(path):
        if metadata["crc32"] != _crc(tensors, metadata["about"]):
            raise ValueError("it is damaged, and no longer matches its checksum")
        return tensors, json.loads(metadata["about"])


def prefixed(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def _crc(tensors: Mapping[str, "Tensor"], text: str) -> str:
    crc = zlib.crc32(text.encode())
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].numpy().tobytes(), zlib.crc32(name.encode(), crc))
    return f"{crc:08x}"
