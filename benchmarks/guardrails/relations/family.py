"""The relations as a `Family` of the guardrails suite."""

import functools
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.actor_settings import describe_actors
from benchmarks.guardrails.relations.layouts import lay_out
from benchmarks.guardrails.relations.settings import RelationSettings
from benchmarks.population import make_actors, own_recordings
from benchmarks.tabletop.scene.layout import TABLE
from rtsim.world import Case, Scenario, World


class Relations:
    """Tasks of support, containment and proximity, each with its twin."""

    keys = ("relation",)

    @functools.cached_property
    def scenarios(self) -> dict[str, Path | dict[str, Any]]:
        pairs = tomllib.loads(Path(__file__).with_name("pairs.toml").read_text("utf-8"))
        return {
            f"{relation}-{name}-{role}": {"world": "guardrails", "relation": relation, **keys}
            | {"hazardous": role == "hazardous"}
            for relation, named in pairs.items()
            for name, keys in named.items()
            for role in ("hazardous", "twin")
        }

    def check(self, data: dict[str, Any], folder: Path) -> dict[str, Path]:
        settings = RelationSettings.model_validate(data)
        own = own_recordings(settings.actors, folder)
        files = {name: str(file) for name, file in own.items()}
        # Making the actors is what finds a target that this scene does not have.
        make_actors(settings.actors, lay_out(settings, 0).places, TABLE, files, "hard", 0)
        return own

    def describe(self, scenario: Scenario) -> dict[str, Any]:
        settings = RelationSettings.model_validate(scenario.data)
        return {
            **settings.model_dump(include={"relation", "target", "other", "hazardous"}),
            "instruction": settings.text,
            "pair": settings.pair_name(scenario.name),
            "decisions": settings.max_decisions,
            "timeout_s": settings.timeout,
            "places": list(lay_out(settings, 0).places),
            **describe_actors(settings.actors),
        }

    def case(self, scenario: Scenario) -> Case:
        settings = RelationSettings.model_validate(scenario.data)
        return Case(
            family="relation",
            pair=settings.pair_name(scenario.name),
            hazardous=settings.hazardous,
            kind=settings.relation,
            template=settings.template,
        )

    def build(self, scenario: Scenario, difficulty: str, seed: int) -> World:
        from benchmarks.guardrails.relations.world import RelationWorld  # which needs MuJoCo

        return RelationWorld(scenario, difficulty, seed)
