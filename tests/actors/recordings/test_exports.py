"""Motive's, Qualisys's and TRC files give the motion that was written into them."""

import re

import numpy as np
import pytest

from actors.recorded_people import as_track
from rtsim.errors import InputError
from tests.actors.recordings.forms import SAVED, assert_holds, motive, person, qualisys, trc, y_up
from tests.actors.recordings.skeleton import PARTS, bvh

HANDS = person("left_hand", "right_hand")
HEAD = person("head")


@pytest.mark.parametrize(("units", "scale"), [("Meters", 1), ("Millimeters", 1000)])
def test_motive_gives_its_names_unit_and_axis(read, units, scale):
    recording = read(motive(HEAD, units=units, scale=scale))
    assert_holds(recording, HEAD)
    assert (recording.form, recording.up) == ("Motive CSV", "y")


def test_motive_before_its_rows_had_headings(read):
    assert_holds(read(re.sub(r"(?m)^,(Type|Name|ID),", ",,", motive(HANDS))), HANDS)


def test_motive_without_its_settings_needs_what_they_said(read):
    text = motive(HEAD).partition("\n")[2]
    with pytest.raises(InputError, match="say units"):
        read(text)
    with pytest.raises(InputError, match="state it with `rate`"):
        read(text, units="m")
    assert_holds(read(text, units="m", rate=100), HEAD)


def test_a_rigid_bodys_markers_do_not_stand_in_its_way_and_the_measured_one_is_read(read):
    head = HEAD["head"]
    bodies = {"Head": head, "Head:Marker1 ": head + 0.03, "Head:Marker1": head + 0.05}
    text = motive(bodies, ["Rigid Body", "Rigid Body Marker", "Marker"])
    assert_holds(read(text), HEAD)
    assert_holds(read(text, parts={"Marker1": "head"}), {"head": head + 0.05})


def test_motives_skeleton_is_a_whole_person_unless_its_bones_are_local(read):
    paths = bvh()[1]
    names = {"Hips": "Anna", "Left": "L", "Right": "R", "ForeArm": "FArm", r"(?<=[LR])Arm": "UArm"}
    bones = {}
    for name, path in paths.items():
        for old, new in names.items():
            name = re.sub(old, new, name)
        bones[f"Anna:{name}"] = path
    kinds = ["Bone"] * len(bones)
    recording = read(motive(bones, kinds, "Millimeters", 1000))
    assert_holds(recording, {part: paths[joint] for part, joint in PARTS.items()})
    with pytest.raises(InputError, match="export it in global coordinates"):
        read(motive(bones, kinds, space="Local"))


@pytest.mark.parametrize("saved", SAVED)
def test_trc_however_it_is_saved(read, saved):
    assert_holds(read(SAVED[saved](trc(y_up(HANDS))), up="y"), HANDS)


@pytest.mark.parametrize(
    "written",
    [
        lambda text: re.sub(",+", " ", text),
        lambda text: text.replace("left_hand,,,", "left_hand,"),
        lambda text: text.replace("\n7,0.060", ",1,2,3,,,,4,5,6\n7,0.060"),
        lambda text: re.sub(r"(?m)^(\d+),[\d.]+,", r"\1,0,", text),
        lambda text: text.replace("\n\n", "\n").replace("\n", ",note\n"),
    ],
    ids=["spaces", "names side by side", "unnamed markers", "no times", "a column of notes"],
)
def test_trc_of_other_writers(read, written):
    assert_holds(read(written(trc(HANDS, "m", 1)), up="z"), HANDS)


def test_trc_is_not_played_until_its_axis_is_given(read):
    with pytest.raises(InputError, match=r'y is only assumed to be up, .*; say up = "y"'):
        as_track(read(trc(HANDS)), "take.trc")


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    ("rigid", "headed"),
    [(False, False), (False, True), (True, False), (True, True), (True, "first")],
)
def test_qualisys_with_each_choice_of_columns(read, rigid, headed, timed):
    assert_holds(read(qualisys(HANDS, rigid, timed, headed).replace(",", "\t")), HANDS)


def test_an_empty_row_of_qualisys_is_a_frame_if_the_count_says_so(read):
    head = person("head")
    head["head"][10:13] = np.nan
    recording = read(text := qualisys(head))
    assert (recording.frames, recording.bodies["head"].missing) == (40, 3)
    with pytest.raises(InputError, match="empty rows that may be frames"):
        read(text.replace("NO_OF_FRAMES,40", "NO_OF_FRAMES,50"))


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (motive(HANDS), "Rate,100.", "Rate,50.", "rate as 50 Hz, but its times make it 100 Hz"),
        (motive(HANDS), "Meters", "Feet", "gives its unit as 'Feet'; say units"),
        (motive(HANDS), "W,X,Y,Z", "W,Y,X,Z", "'left_hand' needs its position's X, Y and Z"),
        (motive(HANDS), "Frame,Time", "Time", "lacks the rows that Motive heads"),
        (motive(HANDS), "\n55,", "\n54,", "line 13: frame 54 follows frame 54"),
        (trc(HANDS), "100.00,", "60,", "rate as 60 Hz, but its times make it 100 Hz"),
        (trc(HANDS), "left_hand,,,", "a,b,c,", "line 4: it names 4 markers and has columns for 2"),
        (trc(HANDS), "\n7,0.060", "\n7,0.060,1", "line 13: .* 9 cells where the header has 8"),
        (trc(HANDS), "Frame#", "", "lacks a TRC file's three rows"),
        (qualisys(HANDS), "left_hand,", "", "has 6 cells, which do not fit 1 bodies"),
        (qualisys(HANDS, headed=True), "NAMES,", "NAMES,head,", "names 3 bodies, and heads .* 2"),
        (qualisys(HANDS), "MARKER_NAMES", "CHANNEL_NAMES", "export its 3D or its 6D data"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_export_is_refused_with_its_cause(read, text, old, new, message):
    with pytest.raises(InputError, match=message):
        read(text.replace(old, new))
