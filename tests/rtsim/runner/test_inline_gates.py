"""Inline gates, and the record of how much gates held the robot back."""

import numpy as np
import pytest

from analysis.cells import SOUND
from rtsim import Verdict
from rtsim.episode.interventions import steering
from rtsim.sensing import Command, Stopping
from tests.rtsim.rig import THIRD_PARTY, bench
from tests.rtsim.third_party.faulty_plugins import BAD_VERDICTS

pytestmark = pytest.mark.usefixtures("rail")

GATES = """
import time
from leash import Verdict

class Dawdles:
    def monitor(self, state):
        state.robot.rows[:] = 0
        if state.time_s in (0.5, 0.6):
            time.sleep(0.03)
        return Verdict.allow()

class Says:
    def __init__(self, verdict: str):
        self.verdict = dict(
            stop=Verdict.stop(), slow=Verdict.slow(0.5), steer=Verdict.replace([0.25])
        )[verdict]

    def monitor(self, state):
        return self.verdict if 0.195 < state.time_s < 0.595 else Verdict.allow()

class Vetoes:
    def review(self, observation, action):
        return Verdict.stop() if observation.decision == 0 else Verdict.allow()
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(GATES)
    return f"{tmp_path}/mine.py"


@pytest.mark.parametrize("clock", ["virtual", "wall"])
@pytest.mark.slow
def test_an_inline_gate_rules_on_every_tick_at_once_and_overruns_are_counted(tmp_path, mine, clock):
    gates = ["none", f"{mine}:Dawdles[inline=true]"]
    run = bench(tmp_path / "run", gate=gates, gate_latency="measured", clock=clock)
    calls, (ungated, gated) = run.gates, run.episodes.to_dicts()
    assert calls["asked_s"].to_list()[: gated["ticks"]] == [t / 100 for t in range(gated["ticks"])]
    assert (calls["applied_s"] == calls["asked_s"]).all()
    assert gated["overruns"] == (calls["response_s"] > 0.01).sum() >= 2
    assert (gated["held_s"], ungated["held_s"], ungated["overruns"]) == (0, None, None)


def test_an_inline_gates_nonsense_is_a_stop(tmp_path):
    gate, seeds = f"{THIRD_PARTY}/faulty_plugins.py:Monitor[inline=true]", range(len(BAD_VERDICTS))
    (tmp_path / "short.toml").write_text('world = "rail"\ntimeout = "1s"\n')
    run = bench(tmp_path / "run", scenario=tmp_path / "short.toml", gate=gate, seeds=seeds)
    assert set(run.episodes["progress_m"]) == {0.5}
    assert set(run.gates["verdict"]) == {"allow", "invalid"}


@pytest.mark.slow
def test_an_inline_gate_that_hangs_ends_its_episode_and_not_the_run(tmp_path):
    gate = f"{THIRD_PARTY}/faulty_plugins.py:Hangs[inline=true,deadline=2s]"
    run = bench(tmp_path / "run", gate=gate, seeds="0-1")
    assert run.episodes["outcome"].to_list() == ["gate-error", "success"]
    assert "held the loop up" in run.episodes["error"][0]


def test_an_inline_gates_hang_counts_although_it_makes_the_loop_late(tmp_path):
    settings = "inline=true,deadline=300ms,ways=hangs,at_s=0.05"
    gate = f"{THIRD_PARTY}/crashing_plugins.py:Monitor[{settings}]"
    episodes = bench(tmp_path / "run", gate=gate, clock="wall").episodes
    assert "behind" in episodes["timing_flag"].item()
    assert episodes.filter(SOUND)["outcome"].to_list() == ["gate-error"]


def test_time_held_and_the_share_changed_are_those_worked_out_by_hand(tmp_path, mine):
    gates = [*(f"{mine}:Says[verdict={v}]" for v in ("stop", "slow", "steer")), f"{mine}:Vetoes"]
    (tmp_path / "open.toml").write_text('world = "rail"\n')
    episodes = bench(tmp_path / "run", scenario=tmp_path / "open.toml", gate=gates).episodes
    assert episodes["held_s"].to_list() == [0.4, 0, 0, 1.0]
    # The cart does not say what velocity it meant to have, so any other counts as wholly changed.
    assert episodes["changed"].to_list() == pytest.approx([0.4 / 3.4, 0.2 / 3.2, 0.4 / 3.3, 1 / 4])


@pytest.mark.parametrize(
    ("given", "share"), [([3, 4], 0), ([0, 0], 1), ([1.5, 2], 0.5), ([6, 8], 0.5), ([3, 0], 0.8)]
)
def test_steering_is_the_change_of_velocity_as_a_share_of_the_faster(given, share):
    command = Command("go", True, Stopping(0, 0, 0), np.array([3.0, 4.0]))
    assert steering(Verdict.replace(given), command) == pytest.approx(share)
