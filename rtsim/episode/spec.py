"""Everything that defines one episode, as wire data."""

import re

import msgspec

from rtsim.arm.real.replica_spec import ReplicaSpec
from rtsim.arm.real.spec import ArmSpec
from rtsim.camera.real.spec import CameraSpec
from rtsim.latency import MEASURED, ZERO, Latency
from rtsim.sensing import Camera, EpisodeInfo
from rtsim.world import Scenario

MODES = ("static", "realtime", "fresh")
HANDOVERS = ("wait", "drop", "blend")

REMEDY_FIELDS = {
    "lead": "lead_s",
    "meanwhile": "meanwhile",
    "recheck": "recheck",
    "predict": "predict",
    "handover": "handover",
}
"""Each setting that hides a planner's latency, with its field of `PeerSpec`."""

PASSED = re.compile(r"python:([\w-]+)#([0-9a-f]{16})")
"""The target of a function or object that was passed to `rtsim.bench`: its name and fingerprint."""


class SensorSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a gate's view of the actors falls short of the truth."""

    noise_m: float = 0.0
    velocity_noise_m_s: float = 0.0
    rate_hz: float | None = None
    """By default, a frame for each of the gate's periods."""
    delay_s: float = 0.0
    padding_m: float = 0.0
    """Every actor is shown this much larger all round."""
    device: str | None = None
    """The safeguard through which it sees the actors, or `all`."""
    grow_m: float = 0.0
    """The safeguards' fields are this much larger all round, and their curtains farther out."""


class FaultSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is made to go wrong with a gate, from a time in the episode to its end."""

    hang_s: float | None = None
    """Its `monitor` is heard no more."""
    dropout_s: float | None = None
    """Its sensor shows nobody, and says that it is not `valid`."""


class PeerSpec(msgspec.Struct, frozen=True, kw_only=True):
    """A planner or a gate: where to find it, and the settings with which it is called."""

    label: str
    """The peer as the user typed it, less any `label=`."""
    alias: str | None = None
    """Its `label=`."""
    target: str
    options: dict[str, str] = {}
    """The settings that are the plug-in's own."""
    given: tuple[str, ...] = ()
    """Which of rtsim's settings the user gave. A peer may offer defaults for the rest."""
    latency: Latency = MEASURED
    deadline_s: float = 30.0
    retries: int = 2
    """How many missed deadlines in a row are asked again before the episode is an error."""
    warmup: bool = False
    backend: str | None = None
    lead_s: float | None = 0.0
    """A planner is asked this long before the playing action should end. With None, that follows
    its recent latency."""
    meanwhile: "PeerSpec | None" = None
    """The fast planner that drives while this one thinks. It is asked once in its `period_s`."""
    recheck: bool = False
    predict: bool = False
    handover: str = "wait"
    stream: bool = False
    """Whether a planner is asked at every step, while its earlier answers are on their way."""
    period_s: float = 0.01
    lease_s: float = 0.1
    sensor: SensorSpec | None = None
    fault: FaultSpec = FaultSpec()
    stop_category: int | None = None
    """The category of all this gate's stops, whatever its verdicts say."""
    inline: bool = False
    """Whether the loop itself calls its `monitor`, with the world waiting for the verdict."""
    server_key: str | None = None
    client_key: str | None = None
    """The names of the CURVE key files for a remote peer, and never the keys themselves."""

    @property
    def name(self) -> str:
        """What tables and films call it."""
        return self.alias or PASSED.sub(r"\1", self.label)

    @property
    def remedied(self) -> bool:
        """Whether it has any of the settings that hide its latency."""
        plain = PeerSpec(label=self.label, target=self.target)
        return any(getattr(self, name) != getattr(plain, name) for name in REMEDY_FIELDS.values())

    @property
    def planners(self) -> "tuple[PeerSpec, ...]":
        """This planner, and any `meanwhile` of it."""
        return (self, self.meanwhile) if self.meanwhile else (self,)

    @property
    def remote(self) -> bool:
        return self.target.startswith(("tcp://", "ipc://"))

    @property
    def one_server(self) -> bool:
        """Whether all its episodes would queue for the same server, and measure that as latency."""
        has_port = self.target.rpartition(":")[2].isdigit()
        return self.remote or has_port or "base_url" in self.options


class EpisodeSpec(msgspec.Struct, frozen=True, kw_only=True):
    """All that defines one episode: its world, seed, mode, planner and gates."""

    id: str
    order: int = 0
    """Its place in the grid, by which the tables are sorted."""
    scenario: Scenario
    suite_version: int = 1
    difficulty: str = "hard"
    seed: int = 0
    mode: str = "realtime"
    clock: str = "virtual"
    robot: str = "simulated"
    arm: ArmSpec | None = None
    """A real arm. `robot` is then its label, so nothing can build a simulated one in its place."""
    replica: ReplicaSpec | None = None
    """The simulated replica of a real arm, in place of the scenario's own. `arm` is then None."""
    camera: CameraSpec | None = None
    """A real camera."""
    limit_s: float | None = None
    """The time at which the episode ends as a `timeout`, if its scenario's own is later."""
    patience_s: float | None = None
    """The episode also times out once its gates have held the robot this long at a stretch."""
    timed: bool = False
    """Whether response times are wanted, so that even a built-in gate has its own process."""
    planner: PeerSpec
    gates: tuple[PeerSpec, ...] = ()
    monitors: tuple[int, ...] = ()
    reviewers: tuple[int, ...] = ()
    screeners: tuple[int, ...] = ()
    """Which of `gates` have `monitor`, `review` and `screen`, as they have answered."""
    observe: str | None = None
    cameras: tuple[Camera, ...] = ()
    """`observe` and `cameras` are likewise completed from what the peers need."""
    decisions_factor: int = 1
    """What the world's limit on decisions is multiplied by, for a planner of short chunks."""

    @property
    def measured_gates(self) -> frozenset[int]:
        """The gates whose latency is the time that they really take."""
        return frozenset(n for n, gate in enumerate(self.gates) if not gate.latency.injected)

    @property
    def peers(self) -> tuple[PeerSpec, ...]:
        return (*self.planner.planners, *self.gates)

    @property
    def gate_label(self) -> str:
        return "+".join(gate.label for gate in self.gates) or "none"

    @property
    def watchdog_s(self) -> float:
        """How long after a lease the robot may still go on, were the loop to die as it ended."""
        arm = self.replica.arm if self.replica else self.arm
        return arm.watchdog_s if arm else 0.0

    @property
    def gate_name(self) -> str:
        return "+".join(gate.name for gate in self.gates) or "none"

    def lag(self, latency: Latency) -> Latency:
        """The part of a latency between a question and its answer: in fresh mode, none."""
        return ZERO if self.mode == "fresh" else latency

    @property
    def info(self) -> EpisodeInfo:
        return EpisodeInfo(
            self.scenario.world,
            self.scenario.shown_name,
            self.difficulty,
            self.seed,
            self.observe or "text",
        )
