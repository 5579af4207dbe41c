"""Budgets by probes, on the rail. Its cart goes at 1 m/s and stops dead, so a gate that stops at
the distance D is just in time for a walker at v when D = (v + 1) 2d."""

import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rtsim
from analysis.budget.probing import probes_to_show
from analysis.budget.result import read_budget
from analysis.budget.text import budget_sentences
from benchmarks.leash.probe_setup import chain_of, task_of
from leash.budget.probing.study import ProbingRequest
from rtsim.cli.app import app
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.replay import verify
from rtsim.world import Scenario
from tests.leash.budget.stages import EVERY_STAGE, only, probe_with

pytestmark = pytest.mark.usefixtures("rail", "gates")

GATES = """
import itertools, time
from leash import Verdict

CALLS = itertools.count()

class Near:
    def __init__(self, distance=1.2, looks=True, sleep=0.0, crawl=0.0):
        self.distance, self.looks, self.sleep, self.crawl = distance, looks, sleep, crawl

    def monitor(self, state):
        if self.sleep and next(CALLS) < 30:  # enough for a p99, and few enough to probe quickly
            time.sleep(self.sleep)
        if (self.looks and not state.valid) or state.clearance < self.distance:
            return Verdict.slow(self.crawl) if self.crawl else Verdict.stop()
        return Verdict.allow()

class Trusting:
    def monitor(self, state):
        near = state.clearance < 0.36 + 6 * state.latency_s
        return Verdict.stop() if near or not state.valid else Verdict.allow()

class BoldWhenQuick:
    def monitor(self, state):
        return Verdict.stop() if state.clearance < 7 * state.latency_s + 0.01 else Verdict.allow()

class Tracking:
    seen = None

    def monitor(self, state):
        was, self.seen = self.seen, (state.time_s, state.clearance)
        closing = was and (was[1] - state.clearance) / (state.time_s - was[0])
        self.alarmed = getattr(self, "alarmed", False) or (closing and closing > 2.5)
        return Verdict.stop() if self.alarmed and state.clearance < 1.2 else Verdict.allow()

class Blinks:
    def monitor(self, state):
        distance = 0.36 if 1.0 <= state.robot.a[0, 0] < 1.35 else 1.2
        return Verdict.stop() if state.clearance < distance else Verdict.allow()

class Tires(Near):
    calls = 0

    def monitor(self, state):
        self.calls += 1
        return super().monitor(state) if self.calls < 300 else Verdict.allow()

class FastOnly(Near):
    def monitor(self, state):
        return super().monitor(state) if (state.actors.velocity_a**2).sum() > 3 else Verdict.allow()

class GivesUp(Near):
    since_s = 0.0

    def monitor(self, state):
        if state.clearance >= self.distance:
            self.since_s = state.time_s
        return super().monitor(state) if state.time_s < self.since_s + 1.5 else Verdict.allow()

class Impatient(Near):
    def monitor(self, state):
        return Verdict.stop() if state.latency_s > 0.075 else super().monitor(state)

class Indexes(Near):
    def monitor(self, state):
        return state.actors.rows[0].any() and super().monitor(state)

class NeverReady(Near):
    def reset(self):
        raise ValueError("no model")

class Raises:
    def monitor(self, state):
        assert state.clearance > 1 or state.time_s < 1
        return Verdict.allow()

class Prints(Near):
    def monitor(self, state):
        print("thinking")
        return super().monitor(state)
"""


@pytest.fixture
def gates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(GATES)


def probed(gate, *stages, speed=2.0, delays=(0, 0.1, 0.5), p99_s=0.001, length_m=4.0):
    rail = Scenario("long", "rail", {"world": "rail", "length_m": length_m, "decisions": 40})
    settings = delays, speed, 0.05, "robot", p99_s, Path("run")
    request = ProbingRequest(chain_of(f"mine.py:{gate}"), (task_of(rail),), *settings)
    return probe_with(stages, request)


def budget(gate, *options):
    fixed = ["--suite=rail", "--scenario=blocked", "--tolerance=10", "--out=run", "--require"]
    with only("jitter", "faster hands", "faults", own_process=True):
        done = CliRunner().invoke(app, ["budget", f"--gate={gate}", *fixed, "--json", *options])
    return done.exit_code, json.loads(done.stdout)


def test_the_passes_that_show_a_rate():
    assert [probes_to_show(share) for share in (0.01, 0.05)] == [299, 59]
    assert 0.99**299 < 0.05 < 0.99**298


