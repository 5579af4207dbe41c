"""Whatever a plug-in returns is at worst `invalid`; whatever it raises is reported as text."""

import dataclasses
import enum
import sys
import weakref

import numpy as np
import pytest

from rtsim import Action
from rtsim.answer import Answer, Judgement, OutageError
from rtsim.episode.spec import PeerSpec
from rtsim.errors import InputError
from rtsim.plugins import plugin
from rtsim.plugins.faults import find_fault
from rtsim.plugins.protocol import VERSION, Request, read_reply
from rtsim.plugins.server import write_reply
from rtsim.verdict import Verdict

SPEC = PeerSpec(label="mine", target="mine:Mine")


def shown_by(show):
    return type("Odd", (), {"__repr__": lambda _: show()})()


@dataclasses.dataclass(init=False, repr=False)
class Unreadable:
    __slots__ = ()
    field: float = property(lambda _: 1 / 0)


def ring():
    (items := []).append(items)
    return items


ODD = {
    "huge": lambda: 10**5000,
    "huge-within": lambda: [10**5000],
    "repr-raises": lambda: shown_by(lambda: 1 / 0),
    "repr-exits": lambda: shown_by(sys.exit),
    "repr-is-no-text": lambda: shown_by(lambda: 5),
    "dead-proxy": lambda: weakref.proxy(shown_by(str)),
    "ring": ring,
    "unreadable": Unreadable,
    "long-double": lambda: np.longdouble(1),
}


def reply_to(monkeypatch, method, answer):
    target = type("Mine", (), {method: lambda *_: answer()})
    monkeypatch.setattr(plugin, "load_target", lambda *_: target)
    role = "planner" if method == "plan" else "gate"
    reply = plugin.Plugin(SPEC, role).answer(Request(VERSION, 1, method))
    reply = read_reply(write_reply(reply), 1)
    return reply, find_fault(reply, role, SPEC, 0)


@pytest.mark.parametrize("make", ODD.values(), ids=ODD)
def test_an_answer_that_cannot_be_shown_or_sent_is_invalid(monkeypatch, make):
    for method, answer in [
        *((method, make) for method in ("plan", "review", "monitor")),
        ("plan", lambda: Action(make())),
        ("plan", lambda: Answer(make())),
        ("review", lambda: Judgement(make())),
        ("monitor", lambda: Verdict("stop", make())),
    ]:
        _, fault = reply_to(monkeypatch, method, answer)
        assert (fault.status, fault.fatal) == ("invalid", None)


def test_a_subclass_is_read_as_its_base(monkeypatch):
    class Noted(Answer, frozen=True):
        note: str = ""

    names = enum.Enum("Names", {"GO": "go"}, type=str)
    assert reply_to(monkeypatch, "plan", lambda: names.GO)[0].action == Action("go")
    assert reply_to(monkeypatch, "plan", lambda: Noted("go"))[0].action == "go"


@pytest.mark.parametrize(
    ("kind", "status"), [(ValueError, "error"), (InputError, "error"), (OutageError, "outage")]
)
def test_what_is_raised_is_reported_without_secrets_even_if_unprintable(monkeypatch, kind, status):
    monkeypatch.setenv("MINE_BASE_URL", "http://me:hush-hush@127.0.0.1:9")
    for message in (10**5000, "refused hush-hush", "at ws://127.0.0.1:9/?token=hush"):

        def fail(message=message):
            raise kind(message)

        reply, fault = reply_to(monkeypatch, "plan", fail)
        assert fault.status == status and "hush" not in reply.failure
        assert ("[key]" if isinstance(message, str) else "unprintable") in fault.detail
