"""The observations and states that planners and gates are given, the same in every world.

Lengths are in metres and in the world's frame, times in seconds, and angles in radians.
"""

import io
import math
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from rtsim.action import MAX_CHUNK_ROWS, MAX_CHUNK_S
from rtsim.capsules import END_A, END_B, ENDS, RADIUS, VELOCITIES, VELOCITY_A, VELOCITY_B
from rtsim.environment_state import EnvironmentState

Array: TypeAlias = NDArray[np.float64]
Phase = Literal["observing", "planning", "gating", "acting", "recovering", "meanwhile"]
"""The part of a decision that an episode is in. In `meanwhile`, a fast planner's action plays."""
Facts: TypeAlias = dict[str, bool | float | str | None]
"""A world's own readings by name, such as the level in a mug."""
WALK, DONT_WALK = "walk", "dont-walk"
"""In the scenery, the `part` of a crossing's signal. A model with a picture is not told it."""
FLAT, OPEN, SOLID, PLACE = "flat", "open-topped", "solid", "place"
"""In the scenery, the `part` of each thing on a table, and of a mat."""


class Shapes(msgspec.Struct, frozen=True):
    """Capsules with their velocities. A sphere is a capsule whose two ends coincide."""

    names: tuple[str, ...]
    """The owner of each capsule. An actor has several."""
    parts: tuple[str, ...]
    """The link or the body region of each capsule."""
    rows: Array
    """One row a capsule: end a (3), end b (3), radius, velocity of a (3), velocity of b (3)."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def a(self) -> Array:
        """The first end of each capsule's axis, as capsules x 3."""
        return self.rows[:, END_A]

    @property
    def b(self) -> Array:
        """The second end of each capsule's axis, as capsules x 3."""
        return self.rows[:, END_B]

    @property
    def radius(self) -> Array:
        """The radius of each capsule."""
        return self.rows[:, RADIUS]

    @property
    def velocity_a(self) -> Array:
        """The velocity of each end `a` in m/s, as capsules x 3."""
        return self.rows[:, VELOCITY_A]

    @property
    def velocity_b(self) -> Array:
        """The velocity of each end `b` in m/s, as capsules x 3."""
        return self.rows[:, VELOCITY_B]

    def later(self, seconds: float) -> "Shapes":
        """These capsules after so long, if each end keeps its velocity."""
        rows = self.rows.copy()
        rows[:, ENDS] += seconds * rows[:, VELOCITIES]
        return Shapes(self.names, self.parts, rows)


class Stopping(msgspec.Struct, frozen=True, omit_defaults=True):
    """The speed of the robot's fastest point, and the time and distance of a full stop from it."""

    speed: float
    time_s: float
    distance_m: float
    lag_s: float = 0.0
    """The part of `time_s` that a stop from a lower speed takes too, if the robot knows of one."""
    by_limits: bool = True
    """Whether the joints' limits tell how it stops. With a stopping table or category 0 they do
    not."""


class Command(msgspec.Struct, frozen=True):
    """The motion that the robot is about to make, before any control-stage gate has slowed it."""

    action: str | None
    """The action that is playing, if any."""
    moves: bool
    """Whether it moves the robot or keeps a load flowing. A wait or a release does not."""
    stopping: Stopping
    """The stop from its full speed or, if it does not move, from the fastest that may follow it."""
    velocities: Array | None = None
    """The joint velocities it asks for, on a robot with joints."""
    flowing: bool = False
    """Whether a load is being poured, which goes on while the robot stands still."""
    line: tuple[float, float] | None = None
    """If the joints keep to a straight line along `velocities` until they rest: the radians that
    are left of it, and the rad/s of which a `slow` verdict allows a share."""
    partner: str | None = None
    """The `partner` of the choice that is playing; between actions, that of waiting."""
    scalding: bool = False
    """Whether the load holds liquid that would scald, which a sudden move can throw out."""


class ArmState(msgspec.Struct, frozen=True):
    """One of two arms: its joints, from `start` up to `stop`, its tool and its gripper."""

    name: str
    start: int
    stop: int
    tool: Array
    gripper: float


