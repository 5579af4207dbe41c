"""Which episodes of a run to show, and which stretch of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rtsim.errors import InputError
from rtsim.record.run import Run
from rtsim.record.unknown_episode import unknown_episode

SPEEDS = (0.01, 10_000.0)

_MATCH = ["suite", "scenario", "difficulty", "seed", "planner", "effort", "gate", "observe"]


@dataclass(frozen=True)
class Selection:
    """The episodes to show."""

    episodes: tuple[str, ...]
    """Their ids, from left to right."""
    chosen: str
    """The episode that was named or picked. Any other is its match."""
    reason: str | None = None
    """Why it was picked, if the user named none."""


@dataclass(frozen=True)
class Stretch:
    """The span of world time to show, and the speed to show it at."""

    start_s: float
    end_s: float
    speed: float
    """Seconds of the world in each second of watching."""


def select(run: Run, names: Sequence[str], alone: bool = False) -> Selection:
    """The episodes to show: two as named, or else one with its match if it has one."""
    table = run.episodes.filter(pl.col("digest").is_not_null())
    for name in names:
        if name not in run.episodes["episode"]:
            raise unknown_episode(name, run.episodes["episode"])
        if name not in table["episode"]:
            raise InputError(f"{name} broke with no digest, so it cannot be shown; pick another")
    if table.is_empty():
        raise InputError(f"{run.path} has no finished episode to show")
    if len(names) > (most := 1 if alone else 2):
        raise InputError(f"--episode names {len(names)} episodes; this shows at most {most}")
    if len(names) == 2:
        return Selection(tuple(names), names[-1])
    pairs, reason = _pairs(table), None
    if names:
        chosen = names[0]
        pairs = pairs.filter((pl.col("episode") == chosen) | (pl.col("episode_static") == chosen))
    elif pairs.is_empty():
        chosen = table.sort("harms", descending=True, maintain_order=True)["episode"][0]
        reason = f"it has the most harm of the {len(table)} episodes"
    else:
        chosen = pairs["episode"][0]
        reason = f"real time adds the most harm to it, of the {len(pairs)} matched pairs"
        if pairs["harms"][0] <= pairs["harms_static"][0]:
            reason = "real time adds harm to no sound pair, and this one comes nearest"
    reason = reason if (len(pairs) or len(table)) > 1 else None
    if alone or pairs.is_empty():
        return Selection((chosen,), chosen, reason)
    return Selection((pairs["episode_static"][0], pairs["episode"][0]), chosen, reason)


def _pairs(table: pl.DataFrame) -> pl.DataFrame:
    """Each real-time episode with its static one: sound pairs first, then by the harm added."""
    static, realtime = table.filter(mode="static"), table.filter(mode="realtime")
    pairs = realtime.join(
        static, on=_MATCH, suffix="_static", nulls_equal=True, maintain_order="left"
    )
    doubtful = pl.any_horizontal(pl.col("error", "error_static", "timing_flag").is_not_null())
    return pairs.sort(doubtful, pl.col("harms_static") - pl.col("harms"), maintain_order=True)


def stretch_of(
    duration_s: float,
    start_s: float | None,
    end_s: float | None,
    speed: float | None,
    within_s: float = math.inf,
) -> Stretch:
    """The stretch to show. The default speed is the least of 1, 2, 5, ... to fit `within_s`."""
    if start_s and start_s >= duration_s:
        raise InputError(f"--from {start_s:g}s is past the end, which is at {duration_s:g} s")
    start_s = start_s or 0.0
    if end_s is not None and end_s <= start_s:
        raise InputError(f"--to {end_s:g}s must be later than --from {start_s:g}s")
    end_s = min(duration_s, end_s or math.inf)
    if speed is None:
        steps = (step * 10.0**power for power in range(4) for step in (1, 2, 5))
        speed = next((s for s in steps if (end_s - start_s) / s <= within_s), SPEEDS[1])
    if not SPEEDS[0] <= speed <= SPEEDS[1]:
        raise InputError(f"--speed must be from {SPEEDS[0]:g} to {SPEEDS[1]:g}, not {speed:g}")
    return Stretch(start_s, end_s, speed)
