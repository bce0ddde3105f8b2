"""Tables: the header row says which columns hold the board, its id, its length and its goal."""

import csv
import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass

from slide_env._utils.escaping import from_spreadsheet
from slide_env.notation.cells import not_a_tile, read_row, value_of
from slide_env.notation.entry import EMPTY, LONGEST_LINE, LineError, Row
from slide_env.notation.tidy import PYTHON, tidy

# The likeliest name first. A scramble's "depth" is not a length: it need not be optimal.
BOARD_NAMES = (
    *("board", "tiles", "state", "grid", "puzzle", "start", "scramble", "position"),
    *("startboard", "startstate", "initialboard", "initialstate", "initial"),
)
ID_NAMES = ("id", "name", "instance", "index", "no", "number", "boardid", "puzzleid")
LENGTH_NAMES = (
    *("optimal", "optimallength", "optimalmoves", "opt", "distance"),
    *("length", "len", "solutionlength", "moves", "cost"),
)
LABEL_NAMES = (*ID_NAMES, "agent", "reason")  # free text, which says nothing of the boards
GOAL_NAMES = ("goal", "goalboard", "goalstate")
_NUMBERED = re.compile(r"[a-z]*\d+|r\d+c\d+|[a-z]")  # 3, t3, cell_3, r0c3, D
_TWO_WORDS = re.compile(r"\b(start|initial|goal) (board|state)\b", re.IGNORECASE)
_ROW_BREAK = re.compile(r"[])]\s*,?\s*[\[(]|\n")


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


def stated_length(text: str, line: int) -> int | None:
    """A length column's value. One that is left open (``, `-`, `null`, `-1`) is unknown."""
    text = tidy(text, line).strip()
    value = value_of(text)
    if text in ("?", "-1") or (value in (0, EMPTY) and not text[:1].isdigit()):
        return None
    if value is None:
        raise LineError(line, f"the optimal length must be a whole number, not {text[:20]!r}")
    return value


def record(lines: list[str], at: int, mark: str | None) -> tuple[list[str], int]:
    """The fields of the record that starts at `lines[at]`, and the index of the line after it."""
    if mark is None:
        return lines[at].split(), at + 1
    rest = (lines[index] + "\n" for index in range(at, len(lines)))
    reader = csv.reader(rest, delimiter=mark, skipinitialspace=True, strict=True)
    try:
        fields, end = next(reader), at + reader.line_num
    except csv.Error:  # a stray quote must not swallow the rows below
        fields, end = (
            next(csv.reader([lines[at][:LONGEST_LINE]], reader.dialect, strict=False)),
            at + 1,
        )
    return [field.strip() for field in fields], end


@dataclass(frozen=True)
class Columns:
    header: slice  # of the lines
    mark: str | None
    count: int
    tiles: list[int]
    id: int | None
    length: int | None
    goal: int | None
    labels: list[int]

    @classmethod
    def from_header(cls, lines: list[str], at: int) -> "Columns | None":
        """The columns that `lines[at]` names, or None if it is no header row."""
        text = re.sub(r"(?<![,;|\t])\s#\s.*", "", PYTHON.sub("0", lines[at]))
        mark = max("\t;|,", key=text.count) if re.search("[\t;|,]", text) else None
        if mark is None and len(text.split()) > 2:
            text = _TWO_WORDS.sub(r"\1\2", text)
        fields, taken = record([text, *lines[at + 1 : at + 9]], 0, mark)
        names = ["no" if field == "#" else plain_name(field) for field in fields]
        tiles = [at for at, name in enumerate(names) if _NUMBERED.fullmatch(name)]
        id_at, length_at = find(names, ID_NAMES), find(names, LENGTH_NAMES)
        goal_at = find(names, GOAL_NAMES)
        numbers = [names[at] for at in tiles if names[at].isdigit()]
        if numbers:  # pandas numbers its columns, but only words set that apart from data
            counted = [str(number) for number in range(len(numbers) + 1)]
            indexed = names == ["", *counted[:-1]]
            named = {id_at, length_at, goal_at} != {None}
            in_order = len(numbers) > 1 and numbers in (counted[:-1], counted[1:])
            if not in_order or not (named or indexed):
                return None
        board_at = find(names, BOARD_NAMES)
        if len(tiles) < (2 if board_at is None else 4):
            if board_at is None or len(names) < 2:
                return None
            tiles = [board_at]
        if all(names[at][-1].isdigit() for at in tiles):  # sorted by name, t10 comes before t2
            tiles.sort(key=lambda at: [int(n[:9]) for n in re.findall(r"[0-9]+", names[at])])
        header, labels = slice(at, at + taken), [i for i, n in enumerate(names) if n in LABEL_NAMES]
        return cls(header, mark, len(names), tiles, id_at, length_at, goal_at, labels)

    def read_row(self, fields: list[str], line: int) -> Row | None:
        """The record's cells, or None if it does not fit these columns."""
        fields, extra = fields[: self.count], "".join(fields[self.count :])
        if self.mark is not None and max(self.tiles) < len(fields):
            fields += [""] * (self.count - len(fields))  # some programs leave out the last, empty
        if len(fields) != self.count or (extra[:1] not in "#" and "#" not in fields[-1]):
            return None
        fields[-1] = fields[-1].partition(" # ")[0].strip()
        board = ",".join(fields[at] for at in self.tiles)
        row = read_row(_ROW_BREAK.sub("/", tidy(board, line)), line)
        if row is None and self.mark is not None:  # under a header row, this is no title
            raise LineError(line, f"{reprlib.repr(board)} is not a board")
        if row is None or (len(self.tiles) == 1 and len(row.cells) < 4):
            return None
        if row.id is not None and len(self.tiles) > 1:
            raise LineError(line, not_a_tile(row.id))
        row.only_tiles = True
        if self.id is not None:
            row.id = from_spreadsheet(fields[self.id]) or None
        if self.length is not None:
            row.length = stated_length(fields[self.length], line)
        if self.goal is not None and fields[self.goal]:
            row.goals = (fields[self.goal],)
        return row

    def misfit(self, lines: list[str], line: int) -> str:
        """What to add to an error at this line, if the header may be its cause."""
        if line <= self.header.stop or len(lines[line - 1]) > LONGEST_LINE:
            return ""
        count = len(record(lines, line - 1, self.mark)[0])
        return (count != self.count) * (
            f". The header on line {self.header.start + 1} names {self.count} columns, but this "
            f"row has {count}: put commas between the columns, and quotes around a field with any"
        )
