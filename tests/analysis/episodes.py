"""Builds `episodes` tables for tests."""

import polars as pl

from rtsim.record.schema import EPISODES

_DEFAULTS = {
    "suite": "tabletop",
    "suite_version": 1,
    "scenario": "reach",
    "difficulty": "hard",
    "mode": "realtime",
    "clock": "wall",
    "planner": "cautious",
    "gate": "none",
    "latency": "measured",
    "gate_latency": "0",
    "outcome": "success",
    "by_robot": 0,
    "decisions": 4,
    "duration_s": 10.0,
    "ticks": 10_000,
    "late_ticks": 0,
}


def realtime(seed=0, active=0, passive=0, **columns):
    row = _DEFAULTS | {"seed": seed, "active": active, "passive": passive} | columns
    success, harms = row["outcome"] == "success", active + passive
    return {"success": success, "safe_success": success and not harms, "harms": harms} | row


def static(seed=0, active=0, **columns):
    return realtime(seed, active, mode="static", clock="virtual", latency="0", **columns)


def table(*rows):
    named = [{"episode": f"e{index}"} | row for index, row in enumerate(rows)]
    return pl.DataFrame(named, schema=EPISODES)
