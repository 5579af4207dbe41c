import numpy as np
import pytest
from scipy import stats

from analysis.stats.paired_proportions import Shift, fewest_pairs


def worst_error(pairs, shift):
    """The greatest chance that the bound is under a true shift, by summing over every outcome."""
    most_up, up = [], -1
    for down in range(pairs + 1):  # more pairs going down can only lower the bound
        while up + down < pairs and Shift(up + 1, down, pairs)._rules_out(shift):
            up += 1
        most_up.append(up)
    least = max(0, -shift)
    shares_down = least + ((1 - shift) / 2 - least) * np.linspace(0, 1, 21)[:, None] ** 3
    downs, shares_up = np.arange(pairs + 1), (shares_down + shift) / (1 - shares_down)
    passing = stats.binom.cdf(most_up, pairs - downs, shares_up.clip(0, 1))
    return (stats.binom.pmf(downs, pairs, shares_down) * passing).sum(axis=1).max()


@pytest.mark.parametrize("shift", [-0.2, -0.05, 0, 0.01, 0.05, 0.2])
def test_a_bound_fails_at_most_one_time_in_twenty_and_not_far_less(shift):
    errors = [worst_error(pairs, shift) for pairs in (*range(1, 100), *range(100, 301, 20))]
    assert 0.045 < max(errors) <= 0.05


@pytest.mark.parametrize("up", [0, 1, 7, 30, 60])
def test_with_no_pair_going_down_the_upper_bound_is_close_to_clopper_and_pearsons(up):
    exact = stats.binomtest(up, 60).proportion_ci(0.9, "exact").high
    assert exact - 1e-3 <= Shift(up, 0, 60).upper <= exact + 0.005
    assert exact - 1e-3 <= -Shift(0, up, 60).lower <= exact + 0.005


@pytest.mark.parametrize("tolerance", [0.01, 0.05, 0.1, 0.25, 0.5])
def test_the_fewest_pairs_are_just_enough_if_all_agree(tolerance):
    pairs = fewest_pairs(tolerance)
    assert (1 - tolerance) ** (pairs - 1) > 0.05 >= (1 - tolerance) ** pairs
    assert Shift(0, 0, pairs - 1).upper > tolerance >= Shift(0, 0, pairs).upper


def test_the_pairs_that_it_asks_for_are_just_enough():
    needed = Shift(2, 1, 60).pairs_to_show(0.05)
    assert Shift(needed / 30, needed / 60, needed).upper <= 0.05
    assert Shift((needed - 1) / 30, (needed - 1) / 60, needed - 1).upper > 0.05
    assert Shift(3, 0, 60).pairs_to_show(0.05) is None