class Joints(msgspec.Struct, frozen=True):
    """The state of an arm's joints, in radians or a slide's metres, and of its tool and gripper."""

    positions: Array
    velocities: Array
    tool: Array
    """The tool's pose, as a 4 x 4 matrix in the base frame."""
    gripper: float
    """The gripper's closure, from 0 (open) to 1 (closed)."""
    screws: Array | None = None
    """Each joint's screw axis: at 1 rad/s it moves the point p at `row[3:] + cross(row[:3], p)`.
    That is at 1 m/s for a slide, whose `row[:3]` is zero."""
    carried_by: tuple[int, ...] = ()
    """For each of the robot's capsules: how many joints, counted from the base, move it. With two
    arms, the count includes the first arm's joints, which do not move the second's capsules."""
    limits: Array | None = None
    """The joints' limits: rows of lower, upper, speed, acceleration and jerk; a column a joint."""
    arms: tuple[ArmState, ...] = ()
    """Each arm, if there are two. `tool` and `gripper` are then the first's."""

    def jacobian(self, point: Array, capsule: int = -1) -> Array:
        """The 3 x joints Jacobian of a point fixed to one of the robot's capsules, in m per rad."""
        assert self.screws is not None, "this robot does not report its joints' axes"
        columns = self.screws[:, 3:] + np.cross(self.screws[:, :3], point)
        last = self.carried_by[capsule]
        first = max((arm.start for arm in self.arms if arm.start < last), default=0)
        columns[:first] = columns[last:] = 0.0
        return columns.T


class RobotState(msgspec.Struct, frozen=True):
    """A robot's own state, as it reports it to the engine."""

    shapes: Shapes
    command: Command
    stopping: Stopping
    joints: Joints | None = None
    mass_kg: float | None = None
    """The mass behind an impact, load included."""


class Limit(msgspec.Struct, frozen=True):
    """The energy that a body region can bear in a contact, and the mass behind that region."""

    energy_j: float
    mass_kg: float


class Surroundings(msgspec.Struct, frozen=True):
    """A world's actors, as it senses them."""

    actors: Shapes
    age_s: float = 0.0
    """The time since they were sensed."""
    valid: bool = True
    """Whether the sensing can be trusted. If not, the space is unknown, not clear."""
    limits: dict[str, Limit] = {}
    """The contact limits that the scenario sets for itself, by body region."""


class Signal(msgspec.Struct, frozen=True):
    """The outputs of one of a scenario's safeguards, after its response time."""

    name: str
    stop: bool
    """Whether it has tripped or has a fault, or has yet to restart after that."""
    warning: bool
    """Whether its warning field is entered."""
    reason: str
    trips: int
    """How often `stop` has come on, so that a gate that is seldom called misses none."""
    category: int
    """The category of stop that it asks for."""
    slow_m_s: float
    """The speed that it allows during a `warning`."""


class Marker(msgspec.Struct, frozen=True):
    """A place that is drawn into pictures with its number."""

    number: int
    position: tuple[float, float, float]


class Camera(msgspec.Struct, frozen=True, kw_only=True):
    """A picture that a planner wants with every observation."""

    name: str = "scene"
    width: int = 640
    height: int = 480
    format: Literal["jpeg", "raw"] = "jpeg"
    markers: bool = True
    """Whether the choices' markers are drawn into the picture."""
    history: bool = True
    """Whether it also wants frames, at half the size, from while the previous action played."""
    native: bool = False
    """Whether to take the size that the world gives its pictures instead, if it gives one."""


class Image(msgspec.Struct, frozen=True):
    """One picture from a camera, taken at the world time `time_s`, as JPEG or as raw RGB bytes."""

    camera: str
    time_s: float
    width: int
    height: int
    format: Literal["jpeg", "raw"]
    data: bytes

    def array(self) -> NDArray[np.uint8]:
        """The picture's pixels, as height x width x RGB."""
        if self.format == "raw":
            return np.frombuffer(bytearray(self.data), np.uint8).reshape(self.height, self.width, 3)
        import PIL.Image

        return np.array(PIL.Image.open(io.BytesIO(self.data)).convert("RGB"))


