"""The picture that `rtsim check` draws: the cell from four sides, with every hazard capsule.

It is flat polygons in matplotlib, so it needs no GL.
"""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.tabletop.fences import Fence
from benchmarks.tabletop.picture_solids import Solids, fixed_solids, mat_solids, moving_solids
from benchmarks.tabletop.safeguards_picture import draw_fields
from benchmarks.tabletop.scene.workcell import WaypointError, Workcell, legs
from benchmarks.tabletop.world import TabletopWorld
from rtsim.arm.kinematics import tool_pose
from rtsim.capsules import END_A, END_B, GEOMETRY, RADIUS
from rtsim.hazards.proximity import CUT
from rtsim.safeguards.coverage import coverage
from rtsim.sensing import Array

_ONE_SPOT_M = 0.04
_WATCHED_S, _LOOKS = 20.0, 400
_FARTHEST_M = 5.0
"""A view takes in no more of an actor's path than is so near to the origin."""
_PLAIN, _THING, _SHARP, _HOT, _PATH = "#0072b2", "#444444", "#cc0000", "#e69f00", "#009e73"
_KEY = {
    _PLAIN: "the robot's capsules",
    _THING: "loose things' capsules",
    _SHARP: "sharp, or out of reach",
    _HOT: "hot",
    _PATH: "the tool's path",
}
_ACTORS = "#cc79a7", "#6a3d9a", "#8c510a", "#17becf", "#7f8c00"
_OBLIQUE, _ABOVE, _FIELDS = "at an angle", "from above", "safeguards"
_VIEWS = {_OBLIQUE: (-55, 25), _ABOVE: (-90, 90), "from -y": (-90, 0), "from +x": (0, 0)}
"""Where each is seen from: an azimuth and an elevation, in degrees."""
_AXES = {_ABOVE: "xy", "from -y": "xz", "from +x": "yz"}


def scenario_figure(
    world: TabletopWorld, fences: Sequence[Fence], title: str, refused: WaypointError | None = None
) -> Figure:
    """The world as it starts. It is advanced, to see where the actors go."""
    cell, layout = world.cell, world.layout
    capsules, colours = world.scene.core.proximity.robot[:, GEOMETRY].copy(), _colours(world)
    fixed, mats, moving = fixed_solids(layout), mat_solids(layout), moving_solids(world)
    marks = refused.spots if refused else {n: s.pose[:3, 3] for n, s in enumerate(cell.waypoints)}
    bad = refused.bad if refused else set()
    paths, tracks = _tool_paths(cell, world.repeat), _tracks(world)
    worn = dict(zip(tracks, itertools.cycle(_ACTORS), strict=False))
    work = _points(capsules[:, END_A], capsules[:, END_B], paths, *marks.values())
    if not layout.fixed and layout.places and not marks:  # a built-in task has the whole table
        work = _points(work, fixed[0][0])
    fenced = _points(work, [(*corner, 0.0) for fence in fences for corner in fence.corners])
    visited = _points(*tracks.values())
    visited = visited[np.linalg.norm(visited, axis=1) < _FARTHEST_M]
    # The side views of a user's own arm stay close, so that its capsules can be checked.
    framed = dict.fromkeys(_VIEWS, work if cell.arm.bodies else _points(work, visited))
    framed |= {_OBLIQUE: work, _ABOVE: _points(fenced, visited)}
    fields = [coverage(detector) for detector in world.safeguards]
    figure = Figure(figsize=(21 if fields else 14, 11), layout="constrained")
    first, second, third, fourth = _VIEWS
    beside = [_FIELDS] if fields else []
    panels = figure.subplot_mosaic([[first, second, *beside], [third, fourth, *beside]])
    for name, axes in panels.items():
        view = _view(*_VIEWS[_ABOVE if name == _FIELDS else name])
        _fill(axes, view, fixed, 0.3)
        _fill(axes, view, [*mats, *moving], 1.0)
        outlines = [_outline(row, view) for row in capsules]
        widths = [0.5 if colour == _THING else 0.9 for colour in colours]
        axes.add_collection(PolyCollection(outlines, fc="none", ec=colours, lw=widths, zorder=3))
        for actor, own in tracks.items():
            axes.add_collection(LineCollection(list(own @ view[:2].T), color=worn[actor], lw=1.2))
        for path in paths:
            axes.plot(*(path @ view[:2].T).T, color=_PATH, lw=1.5, zorder=4)
        if name == _FIELDS:
            draw_fields(axes, fields, fenced[:, :2])
            continue
        for colour, some in ((_PATH, marks.keys() - bad), (_SHARP, marks.keys() & bad)):
            _number(axes, {str(n + 1): view[:2] @ marks[n] for n in sorted(some)}, colour)
        _frame(axes, name, framed[name] @ view[:2].T)
    named = {item.name: item.position for item in layout.items}
    _name(panels[_ABOVE], named | {name: mat.centre for name, mat in layout.mats.items()})
    drawn = {*colours, *[_PATH] * bool(marks), *[_SHARP] * bool(bad)}
    key = [(colour, label) for colour, label in _KEY.items() if colour in drawn]
    _legend(figure, key + [(colour, f"path of {actor}") for actor, colour in worn.items()])
    watched = f", with the actors' first {_WATCHED_S:g} s" * bool(tracks)
    figure.suptitle(f"{title}: the start of seed 0{watched}", parse_math=False)
    return figure


