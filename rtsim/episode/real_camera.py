"""A world with a real camera in it: its own actors, and whatever the camera has seen.

Both are shown as they were when the newest usable frame was exposed. A lease runs from that
moment, so sensing delay counts against it, and it ends when such frames stop.
"""

import copy
import hashlib
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from rtsim.camera.device import MAX_SHAPES, Known, Presence, Present
from rtsim.camera.real.hazards import ACTOR, PART, UNSEEN, SightedHazards
from rtsim.camera.real.spec import CameraSpec
from rtsim.camera.stills import CAPSULE, Filmed, Stage, Still
from rtsim.capsules import COLUMNS, GEOMETRY, GEOMETRY_COLUMNS
from rtsim.episode.inputs import Ruling, Sighting
from rtsim.episode.journal_entries import Applied, Entry
from rtsim.errors import InputError
from rtsim.sensing import Array, Shapes, Surroundings
from rtsim.units import MAX_DURATION_S, to_ticks
from rtsim.verdict import Verdict
from rtsim.world import Hazard, World

_HISTORY_STEP_S = 0.005
"""How often the past is kept. In between it is carried on at its velocities, to within 0.2 mm."""
_MEMORY_S = 1.0
"""The past is kept this much longer than a frame counts, as a latency can far exceed its median."""
_SEEN_STYLE = (0.95, 0.2, 0.75, 0.6, CAPSULE)


class _Instant(NamedTuple):
    tick: int
    present: Presence
    actors: Shapes


@dataclass
class _State:
    hazards: SightedHazards
    shown: Shapes
    seen: Array = field(default_factory=lambda: np.zeros((0, COLUMNS)))
    tick: int = 0
    taken: int = 0
    """The number of sightings that have reached the world."""
    usable: Sighting | None = None
    blind: str | None = None
    blind_ticks: int = 0
    digest: bytes = b""


