"""Safeguards probed by people on foot, round a boom whose figures can be worked by hand."""

import contextlib
import json

import polars as pl
import pytest
from typer.testing import CliRunner

from benchmarks.leash.probe_setup import chain_of, task_of
from benchmarks.leash.turntable import curtain, probe_cell, scanner, write_cell
from leash.budget.probing.hand import Draw
from leash.budget.probing.prober import Setting
from leash.budget.safeguards.formula import growth_for
from leash.budget.safeguards.prober import SafeguardProber
from leash.budget.safeguards.ways_past import ways_past
from rtsim.cli.app import app
from rtsim.scenario import load_scenario
from rtsim.seeding import stream
from tests.leash.budget.stages import probed_here

pytestmark = pytest.mark.slow

WALKING, STEPS = Setting(0.0, 1.6), range(-100, 400)
OVER_THE_PLANE = (
    '[[actors]]\nkind = "hand"\nname = "hand"\npath = [[0, 2, 0, 0], [0.6, 0.6, 0, 0]]\n'
)


def prober_round(folder, tables, gate="zones"):
    task = task_of(load_scenario(write_cell(folder, tables)))
    return SafeguardProber(chain_of(gate), (task,), "robot", contextlib.ExitStack())


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return prober_round(tmp_path_factory.mktemp("boom"), scanner(3)).sweep


@pytest.fixture
def swept_once(sweep, monkeypatch):
    """The boom goes and stops in the same way whatever stands round it."""
    monkeypatch.setattr("leash.budget.safeguards.prober.sweep_of", lambda *_: sweep)


def test_a_field_that_is_too_small_fails_and_is_sized_as_by_hand(tmp_path, unrendered):
    run, cell = tmp_path / "run", write_cell(tmp_path, scanner(1.5) + OVER_THE_PLANE)
    options = ["--require", "--tolerance=40", "--delays=20ms", f"--out={run}"]
    with probed_here():
        result = CliRunner().invoke(app, ["budget", f"--scenario={cell}", *options])
    assert result.exit_code == 1, result.output
    assert "scanner is too small" in result.output
    budget = json.loads((run / "budget.json").read_text())
    assert "someone in the scenario meets the robot while it moves" in budget["unmet"]
    probing = budget["probing"]
    (size,) = probing["safeguarding"]["sizes"]
    # 1.6 (0.08 + 0.02 + 0.26) + 0.64 is 1.216. The standard adds 1.18, and a probe 0.85.
    assert size["formula_m"] == pytest.approx(2.396, abs=0.04)
    assert size["failing_m"] == pytest.approx(2.066, abs=0.1)
    assert size["failing_m"] < size["probed_m"] <= size["needed_m"] >= size["formula_m"]
    tasks = pl.read_parquet(run / "tasks/episodes.parquet")
    took_s = dict(tasks.select("gate", "duration_s").rows())
    longer = took_s["zones[latency=measured]"] / took_s["none"] - 1
    assert probing["cost"]["longer_than_ungated"] == pytest.approx(longer)
    assert probing["cost"]["timed_against_ungated"] == probing["cost"]["timed"] == 1
    worst = probing["worst"][0]
    assert (worst["episode"], worst["grow_m"]) == ("probe-built", 0)
    gaps = dict(pl.read_parquet(run / "episodes.parquet").select("episode", "least_gap_m").rows())
    assert gaps["probe-built"] == gaps["probe-size"] == 0
    sheet = (run / "report.html").read_text().partition('<article class="assessment">')[2]
    assert "This cell fails" in sheet
    assert "<figcaption>A probe that fails. probe-built" in sheet
    assert (run / "assessment.pdf").exists()