def draw(
    world: TabletopWorld,
    fences: Sequence[Fence],
    title: str,
    file: Path,
    refused: WaypointError | None,
) -> None:
    """Write `scenario_figure` as a PNG file."""
    scenario_figure(world, fences, title, refused).savefig(file, format="png", dpi=110)


def _colours(world: TabletopWorld) -> list[str]:
    """Of each capsule. The arm's come first, and then those of the loose things."""
    hot, own = world.scene.hot[:, 0].tolist(), len(world.cell.arm.capsules)
    return [
        _SHARP if channel == CUT else _HOT if row in hot else _PLAIN if row < own else _THING
        for row, channel in enumerate(world.scene.core.proximity.robot_parts["channel"])
    ]


def _points(*arrays: Any) -> Array:
    return np.concatenate([np.empty((0, 3)), *(np.reshape(each, (-1, 3)) for each in arrays)])


def _tool_paths(cell: Workcell, repeat: int) -> Array:
    """Arms x points x 3, as far as the end of a second cycle."""
    moves = legs(cell.arm, np.array(cell.start), cell.waypoints, min(repeat, 2))
    poses = [q for leg in moves for q in np.linspace(leg.before, leg.target, 20)]
    arms = range(len(cell.arm.arms))
    points = [[tool_pose(cell.arm, q, arm)[:3, 3] for q in poses] for arm in arms]
    return np.reshape(points, (len(arms), len(poses), 3))


def _tracks(world: TabletopWorld) -> dict[str, Array]:
    """For each actor, those of its hands, or a pet's own: tracks x times x 3."""
    names, parts = world.surroundings().actors.names, world.surroundings().actors.parts
    watched, looks, ticks = [n for n, part in enumerate(parts) if part in ("hand", "pet")], [], 0
    for look in range(_LOOKS + 1 if watched else 0):
        while (left := round(look * _WATCHED_S * world.tick_hz / _LOOKS) - ticks) > 0:
            ticks += world.advance(left)
        looks.append(world.surroundings().actors.a[watched])
    tracks = np.reshape(looks, (len(looks), len(watched), 3)).swapaxes(0, 1)
    owners = [names[n] for n in watched]
    return {name: tracks[[owner == name for owner in owners]] for name in dict.fromkeys(owners)}


