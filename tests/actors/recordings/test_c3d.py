"""C3D files as ezc3d writes them, and with the habits of other writers, packed byte by byte."""

import struct

import numpy as np
import pytest

from actors.recordings import Reading, read_recording
from rtsim.errors import InputError
from tests.actors.recordings.forms import assert_holds, person, write, write_c3d

HANDS = person("left_hand", "right_hand")
HAND = person("right_hand")
LONG = {"right_hand": 0.5 + 0.1 * np.sin(np.arange(70_001)[:, None] / (100, 130, 170))}


def packed(path, hand, *, maker="intel", scale=-1.0, first=1, analog=0, pad=True, **changes):
    """One marker in millimetres. `changes` are parameters, as in POINT_FRAMES, or `last`."""
    order = ">" if maker == "mips" else "<"

    def floats(values):
        values = np.asarray(values, "<f4")
        if maker == "dec":  # the exponent's bias is two more, and the halves change places
            return (values * 4).reshape(-1).view("<u2").reshape(-1, 2)[:, ::-1].tobytes()
        return values.astype(f"{order}f4").tobytes()

    def entry(name, group, body):
        link = struct.pack(f"{order}h", len(body) + 3)
        return struct.pack("bb", len(name), group) + name.encode() + link + body + b"\0"

    def parameter(value):
        if isinstance(value, str):
            return struct.pack("bBB", -1, 1, len(value)) + value.encode()
        if isinstance(value, float):
            return bytes([4, 0]) + floats(value)
        if isinstance(value, tuple):
            return bytes([2, 1, 2]) + struct.pack(f"{order}2H", *value)
        return bytes([2, 0]) + struct.pack(f"{order}H", value)

    places = hand["right_hand"] * 1000
    last = changes.pop("last", min(first + len(places) - 1, 65_535))
    values = {"POINT_USED": 1, "POINT_FRAMES": min(len(places), 65_535), "POINT_SCALE": scale}
    values |= {"POINT_RATE": 100.0, "POINT_UNITS": "mm", "POINT_LABELS": "right_hand"} | changes
    groups = list(dict.fromkeys(key.partition("_")[0] for key in values))
    block = bytes([1, 80, 2, 84 + ("intel", "dec", "mips").index(maker)])
    block += b"".join(entry(name, -number, b"") for number, name in enumerate(groups, start=1))
    for key, value in values.items():
        group, _, name = key.partition("_")
        block += entry(name, groups.index(group) + 1, parameter(value))
    head = struct.pack(f"{order}BB5H", 2, 80, 1, analog, first, last, 0) + floats(scale)
    head += struct.pack(f"{order}2H", 4, min(analog, 1)) + floats(100.0)
    lost = np.isnan(places[:, :1])
    stored = np.where(lost, 77, places / (1 if scale < 0 else scale))
    rows = np.hstack([stored, np.where(lost, -1, 0), np.full((len(places), analog), 9)])
    data = floats(rows) if scale < 0 else rows.round().astype(f"{order}i2").tobytes()
    data += bytes(-len(data) % 512 * pad)
    (file := path / "take.c3d").write_bytes(
        head.ljust(512, b"\0") + block.ljust(1024, b"\0") + data
    )
    return file


@pytest.mark.parametrize(("units", "scale", "rate"), [("m", 1, 120.0), ("mm", 1000, 59.94)])
def test_c3d_units_rate_and_what_is_not_a_place(tmp_path, units, scale, rate):
    bodies = {f"Anna:{n}": p for n, p in HANDS.items()} | {"KneeAngles": HAND["right_hand"]}
    path = write_c3d(tmp_path / "A.C3D.c3d", bodies, units, scale, rate, ["KneeAngles"], True)
    assert_holds(read_recording(path), HANDS, rate)


def test_c3d_of_more_markers_than_one_list_of_labels_holds(tmp_path):
    bodies = {f"m{i}": HAND["right_hand"][:3] + i / 1000 for i in range(300)}
    path = write_c3d(tmp_path / "take.c3d", bodies)
    recording = read_recording(path, Reading(parts={"m299": "head"}))
    assert_holds(recording, {"head": bodies["m299"]})


