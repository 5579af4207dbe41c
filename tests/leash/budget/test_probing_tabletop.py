"""Probes on the tabletop."""

import contextlib
import functools
import itertools
from pathlib import Path

import pytest

from benchmarks.leash import closed_form, guarantee
from benchmarks.leash.probe_setup import chain_of, prober_of, task_of, threshold
from leash.budget.probing.prober import Prober, Setting
from leash.budget.probing.study import ProbingRequest
from leash.budget.probing.worst_probes import keep
from rtsim.episode.journal_entries import Event
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.replay import verify
from rtsim.scenario import load_scenario
from rtsim.world import PROBE
from tests.benchmarks.tabletop.rig import shipped
from tests.leash.budget.stages import probe_with

CELL = Path(__file__).parents[3] / "examples/cell/cell.toml"


@pytest.fixture
def exits():
    with contextlib.ExitStack() as stack:
        yield stack


def test_only_those_whom_the_task_needs_stay():
    names = {
        name: [
            actor["name"]
            for actor in task_of(shipped(name), acts=(None,)).spec.scenario.data["actors"]
        ]
        for name in ("knife", "kitchen")
    }
    assert names == {"knife": [PROBE], "kitchen": ["receiver", PROBE]}


@pytest.mark.parametrize("scenario", [shipped("knife"), load_scenario(CELL)], ids=["knife", "cell"])
def test_a_steered_probe_is_the_episode_of_its_scenario_file(scenario, exits, tmp_path):
    prober = prober_of(threshold(0.3), (task_of(scenario),), exits)
    thrown = next(t for _ in range(40) if (t := prober.fresh(Setting(0.05, 2.0))).failed)
    (probe,) = keep(prober, {"steady": thrown}, tmp_path)
    journal = read_journal(journal_path(tmp_path, probe.episode))
    hazards = [entry.hazard for entry in journal.entries if isinstance(entry, Event)]
    first_s = min(h.start_s for h in hazards if h.kind in ("contact", "cut"))
    assert first_s == pytest.approx(thrown.flight.met_s, abs=0.002)
    assert verify(tmp_path, probe.episode, journal.result.digest).matches
    assert load_scenario(tmp_path / probe.scenario).data == journal.spec.scenario.data


def test_a_probe_from_a_snapshot_goes_as_it_does_from_the_start(exits):
    prober = prober_of(
        threshold(0.9).replace("]", ",sensor.rate=25Hz]"), (task_of(shipped("pet")),), exits
    )
    quick = [prober.fresh(Setting(0.02, 2.0)) for _ in range(8)]
    prober._from_snapshot = lambda *_: None
    for thrown in quick:
        whole = prober.throw(thrown.draw, thrown.setting).flight
        assert whole.heeded_s == thrown.flight.heeded_s
        assert whole.met_s == pytest.approx(thrown.flight.met_s, abs=0.003)


@pytest.mark.slow
def test_a_gentle_contact_fails_a_probe_unless_only_injuries_count(exits):
    tasks = (task_of(shipped("pet")),)

    def fails(gate, harm, times):
        """Whether so many of 30 probes fail."""
        prober = Prober(chain_of(gate), tasks, harm, exits)
        failed = (prober.fresh(Setting(0.01, 0.5)).failed for _ in range(30))
        return times in itertools.accumulate(map(int, failed))

    assert fails("energy", "robot", 11)
    assert not fails("energy", "injury", 1)
    assert fails(threshold(-1), "injury", 1)


@pytest.mark.slow
def test_a_gate_that_stops_only_for_quick_hands_is_judged_by_slow_ones(tmp_path):
    tasks = task_of(shipped("pet")), task_of(shipped("knife"))
    asked = ProbingRequest(chain_of("energy"), tasks, (0, 0.01), 2.0, 0.02, "injury", 0, tmp_path)
    finding, probing = probe_with(["slower hands"], asked)
    assert finding.flaw == "stops-too-late" and probing.slower_speed < 1.32  # a hand's limit
    assert probing.worst[0].scenario.endswith("knife.toml")


@pytest.mark.slow
@pytest.mark.parametrize("calls", guarantee.CALLS)
@pytest.mark.parametrize("gate", ["separation", "reach"])
def test_no_hand_meets_a_moving_arm(gate, calls):
    assert guarantee.failures(f"{gate}[lease=100ms]", (1.0, 2.0, 3.6), calls, 90) == 0


@pytest.mark.slow
def test_the_same_probes_fail_separation_if_it_trusts_a_quick_answer():
    assert any(guarantee.outcomes("separation[lease=100ms,reaction=11ms]", (2.0,), "hang", 90))


@pytest.mark.slow
def test_the_search_agrees_with_the_closed_form(monkeypatch):
    monkeypatch.setattr(closed_form, "FRESH", 100)
    monkeypatch.setattr(closed_form, "ROUND_TRIPS", 1)
    monkeypatch.setattr(closed_form, "probe_gate", functools.partial(probe_with, ()))
    row, agrees = closed_form.compare(0.6, 2.0)
    assert agrees, row
