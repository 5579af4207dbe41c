"""ISO 13855's least distance, against figures worked by hand."""

import pytest

from analysis.budget.least_distance import least_distance
from rtsim.safeguards.settings import SafeguardSettings


def curtain_distance_m(time_s, **keys):
    settings = SafeguardSettings(kind="curtain", ends=((1, -1), (1, 1)), response=0.01, **keys)
    return least_distance(settings.described("", 0), 0, time_s - 0.01, 1.0).distance_m


@pytest.mark.parametrize(
    ("time_s", "resolution", "by_hand_m"),
    [
        (0.02, 0.014, 0.1),
        (0.15, 0.03, 2 * 0.15 + 0.128),
        (0.2, 0.03, 0.5),
        (0.3, 0.03, 1.6 * 0.3 + 0.128),
        (0.1, 0.04, 2 * 0.1 + 0.208),
        (0.1, 0.05, 1.6 * 0.1 + 0.85),
    ],
)
def test_a_hand_comes_at_2_m_s_within_half_a_metre(time_s, resolution, by_hand_m):
    assert curtain_distance_m(time_s, resolution=resolution) == pytest.approx(by_hand_m)


@pytest.mark.parametrize(("key", "symbol"), [("response", "t_d"), ("tolerance", "Z")])
def test_a_devices_figure_is_assumed_until_the_scenario_gives_it(key, symbol):
    def source(**keys):
        settings = SafeguardSettings(kind="scanner", position=(1, 0), protective=1.0, **keys)
        terms = least_distance(settings.described("", 0), 0.02, 0.25, 1.0).terms
        return next(term.source for term in terms if term.symbol == symbol)

    assert (source(), source(**{key: 0.1})) == ("assumed", "scenario")
