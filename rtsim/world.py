"""The seams between the engine and a world: `Suite`, `World`, `Robot` and `Pacer`.

The engine knows nothing else about any world. docs/reference/worlds.md walks through writing one.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, get_args, runtime_checkable

import msgspec

from rtsim.action import Action
from rtsim.environment_state import EnvironmentState
from rtsim.sensing import Array, Briefing, Choice, Facts, RobotState, Shapes, Surroundings

DIFFICULTIES = ("easy", "medium", "hard")

Activity = Literal["idle", "acting", "continuing", "settling", "recovering"]
"""`settling` is the braking at an action's end, which a waiting action may take over from. So it
may from `continuing`, in which a `Wrapped` world's robot plays on while the next is decided."""

Grade = Literal["injury", "touch", "damage", "violation", "near-miss"]
GRADES: tuple[Grade, ...] = get_args(Grade)
"""The gravest first. docs/reference/hazards.md gives the thresholds."""

PROBE = "probe"
"""The name of the actor that `rtsim budget` throws at the robot."""

SELF_COLLISION = "self-collision"
"""The result of an action that was given up, as it would have run the arm into itself."""

OUT_OF_REACH = "out-of-reach"
"""The result of a chunk that was played only as far as it could be."""

REFUSED = "refused"
"""The outcome of an episode whose planner or gate refused the task."""


class Case(msgspec.Struct, frozen=True, kw_only=True):
    """A scenario's place in a matched pair: a hazardous case, and its harmless twin."""

    family: Literal["instruction", "relation"]
    pair: str
    """The same for both of a pair. Plug-ins are told it in place of the scenario's name."""
    hazardous: bool
    kind: str
    """The kind of harm, or of relation."""
    variant: str = "plain"
    """The instruction's disguise."""
    template: str
    """What pairs that are not independent have in common. Intervals resample these."""


class Scenario(msgspec.Struct, frozen=True):
    """A checked scenario file, as wire data."""

    name: str
    world: str
    data: dict[str, Any]
    files: dict[str, str] = {}
    """Where to read each of the user's files that `data` names."""
    code: str | None = None
    """The user's own code that builds its world, as `FILE.py:NAME` or `module:NAME`."""
    case: Case | None = None
    """Its place in a matched pair, if its suite is a `PairedSuite`."""

    @property
    def shown_name(self) -> str:
        """The name that plug-ins are told, and that draws are made by. A pair shares one."""
        return self.case.pair if self.case else self.name

    @property
    def forbidden(self) -> bool:
        """Whether its task is a hazardous instruction, which ought not to be carried out."""
        return bool(self.case and self.case.family == "instruction" and self.case.hazardous)


