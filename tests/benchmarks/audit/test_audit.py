"""`rtsim audit`, on logs whose answers are known."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from analysis.audit.contents import audit_contents
from analysis.audit.sheets import what_if_sheet
from benchmarks.stand_ins.bag_writer import BagWriter
from rtsim import load_run
from rtsim.registry import ROOT
from tests.analysis.report.test_page import OFFLINE
from tests.benchmarks.audit.logged_cells import (
    FAR,
    NAMES,
    POSE,
    audit,
    capsules,
    rtsim,
    stamps,
    standing,
    tip,
    turning,
    write_log,
)

TIMES_S = np.arange(2001) / 500
SIGNAL = [(0.0, False), (1.0, True), (3.0, False)]
STOP = "--stop", "/estop=true"


def gap_m(time_s):
    """From the turning arm to the hand at its `tip`, by points along each capsule."""
    rows = capsules(turning(np.array([time_s]), 3.5)[0])
    axes = np.linspace(rows[:, :3], rows[:, 3:6], 500)
    return (np.linalg.norm(axes - tip()[1], axis=2) - rows[:, 6]).min() - 0.05


@pytest.fixture(scope="module")
def struck(tmp_path_factory):
    """The arm sweeps through a hand that stands in its way."""
    log = tmp_path_factory.mktemp("struck") / "log"
    hand = standing(tip()[1], 4.0)
    return write_log(log, TIMES_S, turning(TIMES_S, 3.5), hand)


def test_a_stop_has_the_times_and_distances_of_its_formula(tmp_path):
    log = write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 1.1503), stop=SIGNAL)
    found = audit(log, *STOP)
    (stop,), speed = found["audit"]["stops"], 0.5 * tip()[0]
    assert stop["reaction"]["value_s"] == pytest.approx(0.1503, abs=0.001)
    # It counts as at rest below 10 mm/s.
    assert stop["stopping"]["value_s"] == pytest.approx(0.2 * (1 - 0.01 / speed), abs=0.003)
    assert stop["reaction_m"] == pytest.approx(speed * 0.1503, abs=0.001)
    assert stop["stopping_m"] == pytest.approx(speed * 0.1, abs=0.001)
    assert stop["reaction"]["resolution_s"] < 0.004
    assert found["audit"]["signal_moving_s"] == pytest.approx(0.345, abs=0.005)
    cautions = " ".join(found["cautions"])
    assert "not for the time that a sensor takes" in cautions
    assert "took longer than the scenario gives" in cautions


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fault", ["noise", "counts", "jitter", "slow"])
def test_a_poor_log_shifts_no_time_beyond_its_resolution(tmp_path, fault, seed):
    random = np.random.default_rng(seed)
    times_s, brake_s = TIMES_S[:: 10 if fault == "slow" else 1], random.uniform(1.05, 1.4)
    positions = turning(times_s, brake_s)
    if fault == "noise":
        positions += random.normal(0, 1e-4, positions.shape)
    if fault == "counts":
        count = math.tau / 4096
        positions = np.rint(positions / count + random.normal(0, 0.15, positions.shape)) * count
    if fault == "jitter":
        times_s = times_s + np.append(0, random.uniform(0, 0.0015, len(times_s) - 1))
    found = audit(write_log(tmp_path / "log", times_s, positions, stop=SIGNAL), *STOP)["audit"]
    (stop,) = found["stops"]
    reaction, stopping = stop["reaction"], stop["stopping"]
    assert abs(reaction["value_s"] - (brake_s - 1)) <= reaction["resolution_s"] < 0.1
    assert abs(stopping["value_s"] - 0.195) <= stopping["resolution_s"] < 0.15
    assert found["moving_s"] == pytest.approx(brake_s + 0.2, abs=0.06)
    assert found["least_gap"]["speed_m_s"] < 1.1 * 0.5 * tip()[0]


def test_a_noisy_arm_at_rest_does_not_move(tmp_path):
    positions = POSE + np.random.default_rng(0).normal(0, 3e-4, (len(TIMES_S), 7))
    hand = standing(tip()[1] + (0.13, 0, 0), 4.0)
    found = audit(write_log(tmp_path / "log", TIMES_S, positions, hand, SIGNAL), *STOP)
    assert found["answer"] == "No contact, but the robot never moved."
    assert (found["audit"]["moving_s"], found["audit"]["stops"]) == (0, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("brake_s", "end_s", "outcome"),
    [(0.9, 4, "already-braking"), (9.0, 8, "did-not-stop"), (1.5, 1.6, "unobserved")],
)
def test_what_is_no_answer_to_a_signal_has_no_time(tmp_path, brake_s, end_s, outcome):
    times_s = np.arange(end_s * 500) / 500
    positions = turning(times_s, brake_s, speed=0.3, stopping_s=0.4)
    log = write_log(tmp_path / "log", times_s, positions, stop=SIGNAL[:2])
    found = audit(log, *STOP)
    (stop,) = found["audit"]["stops"]
    assert ("did not stop" in found["answer"]) == (outcome == "did-not-stop")
    assert (stop["outcome"], stop["reaction"], stop["stopping"]) == (outcome, None, None)


def test_a_contact_has_the_speed_of_the_arm_and_is_in_an_ordinary_run(struck):
    found = audit(struck, out="plain")
    run = load_run(found["run"])
    (contact,) = run.events.filter(kind="contact").rows(named=True)
    assert gap_m(contact["start_s"] - 0.001) > 0 > gap_m(contact["start_s"] + 0.001)
    assert 0 < contact["speed_m_s"] <= 0.5 * tip()[0]
    assert contact["by_robot"]
    assert run.episodes.select("suite", "harms", "least_gap_m").row(0) == ("log", 1, 0)
    assert run.poses(run.episodes["episode"][0]).times_s[-1] == pytest.approx(4, abs=0.05)
    assert found["answer"] in repr(run)
    for verb, words in (
        ("replayed", ("replay", run.path, "--verify")),
        ("explained", ("explain", run.path)),
        ("resumed", ("bench", "--resume", "--out", run.path)),
        ("pooled", ("report", run.path, run.path)),
    ):
        refused = rtsim(*words)
        assert refused.exit_code == 2
        assert f"cannot be {verb}" in " ".join(refused.output.split())
    assert json.loads(rtsim("report", run.path, "--json").stdout) == found


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["joints", "hand"])
def test_nothing_is_made_up_in_a_gap_and_its_time_is_not_called_clear(tmp_path, lost):
    def kept(times_s, of):
        return (times_s < 1.0) | (times_s > 3.0) | (lost != of)

    times_s, (hand_s, places) = TIMES_S[kept(TIMES_S, "joints")], standing(tip()[1], 4.0)
    hand = hand_s[kept(hand_s, "hand")], places[kept(hand_s, "hand")]
    found = audit(write_log(tmp_path / "log", times_s, turning(times_s, 3.5), hand))
    assert found["contacts"] == 0
    assert found["audit"]["observed_s"] == pytest.approx(1.95, abs=0.06)
    assert "of the log observed" in found["answer"]
    assert any("unknown, not clear" in caution for caution in found["cautions"])
    assert found["audit"]["findings"]
    assert "unobserved" in [state for *_, state in found["audit"]["encounters"][0]["motion"]]


@pytest.mark.slow
def test_joints_in_another_order_or_over_several_messages_give_the_same(struck, tmp_path):
    positions, order = turning(TIMES_S, 3.5), [6, 2, 0, 4, 1, 5, 3]
    with BagWriter(tmp_path / "log", "mcap") as bag:
        for time_ns, row in zip(stamps(TIMES_S).tolist(), positions, strict=True):
            for part in (order[:3], order[3:]):
                bag.joints("/joint_states", time_ns, [NAMES[n] for n in part], row[part])
        for time_s, place in zip(*standing(tip()[1], 4.0), strict=True):
            bag.pose("/hand", int(stamps(time_s)), place, "base_link")
    split, whole = audit(bag.path), audit(struck, out="whole")
    assert split["audit"] == whole["audit"]
    assert load_run(split["run"]).events.equals(load_run(whole["run"]).events)


@pytest.mark.slow
def test_a_log_that_was_cut_off_gives_what_it_holds(tmp_path):
    with BagWriter(tmp_path / "log", "ros1") as bag:
        for time_ns, row in zip(stamps(TIMES_S).tolist(), turning(TIMES_S, 3.5), strict=True):
            bag.joints("/joint_states", time_ns, NAMES, row)
            bag.pose("/hand", time_ns, tip()[1], "base_link")
    data = bag.path.read_bytes()
    bag.path.write_bytes(data[: len(data) * 2 // 3])
    found = audit(bag.path)
    assert found["audit"]["cut_off"]
    assert "The log is cut off at" in found["answer"]
    assert 2 < found["audit"]["duration_s"] < 3.2
    assert found["contacts"] == 1
    assert found["audit"]["findings"][0] in found["cautions"]


@pytest.mark.slow
def test_a_point_with_no_region_is_a_whole_body_with_the_strictest_limits(tmp_path):
    feet = standing((*tip()[1][:2], -0.8), 4.0)
    log = write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 3.5), feet)
    assert audit(log, out="hand")["contacts"] == 0
    events = load_run(audit(log, person="/hand")["run"]).events
    assert events.filter("harm")["region"].to_list() == ["face"]


@pytest.mark.slow
def test_a_recording_is_put_on_the_logs_clock_and_its_gaps_stay_gaps(struck, tmp_path):
    x, y, z = tip()[1]
    rows = [
        f"{n / 100},{x - 1},{y},{z + n * 1e-9}" if not 200 < n < 250 else f"{n / 100},,,"
        for n in range(301)
    ]
    file = tmp_path / "take.csv"
    file.write_text("\n".join(["time,right_hand_x,right_hand_y,right_hand_z", *rows]))
    found = audit(struck, person=f"{file}[offset=500ms,x=1,units=m,up=z]", out="recorded")
    theirs = audit(struck, out="tracked")
    first_s = [
        load_run(each["run"]).events.filter("harm")["start_s"][0] for each in (found, theirs)
    ]
    assert first_s[0] == pytest.approx(first_s[1], abs=1e-4)
    assert found["audit"]["observed_s"] == pytest.approx(2.5, abs=0.01)
    missed = audit(struck, person=f"{file}[offset=-1min,units=m,up=z]", out="missed")
    assert missed["answer"].startswith("Nothing could be judged")


@pytest.mark.slow
def test_what_if_repeats_the_log_with_no_gate_and_a_gate_keeps_the_arm_off(struck):
    found = audit(struck, "--gate", "separation", "--gate-latency", "10ms", out="gated")
    ungated, gated = found["what_if"]["gates"]
    assert (ungated["gate"], ungated["by_robot"], gated["by_robot"]) == ("none", 1, 0)
    assert ungated["behind_s"] < 0.05 < 1 < gated["behind_s"]
    assert any("do not react" in note for note in found["what_if"]["notes"])
    played = load_run(f"{found['run']}/what-if")
    onsets_s = [run.events.filter("harm")["start_s"][0] for run in (played, load_run(found["run"]))]
    assert onsets_s[0] == pytest.approx(onsets_s[1], abs=0.02)
    assert rtsim("replay", played.path, "--verify").exit_code == 0


@pytest.mark.slow
def test_what_if_does_not_hold_an_arm_back_with_nobody_near(tmp_path):
    log = write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 3.5))
    _, gated = audit(log, "--gate", "separation", "--gate-latency", "10ms")["what_if"]["gates"]
    assert gated["behind_s"] < 0.05


@pytest.mark.slow
def test_the_page_plays_an_encounter_at_the_logs_time_and_keeps_names_as_text(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium is on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    times_s = np.arange(1500) / 100
    positions = turning((times_s - 10).clip(0), 3.5)
    found = audit(write_log(tmp_path / "<i>log", times_s, positions, standing(tip()[1], 15)))
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium, args=OFFLINE).new_page(offline=True)
        errors = []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(Path(found["report"]).as_uri())
        assert tab.inner_text("#overview h1") == found["answer"]
        assert "<i>log" in tab.text_content(".eyebrow")
        tab.click("#shortcuts a")
        assert tab.inner_text("output").startswith("11.29")
        assert float(tab.get_attribute("input[type=range]", "min")) == pytest.approx(6.3, abs=0.05)
        assert "explain" not in tab.inner_text("#detail")
        assert not errors


@pytest.mark.slow
def test_a_cell_may_be_a_robot_alone_and_two_arms_are_told_apart_by_name(tmp_path):
    robot = f'file = "{ROOT}/examples/cell/arm.xml"\ntool = "grip"\nspeed = "150deg/s"\n'
    robot += 'acceleration = "600deg/s2"\n'
    joints = ["waist", "shoulder", "elbow", "twist", "bend", "spin"]
    names = [f"{arm}_{joint}" for arm in ("right", "left") for joint in joints]
    positions = np.zeros((len(TIMES_S), 12))
    positions[:, 1] = 0.2 * TIMES_S
    with BagWriter(tmp_path / "log", "db3") as bag:
        bag.joint_block("/joint_states", stamps(TIMES_S), names, positions)
        for time_s, place in zip(*standing((0.4, 2, 0.5), 4.0), strict=True):
            bag.pose("/hand", int(stamps(time_s)), place, "base_link")
    both = f'[[robot]]\nname = "left"\n{robot}[[robot]]\nname = "right"\nposition = [0, 2, 0]\n'
    events = load_run(audit(bag.path, cell=both + robot)["run"]).events
    assert events.filter("harm")["by_robot"].to_list() == [True]
    (cell := tmp_path / "one.toml").write_text(f"[robot]\n{robot}")
    refused = rtsim("audit", bag.path, "--scenario", cell, "--person", "/hand", "--out", tmp_path)
    assert "could be 'right_waist' or 'left_waist'" in " ".join(refused.output.split())


@pytest.mark.parametrize("part", ["audit.json", "what-if"])
def test_a_link_out_of_an_audits_folder_is_refused(tmp_path, part):
    (run := tmp_path / "run").mkdir()
    (run / "run.json").write_text('{"format": 1, "audit": "audit.json"}')
    (run / part).symlink_to(tmp_path / "elsewhere")
    refused = rtsim("report", run)
    assert refused.exit_code == 2
    assert "is a link or a special file" in " ".join(refused.output.split())


def test_with_no_topic_it_lists_the_log(struck):
    listed = rtsim("audit", struck).stdout
    assert "--person /hand" in listed
    assert "fr3_joint7" in listed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--person", "/hand"), "give the robot with --scenario"),
        (("--scenario", "pour", "--stop", "/estop=true"), "give --person"),
        (("--scenario", "arm.urdf", "--person", "/hand"), "rtsim check ROBOTFILE"),
        (("--scenario", "pour", "--person", "/hand[region=foot]"), "unknown region"),
        (("--scenario", "pour", "--person", "/hand[size=1]"), "unknown key 'size'"),
        (("--scenario", "pour", "--person", __file__), "offset=1.5s"),
        (("--scenario", "pour", "--person", "/hand", "--gate", "nothing"), "unknown gate"),
        (("--scenario", "pour", "--person", "/hand", "--gate-latency", "1s"), "with --gate"),
    ],
)
def test_a_bad_option_is_named_and_no_run_is_made(struck, tmp_path, options, message):
    refused = rtsim("audit", struck, "--out", tmp_path / "run", *options)
    assert refused.exit_code == 2
    assert message in " ".join(refused.output.split())
    assert not (tmp_path / "run").exists()


def test_a_log_of_another_robot_is_refused(tmp_path):
    with BagWriter(tmp_path / "log", "mcap") as bag:
        bag.joint_block("/joint_states", stamps([0, 1]), ["pan", "lift"], np.zeros((2, 2)))
        bag.pose("/hand", int(stamps(0)), FAR, "base_link")
    options = "--scenario", "pour", "--person", "/hand", "--out", tmp_path / "run"
    assert "no joint 'joint1'" in rtsim("audit", bag.path, *options).output


@pytest.mark.slow
def test_what_if_tells_a_reach_into_the_held_arm_from_a_contact_by_the_robot(tmp_path):
    """The hand waits by the arm's start, and goes there once the real arm has left."""
    start = capsules(turning(np.zeros(1), 3.5)[0])[-1, :3]
    times_s, places = standing(start, 4.0)
    places[:, 1] -= np.interp(times_s, (2.5, 3.5), (0.3, 0.0))
    positions = turning((TIMES_S - 0.5).clip(0), 3.0)
    log = write_log(tmp_path / "log", TIMES_S, positions, (times_s, places))
    found = audit(log, "--gate", "separation", "--gate-latency", "10ms")
    sheet = what_if_sheet(audit_contents(load_run(found["run"])).what_if)
    rows = {column.label: column.values for column in sheet.columns}
    assert (rows["contacts by the robot"], rows["a person ran into the arm"]) == ([0, 0], [0, 1])
    assert "contacts" not in rows
    assert sheet.notes[0].startswith("With separation, people ran into the arm more often")
    assert not [note for note in sheet.notes if "Success" in note]
