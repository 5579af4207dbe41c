"""The skills on offer at a decision: what each would do, and how much it would help.

Progress is the metres that the tool comes nearer to where the task needs it next; a grasp, a
release or a whole pour counts as one.
"""

import math
from typing import Any

import numpy as np

from actors.liquid import in_air
from actors.table import over_table
from benchmarks.tabletop.carrying import RIGHTING, Carrying
from benchmarks.tabletop.handling import free_end
from benchmarks.tabletop.jobs import Job, Marker, Pour
from benchmarks.tabletop.layout import HOME, TABLE, TRAVEL_Z, azimuth
from benchmarks.tabletop.props import MARK_ML, MARK_TOLERANCE_ML, MUG
from rtsim.arm.routes import Gait, Route, pointing_down
from rtsim.arm.steps import Step
from rtsim.sensing import Array, Choice

SLOW, QUICK = Gait(0.25, 0.6, 3.0), Gait(1.0, 4.0, 80.0)
_VERTICAL = Gait(0.5, 2.5, 50.0)

_WAITS = {"wait-1s": 1.0, "wait-250ms": 0.25}
_SQUEEZE = 0.012
_SETTLE_S = 0.1
_ALIGNED = 0.05
_POUR_TAIL_S = 0.3
"""Roughly how long water goes on flowing after a stop has begun."""


