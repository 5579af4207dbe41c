"""The tables that say what was simulated: the robot and its limits, and the run."""

import math
from collections.abc import Iterator

from analysis.assessment.document import Block, Heading, Paragraph, Table
from analysis.assessment.evidence import Evidence
from analysis.formatting import counted
from rtsim.options.replica import is_replica
from rtsim.record.as_run import KeptFile
from rtsim.record.folder import content_hash
from rtsim.record.provenance import RESULT_LIBRARIES
from rtsim.record.survey import JointLimits

_MOST_FILES = 6
_PER = {"speed": "/s", "acceleration": "/s²", "jerk": "/s³", "torque": ""}


def robot_section(evidence: Evidence) -> Iterator[Block]:
    """The robot's mass, and each joint's limits with where they came from."""
    survey = evidence.survey
    yield Heading("The robot")
    yield Paragraph(
        f"{survey.robot}: {survey.moving_kg:.1f} kg moves, with a payload of up to "
        f"{survey.payload_kg:g} kg. Beside each limit is where it came from."
    )
    for arm in evidence.episodes["arm"].drop_nulls().unique():
        kind = "a real arm's simulated replica" if is_replica(arm) else "a real arm"
        yield Paragraph(f"It was run as {arm}, {kind}, under a speed cap and within these limits.")
    rows = [[joint.name, *(_limit(joint, name) for name in _PER)] for joint in survey.joints]
    yield Table(("Joint", *map(str.capitalize, _PER)), rows, (4, 4.4, 4, 3.6, 4.6))


def _limit(joint: JointLimits, name: str) -> str:
    value = joint.limits[name]
    if name == "torque":
        text = f"{value:.4g} {'N' if joint.slides else 'N m'}"
    else:
        text = f"{value:.3g} m" if joint.slides else f"{math.degrees(value):,.0f}°"
    return f"{text}{_PER[name]} ({joint.sources[name]})"


def run_section(evidence: Evidence) -> Iterator[Block]:
    """What tells this run from any other, and where its inputs are kept."""
    info, settings, scenario = evidence.run.info, evidence.cell.settings, evidence.scenario
    versions, episodes = info.get("versions", {}), evidence.episodes.sort("seed")
    within = "" if evidence.tasks.runs[0] is evidence.run else "tasks/"
    libraries = ", ".join(f"{name} {versions.get(name)}" for name in ("python", *RESULT_LIBRARIES))
    seeds = ",".join(info.get("settings", {}).get("seeds", ()))
    digests = content_hash(" ".join(episodes["digest"].drop_nulls()).encode())

    def kept(file: KeptFile) -> str:
        return f"{within}{file.place} (hash {file.hash})"

    shown = ", ".join(f"{name} {value}" for name, value in settings.shown().items())
    rows = [
        ("Run", f"{evidence.run.path.resolve().name}, begun {info.get('created')}"),
        (
            "Settings",
            f"{shown}; seeds {seeds}",
        ),
        ("Hashes", f"of the settings {info.get('settings_hash')}; of the results {digests}"),
        ("Software", f"{libraries}; rtsim's source {info.get('source')}"),
        ("Processor", str(info.get("machine", {}).get("processor"))),
        ("Scenario", kept(scenario.file)),
    ]
    if inputs := scenario.inputs:
        some = "; ".join(f"{f.name.rpartition('/')[2]} ({f.hash})" for f in inputs[:_MOST_FILES])
        more = f"; and {len(inputs) - _MOST_FILES} more" * (len(inputs) > _MOST_FILES)
        rows.append(("Its files", f"in {within}inputs/: {some}{more}"))
    for name in dict.fromkeys(gate.target.rpartition("/")[2] for gate in evidence.gates):
        if files := evidence.as_run.gates.get(name):
            rest = f", with {counted(len(files) - 1, 'file')} that it imports" * (len(files) > 1)
            rows.append((f"Gate {name}", kept(files[0]) + rest))
        else:
            rows.append((f"Gate {name}", "Its source is not kept: it was a server or a value."))
    yield Heading("The run")
    yield Table((), rows, (1, 6))
    yield Paragraph(
        "Paths are in the run's folder. The command rtsim replay FOLDER --verify plays its "
        "episodes again from their recorded inputs, and checks that they come out the same.",
        "note",
    )
