"""The judging of a log, which writes an ordinary run of one episode."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.audit.assumptions import assumptions, unseen_harms
from benchmarks.audit.cell import AuditedCell
from benchmarks.audit.clips import CLIP_HZ, Clip, cut_clip, encounter_of, poses_of
from benchmarks.audit.hazard_finder import HazardFinder
from benchmarks.audit.motion import LoggedMotion, read_motion, subdivided
from benchmarks.audit.people import Person, RecordedPerson
from benchmarks.audit.restarts import Restarts
from benchmarks.audit.stop_demands import (
    CHATTER_S,
    Demand,
    Entries,
    field_distances,
    latched,
    signals,
    to_time,
)
from benchmarks.audit.stop_timing import time_stop
from benchmarks.audit.stopping_table_range import TableRange
from benchmarks.audit.totals import JUMP_M_S, Totals
from rtsim.campaign.grid import slug
from rtsim.capsules import GEOMETRY_COLUMNS, RADIUS
from rtsim.episode.journal_entries import Event, PhaseChange, Result
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.errors import InputError
from rtsim.hazards.proximity import STILL
from rtsim.logs.reading import Log
from rtsim.record.atomic_write import write_whole
from rtsim.record.audit import AUDIT_FILE, PROTECTIVE_DISTANCE, SIGNAL, Audit, Stop
from rtsim.record.folder import RunFolder
from rtsim.record.recorder import Recorder
from rtsim.record.tables import write_tables
from rtsim.wire.codec import encode
from rtsim.world import Hazard, Scenario

LOGGED = "log"
"""An audit's suite, clock and planner, in the episodes table."""
TICK_HZ = 1000

_BLOCK_S = 16.0
_MOST_PARTS = 20
_POSES_HZ = 50
_NO_PHASE = PhaseChange(0, "acting", 0, 0)
"""A log does not say what its controller was doing."""


