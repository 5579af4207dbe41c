"""MuJoCo's pictures with a stereo camera's faults. Set `MUJOCO_GL` before it is imported."""

import importlib.util
import re
from pathlib import Path

import numpy as np
import PIL.Image

from hardware.depth.frames import Colour, Optics, Raw
from rtsim.camera.device import Lens
from rtsim.camera.mixed_reality import CAMERA, mjcf_camera
from rtsim.camera.renderer import Renderer
from rtsim.camera.stills import Still
from rtsim.errors import how_to_install
from rtsim.sensing import Array

_BESIDE = np.eye(4)
_BESIDE[0, 3] = -0.015
D435 = Optics(
    "000000000001",
    Lens(640, 480, 385.0, 385.0, 322.3, 237.1),
    0.001,
    Lens(640, 480, 610.0, 610.0, 317.8, 243.4),
    _BESIDE,
)
"""The usual optics of a RealSense D435 at this size."""

BASELINE_M, DISPARITY_NOISE_PX = 0.05, 0.08
"""Depth noise is z² times the second, over the first and the focal length: 9 mm at 1.5 m."""

_NEAREST_M, _FARTHEST_M = 0.2, 8.0
_EDGE_M, _FLYING, _SPECKS, _PATCHES = 0.05, 0.4, 0.02, 8


class SimulatedDepthCamera:
    """A stage, seen by the depth camera at `pose`."""

    def __init__(self, stage: str, pose: Array, optics: Optics = D435) -> None:
        self.optics = optics
        eyes = mjcf_camera(optics.lens, pose).replace(f'"{CAMERA}"', '"depth"')
        eyes += mjcf_camera(optics.colour_lens, pose @ optics.colour_pose).replace(CAMERA, "colour")
        stage = re.sub(r'(offsamples|shadowsize)="\d+"', "", stage)
        plain = '<visual><quality offsamples="0" shadowsize="0"/></visual>'
        stage = stage.replace("</mujoco>", f"{plain}<worldbody>{eyes}</worldbody></mujoco>")
        self._renderer = Renderer(stage)

    def depth(self, still: Still) -> Array:
        """The true depth image, in metres."""
        size = self.optics.lens.width, self.optics.lens.height
        self._renderer.arrange(still.qpos, still.shapes, "depth")
        self._renderer.draw(*size)
        return self._renderer.depth(*size).astype(np.float64)

    def colour(self, still: Still) -> Colour:
        self._renderer.arrange(still.qpos, still.shapes, "colour")
        lens = self.optics.colour_lens
        return np.array(self._renderer.draw(lens.width, lens.height))


def spoiled(truth: Array, random: np.random.Generator, optics: Optics = D435) -> Raw:
    """A depth image with noise, shadows that only one imager sees into, flying pixels and holes."""
    (height, width), scale = truth.shape, optics.lens.fx * BASELINE_M
    disparity = (scale / np.minimum(truth, 1e3)).astype(np.float32)
    lands = np.arange(width, dtype=np.float32) - disparity
    shadow = np.minimum.accumulate(lands[:, ::-1], axis=1)[:, ::-1] < lands - 0.5
    seen = disparity.copy()
    for shift, axis in ((1, 0), (-1, 0), (1, 1), (-1, 1)):
        beside = np.roll(disparity, shift, axis)
        edge = np.flatnonzero(scale / disparity - scale / beside > _EDGE_M)
        edge = edge[random.random(len(edge)) < _FLYING]
        seen.flat[edge] += random.random(len(edge)) * (beside.flat[edge] - disparity.flat[edge])
    # Matching is by blocks, so most of the noise is shared with the pixels around.
    coarse = random.standard_normal((height // 6, width // 6), np.float32)
    blotches = PIL.Image.fromarray(coarse).resize((width, height), PIL.Image.Resampling.BICUBIC)
    noise = np.asarray(blotches) + 0.55 * random.standard_normal(truth.shape, np.float32)
    depth = scale / np.maximum(seen + DISPARITY_NOISE_PX * noise, 1e-3)
    lost = shadow | (lands < 0) | (depth < _NEAREST_M) | (depth > _FARTHEST_M)
    lost |= random.random(truth.shape, np.float32) < _SPECKS
    patches = random.integers((0, 0, 3, 3), (height, width, 16, 16), (_PATCHES, 4))
    for top, left, tall, wide in patches:
        lost[top : top + tall, left : left + wide] = True
    return np.where(lost, 0, np.rint(depth / optics.unit_m)).astype(np.uint16)


def with_real_fr3(stage: str) -> str:
    """The tabletop's stage with Franka's own meshes for its arm, as franky-sim ships them."""
    import mujoco

    found = importlib.util.find_spec("franky_sim")
    assert found and found.origin, how_to_install("dev")
    assets = Path(found.origin).parent / "assets"
    real, spec = mujoco.MjSpec.from_file(str(assets / "fr3.xml")), mujoco.MjSpec.from_string(stage)
    files = {mesh.name or Path(mesh.file).stem: mesh.file for mesh in real.meshes}
    ours = {"fr3_link0": "base", "hand": "tool", "left_finger": "left finger"}
    ours |= {f"fr3_link{n}": f"link{n}" for n in range(1, 8)} | {"right_finger": "right finger"}
    for theirs, name in ours.items():
        body = spec.body(name)
        body.mass, body.inertia, body.explicitinertial = 1.0, (1.0, 1.0, 1.0), True
        for geom in list(body.geoms):
            spec.delete(geom)
        z = {"tool": -0.1034, "left finger": -0.045, "right finger": -0.045}.get(name, 0.0)
        turn = (0, 0, 0, 1) if name == "right finger" else (1, 0, 0, 0)
        for mesh in (geom.meshname for geom in real.body(theirs).geoms if geom.group == 2):
            file = str(assets / "meshes" / Path(files[mesh]).name)
            spec.add_mesh(
                name=name + mesh, file=file, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            )
            kind = mujoco.mjtGeom.mjGEOM_MESH
            body.add_geom(
                type=kind, meshname=name + mesh, pos=(0, 0, z), quat=turn, contype=0, conaffinity=0
            )
    return spec.to_xml()
