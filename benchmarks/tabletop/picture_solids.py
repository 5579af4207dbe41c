"""The coloured triangles of a tabletop world, for the picture that `rtsim check` draws."""

from collections.abc import Iterable, Iterator

from benchmarks.tabletop.rendering.fr3_model import fr3_bodies
from benchmarks.tabletop.rendering.household_models import household_parts
from benchmarks.tabletop.rendering.meshes import ColouredMesh
from benchmarks.tabletop.rendering.prop_models import mat_parts, prop_parts
from benchmarks.tabletop.scene.layout import Layout, azimuth
from benchmarks.tabletop.world import TabletopWorld
from rtsim.arm.solids import Rigid, frame, placed
from rtsim.hazards.fitting import divided
from rtsim.sensing import Array

_GRAIN_M, _LONGEST_EDGE_M = 0.006, 0.04

Solids = list[tuple[Array, tuple[float, ...]]]
"""The triangles and the colour of each piece."""


def fixed_solids(layout: Layout) -> Solids:
    """The table or the scene, and the fences."""
    return [(p.surface(_GRAIN_M), p.mean_colour) for p in layout.solids if p.kind != "plane"]


def mat_solids(layout: Layout) -> Solids:
    """The mats on the built-in table, such as the tray."""
    return _small_faced(
        (mesh.turned(azimuth(mat.centre)).moved(mat.centre).vertices[mesh.faces], colour)
        for mat in layout.mats.values()
        for mesh, colour in mat_parts(mat)
    )


def moving_solids(world: TabletopWorld) -> Solids:
    """The arms and the loose things."""
    posed = (
        (placed(pose, faces), colour)
        for body, pose in _bodies(world)
        for faces, colour in _pieces(body)
    )
    return _small_faced(posed)


def _bodies(world: TabletopWorld) -> Iterator[tuple[Rigid | list[ColouredMesh], Array]]:
    arm, frames = world.cell.arm, world.scene.core.servo.frames
    for one, span, tool in zip(arm.arms, arm.spans, frames[arm.dof + 1 :], strict=True):
        links = [frames[0], *frames[1:][span]]
        fingers = [tool @ frame((0, side * one.gripper.opening / 2, 0)) for side in (1, -1)]
        if one.bodies:
            yield from zip(one.bodies, [*links, *fingers], strict=False)
        else:
            yield from zip(fr3_bodies().values(), [*links, tool, *fingers], strict=True)
        yield from ((link.shape, tool) for link in one.gripper.links)
    for item, pose in zip(world.layout.items, world.scene.props.frames, strict=True):
        prop = item.prop
        yield prop.body or (household_parts(prop) if prop.look else prop_parts(prop)), pose


def _pieces(body: Rigid | list[ColouredMesh]) -> Solids:
    if isinstance(body, list):
        return [(mesh.vertices[mesh.faces], colour) for mesh, colour in body]
    return [(piece.surface(_GRAIN_M), piece.mean_colour) for piece in body.pieces if piece.visible]


def _small_faced(solids: Iterable[tuple[Array, tuple[float, ...]]]) -> Solids:
    """Faces are painted in the order of their middles, which is wrong for long ones."""
    return [(divided(faces, _LONGEST_EDGE_M), colour) for faces, colour in solids]
