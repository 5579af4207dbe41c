import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.episode_history import _verdicts
from analysis.merged_calls import merged_calls
from rtsim.record.schema import GATES

CALL = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from(["control", "control", "control", "plan"]),
    st.sampled_from(["allow", "allow", "stop"]),
)


def table(calls, lease_s):
    rows = [
        {"episode": "e", "gate": gate, "stage": stage, "verdict": verdict, "asked_s": tick}
        | {"applied_s": tick + 1, "lease_until_s": None if verdict == "stop" else tick + lease_s}
        for tick, (gate, stage, verdict) in enumerate(calls)
    ]
    return pl.DataFrame(rows, GATES)


@settings(max_examples=30)
@given(st.lists(CALL, max_size=30), st.sampled_from([0.5, 2, 4]))
def test_merging_changes_no_span(calls, lease_s):
    merged = merged_calls((whole := table(calls, lease_s)).lazy())
    assert _verdicts(merged, 40) == _verdicts(whole, 40)
    assert merged["count"].sum() == len(calls)


def test_an_unbroken_allowance_is_one_row():
    merged = merged_calls(table([("a", "control", "allow")] * 9, 3).lazy())
    assert merged.select("applied_s", "lease_until_s", "count").rows() == [(1, 11, 9)]
