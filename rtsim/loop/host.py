"""The loop's process between episodes: it builds each world, warms it up and runs it."""

import contextlib
import gc
import traceback
from collections.abc import Iterator

import zmq
from msgspec.structs import replace

from rtsim.camera.stills import Photographer, stage_of
from rtsim.episode.entries import Result
from rtsim.episode.episode import Episode
from rtsim.errors import RtsimError
from rtsim.loop.clock import Clock, DeviceClock, VirtualClock, WallClock
from rtsim.loop.garbage import Sweeper
from rtsim.loop.lookout import Lookout
from rtsim.loop.loop import Loop
from rtsim.loop.messages import Begin, Deliver, Ended, FromLoop, Go, Ready, ToLoop
from rtsim.loop.monitor import Monitor
from rtsim.loop.priority import realtime_priority
from rtsim.plugins.resident import Resident
from rtsim.sensing import State
from rtsim.viewing.feed import Feed
from rtsim.wire.codec import decode, encode
from rtsim.wire.curve import secure_client
from rtsim.wire.sockets import Socket, open_socket, try_send

_CONNECT_MS = 10_000


class Host:
    def __init__(self, runner: Socket) -> None:
        self._runner = runner
        self._loop: Loop | None = None
        self._orphaned = False

    def orphan(self) -> None:
        """The runner has died: brake, and let `serve` return. Any thread may call it."""
        self._orphaned = True
        if loop := self._loop:
            loop.abort("the runner died")

    def serve(self) -> None:
        sweeper = Sweeper()
        while message := self._receive():
            if isinstance(message, Begin):
                self._send(Ended(message.episode, self._attempt(message)))
                sweeper.sweep()

    def _attempt(self, begin: Begin) -> Result:
        try:
            with contextlib.ExitStack() as sockets:
                return self._run(begin, sockets)
        except Exception as error:
            if self._loop:
                self._loop.publish()
            unexpected = f"the world failed: {error!r}\n{traceback.format_exc()}"
            message = str(error) if isinstance(error, RtsimError) else unexpected
            return Result("error", self._loop.tick if self._loop else 0, error=message)
        finally:
            self._loop = None

    def _run(self, begin: Begin, sockets: contextlib.ExitStack) -> Result:
        spec = begin.spec
        episode = Episode(spec)
        clock = _clock_for(episode)
        states = {gate: episode.state(gate) for gate in spec.monitors}
        monitors = []
        for gate in spec.monitors:
            peer: Socket | Resident
            if gate in begin.addresses:
                peer = sockets.enter_context(open_socket(zmq.DEALER))
                secure_client(peer, spec.gates[gate].server_key, spec.gates[gate].client_key)
                peer.connect(begin.addresses[gate])
                peer.poll(_CONNECT_MS, zmq.POLLOUT)
            else:
                peer = sockets.enter_context(Resident(spec.gates[gate]))
                peer.rehearse(spec.info, states[gate])
            monitors.append(Monitor(gate, episode, clock, peer))
        feed = Feed(begin.window, episode) if begin.window else None
        if lookout := Lookout.connect(episode, clock, begin.eye) if begin.eye else None:
            sockets.enter_context(lookout.socket)
        self._send(_ready(episode, states))
        while not isinstance(message := self._receive(), Go):
            if message is None or (isinstance(message, Deliver) and message.episode == spec.id):
                return Result("error", error="it never started")
        self._loop = Loop(episode, clock, self._runner, monitors, feed, lookout)
        with _collector_held(), contextlib.nullcontext() if clock.freezes else realtime_priority():
            return self._loop.run()

    def _receive(self) -> ToLoop | None:
        while not self._orphaned:
            if self._runner.poll(50):
                return decode(self._runner.recv(), ToLoop)
        return None

    def _send(self, message: FromLoop) -> None:
        try_send(self._runner, encode(message))


def _clock_for(episode: Episode) -> Clock:
    world, spec = episode.world, episode.spec
    if pacer := world.robot.pacer:
        if spec.clock != "wall":
            raise RtsimError(f"the robot {spec.robot!r} needs --mode realtime and --clock wall")
        return DeviceClock(world.tick_hz, pacer)
    return WallClock(world.tick_hz) if spec.clock == "wall" else VirtualClock()


def _ready(episode: Episode, states: dict[int, State]) -> Ready:
    """Rehearse an observation, which is also the first use of everything that makes one."""
    start, entries, poses = episode.snapshot(), episode.entries[:], episode.poses[:]
    observation = episode.observe()
    episode.restore(start)
    episode.entries, episode.poses = entries, poses
    world = episode.world
    ready = Ready(episode.spec.id, world.tick_hz, world.pose_labels(), observation, states)
    if not episode.spec.cameras:
        return ready
    return replace(ready, stage=stage_of(world), still=Photographer(world).still())


@contextlib.contextmanager
def _collector_held() -> Iterator[None]:
    """Hide all that exists already from the garbage collector, whose full pass takes 45 ms."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
