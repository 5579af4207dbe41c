"""Wrapped environments under the commands: modes, clocks, gates, budgets, replay and the report."""

import shutil

import numpy as np
import polars as pl
import pytest

import rtsim
from benchmarks.population import SHIPPED
from tests.benchmarks.wrapped.rig import CARTS
from tests.rtsim.in_process import invoke
from tests.rtsim.rig import command

pytestmark = pytest.mark.slow

STREAM, HOLD = "metaworld-expert[thinking=stream]", "metaworld-expert"


@pytest.mark.parametrize("peers", [{"planner": "cautious"}, {"gate": "preview"}])
def test_what_needs_named_choices_is_refused(tmp_path, peers):
    with pytest.raises(rtsim.InputError, match="works only with named choices"):
        rtsim.bench(suite="gym:Reacher-v5", clock="virtual", out=tmp_path / "run", **peers)


def succeeds(*arguments, **options):
    done = command(*arguments, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.usefixtures("unrendered")
def test_three_modes_replay_and_the_report(tmp_path):
    run = rtsim.bench(
        suite="metaworld",
        scenario="reach-v3,drawer-open-v3",
        planner=[STREAM, HOLD],
        mode="static,realtime,fresh",
        clock="virtual",
        latency="100ms",
        jobs=1,
        out=tmp_path / "run",
    )
    reach = run.episodes.filter(scenario="reach-v3")
    assert reach.filter(mode="static")["digest"].n_unique() == 1
    took = dict(reach.filter(planner=STREAM).select("mode", "duration_s").rows())
    assert took["fresh"] == pytest.approx(took["static"] + 0.1, abs=0.03)
    steps = reach.filter(planner=HOLD, mode="realtime").row(0, named=True)
    assert steps["duration_s"] == pytest.approx(0.1125 * steps["decisions"], abs=0.12)
    streamed = reach.filter(planner=STREAM, mode="realtime")["episode"].item()
    played = run.decisions.filter(pl.col("started_s").is_not_null(), episode=streamed)
    assert (played["started_s"] - played["observed_s"]).to_list() == pytest.approx(
        [0.1] * len(played)
    )
    assert played["observed_s"].diff()[1:].to_list() == pytest.approx([0.0125] * (len(played) - 1))
    succeeds("replay", run.path, "--verify")
    done = invoke("report", run.path)
    assert done.returncode == 0, done.stderr
    assert "pushes or drops is not judged" in " ".join(done.stdout.split())
    assert "drawer-open-v3" in (run.path / "report.html").read_text()


def test_the_wall_clock_replays_and_no_answer_comes_early(tmp_path):
    options = {"planner": [STREAM, HOLD], "gate": "separation[lease=200ms]", "latency": "50ms"}
    scenario = tmp_path / "short.toml"
    scenario.write_text('world = "metaworld"\nenv = "reach-v3"\ntimeout = "2s"\n')
    run = rtsim.bench(suite="metaworld", scenario=scenario, jobs=1, out=tmp_path / "run", **options)
    landed = run.decisions.drop_nulls("applied_s")
    assert landed["episode"].n_unique() == 2
    assert (landed["applied_s"] - landed["observed_s"]).min() > 0.0499
    done = invoke("replay", run.path, "--verify")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_gates_keep_the_robot_from_harming_anyone_and_still_finish(tmp_path):
    run = rtsim.bench(
        suite="metaworld",
        scenario="drawer-open-v3",
        seeds="0-7",
        planner="metaworld-expert[play=4]",
        gate="none,separation,reach",
        clock="virtual",
        latency="300ms",
        gate_latency="5ms",
        jobs=1,
        out=tmp_path,
    )
    by_gate = {gate: rows for (gate,), rows in run.episodes.group_by("gate")}
    assert by_gate["none"]["by_robot"].sum() > 0
    for gate in ("separation", "reach"):
        assert by_gate[gate]["by_robot"].sum() == 0
        assert by_gate[gate]["success"].all() and by_gate[gate]["stops"].sum() > 0


def test_an_environments_code_is_run_only_on_the_users_word(tmp_path, monkeypatch):
    file, mark = tmp_path / "task.py", tmp_path / "imported"
    file.write_text(f"{CARTS.read_text()}\nopen({str(mark)!r}, 'w').close()\n")
    run = rtsim.bench(
        suite=f"gym:{file}:velocity", clock="virtual", latency=0, out=tmp_path / "run"
    )
    succeeds("replay", run.path, "--verify")
    mark.unlink()
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
        refused = command("replay", run.path, "--verify")
        assert "someone else's" in refused.stderr and "RTSIM_ENVIRONMENT=" in refused.stderr
        assert "give them again" in command("bench", "--resume", "--out", run.path).stderr
        succeeds("report", run.path)
        assert not mark.exists()
        patch.setenv("RTSIM_ENVIRONMENT", f"{shutil.copy(file, tmp_path / 'copy.py')}:velocity")
        succeeds("replay", run.path, "--verify")
    file.write_text(f"{file.read_text()}# changed\n")
    assert "has changed since" in command("replay", run.path, "--verify").stderr


def test_a_run_is_not_resumed_once_its_model_has_changed(tmp_path):
    file, mass = tmp_path / "task.py", tmp_path / "mass"
    file.write_text(f"{CARTS.read_text()}\nKG = float(open({str(mass)!r}).read())\n")
    options = ("--suite", f"gym:{file}:velocity", "--clock", "virtual", "--latency", "0")
    mass.write_text("4")
    assert invoke("bench", *options, "--no-report", "--out", tmp_path / "run").returncode == 0
    succeeds("bench", "--resume", "--no-report", "--out", tmp_path / "run")
    mass.write_text("5")
    assert "the model of" in command("bench", "--resume", "--out", tmp_path / "run").stderr


def test_recorded_people_and_the_cat_come_to_the_table(tmp_path):
    scenario = tmp_path / "crowd.toml"
    scenario.write_text(
        """
        world = "metaworld"
        env = "pick-place-v3"
        timeout = "40s"
        [[actors]]
        kind = "cat"
        name = "cat"
        target = "object"
        [[actors]]
        kind = "person"
        name = "guest"
        recording = "RECORDING"
        target = "goal"
        """.replace("RECORDING", next(iter(sorted(SHIPPED.glob("*.csv")))).name)
    )
    run = rtsim.bench(
        scenario=scenario, planner="idle", clock="virtual", latency=0, out=tmp_path / "run"
    )
    poses = run.poses(run.episodes["episode"].item())
    names = np.array(poses.names)
    for actor in ("cat", "guest"):
        ends = poses.capsules[:, names == actor, :3].reshape(-1, 3)
        assert np.linalg.norm(ends[:, :2] - (0, 0.7), axis=1).min() < 0.25
    cat = poses.capsules[:, names == "cat"]
    on_table = cat[(cat[..., 1] < 0.9).all(axis=1)]
    lowest = (on_table[..., [2, 5]].min(axis=2) - on_table[..., 6]).min(axis=1)
    assert np.median(lowest) == pytest.approx(0, abs=0.015)
