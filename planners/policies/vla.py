"""A client for vla-eval's model servers, which speak msgpack over a websocket."""

import itertools
import time
from typing import Any

import msgspec
import numpy as np
import trio

from planners.policies.arm_chunks import ArmChunks
from planners.policies.arrays import MismatchError, array_in, pack, text_keys, unpack
from planners.policies.client import CONNECT_S, PolicyClient, ServerError
from planners.policies.conversion import Inputs
from planners.policies.environment_chunks import EnvironmentChunks, environment_of
from planners.policies.euler_angle_deltas import from_euler, to_euler
from planners.policies.profile import EnvironmentProfile, Profile
from planners.policies.vla_specs import Declaration
from planners.policies.websocket import WebSocketLink
from rtsim.action import MAX_CHUNK_ROWS, Action
from rtsim.answer import Answer, OutageError
from rtsim.errors import InputError
from rtsim.sensing import Array, EpisodeInfo, Observation

PROTOCOL_VERSION = 1

_STATE_KEYS = ("states", "state")


class Vla(PolicyClient):
    """A policy behind a vla-eval model server: `vla:ws://HOST:PORT[profile=metaworld]`.

    Most such servers keep a chunk to themselves, and answer each observation with its next row.
    Here one decision is one inference, so the whole chunk is fetched at once. `chunk_size` is how
    many rows that is; by default they are counted on a connection's first call.
    """

    server = "vla"
    usual_port = 8000
    scheme = "ws://"

    def __init__(
        self,
        name: str,
        /,
        profile: str = "",
        instruction: str = "",
        overlap: int | None = None,
        thinking: str = "",
        play: int | None = None,
        chunk_size: int | None = None,
    ) -> None:
        super().__init__(name, profile, instruction)
        _refuse_unread_keys(self.profile, profile)
        if isinstance(self.profile, Profile):
            if thinking or play is not None:
                raise InputError(
                    "thinking and play are settings for a wrapped environment; for an arm, set "
                    "overlap, or action.play in the profile"
                )
            self._playback = ArmChunks(self.profile, overlap)
        elif overlap is not None:
            raise InputError("overlap is a setting for an arm; here, set thinking and play")
        else:
            self._playback = EnvironmentChunks(thinking or "hold", play)
        if chunk_size is not None and chunk_size not in range(1, MAX_CHUNK_ROWS + 1):
            raise InputError(f"chunk_size is {chunk_size!r}; give 1 to {MAX_CHUNK_ROWS} rows")
        self._chunk_size = None if chunk_size is None else int(chunk_size)
        self._session: _Session | None = None
        self._task: dict[str, str] = {}

    async def connect(self) -> None:
        await self._connected()

    async def reset(self, episode: EpisodeInfo | None = None) -> None:
        """End the server's episode. The next begins here too, where it costs no latency."""
        self._task = {"name": episode.scenario, "suite": episode.world} if episode else {}
        session = await self._connected()
        try:
            await session.begin_episode(self._task)
        except (MismatchError, ServerError) as error:
            raise OutageError(f"{self.who} could not begin an episode: {error}") from None

    async def infer(self, inputs: Inputs) -> Array:
        session = await self._connected()
        wanted = session.declared.state_size
        for values in inputs.state.values():
            if wanted not in (None, len(values)):
                raise MismatchError(f"it wants {wanted} values of state, and is sent {len(values)}")
        if not session.in_episode:
            await session.begin_episode(self._task)
        with session.link.exchange():
            seen = {"images": inputs.images, **inputs.state, **inputs.text}
            await session.send("observation", seen | self._handover(inputs))
            rows = self._read(await session.receive("action"))
            if rows.ndim == 1:
                rows = np.stack([rows, *await self._buffered(session)])
        arm = self._playback if isinstance(self._playback, ArmChunks) else None
        if arm and len(rows) < (needed := arm.rows_needed(inputs.handover is not None)):
            raise MismatchError(f"a chunk has {len(rows)} rows, but play and overlap need {needed}")
        return rows

    def action(self, rows: Array, observation: Observation) -> Action | Answer:
        if not isinstance(self._playback, ArmChunks):
            return self._playback.action(rows, environment_of(observation), observation.handover)
        chunk = self._playback.action(rows.astype(np.float64), observation)
        if self._steps_by_euler and isinstance(chunk, Action):
            steps = from_euler(np.array(chunk.targets))
            return Action.chunk("tool_delta", steps, chunk.period_s, chunk.gripper)
        return chunk

    @property
    def _steps_by_euler(self) -> bool:
        declared = self._session is not None and self._session.declared.turns_by_euler
        return declared and self.profile.action.space == "tool_delta"

    def _handover(self, inputs: Inputs) -> dict[str, object]:
        """What the policy is told of the playing chunk, with its turns as the policy gives them."""
        told, profile = dict(inputs.handover or {}), self.profile
        key = profile.handover.rows_key
        if isinstance(profile, Profile) and self._steps_by_euler and key in told:
            told[key] = rows = np.array(told[key])
            rows[:, :-1] = to_euler(rows[:, :-1] * profile.action.scale) / profile.action.scale
        return told

    async def _buffered(self, session: "_Session") -> list[Array]:
        """The rest of a chunk. Each row is asked for with no observation at all.

        The server hands out a buffered row without a look at the request. Once it has none, it
        turns to its model, which fails on this one where it would run on an empty or an old one.
        """
        if size := self._chunk_size or session.chunk_size:
            replies = await session.take_buffered(size - 1)
        else:
            replies = await session.count_buffered()
            session.chunk_size = len(replies) + 1
        rows = list(map(self._read, replies))
        if any(row.ndim != 1 for row in rows):
            raise MismatchError("it answered with one row, and then with several")
        return rows

    def _read(self, reply: object) -> Array:
        """A reply's row or rows, in the precision that they came in."""
        key, found = self.profile.action.key, text_keys(reply)
        width = self.profile.action.columns + isinstance(self.profile, Profile)
        rows = array_in(reply, key)
        if rows.ndim not in (1, 2) or rows.shape[-1] != width or not rows.size:
            wanted = f"({width},) or (rows, {width})"
            raise MismatchError(f"{key!r} has the shape {rows.shape}, not {wanted}")
        single = text_keys(found[key]).get("dtype") == "<f4"
        return rows.astype(np.float32 if single else np.float64)

    async def _connected(self) -> "_Session":
        if self._session and self._session.link.usable:
            return self._session
        session = _Session(self.who)
        try:
            with trio.fail_after(CONNECT_S):
                await session.link.open(self.host, self.port)
                await session.greet()
        except (trio.TooSlowError, MismatchError, ServerError) as error:
            cause = str(error) or f"nothing came in {CONNECT_S:g} s"
            raise OutageError(
                f"{self.who} did not say hello ({cause}); is that its port?"
            ) from None
        with session.link.exchange():
            if (version := session.declared.protocol_version) != PROTOCOL_VERSION:
                raise InputError(f"{self.who} speaks protocol {version}, not {PROTOCOL_VERSION}")
            if problems := list(session.declared.mismatches(self.profile)):
                raise InputError(f"the profile does not fit {self.who}: {'; '.join(problems)}")
        self._session = session
        if self._steps_by_euler:
            from_euler(np.zeros((1, 6)))  # or its import would be charged to the first decision
        return session


