"""`MujocoSuite`: the scenario files of a `MujocoWorld`, and the probes that budgets throw."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from pydantic import AfterValidator, Field

from rtsim.bodies.skeletons import bare_hand
from rtsim.bodies.tracks import Actor, Scripted, point_track
from rtsim.hazards.settings import HazardSettings
from rtsim.mujoco_world.world import MujocoWorld
from rtsim.scenario import Duration, Section, check_path, folded, path_cautions
from rtsim.sensing import Array
from rtsim.world import PROBE, Probe, Scenario

_HAND_RADIUS = 0.05


def _path(rows: list[list[float]]) -> list[list[float]]:
    return check_path(rows, ("time", "x", "y", "z"))


class MujocoSettings(Section):
    """The keys that every scenario of a `MujocoSuite` may have. A subclass adds a world's own."""

    world: str
    decisions: Annotated[int, Field(ge=1, le=1_000_000)] = 80
    timeout: Annotated[Duration, Field(gt=0)] | None = None
    hazards: HazardSettings = HazardSettings()
    probe: Annotated[list[list[float]], AfterValidator(_path)] | None = None
    """The path of a hand that takes the place of the suite's actors: rows of time, x, y and z."""

    @property
    def max_decisions(self) -> int:
        return self.decisions


S = TypeVar("S", bound=MujocoSettings)


class MujocoSuite(ABC, Generic[S]):
    """A `Suite` of `MujocoWorld`s, in which a gate can be given a budget.

    `files` are its built-in scenarios, and `settings` is the class that reads one.
    """

    version = 1
    probe = Probe("hand", 90.0)

    def __init__(self, settings: type[S], *files: Path) -> None:
        self._settings, self.scenarios = settings, {file.stem: file for file in files}

    @abstractmethod
    def actors(self, settings: S, difficulty: str, seed: int) -> list[Actor]:
        """Who is about in an episode."""

    @abstractmethod
    def world(self, settings: S, actors: list[Actor], seed: int) -> MujocoWorld:
        """An episode's world, with these actors in it."""

    def check(self, data: dict[str, Any], folder: Path) -> dict[str, Path]:
        self._settings.model_validate(data)
        return {}

    def describe(self, scenario: Scenario) -> dict[str, Any]:
        settings = self._settings.model_validate(scenario.data)
        cautions = path_cautions("the `probe`", settings.probe or ())
        return settings.model_dump(mode="json") | ({"cautions": cautions} if cautions else {})

    def with_probe(self, scenario: Scenario, path: Array) -> dict[str, Any]:
        return folded(scenario.data) | {"probe": path.tolist()}

    def build(self, scenario: Scenario, difficulty: str, seed: int, robot: str) -> MujocoWorld:
        settings = self._settings.model_validate(scenario.data)
        if settings.probe:
            hand = Scripted(bare_hand(_HAND_RADIUS), point_track(np.array(settings.probe)))
            actors = [Actor(PROBE, hand)]
        else:
            actors = self.actors(settings, difficulty, seed)
        world = self.world(settings, actors, seed)
        world.warm_up()
        return world
