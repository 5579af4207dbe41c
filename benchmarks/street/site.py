"""What a scenario has that no seed changes. It is worked out once in each process."""

import functools
import json
from typing import Any

from benchmarks.street.layout import Layout
from benchmarks.street.outline import Outline
from benchmarks.street.settings import Settings
from benchmarks.street.ways import shortest_legal


class Site:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.layout = settings, Layout(settings)
        self.shortest_m = shortest_legal(self.layout)

    @functools.cached_property
    def outline(self) -> Outline:
        return Outline(self.layout)


def site_of(data: dict[str, Any]) -> Site:
    return _site(json.dumps(data, default=str))


@functools.lru_cache(maxsize=64)
def _site(data: str) -> Site:
    return Site(Settings.model_validate(json.loads(data)))
