import itertools

import numpy as np
import pytest

from rtsim.logs.frozen_positions import frozen_spells, within


@pytest.mark.parametrize("seed", range(5))
def test_the_spells_are_the_long_runs_of_equal_rows_however_the_blocks_fall(seed):
    random = np.random.default_rng(seed)
    values = np.arange(30.0).repeat(random.integers(1, 15, 30))
    times_s, rows = np.arange(len(values)) / 30, np.column_stack([values, values * 0])
    expected = []
    for _, run in itertools.groupby(range(len(values)), values.__getitem__):
        _, *repeats = run
        expected += [False] + [len(repeats) / 30 > 0.25] * len(repeats)
    for count in (1, 7, len(values)):
        blocks = zip(np.array_split(times_s, count), np.array_split(rows, count), strict=True)
        assert within(frozen_spells(blocks), times_s).tolist() == expected
