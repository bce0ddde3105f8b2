"""Read the words of an answer as moves. What could mean other moves is refused.

The text is in lower case. Every repeat in the patterns is possessive, so none backtracks.
"""

import re

from slide_env.rules import Action

_ACTIONS = {action.name[0].lower(): action for action in Action}
_SPELLED_OUT = re.compile(r"(?=([udlr]))(?:up|down|left|right)(?:wards?+)?+")
_MOVES = r"(?<![a-z])(?:(?:up|down|left|right)(?:wards?+)?+|[udlr])++(?![a-z])"
_ARROW = re.compile(r"[-=]>|[\u2192\u21d2\u27f6]|\\(?:(?:long)?+rightarrow|to)(?![a-z])")
_MARKUP = re.compile(
    r"\\(?:(?:text|math)(?:bf|it|rm|sf|tt)?+|(?:display|text)style|boxed|q?quad"
    r"|cdot|(?:left|right)(?=[()\[\]\\.|]))(?![a-z])"  # LaTeX, where \left( is not a move
    rf"|```(?!{_MOVES})[a-z]++(?= *+\r?\n)"  # a code fence's language
    r"|</?(?:br|b|i|p|s|em|strong|code|pre|pad) ?/?>|<\|\w++\|>|[*`\"'{}]"
)
_FILLER = re.compile(r"\b(?:then|and|moves?|steps?|slide|tile)\b")
# Where these words are skipped, a mark stays, to tell how the next move is written.
_LABELS = {"tile": " \1 ", "move": " \2 ", "slid": " \2 "}
_WITH_TILE = re.compile(r"\x01[^\w\x01]*+(\w++)")
# Arrows, powers, deletions and unknown tags change the meaning, so they count as words.
_WORD = re.compile(r"[^\W_]++|\^|~~|</|(?!\u2192)[\u2190-\u21ff\u27a0-\u2bff]")

# A number is skipped only where it cannot be a count of repeats.
_TILE_OR_STEP = re.compile(r"\b(?:tile|slide|move|step) ++#?+\d++:?+(?! *+(?:move|step|tile)s\b)")
_LIST_NUMBER = re.compile(r"\(?+\b(\d{1,6}+)[.):]")
_TOTAL = re.compile(r"\b(\d{1,6}+) (?:move|step)s?+\b")
# What follows a move to explain it, as in "U (up)", "U: tile 5 up" and "U - slide up".
_DASH = re.compile(r" (?<=[a-z] ) *+[-\u2013\u2014] ++(?=tile|slide|move)")
_EXPLANATION = re.compile(r"(?<=[a-z])\s*+(\([^()]*+\)|(?:: |=(?!>))[^,;.\n]*+)")


def has_words(text: str) -> bool:
    """Whether the text holds anything but markup, numbers and filler words."""
    if text.lstrip()[:1] in _ACTIONS:
        return True
    words = _WORD.finditer(_FILLER.sub(" ", _plain(text)))
    return any(not word[0].isdigit() for word in words)


def names_a_move(text: str) -> bool:
    return re.search(_MOVES, text) is not None


def parse_moves(text: str) -> list[Action]:
    """The moves in the text of an answer. Raises `ValueError` with the reason if unsure."""
    if not text.strip("udlr, \n"):  # the form that the prompt asks for
        return [_ACTIONS[letter] for letter in text if letter in _ACTIONS]
    text, totals = _DASH.sub(": ", _plain(text)), []
    if re.search("[0-9]", text):
        text = _TILE_OR_STEP.sub(_label, text)
        totals = _TOTAL.findall(text)
        text = _without_list_numbers(_FILLER.sub(_label, _TOTAL.sub(" ", text)))
    parts = _EXPLANATION.split(_FILLER.sub(_label, text))
    letters = list(_letters(parts[0]))
    for explanation, rest in zip(parts[1::2], parts[2::2], strict=True):
        repeated = list(_letters(explanation))
        if repeated and repeated != letters[-len(repeated) :]:
            raise ValueError("the answer explains a move with other moves")
        letters += _letters(rest)
    _refuse_restatements(" ".join(parts[::2]))
    if any(int(total) != len(letters) for total in totals):
        raise ValueError("the answer gives a count that is not the number of its moves")
    return [_ACTIONS[letter] for letter in letters]


def _plain(text: str) -> str:
    return _MARKUP.sub(" ", _ARROW.sub("\u2192", text))


def _label(word: re.Match[str]) -> str:
    return _LABELS.get(word[0][:4], " ")


def _refuse_restatements(text: str) -> None:
    """Each of "U up", "up, tile 5 up", "up, move up" and "U L -> UL" may say its moves twice."""
    # A tile belongs to one move, and a verb to all that follow it.
    ways = [" ".join(_WITH_TILE.findall(text)), *_WITH_TILE.sub(" ", text).split("\2", 1)]
    written: list[str] = []
    for way in ways:
        words = " ".join(set(_WORD.findall(way)))
        written += [*set(_SPELLED_OUT.findall(words)), *set(_SPELLED_OUT.sub("", words)) - {" "}]
    if len(written) > len(set(written)):
        raise ValueError("the answer writes the same move in two ways")
    if "\u2192" in text and any(len(_letters(step)) > 1 for step in set(text.split("\u2192"))):
        raise ValueError("the answer has arrows between some moves and not others")


def _without_list_numbers(text: str) -> str:
    """The numbers of a list start before the first move and count up by one."""
    parts = _LIST_NUMBER.split(text)
    numbers = [int(number) for number in parts[1::2]]
    counts_up = numbers and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return " ".join(parts[::2]) if counts_up and not _WORD.search(parts[0]) else text


def _letters(text: str) -> str:
    """One letter for each move. Moves may be run together, as in "uldr" and "upleft"."""
    words = _WORD.findall(text)
    letters = {word: _SPELLED_OUT.sub(r"\1", word) for word in dict.fromkeys(words)}
    for word, short in letters.items():
        if short.strip("udlr"):
            shown = word if len(word) <= 20 else f"{word[:20]}..."
            raise ValueError(f"the answer holds {shown!a}, which is not a move")
    return "".join(map(letters.__getitem__, words))
