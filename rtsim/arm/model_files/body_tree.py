"""Measuring a compiled model: which bodies hang from which, and what each group amounts to."""

from collections.abc import Collection, Iterator
from typing import Any, cast, get_args

import mujoco
import numpy as np

from rtsim.arithmetic import inner, product
from rtsim.arm.model_files.compiled import HIDDEN_GROUP, Compiled
from rtsim.arm.model_files.textures import Textures
from rtsim.arm.solids import Kind, Piece, Rigid, frame, inverted
from rtsim.errors import InputError, suggest
from rtsim.sensing import Array

HINGE, SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
FREE = int(mujoco.mjtJoint.mjJNT_FREE)

_DEFAULT_GREY = (0.5, 0.5, 0.5, 1.0)


class BodyTree:
    """A model held in one pose. Poses are 4 x 4 matrices in the file's own frame."""

    def __init__(self, compiled: Compiled, *, textured: bool = True) -> None:
        """Pieces that will not be drawn need not be `textured`, which takes longest."""
        self.file, self.model = compiled, compiled.model
        self.data = mujoco.MjData(self.model)
        self.joints = [self.model.joint(joint).name for joint in range(self.model.njnt)]
        self._textures = Textures(self.model) if textured else None
        self.move({})

    def move(self, positions: dict[int, float]) -> None:
        for joint, position in positions.items():
            self.data.qpos[self.model.jnt_qposadr[joint]] = position
        mujoco.mj_kinematics(self.model, self.data)

    def joint(self, name: str, key: str) -> int:
        """The index of the joint that a scenario names under `key`."""
        if name not in self.joints:
            hint = suggest(name, filter(None, self.joints))
            raise InputError(f"{key}: {self.file.name} has no joint {name!r}; {hint}")
        return self.joints.index(name)

    def lineage(self, body: int) -> Iterator[int]:
        """A body and those that it hangs from, down to the world's."""
        yield body
        while body:
            yield (body := int(self.model.body_parentid[body]))

    def tree(self, root: int) -> set[int]:
        return {body for body in range(self.model.nbody) if root in self.lineage(body)}

    def joints_of(self, bodies: Collection[int]) -> list[int]:
        """These bodies' joints, in the file's order, which along a chain is from its root out."""
        return [joint for joint, body in enumerate(self.model.jnt_bodyid) if body in bodies]

    def pose(self, body: int) -> Array:
        return frame(self.data.xpos[body], self.data.xmat[body])

    def camera(self, camera: int) -> Array:
        """A camera's pose. One that follows a body is aimed at where that is now."""
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        return frame(self.data.cam_xpos[camera], self.data.cam_xmat[camera])

    def landmarks(self) -> dict[str, tuple[int, Array]]:
        """The body and the pose of each body and site that has a name."""
        model, data = self.model, self.data
        found = {model.body(b).name: (b, self.pose(b)) for b in range(1, model.nbody)}
        for site, body in enumerate(model.site_bodyid.tolist()):
            found[model.site(site).name] = body, frame(data.site_xpos[site], data.site_xmat[site])
        return {name: landmark for name, landmark in found.items() if name}

    def rigid(self, bodies: Collection[int], origin: Array, longest_m: float) -> Rigid:
        """These bodies as one, in the frame `origin`. No piece may be over `longest_m` across."""
        model, data, inverse = self.model, self.data, inverted(origin)
        geoms = [geom for geom, body in enumerate(model.geom_bodyid) if body in bodies]
        pieces = [self._piece(geom, bodies, inverse, longest_m) for geom in geoms]
        masses = [
            (
                model.body_mass[b],
                model.body_inertia[b],
                product(inverse, frame(data.xipos[b], data.ximat[b])),
            )
            for b in sorted(bodies)
        ]
        mass = float(sum(kg for kg, _, _ in masses))
        centre = sum((kg * pose[:3, 3] for kg, _, pose in masses), np.zeros(3)) / (mass or 1.0)
        inertia = np.zeros((3, 3))
        for kg, moments, pose in masses:
            arm = pose[:3, 3] - centre
            inertia += product(pose[:3, :3] * moments, pose[:3, :3].T)
            inertia += kg * (inner(arm, arm) * np.eye(3) - np.outer(arm, arm))
        return Rigid(tuple(p for p in pieces if p.collides or p.visible), mass, centre, inertia)

    def _piece(self, geom: int, bodies: Collection[int], inverse: Array, longest_m: float) -> Piece:
        model, body = self.model, int(self.model.geom_bodyid[geom])
        fixed_to = (model.body(b).name for b in self.lineage(body) if b and b in bodies)
        names = tuple(filter(None, (model.geom(geom).name, *fixed_to)))
        kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        what = f"a {kind} of {names[0]!r}" if names else f"a {kind}"
        if kind not in get_args(Kind):
            raise InputError(f"{self.file.name} has {what}; use meshes and primitive shapes")
        vertices, faces, mend = np.zeros((0, 3)), np.zeros((0, 3), int), "divide its sizes by 1000"
        if kind == "mesh":
            mesh = model.geom_dataid[geom]
            first, face = model.mesh_vertadr[mesh], model.mesh_faceadr[mesh]
            vertices = model.mesh_vert[first : first + model.mesh_vertnum[mesh]].astype(float)
            faces = model.mesh_face[face : face + model.mesh_facenum[mesh]].astype(int)
            what = f"the mesh {model.mesh(mesh).name.partition('@')[0]!r}"
            mend = 'give it scale="0.001 0.001 0.001"'
        if kind != "plane" and (across := 2 * model.geom_aabb[geom, 3:].max()) > longest_m:
            raise InputError(
                f"{what} in {self.file.name} is {across:.4g} m across, so its millimetres are "
                f"being read as metres; {mend}"
            )
        colour, collides = self._colour(geom), self._collides(geom)
        visible = colour[3] > 0 and model.geom_group[geom] < HIDDEN_GROUP
        pose = product(inverse, frame(self.data.geom_xpos[geom], self.data.geom_xmat[geom]))
        size, friction = model.geom_size[geom].copy(), tuple(model.geom_friction[geom])
        shape, form = cast(Kind, kind), (vertices, faces)
        textures = self._textures
        skin = (textures.of(geom), textures.coordinates(geom)) if textures and visible else ()
        return Piece(names, shape, size, pose, colour, friction, collides, visible, *form, *skin)

    def _collides(self, geom: Any) -> bool:
        return bool(self.model.geom_contype[geom] or self.model.geom_conaffinity[geom])

    def _colour(self, geom: int) -> tuple[float, ...]:
        """A geom's RGBA, or its material's if it has none of its own."""
        own, material = tuple(self.model.geom_rgba[geom].tolist()), self.model.geom_matid[geom]
        inherits = material >= 0 and own == _DEFAULT_GREY
        return tuple(self.model.mat_rgba[material].tolist()) if inherits else own
