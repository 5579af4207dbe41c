"""Reading a table of stops, and what is made of the cases that it lacks."""

import numpy as np
import pytest

from rtsim.arm.fr3 import FR3
from rtsim.arm.stop_curves import coasted, joint_stop, knee
from rtsim.arm.stopping_table import StoppingSettings, stop_model
from rtsim.errors import InputError

HEADER = "joint,speed (%),time (ms),distance (rad)"
CASES = f"""{HEADER},category,payload (kg),extension (%)
1,50,200,0.15,1,1,100
1,100,300,0.45,1,1,100
1,50,250,0.2,1,3,100
1,100,400,0.6,1,3,100
1,100,280,0.4,1,3,50
1,100,150,0.2,0,3,100
"""
SPARSE = f"""{HEADER},payload (kg),extension (%)
1,100,300,0.45,1,50
1,100,400,0.6,3,100
"""
FULL = 2.62


@pytest.fixture
def read(tmp_path):
    def model(text, load_kg=0.0, reached=0.0, **keys):
        (tmp_path / "stops.csv").write_text(text)
        settings = StoppingSettings(file="stops.csv", source="maker", **keys)
        return stop_model(settings, FR3, tmp_path / "stops.csv", load_kg, reached)

    return model


def stop(model, category, share):
    time_s, coast_s = joint_stop(model.tabled[category][0], share * FULL, 1.0)
    return pytest.approx((time_s, coast_s * share * FULL))


def test_a_table_that_ends_under_the_rated_payload_needs_the_load_to_be_stated(read):
    table = f"{HEADER},payload (%)\n1,100,300,0.45,33\n1,100,400,0.6,66\n"
    with pytest.raises(InputError, match=r"no stopping.payload, it is 100, .* ends at 66"):
        read(table, load_kg=3.0)
    assert stop(read(table, load_kg=1.0, payload=33), 1, 1.0) == (0.3, 0.45)


def test_the_worst_case_is_taken_unless_a_lighter_one_is_named(read):
    assert stop(read(CASES), 1, 1.0) == (0.4, 0.6)
    assert stop(read(CASES), 0, 1.0) == (0.15, 0.2)
    assert stop(read(CASES, payload=1), 1, 1.0) == (0.3, 0.45)
    assert stop(read(CASES, payload=1.1), 1, 1.0) == (0.4, 0.6)
    narrow = CASES.removesuffix("1,100,150,0.2,0,3,100\n")
    assert stop(read(narrow, extension=40), 1, 1.0) == (0.28, 0.4)


def test_between_rows_it_is_interpolated_and_under_the_slowest_it_takes_as_long(read):
    model = read(CASES, payload=1)
    assert stop(model, 1, 0.5) == (0.2, 0.15)
    assert stop(model, 1, 0.75) == (0.25, 0.75 * (0.3 + 0.45) / 2)
    assert stop(model, 1, 0.1) == (0.2, 0.03)


def test_a_category_that_the_table_lacks_gets_its_worst_and_is_called_assumed(read):
    assert read(CASES).sources == {0: "maker", 1: "maker", 2: "maker"}
    assert stop(read(CASES), 2, 1.0) == (0.4, 0.6)
    braked = read(f"{HEADER},category\n1,100,244,0.31,0\n")
    assert braked.sources == {0: "maker", 1: "assumed", 2: "assumed"}
    assert stop(braked, 2, 1.0) == (0.244, 0.31)


@pytest.mark.parametrize(
    "text",
    [
        f"Stops, as measured\n{HEADER},notes\n1.0,100%,400,0.6,when warm\n",
        "\ufeffJoint;Speed [rad/s];Stopping time [s];Stopping distance [rad]\r\n1;2,62;0,4;0,6\r\n",
        "joint\tspeed_deg_s\ttime_s\tdistance (°)\n1\t150.11494\t0.4\t34.37747",
        "# from the manual\njoint,speed %,time ms,distance mm,radius m,\n1,100,400,480,0.8,\n",
    ],
)
def test_units_and_spreadsheets_give_the_same_stop(read, text):
    assert stop(read(text), 2, 1.0) == (0.4, 0.6)


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("1,100,400,0.6", {}, "no row of headings"),
        (HEADER, {}, "no rows"),
        ("joint,speed,time,distance\n1,100,400,0.6", {}, r"as `speed \(%\)`"),
        ("joint,speed (%),time (ms)\n1,100,400", {}, "no column `distance`"),
        (f"{HEADER},paylod (kg)\n1,100,400,0.6,1", {}, "payload"),
        (f"{HEADER}\n0,100,400,0.6", {}, "line 2: there is no joint '0'; count from 1 to 7"),
        (f"{HEADER}\n1,100,400,", {}, "distance is empty"),
        (f"{HEADER}\n1,100,400,0,6", {}, "under no heading"),
        (f"{HEADER}\n1,100,-400,0.6", {}, "above 0"),
        (f"{HEADER}\n1,100,400,34", {}, "check the units"),
        (f"{HEADER},category\n1,100,400,0.6,3", {}, "0, 1 or 2"),
        (f"{HEADER}\n1,66,400,0.4", {}, "can reach 2.62"),
        ("joint,speed (%),time (ms),distance (m)\n1,100,400,0.6", {}, "radius"),
        (CASES, {"payload": 4}, "ends at 3"),
        (CASES, {"load_kg": 3.5}, "the task carries 3.5"),
        (CASES, {"load_kg": 2, "payload": 1}, "carries more"),
        (f"{HEADER}\n1,100,400,0.6", {"extension": 50}, "no such column"),
        (f"{SPARSE}2,100,300,0.45,3,33", {"reached": 80}, "joint 2 has no row for extension 80"),
        (f"{SPARSE}2,100,300,0.45,1,100", {"load_kg": 2}, "joint 2 has no row for payload 2"),
        (f"{SPARSE}2,100,300,0.45,1,100", {"payload": 2}, "joint 2 has no row for payload 2"),
        (SPARSE, {"payload": 1, "reached": 80}, "joint 1 .* payload 1 and extension 80"),
        (SPARSE, {"payload": 3, "extension": 50}, "joint 1 .* payload 3 and extension 50"),
        (f"{CASES}2,100,150,0.2,0,1,100", {"load_kg": 2}, "joint 2 has no row of category 0"),
    ],
)
def test_a_table_that_is_wrong_or_falls_short_is_refused(read, text, keys, words):
    with pytest.raises(InputError, match=words):
        read(text, **keys)


@pytest.mark.parametrize("ratio", [0.05, 0.3, 0.45, 0.5, 0.6, 0.9])
def test_a_stops_profile_covers_its_coast_in_its_time(ratio):
    knee_s, share = knee(2.0, 2 * ratio)
    times_s = np.linspace(0, 2, 2001)
    speeds = np.interp(times_s, [0, knee_s, 2], [1, share, 0])
    gone = np.concatenate([[0], np.cumsum(speeds[1:] + speeds[:-1]) * 0.0005])
    assert gone[-1] == pytest.approx(2 * ratio, abs=1e-5)
    assert [coasted(2.0, 2 * ratio, t) for t in times_s[::100]] == pytest.approx(
        gone[::100], abs=1e-5
    )
