import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rtsim.arm.solids import Piece, frame, placed
from rtsim.hazards.fitting import enclose, volume


def outside(points, rows):
    """How far the worst point is outside all of the capsules."""
    a, along = rows[:, None, :3], rows[:, None, 3:6] - rows[:, None, :3]
    share = ((points - a) * along).sum(axis=2) / ((along**2).sum(axis=2) + 1e-30)
    distances = np.linalg.norm(points - a - share.clip(0, 1)[..., None] * along, axis=2)
    return (distances - rows[:, 6:7]).min(axis=0).max()


def piece(kind, size, pose=None):
    return Piece((), kind, np.array(size), frame() if pose is None else pose, (1, 1, 1, 1))


def on_its_skin(kind, size, random):
    rays = random.normal(size=(3000, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    if kind == "box":
        return (2 * rays / np.abs(rays).max(axis=1, keepdims=True)).clip(-1, 1) * size
    if kind == "cylinder":
        round_part = rays[:, :2] / np.linalg.norm(rays[:, :2], axis=1, keepdims=True)
        return np.column_stack([size[0] * round_part, size[1] * (2 * rays[:, 2]).clip(-1, 1)])
    if kind == "capsule":
        return size[0] * rays + np.outer(np.sign(rays[:, 2]), (0, 0, size[1]))
    return rays * (size if kind == "ellipsoid" else size[0])


@pytest.mark.parametrize("seed", range(5))
def test_the_true_surface_of_any_shapes_is_enclosed(seed):
    random, triangles, points = np.random.default_rng(seed), [], []
    for kind in np.roll(["box", "cylinder", "capsule", "ellipsoid", "sphere"], seed)[
        : 1 + seed % 3
    ]:
        size = random.uniform(0.005, 0.2, 3)
        pose = frame(random.uniform(-0.2, 0.2, 3), Rotation.random(rng=random).as_matrix())
        triangles.append(piece(kind, size, pose).surface())
        points.append(placed(pose, on_its_skin(kind, size, random)))
    rows = enclose(np.concatenate(triangles), 4)
    assert len(rows) <= 4
    assert outside(np.concatenate(points), rows) <= 0


def test_a_rod_gets_one_capsule_of_its_own_radius():
    tilt = frame((1, 2, 3), Rotation.from_rotvec((0.3, 0.9, 0.2)).as_matrix())
    (row,) = enclose(piece("cylinder", (0.03, 0.3, 0), tilt).surface(), 4)
    assert row[6] == pytest.approx(0.03, rel=0.06)


def test_an_elbow_gets_a_capsule_for_each_bar():
    across = frame((0.2, 0, 0.2), Rotation.from_rotvec((0, math.pi / 2, 0)).as_matrix())
    bars = [piece("capsule", (0.03, 0.2, 0), pose).surface() for pose in (frame(), across)]
    ideal = 2 * math.pi * 0.03**2 * (0.4 + 0.04)
    assert volume(enclose(np.concatenate(bars), 4)) < 1.3 * ideal
    assert volume(enclose(np.concatenate(bars), 1)) > 5 * ideal


def test_a_flat_or_tiny_surface_is_enclosed_too():
    for triangle in ([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(1, 1, 1)] * 3):
        corners = np.array(triangle, float)
        assert outside(np.vstack([corners, corners.mean(axis=0)]), enclose(corners[None], 3)) <= 0
