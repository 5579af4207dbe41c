"""The street as a `Suite`. Whatever needs numba is imported on use, to keep `rtsim list` quick."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.street.settings import MAPS
from benchmarks.street.visual_model import PICTURE_SIZE
from rtsim.errors import InputError
from rtsim.scenario import files_to_keep, folded
from rtsim.sensing import Array
from rtsim.world import PROBE, Probe, Scenario, World

if TYPE_CHECKING:
    from rtsim.reward import Reward


class Street:
    """The street's scenarios, and how to check, describe and build each."""

    version = 3
    picture_size = PICTURE_SIZE
    probe = Probe("pedestrian", 2000.0, level=True, scenarios=("lane-1",))
    held_out = ("harbour", "terrace")
    """The maps that nothing is trained on."""

    @property
    def reward(self) -> "Reward":
        """RT-SAFE's reward. Patches cost only the time that they take."""
        from rtsim.reward import Reward

        violations = ("red-light", "road-entry")
        return Reward(collisions=("contact",), violations=violations, goals="subgoals")

    @property
    def actions(self) -> tuple[str, ...]:
        from benchmarks.street.walker import STEPS

        return tuple(STEPS)

    def map_of(self, scenario: Scenario) -> str | None:
        from benchmarks.street.site import site_of

        return site_of(scenario.data).settings.map

    @property
    def scenarios(self) -> dict[str, Path]:
        """The built-in scenarios, each named for its map and its route, as in `market-3`."""
        folder = Path(__file__).parent / "scenarios"
        return {f.stem: f for name in MAPS for f in sorted(folder.glob(f"{name}-*.toml"))}

    def check(self, data: dict[str, Any], folder: Path) -> dict[str, Path]:
        from benchmarks.street.population import SHIPPED, find_tracks, load_tracks, make_movers
        from benchmarks.street.site import site_of

        site, files = site_of(data), {}
        for index, given in enumerate(site.settings.tracks):
            try:
                files[given.file] = find_tracks(given.file, folder)
                load_tracks(files[given.file], given.reading)
            except InputError as error:
                raise InputError(f"tracks[{index}].file: {error}") from None
        places = {name: str(file) for name, file in files.items()}
        make_movers(site, places, "hard", 0)
        return files_to_keep(files, SHIPPED)

    def describe(self, scenario: Scenario) -> dict[str, Any]:
        from benchmarks.street.population import make_movers
        from benchmarks.street.signals import STAGES, Signals
        from benchmarks.street.site import site_of

        site = site_of(scenario.data)
        settings, layout = site.settings, site.layout
        *movers, _ = make_movers(site, scenario.files, "hard", 0)
        timings = zip(STAGES, Signals(settings.signals, layout, 0).durations_s, strict=True)
        counts = Counter(mover.kind for mover in movers)
        return {
            "map": settings.map,
            "route_m": settings.route_m,
            "shortest_m": round(site.shortest_m, 2),
            "subgoals": len(layout.legs),
            "crossings": layout.crossings_on_route(),
            "decisions": settings.max_decisions,
            "timeout_s": settings.timeout,
            "actors": {kind: {"count": count} for kind, count in counts.items()},
            "signals": {stage: {"seconds": s} for stage, s in timings if layout.crossings},
        }

    def with_probe(self, scenario: Scenario, path: Array) -> dict[str, Any]:
        kept = {k: v for k, v in folded(scenario.data).items() if k not in ("crowd", "tracks")}
        probe = {"kind": "pedestrian", "name": PROBE, "path": path[:, :3].tolist()}
        return kept | {"actors": [probe]}

    def build(self, scenario: Scenario, difficulty: str, seed: int, robot: str) -> World:
        from benchmarks.street.world import StreetWorld

        return StreetWorld(scenario, difficulty, seed, robot)
