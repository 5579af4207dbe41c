"""Which of a model's bodies are the robot, and the capsules that enclose them."""

import functools
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import mujoco
import numpy as np

from rtsim.arm.model_files.body_tree import HINGE, SLIDE, BodyTree
from rtsim.arm.model_files.compiled import Compiled
from rtsim.capsules import GEOMETRY_COLUMNS
from rtsim.errors import InputError, suggest
from rtsim.hazards.fitting import enclose
from rtsim.sensing import Array

_CAPSULES_A_LINK = 3
_GRAVITY = 9.81
_FINGER_M = 0.2
"""No finger reaches farther than this from its joint."""
_FINGER_NAME = re.compile("finger|grip|jaw|claw|thumb", re.IGNORECASE)
_TRANSMISSION = mujoco.mjtTrn


class Mounted(NamedTuple):
    """Capsules that are fixed to a model's bodies."""

    bodies: Any
    rows: Array
    """Each one's ends in its body's frame, and its radius."""


class Tie(NamedTuple):
    """An equality constraint by which a mocap body pulls another."""

    equality: int
    body: int
    sign: float
    """What the constraint's residual is multiplied by, to give the mocap body's lead."""


class RobotBodies:
    """The moving bodies of each tree that an actuator or a mocap body drives, or else of `roots`.

    A link is a body with a joint, and all that is fixed to it.
    """

    def __init__(self, model: Any, roots: tuple[str, ...] = ()) -> None:
        self.tree = tree = BodyTree(Compiled("its model", model), textured=False)
        self._model, welded = model, model.body_weldid
        trees = [_body(model, name) for name in roots] or model.body_rootid[[*_driven(model)]]
        self.bodies = sorted(b for b in set().union(*map(tree.tree, trees)) if welded[b])
        links = {int(welded[body]): None for body in self.bodies}
        fitted = {link: self._capsules(link) for link in links}
        owners = [link for link, rows in fitted.items() for _ in rows]
        if not owners:
            raise InputError(
                "no body with a shape is driven by an actuator or a mocap body, so the robot "
                'cannot be found; name its first body in a scenario file, as in robot = "base"'
            )
        self.capsules = Mounted(np.array(owners), np.concatenate([*fitted.values()]))
        self.names = tuple(model.body(link).name or f"body {link}" for link in owners)
        self.fingers = {link for link in links if self._is_finger(link)}
        self.links = [link for link in links if link not in self.fingers]
        """The links that are no part of a finger."""
        self.impact_kg = float(model.body_mass[self.bodies].sum()) / 2
        """The mass behind an impact: half of what moves."""
        self.finger_levers = np.zeros(model.nv)
        """How far each of the fingers' joints moves its finger's middle, in metres a unit."""
        for dof in np.flatnonzero(np.isin(model.dof_bodyid, [*self.fingers])):
            slides = model.jnt_type[model.dof_jntid[dof]] == SLIDE
            self.finger_levers[dof] = 1.0 if slides else self._reach_m(model.dof_bodyid[dof]) / 2

    def holding_friction(self) -> Array | None:
        """For each degree of freedom, a holding brake if it is the arm's and has no actuator.

        No action can stop such a joint, as in an arm that is pulled about by its hand. Its brake
        bears twice the greatest weight that the links beyond it could put on it.
        """
        model, data = self._model, self.tree.data
        mujoco.mj_comPos(model, data)
        driven = {body for actuator in range(model.nu) for body in _moved_by(model, actuator)}
        friction = np.zeros(model.nv)
        for dof in np.flatnonzero(np.isin(model.dof_bodyid, [*{*self.links} - driven])):
            body, joint = model.dof_bodyid[dof], model.dof_jntid[dof]
            lever = math.dist(data.subtree_com[body], data.xanchor[joint])
            weight = model.body_subtreemass[body] * _GRAVITY
            if model.jnt_type[joint] in (HINGE, SLIDE):
                friction[dof] = 2 * weight * (lever if model.jnt_type[joint] == HINGE else 1.0)
        return friction if friction.any() else None

    def grip_n(self, data: Any) -> float:
        """The greatest force that the actuators put on a finger, as they are in `data`."""
        fingers = self.finger_levers > 0
        return float(
            np.max(abs(data.qfrc_actuator[fingers]) / self.finger_levers[fingers], initial=0)
        )

    def stall_n(self) -> float:
        """The grip of fingers that are held still, with each control at an end of its range."""
        model, forces = self._model, []
        for controls in model.actuator_ctrlrange.T:
            data = mujoco.MjData(model)
            data.ctrl = controls
            mujoco.mj_forward(model, data)
            forces.append(self.grip_n(data))
        return max(forces)

    def arm_link(self, link: int) -> int:
        """A link itself, or for a finger's, the hand that it is on."""
        links = (int(self._model.body_weldid[body]) for body in self.tree.lineage(link))
        return next(each for each in links if each not in self.fingers)

    def joints_moved_by(self, actuator: int | None) -> Any:
        """For each degree of freedom, whether this actuator drives it."""
        return np.isin(self._model.dof_bodyid, [*_moved_by(self._model, actuator)])

    def drives_fingers(self, actuator: int) -> bool:
        moved = {int(self._model.body_weldid[body]) for body in _moved_by(self._model, actuator)}
        return bool(moved) and moved <= self.fingers

    def _reach_m(self, link: int) -> float:
        """How far the shapes on a link and beyond it are from its origin, at most."""
        data, beyond = self.tree.data, np.isin(self._model.geom_bodyid, [*self.tree.tree(link)])
        offsets = (math.dist(place, data.xpos[link]) for place in data.geom_xpos[beyond])
        return float(
            max(map(sum, zip(offsets, self._model.geom_rbound[beyond], strict=True)), default=0.0)
        )

    def _capsules(self, link: int) -> Array:
        fixed = [body for body in self.bodies if self._model.body_weldid[body] == link]
        pieces = self.tree.rigid(fixed, self.tree.pose(link), math.inf).pieces
        if not pieces:
            return np.zeros((0, GEOMETRY_COLUMNS))
        return _enclosing(np.concatenate([piece.surface() for piece in pieces]).tobytes())

    def _is_finger(self, link: int) -> bool:
        """Whether it, or a link that it hangs from, is a short branch of a hand or is named so."""
        model, welded = self._model, self._model.body_weldid
        parents = {b: welded[model.body_parentid[b]] for b in self.bodies if welded[b] == b}
        for body in self.tree.lineage(link):
            if parents.get(body) in parents and self._reach_m(body) < _FINGER_M:
                forked = sum(parent == parents[body] for parent in parents.values()) > 1
                names = [
                    model.body(body).name,
                    *(self.tree.joints[j] for j in self.tree.joints_of([body])),
                ]
                is_last = body not in parents.values()
                if forked or (is_last and any(map(_FINGER_NAME.search, names))):
                    return True
        return False


