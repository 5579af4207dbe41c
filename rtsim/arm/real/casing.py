"""Capsules that enclose a real FR3.

The simulated one is its capsules. The real one stands up to 6 cm out of those, and a gate would
take that for clearance.
"""

from dataclasses import replace

from rtsim.arm.model import ArmModel, Capsule

_CASING = (  # fitted to Franka's meshes by `rtsim.hazards.fitting.enclose`, with 1 mm to spare
    Capsule("base", 0, (-0.009, 0, 0.054), (-0.06, 0, 0.035), 0.11),
    Capsule("link1", 1, (0, -0.003, -0.143), (0, -0.054, 0.003), 0.077),
    Capsule("link2", 2, (0, 0.002, 0.054), (0, -0.144, 0.003), 0.077),
    Capsule("link3", 3, (0.083, 0.044, 0), (0, 0, -0.078), 0.072),
    Capsule("link4", 4, (0, 0, 0.043), (-0.084, 0.082, 0), 0.071),
    Capsule("link5", 5, (0, 0.065, 0), (0, 0.01, -0.235), 0.07),
    Capsule("link6", 6, (0.078, 0.043, 0.002), (0.088, -0.041, 0.007), 0.053),
    Capsule("link6", 6, (0.005, 0.004, 0.008), (0.027, 0.008, 0.01), 0.06),
    Capsule("link7", 7, (0.033, 0.033, 0.082), (-0.005, -0.005, 0.073), 0.05),
    Capsule("hand", 8, (0, -0.087, -0.095), (0, 0.086, -0.09), 0.037),
    Capsule("hand", 8, (0, -0.087, -0.055), (0, 0.092, -0.055), 0.025),
    Capsule("left finger", 8, (0, 0.015, -0.041), (0, 0.009, -0.004), 0.017, slide=0.5),
    Capsule("right finger", 8, (0, -0.015, -0.041), (0, -0.009, -0.004), 0.017, slide=-0.5),
)


def encased(arm: ArmModel) -> ArmModel:
    """An arm from a file has capsules that enclose its own meshes already."""
    if arm.bodies:
        return arm
    marks = {capsule.name: capsule.marks for capsule in arm.capsules}
    casing = tuple(replace(capsule, marks=marks[capsule.name]) for capsule in _CASING)
    return replace(arm, capsules=casing, core=arm.capsules)
