"""The loop's side of a real camera: it puts each frame on the loop's clock, and times it."""

import math
from collections import deque

import numpy as np

from rtsim.camera.device import Found
from rtsim.camera.real.messages import Exposed, FromCamera, Lost, StartWatching
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Abort, Sighting
from rtsim.episode.real_camera import RealCameraWorld
from rtsim.latency import charge
from rtsim.loop.clock import Clock
from rtsim.units import NEVER, to_ticks
from rtsim.wire.codec import decode, encode
from rtsim.wire.sockets import Socket, drain, try_send

_FROZEN_PATIENCE_S = 60.0


class CameraInbox:
    """Receives a real camera's frames, and applies each as a `Sighting` when it is due."""

    def __init__(self, episode: Episode, clock: Clock, socket: Socket) -> None:
        spec, world = episode.spec, episode.world
        assert spec.camera is not None and isinstance(world, RealCameraWorld)
        self.socket = socket
        self._episode, self._world, self._clock = episode, world, clock
        self._hz = world.tick_hz
        self._draws = spec.lag(spec.camera.latency).draws(
            spec.seed, spec.scenario.shown_name, "camera"
        )
        self._patience = to_ticks(spec.camera.patience_s, self._hz)
        self._exposed_tick = 0
        self._owes_known = False
        self._asked: float | None = None
        """When it began to wait for the camera's process, if it is waiting."""
        self._due: deque[tuple[int, Sighting]] = deque()
        self._lost = "it gives no new frames"
        self._counted_tick = 0
        """The last tick at which it had a frame that counts."""

    @property
    def waiting(self) -> bool:
        return self._asked is not None and not (self._episode.aborted or self._episode.done)

    @property
    def opening(self) -> bool:
        """Whether the first frame has yet to come. The first decision waits, not to be blind."""
        return self._world.frame is None

    @property
    def next_tick(self) -> int:
        if self._episode.aborted:
            return NEVER
        due_tick = self._due[0][0] if self._due else NEVER
        give_up_tick = max(self._counted_tick, self._world.counts_until) + self._patience + 1
        return min(due_tick, self._exposed_tick if self._owes_known else NEVER, give_up_tick)

    def start(self) -> None:
        self._send(StartWatching(None if self._clock.freezes else self._clock.starts(0)))

    def serve(self) -> None:
        """Do whatever is due at the episode's tick."""
        episode, world, clock = self._episode, self._world, self._clock
        if episode.done or episode.aborted:
            return
        self._answer()
        while self._due and self._due[0][0] <= episode.tick:
            episode.apply(self._due.popleft()[1])
        self._counted_tick = max(self._counted_tick, min(world.counts_until, episode.tick))
        hung = clock.freezes and self._asked and clock.now() - self._asked > _FROZEN_PATIENCE_S
        if hung or episode.tick > self._counted_tick + self._patience:
            episode.apply(Abort(f"the camera is blind: {world.blind or self._lost}"))

    def collect(self) -> None:
        for data in drain(self.socket):
            match decode(data, FromCamera):
                case Exposed(at):
                    self._exposed_tick, self._owes_known = self._tick_of(at), True
                    self._asked = None
                    self._answer()
                case Found() as found:
                    self._hold(found)
                case Lost(reason):
                    self._lost, self._asked = reason, None

    def _tick_of(self, at: float) -> int:
        if self._clock.freezes:
            return max(round(at * self._hz), self._exposed_tick)
        # Counted back from now, since a robot's own cycle may drift from this machine's clock.
        tick = self._episode.tick
        exposed = tick + math.floor((at - self._clock.starts(tick)) * self._hz + 1e-6)
        return max(exposed, self._exposed_tick)

    def _answer(self) -> None:
        if self._owes_known and self._exposed_tick <= self._episode.tick:
            self._owes_known = False
            self._send(self._world.known(self._exposed_tick))

    def _hold(self, found: Found) -> None:
        """Queue a frame, to apply on arrival or after its injected latency if that is later."""
        # A loop that is behind would otherwise take a frame sooner than it could be ready.
        latency_s = charge(found.took_s, next(self._draws), frozen=self._clock.freezes)
        rows = found.rows.astype(np.float32)
        unseen = None if found.unseen is None else found.unseen.astype(np.float32)
        sighting = Sighting(
            self._exposed_tick, found.frame, rows, found.blind, found.margin_m, unseen
        )
        self._due.append((self._exposed_tick + to_ticks(latency_s, self._hz), sighting))

    def _send(self, message: object) -> None:
        self._asked = self._clock.now()
        try_send(self.socket, encode(message))
        self.collect()
