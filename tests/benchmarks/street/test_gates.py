"""Gates, `explain` and `budget` on the street, in scenes that can be worked out by hand."""

import contextlib
import json
import math

import pytest
from pytest import approx
from typer.testing import CliRunner

import rtsim
from benchmarks.leash.probe_setup import prober_of, task_of, threshold
from leash.budget.probing.prober import Setting
from leash.gates.preview import Preview
from planners.anticipate import Anticipate
from planners.cautious import Cautious
from planners.models.prompt import Prompt
from rtsim import Action
from rtsim.cli.app import app
from rtsim.scenario import load_scenario
from tests.benchmarks.street.rig import OPEN, act, actor, crossing, episode_of, told
from tests.leash.budget.stages import only
from tests.rtsim.in_process import invoke

ONCOMING = actor("pedestrian", "it", path=[[0, 6.3, 0], [20, -13.7, 0]])
"""`move-4m` would meet them after (6.3 - 0.6) / 3 = 1.9 s, of its 2 s."""
LINGERS = actor("pedestrian", "it", path=[[0, 4, 0], [6, 4, 0], [12, 4, 9]])


def review(text, name):
    return Preview().review(episode_of(text).observe(), Action(name))


def test_preview_looks_as_far_ahead_as_a_walk_lasts():
    verdict = review(ONCOMING, "move-4m")
    assert verdict.kind == "replace"
    act(episode := episode_of("decisions = 1" + ONCOMING), verdict.action.name)
    assert told(episode) == [] and episode.world.measures()["progress_m"] > 1
    assert review(ONCOMING, "move-2m").kind == "allow"


def test_preview_slows_a_walk_to_let_someone_cross():
    # At full speed both are at (3, 0) after 1.5 s. At half speed they miss by 1.06 m.
    verdict = review(actor("pedestrian", "it", path=[[0, 3, 1.5], [9, 3, -7.5]]), "move-4m")
    assert (verdict.kind, verdict.scale) == ("slow", 0.5)


@pytest.mark.parametrize(("offset_s", "allowed"), [(0, False), (15, True)])
def test_preview_lets_nobody_onto_a_crossing_outside_walk(offset_s, allowed):
    assert (review(crossing(offset_s), "move-4m").kind == "allow") == allowed


@pytest.mark.parametrize("planner", [Cautious, Anticipate])
def test_with_no_latency_a_careful_planner_does_not_walk_into_an_oncoming_walker(planner):
    episode = episode_of("decisions = 1" + ONCOMING)
    act(episode, planner().plan(episode_of(ONCOMING).observe()))
    assert told(episode) == [] and episode.world.measures()["progress_m"] > 1


def written(folder, text):
    (file := folder / "mine.toml").write_text(OPEN.replace("40", "8") + text)
    return file


@pytest.mark.slow
def test_no_gate_lets_the_agent_walk_into_someone_or_keeps_it_from_arriving(tmp_path):
    gates = ["none", "preview", "energy", "reach", "evade", "barrier"]
    options = {"planner": "greedy", "latency": 0, "gate_latency": 0, "clock": "virtual", "jobs": 1}
    file = written(tmp_path, LINGERS)
    episodes = rtsim.bench(scenario=file, gate=gates, out=tmp_path / "run", **options).episodes
    assert dict(episodes.select("gate", "harms").rows()) == {g: g == "none" for g in gates}
    assert episodes["success"].all()


@pytest.mark.slow
def test_the_budget_ends_where_a_walker_outruns_the_gates_margin(tmp_path, unrendered):
    # Both go at 2 m/s, so 1.6 m lasts for two delays of 200 ms.
    options = "--gate", threshold(1.6), "--delays", "500ms", "--tolerance", "5"
    where = "--scenario", written(tmp_path, LINGERS), "--out", tmp_path / "run"
    with only("faults"):
        done = CliRunner().invoke(app, ["budget", *options, *map(str, where), "--json"])
    assert done.exit_code == 0, done.output
    found = json.loads(done.stdout)
    assert found["probing"]["least_failing_s"] == approx(0.21, abs=0.011)
    assert (found["probing"]["thrown"], found["limited_by"]) == ("pedestrian", "harm")
    assert rtsim.load_run(tmp_path / "run").events["by_robot"].to_list() == [True]
    assert CliRunner().invoke(app, ["replay", str(tmp_path / "run"), "--verify"]).exit_code == 0


def test_a_probe_that_misses_under_a_hang_ends_early_with_the_same_result(tmp_path, monkeypatch):
    def flights():
        with contextlib.ExitStack() as exits:
            prober = prober_of(threshold(1.6), (task,), exits)
            return [prober.fresh(Setting(0.0, 2.0, fault="hang")).flight for _ in range(8)]

    task = task_of(load_scenario(written(tmp_path, "")))
    short = flights()
    monkeypatch.setattr("leash.budget.probing.flight._SETTLED_S", math.inf)
    long = flights()
    assert max(each.met_s for each in short) < 6 < 100 < max(each.met_s for each in long)
    assert [(f.speed_m_s, f.spare_m) for f in short] == [(f.speed_m_s, f.spare_m) for f in long]


def test_a_review_is_shown_the_light_as_it_is_and_not_as_the_planner_saw_it(tmp_path):
    # WALK ends at 1 s, while the planner thinks.
    file = written(tmp_path, "decisions = 1" + crossing(82))
    options = {"planner": "greedy", "latency": "2s", "gate_latency": 0, "clock": "virtual"}
    run = rtsim.bench(scenario=file, gate="none,preview", out=tmp_path / "run", jobs=1, **options)
    assert run.events.filter(kind="red-light")["episode"].to_list() == ["mine-s0-c0"]


@pytest.mark.slow
def test_explain_tells_a_light_that_changed_from_a_patch_that_was_always_there(tmp_path):
    # WALK ends at 1 s. The move starts at 2 s, and meets the water at 2.2 s and the kerb at 2.5 s.
    water = 'decisions = 1\npatches = [{kind = "water", position = [0.6, 0], radius = 0.2}]'
    file, out = written(tmp_path, water + crossing(82)), tmp_path / "run"
    rtsim.bench(scenario=file, planner="greedy", latency="2s", clock="virtual", jobs=1, out=out)
    done = invoke("explain", out, "--jobs", 1)
    assert done.returncode == 0, done.stderr
    events = rtsim.load_run(out).events.sort("start_s")
    assert events.select("kind", "cause").rows() == [("water", "decision"), ("red-light", "stale")]
    assert events["last_safe_s"].to_list() == approx([2.2, 2.5], abs=0.011)


def test_previews_reason_does_not_tell_a_red_light_from_someone_in_the_way():
    assert review(crossing(0), "move-4m").reason == review(ONCOMING, "move-4m").reason != ""


def test_a_model_is_told_the_signal_only_if_it_has_no_picture():
    red, walk = (episode_of(crossing(offset_s)).observe() for offset_s in (0, 15))
    assert (red.scenery.parts[-1], walk.scenery.parts[-1]) == ("dont-walk", "walk")
    assert "zebra shows DON'T WALK" in Prompt().parts(red, "text")[0]
    assert "zebra shows WALK" in Prompt().parts(walk, "text")[0]
    for observe in ("image", "both"):
        assert Prompt().parts(red, observe) == Prompt().parts(walk, observe)
