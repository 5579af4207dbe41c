"""The picture and the cautions that `rtsim check` gives for a scenario."""

import numpy as np
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex

from benchmarks.tabletop.picture_solids import moving_solids
from benchmarks.tabletop.suite import Tabletop
from benchmarks.tabletop.workcell_picture import scenario_figure
from benchmarks.tabletop.world import TabletopWorld
from rtsim.scenario import load_scenario

ACROSS = [[0.0, 0.5, -0.9, 0.3], [3.0, 0.5, 0.9, 0.3]]


def scenario(*actors):
    named = [{"kind": "hand", "name": f"actor {n}"} | own for n, own in enumerate(actors, 1)]
    return load_scenario({"world": "tabletop", "task": "pick-place", "actors": named})


def test_the_built_in_arm_and_blocks_are_drawn_where_their_capsules_are():
    world = TabletopWorld(scenario(), "hard", 0)
    points = np.concatenate([faces.mean(axis=1) for faces, _ in moving_solids(world)])[:, None]
    rows = world.scene.core.proximity.robot
    a, axis, radii = rows[:, :3], rows[:, 3:6] - rows[:, :3], rows[:, 6]
    along = (((points - a) * axis).sum(axis=2) / ((axis**2).sum(axis=1) + 1e-12)).clip(0, 1)
    outside_m = np.linalg.norm(points - a - along[..., None] * axis, axis=2) - radii
    assert outside_m.min(axis=1).max() < 0.01
    assert (outside_m.min(axis=0) < 0).all()


def test_the_view_from_above_has_the_tray_the_blocks_and_every_path_whole():
    world = TabletopWorld(scenario({"path": ACROSS}, {"target": "tray"}), "hard", 0)
    figure = scenario_figure(world, (), "busy")
    (axes,) = (each for each in figure.axes if each.get_title() == "from above")
    assert {text.get_text() for text in axes.texts} == {"tray", "block-1", "block-2", "block-3"}
    _, solids, capsules, *tracks = axes.collections
    assert isinstance(solids, PolyCollection)
    tray = world.layout.mats["tray"].centre[:2] + 0.003
    assert any(face.contains_point(tray) for face in solids.get_paths())
    colours = [to_hex(colour) for colour in capsules.get_edgecolor()]
    assert not set(colours[:-3]) & set(colours[-3:])
    spots = np.concatenate([line for track in tracks for line in track.get_segments()])
    assert spots[:, 1].min() == pytest.approx(-0.9) and spots[:, 0].max() > 1
    assert all(axes.viewLim.contains(*spot) for spot in spots)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [
        "the robot's capsules",
        "loose things' capsules",
        "path of actor 1",
        "path of actor 2",
    ]


@pytest.mark.parametrize(
    ("actor", "said"),
    [
        ({"path": [[0, 50, -90, 30], [3, 50, 90, 30]]}, "goes 180 m in 3 s, which is 60 m/s"),
        ({"path": [[0, 30, 0, 40], [9, 30, 20, 40]]}, "has no point within 50 m"),
        ({"kind": "cat", "path": [[0, 1, 0, 0], [0.01, 0.5, 0, 0]]}, "which is 50 m/s"),
        ({"target": [30, 0, 40]}, "a `target` of actor 1 has no point within 50 m"),
    ],
)
def test_a_wrong_unit_gets_a_caution(actor, said):
    (caution,) = Tabletop().describe(scenario(actor))["cautions"]
    assert said in caution


def test_metres_get_none():
    assert "cautions" not in Tabletop().describe(scenario({"path": ACROSS}, {"target": "tray"}))