@functools.lru_cache(maxsize=256)
def _enclosing(triangles: bytes) -> Array:
    """Kept by shape, since all of a suite's tasks have one robot."""
    return enclose(np.frombuffer(triangles).reshape(-1, 3, 3), _CAPSULES_A_LINK)


def _body(model: Any, name: str) -> int:
    names = [model.body(body).name for body in range(model.nbody)]
    if name not in names[1:]:
        raise InputError(
            f"robot: its model has no body {name!r}; {suggest(name, filter(None, names[1:]))}"
        )
    return names.index(name)


def _driven(model: Any) -> Iterator[int]:
    for actuator in range(model.nu):
        yield from _moved_by(model, actuator)
    yield from (tie.body for tie in mocap_ties(model).values())


def mocap_ties(model: Any) -> dict[int, Tie]:
    """The tie of each mocap body that has one, by the mocap's number."""
    found = {}
    ties = np.isin(model.eq_type, [int(mujoco.mjtEq.mjEQ_WELD), int(mujoco.mjtEq.mjEQ_CONNECT)])
    for tie in np.flatnonzero(ties):
        ends = np.array([model.eq_obj1id[tie], model.eq_obj2id[tie]])
        if model.eq_objtype[tie] == int(mujoco.mjtObj.mjOBJ_SITE):
            ends = model.site_bodyid[ends]
        mocaps = model.body_mocapid[model.body_rootid[ends]]
        if mocaps.min() < 0 <= mocaps.max():
            pulled = int(mocaps.argmin())
            found[int(mocaps.max())] = Tie(int(tie), int(ends[pulled]), 1.0 if pulled else -1.0)
    return found


def _moved_by(model: Any, actuator: int | None) -> Iterator[int]:
    target = model.actuator_trnid[actuator, 0]
    match _TRANSMISSION(model.actuator_trntype[actuator]):
        case _TRANSMISSION.mjTRN_JOINT | _TRANSMISSION.mjTRN_JOINTINPARENT:
            yield model.jnt_bodyid[target]
        case _TRANSMISSION.mjTRN_SITE | _TRANSMISSION.mjTRN_SLIDERCRANK:
            yield model.site_bodyid[target]
        case _TRANSMISSION.mjTRN_BODY:
            yield target
        case _TRANSMISSION.mjTRN_TENDON:
            first = model.tendon_adr[target]
            for wrap in range(first, first + model.tendon_num[target]):
                if model.wrap_type[wrap] == int(mujoco.mjtWrap.mjWRAP_JOINT):
                    yield model.jnt_bodyid[model.wrap_objid[wrap]]
                elif model.wrap_type[wrap] == int(mujoco.mjtWrap.mjWRAP_SITE):
                    yield model.site_bodyid[model.wrap_objid[wrap]]
