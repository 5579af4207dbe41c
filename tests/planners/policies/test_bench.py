"""Scripted policies behind each stand-in, through `rtsim bench`."""

import shutil

import numpy as np
import pytest

import rtsim
from rtsim.replay import verify
from tests.planners.models.command import need_gl
from tests.planners.policies.profiles import edited
from tests.planners.policies.servers import droid_modalities, groot_server, openpi_server
from tests.planners.policies.vla_server import vla_server
from tests.rtsim.in_process import invoke

DECISIONS = 5


@pytest.fixture
def bench(tmp_path, monkeypatch):
    need_gl()
    scenario = tmp_path / "empty.toml"
    scenario.write_text(f'world = "tabletop"\ntask = "pick-place"\ndecisions = {DECISIONS}\n')
    monkeypatch.delenv("GROOT_API_TOKEN", raising=False)

    def run(planner, latency="50ms", where=("--scenario", scenario)):
        options = "--clock", "virtual", "--latency", latency, "--planner", planner, "--no-report"
        return invoke("bench", *where, *options, "--jobs", "1", "--out", tmp_path / "run")

    return run


@pytest.mark.slow
def test_openpi_turns_the_arm_at_droids_scale_and_starves_only_when_slow(bench, tmp_path):
    speeds = np.array([0.05, 0.01, -0.02, 0.03, -0.01, 0.02, -0.04])

    def policy(_):
        return {"actions": np.tile([*speeds, 0.9], (10, 1))}

    with openpi_server(policy) as server:
        done = bench(f"openpi:127.0.0.1:{server.port}[profile=droid]", latency="50ms,400ms")
    assert done.returncode == 0, done.stderr
    run = rtsim.load_run(tmp_path / "run")
    quick, slow = (run.decisions.filter(episode=name) for name in run.episodes["episode"])
    assert run.decisions["status"].to_list() == ["ok"] * 2 * DECISIONS

    seen = server.seen[1 : 1 + DECISIONS]  # the first is the warm-up
    joints = np.array([one["observation/joint_position"] for one in seen])
    moving_s = quick["observed_s"][-1] - quick["applied_s"][0]
    # 1 is 0.2 rad a row, at 15 rows a second.
    assert joints[-1] - joints[0] == pytest.approx(speeds * 0.2 * 15 * moving_s, abs=0.005)
    assert [seen[n]["observation/gripper_position"][0] for n in (0, -1)] == pytest.approx(
        [0, 1], abs=0.05
    )
    scene, wrist = (seen[0][f"observation/{k}_left"] for k in ("exterior_image_1", "wrist_image"))
    assert scene[49:175].std() > 5 and wrist[49:175].std() > 5 and (scene != wrist).any()

    # Each is asked for two rows, 133 ms, before the chunk that is playing ends.
    assert (quick["observed_s"][1:] < quick["ended_s"][:-1]).all()
    assert quick["starved_s"][1:].to_list() == [0] * (DECISIONS - 1)
    assert slow["starved_s"][1:].to_list() == pytest.approx([0.4 - 2 / 15] * 4, abs=0.005)


@pytest.mark.slow
def test_a_handover_covers_a_slow_server_and_tells_it_the_rows_that_are_left(bench, tmp_path):
    def policy(_):
        return {"actions": np.tile([0.05, *[0] * 6, 0.9], (32, 1))}

    with openpi_server(policy) as server:
        planner = f"openpi:127.0.0.1:{server.port}[profile=droid,handover=blend"
        refused = bench(f"{planner},overlap=2]")
        assert refused.returncode and "remove overlap" in refused.stderr
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        done = bench(f"{planner}]", latency="380ms")
    assert done.returncode == 0, done.stderr
    later = rtsim.load_run(tmp_path / "run").decisions[1:]
    assert set(later.select("starved_s", "dropped_rows").rows()) == {(0, 6)}
    for seen in server.seen[1 - DECISIONS :]:
        assert seen["inference_delay"] == 6
        assert seen["prev_chunk_left_over"] == pytest.approx(np.tile([0.05, *[0] * 6, 1], (12, 1)))


@pytest.mark.slow
def test_groot_takes_the_arm_to_its_targets_without_going_back(bench):
    def policy(seen):
        step = np.zeros((32, 7))
        step[:, 0] = -0.01 * np.arange(1, 33)
        # It closes the gripper, and opens it again once it has gone some way.
        grip = np.full((1, 32, 1), float(seen["joint_position"][0] > -0.1))
        return {"joint_position": (seen["joint_position"] + step)[None], "gripper_position": grip}

    with groot_server(policy) as server:
        done = bench(f"groot:127.0.0.1:{server.port}[profile=droid]")
    assert done.returncode == 0, done.stderr
    assert server.endpoints[:5] == ["ping", "get_modality_config", "reset", "get_action", "reset"]
    joints = np.array([seen["joint_position"] for seen in server.seen[1:]])
    # Six rows before the first early request, and then eight between one and the next.
    assert joints[:, 0] - joints[0, 0] == pytest.approx([0, -0.06, -0.14, -0.22, -0.3], abs=0.01)
    assert np.ptp(joints[:, 1:], axis=0).max() < 0.005
    closed = [seen["gripper_position"][0] for seen in server.seen[1:]]
    assert closed[0] < 0.05 and closed[2] > 0.95 and closed[4] < 0.05