class RealCameraWorld:
    """A `World` that adds a camera's sightings to another, and passes on all else to that one."""

    def __init__(self, world: World, camera: CameraSpec) -> None:
        if not (isinstance(world, Present) and isinstance(world, Filmed)):
            raise InputError("a real camera cannot watch this world; leave out --camera")
        self._world, self._hz = world, world.tick_hz
        self._stride = max(1, round(_HISTORY_STEP_S * self._hz))
        self._stale = to_ticks(camera.stale_s + camera.latency.expected_s, self._hz)
        kept = (self._stale + to_ticks(_MEMORY_S, self._hz)) // self._stride + 2
        first, self._limits = self._instant(0), world.surroundings().limits
        self._past = deque([first], maxlen=kept)
        self._now = _State(SightedHazards(first.present.region), first.actors)
        self._recalled: _Instant | None = None
        self._finished: list[Hazard] = []
        self.sightings: list[tuple[int, Sighting]] = []
        """The sightings, with the ticks they came at. The real world goes on whatever the robot
        does, so these are in no snapshot, and a world that is put back meets them again."""
        SightedHazards(first.present.region).judge(0.0, first.present, self._now.seen)  # to compile

    def __getattr__(self, name: str) -> Any:
        return getattr(self._world, name)

    @property
    def frame(self) -> int | None:
        """The number of the newest frame, usable or not."""
        return self.sightings[self._now.taken - 1][1].frame if self._now.taken else None

    @property
    def blind(self) -> str | None:
        """What is wrong with the newest frame."""
        return self._now.blind

    @property
    def counts_until(self) -> int:
        """The last tick at which its sensing is valid, if no other frame comes."""
        now = self._now
        return now.usable.exposed_tick + self._stale if now.usable and not now.blind else -1

    def known(self, tick: int) -> Known:
        return self._at(tick).present.known

    def vetted(self, ruling: Ruling) -> Ruling:
        """The ruling, or a stop while the camera is blind: unknown is not clear, on any lease."""
        if self._now.tick <= self.counts_until or ruling.call.verdict.kind == "stop":
            return ruling
        stop = Verdict.stop(f"the camera is blind: {self.blind or 'it has no recent frame'}")
        return replace(ruling, call=replace(ruling.call, verdict=stop), steering=0.0)

    def see(self, sighting: Sighting) -> None:
        now = self._now
        if now.taken == len(self.sightings):
            self.sightings.append((now.tick, sighting))
        now.taken += 1
        told = repr((now.tick, sighting.exposed_tick, sighting.blind)).encode()
        grown = sighting.grown
        now.digest = hashlib.blake2b(now.digest + told + grown.tobytes()).digest()
        forgotten = sighting.exposed_tick < self._past[0].tick
        now.blind = sighting.blind or ("its frames come too late" if forgotten else None)
        if now.blind:
            return
        _, present, own = self._at(sighting.exposed_tick)
        rows = sighting.rows.astype(np.float64)
        names = (ACTOR,) * len(rows) + (UNSEEN,) * (len(grown) - len(rows))
        parts = (PART,) * len(grown)
        now.shown = Shapes(own.names + names, own.parts + parts, np.concatenate([own.rows, grown]))
        now.usable, now.seen = sighting, rows
        present = present._replace(protective_m=present.protective_m + sighting.margin_m)
        self._finished += now.hazards.judge(sighting.exposed_tick / self._hz, present, rows)

    def advance(self, ticks: int) -> int:
        now, coming = self._now, self.sightings
        while now.taken < len(coming) and coming[now.taken][0] <= now.tick:
            self.see(coming[now.taken][1])
        ticks = min(ticks, self._stride - now.tick % self._stride)
        if now.taken < len(coming):
            ticks = min(ticks, coming[now.taken][0] - now.tick)
        ticks = self._world.advance(1 if self._finished else ticks)
        now.blind_ticks += min(max(now.tick + ticks - 1 - self.counts_until, 0), ticks)
        now.tick += ticks
        if now.tick % self._stride == 0:
            self._past.append(self._instant(now.tick))
        return ticks

    def surroundings(self) -> Surroundings:
        now = self._now
        age_s = (now.tick - now.usable.exposed_tick) / self._hz if now.usable else MAX_DURATION_S
        shown = replace(now.shown, rows=now.shown.rows.copy())
        return Surroundings(shown, age_s, now.tick <= self.counts_until, self._limits)

    def take_hazards(self) -> list[Hazard]:
        finished, self._finished = self._finished, []
        return self._world.take_hazards() + finished

    def open_hazards(self) -> list[Hazard]:
        return self._world.open_hazards() + self._finished + self._now.hazards.going_on()

    def physical_state(self) -> bytes:
        return self._world.physical_state() + self._now.digest

    def pose_labels(self) -> list[tuple[str, str]]:
        return self._world.pose_labels() + [("actor", ACTOR)] * MAX_SHAPES

    def poses(self) -> Array:
        """The world's poses, then the frame's. The rows that a frame does not need have no size."""
        seen = self._now.seen[:MAX_SHAPES, GEOMETRY]
        unused = np.zeros((MAX_SHAPES - len(seen), GEOMETRY_COLUMNS))
        return np.concatenate([self._world.poses(), seen, unused])

    def stage(self) -> Stage:
        return self._world.stage()

    def still(self) -> Still:
        still, now = self._world.still(), self._now
        seen = np.column_stack([now.seen[:, GEOMETRY], np.tile(_SEEN_STYLE, (len(now.seen), 1))])
        return Still(still.qpos, np.concatenate([still.shapes, seen]), len(seen), self.frame)

    def measures(self) -> dict[str, float]:
        now = self._now
        measures = self._world.measures() | {"blind_s": now.blind_ticks / self._hz}
        least_m = min(measures.get("least_gap_m", math.inf), now.hazards.least_gap_m)
        if least_m < math.inf:
            measures["least_gap_m"] = least_m
        if taken := self.sightings[: now.taken]:
            delays_s = [(tick - sighting.exposed_tick) / self._hz for tick, sighting in taken]
            p50_s, p99_s = np.quantile(delays_s, [0.5, 0.99], method="inverted_cdf").tolist()
            dropped = taken[-1][1].frame - taken[0][1].frame + 1 - len(taken)
            measures |= {"sensing_p50_s": p50_s, "sensing_p99_s": p99_s}
            measures |= {"frames": float(len(taken)), "dropped_frames": float(dropped)}
        if margins_m := [sighting.margin_m for _, sighting in taken if not sighting.blind]:
            measures["camera_margin_m"] = max(margins_m)
        return measures

    def snapshot(self) -> object:
        return self._world.snapshot(), copy.deepcopy(self._now), self._past.copy()

    def restore(self, snapshot: Any) -> None:
        world, now, past = snapshot
        self._world.restore(world)
        self._recalled = None
        self._now, self._past, self._finished = copy.deepcopy(now), past.copy(), []

    def _instant(self, tick: int) -> _Instant:
        return _Instant(tick, self._world.presence(), self._world.surroundings().actors)

    def _at(self, tick: int) -> _Instant:
        if self._recalled and self._recalled.tick == tick:
            return self._recalled  # as it is when a frame that was masked comes back
        index = min(max((tick - self._past[0].tick) // self._stride, 0), len(self._past) - 1)
        then, present, actors = self._past[index]
        since_s = max(tick - then, 0) / self._hz
        joints = np.array([present.joints[0] + since_s * present.joints[1], present.joints[1]])
        present = present._replace(robot=present.robot.later(since_s), joints=joints)
        self._recalled = _Instant(tick, present, actors.later(since_s))
        return self._recalled


def foresee(world: World, entries: Iterable[Entry]) -> None:
    """Give a world all its journal's sightings, to look ahead from within a first replay."""
    if isinstance(world, RealCameraWorld):
        inputs = ((e.tick, e.input) for e in entries if isinstance(e, Applied))
        world.sightings = [(tick, seen) for tick, seen in inputs if isinstance(seen, Sighting)]


def sighted(world: World, camera: CameraSpec | None) -> World:
    """The world with a real camera in it, or unchanged if there is none."""
    return RealCameraWorld(world, camera) if camera else world
