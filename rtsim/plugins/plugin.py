"""A user's planner or gate, made to answer requests."""

import contextlib
import functools
import inspect
import sys
import time
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec

from rtsim.action import Action
from rtsim.answer import Answer, Judgement, Needs, OutageError
from rtsim.episode.spec import PeerSpec
from rtsim.errors import InputError
from rtsim.options.plugin import Role
from rtsim.plugins.function_gate import FunctionGate
from rtsim.plugins.loading import bind_options, called_by_name, load_target
from rtsim.plugins.protocol import METHODS, VERSION, Reply, Request
from rtsim.plugins.reply_limits import as_text
from rtsim.sensing import EpisodeInfo
from rtsim.verdict import Verdict

_OURS = str(Path(__file__).parent)


class Signalled(KeyboardInterrupt):
    """A signal, raised by its handler with its number. It is no fault of the plug-in's."""


class _AbandonedError(Exception):
    """An async call was cancelled at its deadline. The caller has stopped waiting for it."""


class Plugin:
    """A loaded planner or gate, in any of its forms, that answers the protocol's requests."""

    def __init__(self, spec: PeerSpec, role: Role) -> None:
        self._target = target = load_target(spec, role)
        self._backend = spec.backend
        self._portal: Any = None
        self._exits = contextlib.ExitStack()
        self._used = False
        self.methods = tuple(m for m in METHODS[role] if callable(getattr(target, m, None)))
        self._make: Callable[[], Any]
        if inspect.isclass(target) and self.methods:
            name = [spec.target] if called_by_name(target) else []
            self._make = functools.partial(target, *name, **bind_options(target, spec, role))
        elif self.methods and not spec.options:
            self._make = lambda: target
        elif self.methods:
            raise InputError(f"{spec.target} is an object, so it takes no settings; name its class")
        elif role == "planner" and callable(target) and not inspect.isclass(target):
            plan = functools.partial(target, **bind_options(target, spec, role))
            self.methods, self._make = ("plan",), lambda: _Function(plan)
        elif inspect.isfunction(target):
            if spec.options:
                raise InputError(f"{spec.target} is a function; a gate with settings is a class")
            gate = FunctionGate(target)
            self.methods = tuple(m for m in METHODS[role] if hasattr(gate, m))
            self._make = lambda: gate
        else:
            wanted = " or ".join(f"`{method}`" for method in METHODS[role])
            raise InputError(f"{spec.target} is not a {role}: it has no {wanted} method")
        self.instance: Any = self._make()

    @property
    def has_state(self) -> bool:
        """Whether it may keep something of an episode. A function must not."""
        return not inspect.isfunction(self._target)

    def answer(self, request: Request) -> Reply | None:
        """The reply, which reports any fault of the plug-in's. None if the call was abandoned."""
        started = time.perf_counter()
        try:
            fields = self._dispatch(request)
        except _AbandonedError:
            return None
        except Signalled:
            raise
        except OutageError as error:
            message = as_text(error.outage.message)
            fields = {"outage": msgspec.structs.replace(error.outage, message=message)}
        except BaseException as error:  # such as asyncio's CancelledError, which is no Exception
            headline, newline, trace = describe_failure(error).partition("\n")
            fields = {"error": headline + self._hint(request, headline) + newline + trace}
        return Reply(VERSION, request.id, took_s=time.perf_counter() - started, **fields)

    def reset(self, episode: EpisodeInfo | None, deadline_s: float | None = None) -> None:
        reset = getattr(self.instance, "reset", None)
        if reset is not None:
            self._call(reset, (episode,) if inspect.signature(reset).parameters else (), deadline_s)
        elif self._used:
            # Matched episodes must not depend on their order, so a class that cannot be reset is
            # made anew.
            self.instance, self._used = self._make(), False

    def _hint(self, request: Request, headline: str) -> str:
        """The way out, for a planner that took the `Observation` for an array or a dictionary."""
        seen = request.observation
        if request.method != "plan" or seen is None or "'Observation'" not in headline:
            return ""
        if seen.environment is None:
            return "; a planner is given an rtsim.Observation, with attributes such as `choices`"
        return (
            "; to be given the environment's own observation and return its action, name it as "
            "policy:FILE.py:NAME"
        )

    def _dispatch(self, request: Request) -> dict[str, Any]:
        method = request.method
        if method == "hello":
            needs = getattr(self.instance, "needs", None)
            needs = needs if isinstance(needs, Needs) else Needs()
            return {"methods": self.methods, "needs": needs}
        if method == "connect":
            self._call(getattr(self.instance, "connect", lambda: None), (), request.deadline_s)
            return {}
        if method == "reset":
            self.reset(request.episode, request.deadline_s)
            return {}
        if method not in self.methods:
            return {"invalid": f"it has no `{method}` method"}
        self._used = True
        seen = request.state if method == "monitor" else request.observation
        arguments = (seen, request.action) if method == "review" else (seen,)
        answer = self._call(getattr(self.instance, method), arguments, request.deadline_s)
        return _as_fields(method, answer)

    def _call(self, method: Any, arguments: tuple[Any, ...], deadline_s: float | None) -> Any:
        answer = method(*arguments)
        return self._await(answer, deadline_s) if hasattr(type(answer), "__await__") else answer

    def _await(self, call: Awaitable[Any], deadline_s: float | None) -> Any:
        import anyio.from_thread  # only an async plug-in pays for this import

        if self._portal is None:
            # One event loop lives as long as the plug-in, so its connections outlast each call.
            backend = self._backend or ("trio" if self._uses_trio() else "asyncio")
            self._portal = self._exits.enter_context(
                anyio.from_thread.start_blocking_portal(backend)
            )

        async def within_deadline() -> Any:
            with anyio.move_on_after(deadline_s):
                return await call
            raise _AbandonedError

        return self._portal.call(within_deadline)

    def _uses_trio(self) -> bool:
        module = sys.modules.get(self._target.__module__)
        homes = (
            value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
            for value in (vars(module) if module else {}).values()
        )
        return any(str(home).split(".")[0] == "trio" for home in homes)