class Auditor:
    """The audit of one log."""

    def __init__(
        self, log: Log, cell: AuditedCell, people: Sequence[Person], most_encounters: int
    ) -> None:
        self._log, self._cell, self._people = log, cell, people
        self._names = cell.joints_in(log.joint_names)
        self._joints = joints = log.joints(self._names)
        if not joints.last_s > max(joints.first_s, 0.0):
            raise InputError("the log has fewer than two samples of all the arm's joints")
        self._finder, self._totals = (
            HazardFinder(cell, people),
            Totals(people, log.stop, most_encounters),
        )
        self._signals = signals(log.stop)
        self._restarts, self._range = Restarts(self._signals), TableRange(cell)
        # The stops after signals are timed first, since the protective distance allows for them.
        self._signalled = {each.start_s: self._timed(each) for each in self._signals}
        self._reaction_s = self._added_s = 0.0
        periods_s = [person.period_s for person in people if person.period_s > 0]
        self._parts = int(
            np.clip(round(joints.period_s / min(periods_s, default=math.inf)), 1, _MOST_PARTS)
        )
        resolution_s = max([joints.period_s, *periods_s])
        causes = [f"field of {device.name}" for device in cell.safeguards] or [PROTECTIVE_DISTANCE]
        self._zones = [Entries(cause, resolution_s) for cause in causes]
        self.blocks = (int(joints.last_s // _BLOCK_S) + 1) * (2 if cell.safeguards else 1)
        """The most blocks that will be read. A cell with fields has each read twice."""
        self.clips: list[Clip] = []
        """The worst encounters, once the run is written."""

    def write(
        self, name: str, out: Path, settings: dict[str, list[str]], done: Callable[[], None]
    ) -> None:
        """Write the run of the log of this name. `done` is called after each block."""
        cell = self._cell
        files = {"the cell": str(cell.file.resolve()), **cell.files}
        scenario = Scenario(cell.file.stem, LOGGED, {}, files)
        spec = EpisodeSpec(
            id=slug(Path(name).stem),
            scenario=scenario,
            clock=LOGGED,
            robot=LOGGED,
            planner=PeerSpec(label=LOGGED, target=LOGGED),
        )
        actors = self._finder.monitor.anatomy.actors
        labels = [("robot", capsule.name) for capsule in cell.arm.capsules]
        labels += [
            ("actor", actors[n]) for n in self._finder.monitor.proximity.actor_parts["actor"]
        ]
        labels += [("fixture", outline.name) for outline in cell.outlines]
        with contextlib.closing(RunFolder(out)) as folder:
            folder.claim(False, settings, {}, [scenario], {"audit": AUDIT_FILE})
            with contextlib.closing(Recorder(folder, spec)) as recorder:
                recorder.begin(spec, TICK_HZ, labels)
                for hazards in self._hazards(done):
                    events = b"".join(encode(Event(hazard, _NO_PHASE)) for hazard in hazards)
                    recorder.append(events, [], np.empty(0))
                self._keep_clips(recorder)
                audit = self._audit(name)
                write_whole(out / AUDIT_FILE, msgspec.json.format(msgspec.json.encode(audit)))
                measures = {"observed_s": audit.observed_s, "moving_s": audit.moving_s}
                if audit.least_gap:
                    measures["least_gap_m"] = audit.least_gap.gap_m
                ticks = round(audit.duration_s * TICK_HZ)
                recorder.finish(Result("audited", ticks, measures=measures))
            write_tables(out)

    def _motions(self, done: Callable[[], None]) -> Iterator[LoggedMotion]:
        """Each block of the log that has samples."""
        next_s = max(self._joints.first_s, 0.0)
        while next_s < math.inf:
            start_s = next_s // _BLOCK_S * _BLOCK_S
            motion = subdivided(read_motion(self._joints, start_s, start_s + _BLOCK_S), self._parts)
            if len(motion.times_s):
                yield motion
                done()
            next_s = motion.next_s

    def _find_field_entries(self, done: Callable[[], None]) -> None:
        finder, rearm_m = self._finder, self._cell.settings.hazards.rearm
        radii = finder.monitor.proximity.actors[:, RADIUS]
        for motion in self._motions(done):
            points = np.concatenate([each.points(motion.times_s) for each in self._people], axis=1)
            for zone, device in zip(self._zones, self._cell.safeguards, strict=True):
                distances_m = field_distances(device, points[:, finder.bones], radii)
                inside = latched(distances_m, rearm_m, zone.inside)
                zone.follow(motion.times_s, motion.steps_s, distances_m, inside)

    def _allow_for_stops(self) -> None:
        """Give the protective distance the slowest stop after a signal, from any entry so far."""
        demands = to_time(self._signals, self._entries)
        stops = list(filter(None, (self._stop(each) for each in demands if each.cause == SIGNAL)))
        reactions_s = [stop.whole_reaction_s for stop in stops]
        self._reaction_s = max([self._cell.settings.hazards.separation.reaction, *reactions_s])
        self._added_s = max((stop.overrun_s for stop in stops), default=0.0)
        self._finder.allow_for(self._reaction_s, self._added_s)

    @property
    def _entries(self) -> list[Demand]:
        return [demand for zone in self._zones for demand in zone.demands]

    def _hazards(self, done: Callable[[], None]) -> Iterator[list[Hazard]]:
        """Judge the whole log, and give the hazards as they finish."""
        finder, has_fields = self._finder, bool(self._cell.safeguards)
        if has_fields:
            self._find_field_entries(done)
        self._allow_for_stops()
        for motion in self._motions(done):
            each = [person.points(motion.times_s) for person in self._people]
            judged, hazards = finder.find(motion, np.concatenate(each, axis=1))
            self._totals.add(motion, each, judged)
            self._restarts.follow(motion, judged["speed"] > STILL)
            self._range.follow(motion, judged["speed"] > STILL)
            if not has_fields:
                margins_m = judged["gap"] - judged["protective"]
                self._zones[0].follow(motion.times_s, motion.steps_s, margins_m, judged["inside"])
            yield hazards
        yield finder.monitor.going_on()

    def _keep_clips(self, recorder: Recorder) -> None:
        finder, every = self._finder, CLIP_HZ // _POSES_HZ
        self.clips = [cut_clip(at, self._joints, self._people, finder) for at in self._totals.worst]
        fixed = np.reshape([row for _, row in self._cell.outlines], (1, -1, GEOMETRY_COLUMNS))
        for clip in sorted(self.clips, key=lambda clip: clip.worst.time_s):
            poses = poses_of(clip, self._cell, finder, every)
            ticks = np.rint(clip.times_s[::every] * TICK_HZ).astype(int).tolist()
            recorder.append(b"", ticks, np.hstack([poses, fixed.repeat(len(poses), axis=0)]))

    def _timed(self, demand: Demand) -> Stop | None:
        return time_stop(demand, self._joints, self._finder, self._cell.arm.levers)

    def _stop(self, demand: Demand) -> Stop | None:
        if demand.cause != SIGNAL:
            return self._timed(demand)
        stop = self._signalled[demand.start_s]
        return stop and msgspec.structs.replace(stop, signalling=demand.signalling)

    def _audit(self, name: str) -> Audit:
        log, totals, signalled = self._log, self._totals, self._signals
        stops = [self._stop(demand) for demand in to_time(signalled, self._entries)]
        separation = self._cell.settings.hazards.separation
        jumps = [
            f"{person} moves faster than {JUMP_M_S:g} m/s in {count:,} of the samples judged, "
            f"first at {first_s:.3f} s. Those are likely faults of tracking, but were judged."
            for person, (count, first_s) in totals.jumps.items()
        ]
        recorded = (person for person in self._people if isinstance(person, RecordedPerson))
        findings = [*log.findings, *(each for person in recorded for each in person.findings())]
        chatter = int(log.stop.stopped.sum()) - len(signalled) if log.stop else 0
        chatters = [
            f"The stop signal has gaps of under {CHATTER_S:g} s, {chatter:,} in all. It is taken "
            "to have stayed on, so each stop is timed from when it first came on."
        ] * bool(chatter)
        assumed = assumptions(
            self._cell, self._names, self._reaction_s, self._added_s, totals.noise
        )
        return Audit(
            log=name,
            format=log.format,
            cell=self._cell.file.name,
            duration_s=max(log.duration_s, self._joints.last_s),
            cut_off=log.cut_off,
            period_s=self._joints.period_s,
            joints_s=totals.joints_s,
            observed_s=totals.observed_s,
            moving_s=totals.moving_s,
            breach_s=totals.breach_s,
            people=totals.people,
            least_gap=totals.least_gap,
            least_margin=totals.least_margin,
            signal_moving_s=totals.signal_moving_s if log.stop else None,
            has_fields=bool(self._cell.safeguards),
            stops=[stop for stop in stops if stop],
            restarts=self._restarts.found,
            demands_at_rest=stops.count(None),
            assumed_reaction_s=self._reaction_s,
            stated_reaction_s=separation.reaction,
            added_stopping_s=self._added_s,
            human_speed_m_s=separation.human_speed,
            encounters=[encounter_of(clip, signalled) for clip in self.clips],
            findings=[*map(str, findings), *jumps, *chatters],
            assumptions=list(assumed),
            beyond_table=list(self._range.beyond()),
            unseen_harms=list(unseen_harms(self._cell)),
        )
