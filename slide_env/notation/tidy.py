"""Text without its comments and Python's wrappings."""

import re

from slide_env.notation.entry import LineError

JOINED = "\x01"  # stands for a line break inside a list, so that later lines keep their numbers
INNERMOST = re.compile(r"[\[({]([^][(){}]*+)[])}]")
BRACKET = re.compile(r"[][(){}]")

# The # of `Korf #1 123406758` starts no comment. A date after it is no board.
_COMMENT = re.compile(
    r'^[ "]*+((?:\d\d?x\d\d?|\d\d?-p|[^\W\d])[^\d\n#]{1,40}#\d++)[":,;\t ]++'
    r"(?=(?:[^\w\n#]{0,4}[\d_]){9}|(?:[^\w\n#]{0,4}[\d_]\b){4}|[\da-fA-F]{16})"
    r"(?!\d\d?[/.]\d\d?[/.]|\d{4}-)|#.*|^ *//.*",
    re.MULTILINE,
)
_SPREADSHEET = re.compile(r"#N/A|N/A|n/a|#(?:DIV/0!|REF!|VALUE!|NUM!|NAME\?)")  # not comments
PYTHON = re.compile(
    r"\b(?:np|numpy)\.\w{1,9}\(([\d.]{1,9})\)"  # np.int64(7)
    r"|,\s{0,80}(?:dtype=[\w.]+|device='[\w:]+'|shape=\([\d, ]{1,40}\))"
    r"|\b(?:np\.|numpy\.|torch\.)?(?:array|tensor|Board)(?=\()"
)
_BOXED_CELL = re.compile(r"\[ {0,3}([\w.-]{0,3}) {0,3}\]")


def tidy(text: str, line: int) -> str:
    """`text`, which starts at `line`, with lists that were wrapped over lines joined."""
    if "#" in text or "/" in text:
        text = _SPREADSHEET.sub(lambda match: match[0].lstrip("#").replace("/", ""), text)
        text = _COMMENT.sub(lambda match: f"{match[1]}: " if match[1] else "", text)
    if not BRACKET.search(text):
        return text
    if text.count("[") != text.count("]"):
        opened = text.count("[") > text.count("]")
        line += text.count("\n", 0, text.rfind("[" if opened else "]"))
        cause = "a [ is never closed: the text may be cut short" if opened else "a ] has no ["
        raise LineError(line, cause)
    text = PYTHON.sub(lambda match: match[1] or JOINED * match[0].count("\n"), text)
    text = _BOXED_CELL.sub(lambda match: f" {match[1] or '_'} ", text)
    return INNERMOST.sub(lambda match: match[0].replace("\n", JOINED), text)
