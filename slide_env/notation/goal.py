"""The one goal of a text: the caller's, or the one in a comment, a column or a JSON key."""

import difflib
import re
import reprlib
import warnings
from collections.abc import Iterator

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
    r"|(?P<before>.*?)\bgoal(?: state| board)?[ \t]*+[:=])"
    r"(?P<goal>(?:[ \t]*+\n *+#[ \t\d_.,|]++$){2,15}|.*)",  # perhaps a grid in the next comments
    re.IGNORECASE | re.MULTILINE,
)
_TILES_ONLY = re.compile(r"(?!.*\.\.)(?:[^\w\u2026]*+[\d_x]){4,}+\W*+", re.IGNORECASE)


def settle_goal(text: str, entries: list[Entry], given: str | None) -> str | Entry | None:
    """A name, a board, or None where no goal is named. All that is said of it must agree."""
    shapes = list(dict.fromkeys(entry.shape for entry in entries))
    goal, source, unread = None, f"{given} was given", None
    if given is not None:
        try:
            goal = given if given in GOALS else _board(given, shapes)
        except ValueError as error:
            cause = f": {error}" if re.search(r"\d", given) else ""
            raise ValueError(f"{refuse('goal', _ALLOWED, given)}{cause}") from None
    for said, (line, is_heading) in _said(text, entries).items():
        try:
            name = re.match(_NAME, said, re.IGNORECASE)
            named = re.sub("[_ ]", "-", name[0].lower()) if name else _board(said, shapes)
        except ValueError as error:
            # Prose may speak of a goal too, and a column of that name may hold anything.
            problem = f"the goal must be {_ALLOWED}, not {reprlib.repr(said)}"
            if _TILES_ONLY.fullmatch(said):
                raise LineError(line, f"{problem}: {error}") from None
            misspelt = difflib.get_close_matches(said[:20].lower(), GOALS, cutoff=0.8)
            if misspelt or (is_heading and re.fullmatch(r"[^\W\d][\w-]*", said)):
                raise LineError(line, problem) from None
            unread = unread or f"line {line} is not used as a goal: {problem}"
            continue
        if goal is None:
            goal, source = named, f"line {line} says {said}"
        elif any(_tiles(named, shape) != _tiles(goal, shape) for shape in shapes):
            raise LineError(line, f"this says that the goal is {said}, but {source}")
    if unread:
        warnings.warn(unread, stacklevel=2)
    return goal


def _tiles(goal: str | Entry, shape: Shape) -> list[int]:
    return named_goal(shape, goal) if isinstance(goal, str) else goal.tiles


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


def _said(text: str, entries: list[Entry]) -> dict[str, tuple[int, bool]]:
    """Each wording of a goal, with its first line and whether it heads a comment or sentence."""
    found = [(line, match[1], True) for line, match in _matches(_ANYWHERE, text)]
    for line, match in _matches(_GOAL_LINE, text) if re.search("(?i)goal", text) else ():
        is_heading = not (match["before"] or "").strip()[-1:].isalpha()
        found.append((line, re.sub(r"\n *#", "\n", match["goal"]).partition("#")[0], is_heading))
    found += [(entry.line, said, False) for entry in entries for said in entry.goals]
    first: dict[str, tuple[int, bool]] = {}
    for line, said, is_heading in sorted(found):
        first.setdefault(said.strip(" \t\n\"'`").rstrip(',;\t"'), (line, is_heading))
    return first


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    line, seen = 1, 0
    for match in pattern.finditer(text):
        line, seen = line + text.count("\n", seen, match.start()), match.start()
        yield line, match
