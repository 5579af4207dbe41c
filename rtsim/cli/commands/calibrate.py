"""`rtsim calibrate`: where a camera is, and what it sees when nobody is about."""

import contextlib
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from hardware.depth import calibration_planner
from hardware.depth.calibrate import calibrate, facing, placed_by_hand
from hardware.depth.foreground import view_of
from rtsim.campaign.campaign import run_campaign
from rtsim.cli.output.terminal import print_json
from rtsim.errors import InputError, RtsimError
from rtsim.options.arm import SIMULATED
from rtsim.options.replica import is_replica
from rtsim.printable import printable
from rtsim.process.child import socket_folder
from rtsim.record.run import load_run
from rtsim.sensing import Array


def run_calibrate(
    camera: str,
    arm: str | None,
    scenario: Path | None,
    at: str | None,
    towards: str,
    out: Path | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Find a camera's pose, from the arm's poses or from `at`, and save its calibration."""
    device = calibration_planner.depth_camera(camera)
    if at and (arm or scenario):
        raise InputError("--at gives the pose that --arm and --scenario would measure; keep one")
    real_arm = arm and arm != SIMULATED and not is_replica(arm)
    if device.live and not (at or real_arm):
        raise InputError(
            "the camera is calibrated by looking at a real arm; give --arm, or for the simulated "
            "arm say where the camera is with --at X,Y,Z"
        )
    pose = facing(_point("--at", at), _point("--towards", towards)) if at else None
    with contextlib.closing(device):
        optics = device.stream.start()  # so that a camera that is no use moves no arm
        frames = calibration_planner.burst(device.stream) if at else []
    found: dict[str, Any] = {"camera": optics.serial}
    if pose is not None:
        calibration = placed_by_hand(frames, optics, pose)
    else:
        with socket_folder() as folder:
            options = {
                "scenario": scenario or calibration_planner.TOUR,
                "planner": calibration_planner.planner_option(folder, camera),
            }
            found["run"] = str(_tour(options, arm, out, yes))
            calibration, fit, out_m = calibrate(calibration_planner.rests(folder), optics)
        found |= {"residual_m": fit.residual_m, "stands_out_m": out_m}
    if not np.any(view_of(calibration).enters >= 0):
        raise InputError("from there the camera sees nothing of the arm's reach; check its pose")
    calibration.save(file := device.calibration_file(optics))
    found |= {"file": str(file), "pose": calibration.pose.tolist(), "noise": calibration.noise}
    if as_json:
        print_json(found)
    else:
        print(printable("\n".join(_description(found))))


def _tour(options: dict[str, Any], arm: str | None, out: Path | None, yes: bool) -> Path:
    if arm:
        print("Clear the table, and keep everybody out of the camera's view.", file=sys.stderr)
    options = options | ({"arm": arm} if arm else {"clock": "virtual", "latency": 0})
    run = load_run(run_campaign(options, out=out, jobs=1, yes=yes))
    outcome, error = run.episodes.select("outcome", "error").row(0)
    if outcome != "success":
        raise RtsimError(f"the arm did not finish its poses: {error or outcome}. See {run.path}")
    return run.path


def _point(flag: str, text: str) -> Array:
    with contextlib.suppress(ValueError):
        point = np.array([float(part) for part in text.split(",")])
        if len(point) == 3 and np.abs(point).max() < 10:
            return point
    raise InputError(f"{flag}: {text!r} is not three lengths in metres; write 1.4,-0.8,1.1")


def _description(found: dict[str, Any]) -> list[str]:
    (*_, east, x), (*_, north, y), (*_, up, z), _ = found["pose"]
    lines = [
        f"Camera {found['camera']} is at x {x:.3f}, y {y:.3f}, z {z:.3f} m from the arm's base, "
        f"heading {math.degrees(math.atan2(north, east)):.1f}° and "
        f"looking {-math.degrees(math.asin(up)):.1f}° down.",
        f"Its depth noise at 1.5 m is {found['noise'] * 1.5**2 * 1e3:.1f} mm.",
    ]
    if "residual_m" in found:
        lines.append(
            f"Its pictures of the arm agree to {found['residual_m'] * 1e3:.1f} mm. The arm stands "
            f"out of its capsules by up to {found['stands_out_m'] * 1e3:.0f} mm."
        )
    return [*lines, f"Saved in {found['file']}"]
