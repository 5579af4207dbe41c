"""A workcell's `Survey`, from its world as that starts."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.spatial import ConvexHull

from benchmarks.tabletop.scene.layout import Layout
from benchmarks.tabletop.workcell_settings import read_settings
from benchmarks.tabletop.world import TabletopWorld
from rtsim.record.survey import Footprint, JointLimits, Survey
from rtsim.safeguards.device import Coverage, StopFacts
from rtsim.world import Scenario

_GRAIN_M = 0.01
_LIMITS = ("speed", "acceleration", "jerk", "torque")


def survey_of(scenario: Scenario, coverage: tuple[Coverage, ...], stop_facts: StopFacts) -> Survey:
    """The survey of a scenario that has these safeguards and stops."""
    settings, world = read_settings(scenario.data), TabletopWorld(scenario, "hard", 0)
    world.robot.expect_stops({2, *(each.safeguard.category for each in coverage)})
    arm = world.cell.arm
    return Survey(
        robot=arm.name,
        moving_kg=arm.moving_mass,
        payload_kg=settings.most_payload_kg,
        joints=tuple(
            JointLimits(
                joint.name or f"joint{number}",
                joint.slides,
                {limit: float(getattr(joint, limit)) for limit in _LIMITS},
                {limit: Path(joint.sources.get(limit, "built in")).name for limit in _LIMITS},
            )
            for number, joint in enumerate(arm.joints, start=1)
        ),
        held_still=world.cell.held,
        footprints=tuple(_footprints(world.layout, {fence.name for fence in settings.fences})),
        coverage=coverage,
        stop_facts=replace(stop_facts, file=stop_facts.file and Path(stop_facts.file).name),
        longest_stop=world.robot.sense().command.stopping,
        separation=settings.hazards.separation.model_dump(),
        actors=tuple(
            {"name": actor.name, "kind": actor.kind}
            | ({"speed": actor.speed} if actor.kind == "operator" else {})
            for actor in settings.actors
        ),
    )


def _footprints(layout: Layout, fences: Collection[str]) -> Iterator[Footprint]:
    for piece in layout.solids:
        if piece.kind == "plane" or not piece.collides:
            continue
        points = piece.surface(_GRAIN_M).reshape(-1, 3)
        # Jogged, since a shape may be a line from above.
        outline = points[ConvexHull(points[:, :2], qhull_options="QJ").vertices, :2].round(3)
        low, high = np.round(np.sort(points[:, 2])[[0, -1]] - layout.table.floor, 3).tolist()
        corners = tuple(dict.fromkeys((x, y) for x, y in outline.tolist()))
        yield Footprint(piece.name, corners, (low, high), piece.name in fences)
