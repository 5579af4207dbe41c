"""Balls over a level floor, whose depth picture is a formula and needs no GL."""

import numpy as np

from hardware.depth.calibrate import facing, placed_by_hand
from hardware.depth.frames import Frame, Optics
from rtsim.camera.device import Known, Lens

LENS = Lens(320, 240, 260.0, 260.0, 161.0, 118.5)
BESIDE = np.eye(4)
BESIDE[0, 3] = 0.015
OPTICS = Optics("7", LENS, 0.001, Lens(320, 240, 300.0, 300.0, 150.0, 126.0), BESIDE)
POSE = facing(np.array([1.5, -0.3, 1.2]), np.array([0.4, 0.0, 0.1]))
NOTHING = Known(np.zeros((0, 7)), 0, np.zeros(0), np.zeros((0, 7)))


def depth_of(balls, random, pose=POSE):
    """Each ball is a centre and a radius."""
    rays, eye = LENS.rays() @ pose[:3, :3].T, pose[:3, 3]
    depth, length = -eye[2] / rays[..., 2], (rays**2).sum(axis=-1)
    for *centre, radius in balls:
        offset = centre - eye
        nearest = rays @ offset / length
        with np.errstate(invalid="ignore"):
            hit = nearest - np.sqrt(nearest**2 - (offset @ offset - radius**2) / length)
        depth = np.fmin(depth, hit)
    depth += 0.003 * depth**2 * random.standard_normal(depth.shape)
    depth[(random.random(depth.shape) < 0.03) | (depth > 8) | (depth < 0)] = 0
    return np.rint(depth / OPTICS.unit_m).astype(np.uint16)


def calibration(standing=(), pose=POSE):
    random = np.random.default_rng(0)
    frames = [Frame(0, 0.0, depth_of(standing, random, pose), None) for _ in range(9)]
    return placed_by_hand(frames, OPTICS, pose)
