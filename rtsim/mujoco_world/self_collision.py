"""Where an arm runs into itself, which its physics does not notice."""

import itertools
from typing import Any

import mujoco
import numpy as np

from rtsim.arm.model import LOWER, UPPER, ArmModel
from rtsim.arm.simulated import prefix_of, slots
from rtsim.arm.solids import Piece, frame, placed
from rtsim.safeguards.rays import cast_at_obstacles, obstacles_of
from rtsim.seeding import stream
from rtsim.sensing import Array

GRAZE_M = 0.002
"""Two shapes may overlap by this much."""
_GRAIN_M = 0.004
_POSES_TRIED = 24


class SelfCollision:
    """The pairs of a serial arm's shapes that must stay apart.

    Shapes of neighbouring links may overlap, as may those that do so in most of the arm's poses:
    that is how a joint is drawn.
    """

    def __init__(self, arm: ArmModel, model: Any) -> None:
        self._arm, self._model = arm, model
        links = links_of(arm, model)
        pairs = itertools.combinations(np.flatnonzero(links >= 0).tolist(), 2)
        apart = [pair for pair in pairs if not _are_neighbours(arm, *sorted(links[[*pair]]))]
        self.pairs = np.array(apart, int).reshape(-1, 2)
        # A plane has no bounding radius.
        self._near_m = np.where(model.geom_rbound, model.geom_rbound, np.inf)[self.pairs].sum(1)
        self._mostly: dict[tuple[int, int, float], bool] = {}
        self._drawn = mujoco.MjData(model)
        self._surfaces: dict[int, Array] = {}
        """The triangles of each geom that has been needed, in its own frame."""

    def first(self, data: Any) -> tuple[int, int] | None:
        """Two geoms that are in each other as `data` has them, the outer link's first."""
        offsets = data.geom_xpos[self.pairs[:, 0]] - data.geom_xpos[self.pairs[:, 1]]
        for index in np.flatnonzero(np.linalg.norm(offsets, axis=1) < self._near_m):
            one, other = self.pairs[index].tolist()
            if not self._hulls_within(data, one, other, -GRAZE_M):
                continue
            if self.mostly_within(one, other, -GRAZE_M):
                self._near_m[index] = 0.0
            elif self.surfaces_cross(data, one, other):
                return other, one
        return None

    def mostly_within(self, one: int, other: int, gap_m: float) -> bool:
        """Whether the gap between two geoms' hulls is under `gap_m` in most of the arm's poses."""
        if (key := (one, other, gap_m)) not in self._mostly:
            arm, data, count = self._arm, self._drawn, 0
            shares = stream(0, "self-collision").random((_POSES_TRIED, arm.dof))
            joints = slots(arm, self._model)[: arm.dof]
            for angles in arm.limits[LOWER] + shares * (arm.limits[UPPER] - arm.limits[LOWER]):
                data.qpos[joints] = angles
                mujoco.mj_kinematics(self._model, data)
                count += self._hulls_within(data, one, other, gap_m)
            self._mostly[key] = 2 * count > _POSES_TRIED
        return self._mostly[key]

    def surfaces_cross(self, data: Any, one: int, other: int) -> bool:
        """A link may fold into the hollow of another's mesh, which that mesh's hull fills."""
        if (self._model.geom_dataid[[one, other]] < 0).all():
            return True
        surfaces = [self._surface(data, geom) for geom in (one, other)]
        return any(itertools.starmap(_pierces, itertools.permutations(surfaces)))

    def compile(self) -> None:
        """Compile what `surfaces_cross` needs, if the model has meshes."""
        if self._model.nmesh:
            _pierces(np.eye(3)[None], np.eye(3)[None])

    def _hulls_within(self, data: Any, one: int, other: int, gap_m: float) -> bool:
        return mujoco.mj_geomDistance(self._model, data, one, other, max(gap_m, 0.0), None) < gap_m

    def _surface(self, data: Any, geom: int) -> Array:
        if geom not in self._surfaces:
            self._surfaces[geom] = _own_surface(self._model, geom)
        return placed(frame(data.geom_xpos[geom], data.geom_xmat[geom]), self._surfaces[geom])


def links_of(arm: ArmModel, model: Any) -> Any:
    """For each geom, the link of a serial arm that carries it: 0 for the base, and -1 for none."""
    links, prefix = np.full(model.nbody, -1), prefix_of(arm)
    for number, name in enumerate(["base", *(f"link{n}" for n in range(1, arm.dof + 1))]):
        links[model.body(prefix + name).id] = number
    for body in range(1, model.nbody):  # a parent comes before its children
        if links[body] < 0:
            links[body] = links[model.body_parentid[body]]
    return links[model.geom_bodyid]


def _are_neighbours(arm: ArmModel, inner: int, outer: int) -> bool:
    """What turns on a slide, as a SCARA's quill does, also passes through the link before that."""
    return outer - inner <= 1 or (outer - inner == 2 and bool(arm.slides[inner]))


def _own_surface(model: Any, geom: int) -> Array:
    kind: Any = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    pose, size = np.eye(4), model.geom_size[geom]
    if (mesh := model.geom_dataid[geom]) < 0:
        return Piece((), kind, size, pose, ()).surface()
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    piece = Piece((), kind, size, pose, (), vertices=vertices.astype(float), faces=faces)
    return piece.surface(_GRAIN_M)


def _pierces(triangles: Array, others: Array) -> bool:
    """Whether an edge of one surface passes through another."""
    starts = triangles.reshape(-1, 3)
    edges = np.roll(triangles, 1, axis=1).reshape(-1, 3) - starts
    lengths = np.linalg.norm(edges, axis=1).clip(1e-9)
    rays = np.hstack([starts, edges / lengths[:, None]])
    return bool((cast_at_obstacles(rays, lengths, obstacles_of(others)) < lengths).any())
