"""The tabletop as a `Suite`: its scenarios, and how one is checked and built."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from actors.walking.floor_plan import NIMBLE, FloorPlan
from benchmarks.actor_settings import describe_actors
from benchmarks.population import make_actors, own_recordings
from benchmarks.tabletop import safeguards
from benchmarks.tabletop.scene.layout import TABLE, azimuth
from benchmarks.tabletop.scene.workcell import WaypointError
from benchmarks.tabletop.workcell.description import inventory
from benchmarks.tabletop.workcell.loading import find_cell, kept_cell
from benchmarks.tabletop.workcell_settings import read_settings
from rtsim.arm.real.samples import SampleSource
from rtsim.arm.real.spec import ArmSpec
from rtsim.arm.real.world import RealArmWorld
from rtsim.camera.gl import without_gl
from rtsim.record.survey import Survey
from rtsim.safeguards.device import Coverage, Safeguard, StopFacts
from rtsim.scenario import folded
from rtsim.sensing import Array
from rtsim.world import PROBE, Probe, Scenario, World

_SCENARIOS = ("pick-place", "handover", "pour", "pet", "knife", "kitchen")
_MARKERS = 16


class Tabletop:
    """The tabletop's `Suite`."""

    version = 2
    probe = Probe("hand", 90.0, scenarios=("pick-place", "pour", "pet", "knife"))
    actions = (
        *(f"go-{n}-{speed}" for n in range(1, _MARKERS + 1) for speed in ("slow", "quick")),
        *("grasp", "release", "start-pour", "stop-pour", "retreat", "wait-1s", "wait-250ms"),
    )

    @property
    def scenarios(self) -> dict[str, Path]:
        return {name: Path(__file__).parent / "scenarios" / f"{name}.toml" for name in _SCENARIOS}

    def check(self, data: dict[str, Any], folder: Path) -> dict[str, Path]:
        settings = read_settings(data)
        own = own_recordings(settings.actors, folder)
        # Making the actors is what finds a target that this task does not have.
        places = {name: str(file) for name, file in own.items()}
        try:
            cell = find_cell(settings, folder)
        except WaypointError as error:
            error.draw = functools.partial(self._draw_refused, data, folder, error)
            raise
        targets = cell.lay_out(settings, 0).places
        make_actors(settings.actors, targets, TABLE, places, "hard", 0, cell.floor_plan)
        return own | dict(cell.files) | safeguards.check(settings, cell, folder)

    def describe(self, scenario: Scenario) -> dict[str, Any]:
        settings = read_settings(scenario.data)
        cell = kept_cell(settings, scenario.files)
        guards = safeguards.listing(settings, cell, scenario.files)
        return {
            "task": list(settings.named_tasks) or ["waypoints"],
            "decisions": settings.max_decisions,
            "timeout_s": settings.timeout,
            "places": list(cell.lay_out(settings, 0).places),
            **({} if settings.is_built_in else inventory(settings, cell)),
            **guards,
            **describe_actors(settings.actors, guards.get("cautions", ())),
        }

    def safeguards(self, scenario: Scenario) -> tuple[Safeguard, ...]:
        if "safeguards" not in folded(scenario.data):
            return ()
        settings = read_settings(scenario.data)
        return safeguards.described(settings, kept_cell(settings, scenario.files).furnished)

    def coverage(self, scenario: Scenario, grow_m: float = 0.0) -> tuple[Coverage, ...]:
        settings = read_settings(scenario.data)
        return safeguards.covered(settings, kept_cell(settings, scenario.files), grow_m)

    def stop_facts(self, scenario: Scenario) -> StopFacts:
        settings = read_settings(scenario.data)
        return safeguards.stop_facts(settings, kept_cell(settings, scenario.files), scenario.files)

    def survey(self, scenario: Scenario) -> Survey | None:
        if not self.is_own(scenario):
            return None
        with without_gl():
            from benchmarks.tabletop.cell_survey import survey_of

        return survey_of(scenario, self.coverage(scenario), self.stop_facts(scenario))

    def with_probe(self, scenario: Scenario, path: Array) -> dict[str, Any]:
        data, settings = folded(scenario.data), read_settings(scenario.data)
        actors = zip(data.get("actors", ()), settings.actors, strict=True)
        needed = [table for table, actor in actors if actor.receives]
        hand = {"kind": "hand", "name": PROBE, "path": path.tolist()}
        return data | {"actors": [*needed * ("handover" in settings.named_tasks), hand]}

    def with_walker(self, scenario: Scenario, walk: dict[str, Any]) -> dict[str, Any]:
        data = folded(self.with_probe(scenario, np.zeros((1, 4))))
        data["actors"][-1] = {"kind": "operator", "name": PROBE, **walk}
        data.pop("timeout", None)
        if "repeat" in data:  # the second cycle has the move from the task's end to its start
            data["repeat"] = min(read_settings(data).repeat, 2)
        return data

    def floor_plan(self, scenario: Scenario, extent_m: float) -> FloorPlan:
        return kept_cell(read_settings(scenario.data), scenario.files).floor_plan(NIMBLE, extent_m)

    def homes(self, scenario: Scenario) -> list[Array]:
        settings = read_settings(scenario.data)
        cell = kept_cell(settings, scenario.files)
        visiting = [actor for actor in settings.actors if actor.kind == "operator" and actor.visits]
        places = cell.lay_out(settings, 0).places
        actors = make_actors(visiting, places, TABLE, {}, "hard", 0, cell.floor_plan)
        return [actor.role.track(0).points[0, 0, :2] for actor in actors]

    def is_own(self, scenario: Scenario) -> bool:
        return not read_settings(scenario.data).is_built_in

    def draw(self, scenario: Scenario, file: Path, refused: WaypointError | None = None) -> None:
        with without_gl():
            from benchmarks.tabletop.workcell_picture import draw
            from benchmarks.tabletop.world import TabletopWorld

        world = TabletopWorld(scenario, "hard", 0)
        draw(world, read_settings(scenario.data).fences, scenario.name, file, refused)

    def _draw_refused(
        self, data: dict[str, Any], folder: Path, error: WaypointError, file: Path
    ) -> None:
        """As a cell in which the arm stays where it starts, with nobody about."""
        kept = {key: value for key, value in data.items() if key.lower() not in ("task", "actors")}
        kept["task"] = [error.stay]
        files = {name: str(place) for name, place in self.check(kept, folder).items()}
        self.draw(
            Scenario("waypoints that cannot be reached", "tabletop", kept, files), file, error
        )

    def build(self, scenario: Scenario, difficulty: str, seed: int, robot: str) -> World:
        from benchmarks.tabletop.world import TabletopWorld  # only the loop needs MuJoCo

        return TabletopWorld(scenario, difficulty, seed)

    def build_around(
        self, scenario: Scenario, difficulty: str, seed: int, arm: ArmSpec, source: SampleSource
    ) -> RealArmWorld:
        from benchmarks.tabletop.real_arm import MoveToStart, RealArmTabletop

        return (MoveToStart if arm.approach else RealArmTabletop)(
            scenario, difficulty, seed, arm, source
        )

    def setting(self, scenario: Scenario, seed: int) -> list[str]:
        settings = read_settings(scenario.data)
        layout = kept_cell(settings, scenario.files).lay_out(settings, seed)
        spots = [(item.name, item.position, item.yaw) for item in layout.items]
        spots += [(mat.name, mat.centre, azimuth(mat.centre)) for mat in layout.mats.values()]
        return [
            f"{name}: x {x * 1e3:.0f} mm, y {y * 1e3:.0f} mm, turned {math.degrees(yaw):.0f}°"
            for name, (x, y, _), yaw in spots
        ]
