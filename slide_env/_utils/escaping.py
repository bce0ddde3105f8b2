"""Users' text, such as an id or a name, made to stay text wherever it is shown."""

import re

# Control codes, line breaks, marks that reorder a line, and a file name's undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[&<>|\\`*_\[\]~$#]|^[-+ ]|(?<=\d)[.)](?= )")
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
"""How a cell starts that a spreadsheet would compute."""


def for_terminal(text: object) -> str:
    """On one line, with each control code spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def for_markdown(text: object) -> str:
    def entity(match: re.Match[str]) -> str:
        # MathJax reads the finished page, where only an element keeps it from pairing these up.
        code = f"&#{ord(match[0])};"
        return f"<span>{code}</span>" if match[0] in "$\\" else code

    return _MARKUP.sub(entity, for_terminal(text))


def for_spreadsheet(text: object) -> str:
    """A leading `'` marks a cell as text."""
    cell = for_terminal(text)
    return f"'{cell}" if FORMULA.match(cell) else cell
