"""A skeleton in motion, as a BVH file and as the places that scipy works out for its joints."""

import numpy as np
from scipy.spatial.transform import Rotation


def _arm(side, sign):
    return {
        f"{side}Shoulder": ("Spine", (3 * sign, 22, 0)),
        f"{side}Arm": (f"{side}Shoulder", (15 * sign, 0, 0)),
        f"{side}ForeArm": (f"{side}Arm", (30 * sign, 0, 0)),
        f"{side}Hand": (f"{side}ForeArm", (26 * sign, 0, 0)),
    }


JOINTS = {
    "Hips": (None, (1, 2, 3)),
    "Spine": ("Hips", (0, 25, 0)),
    "Neck": ("Spine", (0, 25, 0)),
    "Head": ("Neck", (0, 12, 2)),
    **_arm("Left", 1),
    **_arm("Right", -1),
}
"""Each joint's parent, and its offset in centimetres."""
PARTS = {"hip": "Hips", "collar": "Neck", "head": "Head"} | {
    f"{side.lower()}_{part}": side + bone
    for side in ("Left", "Right")
    for part, bone in (("shoulder", "Arm"), ("elbow", "ForeArm"), ("hand", "Hand"))
}


def bvh(frames=20, seed=0, moved=("Hips",), per_cm=1.0):
    """The text, and each joint's path in metres with z up. Those `moved` have position channels."""
    random, ramp = np.random.default_rng(seed), np.arange(frames)[:, None]
    columns, paths = [], {}

    def joint(name, place, turn):
        parent, offset = JOINTS[name]
        text = f"{'JOINT' if parent else 'ROOT'} {name}\n{{\n"
        text += "\tOFFSET {:.8f} {:.8f} {:.8f}\n".format(*np.multiply(offset, per_cm))
        order = "".join(random.permutation(list("XYZ")))
        channels = [f"{axis}rotation" for axis in order]
        if name in moved:
            offset = (offset if parent else (40, 95, -30)) + ramp * random.uniform(-0.2, 0.2, 3)
            channels = [f"{axis}position" for axis in "XYZ"] + channels
            columns.append(offset * per_cm)
        columns.append(random.uniform(-15, 15, 3) + ramp * random.uniform(-0.2, 0.2, 3))
        text += f"\tCHANNELS {len(channels)} {' '.join(channels)}\n"
        place = place + turn.apply(np.zeros((frames, 3)) + offset)
        turn = turn * Rotation.from_euler(order, columns[-1], degrees=True)
        paths[name] = place[:, [0, 2, 1]] * (0.01, -0.01, 0.01)
        children = [joint(child, place, turn) for child in JOINTS if JOINTS[child][0] == name]
        return text + ("".join(children) or "End Site\n{\n\tOFFSET 0 1 0\n}\n") + "}\n"

    text = "HIERARCHY\n" + joint("Hips", 0, Rotation.identity(frames))
    text += f"MOTION\nFrames: {frames}\nFrame Time: 0.01\n"
    rows = (" ".join(f"{value:.8f}" for value in row) + "\n" for row in np.hstack(columns))
    return text + "".join(rows), paths