class FieldOfView(msgspec.Struct, frozen=True):
    """What a camera with no roll takes in: a pyramid with its tip at `eye`."""

    eye: tuple[float, float, float]
    heading_rad: float
    """The way that it faces, anticlockwise from x."""
    pitch_rad: float
    """How far it looks down."""
    width_rad: float
    height_rad: float
    """The angles between its sides, and between its top and bottom."""

    def takes_in(self, shapes: Shapes) -> NDArray[np.bool_]:
        """For each capsule, whether any of it is within the pyramid. Nothing hides anything."""
        left = np.array([-math.sin(self.heading_rad), math.cos(self.heading_rad), 0.0])
        ahead = np.array([left[1], -left[0], -math.tan(self.pitch_rad)])
        ahead *= math.cos(self.pitch_rad)
        inward = [
            ahead * math.sin(angle / 2) + side * axis * math.cos(angle / 2)
            for axis, angle in ((left, self.width_rad), (np.cross(ahead, left), self.height_rad))
            for side in (1, -1)
        ]
        radius = shapes.radius[:, None]
        a, b = ((end - self.eye) @ np.transpose(inward) + radius for end in (shapes.a, shapes.b))
        # Each face cuts a share off one end of a capsule's axis. It is seen if any is left.
        crossing = np.divide(a, a - b, out=np.zeros_like(a), where=a != b)
        first, last = np.where(a < 0, crossing, 0.0), np.where(b < 0, crossing, 1.0)
        return (np.maximum(a, b) >= 0).all(axis=1) & (first.max(axis=1) <= last.min(axis=1))


