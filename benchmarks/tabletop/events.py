"""From the kernels' watches to `Hazard`s, with their severities in physical units."""

from typing import Any

import numpy as np

from actors.cast import Cast
from benchmarks.tabletop.layout import Layout
from benchmarks.tabletop.scene import CLAMP, SCALD, Scene
from benchmarks.tabletop.settings import HazardSettings
from rtsim.compiled import Record
from rtsim.hazards.injury import contact_force
from rtsim.hazards.proximity import CONTACT, CUT, SEPARATION
from rtsim.world import Hazard

_KINDS = {CONTACT: "contact", CUT: "cut", SEPARATION: "separation", CLAMP: "clamp", SCALD: "scald"}


class Events:
    def __init__(self, scene: Scene, cast: Cast, layout: Layout, settings: HazardSettings) -> None:
        self._scene, self._cast, self._layout, self._settings = scene, cast, layout, settings

    def take_finished(self) -> list[Hazard]:
        hazards = self.read("finished")
        for watches in (self._scene.proximity.watches, self._scene.props.drops, self._scene.spills):
            watches["finished"] = False
        return hazards

    def read(self, flag: str) -> list[Hazard]:
        """The hazards whose watches are `open`, or `finished`."""
        scene, items = self._scene, self._layout.items
        watches, drops = scene.proximity.watches, scene.props.drops
        hazards = []
        for actor, column in zip(*watches[flag].nonzero(), strict=True):
            watch, kind = watches[actor, column], _KINDS[column]
            hazards.append(
                _hazard(kind, self._cast.actors[actor].name, watch, self._on_body(kind, watch))
            )
        for prop in drops[flag].nonzero()[0]:
            severity = {"height_m": drops[prop]["amount"], "speed_m_s": drops[prop]["speed"]}
            hazards.append(_hazard("drop", items[prop].name, drops[prop], severity))
        for vessel in scene.spills[flag].nonzero()[0]:
            watch, name = scene.spills[vessel], items[scene.liquid.vessels["frame"][vessel]].name
            severity = _wetness(watch) | {"harm": watch["amount"] >= self._settings.spill_ml}
            hazards.append(_hazard("spill", name, watch, severity))
        return hazards

    def _on_body(self, kind: str, watch: Record) -> dict[str, Any]:
        name = self._cast.regions[watch["shape"]]
        if kind == "separation":
            return {"region": name, "harm": False, "clearance_m": max(watch["worst"], 0.0)}
        if kind == "scald":
            degree = 3 if watch["doses"][1] >= 1 else 2 if watch["doses"][0] >= 1 else 1
            return {"region": name, "burn_degree": degree, **_wetness(watch)}
        region, energy_j = self._settings.region(name), watch["energy"]
        force_n = contact_force(energy_j, region.spring_n_per_mm)
        severity = {"region": name, "speed_m_s": watch["speed"], "energy_j": energy_j}
        if kind == "clamp":
            force_n = max(force_n, watch["amount"])
            over = None if region.force_n is None else force_n > region.force_n
        else:
            # The limits are for blunt surfaces, so they say nothing about a blade.
            over = None if region.energy_j is None or kind == "cut" else energy_j > region.energy_j
        return severity | {"force_n": force_n, "over_limit": over}


def _wetness(watch: Record) -> dict[str, Any]:
    return {"volume_ml": watch["amount"], "temperature_c": watch["temperature"]}


def _hazard(kind: str, actor: str, watch: Record, severity: dict[str, Any]) -> Hazard:
    plain: dict[str, Any] = {
        k: v.item() if isinstance(v, np.generic) else v for k, v in severity.items()
    }
    return Hazard(
        kind=kind,
        actor=actor,
        start_s=float(watch["start_s"]),
        end_s=float(watch["end_s"]),
        by_robot=bool(watch["by_robot"]),
        position=tuple(watch["position"].tolist()),
        **plain,
    )
