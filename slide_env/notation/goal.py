"""The one goal of a text: the caller's, or the one in a comment, a column or a JSON key."""

import difflib
import re
import reprlib
import warnings
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

from slide_env._utils.checks import refuse
from slide_env.notation.entry import Entry, LineError
from slide_env.notation.layout import read_entries
from slide_env.rules import GOALS, Shape, named_goal, shape_name

_ALLOWED = f"one of {', '.join(map(repr, GOALS))} or a board"
_NAME = r"(blank[-_ ](?:first|last)|spiral\b)"
_ANYWHERE = re.compile(rf"""goal["']? ?[:=] ?["']?{_NAME}""", re.IGNORECASE)
_GOAL_LINE = re.compile(
    r'^"?(?:[^"#\n]*+#++|[ \t]*+//|(?=goal ?[:=] *[a-z]{3}))'  # a comment, or a title
    rf"(?:[ \t]*+goal[ -]++(?:is )?(?={_NAME}|\d)"
    r"|.*?\bgoal(?: state| board)?[ \t]*+[:=])"
    r"(?P<goal>(?:[ \t]*+\n *+#[ \t\d_.,|]++$){2,15}|.*)",  # perhaps a grid in the next comments
    re.IGNORECASE | re.MULTILINE,
)
_TILES_ONLY = re.compile(r"(?!.*\.\.)\W*+(?:[\d_x.]{1,3}+(?:[\s,;|/()\[\]]++|$)){3,}+|\d{8,9}")


class Said(NamedTuple):
    """Words that may name the goal."""

    line: int
    text: str


def goal_lines(text: str) -> list[Said]:
    if "goal" not in text.lower():
        return []
    found = [Said(line, match[1]) for line, match in _matches(_ANYWHERE, text)]
    for line, match in _matches(_GOAL_LINE, text):
        words = re.sub(r"\n *#", "\n", match["goal"]).partition("#")[0]
        found.append(Said(line, words.strip(" \t\n\"'`,;")))
    return found


def settle_goal(lines: list[Said], entries: list[Entry], given: str | None) -> str | Entry | None:
    """A name, a board, or None where no goal is named. All that is said of it must agree."""
    shapes = list(dict.fromkeys(entry.shape for entry in entries))
    goal, source, unread = None, f"{given} was given", {}
    if given is not None:
        try:
            goal = given if given in GOALS else _board(given, shapes)
        except ValueError as error:
            cause = f": {error}" if re.search(r"\d", given) else ""
            raise ValueError(f"{refuse('goal', _ALLOWED, given)}{cause}") from None
    rows = [Said(e.line, normalize("NFKC", said).strip()) for e in entries for said in e.goals]
    earliest = {one.text: one for one in sorted(lines + rows, reverse=True)}
    for line, said in sorted(earliest.values()):
        try:
            name = re.match(_NAME, said, re.IGNORECASE)
            named = re.sub("[_ ]", "-", name[0].lower()) if name else _board(said, shapes)
        except ValueError as error:
            # Prose may speak of a goal too, and a column of that name may hold anything.
            problem = f"the goal must be {_ALLOWED}, not {reprlib.repr(said)}"
            if _TILES_ONLY.fullmatch(said):
                raise LineError(line, f"{problem}: {error}") from None
            if difflib.get_close_matches(said[:20].lower(), GOALS, cutoff=0.8):
                raise LineError(line, problem) from None
            unread[said] = LineError(line, problem)
            continue
        if goal is None:
            goal, source = named, f"line {line} says {said}"
        elif any(_tiles(named, shape) != _tiles(goal, shape) for shape in shapes):
            raise LineError(line, f"this says that the goal is {said}, but {source}")
    column = {row.text for row in rows}
    if (odd := [said for said in unread if said in column]) and len(odd) < len(column):
        raise unread[odd[0]]  # the column's other rows do hold goals
    if unread:
        warnings.warn(f"{next(iter(unread.values()))}, so it is not used", stacklevel=2)
    return goal


def _tiles(goal: str | Entry, shape: Shape) -> list[int]:
    return list(named_goal(shape, goal)) if isinstance(goal, str) else goal.tiles


def _board(text: str, shapes: list[Shape]) -> Entry:
    try:
        boards = read_entries(text, shapes[0])
    except LineError as error:
        raise ValueError(error.cause) from None
    if len(boards) != 1:
        raise ValueError(f"it holds {len(boards)} boards")
    if len(shapes) > 1:
        raise ValueError(f"the boards are {' and '.join(map(shape_name, shapes))}, so use a name")
    return boards[0]


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    line, seen = 1, 0
    for match in pattern.finditer(text):
        line, seen = line + text.count("\n", seen, match.start()), match.start()
        yield line, match
