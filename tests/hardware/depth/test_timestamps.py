import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardware.depth.timestamps import WRAP_S, Timestamps

PERIOD_S, DELAY_S = 1 / 30, 0.07


@given(st.floats(-1, 0), st.lists(st.integers(0, 4), min_size=1, max_size=40))
def test_a_recording_keeps_true_time_through_a_wrap_with_drops_and_repeats(before_s, steps):
    stamps, numbers = Timestamps(PERIOD_S), np.cumsum([0, *steps]).tolist()
    placed = [stamps.place(500 + n, (before_s + n * PERIOD_S) % WRAP_S, None) for n in numbers]
    assert [found is None for found in placed[1:]] == [step == 0 for step in steps]
    for number, found in zip(numbers, placed, strict=True):
        assert found is None or found == (number, pytest.approx(number * PERIOD_S, abs=1e-9))


def test_an_old_frame_that_comes_again_is_left_out():
    stamps = Timestamps(PERIOD_S)
    placed = [stamps.place(n, n * PERIOD_S, None) for n in (4, 5, 6, 5, 7)]
    assert [found and found[0] for found in placed] == [0, 1, 2, None, 3]


def test_time_and_count_go_on_when_the_camera_starts_again():
    stamps = Timestamps(PERIOD_S)
    stamps.place(900, 70.0, 10.0)
    assert stamps.place(1, 0.2, 12.0) == (1, pytest.approx(12.0 - DELAY_S))


@pytest.mark.parametrize("drift", [-1e-4, 1e-4])
def test_a_drifting_clock_that_wraps_is_tied_to_the_hosts_and_a_late_frame_is_seen_to_be(drift):
    stamps, random, worst_s = Timestamps(PERIOD_S), np.random.default_rng(0), 0.0
    for number in range(1800):
        exposed = 50 + number * PERIOD_S
        arrived = exposed + DELAY_S + (random.exponential(0.01) if number else 0.0)
        stamp_s = (number * PERIOD_S * (1 + drift) - 30) % WRAP_S
        worst_s = max(worst_s, abs(stamps.place(number, stamp_s, arrived)[1] - exposed))
    assert worst_s < 0.002


def test_a_wrap_is_counted_across_a_long_pause():
    stamps = Timestamps(PERIOD_S)
    stamps.place(0, 100.0, 5.0)
    assert stamps.place(1, (100 + 5000) % WRAP_S, 5005.0)[1] == pytest.approx(5005 - DELAY_S)


@pytest.mark.parametrize(
    ("on_host", "exposed"),
    [(9.95, 9.95), (9.95 - WRAP_S, 9.95), (9.95 + WRAP_S, 9.95), (7.0, 7.0), (11.0, 10 - DELAY_S)],
)
def test_the_drivers_own_time_is_believed_unless_it_has_wrapped_or_is_to_come(on_host, exposed):
    assert Timestamps(PERIOD_S).place(0, 1.0, 10.0, on_host)[1] == pytest.approx(exposed)
