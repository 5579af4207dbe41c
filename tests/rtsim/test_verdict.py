from rtsim.verdict import Verdict, verdict_problem


def test_a_replacement_with_no_velocities_cannot_pass_for_an_allowance():
    assert verdict_problem(Verdict.replace([0.0]), "control") is None
    assert verdict_problem(Verdict.replace([]), "control")