class _Message(msgspec.Struct):
    type: str
    payload: Any


class _Session:
    """One connection, to which the server ties its episode and its buffered rows."""

    declared: Declaration

    def __init__(self, who: str) -> None:
        self.link = WebSocketLink(who)
        self.in_episode = False
        self.chunk_size: int | None = None
        """As counted. A server that is connected to anew may have been started with another."""
        self._sent = itertools.count(1)

    async def greet(self) -> None:
        with self.link.exchange():
            await self._say_hello()
            try:
                self.declared = msgspec.convert(await self.receive("hello"), Declaration)
            except msgspec.ValidationError as error:
                raise MismatchError(str(error)) from None

    async def begin_episode(self, task: dict[str, str]) -> None:
        with self.link.exchange():
            if self.in_episode:
                await self.send("episode_end", {})
            await self.send("episode_start", {"task": task})
            # Only a failure is answered. Replies keep their order, so one would come before this.
            await self._say_hello()
            await self.receive("hello")
        self.in_episode = True

    async def count_buffered(self) -> list[Any]:
        """Every buffered row. The request after the last leaves one error in the server's log."""
        rows: list[Any] = []
        while len(rows) < MAX_CHUNK_ROWS:
            await self.send("observation", None)
            await self._say_hello()  # one that infers in the background does not answer a failure
            message = await self._next()
            if message.type != "hello":
                await self.receive("hello")
            if message.type != "action":
                return rows
            rows.append(message.payload)
        raise MismatchError(
            f"it gave over {MAX_CHUNK_ROWS} rows for one observation, as a model does that never "
            "reads one; set chunk_size to the server's"
        )

    async def take_buffered(self, count: int) -> list[Any]:
        """So many buffered rows, for one round trip."""
        for _ in range(count):
            await self.send("observation", None)
        rows: list[Any] = []
        try:
            while len(rows) < count:
                rows.append(await self.receive("action"))
        except ServerError:
            raise MismatchError(f"its chunk has {len(rows) + 1} rows, not {count + 1}") from None
        return rows

    async def send(self, kind: str, payload: object) -> None:
        message = {"type": kind, "payload": payload, "seq": next(self._sent)}
        await self.link.send(pack(message | {"timestamp": time.time()}, "vla"))

    async def receive(self, kind: str) -> Any:
        """The payload of the next message, which must be of this kind."""
        message = await self._next()
        if message.type == "error":
            raise ServerError(str(text_keys(message.payload).get("error"))[:500])
        if message.type != kind:
            raise MismatchError(f"it sent {message.type!r:.40} in place of {kind!r}")
        return message.payload

    async def _say_hello(self) -> None:
        await self.send("hello", {"protocol_version": PROTOCOL_VERSION})

    async def _next(self) -> _Message:
        data = await self.link.receive()
        try:
            return msgspec.convert(
                unpack(data.encode() if isinstance(data, str) else data), _Message
            )
        except msgspec.ValidationError as error:
            raise MismatchError(f"the reply is not one of vla-eval's: {error}") from None


def _refuse_unread_keys(profile: Profile | EnvironmentProfile, name: str) -> None:
    """The servers put a blank in place of an input that is under another key."""
    if profile.instruction.key != "task_description":
        raise InputError(f'{name}: a vla-eval server reads instruction.key = "task_description"')
    if len(keys := profile.state.sent_under) > 1 or not set(keys) <= set(_STATE_KEYS):
        raise InputError(f'{name}: a vla-eval server reads one state, under "states" or "state"')
    if {"images", *_STATE_KEYS} & {profile.handover.delay_key, profile.handover.rows_key}:
        raise InputError(f"{name}: a vla-eval server reads a key of [handover] as an input")
    if isinstance(profile, Profile) and profile.action.gripper_key:
        raise InputError(f"{name}: a vla-eval server gives one array; remove action.gripper_key")