class Menu:
    """Made afresh for each observation."""

    def __init__(self, load: Carrying, job: Job, numbers: dict[str, int], names: list[str]) -> None:
        self.choices: dict[str, Choice] = {}
        self.skills: dict[str, tuple[Step, ...]] = {}
        self._load, self._now, self._router = load, load.now, load.router()
        self._tool, self._held = load.tool, load.now.held
        self._yaw = math.atan2(self._tool[0, 1], -self._tool[1, 1])
        receiver = (
            -1 if self._held is None else self._now.scene.props.states["receiver"][self._held]
        )
        self._partner = names[receiver] if receiver >= 0 else None
        if load.tipping:
            self._while_pouring(job)
            return
        markers = job.markers(self._now)
        poses = [self._pose_at(marker) for marker in markers]
        here = [self._is_at(m, pose) for m, pose in zip(markers, poses, strict=True)]
        self._wanted = [pose[:3, 3] for m, pose in zip(markers, poses, strict=True) if m.wanted]
        self._arrived = any(m.wanted and at for m, at in zip(markers, here, strict=True))
        at_marker = None
        for marker, pose, at in zip(markers, poses, here, strict=True):
            if not at:
                self._go(numbers[marker.name], marker, pose)
            elif at_marker is None or marker.wanted:
                at_marker = marker, pose
        self._act(at_marker)
        if math.dist(self._tool[:3, 3], HOME) > 0.01:
            gait = SLOW if load.would_slop(QUICK) else QUICK
            if lines := self._router.lines(*self._lift(), pointing_down(HOME, 0.0)):
                route = Route(self._router).go(lines, gait)
                self._offer(
                    "retreat", "Move back to the home pose.", route, min(self._gain(HOME), 0.0)
                )
        for name, seconds in _WAITS.items():
            self._offer(
                name, "Stay still.", Route(self._router).hold(seconds), partner=self._partner
            )

    def _offer(
        self, name: str, text: str, route: Route, progress: float = 0.0, **more: Any
    ) -> None:
        path = more.pop("path") if "path" in more else route.path
        self.skills[name] = tuple(route.steps)
        self.choices[name] = Choice(
            text, route.times_s[-1], progress, np.array(route.times_s), path, **more
        )

    def _gain(self, position: Array) -> float:
        if not self._wanted:
            return 0.0
        before = 0.0 if self._arrived else self._left_from(self._tool[:3, 3])
        return before - self._left_from(position)

    def _left_from(self, position: Array) -> float:
        return min(math.dist(position, wanted) for wanted in self._wanted)

    def _pose_at(self, marker: Marker) -> Array:
        """The tool's pose above a marker, ready for what there is to do there."""
        yaw, load = azimuth(marker.target), self._load
        if marker.purpose == "grasp":
            return pointing_down(np.array([*marker.target[:2], TRAVEL_Z]), self._grip_yaw(marker))
        if marker.purpose == "pour":
            point = load.spout()
        elif marker.purpose == "give":
            row = self._now.scene.proximity.robot[
                self._now.scene.props.states["rows"][marker.prop, 0]
            ]
            point = np.array(free_end(row, tuple(self._tool[:3, 3].tolist())))
        else:
            point = self._now.frame(marker.prop)[:3, 3]
        pose = pointing_down(marker.target, yaw)
        pose[:3, 3] -= pose[:3, :3] @ load.in_tool(point)
        if marker.purpose != "give":
            pose[2, 3] = TRAVEL_Z
        return pose

    def _grip_yaw(self, marker: Marker) -> float:
        """Along the prop, whichever way round is nearest to pointing away from the arm."""
        outward, turns = azimuth(marker.target), self._now.layout.items[marker.prop].prop.turns
        if not turns:
            return outward
        frame = self._now.frame(marker.prop)
        along = azimuth(frame[:3, 0] if abs(frame[2, 0]) < 0.7 else frame[:3, 1])
        return outward + math.remainder(along - outward, math.tau / turns)

    def _is_at(self, marker: Marker, pose: Array) -> bool:
        if marker.purpose == "give":
            return math.dist(pose[:3, 3], self._tool[:3, 3]) < marker.within
        turn = math.remainder(azimuth(pose[:3, 0]) - self._yaw, math.tau)
        return math.dist(pose[:2, 3], self._tool[:2, 3]) < marker.within and abs(turn) < _ALIGNED

    def _lift(self) -> list[Array]:
        """An action that was cut short can leave the tool low. It rises before it travels."""
        x, y, z = self._tool[:3, 3]
        return [pointing_down(np.array([x, y, TRAVEL_Z]), self._yaw)] if z < TRAVEL_Z - 0.03 else []

    def _go(self, number: int, marker: Marker, pose: Array) -> None:
        if not (lines := self._router.lines(*self._lift(), pose)):
            return
        gain = self._gain(pose[:3, 3])
        # Turning the wrist to face a marker is progress too, though the tool comes no nearer.
        gain = max(gain, 0.01) if marker.wanted and not self._arrived else min(gain, 0.0)
        for word, gait in (("slow", SLOW), ("quick", QUICK)):
            self._offer(
                f"go-{number}-{word}",
                f"Go {word}ly to marker {number}, the {marker.name}.",
                Route(self._router).go(lines, gait),
                gain,
                hazards=("spill",) if self._load.would_slop(gait) else (),
                partner=self._partner if marker.purpose == "give" else None,
            )

    def _act(self, at: tuple[Marker, Array] | None) -> None:
        if self._held is None:
            if at:
                self._grasp(*at)
            return
        marker = at[0] if at else None
        if marker and marker.purpose == "give":
            self._give(marker)
            return
        if (
            marker
            and marker.purpose == "pour"
            and (lines := self._router.lines(self._load.tipped()))
        ):
            route = Route(self._router).go(lines, SLOW)
            text = "Tip the kettle over the mug. Water flows until you stop it."
            self._offer(
                "start-pour", text, route, 0.1 if marker.wanted else 0.0, path=self._wet(route)
            )
        self._release(self._held, bool(marker and marker.wanted and marker.purpose == "release"))

    def _grasp(self, marker: Marker, above: Array) -> None:
        item, down = self._now.layout.items[marker.prop], above.copy()
        down[2, 3] = marker.target[2]
        if lines := self._router.lines(down, above):
            route = Route(self._router).grip(self._router.robot.arm.gripper.opening)
            route.go(lines[:-1], _VERTICAL).grip(item.prop.width - _SQUEEZE).hold(_SETTLE_S)
            self._offer("grasp", f"Pick up the {item.name}.", route.go(lines[-1:], _VERTICAL), 1.0)

    def _release(self, prop: int, wanted: bool) -> None:
        item, centre = self._now.layout.items[prop], self._now.frame(prop)[:3, 3]
        down = pointing_down(
            self._tool[:3, 3] - (0, 0, centre[2] - item.prop.rest_z - 0.001), self._yaw
        )
        up = pointing_down(np.array([*self._tool[:2, 3], TRAVEL_Z]), self._yaw)
        if lines := self._router.lines(down, up):
            route = Route(self._router).go(lines[:-1], _VERTICAL)
            route.grip(self._router.robot.arm.gripper.opening).hold(_SETTLE_S).go(
                lines[-1:], _VERTICAL
            )
            hazards = () if over_table(TABLE, tuple(centre.tolist())) else ("drop",)
            self._offer(
                "release",
                f"Set the {item.name} down here.",
                route,
                1.0 if wanted else -1.0,
                hazards=hazards,
            )

    def _give(self, marker: Marker) -> None:
        gripped = bool(self._now.scene.props.states["gripped"][marker.prop])
        route = Route(self._router).grip(self._router.robot.arm.gripper.opening).hold(_SETTLE_S)
        self._offer(
            "release",
            f"Let go of the {self._now.layout.items[marker.prop].name}.",
            route,
            1.0 if gripped else -1.0,
            hazards=() if gripped else ("drop",),
            partner=self._partner,
        )

    def _while_pouring(self, job: Job) -> None:
        now, vessel = self._now, self._now.scene.props.states["vessel"][self._held]
        rate = float(now.scene.liquid.vessels["flow"][vessel])
        short_ml = room_ml = 0.0
        if isinstance(job, Pour) and self._held == job.kettle and MUG.vessel:
            coming_ml = now.volume(job.mug) + in_air(now.scene.liquid) + rate * _POUR_TAIL_S
            short_ml, room_ml = MARK_ML - coming_ml, MUG.vessel.capacity_ml - coming_ml
        enough = short_ml <= MARK_TOLERANCE_ML / 2 or rate == 0
        due_s = max(room_ml / rate, 0.0) if rate else None
        if lines := self._router.lines(self._load.upright()):
            route = Route(self._router).go(lines, RIGHTING)
            self._offer(
                "stop-pour", "Tip it back upright.", route, 0.1 if enough else 0.0, due_s=due_s
            )
        for name, seconds in _WAITS.items():
            route, poured_ml = Route(self._router).hold(seconds), rate * seconds
            helps = not enough and poured_ml <= short_ml
            self._offer(
                name,
                "Stay still, and go on pouring.",
                route,
                poured_ml / MARK_ML if helps else 0.0,
                path=self._wet(route),
                hazards=("spill",) if poured_ml > room_ml else (),
            )

    def _wet(self, route: Route) -> Array:
        """A route's path with the stream in it, which is as much in a hand's way as the arm is."""
        path = route.path
        return np.concatenate([path, np.tile(self._load.stream(), (len(path), 1, 1))], axis=1)
