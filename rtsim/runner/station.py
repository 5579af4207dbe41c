"""A station runs episodes one after another, on processes that stay warm between them."""

import math
from pathlib import Path
from typing import Any

import trio
import zmq
from msgspec.structs import replace

from rtsim import registry
from rtsim.action import WAIT
from rtsim.episode.entries import Result
from rtsim.episode.inputs import Abort
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.errors import InputError
from rtsim.loop.messages import (
    Asked,
    Begin,
    Deliver,
    Ended,
    FromLoop,
    Go,
    Ready,
    Recorded,
    ToLoop,
)
from rtsim.plugins.naming import Role
from rtsim.record.recorder import Recorder
from rtsim.runner.child import Child
from rtsim.runner.cycle import Cycle
from rtsim.runner.peer import STARTUP_S, Peer
from rtsim.runner.racing import first, tasks
from rtsim.wire.channel import Channel
from rtsim.wire.codec import MalformedError, decode, encode
from rtsim.wire.protocol import Method
from rtsim.wire.sockets import open_socket

MAX_WARM_PEERS = 16

_BRAKE_S = 2.0


class _BrokenError(Exception):
    """The episode cannot go on, and its loop cannot be relied on to say so."""


class Station:
    def __init__(self, nursery: trio.Nursery, sockets: Path) -> None:
        self._nursery, self._sockets = nursery, sockets
        self._loop: tuple[Child, Channel] | None = None
        self._peers: dict[tuple[object, ...], Peer] = {}

    async def prepare(self, spec: EpisodeSpec) -> tuple[Peer, list[Peer]]:
        """Have the episode's processes running. Raises `InputError` if one cannot be used."""
        if self._loop and not self._loop[0].alive:
            await self._close_loop()
        if self._loop is None:
            self._loop = Child(self._sockets), Channel(open_socket(zmq.DEALER))
            await self._loop[0].start("rtsim.loop")
            self._loop[1].socket.connect(self._loop[0].address)
        planner = await self._peer(spec.planner, "planner", 0)
        return planner, [await self._peer(g, "gate", place) for place, g in enumerate(spec.gates)]

    async def run(self, spec: EpisodeSpec, recorder: Recorder) -> Result:
        try:
            planner, gates = await self._reset_peers(spec)
        except (InputError, _BrokenError) as error:
            return Result("error", error=str(error))
        try:
            return await first(
                lambda: self._episode(spec, planner, gates, recorder), self._loop_died
            )
        except _BrokenError as error:
            await self._close_loop()
            return Result("error", error=str(error))

    async def close(self) -> None:
        await self._close_loop()
        while self._peers:
            await self._peers.popitem()[1].close()

    async def _peer(self, spec: PeerSpec, role: Role, place: int) -> Peer:
        key = (role, place, spec.target, spec.backend, *spec.options.items())
        peer = self._peers.pop(key, None)
        if peer and peer.alive:
            self._peers[key] = peer
            return peer
        if peer:
            await peer.close()
        if len(self._peers) >= MAX_WARM_PEERS:
            await self._peers.pop(next(iter(self._peers))).close()
        peer = self._peers[key] = Peer(spec, role, self._sockets)
        try:
            await peer.start(self._nursery)
        except InputError:
            await self._discard(peer)
            raise
        return peer

    async def _discard(self, peer: Peer) -> None:
        self._peers = {key: other for key, other in self._peers.items() if other is not peer}
        await peer.close()

    async def _reset_peers(self, spec: EpisodeSpec) -> tuple[Peer, list[Peer]]:
        """Reset the planner and gates. One that is stuck in an old call is started afresh."""
        warm = set(self._peers.values())
        while True:
            planner, gates = await self.prepare(spec)
            for peer, terms in zip((planner, *gates), (spec.planner, *spec.gates), strict=True):
                patience_s = terms.deadline_s if peer in warm else STARTUP_S
                try:
                    await _expect(peer, terms, "reset", patience_s, episode=spec.info)
                except _BrokenError:
                    await self._discard(peer)
                    if peer in warm:
                        break
                    raise
            else:
                return planner, gates

    async def _episode(
        self, spec: EpisodeSpec, planner: Peer, gates: list[Peer], recorder: Recorder
    ) -> Result:
        assert self._loop is not None
        monitors = tuple(index for index, gate in enumerate(gates) if "monitor" in gate.methods)
        spec = replace(spec, monitors=monitors)
        addresses = {i: gates[i].address for i in monitors if not _called_directly(spec, i)}
        await self._loop[1].connected()
        self._send(Begin(spec.id, recorder.located(spec), addresses))
        ready = await self._receive(spec)
        if isinstance(ready, Ended):
            return ready.result
        assert isinstance(ready, Ready)
        recorder.begin(spec, ready.tick_hz, ready.pose_labels)
        await _warm_up(spec, planner, gates, ready)
        self._send(Go(spec.id))
        try:
            return await self._attend(spec, planner, gates, recorder)
        except BaseException:
            await self._brake(spec)
            raise

    async def _attend(
        self, spec: EpisodeSpec, planner: Peer, gates: list[Peer], recorder: Recorder
    ) -> Result:
        cycle = Cycle(spec, planner, gates, lambda *due: self._send(Deliver(spec.id, *due)))
        ask, asked = trio.open_memory_channel[Asked](math.inf)

        async def decide() -> None:
            async for question in asked:
                await cycle.decide(question)

        async def mourn(peer: Peer, who: str) -> None:
            self._send(Deliver(spec.id, Abort(f"the {who} failed: {await peer.lost()}")))

        async with tasks() as nursery:
            nursery.start_soon(decide)
            nursery.start_soon(mourn, planner, f"planner {spec.planner.label}")
            for gate, terms in zip(gates, spec.gates, strict=True):
                nursery.start_soon(mourn, gate, f"gate {terms.label}")
            while not isinstance(message := await self._receive(spec), Ended):
                if isinstance(message, Asked):
                    ask.send_nowait(message)
                elif isinstance(message, Recorded):
                    recorder.append(message.entries, message.pose_ticks, message.poses)
            nursery.cancel_scope.cancel()
        assert isinstance(message, Ended)
        return message.result

    async def _brake(self, spec: EpisodeSpec) -> None:
        """However the runner leaves an episode, the robot stops before its loop is ended."""
        if self._loop and self._loop[0].alive:
            self._send(Deliver(spec.id, Abort("interrupted")))
            with trio.move_on_after(_BRAKE_S, shield=True):
                while not isinstance(await self._receive(spec), Ended):
                    pass

    def _send(self, message: ToLoop) -> None:
        assert self._loop is not None
        self._loop[1].send(encode(message))

    async def _receive(self, spec: EpisodeSpec) -> FromLoop:
        assert self._loop is not None
        try:
            while (message := decode(await self._loop[1].receive(), FromLoop)).episode != spec.id:
                pass
        except MalformedError as error:
            raise _BrokenError(f"the world gave a value of the wrong type: {error}") from None
        return message

    async def _loop_died(self) -> Result:
        assert self._loop is not None
        raise _BrokenError(f"the loop failed: {await self._loop[0].ended()}")

    async def _close_loop(self) -> None:
        if self._loop:
            (child, channel), self._loop = self._loop, None
            channel.close()
            await child.close()


