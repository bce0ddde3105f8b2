"""Read the words of an answer as moves. What could mean other moves is refused.

The text is in lower case. Every repeat in the patterns is possessive, so none backtracks.
"""

import re

from slide_env.rules import Action

_ACTIONS = {action.name[0].lower(): action for action in Action}
_SPELLED_OUT = re.compile(r"(?=([udlr]))(?:up|down|left|right)(?:wards?+)?+")
_MARKUP = re.compile(
    r"\\(?:(?:text|math)(?:bf|it|rm|sf|tt)?+|displaystyle|boxed|(?:long)?+rightarrow|to|q?quad"
    r"|cdot|(?:left|right)(?=[()\[\]\\.|]))(?![a-z])"  # LaTeX, where \left( is not a move
    r"|```(?:\w*te?xt|plain|json|python|markdown|bash|latex)"
    r"|</?(?:br|b|i|p|s|em|strong|code|pre|pad) ?/?>|<\|\w++\|>|[*`\"'{}]"
)
_FILLER = re.compile(r"\b(?:then|and|moves?|steps?|slide|tile)\b")
# Arrows, powers, deletions and unknown tags change the meaning, so they count as words.
_WORD = re.compile(r"[^\W_]++|\^|~~|</|(?![\u2192\u21d2\u27f6])[\u2190-\u21ff\u27a0-\u2bff]")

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
    words = _WORD.finditer(_FILLER.sub(" ", _MARKUP.sub(" ", text)))
    return any(not word[0].isdigit() for word in words)


def parse_moves(text: str) -> list[Action]:
    """The moves in the text of an answer. Raises `ValueError` with the reason if unsure."""
    if not text.strip("udlr, \n"):  # the form that the prompt asks for
        return [_ACTIONS[letter] for letter in text if letter in _ACTIONS]
    text, totals = _DASH.sub(": ", _MARKUP.sub(" ", text)), []
    if re.search("[0-9]", text):
        text = _TILE_OR_STEP.sub(" ", text)
        totals = _TOTAL.findall(text)
        text = _without_list_numbers(_FILLER.sub(" ", _TOTAL.sub(" ", text)))
    parts = _EXPLANATION.split(_FILLER.sub(" ", text))
    letters = list(_letters(parts[0]))
    for explanation, rest in zip(parts[1::2], parts[2::2], strict=True):
        repeated = list(_letters(explanation))
        if repeated and repeated != letters[-len(repeated) :]:
            raise ValueError("the answer explains a move with other moves")
        letters += _letters(rest)
    # "U up" may be one move or two.
    plain = " ".join(set(" ".join(parts[::2]).split()))
    if set(_SPELLED_OUT.findall(plain)) & set(_SPELLED_OUT.sub("", plain)):
        raise ValueError("the answer writes the same move as a letter and as a word")
    if any(int(total) != len(letters) for total in totals):
        raise ValueError("the answer gives a count that is not the number of its moves")
    return [_ACTIONS[letter] for letter in letters]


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
