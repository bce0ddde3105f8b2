"""Find the final answer in a language model's reply, in time linear in the reply's length."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from slide_env.rules import Action
from slide_env.text.moves import has_words, parse_moves

_END_OF_TURN = re.compile(r"</s>|<eos>|<end_of_turn>|<[|\uff5c](?:im_end|eot|end[_\u2581]?of)")
# Reasoning and tools' output, as different models mark them.
_ASIDE = r"(?:(?:\w++:)?+think(?:ing)?+|thoughts?+|reasoning|scratchpad|tool_(?:call|response))"
_ASIDE_OPENS = re.compile(rf"< ?{_ASIDE} ?>|\[think\]|<\|channel\|>analysis")
_ASIDE_CLOSES = re.compile(rf"< ?/{_ASIDE} ?>|\[/think\]|<\|channel\|>final")
_ANSWER_MARK = re.compile(r"\\boxed\s*+\{|<\s*+/?+\s*+answer\s*+>(?!\W{1,2}tags?\b)")


def read_moves(reply: object) -> list[Action]:
    """The moves of the assistant's final answer. An empty answer has none.

    Raises:
        ValueError: The moves cannot be read. The message says why.
    """
    text = _without_reasoning(_assistant_text(reply).lower())
    # A reply may go on to mention the tags, or to box a number. Those are not answers.
    answer = next(filter(has_words, _answers(text)), None)
    if answer is None:
        answer = next(_answers(text), None)
    if answer is not None:
        return parse_moves(answer)
    if not has_words(text):
        raise ValueError("the reply holds no moves")
    try:
        return parse_moves(text)
    except ValueError as error:
        raise ValueError(f"the reply has no <answer></answer>, and {error}") from None


def is_reply(value: object) -> bool:
    """Whether a value is text, a chat message or a list of messages, and not a list of actions."""
    if isinstance(value, list | tuple):
        return bool(value) and _is_message(value[-1])
    return isinstance(value, str) or _is_message(value)


def _is_message(value: object) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "content") or hasattr(value, "role")


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _assistant_text(reply: object) -> str:
    if isinstance(reply, str):
        return reply
    if not is_reply(reply):
        raise ValueError(f"the reply is {type(reply).__name__}, not text")
    for message in reversed(reply if isinstance(reply, list | tuple) else [reply]):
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
    is_text = _field(content, "type") in ("text", "output_text") and not _field(content, "thought")
    return str(_field(content, "text")) if is_text else ""


def _without_reasoning(text: str) -> str:
    text = _END_OF_TURN.split(text, 1)[0]
    # The opening tag may be in the prompt, so a closing tag alone is enough.
    first, *later = _ASIDE_CLOSES.split(text)
    if later and later[-1].strip():
        first = later[-1]
    elif later and not _ASIDE_OPENS.search(first):
        first = ""
    outside, *reasoning = _ASIDE_OPENS.split(first, 1)
    if (later or reasoning) and not outside.strip():
        raise ValueError("the reply ends in its reasoning, with no answer")
    return outside


def _answers(text: str) -> Iterator[str]:
    """The text in each tag and box, last first. Generation may stop before the closing mark."""
    tag_end = box_end = len(text)
    for mark in reversed(list(_ANSWER_MARK.finditer(text))):
        if mark[0].endswith("{"):
            yield _before_closing_brace(text[mark.end() : box_end])
        else:
            if "/" not in mark[0]:
                yield text[mark.end() : tag_end]
            tag_end = mark.start()
        box_end = mark.start()


def _before_closing_brace(text: str) -> str:
    depth = 0
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            return text[: brace.start()]
    return text
