"""From a file's own names to the parts of a body.

A hand that is left out by a slip would be a hand that no robot can touch, and the harm would read
too low. So a person may lack parts only where nothing in the file could have been meant for them.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from actors.recordings.bone_names import parts_of_bones
from actors.recordings.options import NO_PART, PARTS, Reading
from actors.recordings.raw_recording import short, spelling
from rtsim.bodies.skeletons import PERSON
from rtsim.delimited import quote
from rtsim.errors import InputError, suggest

LONE_HAND = "hand"
"""The name of the one body of a table that names none. It is played as the right hand."""

_MOST_LISTED = 30
_SLIP = 0.85
"""By difflib's ratio. `rigth_hand` scores 0.89 against `right_hand`, and `right_hip` 0.59."""


@dataclass(frozen=True)
class BodyNames:
    """The bodies to read from a file, and the part of a person that each is."""

    bodies: dict[str, list[str]]
    """The labels that make up each body to be read."""
    parts: dict[str, str]
    """Which of `bodies` each part of a person is."""
    names: dict[str, str]
    """What the user is to call each label: short, unless two subjects share it."""
    strays: list[str]
    """The names that are no part, and that `parts` does not mention."""


def is_called(label: str, name: str) -> bool:
    """Whether `name` is a spelling of `label`, with or without its subject."""
    return spelling(name) in (spelling(label), spelling(short(label)))


def name_bodies(labels: Collection[str], bones: Collection[str], reading: Reading) -> BodyNames:
    """Match labels to body parts. With no `parts` all are read, to show what the file holds."""
    shared = Counter(map(short, labels))
    names = {label: label if shared[short(label)] > 1 else short(label) for label in labels}
    given: dict[str, str] = {}
    for name, part in reading.parts:
        if given.setdefault(_label(name, names), part) != part:
            raise InputError(f"parts gives {quote(name)} two parts; keep one")
    bodies: dict[str, list[str]] = {}
    for label, part in given.items():
        if part != NO_PART:
            bodies.setdefault(part, []).append(label)
    parts = {part: part for part in bodies}
    others = {name: label for label, name in names.items() if label not in given}
    joints = dict.fromkeys(bones) | parts_of_bones(bones)
    # An exact name comes before another spelling of it.
    for name in sorted(others, key=lambda name: name not in PERSON.points):
        if own := joints.get(others[name], _own_part(name, len(names))):
            parts.setdefault(own, name)
    bodies |= {
        name: [label]
        for name, label in others.items()
        if name not in bodies and (name in parts.values() or not given)
    }
    # A rigid body's own markers, as in `head:marker1`, are meant for no other part.
    played = {others.get(name) for name in parts.values()}
    strays = [name for name, label in others.items() if played.isdisjoint(_with_subject(label))]
    return BodyNames(bodies, parts, names, strays)


def person_problem(naming: BodyNames, seen: Collection[str], reading: Reading) -> str | None:
    """Why the bodies that were `seen` cannot be played as a person."""
    absent = [part for part in PERSON.points if naming.parts.get(part) not in seen]
    for part in absent:
        if part in naming.parts:
            name = naming.names[naming.bodies[naming.parts[part]][0]]
            return f'{part} is never seen; to play the rest, write parts = {{ "{name}" = "none" }}'
    for name in naming.strays:
        wanted = {spelling(part): part for part in absent}
        if near := get_close_matches(spelling(short(name)), wanted, 1, _SLIP):
            return (
                f"{quote(name)} is not a body part; did you mean {wanted[near[0]]!r}? Map it with "
                f'parts = {{ "{name}" = "{wanted[near[0]]}" }}, or to "none" to leave it out'
            )
    if len(absent) == len(PERSON.points) or (absent and naming.strays and not reading.parts):
        example = (naming.strays or list(naming.names.values()))[0]
        return (
            f"no body part is given for {listed(naming.strays or naming.names.values())}. Map "
            f'those to be played, as in parts = {{ "{example}" = "right_hand" }}; the parts are '
            f"{', '.join(PERSON.points)}"
        )
    return None


def listed(names: Iterable[str]) -> str:
    """Names for a message, cut short if they are many or long."""
    names = list(names)
    more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
    return ", ".join(name[:40] for name in names[:_MOST_LISTED]) + more


def _with_subject(label: str) -> tuple[str, str]:
    return label, label.rpartition(":")[0]


def _own_part(name: str, bodies: int) -> str | None:
    return "right_hand" if name == LONE_HAND and bodies == 1 else PARTS.get(spelling(name))


def _label(name: str, names: dict[str, str]) -> str:
    found = [label for label in names if is_called(label, name)]
    found = [label for label in found if name.lower() in (label, short(label))] or found
    if len(found) > 1:
        raise InputError(f"parts names {quote(name)}, which could be {listed(found)}; say which")
    if not found:
        hint = suggest(name[:80], names.values())
        hint = hint if hint.endswith("?") else f"it has {listed(names.values())}"
        raise InputError(f"parts names {quote(name)}, but the file has no such body; {hint}")
    return found[0]
