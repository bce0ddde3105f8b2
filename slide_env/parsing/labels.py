"""What the words around plain boards say of them: the names of columns, and a goal's label."""

import re
from collections.abc import Iterable

from slide_env.parsing.entries import Entry, LineError
from slide_env.parsing.records import role

_NAME = re.compile(r"\.\.\.|[^\W\d][\w.()\[\]-]*+(?: [\w.()-]++){0,2}")
_LEAD = re.compile(r"^[\s#/]*+(?:(?:columns|fields|format) ?:)?")
_GOAL_LABEL = re.compile(
    r"^[ \t*\"']*+((?:the )?(?:goal|target|final|end)"
    r"(?:[ _]?(?:state|board|grid|tiles|position|configuration))?)"
    r"(?= = (?:np\.)?array\(|(?:(?:[^\w#]|[_x])*+\d){3})",
    re.IGNORECASE | re.MULTILINE,
)


def under_headers(entries: list[Entry], lines: Iterable[tuple[int, str]]) -> list[Entry]:
    """Under a header, the number after a board is its optimal length only if its name says so."""
    for line, text in lines:
        name = _last_column(text, 2 + (entries[0].id is not None))
        if name and role(name) != "optimal" and not re.search(r"(?:^| )opt", name):
            return [
                entry._replace(length=None) if entry.line > line else entry for entry in entries
            ]
    return entries


def _last_column(text: str, columns: int) -> str | None:
    """The last name in a header. None for any other line, such as a title or a note."""
    text = _LEAD.sub("", text.lower().replace('"', "")).strip(" \t,;|:")
    names = re.split(r"[,;|\t] *+", text)
    if is_spaced := len(names) == 1:  # then only the names or their count tell it from prose
        names = re.sub(r"\b(opt\w*) ", r"\1_", text).split()
    if not names or not all(_NAME.fullmatch(name.strip()) for name in names):
        return None
    first, last = role(names[0]), role(names[-1])
    is_header = not is_spaced or len(names) == columns or first in ("id", "board")
    is_header |= last == "result" or bool(re.fullmatch(r"\D+[01]", names[0]))
    return names[-1] if is_header and first != "goal" and last not in ("board", "list") else None


def refuse_labelled_goal(text: str) -> None:
    """A board that is labelled as the goal must not pass as one more puzzle."""
    if label := _GOAL_LABEL.search(text):
        cause = f"the board labelled {label[1]!r} is a goal, not a puzzle"
        hint = "write it as a comment, like # goal: 1 2 3/8 0 4/7 6 5, or give it with --goal"
        raise LineError(1 + text.count("\n", 0, label.start()), f"{cause}: {hint}")
