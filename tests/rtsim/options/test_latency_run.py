"""A run folder that serves as a trace is only data."""

import math
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

from rtsim.errors import InputError
from rtsim.options.latency import parse_latency
from tests.rtsim.record.test_tables import STORED


@pytest.fixture
def run(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "run"))


def edit(run, table, **columns):
    file = run / f"{table}.parquet"
    pl.read_parquet(file).with_columns(**columns).write_parquet(file)


def test_the_planner_that_it_names_is_not_loaded(run, monkeypatch):
    (run / "planted.py").write_text("open('ran', 'w')\ndef plan(observation): ...")
    monkeypatch.chdir(run)
    monkeypatch.syspath_prepend(run)
    for name in ("planted.py:plan", "planted:plan"):
        edit(run, "episodes", planner=pl.lit(name))
        edit(run, "decisions", response_s=0.25)
        assert set(parse_latency(f"trace:{run}#{name}").trace) == {0.25}
    assert "planted" not in sys.modules and not (run / "ran").exists()


@pytest.mark.parametrize("response_s", [None, -1.0, math.nan, math.inf, 1e9, "soon"])
def test_a_time_that_is_no_duration_is_refused(run, response_s):
    edit(run, "episodes", planner=pl.lit("mine"))
    edit(run, "decisions", response_s=pl.lit(response_s))
    with pytest.raises(InputError, match="is damaged"):
        parse_latency(f"trace:{run}")


def test_a_unit_does_not_apply_to_a_run(run):
    with pytest.raises(InputError, match=r"unknown planner in .* 'ms'"):
        parse_latency(f"trace:{run}#ms")