@pytest.mark.slow
def test_vla_evals_buffered_rows_are_one_chunk_on_the_arm(bench, tmp_path):
    def policy(seen):
        rows = np.tile(seen["states"], (16, 1))
        rows[:, 0] -= 0.01 * np.arange(1, 17)
        return rows

    with vla_server(policy, chunk_size=10) as server:
        done = bench(f"vla:ws://127.0.0.1:{server.port}[profile=joint-position]")
    assert done.returncode == 0, done.stderr
    first = np.array([seen["states"][0] for seen in server.seen[1:]])
    assert first - first[0] == pytest.approx([0, -0.06, -0.14, -0.22, -0.3], abs=0.01)
    assert server.episodes[0] == {"task": {"name": "empty", "suite": "tabletop"}}
    assert rtsim.load_run(tmp_path / "run").decisions["lag_rad"].max() < 0.002
    assert "chunks" not in done.stdout + done.stderr


@pytest.mark.slow
def test_vla_eval_reaches_meta_worlds_goal(bench, tmp_path):
    pytest.importorskip("metaworld")
    # With the whole observation, whose last three values are the goal.
    changes = ("first = 4", ""), ("[480, 480]", "[96, 96]")
    profile = edited(tmp_path, "vla", *changes, name="metaworld")

    def policy(seen):
        towards = (10 * (seen["states"][-3:] - seen["states"][:3])).clip(-1, 1)
        return np.tile([*towards, 0], (20, 1))

    with vla_server(policy, chunk_size=8) as server:
        planner = f"vla:ws://127.0.0.1:{server.port}[profile={profile}]"
        done = bench(planner, where=("--suite", "metaworld", "--scenario", "reach-v3"))
    assert done.returncode == 0, done.stderr
    run = rtsim.load_run(tmp_path / "run")
    assert run.episodes["outcome"].to_list() == ["success"]
    assert len(server.seen) == 1 + len(run.decisions)  # one inference each, and the warm-up
    played_s = run.decisions["observed_s"][1:] - run.decisions["started_s"][:-1]
    assert played_s.to_list() == pytest.approx([8 / 80] * max(len(played_s), 2))
    assert server.seen[-1]["images"]["image"].std() > 5


@pytest.mark.slow
def test_slowed_chunks_are_recorded_and_told_and_the_run_verifies(bench, tmp_path):
    speeds = iter([0, 1, -1, 0, 0, 0])

    def policy(_):
        rows = np.zeros((10, 8))
        rows[:, 0] = next(speeds)
        return {"actions": rows}

    with openpi_server(policy) as server:
        done = bench(f"openpi:127.0.0.1:{server.port}[profile=droid,overlap=0]")
    assert done.returncode == 0, done.stderr
    decisions = rtsim.load_run(tmp_path / "run").decisions
    assert decisions["slowed_to"].to_list() == [pytest.approx(2.62 / 3)] * 2 + [None] * 3
    # What it loses in reaching 2.62 rad/s at 10 rad/s².
    assert decisions["lag_rad"].to_list() == pytest.approx([0.343] * 2 + [0] * 3, abs=0.005)
    said = " ".join((done.stdout + done.stderr).split())
    assert "2 of 5 chunks were slowed to its profile's max_speeds, at worst to 87.3%" in said
    assert "2 of 5 chunks asked for more than the arm's limits allow" in said
    digest, name = (rtsim.load_run(tmp_path / "run").episodes[c][0] for c in ("digest", "episode"))
    assert verify(tmp_path / "run", name, digest).matches


@pytest.mark.slow
def test_a_wrong_shape_stops_the_run_before_the_arm_moves(bench, tmp_path):
    with openpi_server(lambda _: {"actions": np.ones((10, 14))}) as server:
        done = bench(f"openpi:127.0.0.1:{server.port}[profile=droid]")
    assert done.returncode == 1
    assert "'actions' has the shape (10, 14), not (rows, 8)" in " ".join(done.stderr.split())
    assert len(server.seen) == 1
    assert rtsim.load_run(tmp_path / "run").decisions.is_empty()


def test_a_wrong_key_is_refused_before_anything_runs(bench):
    with groot_server(dict, modalities=droid_modalities(video=([0], ["ego_view"]))) as server:
        done = bench(f"groot:127.0.0.1:{server.port}[profile=droid]")
    assert done.returncode == 2
    assert "ego_view" in done.stderr and "wrist_image_left" in done.stderr
    assert server.seen == []