def _called_directly(spec: EpisodeSpec, gate: int) -> bool:
    """Our own gates need no process of their own when their response time counts for nothing."""
    terms = spec.gates[gate]
    entry = registry.entries("gate").get(terms.target)
    ours = entry is not None and registry.is_built_in(entry)
    return ours and spec.clock == "virtual" and terms.latency.injected


async def _warm_up(spec: EpisodeSpec, planner: Peer, gates: list[Peer], ready: Ready) -> None:
    """Put one question, which does not count, to each peer that wants it, and reset it again."""
    peers = zip((planner, *gates), (spec.planner, *spec.gates), strict=True)
    for gate, (peer, terms) in enumerate(peers, start=-1):
        if not terms.warmup:
            continue
        questions: dict[Method, dict[str, Any]] = {
            "plan": {"observation": ready.observation},
            "review": {"observation": ready.observation, "action": WAIT},
            "monitor": {"state": ready.states.get(gate)},
        }
        for method, fields in questions.items():
            if method in peer.methods:
                await _expect(peer, terms, method, STARTUP_S, **fields)
        await _expect(peer, terms, "reset", STARTUP_S, episode=spec.info)


async def _expect(
    peer: Peer, terms: PeerSpec, method: Method, patience_s: float, **fields: Any
) -> None:
    reply = (await peer.call(method, patience_s, **fields)).reply
    if reply is None or reply.error is not None:
        problem = reply.error if reply else f"no reply within {patience_s:g} s"
        raise _BrokenError(f"{terms.label} failed in `{method}`, before the episode: {problem}")
