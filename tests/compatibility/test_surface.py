"""A program that was written against a release keeps working. `released.json` only ever grows."""

import json
from pathlib import Path

import pytest
from compatibility.surface import surface

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.fixture(scope="module")
def today():
    return surface()


def breaks(old, new):
    """Why a call that suited the `old` parameters might not suit the `new`."""
    # A parameter that was required may gain a default.
    required = {name for name, _, default in old if default is None}
    new = [[name, kind, None if name in required else default] for name, kind, default in new]
    placed = [parameter for parameter in old if parameter[1].startswith("POSITIONAL")]
    reasons = [] if new[: len(placed)] == placed else ["the positional parameters changed"]
    reasons += [f"{parameter[0]} changed" for parameter in old if parameter not in new]
    added = [parameter for parameter in new if parameter not in old]
    needed = [name for name, kind, default in added if default is None and "VAR" not in kind]
    return reasons + [f"{name} is new and required" for name in needed]


def test_every_name_takes_the_calls_that_it_took(today):
    assert RELEASED["names"].keys() - today["names"].keys() == set()
    faults = {
        name: reasons
        for name, old in RELEASED["names"].items()
        if old is not None and (reasons := breaks(old, today["names"][name]))
    }
    assert faults == {}


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_every_flag_remains(today, command):
    assert set(RELEASED["flags"][command]) - set(today["flags"][command]) == set()


def test_every_id_keeps_its_arguments(today):
    assert {name: today["ids"].get(name) for name in RELEASED["ids"]} == RELEASED["ids"]


def test_a_break_would_be_seen():
    size, seed = ["size", "POSITIONAL_OR_KEYWORD", "3"], ["seed", "KEYWORD_ONLY", "0"]
    assert not breaks([size], [size, seed])
    assert not breaks([[*size[:2], None]], [size])
    assert breaks([size], [[*size[:2], None]])
    for new in ([seed], [[*size[:2], "4"]], [size, [*seed[:2], None]], [["a", *size[1:]], size]):
        assert breaks([size], new)