def test_a_curtain_is_put_as_far_off_as_by_hand():
    (size,) = probe_cell(curtain(1.8), 0.5).safeguarding.sizes
    assert size.built_m == pytest.approx(1.8 - 0.64, abs=0.02)
    # 1.6 (0.02 + 0.02 + 0.26) is 0.48, and the standard adds 8 (30 - 14) mm.
    assert size.failing_m == pytest.approx(0.48, abs=0.1)
    assert size.formula_m == pytest.approx(0.608, abs=0.04)
    assert size.suffices
    # A gate that hangs has a lease of 100 ms in place of those 20 ms.
    assert size.hang_m >= size.probed_m + 1.6 * 0.08


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (curtain(1.8), None),
        (curtain(1.8) + "heights = [0.4, 0.9]\n", None),
        (curtain(1.8) + "heights = [0.7, 1.8]\n", "crawl under curtain"),
        (
            curtain(1.8) + "heights = [0.7, 1.8]\n"
            "[[fences]]\ncorners = [[1.8, -1], [1.8, 1]]\nheight = 0.6\n",
            None,
        ),
        (curtain(1.8) + "heights = [0.3, 0.8]\n", "step over curtain"),
        # The boom is 1.24 m high, and passes 0.44 m from the fence.
        (curtain(1.8).replace("[[safeguards]]", "height = 1.5\n[[safeguards]]"), "least 1.1 m"),
        (curtain(1.8).replace("[[safeguards]]", "height = 1.8\n[[safeguards]]"), "least 0.8 m"),
        (curtain(1.8).replace("[[safeguards]]", "height = 2.0\n[[safeguards]]"), None),
        (curtain(1.8) + "[[fences]]\ncorners = [[0, 1.15], [1, 1.15]]\nheight = 1.2\n", None),
        # Something lower stands just inside a fence that is high enough.
        (curtain(1.8) + "[[fences]]\ncorners = [[0, 0.95], [1, 0.95]]\nheight = 1.2\n", None),
        (scanner(3) + "height = 1.1\n", "duck under scanner"),
        (scanner(3) + "height = 0.15\n", "too coarse"),
    ],
)
def test_a_way_over_or_under_the_guards_is_found(tmp_path, swept_once, tables, words):
    found = [*ways_past(prober_round(tmp_path, tables).floor, 1.24)]
    assert len(found) == bool(words), found
    assert all(words in each for each in found)


@pytest.mark.parametrize(
    "tables",
    [
        scanner(3).replace("360deg", "270deg"),
        curtain(1.8).replace("[-1, -1], [-1, 1]", "[-1, -1]]\n[[fences]]\ncorners = [[-0.6, 1]"),
        curtain(1.8).replace("[[safeguards]]", "height = 0.6\n[[safeguards]]"),
        scanner(3) + "[[fences]]\ncorners = [[0.9, 0.2], [0.9, 0.9]]\n",
    ],
    ids=["a blind sector", "an open side", "a low fence", "a shadow"],
)
def test_no_size_mends_a_way_in_that_is_not_watched(tmp_path, swept_once, tables):
    prober = prober_round(tmp_path, tables)
    assert growth_for(prober.floor, 0, 0.6 if "curtain" in tables else 1.7, STEPS) is None
    assert any(prober.fresh(WALKING).failed for _ in range(20))


@pytest.mark.parametrize(("restart", "fails"), [("1s", True), ("interlock", False)])
def test_only_an_interlock_holds_with_someone_behind_a_curtain(
    tmp_path, swept_once, restart, fails
):
    prober = prober_round(tmp_path, f'{curtain(1.8)}restart = "{restart}"\n')
    draw = Draw.of(stream(0, "test"), 0)._replace(share=0.2)
    assert prober.throw(draw, WALKING._replace(fault="restart")).failed is fails


def test_the_formula_has_the_stop_that_the_gate_is_set_to_make(tmp_path):
    prober = prober_round(tmp_path, scanner(3), "zones[stop.category=0]")
    terms = {t.symbol: t.value for t in prober.least_distance(prober.floor.devices[0], 0).terms}
    assert terms["t_s"] == pytest.approx(0.05 + 90 / 360, abs=0.015)  # with the brakes' delay


def test_a_cell_that_nobody_can_enter_is_not_passed(swept_once):
    fence = "[[fences]]\ncorners = [[2, -2], [-2, -2], [-2, 2], [2, 2]]\nclosed = true\n"
    probing = probe_cell(fence + scanner(1), 0.3)
    assert probing.out_of_reach
    assert not probing.confirmed
