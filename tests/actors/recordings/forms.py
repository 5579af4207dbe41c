"""One motion, written in each form of recording without the code under test."""

import functools
from pathlib import Path

import numpy as np
import pytest

SHIPPED = Path(__file__).parents[3] / "benchmarks/tabletop/recordings"


@functools.cache
def _person():
    lines = (SHIPPED / "handover-5.csv").read_text(encoding="utf-8-sig").splitlines()
    data = np.loadtxt(lines[5:], delimiter=",")
    names = enumerate(lines[2].split(","))
    return {n.split(":")[1]: data[:, i + 3 : i + 6].round(1) / 1000 for i, n in names if n}


def person(*parts, frames=slice(200, 240)):
    """Real motion at 100 Hz, in metres with z up."""
    return {name: _person()[name][frames].copy() for name in parts or _person()}


def _cells(point, scale):
    return ",".join("" if np.isnan(value) else f"{value * scale:.4f}" for value in point)


def _frames(bodies):
    return enumerate(zip(*bodies.values(), strict=True))


def wide(bodies, scale=1.0, times=None, heading="{}_{}", clock="time"):
    lines = [",".join([clock, *(heading.format(n, axis) for n in bodies for axis in "xyz")])]
    for i, points in _frames(bodies):
        time = f"{i / 100:.2f}" if times is None else str(times[i])
        lines.append(",".join([time, *(_cells(point, scale) for point in points)]))
    return "\n".join(lines) + "\n"


def long(bodies, scale=1.0):
    rows = (
        f"{i / 100:.2f},{name},{_cells(point, scale)}\n"
        for i, points in _frames(bodies)
        for name, point in zip(bodies, points, strict=True)
    )
    return "time,name,x,y,z\n" + "".join(rows)


def trajectories(bodies, subject="Anna:"):
    names = "".join(f"{subject}{name},,," for name in bodies)
    count = len(bodies)
    head = (
        f"Trajectories\n100\n,,{names}\nFrame,Sub Frame{',X,Y,Z' * count}\n,{',mm' * 3 * count}\n"
    )
    rows = (f"{i + 7},0,{','.join(_cells(p, 1000) for p in ps)}\n" for i, ps in _frames(bodies))
    return head + "".join(rows)


def objects(bodies):
    return trajectories(bodies).replace("Trajectories", "Objects").replace("X,Y,Z", "TX,TY,TZ")


def write_c3d(path, bodies, units="mm", scale=1000.0, rate=100.0, angles=(), forces=False):
    """By ezc3d, which shares no code with the library that reads it."""
    ezc3d = pytest.importorskip("ezc3d")
    file = ezc3d.c3d()
    point = file["parameters"]["POINT"]
    point["RATE"]["value"], point["UNITS"]["value"] = [rate], [units]
    point["LABELS"]["value"] = list(bodies)
    places = scale * np.array(list(bodies.values())).transpose(2, 0, 1)
    file["data"]["points"] = np.concatenate([places, np.ones_like(places[:1])])
    if angles:
        file.add_parameter("POINT", "ANGLES", list(angles))
    if forces:
        analog = file["parameters"]["ANALOG"]
        analog["RATE"]["value"], analog["LABELS"]["value"] = [10 * rate], ["Fx", "Fy"]
        file["data"]["analogs"] = np.full((1, 2, 10 * places.shape[2]), 7.0)
    file.write(str(path))
    return path


TEXT_FORMS = {"wide": wide, "long": long, "trajectories": trajectories, "objects": objects}
FORMS = [*TEXT_FORMS, "c3d"]


def write(folder, form, bodies):
    if form == "c3d":
        return write_c3d(folder / "take.c3d", bodies)
    (path := folder / "take.csv").write_text(TEXT_FORMS[form](bodies))
    return path
