"""An audit's answer, its table and its events all rest on one reaction time, which they name."""

import numpy as np
import pytest

from analysis.audit.contents import audit_contents
from rtsim.record.run import load_run
from tests.benchmarks.audit.logged_cells import audit, turning, write_log

TIMES_S = np.arange(601) / 250
CELL = """world = "tabletop"
[[safeguards]]
kind = "scanner"
position = [0, 0, -0.5]
protective = 1.95
"""


@pytest.fixture
def log(tmp_path):
    """A hand of radius 5 cm enters the field at 1 s. The signal is at 1.5 s, braking at 1.6 s."""
    times_s = np.arange(241) / 100
    hand = times_s, np.array([2.2, 0, 0.4]) - np.outer(times_s, (0.2, 0, 0))
    stop = [(0.0, False), (1.5, True)]
    return write_log(tmp_path / "log", TIMES_S, turning(TIMES_S, 1.6), hand, stop)


def test_the_protective_distance_allows_for_the_time_from_a_fields_entry(log):
    found = audit(log, "--stop", "/estop=true", cell=CELL)
    assert found["audit"]["assumed_reaction_s"] == pytest.approx(0.6, abs=0.005)
    closest = found["audit"]["least_margin"]
    assert closest["gap_m"] < 0.6 * (1.6 + closest["speed_m_s"]) < closest["protective_m"]
    assert "inside the protective distance for a reaction of 600 ms" in found["answer"]
    figures = dict(audit_contents(load_run(found["run"])).figures)
    assert "with the robot moving, 1 time" in figures["Inside the protective distance"]
    assert figures["  which allows for"] == "a reaction of 600 ms, the longest measured"
    assert not [caution for caution in found["cautions"] if "`reaction`" in caution]


def test_a_stop_with_no_signal_leaves_a_doubt_in_both_the_answer_and_the_table(log):
    found = audit(log, cell=CELL + '[hazards.separation]\nreaction = "100ms"')
    assert found["audit"]["breach_s"] == 0
    assert "may have moved" in found["answer"] and "allow for 100 ms" in found["answer"]
    assert "braked 600 ms after an entry" in found["not_judged"]["the protective distance"]
