"""Read the joints, the people and the stop signal in a log."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from rtsim.errors import InputError
from rtsim.logs.findings import Finding, Notes, findings_of, some_of
from rtsim.logs.intake import Intake
from rtsim.logs.joints import Joints, LoggedJoint
from rtsim.logs.opening import open_source
from rtsim.logs.people import Track, frame_origin, in_base
from rtsim.logs.samples import Key, Role, frame_name
from rtsim.logs.selection import TF_PREFIX, Selection, StopRule
from rtsim.logs.series import Series, Spool
from rtsim.logs.source import Source
from rtsim.logs.stop import StopSignal, stop_of
from rtsim.logs.transforms import Link, Tree

__all__ = ["Log", "Selection", "read_log"]

MAX_SERIES = 5000
"""The most joints, frames and people's points that are read from one log."""

_MOVED = 0.01  # In radians or metres. Less may be a sensor's noise.


@contextmanager
def read_log(path: Path, selection: Selection) -> Iterator["Log"]:
    """Read a log once, into a temporary file that lasts as long as the `with` block."""
    with closing(Spool()) as spool:
        yield Log(open_source(path), selection, spool)


class Log:
    """What was selected from a log. Times are seconds from its first message."""

    def __init__(self, source: Source, selection: Selection, spool: Spool) -> None:
        self._source, self._selection, self._spool = source, selection, spool
        self._intakes = _take_in(source, selection, spool)
        self._notes: dict[str, dict[str, Notes]] = defaultdict(dict)
        self.format = source.format
        self.files = source.files
        self.cut_off = bool(source.cuts)
        self.origin_ns, self._last_ns = source.span_ns()
        """When the first message was received, on the recorder's clock."""
        spool.origin_ns = self.origin_ns
        self.duration_s = (self._last_ns - self.origin_ns) / 1e9
        self._joints = self._logged_joints()
        self.joint_names = tuple(self._joints)
        self.people = self._tracks()
        self.stop = self._stop()
        found = source.findings()
        for topic, series in self._notes.items():
            found += findings_of(topic, series, self.origin_ns)
        self.findings: list[Finding] = sorted(found, key=lambda finding: finding.start_s)

    def joints(self, names: Sequence[str], optional: Sequence[str] = ()) -> Joints:
        """The joints called `names`, which the log must have, and then the `optional` ones."""
        if missing := [name for name in names if name not in self._joints]:
            raise InputError(
                f"log {self._source.path} has no positions of {some_of(missing)}; "
                f"its joints are {some_of(self._joints)}"
            )
        chosen = {}
        for name in (*names, *optional):
            if len(topics := self._joints.get(name, {})) > 1:
                raise InputError(
                    f"{name} is on {some_of(topics)}; choose the measured one with --joints"
                )
            chosen[name] = next(iter(topics.values()), None)
        required = [joint for name in names if (joint := chosen[name])]
        return Joints(required, [chosen[name] for name in optional])

    def _series(self, *roles: Role) -> dict[Key, Series]:
        return {key: intake.series for key, intake in self._intakes.items() if key.role in roles}

    def _logged_joints(self) -> dict[str, dict[str, LoggedJoint]]:
        joints: dict[str, dict[str, LoggedJoint]] = {}
        for key, series in self._series("joint").items():
            self._notes[key.topic][key.name] = series.notes
            if not series:
                continue
            least, most = self._intakes[key].least, self._intakes[key].most
            # Some drivers fill the array with zeros, which would make a moving arm look still.
            if is_unfilled := most[0] - least[0] > _MOVED and least[1] == most[1] == 0:
                message = "the velocity is always 0 although the joint moves, so it is not used"
                series.notes.add("invalid", message, series.first_ns, series.last_ns)
            series.note_gaps(self.origin_ns, self._last_ns)
            joints.setdefault(key.name, {})[key.topic] = LoggedJoint(series, not is_unfilled)
        return joints

    def _tracks(self) -> list[Track]:
        links = self._series("transform", "static transform")
        tree = Tree([Link(k, own, self._intakes[k].is_constant) for k, own in links.items() if own])
        base = frame_name(self._selection.base_frame)
        frames = {number: name for name, number in self._source.frames.numbers.items()}
        tracks: dict[str, Track] = {}
        logged = self._series("person")
        for person in self._selection.people:
            if person.startswith(TF_PREFIX):
                frame = frame_name(person.removeprefix(TF_PREFIX))
                placed = {Key("person", person, ""): frame_origin(self._spool, tree, frame, base)}
            else:
                placed = {
                    key: in_base(self._spool, series, frames, tree, base, key.topic + key.name)
                    for key, series in logged.items()
                    if self._source.is_of_person(key, person)
                }
            if not any(placed.values()):
                whys = [note.message for own in placed.values() for note in own.notes.all()]
                why = f": {whys[-1]}" if whys else ""
                raise InputError(f"log {self._source.path} has no position of {person}{why}")
            for key, series in placed.items():
                self._notes[key.topic][key.name] = series.notes
                if series and (name := key.topic + key.name) not in tracks:
                    series.note_gaps(self.origin_ns, self._last_ns)
                    tracks[name] = Track(name, person, series, logged.get(key, series))
        for key in sorted(tree.used):
            self._notes[f"{key.topic} ({key.parent} to {key.name})"][""] = links[key].notes
        return list(tracks.values())

    def _stop(self) -> StopSignal | None:
        if self._selection.stop is None:
            return None
        rule = StopRule.parse(self._selection.stop)
        for key, series in self._series("value").items():
            if series:
                self._notes[key.topic][key.name] = series.notes
                stop = stop_of(series, *self._source.stop_values(rule))
                if stop.period_s:  # A change in a gap is seen only at the gap's end.
                    series.note_gaps(self.origin_ns, self._last_ns, is_held=True)
                return stop
        raise InputError(f"log {self._source.path} has no value of {rule.signal} that can be read")


def _take_in(source: Source, selection: Selection, spool: Spool) -> dict[Key, Intake]:
    intakes: dict[Key, Intake] = {}
    for samples in source.samples(selection):
        if (key := samples.key) not in intakes:
            is_selected = (source.is_of_person(key, person) for person in selection.people)
            if key.role == "person" and not any(is_selected):
                continue
            if len(intakes) == MAX_SERIES:
                raise InputError(
                    f"log {source.path} has over {MAX_SERIES:,} joints, frames and people's "
                    f"points, among them those of {key.topic}; choose fewer topics"
                )
            width = samples.values.shape[1]
            intakes[key] = Intake(spool, width, trust_stamps=selection.clock == "auto")
        intakes[key].add(samples)
    for intake in intakes.values():
        intake.finish()
    return intakes
