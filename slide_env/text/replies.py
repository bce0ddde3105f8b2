"""Reading the moves out of a language model's reply, in time linear in its length.

Every repeat in the patterns here is possessive, so none of them backtracks.
"""

import re
from collections.abc import Mapping

from slide_env.rules import Action

_NAMES = [action.name.lower() for action in Action]
_ACTIONS = {name[0]: action for name, action in zip(_NAMES, Action, strict=True)}
_FILLERS = ("then", "and", "move", "moves", "step", "steps", "slide", "tile")
_USUAL_WORDS: dict[str, list[Action]] = {word: [] for word in _FILLERS} | {
    word: [_ACTIONS[name[0]]] for name in _NAMES for word in (name, name[0])
}
_QUOTED = 20  # characters of a word that is not a move

_MARK = re.compile(r"<\s*+/?+\s*+answer\s*+>|\\boxed\s*+\{|\{|\}")
_MARKUP = re.compile(
    # LaTeX, where \left( and \rightarrow are no moves; then Markdown, HTML and end-of-turn tokens.
    r"\\(?:(?:text|math)[a-z]*+|(?:long)?+rightarrow|to|quad|qquad|cdot|(?:left|right)[(\[)\]\\])"
    r"|```(?:(?:plain)?+text|json)|<br\b|<\|\w++\|>"
)
# "U (up)" and "up (U)" are one move.
_GLOSS = re.compile(
    "|".join(
        rf"\((?<=\b{first}{space}\(){second}\)"
        for name in _NAMES
        for first, second in [(name, name[0]), (name[0], name)]
        for space in ("", " ")
    )
)
# A power, as in U*2, stays with its word, so that it is refused and not misread.
_WORD = re.compile(r"[^\W_]++(?:[*^\u00d7][0-9]++)?+")
_SPELLED_OUT = re.compile(rf"(?=(.))(?:{'|'.join(_NAMES)})(?:wards?+)?+")


def read_moves(reply: object) -> list[Action]:
    """The moves of the last `<answer>` or `\\boxed{}`, or else of a reply that is moves alone.

    Raises `ValueError` with the reason if there are none to read. An empty answer is no moves.
    """
    text = _as_text(reply).lower()
    answer = _last_answer(text)
    text = text.rpartition("</think>")[2] if answer is None else answer
    moves: list[Action] = []
    for word in _WORD.findall(_GLOSS.sub(" ", _MARKUP.sub(" ", text))):
        found = _USUAL_WORDS[word] if word in _USUAL_WORDS else _moves_in(word)
        if found is not None:
            moves += found
        elif answer is None:
            raise ValueError("the reply has no <answer></answer>, and is not moves alone")
        else:
            shown = word[:_QUOTED] + "..." * (len(word) > _QUOTED)
            raise ValueError(f"the answer holds {shown!a}, which is not a move")
    if answer is None and not moves:
        raise ValueError("the reply holds no moves")
    return moves


def is_reply(value: object) -> bool:
    """Whether a value is text, a chat message or a list of messages, and not a list of actions."""
    if isinstance(value, list | tuple):
        return bool(value) and _is_message(value[-1])
    return isinstance(value, str) or _is_message(value)


def _is_message(value: object) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "content") or hasattr(value, "role")


def _moves_in(word: str) -> list[Action] | None:
    """Moves that are run together, as in ULDR or UpLeft. A number counts moves or names a tile."""
    if word.isdecimal():
        return []
    letters = _SPELLED_OUT.sub(r"\1", word) if word.strip("udlr") else word
    return None if letters.strip("udlr") else [_ACTIONS[letter] for letter in letters]


def _as_text(reply: object) -> str:
    """Chat libraries give a message, or a list of them that ends with the reply."""
    message = reply[-1] if isinstance(reply, list) and reply else reply
    text = message.get("content") if isinstance(message, Mapping) else reply
    if not isinstance(text, str):
        raise ValueError(f"the reply is {type(text).__name__}, not text")
    return text


def _last_answer(text: str) -> str | None:
    """What lies in the tag or box that opens last, of those that close."""
    last, tag = (0, 0), 0  # 0 is none, as nothing inside a tag or a box starts there
    braces: list[int] = []
    for mark in _MARK.finditer(text):
        found, start = mark[0], 0
        if found[-1] == "{":
            braces.append(0 if found == "{" else mark.end())
        elif found == "}":
            start = braces.pop() if braces else 0
        elif "/" in found:
            start, tag = tag, 0
        else:
            tag = mark.end()
        if start > last[0]:
            last = start, mark.start()
    answer = text[last[0] : last[1]]
    if tag and not answer:  # a model that is stopped at </answer> never writes it
        return text[tag:]
    return answer if last[0] else None
