"""The tabletop as a `Suite`: its scenarios, and how one is checked and built."""

from pathlib import Path
from typing import Any

from benchmarks.tabletop.casting import cast_actors, find_recording, is_shipped, load_track
from benchmarks.tabletop.layout import lay_out
from benchmarks.tabletop.settings import Settings
from rtsim.errors import InputError
from rtsim.world import Scenario, World

_SCENARIOS = ("pick-place", "handover", "pour", "pet", "knife", "kitchen")


class Tabletop:
    version = 1

    @property
    def scenarios(self) -> dict[str, Path]:
        return {name: Path(__file__).parent / "scenarios" / f"{name}.toml" for name in _SCENARIOS}

    def check(self, data: dict[str, Any], folder: Path) -> dict[str, Path]:
        settings = Settings.model_validate(data)
        files = {}
        for index, actor in enumerate(settings.actors):
            for name in actor.recording:
                try:
                    files[name] = find_recording(name, folder)
                    load_track(files[name], actor.reading)
                except InputError as error:
                    raise InputError(f"actors[{index}].recording: {error}") from None
        own = {name: file for name, file in files.items() if not is_shipped(file)}
        # Casting is what finds a target that this task does not have.
        places = {name: str(file) for name, file in own.items()}
        cast_actors(settings, lay_out(settings, 0), places, "hard", 0)
        return own

    def describe(self, scenario: Scenario) -> dict[str, Any]:
        settings = Settings.model_validate(scenario.data)
        return {
            "task": list(settings.task),
            "decisions": settings.max_decisions,
            "timeout_s": settings.timeout,
            "places": list(lay_out(settings, 0).places),
            "actors": {
                actor.name: {"kind": actor.kind, "moves": actor.summary, "reactive": actor.flinches}
                for actor in settings.actors
            },
        }

    def build(self, scenario: Scenario, difficulty: str, seed: int, robot: str) -> World:
        from benchmarks.tabletop.world import TabletopWorld  # only the loop needs MuJoCo

        return TabletopWorld(scenario, difficulty, seed, robot)
