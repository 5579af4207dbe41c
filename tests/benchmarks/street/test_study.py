import contextlib
import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import rtsim
from benchmarks.street.study import commands
from benchmarks.street.study.__main__ import _claim
from benchmarks.street.study.table import times_fewer
from planners.learned.dataset import read_datasets
from planners.learned.policy import load_policy
from tests.rtsim.in_process import invoke


def test_the_ratios_interval_agrees_with_resampling_routes_outright():
    random = np.random.default_rng(0)
    metres = random.uniform(30, 160, (2, 60))
    hits = random.poisson(metres * random.uniform(0.5, 1.5, 60) * [[0.05], [0.4]])
    ours, theirs = (
        pl.DataFrame({"scenario": map(str, range(60)), "seed": 0, "collisions": c, "progress_m": m})
        for c, m in zip(hits, metres, strict=True)
    )
    found = times_fewer(ours, theirs)
    drawn = random.integers(60, size=(4000, 60))
    rates = hits[:, drawn].sum(axis=2) / metres[:, drawn].sum(axis=2)
    whole = hits.sum(axis=1) / metres.sum(axis=1)
    assert found.value == pytest.approx(whole[1] / whole[0])
    ends = np.quantile(rates[1] / rates[0], [0.025, 0.975])
    assert (found.interval.low, found.interval.high) == pytest.approx(ends, rel=0.02)
    assert times_fewer(ours.with_columns(collisions=0), theirs).value is None


def test_the_sixteen_tasks_are_held_out_and_validation_is_not():
    def routes(validate):
        _, arguments = commands.evaluation(commands.FULL, 5, validate, [])
        return arguments[arguments.index("--scenario") + 1].split(",")

    assert routes(False) == [f"{m}-{n}" for m in ("harbour", "terrace") for n in range(1, 9)]
    assert {name.partition("-")[0] for name in routes(True)} == {"lane", "market", "avenue"}


@pytest.mark.slow
def test_the_study_runs_end_to_end_at_toy_size(tmp_path):
    # The command passes over what is made. All but the last training is made here, where PyTorch
    # is imported only once.
    _claim(tmp_path, commands.TOY)
    *earlier, _ = commands.training(commands.TOY, ["--jobs", "1"])
    for step in earlier:
        with contextlib.chdir(tmp_path):
            made = invoke(*step.arguments)
        assert made.returncode == 0 and (tmp_path / step.makes).exists(), made.stderr
    command = [sys.executable, "-m", "benchmarks.street.study", "--out", tmp_path, "--jobs", "1"]
    done = subprocess.run([*command, "--toy", "--seeds", "1"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^\$ rtsim (\w+)", done.stderr, re.M) == ["train", "bench"]
    assert done.stdout == (tmp_path / "evaluation.md").read_text()
    assert "the expert (privileged)" in done.stdout
    episodes = rtsim.load_run(tmp_path / "evaluation").episodes
    rows = json.loads((tmp_path / "evaluation.json").read_text())["rows"]
    assert [row["planners"] for row in rows] == list(commands.PLANNERS.values())
    for row in rows:
        ours = episodes.filter(pl.col("planner").is_in(row["planners"]))
        assert row["collisions"]["value"] == pytest.approx(ours["collisions"].mean())
    assert [load_policy(tmp_path / name).card.settings["seed"] for name in commands.FINAL] == [
        0,
        1,
        2,
    ]
    assert set(read_datasets(tmp_path.glob("*.parquet")).table["map"]) == {"lane"}
    cloning, expert, own = (
        load_policy(tmp_path / n).card for n in ("cloning", "rl-expert", "rl-own")
    )
    assert cloning.data.keys() == expert.data.keys() == {commands.EXPERT} < own.data.keys()
    mixed = subprocess.run(command, capture_output=True, text=True)
    assert (mixed.returncode, "other than this study" in mixed.stderr) == (2, True)
