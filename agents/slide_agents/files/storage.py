"""Where agents are kept, and the files that hold them. Nothing here unpickles.

`agent.safetensors` holds the weights as `network.*`, and in its header the format version, the
metadata as JSON and a checksum. `checkpoint.safetensors` adds the trainer's state.
"""

import contextlib
import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slide_agents.files import formats
from slide_agents.files.formats import FORMAT_VERSION
from slide_env._utils.checks import is_whole, refuse
from slide_env._utils.files import KEPT, is_kept, write_atomically

if TYPE_CHECKING:
    from torch import Tensor

WEIGHTS, CHECKPOINT, MODEL_ZIP = "agent.safetensors", "checkpoint.safetensors", "model.zip"
CONFIG, PROGRESS, CURVE, LOCK = "config.json", "progress.csv", "curve.png", ".lock"
RUN_LOG, CONDITIONS = "run-log.json", "test-conditions.json"
SIGNS_OF_A_RUN = (WEIGHTS, CHECKPOINT, RUN_LOG)
EVENTS = "events.out.tfevents.*slide"
BOARDS = {"start_boards": "start_boards.txt", "test_boards": "kept-test-boards.txt"}
RUN_FILES = [CONFIG, WEIGHTS, MODEL_ZIP, CHECKPOINT, PROGRESS, CURVE, EVENTS, RUN_LOG]
RUN_FILES += [CONDITIONS, *BOARDS.values(), KEPT]
"""Patterns for a run's own files. Whatever else the user keeps in its folder is left alone."""
INPUTS = ("start_boards", "image", "from_", "test_boards", "test_image")
"""The settings that name a file, of which a run keeps a copy."""
SHIPPED = ("3x3", "4x4", "5x5", "4x4-vi", "5x5-vi", "any-size", "any-size-ppo")
SHIPPED_FOLDER = Path(__file__).parents[1] / "shipped"
Pool = tuple[int | None, int | None]  # pool_size and pool_seed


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
    path = formats.folder_to_open(path)
    # A run holds a weights file only while it is at rest, so that one is never the older.
    for file in (path / WEIGHTS, path / CHECKPOINT):
        if file.is_file():
            return file
    raise ValueError(f"{path} is not a run folder: it holds no {WEIGHTS} and no {CHECKPOINT}")


def run_files(folder: Path) -> list[Path]:
    return [path for pattern in RUN_FILES for path in folder.glob(pattern)]


def copy_name(kind: str, source: Path, pool: Pool = (None, None)) -> str:
    """A copy is named by its contents, so two runs have equal settings only with equal inputs."""
    if is_kept(source) and _files_in(source, pool) == _files_in(source, (None, None)):
        return source.name
    digest = hashlib.sha256()
    for file in _files_in(source, pool):
        digest.update(file.relative_to(source.absolute()).as_posix().encode(errors="replace"))
        digest.update(file.read_bytes())
    suffix = source.suffix if source.is_file() and source.suffix[1:].isalnum() else ""
    return f"kept-{kind}-{digest.hexdigest()[:16]}{suffix}"


def image_digest(image: Any) -> str | None:
    """The same text for the same files of pictures, wherever they lie."""
    if not isinstance(image, str | os.PathLike):
        return None if image is None else "given in Python"
    return Path(copy_name("", Path(image).expanduser())).stem[-16:]


def keep(kind: str, source: Path, folder: Path, pool: Pool = (None, None)) -> Path:
    """Copy a file, or the pool of a folder's pictures, into `folder`."""
    target = folder / copy_name(kind, source, pool)
    for file in _files_in(source, pool):
        if not (copy := target / file.relative_to(source.absolute())).exists():
            write_atomically(copy, file.read_bytes())
    return target


def _files_in(source: Path, pool: Pool) -> list[Path]:
    if not source.is_dir():
        return [source.absolute()]
    from slide_env.render import photos

    return photos.find(source, *pool)


def read_config(path: Path) -> dict[str, Any]:
    """A run's `config.json` or `run-log.json`, as this version would have written it."""
    try:
        record = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    check_format(path, record.get("format_version") if isinstance(record, dict) else None)
    with errors_naming(path):
        return formats.config(record)


def read_settings(folder: Path) -> dict[str, Any]:
    """Every setting of the run in `folder`. Its input files are named within the folder."""
    return dict(read_config(folder / CONFIG)["settings"] or {})


def check_format(path: Path, version: object) -> None:
    if not is_whole(version) or version < 1:
        raise ValueError(f"{path} was not written by slide-env: it has no format version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this slide-env reads up to "
            f"{FORMAT_VERSION}: upgrade slide-env"
        )


@contextlib.contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turn whatever a file's contents cause into one error that names the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}") from error
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{path} cannot be used: {' '.join(str(error).split())}") from error


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"], metadata: Mapping[str, Any]) -> None:
    import torch
    from safetensors.torch import save

    # Copies, since safetensors refuses tied weights.
    layout = torch.contiguous_format
    plain = {
        name: t.detach().to("cpu", copy=True, memory_format=layout) for name, t in tensors.items()
    }
    text = json.dumps(metadata)
    header = {"format_version": str(FORMAT_VERSION), "about": text, "crc32": _crc(plain, text)}
    write_atomically(path, save(plain, header))


def read_tensors(path: Path) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    """The tensors, and the metadata as this version would have written it."""
    with _opened(path, "pt") as file:
        # Copies, since Windows cannot replace a file that is still mapped.
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        header = file.metadata()
    with errors_naming(path):
        if header["crc32"] != _crc(tensors, header["about"]):
            raise ValueError("it is damaged, and no longer matches its checksum")
        version = int(header["format_version"])
        return formats.tensors(tensors, version), _metadata(header, path)


def read_metadata(path: Path) -> dict[str, Any]:
    """`read_tensors` less the tensors, the checksum and the wait for torch."""
    with _opened(path, "np") as file, errors_naming(path):
        return _metadata(file.metadata(), path)


@contextlib.contextmanager
def _opened(path: Path, framework: str) -> Iterator[Any]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework) as file:
            version = (file.metadata() or {}).get("format_version", "")
            check_format(path, int(version) if version.isdecimal() else None)
            yield file
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged, or is no safetensors file: {error}") from error


def _metadata(header: dict[str, str], path: Path) -> dict[str, Any]:
    about = json.loads(header["about"])
    return formats.metadata(about, int(header["format_version"]), path.parent)


def prefixed(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def _crc(tensors: Mapping[str, "Tensor"], text: str) -> str:
    import torch

    crc = zlib.crc32(text.encode())
    for name in sorted(tensors):
        data = tensors[name].flatten().view(torch.uint8).numpy().tobytes()
        crc = zlib.crc32(data, zlib.crc32(name.encode(), crc))
    return f"{crc:08x}"
