"""Tables with a header, and JSON objects. In both, a field's name says what it holds."""

import contextlib
import csv
import json
import re
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import Any

from slide_env._utils.escaping import from_spreadsheet
from slide_env.parsing.blocks import read_block
from slide_env.parsing.entries import Entry, LineError, agreed_size, check_count, is_arrangement
from slide_env.parsing.hashes import mark_blanks
from slide_env.parsing.rows import BORDER, FAILED_CELL, GAP, Row, read_length, read_row, unwrap
from slide_env.rules import Shape, parse_shape

Record = dict[str, Any]

_BOARD = "(board|tiles?|state|grid|puzzle|position)"
_ROLES = {
    "board": f"(start|initial)?{_BOARD}|start|initial|scramble",
    "goal": f"(goal|target){_BOARD}?",
    "id": "(board|puzzle)?id|name|instance|index|no|number",
    "optimal": "optimal((solution)?length|moves|steps|cost|distance)?|opt|distance",
    "size": "size|shape",
    "list": "boards|puzzles|instances|data",
    "result": "(solution)?length|len|moves|steps|cost|depth|nodes|agent|reason",
}
_SEPARATOR = re.compile("[\t;|,]")
_COMMENT = re.compile(rf'(?!{FAILED_CELL})[ "]*+(?://|#(?![,;]))')  # a column may be called #
_NUMBERED_ROW = re.compile(r'"?(#?)\d++"?[,;\t]\S')
_SPACE = r"(?:\s|(?:#|//|```).*)*+"
JSON_START = re.compile(rf'{_SPACE}(?:(?:\[{_SPACE})*+\{{{_SPACE}"|\[{_SPACE}"[^"]{{4}})')
_NOT_JSON = re.compile(r"^ *+(?:#|//|```).*|,(?=\s*+[]}])", re.MULTILINE)  # but people write it
_NEXT_VALUE = re.compile(r"[^\s,]")


@lru_cache(maxsize=1024)
def role(name: str) -> str:
    """What a field holds, by its name in any case and spacing. Empty for an unknown name."""
    plain = "no" if name == "#" else re.sub(r"[\W_]", "", name.lower())
    return next((kind for kind, names in _ROLES.items() if re.fullmatch(names, plain)), "")


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _fields_with_boards(records: Iterable[Record]) -> dict[str, int]:
    """Each field that holds a board in any of the records, with the board's number of cells."""
    found = {}
    for name, value in (field for record in records for field in record.items()):
        with contextlib.suppress(LineError):
            cells = [max(cell, 0) for cell in read_row(unwrap(_text(value)), 0).cells]
            if len(cells) > 3 and is_arrangement(cells) and role(name) not in ("id", "result"):
                found[name] = len(cells)
    return found


def _choose_fields(names: Iterable[str], boards: dict[str, int], line: int) -> dict[str, list[str]]:
    """The names for each role, best first. An unused board is an error: it may be the goal."""
    fields = defaultdict(list)
    for name in sorted(names, key=lambda n: (n not in boards, not re.match("(?i)id|opt", n))):
        fields[role(name)].append(name)
    start = fields["board"][:1]
    for name, cells in boards.items():
        if name not in start + fields["goal"] and all(boards.get(n, cells) == cells for n in start):
            hint = "call the start 'board' and the goal 'goal', and remove any other boards"
            raise LineError(line, f"it is not clear what the board in {name!r} is for: {hint}")
    if not start:
        raise LineError(line, 'each record needs the key "board", "tiles" or "boards"')
    return fields


def _read_record(record: Record, fields: dict[str, list[str]], line: int) -> Row:
    if not record:
        cause = "this row does not have the header's columns"
        raise LineError(line, f"{cause}: put quotes around any field that holds a separator")
    board = record[fields["board"][0]]
    is_tiles = isinstance(board, list) and all(type(tile) is int and tile >= 0 for tile in board)
    row = Row(line, "", board) if is_tiles else read_row(unwrap(_text(board)), line)
    if row.id or not row.cells:
        raise LineError(line, f"{reprlib.repr(board)} is not a board")
    if fields["id"]:
        row.id = from_spreadsheet(_text(record[fields["id"][0]])) or None
    if fields["optimal"]:
        row.length = read_length(_text(record[fields["optimal"][0]]), line)
    row.goals = tuple(filter(None, [_text(record[name]) for name in fields["goal"]]))
    return row


def read_table(text: str, size: Shape | None) -> list[Entry] | None:
    """A line is a header if it names columns, and one of them holds boards in the rows below."""
    if not (re.search("[A-Za-z]", text) or ",0,1" in text):
        return None
    lines = text.split("\n")
    for at, line in enumerate(lines[: min(len(lines) - 1, 1000)]):
        if not _is_record(line):
            continue
        top = [record for _, record in islice(_table_records(lines, at, size), 20) if record]
        boards = _fields_with_boards(top)
        is_table = any(role(name) == "board" or _SEPARATOR.search(line) for name in boards)
        if line.startswith(",0,1"):  # from pandas if rows are numbered, and else a grid's margin
            is_table = bool(top) and not lines[at + 1].startswith(",")
        if is_table:
            fields = _choose_fields(top[0], boards, at + 1)
            return read_block(
                [_read_record(r, fields, n) for n, r in _table_records(lines, at, size)], size
            )
        if {"1", "2", "3"} <= set(line):  # the boards have begun
            break
    return None


