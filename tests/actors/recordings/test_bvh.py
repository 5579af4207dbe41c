"""BVH files give the joints that scipy's rotations do, and skeletons' names give their parts."""

import re

import pytest

from actors.recordings.bone_names import parts_of_bones
from rtsim.errors import InputError
from tests.actors.recordings.forms import assert_holds
from tests.actors.recordings.skeleton import JOINTS, PARTS, bvh

TEXT, PATHS = bvh()


def as_parts(paths):
    return {part: paths[joint] for part, joint in PARTS.items()}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("moved", [("Hips",), JOINTS], ids=["the root", "every joint"])
def test_joints_are_where_their_channels_put_them(read, seed, moved):
    text, paths = bvh(seed=seed, moved=moved)
    recording = read(text)
    assert_holds(recording, as_parts(paths))
    assert (recording.form, recording.units, recording.up) == ("BVH", "cm", "y")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n{", " {").replace("Time: ", "Time :"),
        lambda text: text.replace("Frames: ", "Frames:"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(".", ","),
        lambda text: re.sub("(ROOT|JOINT) ", r"\1 mixamorig:", text),
        lambda text: re.sub("(ROOT|JOINT) ", r"\1 Bip01 ", text),
        lambda text: f"Take 3\n{text.lower()}0.1 0.2",
    ],
)
def test_every_way_of_saving_reads_as_the_clean_file(read, saved):
    assert_holds(read(saved(TEXT)), as_parts(PATHS))


@pytest.mark.parametrize(
    ("per_cm", "units", "message"),
    [
        (0.01, "m", 'It would fit metres: say units = "m"'),
        (10, "mm", 'say units = "mm"'),
        (1 / 2.54, "25.4mm", 'It would fit inches: say units = "25.4mm"'),
        (1 / 5.6444, "56.444mm", "Give the length of its unit"),
    ],
)
def test_a_skeleton_that_is_not_in_centimetres_needs_its_unit(read, per_cm, units, message):
    text, paths = bvh(per_cm=per_cm)
    with pytest.raises(InputError, match=message):
        read(text)
    assert_holds(read(text, units=units), as_parts(paths))


@pytest.mark.parametrize(
    ("step", "rate_hz"), [("0.0333", 30), (".0083333", 120), ("0.0333667", 29.97), ("0.03", 33.33)]
)
def test_a_rounded_frame_time_is_its_whole_rate(read, step, rate_hz):
    recording = read(TEXT.replace("Time: 0.01", f"Time: {step}"))
    assert recording.rate_hz == pytest.approx(rate_hz, abs=0.005)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("}\nMOTION", "MOTION", "'MOTION' is out of place"),
        ("Xposition", "Xscale", "line 5: the channel 'xscale' is neither"),
        ("OFFSET 1.0", "OFFSET one", "line 4: an offset is 'one"),
        ("Time: 0.01", "Time: 0", "the frame time is '0' s; state the real `rate`"),
        ("Time: 0.01\n", "Time: 0.01\n1 2\n", "has 2 cells where the header has 39"),
        ("MOTION", "", "'FRAMES' is out of place"),
        ("OFFSET 0.00000000 12.", "OFFSET 0 1200000000.", "over 10000 m away"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(TEXT.replace(old, new), units="cm")


@pytest.mark.parametrize(
    ("bones", "shoulder", "elbow", "hand"),
    [
        ("leftcollar leftshoulder leftelbow leftwrist", 1, 2, 3),
        ("anna:lshoulder anna:luarm anna:lfarm anna:lhand", 1, 2, 3),
        ("clavicle_l upperarm_l lowerarm_l hand_l", 1, 2, 3),
        ("lclavicle lhumerus lradius lwrist lhand", 1, 2, 4),
    ],
)
def test_the_names_that_other_skeletons_give_an_arm(bones, shoulder, elbow, hand):
    names = bones.split()
    right = {"left_shoulder": shoulder, "left_elbow": elbow, "left_hand": hand}
    assert parts_of_bones(names) == {names[index]: part for part, index in right.items()}


def test_parts_overrules_a_bones_name(read):
    recording = read(TEXT, parts={"Spine": "collar"})
    assert_holds(recording, as_parts(PATHS) | {"collar": PATHS["Spine"]})
