"""Find the final answer in a language model's reply, in time linear in the reply's length."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from slide_env.rules import Action
from slide_env.text.moves import has_words, names_a_move, parse_moves

_END_OF_TURN = re.compile(
    r"</s>|<eos>|<end_of_turn>|<[|\uff5c](?:im_end|eot|end.?of.?(?:text|sentence|turn|solution))"
)
# What opens and what closes reasoning, or a tool's text, as different models mark them.
_TAGS = r"think(?:ing)? thoughts? reason(?:ing)? analysis reflection scratchpad tool_\w++"
_ASIDES = [
    *((rf"< ?(?:\w++:)?{tag} ?>", rf"< ?/(?:\w++:)?{tag} ?>") for tag in _TAGS.split()),
    (r"\[think\]", r"\[/think\]"),
    (r"\u25c1think\u25b7", r"\u25c1/think\u25b7"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|start_thinking\|>", r"<\|end_thinking\|>"),
    (r"<\|channel\|>analysis", r"<\|channel\|>final"),
    (r"<\|channel>thought", r"<channel\|>"),
]
# The empty group after each mark tells which one matched.
_ASIDE_MARK = re.compile("|".join(f"{mark}()" for pair in _ASIDES for mark in pair))
_ANSWER_MARK = re.compile(r"\\boxed\s*+\{|<\s*+/?+\s*+answer\s*+>")
# It never overrules a tag, which may be followed by "the answer is right".
_LABEL = re.compile(r"\b(?:answer|solution)[*_ ]*+(?:is\b|[:\uff1a\r\n])")


def read_moves(reply: object) -> list[Action]:
    """The moves of the assistant's final answer. An empty answer has none.

    Raises:
        ValueError: The moves cannot be read. The message says why.
    """
    pieces = _outside_reasoning(_assistant_text(reply).lower())
    if len(pieces) > 1 and has_words(pieces[-1]):
        with suppress(ValueError):  # bare moves after the reasoning are the last answer
            return parse_moves(pieces[-1])
    text = " ".join(pieces)
    # A reply may go on to mention the tags, or to box a number. Those are not answers.
    answer = next(filter(has_words, _answers(text)), None)
    if answer is None:
        answer = next(_answers(text), None)
    text = _LABEL.split(text if answer is None else answer)[-1]
    if answer is not None:
        return parse_moves(text)
    if not has_words(text):
        raise ValueError("the reply holds no moves")
    try:
        return parse_moves(text)
    except ValueError as error:
        raise ValueError(f"the reply has no <answer></answer>, and {error}") from None


def is_reply(value: object) -> bool:
    """Whether a value is text, or one or more messages or parts, and not a list of actions."""
    if isinstance(value, list | tuple):
        return bool(value) and _is_record(value[-1])
    return isinstance(value, str) or _is_record(value)


def _is_record(value: object) -> bool:
    return isinstance(value, Mapping) or any(hasattr(value, n) for n in ("content", "role", "text"))


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _assistant_text(reply: object) -> str:
    if isinstance(reply, str):
        return reply
    if not is_reply(reply):
        raise ValueError(f"the reply is {type(reply).__name__}, not text")
    items = reply if isinstance(reply, list | tuple) else [reply]
    if all(_field(i, "type") and not (_field(i, "role") or _field(i, "content")) for i in items):
        return _content_text(items)  # the parts of one message
    for message in reversed(items):
        role = _field(message, "role") or _field(message, "type")  # LangChain has a type
        if role in ("assistant", "ai", "model", None):
            return _content_text(_field(message, "content"))
    raise ValueError("the reply has no message from the assistant")


def _content_text(content: object) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, list | tuple):
        return "".join(map(_content_text, content))
    if content is None:
        raise ValueError("the message's content is missing, not text")
    # Other parts hold reasoning, pictures and calls of tools.
    is_text = _field(content, "type") in ("text", "output_text", None)
    return str(_field(content, "text") or "") if is_text and not _field(content, "thought") else ""


def _outside_reasoning(text: str) -> list[str]:
    """The pieces of text before, between and after the blocks of reasoning."""
    text = _END_OF_TURN.split(text, 1)[0]
    pieces: list[str] = []
    opened: list[int] = []
    start = 0
    for mark in _ASIDE_MARK.finditer(text):
        kind, closes = divmod(mark.groups().index(""), 2)
        if not opened:
            pieces.append(text[start : mark.start()])
        start = mark.end()
        if closes and kind in opened:
            del opened[opened.index(kind) :]
        elif closes:  # the block was opened in the prompt
            pieces.clear()
        elif kind not in opened:
            opened.append(kind)
    pieces.append("" if opened else text[start:])
    if start and not "".join(pieces).strip():
        raise ValueError("the reply ends in its reasoning, with no answer")
    return pieces


def _answers(text: str) -> Iterator[str]:
    """The text in each tag and box, last first. Generation may stop before the closing mark."""
    tag_end = box_end = len(text)
    closed = False
    for mark in reversed(list(_ANSWER_MARK.finditer(text))):
        if mark[0].endswith("{"):
            yield _before_closing_brace(text[mark.end() : box_end])
        else:
            inside = text[mark.end() : tag_end]
            # A lone tag that stands as a word in a sentence with no move is only mentioned.
            if "/" not in mark[0] and (closed or inside[:1].isalnum() or names_a_move(inside)):
                yield inside
            tag_end, closed = mark.start(), "/" in mark[0]
        box_end = mark.start()


def _before_closing_brace(text: str) -> str:
    depth = 0
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            return text[: brace.start()]
    return text