def _table_records(lines: list[str], at: int, size: Shape | None) -> Iterator[tuple[int, Record]]:
    """The records under `lines[at]`, if it is a header. One that does not fit it is empty."""
    mark = max("\t;|,", key=lines[at].count) if _SEPARATOR.search(lines[at]) else " "
    rows = _table_cells(lines, at, mark, size)
    _, header = next(rows)
    columns, count = _columns(header), len(header)
    for line, cells in rows if columns else ():
        if len(cells) < count and (mark == " " or (len(cells) == 1 and role(header[0]) != "board")):
            yield line, {}
        elif cells != header:
            cells += [""] * (count - len(cells))  # some programs leave out empty cells at the end
            cells[count - 1], comment, _ = cells[count - 1].partition(" # ")
            fits = comment or "".join(cells[count:])[:1] in ("", "#")
            record = {name: ",".join([cells[i] for i in where]) for name, where in columns.items()}
            yield line, record if fits else {}


def _columns(header: list[str]) -> dict[str, list[int]]:
    """The cells under each name. Numbered names, such as `t1,t2,...`, make one column together."""
    families = defaultdict(list)
    for at, name in enumerate(header):
        families["A" if len(name) == 1 and name.isalpha() else re.sub(r"\d+", "", name)].append(at)
    # pandas numbers its columns. Only their order and the other names tell them from tiles.
    numbers = [header[at] for at in families.pop("", []) if header[at]]
    in_order = numbers in ([str(first + n) for n in range(len(numbers))] for first in (0, 1))
    is_header = any(map(role, header)) or header[:3] == ["", "0", "1"]
    columns = {"tiles ": [header.index(number) for number in numbers]} if numbers else {}
    for family, where in families.items():
        if len(where) > 3 and family[0].isalpha():
            where.sort(key=lambda at: [int(n[:9]) for n in re.findall(r"[0-9]+", header[at])])
            is_first = "tiles " not in columns and role(family) != "goal"
            columns["tiles " if is_first else family], is_header = where, True
        else:  # spaces keep repeated names apart
            columns |= {header[at] + " " * header[:at].count(header[at]): [at] for at in where}
    return columns if is_header and in_order and len(header) > 1 else {}


def _is_record(line: str) -> bool:
    return not (GAP.fullmatch(line) or BORDER.fullmatch(line) or _COMMENT.match(line))


def _table_cells(
    lines: list[str], at: int, mark: str, size: Shape | None
) -> Iterator[tuple[int, list[str]]]:
    # `#2,` starts a row with that id, unless other rows show that it is row 2 commented out.
    has_hashes = all(row[1] for row in map(_NUMBERED_ROW.match, lines[at : at + 1000]) if row)
    while at < len(lines):
        if "#" in lines[at]:  # a board is in one cell, or has a cell for each tile
            cells = [mark_blanks(cell, size) for cell in lines[at].split(mark)]
            lines[at] = mark_blanks(mark.join(cells), size)
        line, taken = lines[at], 1
        if _is_record(line) or (has_hashes and _NUMBERED_ROW.match(line)):
            cells = line.split(None if mark == " " else mark)
            if '"' in line:
                rest = (lines[index].rstrip(" ") + "\n" for index in range(at, len(lines)))
                reader = csv.reader(rest, delimiter=mark, skipinitialspace=True, strict=True)
                with contextlib.suppress(csv.Error):  # a stray quote must not swallow other rows
                    cells, taken = next(reader), reader.line_num
            yield at + 1, [cell.strip() for cell in cells]
        at += taken


def read_json(text: str, size: Shape | None) -> list[Entry] | None:
    """JSON that holds objects or strings. Lists of numbers are read as plain text."""
    if not JSON_START.match(text):
        return None
    records = list(_json_records(_NOT_JSON.sub("", text)))
    known, rows, entries = {}, [], []
    try:  # many records may share a line, so a row's `line` is its number until the end
        for number, (_, record) in enumerate(records, 1):
            if tuple(record) not in known:
                known[tuple(record)] = _choose_fields(record, _fields_with_boards([record]), number)
            fields = known[tuple(record)]
            shape = _size([record[name] for name in fields["size"]], size, number)
            rows.append((shape, _read_record(record, fields, number)))
        for shape, group in groupby(rows, lambda pair: pair[0]):
            entries += read_block([row for _, row in group], shape)
    except LineError as error:
        raise LineError(records[error.line - 1][0], f"board {error.line}: {error.cause}") from None
    return [entry._replace(line=records[entry.line - 1][0]) for entry in entries]


def _json_records(text: str) -> Iterator[tuple[int, Record]]:
    """The records in one JSON value or in many, each with the line where its value starts."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            yield from ((line, record) for record in _flatten(value, {}))
        except json.JSONDecodeError as error:
            raise LineError(error.lineno, f"this is not valid JSON: {error.msg}") from None
        except RecursionError:
            raise LineError(line, "the JSON is nested too deeply") from None


def _flatten(value: Any, outer: Record) -> Iterator[Record]:
    """The records in a value. They inherit the keys around them, with _ before the names."""
    items = value if isinstance(value, list) else [value]
    check_count(len(items))
    for item in items:
        record = item if isinstance(item, dict) else {"board": item}
        nested = [name for name in record if role(name) == "list" or _has_objects(record[name])]
        has_board = any(role(name) == "board" and name not in nested for name in record)
        if has_board or len(nested) != 1:
            notes = [record[name] for name in nested if isinstance(record[name], dict)]
            yield outer | record | {f"{n} ": d[n] for d in notes for n in d if role(n) == "goal"}
        else:
            inner = record.pop(nested[0])
            kept = {f"_{n}": record[n] for n in record if role(n) in ("goal", "size", "")}
            yield from _flatten(inner, outer | kept)


def _has_objects(value: object) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)


def _size(stated: list[Any], size: Shape | None, line: int) -> Shape | None:
    for value in filter(None, stated):
        try:
            shape = parse_shape(value)
        except ValueError as error:
            raise LineError(line, str(error)) from None
        size = agreed_size(shape, size, line)
    return size