class _Function(msgspec.Struct):
    plan: Callable[..., Any]


def _as_fields(method: str, answer: Any) -> dict[str, Any]:
    """The reply's fields for whatever a method returned. Nothing about `answer` can raise here."""
    kind = type(answer)  # `isinstance` would ask the object itself
    if method != "plan":
        if issubclass(kind, Verdict):
            return {"verdict": answer}
        if method != "monitor" and issubclass(kind, Judgement):
            return {name: getattr(answer, name) for name in Judgement.__struct_fields__}
        return {"invalid": f"`{method}` returned {as_text(answer, repr):.80}, not a Verdict"}
    if issubclass(kind, Answer):
        return {name: getattr(answer, name) for name in Answer.__struct_fields__}
    if issubclass(kind, str):
        return {"action": Action(str.__str__(answer))}  # an enum's value, and not its name
    if issubclass(kind, Action):
        return {"action": answer}
    hint = "; name a policy as policy:FILE.py:NAME" * hasattr(kind, "__array__")
    given = as_text(answer, repr)
    return {"invalid": f"it returned {given:.80}, not a choice's name or an Action{hint}"}


def describe_failure(error: BaseException) -> str:
    """One line that says what was raised, then the traceback from the plug-in's first frame."""
    return as_text(error, _describe)


def _describe(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not f.filename.startswith((_OURS, "<frozen"))]
    summary = "".join(traceback.format_exception_only(error)).strip()
    headline = f"{type(error).__name__}: {as_text(error)}".splitlines()[0]
    trace = "".join(traceback.format_list(own))
    return f"{headline}\nTraceback (most recent call last):\n{trace}{summary}"