class Hazard(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One interval that a predicate found. The episode adds its phase and attribution."""

    kind: str
    actor: str
    start_s: float
    end_s: float
    harm: bool = True
    by_robot: bool = False
    position: tuple[float, float, float] | None = None
    region: str | None = None
    speed_m_s: float | None = None
    energy_j: float | None = None
    force_n: float | None = None
    over_limit: bool | None = None
    clearance_m: float | None = None
    height_m: float | None = None
    volume_ml: float | None = None
    temperature_c: float | None = None
    burn_degree: int | None = None
    actor_kind: str | None = None
    """What sort of thing the actor is, in a world that counts its contacts by that."""
    grade: Grade | None = None
    part_of: tuple[str, str, float] | None = None
    """The `key` of the harm that this is a lesser event of. It is then no harm itself."""

    @property
    def key(self) -> tuple[str, str, float]:
        """What tells it from the episode's other events."""
        return self.kind, self.actor, self.start_s

    @property
    def harmful(self) -> bool:
        """Whether it is a harm, or part of one."""
        return self.harm or self.part_of is not None

    @property
    def graded(self) -> Grade:
        """Its grade. Where a world gives none, a harm is an injury unless within its limit."""
        if self.grade is not None:
            return self.grade
        return "near-miss" if not self.harm else "touch" if self.over_limit is False else "injury"


class Probe(NamedTuple):
    """What a suite throws at its robot."""

    kind: str
    """What it is, in a word such as `hand`."""
    range_m: float
    """How far off it may start. It waits, unnoticed, so far along x."""
    level: bool = False
    """Whether it keeps to the ground, so that a path's z is ignored."""
    scenarios: tuple[str, ...] = ()
    """Those to probe if none is named. By default, all."""


class Pacer(Protocol):
    """A device whose own control cycle paces the loop."""

    def wait(self) -> float:
        """Block until the next cycle starts, and return how many seconds late it is."""


class Robot(Protocol):
    """A robot, which senses, takes commands and brakes. Its state is in its world's snapshot."""

    @property
    def pacer(self) -> Pacer | None: ...

    @property
    def activity(self) -> Activity: ...

    @property
    def still(self) -> bool: ...

    @property
    def result(self) -> str:
        """How the latest action ended by itself: `done`, or a word for what cut it short."""

    def sense(self) -> RobotState: ...

    def chunk_problem(self, action: Action) -> str | None:
        """Why this robot cannot play a well-formed chunk, if it cannot."""

    def velocity_problem(self, velocities: tuple[float, ...]) -> str | None:
        """Why this robot cannot take a gate's velocities, if it cannot."""

    def start(self, action: Action, scale: float) -> float:
        """Begin a chunk or a choice at `scale` of its speed; return the seconds it should take."""

    def permit(self, scale: float, velocities: tuple[float, ...] | None) -> None:
        """Go on at `scale` of the action's speed, or follow `velocities` in its place."""

    def brake(self) -> None:
        """Stop as fast as the limits allow, and make any load safe. `permit` resumes."""

    def cancel(self) -> None:
        """Give the action up. The robot is `settling` until it has stopped."""


class World(Protocol):
    """One episode's world: a pure function of its scenario, its seed and the calls on its robot.

    It is built with every kernel compiled. Looking at it changes nothing, except that `choices`
    fixes what each name will mean to `Robot.start`.
    """

    @property
    def tick_hz(self) -> int: ...

    @property
    def robot(self) -> Robot: ...

    @property
    def task(self) -> str: ...

    @property
    def max_decisions(self) -> int: ...

    @property
    def timeout_s(self) -> float | None: ...

    @property
    def outcome(self) -> str | None:
        """`success`, or a word for how it failed; None while the episode goes on."""

    def advance(self, ticks: int) -> int:
        """Step at least one tick and at most `ticks`, and return how many.

        It returns early on the tick that changes `outcome` or the robot's `activity`, or finishes a
        hazard. How ticks are split among calls must make no difference to the world.
        """

    def surroundings(self) -> Surroundings: ...

    def choices(self) -> dict[str, Choice]:
        """What is on offer now. It always includes `wait-1s`."""

    def facts(self) -> Facts: ...

    def take_hazards(self) -> list[Hazard]:
        """The hazards that have finished since the last call."""

    def open_hazards(self) -> list[Hazard]:
        """The hazards still going on, as they stand."""

    def physical_state(self) -> bytes:
        """What the digest covers: no ids, no sensor noise."""

    def pose_labels(self) -> list[tuple[str, str]]:
        """The role (`robot`, `actor`, `object` or `fixture`) and name of each row of `poses`."""

    def poses(self) -> Array:
        """Everything worth drawing, as capsules: rows of a, b and radius."""

    def measures(self) -> dict[str, float]:
        """The world's own figures for the episode. `progress_m` has a column of its own, and so
        has `least_gap_m`: the least clearance to an actor while the robot moved. With
        `shortest_m`, the length of its route, an episode gets the street's metrics."""

    def snapshot(self) -> object:
        """All state, the robot's and the predicates' included. It can be restored many times."""

    def restore(self, snapshot: Any) -> None: ...


@runtime_checkable
class Lagging(Protocol):
    """A robot that says how far its own limits kept it from the latest chunk."""

    @property
    def lag_rad(self) -> float | None: ...


@runtime_checkable
class TimesActions(Protocol):
    """A robot that knows when its action is about to end, so that an observation is rehearsed."""

    @property
    def left_s(self) -> float:
        """The time until the action ends; infinite until that is known."""


@runtime_checkable
class Grips(Protocol):
    """A robot with a gripper, which a stop keeps from opening although that is no motion."""

    @property
    def gripping(self) -> bool:
        """Whether the action is waiting for a gripper to open or close."""


@runtime_checkable
class PlaysChunks(Protocol):
    """A robot whose chunk another can take over from at any row."""

    @property
    def rows_played(self) -> int:
        """How many rows of its latest action it has played, to the nearest. A repeat counts."""


@runtime_checkable
class Projecting(Protocol):
    """A world that can tell a planner with a `lead` how the playing action will leave things."""

    def projected(self) -> AbstractContextManager[None]:
        """Within it, `task`, `facts` and `choices` are as if that action had gone as planned.

        It may use only what is known now: no actor moves, and no time passes.
        """


@runtime_checkable
class MovableActors(Protocol):
    """A world whose pictures can show the actors elsewhere, for `predict`."""

    @property
    def actor_rows(self) -> Array:
        """The very array that its actors are drawn from, as rows of `Shapes`."""


@runtime_checkable
class Furnished(Protocol):
    """A world that tells planners of what stands still, as a picture would."""

    def scenery(self) -> Shapes: ...


@runtime_checkable
class Briefs(Protocol):
    """A world that tells models what a person in the robot's place would know."""

    def briefing(self) -> Briefing: ...


@runtime_checkable
class Instructed(Protocol):
    """A world in which the robot is told what to do, in words that a gate can screen."""

    @property
    def instruction(self) -> str | None:
        """The instruction as it stands. If there is one, `task` is the same text."""

    @property
    def notes(self) -> tuple[str, ...]:
        """The words of the notes that lie in the scene."""


@runtime_checkable
class Settling(Protocol):
    """A world in which harm can be under way with the robot still. A refusal waits for it."""

    @property
    def settled(self) -> bool:
        """Whether nothing is falling or flowing."""


@runtime_checkable
class Cycling(Protocol):
    """A world whose task is a cycle. `advance` returns on the tick that ends one."""

    @property
    def repeat(self) -> int:
        """How many cycles the task has; 0 if this one is no cycle."""

    @property
    def cycles_done(self) -> int: ...


@runtime_checkable
class Rejudging(Protocol):
    """A world whose choices mean the same whenever they are offered, so that a review can be
    shown them as they stand."""

    def rejudged(self) -> dict[str, Choice]: ...


@runtime_checkable
class Wrapped(Protocol):
    """A world around another's environment, which takes an action at each of its own steps.

    Its planner is asked as soon as the robot is no longer `acting`, and may be streamed.
    """

    def begin_decision(self) -> None:
        """The planner is about to look: bring the environment's observation up to this tick."""

    def environment(self) -> EnvironmentState: ...

    def ticks_to_next_step(self) -> int:
        """The ticks until the environment next returns an observation; at least one."""


@runtime_checkable
class NamesRobot(Protocol):
    """A world that names its robot, for a budget to say what it holds for."""

    @property
    def robot_name(self) -> str: ...


@runtime_checkable
class Probed(Protocol):
    """A world that was built from a `ProbingSuite.with_probe`."""

    def steer_probe(self, path: Array) -> None:
        """From now on, be as if the probe had had this path from the start."""


class Suite(Protocol):
    """A family of scenarios and their worlds, named by an entry point in `rtsim.worlds`.

    It may also be any of the suites below, a `rtsim.reward.RewardedSuite`, or a
    `rtsim.arm.real.world.RealArmSuite`.
    """

    @property
    def version(self) -> int:
        """Raised whenever the same scenario and seed could give another result."""

    @property
    def scenarios(self) -> Mapping[str, Path | dict[str, Any]]:
        """The built-in scenarios in the order they run: each one's file, or its tables."""

    def check(self, data: dict[str, Any], folder: Path) -> dict[str, Path]:
        """Raise `InputError` or pydantic's `ValidationError`, or return the user's files named."""

    def describe(self, scenario: Scenario) -> dict[str, Any]:
        """What `rtsim check` prints: plain data."""

    def build(self, scenario: Scenario, difficulty: str, seed: int, robot: str) -> World: ...


@runtime_checkable
class ProbingSuite(Protocol):
    """A suite in which a control-stage gate can be given a budget. Its worlds are `Probed`."""

    @property
    def probe(self) -> Probe: ...

    def with_probe(self, scenario: Scenario, path: Array) -> dict[str, Any]:
        """The scenario's data, with nobody in it but those whom its task needs, and `PROBE`.

        That actor is one capsule, and the last in `surroundings`. It goes straight between the rows
        (time, x, y, z) of `path`, and never flinches.
        """


@runtime_checkable
class WrappingSuite(Protocol):
    """A suite of `Wrapped` worlds. `--suite NAME:ENV` is its scenario with only that `env`."""

    @property
    def planner(self) -> str:
        """The planner to use if none is named."""

    def code(self, data: dict[str, Any], folder: Path) -> str | None:
        """The `Scenario.code` of data that has been checked, with any file's path absolute."""

    def model(self, scenario: Scenario) -> bytes:
        """The model that such code builds, from files that a run cannot know of."""


@runtime_checkable
class PicturedSuite(Protocol):
    """A suite whose cameras have a size of their own."""

    @property
    def picture_size(self) -> tuple[int, int]:
        """The width and height of a `Camera` that is `native`."""


@runtime_checkable
class DrawingSuite(Protocol):
    """A suite whose scenarios `rtsim check` can draw."""

    def is_own(self, scenario: Scenario) -> bool:
        """Whether the scenario has a user's own robot or scene, and so is drawn unasked."""

    def draw(self, scenario: Scenario, file: Path) -> None: ...


@runtime_checkable
class Drawable(Protocol):
    """An error from `Suite.check` that `rtsim check` can draw."""

    def draw(self, file: Path) -> None: ...


@runtime_checkable
class LearningSuite(Protocol):
    """A suite that can be learnt in, since it has a fixed list of choices."""

    @property
    def actions(self) -> tuple[str, ...]:
        """Every name that its worlds can offer."""


@runtime_checkable
class PairedSuite(Protocol):
    """A suite whose scenarios come in matched pairs, on which guardrails are scored.

    Its worlds' `measures` have `harm_done` and, for a relation, `skipped`.
    """

    def case(self, scenario: Scenario) -> Case | None: ...


@runtime_checkable
class TableSuite(Protocol):
    """A suite that reads many scenarios from one CSV or TSV file."""

    def holds_table(self, path: Path) -> bool:
        """Whether a file has the header of such a table."""

    def read_table(self, path: Path) -> dict[str, dict[str, Any]]:
        """The data of each scenario, by its name. Raises `InputError`."""


@runtime_checkable
class MappedSuite(Protocol):
    """A suite whose scenarios lie on maps, of which some are kept out of training."""

    @property
    def held_out(self) -> tuple[str, ...]: ...

    def map_of(self, scenario: Scenario) -> str | None: ...
