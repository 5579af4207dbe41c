"""Each form of file gives the motion that was written into it."""

import contextlib
import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from actors.recorded_people import as_track
from actors.recordings import read_recording
from actors.recordings.description import describe
from actors.recordings.loading import holds_recording
from rtsim.errors import InputError
from tests.actors.recordings.forms import (
    FORMS,
    SAVED,
    TEXT_FORMS,
    assert_holds,
    long,
    objects,
    person,
    trajectories,
    wide,
    write,
)

HANDS = person("left_hand", "right_hand")
HAND = person("right_hand")
fuzz = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("form", FORMS)
def test_a_whole_person_with_a_gap_and_a_spike(tmp_path, form):
    true, written = person(), person()
    written["head"][10:13] = np.nan
    written["left_hand"][20] += 0.5
    for name, lost in (("head", range(10, 13)), ("left_hand", [20])):
        ends = true[name][[lost[0] - 1, lost[-1] + 1]]
        true[name][list(lost)] = np.linspace(*ends, len(lost) + 2)[1:-1]
    recording = read_recording(write(tmp_path, form, written))
    assert_holds(recording, true)
    assert (recording.bodies["head"].missing, recording.bodies["left_hand"].rejected) == (3, 1)


@pytest.mark.parametrize("form", FORMS)
def test_a_placeholder_for_a_hidden_marker_is_a_missing_frame(tmp_path, form):
    """The hand is hidden for too long for cleaning to take the jump for a flip."""
    hidden, blank = person("right_hand", frames=slice(90)), person("right_hand", frames=slice(90))
    hidden["right_hand"][10:80], blank["right_hand"][10:80] = 0, np.nan
    found, right = (
        read_recording(write(tmp_path, form, bodies)).bodies["right_hand"]
        for bodies in (hidden, blank)
    )
    assert (found.missing, found.rejected) == (70, 0)
    assert np.array_equal(found.positions, right.positions)


@pytest.mark.parametrize("placeholder", [-1, 999, -9999, 9999999])
def test_other_placeholders(read, placeholder):
    hand = {"right_hand": HAND["right_hand"] * 1000}
    hand["right_hand"][10:30] = placeholder
    assert read(wide(hand), units="mm").bodies["right_hand"].missing == 20


def test_a_waypoint_at_the_origin_is_meant(read):
    hand = read("time,x,y,z\n0,1,0,0\n1,0,0,0\n2,0,1,0\n").bodies["hand"]
    assert (hand.missing, hand.positions[1].tolist()) == (0, [0, 0, 0])


def test_a_lone_body_takes_the_part_that_is_named_above_it(read):
    rows = wide(HAND).partition("\n")[2]
    assert_holds(read(f",Head,,\ntime,x,y,z\n{rows}"), {"head": HAND["right_hand"]})
    assert_holds(read(f"Take,three\ntime,x,y,z\n{rows}"), HAND)


def test_a_row_of_spaces_that_lacks_a_body_does_not_say_which(read):
    hands = person("left_hand", "right_hand")
    hands["left_hand"][5] = np.nan
    with pytest.raises(InputError, match=r"line 7: .* 4 cells where the header has 7"):
        read(wide(hands).replace(",", " "))


def test_a_recording_is_told_from_tracks_on_the_ground(tmp_path):
    assert all(holds_recording(write(tmp_path, form, HANDS)) for form in FORMS)
    for text in ("time,id,x,y\n0,1,2,3\n", "1 2 3 4 5 6 7 8\n", ""):
        (tmp_path / "tracks.txt").write_text(text)
        assert not holds_recording(tmp_path / "tracks.txt")


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", ["wide", "long", "trajectories", "motive", "qualisys"])
def test_every_way_of_saving_reads_as_the_clean_file(read, form, saved):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert_holds(read(SAVED[saved](TEXT_FORMS[form](HANDS)), encoding), HANDS)


