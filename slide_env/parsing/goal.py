"""The goal of a text. It may be given by the caller, a comment, a column or a JSON key."""

import difflib
import re
import warnings
from collections.abc import Iterator

from slide_env._utils.checks import refuse
from slide_env.parsing.entries import Entry, LineError
from slide_env.parsing.plain import read_plain
from slide_env.rules import GOALS, Shape, named_goal, shape_name

_NAME = r"blank[-_ ](?:first|last)|spiral\b"
_GOAL_LINE = re.compile(
    r'^"?(?:[^"#\n]*+#++|[ \t]*+//|(?=[^"#\n]*?goal ?[:=] *+[a-z]{3}))'  # a comment, or a title
    rf"(?:[ \t]*+goal[ -]++(?:is )?(?={_NAME}|\d)"
    r"|.*?\b(?:goal|target)(?:[ _](?:state|board))?[ \t]*+[:=])"
    r"((?:[ \t]*+\n *+#[ \t\d_.,|]++$){2,15}|.*)",  # a grid may follow in the next comments
    re.IGNORECASE | re.MULTILINE,
)
_TILES_ONLY = re.compile(r"(?!.*\.\.)\W*+(?:[\d_x.]{1,3}+(?:[\s,;|/()\[\]]++|$)){3,}+|\d{8,9}")


def read_goal(text: str, entries: list[Entry], given: str | None) -> str | Entry | None:
    """A name, a board, or None if no goal is named. Every place that names one must agree."""
    shapes = list(dict.fromkeys(entry.shape for entry in entries))
    goal, source = None if given is None else _parse(given, shapes), f"{given} was given"
    column = {said: entry.line for entry in reversed(entries) for said in entry.goals or ()}
    places, unread = dict(_comments(text, entries)) | column, []
    for said, line in sorted(places.items(), key=lambda place: place[1]):
        name = re.match(_NAME, said.lower())
        try:
            named = _parse(re.sub("[_ ]", "-", name[0]) if name else said, shapes)
        except ValueError as error:
            is_misspelt = difflib.get_close_matches(said[:20].lower(), GOALS, cutoff=0.8)
            if is_misspelt or _TILES_ONLY.fullmatch(said):
                raise LineError(line, f"the {error}") from None
            unread.append((said, LineError(line, f"the {error}")))  # it may be prose
            continue
        if goal is None:
            goal, source = named, f"line {line} says {said}"
        elif any(_tiles(named, shape) != _tiles(goal, shape) for shape in shapes):
            raise LineError(line, f"this says that the goal is {said}, but {source}")
    in_column = [problem for said, problem in unread if said in column]
    if 0 < len(in_column) < len(column):  # the column's other rows do hold goals
        raise in_column[0]
    if unread:
        warnings.warn(f"{unread[0][1]}, so it is not used", stacklevel=2)
    return goal


def _parse(text: str, shapes: list[Shape]) -> str | Entry:
    if text in GOALS:
        return text
    problem = refuse("goal", f"one of {', '.join(map(repr, GOALS))} or a board", text)
    try:
        boards = read_plain(text, shapes[0])
    except LineError as error:
        raise ValueError(f"{problem}: {error.cause}" if "1" in text else str(problem)) from None
    if len(boards) != 1:
        raise problem
    if len(shapes) > 1:
        names = " and ".join(map(shape_name, shapes))
        raise ValueError(f"{problem}: the boards are {names}, so use a name")
    return boards[0]


def _tiles(goal: str | Entry, shape: Shape) -> list[int]:
    return list(named_goal(shape, goal)) if isinstance(goal, str) else goal.tiles


def _comments(text: str, entries: list[Entry]) -> Iterator[tuple[str, int]]:
    records = {entry.line for entry in entries if entry.goals is not None}  # an id names no goal
    line, seen = 1, 0
    for match in _GOAL_LINE.finditer(text):
        line, seen = line + text.count("\n", seen, match.start()), match.start()
        if line not in records:
            yield re.sub(r"\n *#", "\n", match[1]).partition("#")[0].strip(" \t\n\"'`,;"), line
