"""The command, through pylibfranka, against franky-sim in a network with nothing but loopback."""

import contextlib
import json
import signal
import socket
import struct
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
from msgspec.structs import replace

import rtsim
from benchmarks.stand_ins.franka_server import HOST, simulator
from rtsim.arm.real.samples import RecordedSamples
from rtsim.cli.commands.doctor import devices
from rtsim.episode.journal_entries import Sensed
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.record.schema import TABLES
from rtsim.replay import arm_samples, verify
from rtsim.wire.codec import encode
from tests.hardware.checker import broken_limits
from tests.hardware.rig import home
from tests.rtsim.in_process import invoke
from tests.rtsim.rig import COMMAND, PATIENCE_S, command, running, wait_until

pytest.importorskip("pylibfranka")
pytest.importorskip("franky_sim")
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("isolated")]

ARM = f"franka:{HOST}[realtime=false,speed=40%]"
BENCH = ("bench", "--scenario=table.toml", "--out=run", "--no-report")
EPISODE = "table-s0-c0"
TABLE = 'world = "tabletop"\ntask = "pick-place"\n'
VISITOR = """
[[actors]]
kind = "hand"
name = "visitor"
path = [
    [0.0, 2.5, 0.0, 0.4], [0.7, 0.7, 0.0, 0.35], [1.5, 0.7, 0.0, 0.35], [2.0, 3.0, 0.0, 0.4],
    [4.0, 3.0, 0.0, 0.4], [4.7, 0.7, 0.0, 0.35], [5.5, 0.7, 0.0, 0.35], [6.0, 3.0, 0.0, 0.4],
]
"""
PLUGINS = """
from rtsim import Action, Verdict

def sway(observation):
    side = -1 if observation.joints.positions[0] > 0 else 1
    return Action.chunk("joint_velocity", [[0.25 * side, 0, 0, 0, 0, 0, 0]], 3.0)

class Lenient:
    def monitor(self, state):
        return Verdict.allow()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.toml").write_text(TABLE)
    Path("mine.py").write_text(PLUGINS)


@pytest.fixture
def franky(isolated, tmp_path):
    with simulator(tmp_path, home() + 0.05) as started:
        yield started


def assert_within_limits(commands):
    assert broken_limits(commands["velocities"], commands["positions"], 0.4) == []


def test_a_gated_pick_and_place_is_stopped_by_a_virtual_hand_and_replays(franky):
    Path("table.toml").write_text(f"{TABLE}decisions = 4\n{VISITOR}")
    # A busy machine needs a long lease, and a gate that allowed for it would hardly let the arm go.
    options = f"--arm={ARM}", "--planner=greedy", "--gate=separation[lease=1s,reaction=50ms]"
    done = command(*BENCH, *options, input="yes\nyes\n0.5 one block\n", timeout=5 * PATIENCE_S)
    assert done.returncode == 0, done.stderr
    assert "block-1: x " in done.stderr
    assert "a real arm among simulated actors" in done.stdout
    run = rtsim.load_run("run")
    assert all(getattr(run, name).schema == schema for name, schema in TABLES.items())
    assert run.episodes.select("arm", "score", "note").row(0) == (ARM, 0.5, "one block")
    assert run.decisions["action"].to_list()[1::2] == ["grasp", "release"]
    assert set(run.decisions["result"]) <= {"done", "cut-off"}
    assert_within_limits(franky.commands())

    journal = read_journal(path := journal_path(run.path, EPISODE))
    samples = arm_samples(journal).samples
    speeds = np.abs(samples["sent"]).max(axis=1)
    rulings = run.gates.drop_nulls("applied_s").with_columns(held=pl.col("verdict") != "allow")
    spells = rulings.group_by(pl.col("held").rle_id().alias("spell"))
    spells = spells.agg(pl.first("held"), ticks=(pl.col("applied_s") * 1000).cast(pl.Int64))
    stops = [(ticks[0], ticks[-1]) for ticks in spells.filter("held")["ticks"]]
    assert any(speeds[a] > 0.05 and speeds[b] == 0 and speeds[b:].max() > 0.1 for a, b in stops)
    assert samples["width_m"].min() < 0.04 < 0.07 < samples["width_m"][-1]
    assert invoke("replay", "run", "--verify").returncode == 0

    assert invoke("explain", "run").returncode == 0
    sensed = [entry for entry in journal.entries if isinstance(entry, Sensed)][7]
    altered = RecordedSamples([sensed]).samples.copy()
    altered["positions"][-1, 3] += 1e-6
    forged = encode(replace(sensed, samples=altered.tobytes()))
    path.write_bytes(path.read_bytes().replace(encode(sensed), forged))
    assert invoke("replay", "run", "--verify").returncode == 1


def written(folder):
    return any(path.stat().st_size for path in Path("run", folder).glob("*.msgpack"))


def child(runner, word):
    family = psutil.Process(runner.pid).children(recursive=True)
    return next(process for process in family if word in " ".join(process.cmdline()))


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("victim", "words", "status"),
    [
        ("simulator", "the arm failed", 1),
        ("gate", "the gate", 1),
        ("gripper", "the gripper failed", 1),
        ("runner", "the runner died", -9),
        ("ctrl-c", "interrupted", 130),
        ("ctrl-z", "interrupted", 130),
    ],
)
def test_a_death_in_mid_motion_brakes_keeps_the_record_and_ends_the_run(
    franky, victim, words, status
):
    def swaying():
        sent = franky.commands()
        return sent["finished"].any() and abs(sent["velocities"][-1, 0]) > 0.2

    options = f"--arm={ARM}", "--planner=mine.py:sway", "--gate=mine.py:Lenient[lease=5s]"
    with running(*COMMAND, *BENCH, *options, "--seeds=0-1", "--yes") as runner:
        for stage in ("approaches", "journals"):  # each may take a while to start
            wait_until(lambda stage=stage: written(stage) or runner.poll() is not None)
        wait_until(lambda: swaying() or runner.poll() is not None)
        family = psutil.Process(runner.pid).children(recursive=True)
        {
            "simulator": franky.process.kill,
            "gate": lambda: child(runner, "Lenient").kill(),
            "gripper": lambda: child(runner, "gripper_process").kill(),
            "runner": runner.kill,
            "ctrl-c": lambda: runner.send_signal(signal.SIGINT),
            "ctrl-z": lambda: runner.send_signal(signal.SIGTSTP),
        }[victim]()
        assert runner.wait(PATIENCE_S) == status
        wait_until(lambda: not any(map(alive, family)))
    run, sent = rtsim.load_run("run"), franky.commands()
    assert run.episodes["episode"].to_list() == [EPISODE]
    assert run.episodes["outcome"].item() == ("gate-error" if victim == "gate" else "error")
    assert words in run.episodes["error"].item()
    assert verify(run.path, EPISODE, run.episodes["digest"].item()).matches
    assert_within_limits(sent)
    starts = np.count_nonzero(np.diff(sent["finished"].astype(int), prepend=1) < 0)
    assert starts == 2  # the way to the start, and the one episode
    if victim == "simulator":
        return
    assert sent["finished"][-1]
    assert not sent["velocities"][-20:].any()
    if victim == "runner":
        recorded = journal_path(run.path, EPISODE).read_bytes()
        again = command("bench", "--resume", "--out=run", input="no\n")
        assert (again.returncode, "Move to the start pose?" in again.stderr) == (130, True)
        assert len(franky.commands()) == len(sent)
        assert [kept.read_bytes() for kept in Path("run/faults").iterdir()] == [recorded]


def test_nothing_is_sent_without_a_confirmation_in_a_shadow_run_or_by_the_doctor(
    franky, monkeypatch
):
    Path("table.toml").write_text(f'{TABLE}timeout = "1s"\n{VISITOR}')
    unasked = command(*BENCH, f"--arm={ARM}", "--out=unasked", stdin=subprocess.DEVNULL)
    assert (unasked.returncode, "add --yes" in unasked.stderr) == (2, True)
    options = f"--arm={ARM}", "--shadow", "--planner=greedy", "--gate=separation"
    shadow = command(*BENCH, *options, stdin=subprocess.DEVNULL)
    assert (shadow.returncode, "a shadow run" in shadow.stdout) == (0, True), shadow.stderr
    assert "stop" in rtsim.load_run("run").gates["verdict"]
    rtsim.bench(scenario="table.toml", planner="idle", out="simulated")
    assert "because the arm is not the same" in invoke("report", "run", "simulated").stderr
    resumed = invoke("bench", "--resume", "--out=simulated", f"--arm={ARM}")
    assert (resumed.returncode, "--arm was" in resumed.stderr) == (2, True)
    monkeypatch.setattr(devices, "LINK_CYCLES", 300)
    checks = json.loads(invoke("doctor", f"--arm={ARM}", "--json").stdout)["checks"]
    assert "300 readings" in next(c["found"] for c in checks if c["name"] == "arm link")
    assert len(franky.commands()) == 0


def test_an_arm_that_is_absent_or_a_panda_is_named_as_such():
    absent = invoke(*BENCH, f"--arm={ARM}", "--yes")
    assert (absent.returncode, "FCI is activated" in absent.stderr) == (2, True)
    with (
        socket.create_server((HOST, 1337)) as server,
        running(*COMMAND, *BENCH, f"--arm={ARM}", "--yes", stderr=subprocess.PIPE) as runner,
    ):
        server.settimeout(PATIENCE_S)
        with server.accept()[0] as client:
            kind, number, _ = struct.unpack("<III", client.recv(16)[:12])
            client.sendall(struct.pack("<IIIBH", kind, number, 15, 1, 5))  # incompatible: version 5
            assert "is a Panda" in runner.communicate(timeout=PATIENCE_S)[1]
    assert not Path("run").exists()


def test_another_makers_arm_is_one_small_class(toy):
    cell = Path(rtsim.__file__).parents[1] / "examples/cell/cell.toml"
    arm = "toy:nowhere[speed=50%,x=-1:1,y=-1:1,z=0:2,angles=0 0.1745 1.658 0 1.309 0.005]"
    run = rtsim.bench(arm=arm, scenario=cell, planner="greedy", yes=True, out="run")
    episode = run.episodes.row(0, named=True)
    assert episode["outcome"] == "success", episode["error"]
    assert json.loads(episode["measures"])["missed_cycles"] == 0
    sent = arm_samples(read_journal(journal_path(run.path, episode["episode"]))).samples["sent"]
    assert 0 < (np.abs(sent) / np.radians([150, 150, 180, 240, 240, 300])).max() <= 0.5
    assert verify(run.path, episode["episode"], episode["digest"]).matches
