"""The FR3 and its hand, drawn with Franka's meshes. `fr3/NOTICE` has their source and licence."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tabletop.rendering.meshes import ColouredMesh, Mesh, add_parts

_SHADES = {"white": (0.96, 0.96, 0.97, 1.0), "black": (0.14, 0.14, 0.16, 1.0)}
_BODIES = ("base", *(f"link{number}" for number in range(1, 8)), "tool")


def draw_fr3(spec: Any) -> None:
    """Give its meshes to the FR3 that `add_arm` has put in an `MjSpec`."""
    for name, own in fr3_bodies().items():
        add_parts(spec, spec.body(name), own)


def fr3_bodies() -> dict[str, list[ColouredMesh]]:
    """The meshes of each body in its own frame, from the base to the fingers."""
    parts = _parts()
    turned = [ColouredMesh(mesh.scaled((-1, -1, 1)), colour) for mesh, colour in parts["finger"]]
    fingers = {"left finger": parts["finger"], "right finger": turned}
    return {name: parts[name] for name in _BODIES} | fingers


@functools.cache
def _parts() -> dict[str, list[ColouredMesh]]:
    parts: dict[str, list[ColouredMesh]] = {}
    with np.load(Path(__file__).parent / "fr3" / "meshes.npz") as arrays:
        for name in dict.fromkeys(key.rpartition("/")[0] for key in arrays):
            body, shade = name.split("/")
            vertices, faces = arrays[f"{name}/vertices"], arrays[f"{name}/faces"]
            mesh = Mesh(vertices.astype(float), faces.astype(int))
            parts.setdefault(body, []).append(ColouredMesh(mesh, _SHADES[shade]))
    return parts
