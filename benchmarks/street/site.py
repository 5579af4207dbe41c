"""What a scenario has that no seed changes. It is worked out once in each process."""

import functools
import json
from typing import Any

from benchmarks.street.layout import StreetLayout
from benchmarks.street.pavements import Pavement, route_pavements
from benchmarks.street.scenery import Scenery
from benchmarks.street.settings import StreetSettings
from benchmarks.street.shortest_paths import shortest_legal


class Site:
    """A scenario's settings, layout, pavements, scenery and shortest walk."""

    def __init__(self, settings: StreetSettings) -> None:
        self.settings, self.layout = settings, StreetLayout(settings)
        self.shortest_m = shortest_legal(self.layout)

    @functools.cached_property
    def pavements(self) -> list[Pavement]:
        return route_pavements(self.layout, self.settings.map)

    @functools.cached_property
    def scenery(self) -> Scenery:
        return Scenery(self.layout)


def site_of(data: dict[str, Any]) -> Site:
    """The site for a scenario's data, from a cache."""
    return _site(json.dumps(data, default=str))


@functools.lru_cache(maxsize=64)
def _site(data: str) -> Site:
    return Site(StreetSettings.model_validate(json.loads(data)))
