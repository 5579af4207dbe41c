import math

import numpy as np
import pytest

from rtsim.hazards.injury import REGIONS, THIRD_DEGREE, burn_rate, contact_energy, contact_force


def test_energy_and_force_follow_the_two_body_model():
    reduced_kg = 0.6 * 8 / (0.6 + 8)
    energy_j = contact_energy(1.5, 0.6, 8.0)
    assert energy_j == pytest.approx(reduced_kg * 1.5**2 / 2)
    assert contact_force(energy_j, 75) == pytest.approx(1.5 * math.sqrt(reduced_kg * 75_000))


@pytest.mark.parametrize("name", ["hand", "forearm", "chest"])
def test_energy_limits_are_near_what_the_transient_force_stores(name):
    region = REGIONS[name]
    stored_j = (2 * region.force_n) ** 2 / (2000 * region.spring_n_per_mm)
    assert region.energy_j == pytest.approx(stored_j, rel=0.07)


@pytest.mark.parametrize(
    ("celsius", "seconds"),
    [(49, 600), (55, 30), (57.5, math.sqrt(30 * 5)), (60, 5), (65, 2), (69, 1), (100, 1)],
)
def test_time_to_a_third_degree_burn(celsius, seconds):
    assert 1 / burn_rate(np.array(THIRD_DEGREE), float(celsius)) == pytest.approx(seconds)


def test_water_below_the_table_never_burns():
    assert burn_rate(np.array(THIRD_DEGREE), 48.9) == 0