@pytest.mark.parametrize(
    ("heading", "scale"),
    [
        ("{}.{}", 1),
        ("{} {}", 1),
        ("{}{}", 1),
        ("{1}_{0}", 1),
        ("{}.pose.position.{}", 1),
        ("Anna:{}:{}", 1),
        ("{}_{}_mm", 1000),
        ("{} {} [cm]", 100),
        ("{}_{} (millimeters)", 1000),
    ],
)
def test_the_ways_that_columns_are_headed(read, heading, scale):
    assert_holds(read(wide(HANDS, scale, heading=heading)), HANDS)


@pytest.mark.parametrize(
    "header",
    [
        "# t LeftHand_x LeftHand_y LeftHand_z RightHand_x RightHand_y RightHand_z [mm]",
        ",left hand,,,right hand,,\ntime,x,y,z,x,y,z\n-,mm,mm,mm,mm,mm,mm",
        "time,left_hand,left_hand,left_hand,right_hand,right_hand,right_hand\n,x,y,z_mm,x,y,z",
    ],
)
def test_headers_of_other_shapes(read, header):
    rows = wide(HANDS, 1000).partition("\n")[2]
    if header.startswith("#"):
        recording = read(f"{header.removesuffix(' [mm]')}\n{rows.replace(',', ' ')}", units="mm")
    else:
        recording = read(f"{header}\n{rows}")
    assert_holds(recording, HANDS)


def test_other_columns_and_the_order_of_columns_and_rows_do_not_matter(read):
    rows = [line.split(",") for line in long(HANDS).splitlines()]
    rows[1:] = sorted(rows[1:], key=lambda row: row[1])
    lines = [f"{z},{t},qx,{name},{y},{x},index" for t, name, x, y, z in rows]
    assert_holds(read("\n".join(lines)), HANDS)


@pytest.mark.parametrize("axes", ["x,y,z,rot_x,rot_y,rot_z", "tx,ty,tz,qx,qy,qz"])
def test_a_table_that_names_no_body_is_one_hand(read, axes):
    rows = wide(HAND).partition("\n")[2].replace("\n", ",1,2,3\n")
    assert_holds(read(f"time,{axes}\n{rows}"), HAND)


@pytest.mark.parametrize(
    ("clock", "times", "keys", "rate_hz"),
    [
        ("time", np.round(np.arange(40) / 120, 3), {}, 120),
        ("timestamp", 1.7e9 + np.arange(40) / 100, {}, 100),
        ("stamp", 17 * 10**17 + np.arange(40) * 10**7, {"time_units": "ns"}, 100),
        ("Time (ms)", np.arange(40) * 20, {}, 50),
        ("frame", np.arange(40) + 500, {"rate": 59.94}, 59.94),
    ],
)
def test_the_ways_that_time_is_kept(read, clock, times, keys, rate_hz):
    assert_holds(read(wide(HAND, times=times, clock=clock), **keys), HAND, rate_hz)


@given(st.integers(0, 2**32), st.sampled_from([2, 30, 250]))
@settings(fuzz, max_examples=30)
def test_uneven_times_play_at_the_times_written(read, seed, rate_hz):
    def place(times):
        return np.outer(times, [0.1, -0.05, 0.02]) + 0.5

    random = np.random.default_rng(seed)
    times = {n: np.cumsum(random.uniform(0.3, 1.7, 30) / rate_hz).round(6) for n in HANDS}
    rows = [f"{t},{n},{','.join(map(str, place([t])[0]))}" for n in times for t in times[n]]
    recording = read("\n".join(["t,marker,x,y,z", *rows]))
    played = min(t[0] for t in times.values()) + np.arange(recording.frames) / recording.rate_hz
    assert played[-1] >= max(t[-1] for t in times.values()) - 1e-6
    for name, body in recording.bodies.items():
        inside = (played >= times[name][0]) & (played <= times[name][-1])
        assert_allclose(body.positions[inside], place(played[inside]), atol=1e-9)