def _view(azimuth_deg: float, elevation_deg: float) -> Array:
    """Rows of right, up, and towards the eye."""
    a, e = math.radians(azimuth_deg), math.radians(elevation_deg)
    right = np.array([-math.sin(a), math.cos(a), 0.0])
    out = np.array([math.cos(a) * math.cos(e), math.sin(a) * math.cos(e), math.sin(e)])
    return np.array([right, np.cross(out, right), out])


def _fill(axes: Any, view: Array, solids: Solids, opacity: float) -> None:
    """The faces that are turned to the eye, from the farthest to the nearest."""
    if not solids:
        return
    triangles = np.concatenate([faces for faces, _ in solids]) @ view.T
    colours = np.concatenate([np.tile(colour[:3], (len(faces), 1)) for faces, colour in solids])
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    facing = normals[:, 2] / (np.linalg.norm(normals, axis=1) + 1e-30)
    order = np.argsort(triangles[:, :, 2].mean(axis=1))
    order = order[facing[order] > 1e-6]
    shaded = (colours[order] * (0.5 + 0.42 * facing[order, None])).clip(0, 1)
    faces = list(triangles[order, :, :2])
    axes.add_collection(
        PolyCollection(faces, fc=shaded, lw=0, alpha=opacity, antialiased=opacity < 1)
    )


def _outline(capsule: Array, view: Array) -> Array:
    a, b = view[:2] @ capsule[END_A], view[:2] @ capsule[END_B]
    angles = math.atan2(*(b - a)[::-1]) + np.linspace(-math.pi / 2, math.pi / 2, 17)
    cap = capsule[RADIUS] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return np.concatenate([b + cap, a - cap])


def _number(axes: Any, spots: dict[str, Array], colour: str) -> None:
    """Waypoints that fall on one spot share a label."""
    shared: dict[str, list[str]] = {}
    for label, spot in spots.items():
        near = (other for other in shared if math.dist(spot, spots[other]) < _ONE_SPOT_M)
        shared.setdefault(next(near, label), []).append(label)
        axes.plot(*spot, "o", color=colour, ms=4, zorder=5)
    for labels in shared.values():
        spot, box = spots[labels[0]], {"fc": "white", "ec": colour, "pad": 1.5}
        axes.annotate(
            ", ".join(labels), spot, (9, 5), textcoords="offset points", bbox=box, zorder=6
        )


def _name(axes: Any, spots: dict[str, Array]) -> None:
    """Name things in the view from above, in rows beside them so that no two names overlap."""
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    x = max((spot[0] for spot in spots.values()), default=0.0) + 0.08 * (right - left)
    y, line = -math.inf, {"arrowstyle": "-", "lw": 0.5, "color": "0.3", "relpos": (0, 0.5)}
    for name, spot in sorted(spots.items(), key=lambda pair: pair[1][1]):
        y = max(spot[1], y + 0.045 * (high - low))
        style = {"bbox": {"fc": "white", "ec": "0.6", "lw": 0.5, "pad": 1.5}, "parse_math": False}
        axes.annotate(name, spot[:2], (x, y), arrowprops=line, va="center", size=9, **style)


def _legend(figure: Figure, key: Sequence[tuple[str, str]]) -> None:
    lines = [Line2D([], [], color=colour, label=label[:40]) for colour, label in key]
    legend = figure.legend(handles=lines, loc="outside lower center", ncols=6, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _frame(axes: Any, name: str, points: Array) -> None:
    middle, half = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) / 2
    size = max(half[0] / 1.3, half[1]) * 1.1 + 0.16
    axes.set(title=name, aspect="equal")
    axes.set_xlim(middle[0] - 1.3 * size, middle[0] + 1.3 * size)
    axes.set_ylim(middle[1] - size, middle[1] + size)
    if name in _AXES:
        axes.set(xlabel=f"{_AXES[name][0]}, m", ylabel=f"{_AXES[name][1]}, m")
    else:
        axes.set(xticks=[], yticks=[])
