"""`--distance`, which several commands share."""

import re
from typing import Annotated

from tyro.conf import arg

from slide_env._utils.checks import refuse

Distance = Annotated[str | None, arg(metavar="N|LOW-HIGH")]


def parse_distance(text: str | None) -> int | tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:(?:[-,:\u2013 ]|\.\.)\s*([0-9]{1,9})\s*)?", text)
    if not match:
        raise refuse("--distance", "like 20 or 1-30", text)
    return (int(match[1]), int(match[2])) if match[2] else int(match[1])
