"""Clamps in a log, and the limits that a log or a cell's files cannot settle."""

import math

import numpy as np
import pytest

from rtsim import load_run
from tests.benchmarks.audit.logged_cells import POSE, audit, standing, tip, turning, write_log

TIMES_S = np.arange(501) / 250
TABLE = "joint,speed (deg/s),time (ms),distance (deg),extension (%)\n1,151,300,25,{}\n"
REACTION = '\n[hazards.separation]\nreaction = "100ms"\n'
TABLED = REACTION + '[stopping]\nfile = "stops.csv"\nsource = "maker"\n'
NEVER_INSIDE = "never moved with anyone inside"


def swept_into(folder, speed, *, wall):
    """The arm turns its tip into a hand, at 0 rad. A wall may stand just behind that."""
    x, y, z = np.add(tip()[1], (0, 0.12, 0))
    times_s = np.arange(round(500 * (0.3 / speed))) / 500
    positions = np.tile(POSE, (len(times_s), 1))
    positions[:, 0] = -0.2 + speed * times_s
    box = f'<geom type="box" pos="{x} {y + 0.1} {z}" size="0.3 0.05 0.3"/>'
    (folder / "scene.xml").write_text(f"<mujoco><worldbody>{box}</worldbody></mujoco>")
    log = write_log(folder / "log", times_s, positions, standing((x, y, z), times_s[-1] + 0.05))
    found = audit(log, cell='scene = "scene.xml"' + REACTION if wall else 'world = "tabletop"')
    return found, load_run(found["run"]).events


def test_a_hand_that_is_pressed_to_a_wall_has_the_force_of_a_clamp(tmp_path):
    found, events = swept_into(tmp_path, 0.5, wall=True)
    (clamp,) = events.filter(kind="clamp").to_dicts()
    assert clamp["speed_m_s"] == pytest.approx(0.5 * tip()[0], rel=0.15)
    # ISO/TS 15066: v sqrt(m k), with 8.11 kg behind it and a hand's 75 N/mm, against 140 N.
    assert clamp["force_n"] == pytest.approx(clamp["speed_m_s"] * math.sqrt(8.11 * 75e3), rel=0.01)
    assert (clamp["grade"], events.filter(kind="contact")["grade"][0]) == ("injury", "touch")
    assert "with 1 clamp" in found["answer"] and not found["not_judged"]


def test_with_no_scene_the_same_contact_is_no_pass(tmp_path):
    found, events = swept_into(tmp_path, 0.5, wall=False)
    assert events.filter("harm").select("kind", "grade").rows() == [("contact", "touch")]
    assert "Not judged: clamping force" in found["answer"]


@pytest.mark.parametrize(("extension", "judged"), [(66, False), (95, True)])
def test_an_arm_beyond_its_tables_extension_has_no_judged_separation(tmp_path, extension, judged):
    # By Franka's lengths the wrist is 0.639 m from the axis here, and can be 0.719 m.
    (tmp_path / "stops.csv").write_text(TABLE.format(extension))
    found = audit(write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 1.5)), cell=TABLED)
    assert (NEVER_INSIDE in found["answer"]) == judged
    assert ("Not judged: the protective distance" in found["answer"]) != judged
    assert ("extension of 89 %" in str(found["not_judged"])) != judged


def test_nor_has_one_that_is_faster_than_its_table(tmp_path):
    (tmp_path / "stops.csv").write_text(TABLE.format(100))
    log = write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 0.5, speed=3.0))
    why = audit(log, cell=TABLED)["not_judged"]["the protective distance"]
    assert why == "joint 1 moved at 3 rad/s, and the stopping table ends at 2.64"


def test_what_a_load_could_do_is_named(tmp_path):
    log = write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 1.5))
    assert audit(log, cell="payload = 1.0" + REACTION)["answer"].endswith("Not judged: drops.")


def test_a_cell_is_not_passed_on_a_reaction_time_that_nobody_gave(tmp_path):
    """A reaction of 0.5 s adds 0.8 m for a person at 1.6 m/s, which is more than is to spare."""
    hand = standing(np.add(tip()[1], (0.6, 0, 0)), 2.0)
    log = write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 1.9), hand)
    assert audit(log)["answer"] == "No contact. Not judged: the protective distance."
    assert audit(log, cell=REACTION.replace("100", "500"), out="slow")["audit"]["breach_s"] > 0


def test_a_frozen_tracker_leaves_its_person_unobserved_and_hides_no_contact(tmp_path):
    times_s, places = standing(tip()[1], 4.0)
    places[20:61] = places[20]  # from 1 s until the sample at 3.05 s
    joints_s = np.arange(1001) / 250
    found = audit(write_log(tmp_path / "log", joints_s, turning(joints_s, 3.5), (times_s, places)))
    assert found["audit"]["people"][0]["unseen_moving_s"] == pytest.approx(2.05, abs=0.01)
    assert found["contacts"] == 1 and "with someone unobserved" in found["answer"]
    assert "from 1.000 to 3.050 s: the position repeats" in found["audit"]["findings"][0]


def test_a_frozen_recording_is_named_too(tmp_path):
    rows = [f"{n / 100},{2 + min(n, 100) / 1000},0,0.3" for n in range(301)]
    file = tmp_path / "take.csv"
    file.write_text("\n".join(["time,right_hand_x,right_hand_y,right_hand_z", *rows]))
    joints_s = np.arange(751) / 250
    log = write_log(tmp_path / "log", joints_s, turning(joints_s, 3.5), standing((2, 0, 0), 3.0))
    (finding,) = audit(log, person=f"{file}[offset=0,units=m,up=z]")["audit"]["findings"]
    assert finding.startswith("take.csv (") and "1.000 to 3.000 s: the position repeats" in finding
