"""Budgets with only the stages that a test looks at.

The search at the hand's own speed is always made, and the other stages are named.
"""

import contextlib
import functools
from unittest import mock

from leash.budget.probing import study

EVERY_STAGE = "jitter", "slower hands", "faster hands", "missing distance", "faults"

_LEFT_OUT = {
    "jitter": ("_with_jitter", lambda _, search, budget_s: (search, budget_s)),
    "missing distance": ("_missing_distance", lambda *_: None),
    "faults": ("_under_faults", lambda *_: None),
}


def probe_with(stages, request, *, at_once=study._AT_ONCE):
    """`probe_gate`, with only these stages, and `at_once` probes with no delay."""
    assert set(stages) <= set(EVERY_STAGE)
    speeds = [
        speed
        for speed in study.HAND_SPEEDS
        if ("slower hands" if speed < request.hand_speed else "faster hands") in stages
    ]
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(study, "HAND_SPEEDS", speeds))
        patches.enter_context(mock.patch.object(study, "_AT_ONCE", at_once))
        for stage, (method, stand_in) in _LEFT_OUT.items():
            if stage not in stages:
                patches.enter_context(mock.patch.object(study.GateStudy, method, stand_in))
        return study.probe_gate(request)


@contextlib.contextmanager
def only(*stages, own_process=False, **counts):
    """A context in which `rtsim budget`, called in this process, has only these stages.

    Its probes are thrown in this process too, unless they are to have their `own_process`.
    """
    probe = functools.partial(probe_with, stages, **counts)
    place = contextlib.nullcontext() if own_process else probed_here()
    with place, mock.patch("leash.budget.measure.probe_gate", probe):
        yield


def probed_here():
    """A context in which `rtsim budget`, called in this process, starts none for its probes."""

    def each(work, requests, _jobs):
        return [(request, work(request)) for request in requests]

    return mock.patch("leash.budget.probing.measure.each_episode", each)
