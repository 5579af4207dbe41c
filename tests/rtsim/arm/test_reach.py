from rtsim import Action
from tests.benchmarks.tabletop.rig import Rig


def test_a_waiting_chunk_that_has_gone_out_of_reach_says_so():
    rig = Rig(lead_s=5.0)
    outward = Action.chunk("tool_delta", [[0.035, 0, 0, 0, 0, 0]] * 10, 0.1)
    rig.begin(outward).run(1).begin(outward)  # each is within reach from where the arm is now
    rig.run(3000)
    assert [(d.act.status, d.result) for d in rig.decisions()] == [
        ("ok", "done"),
        ("ok", "out-of-reach"),
    ]