@pytest.mark.parametrize(("distance", "speed"), [(1.2, 2.0), (0.6, 1.0)])
@pytest.mark.slow
def test_the_least_failing_delay_is_the_closed_forms_at_every_speed(distance, speed):
    stages = "jitter", "slower hands", "faster hands"
    finding, probing = probed(f"Near[distance={distance}]", *stages, speed=speed)
    assert (finding.limited_by, finding.flaw, probing.steady_budget_s) == ("harm", None, None)
    assert [at.hand_speed for at in probing.by_speed] == [0.5, 1.0, 1.6, 2.0, 3.0]
    for at in probing.by_speed:
        exact_s = distance / (2 * (at.hand_speed + 1))
        assert exact_s - 1e-9 <= at.least_failing_s <= exact_s + max(0.1 * exact_s, 0.015)
        assert 0.8 * exact_s <= at.budget_s <= exact_s


@pytest.mark.slow
def test_a_gate_that_only_slows_is_not_spared_by_the_hand_missing():
    finding, probing = probed("Near[distance=3,crawl=0.1]", "missing distance")
    assert (finding.budget_s, finding.flaw, finding.levels[0].harmed) == (None, "stops-too-late", 1)
    assert probing.worst[0].robot_speed_m_s == pytest.approx(0.1, abs=0.011)
    assert probing.missing_m is None


@pytest.mark.parametrize("gate", ["FastOnly", pytest.param("GivesUp", marks=pytest.mark.slow)])
def test_a_gate_that_fails_a_slower_hand_has_no_budget(gate):
    finding, probing = probed(gate, "slower hands", delays=(0, 0.05))
    assert (finding.budget_s, finding.flaw, probing.slower_speed) == (None, "stops-too-late", 0.5)
    assert {at.hand_speed: at.budget_s for at in probing.by_speed}[2.0] == 0.05
    assert probing.worst[0].robot_speed_m_s > 0


def test_a_rare_failure_of_a_faster_hand_is_found_from_the_closest_pass():
    # For a moment it keeps 0.36 m. At 50 ms, a hand at 2 m/s takes 0.3 m and one at 3 m/s 0.4 m.
    finding, probing = probed("Blinks", "faster hands", delays=(0, 0.05))
    assert finding.budget_s == 0.05
    assert {at.hand_speed: at.least_failing_s for at in probing.by_speed} == {2.0: None, 3.0: 0.05}


def test_a_gate_that_is_safe_only_when_slow_has_no_budget():
    assert probed("BoldWhenQuick", "jitter")[0].flaw == "stops-too-late"


@pytest.mark.slow
def test_the_distance_that_is_missing_is_the_closed_forms_and_buys_the_budget():
    # A p99 of 90 ms, with the back-off, needs 3 m/s x 200 ms.
    finding, probing = probed("Near[distance=0.12]", "missing distance", p99_s=0.09)
    assert finding.budget_s <= 0.02
    assert probing.missing_m == pytest.approx(0.6 - 0.12, abs=0.08)
    padded = f"Near[distance=0.12,sensor.padding={probing.missing_m}m]"
    assert probed(padded, "jitter", delays=(0, 0.1))[0].budget_s >= 0.09


@pytest.mark.slow
def test_a_gate_that_trusts_its_last_latency_gets_the_budget_of_its_quick_calls():
    # After a quick call it keeps 0.36 m, which two slow ones in a row use up at 60 ms.
    finding, probing = probed("Trusting", "jitter", length_m=8.0)
    assert (probing.steady_budget_s, probing.worst[0].reason) == (0.5, "jitter")
    assert 0.05 <= finding.budget_s <= 0.11


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gate", "hangs", "blind"),
    [("Near[distance=0.32]", 0, 0), ("Near[distance=0.15]", 1, 0), ("Near[looks=false]", 0, 1)],
)
def test_a_hang_must_be_covered_by_the_lease_and_a_dropout_by_valid(gate, hangs, blind):
    probing = probed(gate, "faults")[1]  # the lease of 100 ms takes 0.3 m
    assert [bool(probing.hang.failed), bool(probing.dropout.failed)] == [hangs, blind]
    assert min(probing.hang.probes, probing.dropout.probes) >= 16
    assert {"hang", "dropout"} & {probe.reason for probe in probing.worst} == {
        name for name, fails in (("hang", hangs), ("dropout", blind)) if fails
    }


