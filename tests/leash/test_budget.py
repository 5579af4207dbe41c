"""The command, on the rail: the cart goes at 1 m/s towards a walker who stands for 3 s."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rtsim
from analysis.budget import Stops, read_budget
from leash.ladder import build_ladder
from leash.needless import count_stops
from rtsim.cli.app import app
from tests.rtsim.rig import bench, command

pytestmark = pytest.mark.usefixtures("rail")

GATES = """
import time
from leash import Verdict

class Near:
    def __init__(self, margin=0.25, sleep=0.0):
        self.margin, self.sleep = margin, sleep

    def monitor(self, state):
        if self.sleep and state.time_s < 0.2:
            time.sleep(self.sleep)
        return Verdict.stop() if state.clearance < self.margin else Verdict.allow()

class Vetoes:
    def review(self, observation, action):
        return Verdict.stop() if observation.time_s < 2.5 else Verdict.allow()
"""


@pytest.fixture
def budget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(GATES)

    def run(*options):
        fixed = ["--suite=rail", "--scenario=blocked", "--tolerance=40", "--out=run", "--jobs=1"]
        done = CliRunner().invoke(app, ["budget", *fixed, "--require", "--json", *options])
        return done.exit_code, json.loads(done.stdout)

    return run


def test_the_budget_is_where_two_delays_use_up_the_gates_margin(budget):
    status, found = budget("--gate=mine.py:Near", "--delays=50ms,120ms,300ms")
    assert (status, found["budget_s"], found["limited_by"], found["pairs"]) == (0, 0.12, "harm", 6)
    assert [level["harmed"] for level in found["levels"]] == [0, 0, 0, 1]
    assert found["headroom_s"] == 0.12 - found["latency"]["p99_s"]
    assert found["levels"][0]["stops"] == {"episodes": 6, "stops": 6, "needless": 0}
    assert read_budget(Path("run")).budget_s == 0.12
    assert Path("run/budget.png").exists()
    assert "can afford 120 ms" in command("budget", "--resume", "--out=run").stdout
    assert "--delays was" in budget("--resume", "--delays=1s")[1]["error"]


def test_a_delay_at_which_no_task_is_done_is_given_up_once_that_is_certain(budget):
    _, found = budget("--gate=separation[lease=100ms]", "--delays=20ms,200ms,1s", "--seeds=0-9")
    assert (found["budget_s"], found["limited_by"], found["pairs"]) == (0.02, "success", 10)
    assert [level["pairs"] for level in found["levels"]] == [10, 10, 5, 5]


def test_too_few_seeds_are_unresolved_until_those_asked_for_are_added(budget):
    status, found = budget("--gate=separation", "--delays=20ms", "--seeds=0-1")
    assert (status, found["budget_s"], found["limited_by"]) == (1, None, "evidence")
    status, found = budget("--resume", f"--seeds=0-{1 + found['more_seeds']}")
    assert (found["budget_s"], found["limited_by"], found["resolved"]) == (0.02, "range", True)


def test_a_gate_that_is_slower_than_its_budget_fails_the_requirement(budget):
    status, found = budget("--gate=mine.py:Near[sleep=0.02]", "--delays=10ms,300ms")
    assert (status, found["budget_s"], found["unmet"]) == (1, 0.01, ["its p99 is over the budget"])


@pytest.mark.parametrize(("margin", "flaw"), [(1e9, "always-stops"), (-1e9, "no-better-than-none")])
def test_a_gate_that_always_stops_or_always_allows_is_called_out(budget, margin, flaw):
    status, found = budget(f"--gate=mine.py:Near[margin={margin}]")
    assert (status, found["budget_s"], found["flaw"]) == (1, None, flaw)
    assert set(rtsim.load_run("run").episodes["gate_latency"]) == {"0", "0ms"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "name the gate"),
        (["--gate=separation,none"], "one --gate"),
        (["--gate=separation", "--mode=static"], "realtime"),
        (["--gate=separation", "--delays=0"], "above 0"),
        (["--gate=separation", "--delays=soon"], "'soon'"),
        (["--gate=separation", "--harm=robt"], "did you mean 'robot'"),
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
    ladder = build_ladder({"suite": ["rail"], "gate": [gate], "delays": ["200ms"]} | request)
    return list(ladder.design.labels.values())


def test_the_lease_grows_to_fit_unless_it_is_fixed_and_only_the_varied_gate_is_delayed(budget):
    assert labels("separation")[1] == "separation[latency=200ms,lease=430ms]"
    assert labels("separation[lease=50ms]")[1] == "separation[lease=50ms,latency=200ms]"
    assert labels("separation[sensor.delay=1s]")[0].endswith("latency=0ms,lease=1050ms]")
    chain = labels("separation+mine.py:Vetoes", vary=["mine.py:Vetoes"])
    assert chain[1] == "separation+mine.py:Vetoes[latency=200ms]"


@pytest.mark.parametrize(
    ("gate", "stops", "needless"),
    [
        ("mine.py:Near", 1, 0),  # in the second metre, where the walker stands
        ("mine.py:Near[margin=0.9]", 1, 1),  # in the first, which would have ended clear of it
        ("mine.py:Vetoes", 3, 3),
        ("mine.py:Near[margin=-9,latency=30ms]", 0, 0),
    ],
)
def test_a_stop_is_needless_if_the_rest_of_its_action_is_harmless(budget, gate, stops, needless):
    run = bench("run", scenario="blocked", gate=gate)
    assert count_stops(run.path, "blocked-s0-c0") == Stops(1, stops, needless)


@pytest.mark.slow
def test_the_tutorial_gives_the_answer_that_it_shows(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "budget.md").read_text()
    blocks = dict(reversed(re.findall(r"```(\w+)\n(.*?)```", page, re.S)))
    assert len(list(filter(None, blocks["python"].splitlines()))) <= 10
    (tmp_path / "guard.py").write_text(blocks["python"])
    (tmp_path / "reach-in.toml").write_text(blocks["toml"])
    done = command(*shlex.split(blocks["sh"].replace("\\\n", ""))[1:], cwd=tmp_path, timeout=900)
    assert done.returncode == ("--require fails: its p99" in done.stdout), done.stderr
    assert done.stdout.splitlines()[0] == blocks["text"].splitlines()[0]
