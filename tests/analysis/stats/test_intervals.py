import functools
import itertools

import numpy as np
import pytest
from scipy import stats

from analysis.stats import intervals
from analysis.stats.intervals import NoInterval, paired_bootstrap, widened_if_sparse


def interval(*strata, seed=0):
    differences = {f"s{index}": np.asarray(each, float) for index, each in enumerate(strata)}
    found = paired_bootstrap(differences, np.random.default_rng(seed))
    return found.low, found.high


def bell(size, spread=1.0):
    return spread * stats.norm.ppf((np.arange(size) + 0.5) / size)


@pytest.mark.parametrize("size", [5, 10, 100])
def test_one_scenario_of_normal_data_gives_students_interval(size):
    expected = stats.ttest_1samp(bell(size), 0).confidence_interval()
    assert interval(bell(size)) == pytest.approx(tuple(expected), rel=0.05)


@pytest.mark.parametrize(("freedom", "t"), [(2, 4.303), (4, 2.776), (10, 2.228), (30, 2.042)])
def test_the_bootstrap_is_widened_by_the_t_of_the_printed_tables(freedom, t, monkeypatch):
    shifts = np.linspace(-1, 1, 2001) / 0.95 * 1.95996
    monkeypatch.setattr(intervals, "_resampled_shifts", lambda *_: shifts)
    assert interval(bell(freedom + 1)) == pytest.approx((-t, t), abs=5e-4)


def test_two_unequal_scenarios_give_welchs_interval():
    first, second = 1 + bell(6, spread=3), bell(6) - 1
    # The mean of two equal strata is half the difference between one and the other's negative.
    expected = np.array(stats.ttest_ind(first, -second, equal_var=False).confidence_interval()) / 2
    assert interval(first, second) == pytest.approx(expected, rel=0.05)


def test_many_skewed_seeds_give_scipys_percentile_bootstrap():
    rng = np.random.default_rng(1)
    sample = rng.geometric(0.3, 300)
    expected = stats.bootstrap([sample], np.mean, method="percentile", rng=rng).confidence_interval
    assert interval(sample) == pytest.approx(tuple(expected), abs=0.02)


def test_the_interval_leans_the_way_the_data_do():
    low, high = interval([0] * 18 + [1, 9])
    assert high - 0.5 > 1.5 * (0.5 - low)


def test_scenarios_weigh_by_their_pairs_and_add_no_spread_of_their_own():
    low, high = interval(bell(12), bell(4))
    assert interval(bell(12), 100 + bell(4)) == pytest.approx((low + 25, high + 25))


@pytest.mark.parametrize(
    ("scenarios", "seeds", "static_rate", "realtime_rate"),
    [(6, 3, 0.5, 2.0), (1, 10, 0.5, 2.0), (4, 15, 0.0, 0.2)],
)
def test_it_covers_the_truth_about_95_times_in_100(scenarios, seeds, static_rate, realtime_rate):
    rng = np.random.default_rng(2)
    danger = np.linspace(0.5, 1.5, scenarios)[:, None] * np.ones(seeds)
    truth = (realtime_rate - static_rate) * danger.mean()
    trials, covered = 400, 0
    for trial in range(trials):
        differences = rng.poisson(realtime_rate * danger) - rng.poisson(static_rate * danger)
        low, high = interval(*differences, seed=trial)
        covered += low <= truth <= high
    assert 0.92 <= covered / trials <= 0.98


@pytest.mark.parametrize(
    ("strata", "reason"),
    [
        ([], "no pairs"),
        ([[1], [2]], "3 matched seeds in every scenario, and each has 1"),
        ([[1, 2, 3], [1, 2]], "'s1' has 2"),
        ([[0, 0, 0], [2, 2, 2]], "no spread"),
    ],
)
def test_thin_evidence_gives_a_reason_instead(strata, reason):
    with pytest.raises(NoInterval, match=reason):
        interval(*strata)


@functools.cache
def both_intervals(pairs, up, down, size=1.0, paired=True):
    """The bootstrap's and the widened one, of so many rises and falls among ties."""
    values = size * np.repeat([1.0, -1.0, 0.0], [up, down, pairs - up - down])
    plain = paired_bootstrap({"s": values}, np.random.default_rng(0))
    return plain, widened_if_sparse(plain, values, paired=paired)


@pytest.mark.parametrize(
    ("pairs", "rise", "fall"), [(20, 0.05, 0.03), (20, 0.1, 0.05), (60, 0.04, 0.02)]
)
def test_rare_differences_are_covered_though_those_seen_have_the_other_sign(pairs, rise, fall):
    counts = [each for each in itertools.product(range(9), range(7)) if any(each)]
    table = [(up, down, pairs - up - down) for up, down in counts]
    chances = stats.multinomial.pmf(table, pairs, [rise, fall, 1 - rise - fall])
    found = [both_intervals(pairs, *each) for each in counts]
    below = np.average([[i.high < rise - fall for i in both] for both in found], 0, chances)
    above = np.average([[i.low > rise - fall for i in both] for both in found], 0, chances)
    assert below[0] > 0.06
    assert max(below[1], above[1]) < 0.025


def test_one_fall_in_twenty_has_the_ends_of_tangos_score_interval():
    _, found = both_intervals(20, 0, 1, size=3.0)
    for end in (found.low / 3, found.high / 3):
        # The likeliest share of falls, given that difference, by search.
        falls = np.linspace(max(0, -end) + 1e-9, (1 - end) / 2 - 1e-9, 100_001)
        fall = falls[np.argmax(np.log(falls) + 19 * np.log(1 - 2 * falls - end))]
        score = (-1 - 20 * end) / np.sqrt(20 * (2 * fall + end * (1 - end)))
        assert abs(score) == pytest.approx(1.96, abs=0.03)


@pytest.mark.parametrize("pairs", [6, 20, 200])
def test_zero_is_left_out_only_from_six_differing_pairs_and_then_nothing_is_widened(pairs):
    assert all(both_intervals(pairs, up, 0)[1].low <= 0 for up in range(1, 6))
    plain, found = both_intervals(pairs + 1, 6, 0)
    assert found == plain


@pytest.mark.parametrize("rises", [[1, 1, 2], [1, 1, 1, 1, 2], [1, 1, 1, 1, 2, 0]])
def test_fewer_pairs_are_never_clearer_than_the_same_with_a_tie(rises):
    plain = paired_bootstrap({"a": np.array(rises, float)}, np.random.default_rng(0))
    assert widened_if_sparse(plain, np.array(rises, float), paired=True).low <= 0


def test_a_rare_count_reaches_wilsons_upper_end():
    plain, found = both_intervals(20, 1, 0, paired=False)
    wilsons = stats.binomtest(1, 20).proportion_ci(method="wilson").high
    assert (found.low, found.high) == pytest.approx((plain.low, wilsons))
