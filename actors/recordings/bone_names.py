"""Which bones of an animated skeleton are the parts of a person.

A bone is placed at the joint where it begins, so a forearm is an elbow. Most skeletons call the
collarbone `LeftShoulder`, and the shoulder is then where `LeftArm` begins.
"""

import os
from collections.abc import Collection

from actors.recordings.raw_recording import short, spelling

_TRUNK = {"hip": ("hips", "hip", "pelvis"), "collar": ("neck", "lowerneck"), "head": ("head",)}
_ARM = {
    "shoulder": ("upperarm", "uparm", "uarm", "arm", "humerus", "shldr", "shoulder"),
    "elbow": ("forearm", "lowerarm", "lowarm", "farm", "radius", "elbow"),
    "hand": ("hand", "wrist"),
}
_BONES = _TRUNK | {
    f"{side}_{part}": tuple(
        name for bone in bones for s in (side, side[0]) for name in (s + bone, bone + s)
    )
    for side in ("left", "right")
    for part, bones in _ARM.items()
}
"""Each part's spellings, the surest first."""


def parts_of_bones(labels: Collection[str]) -> dict[str, str]:
    """The part that each bone is, for those that are one. Empty for several skeletons."""
    names = {spelling(short(label)): label for label in labels}
    if len(names) < len(labels):
        return {}
    # As in `Anna_Hip` and `mixamorigHips`. One arm's bones share a prefix too, which must stay.
    shared = len(os.path.commonprefix(list(names)))  # noqa: RUF071  they are no paths
    names = {name[shared:]: label for name, label in names.items()} | names
    # Motive names a skeleton's root for its subject.
    if root := next((n for n in labels if n == f"{short(n)}:{short(n)}"), None):
        names.setdefault("pelvis", root)
    found = {p: next(filter(None, map(names.get, bones)), None) for p, bones in _BONES.items()}
    return {label: part for part, label in found.items() if label}
