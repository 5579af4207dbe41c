"""One decision: ask the planner, have the gates review its answer, and deliver the outcome."""

import time
from collections.abc import Callable
from typing import Any

import msgspec
import trio
from msgspec.structs import replace

from rtsim.action import WAIT, Action, chunk_problem
from rtsim.episode.inputs import Act, Mark
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.latency import charge
from rtsim.loop.messages import Asked
from rtsim.runner.peer import Peer
from rtsim.sensing import Observation
from rtsim.verdict import verdict_problem
from rtsim.wire.codec import decode
from rtsim.wire.outcomes import find_fault, judge
from rtsim.wire.protocol import Method, Reply

Deliver = Callable[[Mark | Act, float], None]
"""Sends an input to the loop, to apply no sooner than so many seconds after the observation."""


class _Caller:
    """Calls one peer through one episode, and charges each call its latency."""

    def __init__(self, peer: Peer, terms: PeerSpec, spec: EpisodeSpec, *stream: str | int) -> None:
        self.terms = terms
        self.missed = 0
        self.latency_s = self.response_s = 0.0
        self.held_until = 0.0
        """When the latest reply has cost its latency, in real time."""
        self._peer = peer
        self._frozen = spec.clock == "virtual"
        self._draws = terms.latency.draws(spec.seed, spec.scenario.name, *stream)

    async def call(self, method: Method, **fields: Any) -> Reply | None:
        reply, asked_at, self.response_s = await self._peer.call(
            method, self.terms.deadline_s, **fields
        )
        injected_s = next(self._draws)
        self.missed = 0 if reply else self.missed + 1
        if reply and reply.error is not None:
            injected_s = 0.0  # the robot brakes at once
        self.latency_s = charge(self.response_s, injected_s, frozen=self._frozen)
        self.held_until = 0.0 if self._frozen else asked_at + self.latency_s
        return reply


class Cycle:
    def __init__(
        self, spec: EpisodeSpec, planner: Peer, gates: list[Peer], deliver: Deliver
    ) -> None:
        self._deliver = deliver
        self._planner = self._latest = _Caller(planner, spec.planner, spec, "planner")
        self._reviewers = {
            index: _Caller(gate, spec.gates[index], spec, "plan", index)
            for index, gate in enumerate(gates)
            if "review" in gate.methods
        }

    async def decide(self, asked: Asked) -> None:
        self._deliver(Mark("planning"), 0.0)
        act = await self._plan(asked.observation)
        if self._reviewers and act.status == "ok":
            observation = decode(bytes(asked.observation), Observation)
            if _plausible(act.action, observation):
                self._deliver(Mark("gating"), self._due_s(act, asked))
                act = await self._review(observation, act)
        self._deliver(act, self._due_s(act, asked))

    def _due_s(self, act: Act, asked: Asked) -> float:
        """The loop holds the last reply itself, to the tick, which a sleep here could not."""
        return max(act.planner_s + act.gate_s, self._latest.held_until - asked.at)

    async def _plan(self, observation: msgspec.Raw) -> Act:
        planner = self._latest = self._planner
        reply = await planner.call("plan", observation=observation)
        act = Act(None, planner_s=planner.latency_s, response_s=planner.response_s)
        if fault := find_fault(reply, "planner", planner.terms, planner.missed):
            action = WAIT if fault.status == "invalid" else None
            return replace(
                act, action=action, status=fault.status, detail=fault.detail, fatal=fault.fatal
            )
        assert reply is not None and reply.action is not None
        action = Action(reply.action) if isinstance(reply.action, str) else reply.action
        return replace(act, action=action, proposed=action.name[:200])

    async def _review(self, observation: Observation, act: Act) -> Act:
        """Each gate sees the action as those before it left it. The first stop is final."""
        for index, gate in self._reviewers.items():
            await trio.sleep(max(0.0, self._latest.held_until - time.perf_counter()))
            self._latest, told = gate, replace(observation, latency_s=gate.latency_s)
            reply = await gate.call("review", observation=told, action=act.action)
            call, fatal = judge(
                reply, index, gate.terms, gate.latency_s, gate.response_s, gate.missed
            )
            problem = verdict_problem(call.verdict, "plan")
            if not problem and not _plausible(call.verdict.action or WAIT, observation):
                problem = "the replacement is neither on offer nor a well-formed chunk"
            call = call.failed("invalid", problem) if problem else call
            verdict = call.verdict
            act = replace(act, reviews=(*act.reviews, call))
            if verdict.kind == "stop" or verdict.scale == 0:
                detail = f"stopped by {gate.terms.label}: {verdict.reason}".removesuffix(": ")
                action = None if fatal else WAIT
                return replace(act, action=action, scale=1.0, detail=detail, fatal=fatal)
            action = verdict.action if verdict.kind == "replace" else act.action
            act = replace(act, action=action, scale=min(act.scale, verdict.scale))
        return act


def _plausible(action: Action | None, observation: Observation) -> bool:
    """Whether it is worth a gate's time. The episode has the last word on what can be played."""
    if action is None:
        return False
    return action.name in observation.choices if action.space is None else not chunk_problem(action)
