"""Header rows: which columns of a table hold the board, its id and its optimal length."""

import csv
import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass

from slide_env.notation.cells import not_a_tile, read_row, value_of
from slide_env.notation.entry import EMPTY, LineError, Row

# The likeliest name first. A scramble's "depth" is not a length: it need not be optimal.
BOARD_NAMES = ("board", "tiles", "state", "grid", "puzzle", "start", "scramble", "position")
ID_NAMES = ("id", "name", "instance", "index", "no", "number", "boardid", "puzzleid")
LENGTH_NAMES = (
    *("optimal", "optimallength", "optimalmoves", "opt", "distance"),
    *("length", "len", "solutionlength", "moves", "cost"),
)
_NUMBERED = re.compile(r"[a-z]*\d+|r\d+c\d+|[a-z]")  # 3, t3, cell_3, r0c3, D


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


def stated_length(text: str, line: int) -> int | None:
    """A length column's value. One that is left open (``, `-`, `null`, `-1`) is unknown."""
    value = value_of(text)
    if text in ("?", "-1") or (value in (0, EMPTY) and not text[:1].isdigit()):
        return None
    if value is None:
        raise LineError(line, f"the optimal length must be a whole number, not {text[:20]!r}")
    return value


@dataclass(frozen=True)
class Columns:
    mark: str | None
    count: int
    tiles: list[int]
    id: int | None
    length: int | None

    @classmethod
    def from_header(cls, text: str) -> "Columns | None":
        """The columns that this line names, or None if it is no header row."""
        mark = max("\t;|,", key=text.count) if re.search("[\t;|,]", text) else None
        names = [plain_name(field) for field in _fields(text, mark)]
        tiles = [at for at, name in enumerate(names) if _NUMBERED.fullmatch(name)]
        id_at, length_at = find(names, ID_NAMES), find(names, LENGTH_NAMES)
        numbers = [names[at] for at in tiles if names[at].isdigit()]
        if numbers:  # pandas numbers its columns, but only words set that apart from data
            counted = [str(number) for number in range(len(numbers) + 1)]
            indexed = names == ["", *counted[:-1]]
            named = id_at is not None or length_at is not None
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
        return cls(mark, len(names), tiles, id_at, length_at)

    def read_row(self, text: str, line: int) -> Row | None:
        """The row's cells, or None if the line does not fit these columns."""
        fields = _fields(text, self.mark)
        if self.mark is not None and not any(fields[self.count :]):
            fields = fields[: self.count]
            if self.tiles[-1] < len(fields):  # some programs leave out a row's last empty fields
                fields += [""] * (self.count - len(fields))
        if len(fields) != self.count:
            return None
        board = ",".join(fields[at] for at in self.tiles)
        row = read_row(re.sub(r"[])]\s*,?\s*[\[(]", "/", board), line)
        if row is None and self.mark is not None:  # under a header row, this is no title
            raise LineError(line, f"{reprlib.repr(board)} is not a board")
        if row is None or (len(self.tiles) == 1 and len(row.cells) < 4):
            return None
        if row.id is not None and len(self.tiles) > 1:
            raise LineError(line, not_a_tile(row.id))
        row.only_tiles = True
        if self.id is not None:
            row.id = fields[self.id] or None
        if self.length is not None:
            row.length = stated_length(fields[self.length], line)
        return row


def _fields(text: str, mark: str | None) -> list[str]:
    if mark is None:
        return text.split()
    fields = next(csv.reader([text], delimiter=mark, skipinitialspace=True), [])
    return [field.strip() for field in fields]
