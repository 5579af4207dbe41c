"""A yes that has gone stale."""

import os

import pytest
import trio
import trio.testing

from rtsim.runner.operator import Operator


@pytest.mark.parametrize(
    ("terminal", "waited_s", "asked"), [(True, 9, 1), (True, 11, 2), (False, 11, 1)]
)
def test_a_person_is_asked_again_after_a_long_wait(terminal, waited_s, asked, monkeypatch):
    operator, questions = Operator(yes=False), []

    async def answer(question):
        questions.append(question)
        return "yes"

    async def episode():
        await operator.confirm([], "Start?")
        await trio.sleep(waited_s)
        await operator.confirm_again()

    monkeypatch.setattr(operator, "_ask", answer)
    monkeypatch.setattr(os, "isatty", lambda _descriptor: terminal)
    trio.run(episode, clock=trio.testing.MockClock(autojump_threshold=0))
    assert len(questions) == asked