def test_a_spike_among_uneven_times_is_dropped_before_it_can_be_smeared(read):
    times = np.cumsum(np.random.default_rng(0).uniform(0.006, 0.014, 40))
    still = np.full((40, 3), 0.5)
    still[20] += 0.06
    hand = read(wide({"right_hand": still}, times=times)).bodies["right_hand"]
    assert (hand.rejected, hand.peak_speed) == (1, 0)


def test_a_last_row_cut_anywhere_adds_no_motion(read):
    text, whole = wide(HAND, 1000), HAND["right_hand"]
    for cut in range(1, len(text.splitlines()[-1])):
        played = read(text[:-cut], units="mm").bodies["right_hand"].positions
        assert min(math.dist(played[-1], place) for place in whole[-2:]) < 1e-3


def test_markers_are_read_beside_objects_when_parts_names_them(read):
    text = objects({"tray": HANDS["left_hand"]}) + "\n" + trajectories({"RFIN": HAND["right_hand"]})
    assert list(read(text).bodies) == ["tray"]
    assert_holds(read(text, parts={"RFIN": "right_hand"}), HAND)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("time", "when", "line 1: no column is headed `time` or `frame`"),
        ("time", "frame", "line 1: it counts frames but has no time; give its `rate`"),
        ("time", "time [min]", "line 1: the unit of time is 'min'"),
        ("right_hand_y", "rigth_hand_y", "line 1: 'right_hand' has columns for x, z"),
        ("left_hand", "right_hand", "line 1: 'right_hand' has columns for x, x, y, y, z, z"),
        ("right_hand_y", "right_hand_y (in)", "line 1: the unit of .* is 'in'"),
        ("\n0.05,", "\n0.04,", "line 7: the time '0.04' follows 0.04"),
        ("\n0.05,", "\n,", "line 7: the time is empty"),
        ("\n0.05,", "\n0.05,1,", "line 7: .* 8 cells where the header has 7"),
        ("\n0.05,", "\n0.05,x", "line 7: 'left_hand_x' is 'x-0"),
        ("\n0.39,", "\n39000000,", "past the limit of 4,000,000 positions"),
        ("\n0.39,", "\n1e300,", "line 41: the time is '1e300'"),
        ("_x", "_w", "no header that rtsim knows"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, old, new, message):
    with pytest.raises(InputError, match=rf"^recording .*take\.csv.*({message})"):
        read(wide(HANDS).replace(old, new))


def test_milliseconds_read_as_seconds_are_named(read):
    with pytest.raises(InputError, match=r'rows are 10 s apart; say time_units = "ms"'):
        read(wide(HAND, times=np.arange(40) * 10))


_PIECES = [b"", b",", b"\n", b'"', b"\0", b"\xff", b"-", b"1e308", b"1e-300", b"nan", b":", b"x"]


@pytest.fixture(scope="module", params=FORMS)
def sample(request, tmp_path_factory):
    bodies = person("hip", "head", "right_hand", frames=slice(4))
    path = write(tmp_path_factory.mktemp("fuzz"), request.param, bodies)
    return path, path.read_bytes()


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.tuples(
            st.integers(0, 2000),
            st.integers(0, 12) | st.none(),
            st.sampled_from(_PIECES) | st.binary(max_size=4),
        ),
        min_size=1,
        max_size=5,
    )
)
@fuzz
def test_garbage_gives_a_playable_recording_or_an_input_error(sample, edits):
    path, data = sample
    for place, length, piece in edits:
        at = place % (len(data) + 1)
        data = data[:at] + piece + data[at + (len(piece) if length is None else length) :]
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        recording = read_recording(path)
        for body in recording.bodies.values():
            assert body.positions.shape == (recording.frames, 3)
            assert np.isfinite(body.positions).all()
            assert body.peak_speed <= 6 + 1e-6
        describe(recording)
        as_track(recording, "take")
