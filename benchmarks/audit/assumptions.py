"""What an audit took to be so, where the log does not say."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.audit.cell import AuditedCell
from rtsim.sensing import Array


def assumptions(
    cell: AuditedCell, joints: Sequence[str], reaction_s: float, added_s: float, noise: Array
) -> Iterator[str]:
    """In sentences. The protective distance allowed for `reaction_s`, and `added_s` of stopping."""
    arm = cell.arm
    apart, table = cell.settings.hazards.separation, cell.settings.stopping.file
    held = " and ".join(item.name for item in cell.loads)
    holds = f"holds {held} throughout, since the log does not say when" if held else "holds nothing"
    yield (
        f"The robot is {arm.name}, with the log's joints {', '.join(joints)}. Any gripper "
        f"is wide open and {holds}. {cell.impact_kg:.3g} kg is behind an impact."
    )
    guessed = any("assumed" in joint.sources.values() for joint in arm.joints)
    limits = "the joints' limits" + ", some of which are guesses" * guessed
    measured = " (the longest measured)" * (reaction_s > apart.reaction)
    added = f", made {added_s * 1e3:,.0f} ms longer as measured" * (added_s > 0)
    yield (
        f"The protective distance allows for a person at {apart.human_speed:g} m/s, a reaction "
        f"of {reaction_s * 1e3:,.0f} ms{measured}, "
        f"{apart.intrusion + apart.uncertainty:.3g} m of intrusion and uncertainty, and a stop "
        f"by {Path(table).name if table else limits}{added}."
    )
    fixed = "the scenario's scene" if cell.layout.fixed else "a fence (the scenario has no scene)"
    yield (
        "A contact is an overlap of the capsules around the robot and a person, and a clamp is one "
        f"against another link or {fixed}. Forces are worked out from speeds, and not measured."
    )
    if cell.safeguards:
        yield "A field is entered when a body is over it, whatever its height or a shadow."
    if (noise_m := float((noise * arm.levers).max())) >= 1e-4:
        yield (
            "A joint's motion is put down to the noise of its encoder if it shifts the arm by "
            f"less than {noise_m * 1e3:.2g} mm, in the noisiest part of the log."
        )


def unseen_harms(cell: AuditedCell) -> Iterator[str]:
    """The kinds of harm that a cell could do, and that joints and people's places do not show."""
    marks = cell.settings.objects.values()
    if any(mark.hot is not None for mark in marks):
        yield "burns"
    if any(mark.full for mark in marks):
        yield "spills"
    if cell.loads or cell.load_kg:
        yield "drops"
