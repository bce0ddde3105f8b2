"""Every option that takes a range reads it in the same way."""

from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slide_agents._utils.option_types import DEPTH
from slide_agents.cli import main
from slide_agents.cli.seeds import parse_seeds
from slide_env.rules import parse_range

MARKS = st.sampled_from(["-", "..", ":", "\N{EN DASH}"])


@given(st.integers(1, 30), st.integers(1, 30), MARKS)
def test_the_options_agree(low, span, mark):
    pair = low, low + span
    text = f"{low}{mark}{low + span}"
    assert parse_range("--distance", text) == DEPTH.check("scramble_depth", text) == pair
    assert parse_seeds(text) == list(range(low, low + span + 1))
    with mock.patch("slide_env.play.Game") as game, mock.patch("slide_env.play.play_in_window"):
        assert main(["play", "--scramble-depth", text]) == 0
    assert game.call_args.kwargs["scramble_depth"] == pair


@given(st.integers(0, 99), MARKS, st.sampled_from(["{0}{1}", "{1}{0}", "{0}{1}{0}{1}{0}", "{0}.5"]))
def test_any_other_text_is_refused_by_name(number, mark, form):
    with pytest.raises(ValueError, match="--distance must be like 20 or 1-30"):
        parse_range("--distance", form.format(number, mark))
