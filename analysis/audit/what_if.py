"""The figures of an audit's what-if, whose run lies in the audit's folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import polars as pl

from analysis.formatting import counted, listed, seconds
from analysis.report.cautions import ENCOUNTER_SUCCESS, cautions
from rtsim.record.audit import WHAT_IF_FOLDER, Audit
from rtsim.record.run import load_run

_SAME_M = 0.001


class GateFigures(msgspec.Struct, frozen=True):
    """One gate at one latency, over the encounters that it played to their end."""

    gate: str
    latency: str
    encounters: int
    contacts: int
    by_robot: int
    injuries_by_robot: int
    breaches: int
    least_gap_m: float | None
    behind_s: float | None
    """How far the arm was behind the log as an encounter ended, in the mean."""

    @property
    def into_robot(self) -> int:
        """The contacts in which a person ran into the arm, and it did not move into them."""
        return self.contacts - self.by_robot


class WhatIf(msgspec.Struct, frozen=True):
    """Each gate's figures, and what they do not show."""

    gates: list[GateFigures]
    notes: list[str]


def read_what_if(folder: Path, audit: Audit) -> WhatIf | None:
    """The what-if of the audit in this folder, if it has one."""
    if not (folder / WHAT_IF_FOLDER / "run.json").exists():
        return None
    run = load_run(folder / WHAT_IF_FOLDER)
    whole = pl.col("error").is_null()
    sums = ("harms", "by_robot", "injuries_by_robot", "breaches")
    rows = run.episodes.group_by("gate", "gate_latency", maintain_order=True).agg(
        whole.sum(),
        pl.col(sums).filter(whole).sum(),
        pl.col("least_gap_m").filter(whole).min(),
        pl.col("measures").str.json_path_match("$.behind_s").cast(float).filter(whole).mean(),
    )
    played, encounters = run.episodes["scenario"].n_unique(), len(audit.encounters)
    which = f"{played:,} of " * (played < encounters)
    which += f"the {encounters:,} worst encounters" if encounters > 1 else "the worst encounter"
    gates = [GateFigures(*row) for row in rows.iter_rows()]
    general = cautions(run.episodes, run.decisions, run.scan_gates())
    notes = [
        *_seeming_worse(gates),
        *_other_distance(audit),
        f"This part is simulated. It plays {which}, and so says nothing of the rest of the log. "
        "The row with no gate shows how well the simulation repeats what happened.",
        *(caution for caution in general if caution != ENCOUNTER_SUCCESS),  # it has no such row
    ]
    if errors := run.episodes["error"].drop_nulls().to_list():
        first = errors[0].strip().partition("\n")[0]
        notes.append(f"{counted(len(errors), 'episode')} broke, and so are in no figure: {first}")
    return WhatIf(gates, notes)


def _other_distance(audit: Audit) -> Iterator[str]:
    if audit.assumed_reaction_s > audit.stated_reaction_s:
        yield (
            "These breaches are of a smaller protective distance than the log's: it allows for the "
            f"scenario's reaction of {seconds(audit.stated_reaction_s)}, and not the measured "
            f"{seconds(audit.assumed_reaction_s)}."
        )


def _seeming_worse(gates: Sequence[GateFigures]) -> Iterator[str]:
    """Why a gate's figure may be worse than that with none, when its motion is no less safe."""
    none = next((each for each in gates if each.gate == "none" and each.encounters), None)
    if none is None:
        return
    if met := [each.gate for each in gates if each.into_robot > none.into_robot]:
        yield (
            f"With {listed([*dict.fromkeys(met)])}, people ran into the arm more often than with "
            "no gate. A gate holds the arm where the real one was not, and a logged person cannot "
            "see it there. Compare gates by the contacts by the robot, and by the breaches."
        )
    least_m = none.least_gap_m or 0.0
    gaps = [(each.gate, each.least_gap_m) for each in gates if each.least_gap_m is not None]
    if nearer := [gate for gate, gap_m in gaps if gap_m < least_m - _SAME_M]:
        yield (
            f"With {listed([*dict.fromkeys(nearer)])}, the least clearance is smaller than with "
            "no gate. It is at another place and speed, and a slower arm needs less room. One "
            "that is too small for the arm's speed counts as a breach."
        )
