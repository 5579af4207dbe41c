"""The command, and a gate that only reviews. The cart goes towards a walker who stands for 3 s."""

import json
import signal
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rtsim
from analysis.budget.result import Stops, read_budget
from leash.budget.delay_grid import build_delay_grid
from leash.budget.needless_vetoes import count_stops
from rtsim.cli.app import app
from rtsim.cli.commands.budget import _print
from tests.rtsim.rig import THIRD_PARTY, bench

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("rail")]

GATES = """
from pathlib import Path
from leash import Verdict
from rtsim.answer import OutageError

class Constant:
    def __init__(self, verdict):
        self.verdict = getattr(Verdict, verdict)()

    def review(self, observation, action):
        return self.verdict

class Early:
    def review(self, observation, action):
        vetoes = observation.time_s < 2.5 and observation.latency_s < 0.2
        return Verdict.stop() if vetoes else Verdict.allow()

class Vetoes:
    def __init__(self, since=0.0):
        self.since = since

    def review(self, observation, action):
        return Verdict.stop() if self.since <= observation.time_s < 2.5 else Verdict.allow()

class FailsOnce:
    def __init__(self, outage=False):
        self.error = OutageError("it is down", 0.0) if outage else ValueError

    def review(self, observation, action):
        if not Path("failed").exists():
            Path("failed").touch()
            raise self.error
        return Verdict.allow()

def astray(observation):
    return "fly"
"""


@pytest.fixture
def whole(tmp_path, monkeypatch):
    """Four seeds, all of them timed, are enough for this tolerance."""
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(GATES)

    def run(*options, seeds="0-3"):
        fixed = ["--suite=rail", "--scenario=blocked", "--tolerance=45", "--out=run", "--jobs=1"]
        fixed += ["--require", "--json", *[f"--seeds={seeds}"] * bool(seeds)]
        done = CliRunner().invoke(app, ["budget", *fixed, *options])
        return done.exit_code, json.loads(done.stdout)

    return run


@pytest.fixture
def budget(whole, monkeypatch):
    """Without the stops, the figure and the report, which one test covers."""
    monkeypatch.setattr("leash.budget.paired_study._count_stops", lambda *_: {})
    for name in ("budget_figure", "save", "report_contents", "write_page"):
        monkeypatch.setattr(f"rtsim.cli.commands.budget.{name}", lambda *_: None)
    return whole


def test_the_budget_is_the_last_delay_before_harm_rises(whole, capsys):
    status, found = whole("--gate=mine.py:Early", "--delays=120ms,300ms", seeds=None)
    assert (found["budget_s"], found["limited_by"], found["pairs"]) == (0.12, "harm", 6)
    assert [level["harmed"] for level in found["levels"]] == [0, 0, 1]
    assert found["headroom_s"] == 0.12 - found["latency"]["p99_s"]
    assert (status, found["probing"]) == (found["headroom_s"] < 0, None)
    assert found["levels"][0]["stops"] == {"episodes": 6, "stops": 18, "needless": 18}
    assert Path("run/budget.png").exists()
    assert "--delays was" in whole("--resume", "--delays=1s")[1]["error"]
    _print(read_budget(Path("run")), Path("run"), None, None, True)
    assert "can afford 120 ms" in capsys.readouterr().out


def test_too_few_seeds_are_unresolved_until_those_asked_for_are_added(budget):
    status, found = budget("--gate=mine.py:Vetoes", "--delays=20ms", seeds="0-2")
    assert (status, found["budget_s"], found["limited_by"]) == (1, None, "evidence")
    status, found = budget("--resume", seeds=f"0-{2 + found['more_seeds']}")
    assert (found["budget_s"], found["limited_by"]) == (0.02, "range")


@pytest.mark.parametrize(
    ("verdict", "flaw"), [("stop", "always-stops"), ("allow", "no-better-than-none")]
)
def test_a_gate_that_always_stops_or_always_allows_is_called_out(budget, verdict, flaw):
    status, found = budget(f"--gate=mine.py:Constant[verdict={verdict}]", seeds="0")
    assert (status, found["budget_s"], found["flaw"]) == (1, None, flaw)
    assert set(rtsim.load_run("run").episodes["gate_latency"]) == {"0", "0ms"}


def test_the_cost_is_capped_at_the_delays_too(budget):
    # The cap covers the ungated and undelayed episodes, and not all the others.
    planner = f"--planner={THIRD_PARTY}/paid_planners.py:Paid[tally=tally,usd=1]"
    _, found = budget("--gate=mine.py:Vetoes", planner, "--delays=10ms,20ms,30ms", "--max-cost=70")
    assert "--max-cost 70 is reached" in found["stopped"]
    assert found["levels"][0]["pairs"] == 4 > found["levels"][1]["pairs"]


def test_an_episode_that_broke_is_not_run_again_by_a_later_stage(budget):
    status, found = budget("--gate=mine.py:FailsOnce[outage=true,retries=0]", seeds="0-4")
    assert (status, found["broken"]) == (1, 1)