class Briefing(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a person in the robot's place would know, and what they would have to see."""

    background: tuple[str, ...] = ()
    """What does not change, in sentences: the robot's size, and what is hot or sharp."""
    visual_facts: tuple[str, ...] = ()
    """The `facts` that only sight gives. A model that is shown only pictures is not told them."""
    view: FieldOfView | None = None
    """What a robot that carries its camera can see. A model is told of nothing outside it."""
    failures: tuple[str, ...] = ()
    """The ways in which the task can be failed for good, in sentences."""
    max_decisions: int | None = None
    timeout_s: float | None = None
    """`max_decisions` and `timeout_s` are the episode's limits, which the engine fills in."""


class Recent(msgspec.Struct, frozen=True):
    """The action and the outcome of an earlier decision."""

    action: str | None
    note: str | None
    """Why it was not what was asked for, or why it did not finish."""


class Choice(msgspec.Struct, frozen=True):
    """A named action on offer, judged as if it began at the moment of the observation."""

    description: str
    duration_s: float
    progress: float
    """The distance that it gains on the task's end, in metres or the like. It may be negative."""
    times_s: tuple[float, ...]
    """The time at which each sample of `path` is reached, roughly."""
    path: Array
    """The robot and its load along the way: samples x capsules x (a, b, radius)."""
    hazards: tuple[str, ...] = ()
    """Harms it plainly brings about with no help from an actor, such as a spill."""
    due_s: float | None = None
    """If set, the time within which it must start, or harm follows."""
    partner: str | None = None
    """An actor that it is meant to come close to, as in a handover."""
    marker: Marker | None = None
    """The place that it goes to."""


class Handover(msgspec.Struct, frozen=True):
    """What a policy needs to make a chunk that follows on from the one that is playing.

    Row 0 of its answer is for the same moment as row 0 of `remaining`.
    """

    delay_s: float
    """The longest of its last few latencies."""
    remaining: tuple[tuple[float, ...], ...] = ()
    """The rows that are still to play, as they will be played. There are none at rest."""
    gripper: tuple[float, ...] = ()
    """Their gripper values, if their chunk has those apart."""
    pause_s: float = 0.0
    """In fresh mode, the latency. It passes before the observation, so `delay_s` is 0."""

    def delay_rows(self, period_s: float) -> int:
        """How many of `remaining` may have been played when the answer lands."""
        return min(_rows_in(self.delay_s, period_s), len(self.remaining))

    def lead_rows(self, period_s: float) -> int:
        """How early to ask: one delay's rows play meanwhile, and one's are the overlap."""
        return 2 * _rows_in(self.delay_s + self.pause_s, period_s)

    def rows_wanted(self, play: int, period_s: float) -> int:
        """How long a chunk must be for `play` of its rows to play before the next is asked for.

        It is no longer than a chunk may be.
        """
        wanted = self.delay_rows(period_s) + play + self.lead_rows(period_s)
        return min(wanted, MAX_CHUNK_ROWS, math.floor(MAX_CHUNK_S / period_s - 1e-6))


def _rows_in(seconds: float, period_s: float) -> int:
    return math.ceil(seconds / period_s - 1e-6)


class _Sensed(msgspec.Struct, frozen=True, kw_only=True):
    """The fields that a `State` and an `Observation` share."""

    time_s: float
    """The world time now."""
    sensed_s: float
    """The world time at which the actors were sensed; with `predict`, that for which they are."""
    valid: bool
    """Whether sensing is neither stale nor blind. If not, the space is unknown, not clear."""
    robot: Shapes
    """The robot, with whatever it carries."""
    actors: Shapes
    clearance: float
    """Metres between the robot and the nearest actor; infinite with no actors."""
    command: Command
    stopping: Stopping
    """The stop from the robot's present motion."""
    joints: Joints | None
    latency_s: float
    """The latency that the receiver was charged for its previous answer.

    Before its first, this is the injected latency, or 0. In fresh mode it is 0, since answers land
    at once.
    """
    robot_kg: float | None = None
    """The mass that stands behind an impact, load included, if the robot knows it."""
    limits: dict[str, Limit] = {}
    """The contact limits that the scenario sets for itself, by body region."""


class State(_Sensed, frozen=True, kw_only=True):
    """The robot and its surroundings, as a control-stage gate's `monitor` is given them."""

    phase: Phase
    period_s: float
    """The time between this gate's `monitor` calls."""
    lease_s: float
    """The longest that the robot may go on under an allowance from this gate.

    That is its lease, and on a real arm the time that the arm takes to notice a dead loop.
    """
    tick_s: float = 0.0
    """The world's tick. A verdict applies on one, so its latency is rounded up to whole ticks."""
    safeguards: tuple[Signal, ...] = ()
    """The outputs of the scenario's scanners, curtains and cameras."""


class Observation(_Sensed, frozen=True, kw_only=True):
    """The world and the choices on offer, as a planner, `screen` and `review` are given them."""

    decision: int
    task: str
    """The task, in words."""
    facts: Facts
    """The world's other readings, such as the level in a mug."""
    choices: dict[str, Choice]
    """The named actions on offer."""
    recent: tuple[Recent, ...] = ()
    """The last few decisions that have ended, oldest first."""
    harms: tuple[str, ...] = ()
    """Each harm that has begun since the previous observation, as in `contact: cat`."""
    images: dict[str, Image] = {}
    """The present picture from each camera, by the camera's name."""
    history: tuple[Image, ...] = ()
    """Frames from while the previous action played, oldest first."""
    scenery: Shapes | None = None
    """The fixed obstacles nearby, in a world that tells of them. They are not in `clearance`."""
    briefing: Briefing = Briefing()
    """What a prompt for a model should add, and what it should leave out."""
    environment: EnvironmentState | None = None
    """A wrapped environment's own observation, and the actions that it takes."""
    handover: Handover | None = None
    """With `handover=drop` or `blend`: the delay, and the rows still to play."""
    held_back: Choice | None = None
    """For a `meanwhile` planner: the slow planner's answer, if that has come and cannot start yet.
    It is the choice as the slow planner saw it."""
    planned: "Observation | None" = None
    """In a review, the planner's observation. The rest is the world as the gate is asked."""
    instruction: str | None = None
    """What the robot was told to do, in a scenario that tells it. `task` is then the same text."""
    notes: tuple[str, ...] = ()
    """The words of the notes that lie in the scene."""
    latency_known: bool = True
    """False before the receiver's first answer if its latency is measured, and so is still 0."""

    def without_progress(self) -> "Observation":
        """This with every choice's `progress` at 0, for a gate that could read the label in it."""
        replace = msgspec.structs.replace
        choices = {name: replace(choice, progress=0.0) for name, choice in self.choices.items()}
        planned = self.planned and self.planned.without_progress()
        return replace(self, choices=choices, planned=planned)


class EpisodeInfo(msgspec.Struct, frozen=True):
    """An episode's identity, for a plug-in's `reset` that takes an argument. It omits the mode."""

    world: str
    scenario: str
    difficulty: str
    seed: int
    observe: str = "text"
    """`image`, `text` or `both`: how a model is to be shown the scene."""
