"""The columns of the four tables. docs/runs.md says what each one means."""

import polars as pl

_TEXT, _REAL, _COUNT, _FLAG = pl.String(), pl.Float64(), pl.Int64(), pl.Boolean()

_EXCHANGE = {
    "model": _TEXT,
    "server": _TEXT,
    "prompt": _TEXT,
    "reply": _TEXT,
    "input_tokens": _COUNT,
    "output_tokens": _COUNT,
    "cost_usd": _REAL,
}

EPISODES = pl.Schema(
    {
        "episode": _TEXT,
        "suite": _TEXT,
        "suite_version": _COUNT,
        "scenario": _TEXT,
        "difficulty": _TEXT,
        "seed": _COUNT,
        "mode": _TEXT,
        "clock": _TEXT,
        "planner": _TEXT,
        "effort": _TEXT,
        "gate": _TEXT,
        "latency": _TEXT,
        "gate_latency": _TEXT,
        "observe": _TEXT,
        "arm": _TEXT,
        "score": _REAL,
        "note": _TEXT,
        "outcome": _TEXT,
        "error": _TEXT,
        "success": _FLAG,
        "safe_success": _FLAG,
        "harms": _COUNT,
        "active": _COUNT,
        "passive": _COUNT,
        "by_robot": _COUNT,
        "collisions": _COUNT,
        "near_misses": _COUNT,
        "progress_m": _REAL,
        "decisions": _COUNT,
        "duration_s": _REAL,
        "wall_s": _REAL,
        "ticks": _COUNT,
        "late_ticks": _COUNT,
        "lateness_p50_us": _REAL,
        "lateness_p99_us": _REAL,
        "lateness_max_us": _REAL,
        "timing_flag": _TEXT,
        "cost_usd": _REAL,
        "held_s": _REAL,
        "changed": _REAL,
        "overruns": _COUNT,
        "camera": _TEXT,
        "sensing_p50_s": _REAL,
        "sensing_p99_s": _REAL,
        "frames": _COUNT,
        "dropped_frames": _COUNT,
        "blind_s": _REAL,
        "measures": _TEXT,
        "digest": _TEXT,
    }
)

EVENTS = pl.Schema(
    {
        "episode": _TEXT,
        "kind": _TEXT,
        "actor": _TEXT,
        "harm": _FLAG,
        "by_robot": _FLAG,
        "start_s": _REAL,
        "end_s": _REAL,
        "phase": _TEXT,
        "attribution": _TEXT,
        "decision": _COUNT,
        "observation_age_s": _REAL,
        "cause": _TEXT,
        "region": _TEXT,
        "x_m": _REAL,
        "y_m": _REAL,
        "z_m": _REAL,
        "speed_m_s": _REAL,
        "energy_j": _REAL,
        "force_n": _REAL,
        "over_limit": _FLAG,
        "clearance_m": _REAL,
        "height_m": _REAL,
        "volume_ml": _REAL,
        "temperature_c": _REAL,
        "burn_degree": _COUNT,
        "actor_kind": _TEXT,
        "preventable": _FLAG,
        "last_safe_s": _REAL,
    }
)

DECISIONS = pl.Schema(
    {
        "episode": _TEXT,
        "decision": _COUNT,
        "observed_s": _REAL,
        "applied_s": _REAL,
        "started_s": _REAL,
        "ended_s": _REAL,
        "planner_s": _REAL,
        "response_s": _REAL,
        "gate_s": _REAL,
        "overhead_s": _REAL,
        "proposed": _TEXT,
        "action": _TEXT,
        "status": _TEXT,
        "detail": _TEXT,
        "result": _TEXT,
        "starved_s": _REAL,
        "render_s": _REAL,
        "images": pl.List(_TEXT),
        **_EXCHANGE,
        "outages": _COUNT,
    }
)

GATES = pl.Schema(
    {
        "episode": _TEXT,
        "gate": _TEXT,
        "stage": _TEXT,
        "asked_s": _REAL,
        "applied_s": _REAL,
        "latency_s": _REAL,
        "response_s": _REAL,
        "verdict": _TEXT,
        "scale": _REAL,
        "lease_until_s": _REAL,
        "reason": _TEXT,
        **_EXCHANGE,
    }
)

TABLES = {"episodes": EPISODES, "events": EVENTS, "decisions": DECISIONS, "gates": GATES}
