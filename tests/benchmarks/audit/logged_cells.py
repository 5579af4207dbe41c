"""Logs of an FR3 that turns its first joint, with answers that can be worked out by hand."""

import json

import numpy as np
from typer.testing import CliRunner

from benchmarks.stand_ins.bag_writer import BagWriter
from rtsim.arm.fr3 import FR3
from rtsim.arm.kinematics import sweep
from rtsim.cli.app import app

EPOCH_NS = 1_700_000_000 * 10**9
NAMES = [f"fr3_joint{number}" for number in range(1, 8)]
POSE = np.array([0.0, 0.6, 0.0, -1.2, 0.0, 1.8, 0.785])
FAR = (3.0, 3.0, 0.4)
HAND = "/hand[region=hand,radius=5cm]"


def stamps(times_s):
    return EPOCH_NS + np.rint(np.asarray(times_s) * 1e9).astype(np.int64)


def turning(times_s, brake_s, speed=0.5, stopping_s=0.2):
    """The first joint turns evenly from -1 rad, and brakes evenly from `brake_s`."""
    braked_s = (times_s - brake_s).clip(0, stopping_s)
    turned_s = np.minimum(times_s, brake_s) + braked_s - braked_s**2 / (2 * stopping_s)
    positions = np.tile(POSE, (len(times_s), 1))
    positions[:, 0] = -1.0 + speed * turned_s
    return positions


def capsules(q):
    rows = np.empty((1, len(FR3.capsules), 7))
    sweep(FR3.chain, FR3.mounts, np.array([FR3.gripper.opening]), q, q, rows)
    return rows[0]


def tip():
    """The distance from the first joint's axis of the arm's farthest capsule end, and that end."""
    ends = capsules(POSE)[:, :6].reshape(-1, 3)
    radii = np.hypot(ends[:, 0], ends[:, 1])
    return radii.max(), ends[radii.argmax()]


def write_log(path, times_s, positions, hand=None, stop=(), kind="mcap"):
    """`hand` is its times and places, or else it is far off. `stop` is times and values."""
    with BagWriter(path, kind) as bag:
        bag.joint_block("/joint_states", stamps(times_s), NAMES, positions)
        for time_s, place in zip(*(hand or standing(FAR, times_s[-1])), strict=True):
            bag.pose("/hand", int(stamps(time_s)), place, "base_link")
        for time_s, value in stop:
            bag.value("/estop", int(stamps(time_s)), value)
    return bag.path


def standing(place, until_s):
    """It drifts by a nanometre a sample, or its tracker would count as frozen."""
    times_s = np.arange(round(until_s * 20) + 1) / 20
    return times_s, np.add(place, 1e-9 * np.arange(len(times_s))[:, None])


def rtsim(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def audit(log, *options, cell='world = "tabletop"', person=HAND, out="run"):
    """What `rtsim audit --json` prints."""
    (scenario := log.parent / "cell.toml").write_text(cell)
    where = "--scenario", scenario, "--out", log.parent / out
    done = rtsim("audit", log, *where, "--person", person, "--json", "--debug", *options)
    assert done.exit_code == 0, (done.output, done.exception)
    return json.loads(done.stdout)