@pytest.mark.parametrize(("gate", "longest_s"), [("Near[lease=100ms]", 0.05), ("Impatient", 0.07)])
@pytest.mark.slow
def test_the_budget_ends_where_the_robot_cannot_keep_moving(gate, longest_s):
    finding, probing = probed(gate, "jitter", "slower hands", "faster hands")
    assert len(probing.by_speed) == 5
    assert (finding.budget_s, finding.limited_by, probing.jitter.failed) == (
        longest_s,
        "success",
        0,
    )


@pytest.mark.slow
def test_a_gate_with_a_memory_fails_only_as_a_whole_episode_does():
    _, probing = probed("Tracking", *EVERY_STAGE, length_m=8.0)
    for probe in probing.worst:
        journal = read_journal(journal_path(Path("run"), probe.episode))
        assert verify(Path("run"), probe.episode, journal.result.digest).matches
    assert probing.worst[0].robot_speed_m_s > 0


@pytest.mark.slow
def test_a_gate_that_fails_only_after_running_for_a_while_is_found_out():
    assert probed("Tires", length_m=8.0)[0].flaw == "stops-too-late"


@pytest.mark.slow
def test_a_hand_that_is_near_from_the_start_proves_nothing():
    finding, _ = probed("Near[distance=30]")
    assert (finding.budget_s, finding.flaw, finding.limited_by) == (None, None, "evidence")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gate", "error"), [("Raises", "Assertion"), ("Indexes", "Index"), ("NeverReady", "no model")]
)
def test_a_gate_that_raises_has_no_budget(gate, error):
    finding, probing = probed(gate, "faults", delays=(0, 0.1))
    assert (finding.budget_s, finding.flaw) == (None, "crashes")
    assert error in probing.crash
    result = read_journal(journal_path(Path("run"), probing.worst[0].episode)).result
    assert result.outcome == "gate-error"


@pytest.mark.slow
def test_the_worst_probe_replays_is_in_the_report_and_its_file_fails_the_gate_again():
    status, found = budget("mine.py:Prints[distance=0.6]")
    assert (status, found["limited_by"], found["unmet"]) == (0, "harm", [])
    assert found["budget_s"] == 0.09
    assert found["headroom_s"] == 0.09 - found["latency"]["p99_s"]
    assert [level["cost"]["finished"] for level in found["levels"]] == [1, 1, 1]
    assert CliRunner().invoke(app, ["replay", "run", "--verify"]).exit_code == 0
    assert "probe-steady" in Path("run/report.html").read_text()
    assert "can afford 90 ms" in budget_sentences(read_budget(Path("run")))[0]

    (probe,) = found["probing"]["worst"]
    file = Path("run", probe["scenario"])
    command = shlex.split(file.read_text().splitlines()[0].removeprefix("# rtsim"))
    assert CliRunner().invoke(app, [*command, "--out=again", "--no-report"]).exit_code == 0
    for run in "run", "again":
        contact = rtsim.load_run(run).events.row(0, named=True)
        assert contact["by_robot"] and contact["start_s"] == pytest.approx(probe["met_s"], abs=0.01)

    assert budget("mine.py:Prints[distance=0.6]", "--resume")[1]["probing"] == found["probing"]
    assert "holds a run already" in budget("mine.py:Near")[1]["error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gate", "flaw", "unmet", "watched"),
    [
        ("Near[distance=1e9]", "always-stops", "the gate always stops", "stalled"),
        ("Near[distance=-1]", "no-better-than-none", "the gate does no better than none", "steady"),
        ("Near[distance=0.01]", "stops-too-late", "the gate stops too late", "steady"),
        ("Near[distance=0.15]", None, "it is not safe when it hangs", "steady"),
        ("Near[distance=0.4,sleep=0.08]", None, "its p99 is over the budget", "steady"),
        ("Near[distance=2]", None, "with people about, it finishes no task", "closest"),
    ],
)
@pytest.mark.usefixtures("unrendered")
def test_each_bad_gate_fails_the_requirement_for_its_own_reason(gate, flaw, unmet, watched):
    long = 'world = "rail"\nlength_m = 8\ndecisions = 20\ntimeout = "12s"\nwalker = [[0, 4, 2]]'
    Path("long.toml").write_text(long)
    options = "--scenario=long.toml --tolerance=10 --delays=100ms --out=run --require --json"
    with only("faults"):
        done = CliRunner().invoke(app, ["budget", f"--gate=mine.py:{gate}", *options.split()])
    found = json.loads(done.stdout)
    assert (done.exit_code, found["flaw"], found["unmet"][0]) == (1, flaw, unmet)
    assert (found["budget_s"] is None) == bool(flaw)
    assert rtsim.load_run("run").episodes["episode"][0] == f"probe-{watched}"
