"""Recordings in every form, pedestrians' tracks and latency traces."""

import functools
import json
import math
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from actors.pedestrian_tracks import holds_tracks, read_tracks
from actors.recorded_people import as_track
from actors.recordings import Reading, read_recording
from actors.recordings.description import describe
from actors.recordings.loading import holds_recording
from rtsim.options.latency_file import read_trace
from rtsim.units import MAX_DURATION_S
from tests.actors.recordings.forms import TEXT_FORMS, person, qualisys, trc, wide, write_c3d
from tests.actors.recordings.skeleton import bvh
from tests.fuzz.damage import damaged_bytes, damaged_table, stretched
from tests.fuzz.harness import attempt, fuzzed

BODIES = person("right_hand", "hip", "head", frames=slice(200, 208))
RECORDINGS = [write(BODIES) for write in TEXT_FORMS.values()]
RECORDINGS += [wide(BODIES, times=[0, 0.013, 0.02, 0.037, 0.04, 0.058, 0.06, 0.09])]
RECORDINGS += [trc(BODIES), qualisys(BODIES, rigid=True, timed=True, headed=True), bvh(3)[0]]
TRACKS = [
    "0 7 1.5 2\n10 7 2 2.25\n20 7 0 0\n10 8 0 0\n20 8 0 -0.5\n",
    "# framerate: 10 fps\n# id frame x/cm y/cm\n7 0 150 200\n7 4 200 225\n",
    "time,id,x,y\n0,7,1.5,2\n0.4,7,2,2.25\n0.4,8,0,0\n0.8,8,0,-0.5\n",
    "1 7.0e+00 1.5 0 2 9 0 9\n11 7.0e+00 2 0 2.25 9 0 9\n11 8 0 0 0 9 0 9\n21 8 0 0 -.5 9 0 9\n",
]
TRACES = ["0.25\n1.5\n200ms\n", "Run 4\nstep,latency_ms\n1,250\n2,1500.5\n", "# delay (us)\n5\n7\n"]
OPTIONS = [{}, {"trust": True}, {"trust": True, "time_units": "ns"}, {"rate": 1.0, "up": "-y"}]
OPTIONS += [{"trust": True, "units": "m"}, {"parts": {"hip": "right_hand", "head": "none"}}]
recording_options = st.sampled_from([Reading(**keys) for keys in OPTIONS])


def files(texts):
    tables = [damaged_table(text) for text in texts]
    long = st.sampled_from([text.encode() for text in texts]).flatmap(stretched)
    raw = [damaged_bytes(text.encode()) for text in texts]
    return st.one_of(*tables, *raw, long, st.binary(max_size=60))


@functools.cache
def whole_c3d():
    with tempfile.TemporaryDirectory() as folder:
        return write_c3d(Path(folder, "take.c3d"), BODIES, forces=True).read_bytes()


@st.composite
def c3d_files(draw):
    """The format has fixed offsets, so most damage must leave the other bytes in their places."""
    data = bytearray(whole_c3d())
    if draw(st.integers(0, 4)) == 4:
        return draw(damaged_bytes(data))
    used = [at for at in range(len(data) - 1) if data[at] or data[at - 1]]
    for at in draw(st.lists(st.sampled_from(used), min_size=1, max_size=3)):
        data[at] = draw(st.sampled_from((0, 1, 0x7F, 0x80, 0xFF)) | st.integers(0, 255))
    return bytes(data)


def check_recording(path, data, options):
    path.write_bytes(data)
    assert attempt(holds_recording, path) in (True, False)
    if recording := attempt(read_recording, path, options):
        json.dumps(describe(recording), allow_nan=False)
        assert all(
            body.positions.shape == (recording.frames, 3) for body in recording.bodies.values()
        )
        if track := attempt(as_track, recording, path.name):
            assert np.isfinite(track.points).all()
            return True
    return False


@fuzzed(st.tuples(files(RECORDINGS), recording_options), quick=60, deep=1000)
def test_a_table_is_a_playable_recording_or_is_refused(folder, case):
    return check_recording(folder / "take.csv", *case)


@fuzzed(st.tuples(c3d_files(), recording_options), quick=20, deep=600)
def test_a_c3d_file_is_a_playable_recording_or_is_refused(folder, case):
    return check_recording(folder / "take.c3d", *case)


@fuzzed(files(TRACKS), quick=60, deep=1000)
def test_tracks_are_finite_and_in_order_or_are_refused(folder, data):
    (path := folder / "people.txt").write_bytes(data)
    assert attempt(holds_tracks, path) in (True, False)
    if tracks := attempt(read_tracks, path):
        json.dumps(tracks.describe(), allow_nan=False)
        assert all((np.diff(rows[:, 0]) > 0).all() for rows in tracks.people.values())
    return tracks is not None


@fuzzed(files(TRACES), quick=60, deep=1000)
def test_a_trace_is_of_durations_or_is_refused(folder, data):
    (path := folder / "trace.csv").write_bytes(data)
    if (trace := attempt(read_trace, path)) is not None:
        assert trace
        assert all(math.isfinite(s) and 0 <= s <= MAX_DURATION_S for s in trace)
    return trace is not None