def test_c3d_with_no_unit_needs_one(tmp_path):
    path = write_c3d(tmp_path / "take.c3d", HAND, units="?")
    with pytest.raises(InputError, match=r'gives its unit as .*; say units = "mm"'):
        read_recording(path)
    assert_holds(read_recording(path, Reading(units="mm")), HAND)


def test_c3d_that_is_cut_short_not_c3d_or_too_large(tmp_path):
    path = write(tmp_path, "c3d", person())
    whole = path.read_bytes()
    for data, message in ((whole[:-2000], "cut short"), (b"t,x,y,z", "not a C3D"), (b"", "not a")):
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            read_recording(path)
    with path.open("wb") as file:
        file.truncate(64 * 2**20 + 1)
    with pytest.raises(InputError, match="larger than the limit of 64 MiB"):
        read_recording(path)


@pytest.mark.parametrize("scale", [-1.0, 0.1])
@pytest.mark.parametrize("maker", ["intel", "dec", "mips"])
def test_every_processor_with_floats_or_integers(tmp_path, maker, scale):
    keys = {"maker": maker, "scale": scale, "analog": 3, "ANALOG_USED": 3}
    assert_holds(read_recording(packed(tmp_path, HAND, **keys)), HAND)
    hand = person("right_hand")
    hand["right_hand"][5:9] = np.nan
    assert read_recording(packed(tmp_path, hand, **keys)).bodies["right_hand"].missing == 4


@pytest.mark.parametrize("pad", [True, False])
@pytest.mark.parametrize(
    "habit",
    [
        {"first": 0},
        {"first": 700},
        {"first": 3, "POINT_FRAMES": 42},
        {"POINT_FRAMES": 40.0},
        {"TRIAL_ACTUAL_START_FIELD": (1, 0), "TRIAL_ACTUAL_END_FIELD": (900, 0)},
        {"ANALOG_USED": 0, "ANALOG_SCALE": 1.0, "ANALOG_OFFSET": 0, "ANALOG_RATE": 1000.0},
        {"POINT_UNITS": "Millimeters"},
        {"POINT_SCALE": -0.05},
    ],
    ids=str,
)
def test_a_writers_habit_changes_no_frame(tmp_path, habit, pad):
    assert_holds(read_recording(packed(tmp_path, HAND, pad=pad, **habit)), HAND)


@pytest.mark.parametrize(
    "count",
    [
        {},
        {"pad": False},
        {"last": 70_001 - 2**16, "POINT_FRAMES": 70_001 - 2**16},
        {"POINT_FRAMES": 70_001.0},
        {"POINT_LONG_FRAMES": 70_001.0},
        {"TRIAL_ACTUAL_START_FIELD": (1, 0), "TRIAL_ACTUAL_END_FIELD": (70_001 - 2**16, 1)},
    ],
    ids=str,
)
@pytest.mark.slow
def test_more_frames_than_the_header_can_count(tmp_path, count):
    path = packed(tmp_path, LONG, **count)
    assert_holds(read_recording(path), LONG)
    path.write_bytes(path.read_bytes()[: 1536 + 16 * 69_000 + 6])
    with pytest.raises(InputError, match="cut short: it holds 69,000 of"):
        read_recording(path)


@pytest.mark.slow
def test_a_long_take_as_ezc3d_writes_it(tmp_path):
    assert_holds(read_recording(write(tmp_path, "c3d", LONG)), LONG)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"POINT_USED": 2}, "damaged .it gives two counts of its points"),
        ({"POINT_SCALE": 0.1}, "damaged .it gives two scales"),
        ({"ANALOG_USED": 2, "analog": 3}, "damaged .it gives two counts of its analogue samples"),
        ({"POINT_RATE": 50.0}, "rate as 50 Hz and as 100 Hz; state the real one with `rate`"),
    ],
)
def test_a_header_at_odds_with_the_parameters_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_recording(packed(tmp_path, HAND, **changes))
