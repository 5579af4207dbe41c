import contextlib
import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtsim.errors import InputError
from rtsim.units import parse_angle, parse_duration, to_ticks


@pytest.mark.parametrize(
    "text", ["0.2", " 0.2 S", "200ms", "2e2MS", "200000us", "200000\u00b5s", "200000\u03bcs"]
)
def test_one_duration_in_any_spelling(text):
    assert parse_duration(text) == 0.2


@pytest.mark.parametrize("text", ["", "s", "nan", "inf", "1e999", "-1ms", "25h", "1m", "1,5s"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(InputError):
        parse_duration(text)


@given(st.text("0123456789.+-eEmsuh ", max_size=8))
def test_any_text_is_refused_or_is_a_usable_duration(text):
    with contextlib.suppress(InputError):
        assert 0 <= parse_duration(text) <= 86_400


@given(st.integers(0, 86_400_000), st.sampled_from([1, 30, 100, 1000]))
def test_ticks_are_rounded_up_as_exact_arithmetic_would(ms, hz):
    assert to_ticks(parse_duration(f"{ms}ms"), hz) == math.ceil(Fraction(ms * hz, 1000))


def test_an_angle_needs_its_unit():
    assert parse_angle("90deg") == math.pi / 2
    with pytest.raises(InputError, match="unit"):
        parse_angle("90")
