"""One motion, written in each form of recording without the code under test."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

SHIPPED = Path(__file__).parents[3] / "benchmarks/tabletop/recordings"
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "no last line ending": str.rstrip,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "squared off": lambda text: text.replace("\n", ",,,\n"),
    "title": lambda text: f"Take 3; Monday, lab\nTrajectories of Anna\n{text}",
    "upper case": str.upper,
}


@functools.cache
def _person():
    lines = (SHIPPED / "handover-5.csv").read_text(encoding="utf-8-sig").splitlines()
    data = np.loadtxt(lines[5:], delimiter=",")
    names = enumerate(lines[2].split(","))
    return {n.split(":")[1]: data[:, i + 3 : i + 6].round(1) / 1000 for i, n in names if n}


def person(*parts, frames=slice(200, 240)):
    """Real motion at 100 Hz, in metres with z up."""
    return {name: _person()[name][frames].copy() for name in parts or _person()}


def assert_holds(recording, bodies, rate_hz=100):
    assert (recording.rate_hz, recording.problem) == (rate_hz, None)
    assert recording.parts.keys() == bodies.keys()
    for name, positions in bodies.items():
        assert_allclose(recording.bodies[recording.parts[name]].positions, positions, atol=1e-6)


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


def y_up(bodies):
    return {name: path[:, [0, 2, 1]] * (1, 1, -1) for name, path in bodies.items()}


def motive(bodies, kinds=None, units="Meters", scale=1.0, space="Global"):
    """Rigid bodies, or what `kinds` says of each. A marker has no rotation."""
    kinds = kinds or ["Rigid Body"] * len(bodies)
    turned = [kind in ("Rigid Body", "Bone") for kind in kinds]

    def row(start, cells):
        return ",".join([start, *cells]) + "\n"

    def repeated(texts):
        return (",".join([text] * (8 if t else 3)) for text, t in zip(texts, turned, strict=True))

    place = "Position,Position,Position"
    text = (
        "Format Version,1.23,Take Name,bench,Take Notes,,Capture Frame Rate,200.000000,"
        f"Export Frame Rate,100.000000,Length Units,{units},Coordinate Space,{space}\n\n"
        + row(",Type", repeated(kinds))
        + row(",Name", repeated(name.strip() for name in bodies))
        + row(",ID", repeated(["7F"] * len(bodies)))
        + row(",", (f"{'Rotation,' * 4}{place},Error" if t else place for t in turned))
        + row("Frame,Time (Seconds)", ("X,Y,Z,W,X,Y,Z," if t else "X,Y,Z" for t in turned))
    )
    for i, points in _frames(y_up(bodies)):
        cells = zip((_cells(point, scale) for point in points), turned, strict=True)
        text += row(
            f"{i + 50},{i / 100 + 0.5:.6f}", (f"0,0,0,1,{c},0.2" if t else c for c, t in cells)
        )
    return text


def trc(bodies, units="mm", scale=1000.0):
    count, frames = len(bodies), len(next(iter(bodies.values())))
    head = (
        "PathFileType,4,(X/Y/Z),take.trc\n"
        "DataRate,CameraRate,NumFrames,NumMarkers,Units,OrigDataRate\n"
        f"100.00,200.00,{frames},{count},{units},200.00\n"
        f"Frame#,Time,{',,,'.join(bodies)},,\n"
        f",{''.join(f',X{n},Y{n},Z{n}' for n in range(1, count + 1))}\n\n"
    )
    rows = (
        f"{i + 1},{i / 100:.3f},{','.join(_cells(p, scale) for p in ps)}\n"
        for i, ps in _frames(bodies)
    )
    return head + "".join(rows)


def qualisys(bodies, rigid=False, timed=False, headed=False):
    """`headed` may be "first": older versions head only the first rigid body, with no name."""
    text = (
        f"NO_OF_FRAMES,{len(next(iter(bodies.values())))}\nNO_OF_CAMERAS,8\nFREQUENCY,100\n"
        f"DESCRIPTION,--\nDATA_INCLUDED,{'6D' if rigid else '3D'}\nEVENT,go,3,0.02\n"
        f"{'BODY' if rigid else 'MARKER'}_NAMES,{','.join(bodies)}\n"
    )
    if headed:
        pose = f" X,Y,Z,Roll,Pitch,Yaw,Residual{''.join(f',Rot[{i}]' for i in range(9))},"
        names = [""] if headed == "first" else bodies
        headings = (name + pose if rigid else f"{name} X,{name} Y,{name} Z" for name in names)
        text += "Frame,Time," * timed + ",".join(headings) + "\n"
    for i, points in _frames(bodies):
        cells = (_cells(point, 1000) + (",0.5" * 13 + ",") * rigid for point in points)
        text += f"{i + 1},{i / 100:.5f}," * timed + ",".join(cells) + "\n"
    return text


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
TEXT_FORMS |= {"motive": motive, "qualisys": qualisys}
FORMS = [*TEXT_FORMS, "c3d"]


def write(folder, form, bodies):
    if form == "c3d":
        return write_c3d(folder / "take.c3d", bodies)
    (path := folder / "take.csv").write_text(TEXT_FORMS[form](bodies))
    return path
