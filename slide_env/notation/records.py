"""JSON that holds objects or strings. Plain nested lists are read like any other text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from slide_env.notation.columns import (
    BOARD_NAMES,
    GOAL_NAMES,
    ID_NAMES,
    LENGTH_NAMES,
    plain_name,
    stated_length,
)
from slide_env.notation.entry import MAX_BOARDS, Entry, LineError, Row, TooManyBoardsError
from slide_env.notation.flat import read_lines
from slide_env.notation.layout import read_entries
from slide_env.rules import Shape, as_shape, parse_shape, shape_name

_GAP = r"(?:\s|(?:#|//|```).*)*+"
_START = re.compile(rf'{_GAP}(?:(?:\[{_GAP})*+\{{{_GAP}"|(?:\[{_GAP})++"[^"]{{4}})')
_NOT_JSON = re.compile(r"^ *+(?:#|//|```).*|,(?=\s*+[]}])", re.MULTILINE)  # but people write it
_SPACE = re.compile(r"[\s,]*+")


def holds_records(text: str) -> bool:
    return bool(_START.match(text))


def read_records(text: str, size: Shape | None) -> list[Entry]:
    """The boards in one JSON value, or in one a line."""
    signs = ["\n{", *(f'"{name}":' for name in BOARD_NAMES)]  # counted faster than decoded
    if max(map(f"\n{text}".count, signs)) > MAX_BOARDS:
        raise TooManyBoardsError
    entries: list[Entry] = []
    for line, value in _values(_NOT_JSON.sub("", text)):
        try:
            for entry in _walk(value, size):
                entries.append(entry._replace(line=line))
        except TooManyBoardsError:
            raise
        except ValueError as error:
            cause = error.cause if isinstance(error, LineError) else error
            raise LineError(line, f"board {len(entries) + 1}: {cause}") from None
        except RecursionError:
            raise LineError(line, "the JSON is nested too deeply") from None
    return entries


def _values(text: str) -> Iterator[tuple[int, Any]]:
    decoder, line, seen, at = json.JSONDecoder(), 1, 0, 0
    while (at := at + len(next(_SPACE.finditer(text, at))[0])) < len(text):
        line, seen = line + text.count("\n", seen, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise LineError(error.lineno, f"this is not valid JSON: {error.msg}") from None
        except RecursionError:
            raise LineError(line, "the JSON is nested too deeply") from None
        yield line, value


def _walk(value: Any, size: Shape | None) -> Iterator[Entry]:
    if isinstance(value, list) and len(value) > MAX_BOARDS:
        raise TooManyBoardsError
    if isinstance(value, dict):
        yield from _record({plain_name(key): item for key, item in value.items()}, size)
    elif isinstance(value, list) and any(map(_stands_alone, value)):
        for item in value:
            yield from _walk(item, size)
    elif isinstance(value, list) and value and all(type(t) is int and t >= 0 for t in value):
        yield from read_lines([Row(1, value, only_tiles=True)], size)
    else:
        text = value if isinstance(value, str) else json.dumps(value)
        if not (entries := read_entries(text, size)):
            raise ValueError("it is empty")
        yield from entries


def _stands_alone(item: Any) -> bool:
    return isinstance(item, dict) or (isinstance(item, str) and len(item) > 5)


def _record(record: dict[str, Any], size: Shape | None) -> Iterator[Entry]:
    stated = record.get("size", record.get("shape"))
    if stated is not None:
        shape = parse_shape(stated) if isinstance(stated, str) else as_shape(stated)
        if size not in (None, shape):
            raise ValueError(f"its size is {shape_name(shape)}, not {shape_name(size)}")
        size = shape
    key = next((name for name in ("boards", *BOARD_NAMES) if name in record), None)
    if key is None:  # a wrapper under some other name, such as {"data": [...]}
        lists = [name for name, item in record.items() if isinstance(item, list | dict)]
        lists = [name for name in lists if name not in ("size", "shape", *GOAL_NAMES)]
        if len(lists) != 1:
            raise ValueError('an object needs the key "board", "tiles" or "boards"')
        key = lists[0]
    entries = list(_walk(record[key], size))
    name, length = (
        next((str(record[key]) for key in keys if record.get(key) is not None), None)
        for keys in (ID_NAMES, [key for key in LENGTH_NAMES if key != "moves"])
    )
    if len(entries) == 1 and key != "boards":
        known = entries[0].length if length is None else stated_length(length, 1)
        entries = [entries[0]._replace(id=name or entries[0].id, length=known)]
    goals = [record[key] for key in GOAL_NAMES if record.get(key) not in (None, "")]
    said = tuple(goal if isinstance(goal, str) else json.dumps(goal) for goal in goals)
    yield from (entry._replace(goals=entry.goals + said) if said else entry for entry in entries)