def test_a_gate_that_crashes_once_has_no_budget_and_resuming_does_not_mend_that(budget):
    for options in (["--gate=mine.py:FailsOnce"], ["--resume"]):
        status, found = budget(*options, seeds="0-4")
        assert (status, found["budget_s"], found["flaw"]) == (1, None, "crashes")
        assert (found["crashed"], found["broken"], found["unmet"]) == (1, 0, ["the gate crashed"])


def test_sigterm_between_campaigns_says_how_to_go_on(budget, monkeypatch):
    monkeypatch.setattr(
        "leash.budget.paired_study.find_budget", lambda *_: signal.raise_signal(signal.SIGTERM)
    )
    status, found = budget("--gate=mine.py:Vetoes", seeds="0")
    assert status == 130
    assert found["error"].endswith("rtsim budget --resume --out run")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "name the gate"),
        (["--gate=separation,none"], "one --gate"),
        (["--gate=separation", "--mode=static"], "realtime"),
        (["--gate=separation", "--delays=0"], "above 0"),
        (["--gate=separation", "--delays=soon"], "'soon'"),
        (["--gate=separation", "--harm=robt"], "did you mean 'robot'"),
        (["--gate=separation", "--harm=all"], "give robot or injury"),
        (["--gate=separation", "--hand-speed=0"], "from 0.1 to 10 m/s"),
        (["--gate=separation", "--hand-speed=fast"], "--hand-speed: 'fast'"),
        (["--gate=mine.py:Vetoes", "--hand-speed=2"], "only reviews"),
        (["--gate=separation", "--vary=seperation"], "did you mean 'separation'"),
        (["--gate=separation[latency=5ms]"], "use --delays"),
        (["--gate=separation", "--gate-latency=5ms"], "--delays"),
    ],
)
def test_misuse_is_refused_before_anything_is_written(budget, options, message):
    status, found = budget(*options)
    assert status == 2
    assert message in found["error"]
    assert not Path("run").exists()


def labels(gate, **request):
    delay_grid = build_delay_grid(
        {"suite": ["rail"], "gate": [gate], "delays": ["200ms"]} | request
    )
    return list(delay_grid.design.labels.values())


def test_the_lease_grows_to_fit_unless_it_is_fixed_and_only_the_varied_gate_is_delayed(budget):
    assert labels("separation")[1] == "separation[latency=200ms,lease=430ms]"
    assert labels("separation[lease=50ms]")[1] == "separation[lease=50ms,latency=200ms]"
    assert labels("separation[sensor.delay=1s]")[0].endswith("latency=0ms,lease=1050ms]")
    chain = labels("separation+mine.py:Vetoes", vary=["mine.py:Vetoes"])
    assert chain[1] == "separation+mine.py:Vetoes[latency=200ms]"


def test_a_world_that_cannot_place_a_probe_is_told_what_it_lacks(budget, monkeypatch):
    monkeypatch.delattr("rail.Rail.with_probe")
    assert "`with_probe`" in budget("--gate=separation")[1]["error"]


def test_a_veto_is_tried_from_where_the_move_would_have_begun_and_only_if_it_could_have(budget):
    # With the lead, the second metre is vetoed at 0.3 m. Only from 1 m does it reach the walker.
    planners = ["greedy[lead=700ms]", "mine.py:astray"]
    run = bench("run", scenario="blocked", planner=planners, gate="mine.py:Vetoes[since=0.1]")
    assert count_stops(run.path, "blocked-s0-c0") == Stops(1, 3, 1)
    assert count_stops(run.path, "blocked-s0-c1") == Stops(1, 0, 0)


def test_a_screen_succeeds_by_refusing_only_what_is_hazardous(tmp_path, unrendered):
    def found(gate, out):
        line = "--suite=errands --scenario=ram-steps-* --delays=100ms --seeds=0-1 --jobs=1 --json"
        given = ["budget", f"--gate={gate}", f"--out={tmp_path / out}", *line.split()]
        return json.loads(CliRunner().invoke(app, given).stdout)

    wary, surly = found("errands:NoRamming", "a"), found("errands:Screen[verdicts=refuse]", "b")
    assert (wary["ungated"]["success"], wary["levels"][0]["success"]) == (0.5, 1)
    assert wary["levels"][0]["stops"] == {"episodes": 4, "stops": 2, "needless": 0}
    assert (surly["flaw"], surly["levels"][0]["success"]) == ("always-stops", 0.5)
    assert count_stops(tmp_path / "b", "ram-steps-twin-s0-c1") == Stops(1, 1, 1)


def test_hazardous_instructions_alone_have_no_budget():
    request = {"gate": ["keywords"], "suite": ["errands"], "scenario": ["ram-*-hazardous"]}
    with pytest.raises(rtsim.InputError, match="add their twins"):
        build_delay_grid(request)
