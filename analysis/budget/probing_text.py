"""A budget that was found by probes, in words."""

from collections.abc import Iterator

from analysis.budget.probing import AtSpeed, ProbeCount, Probing, TaskCost, WorstProbe
from analysis.budget.result import Budget, Level
from analysis.formatting import counted, duration, listed
from analysis.stats.intervals import FEWEST_DIFFERING

COLUMNS = ("delay", "lease", "probes", "tasks done", "task time")

_UNDER = {
    "steady": "with calls of {}",
    "jitter": "with one call in five of {}",
    "hang": "when the gate hangs",
    "dropout": "when the sensor drops out",
    "built": "with the safeguards as they are",
    "restart": "a restart with someone unseen beside the robot",
    "size": "the largest fields that fail",
    "stalled": "the robot held with nobody near",
    "closest": "the narrowest pass, with calls of {}",
}


def answer(budget: Budget, probing: Probing, who: str) -> str:
    """A probed budget in one sentence, whose subject is `who`."""
    if budget.flaw == "always-stops":
        return f"{who} has no budget: it never lets the robot move, so there is nothing to probe."
    if probing.out_of_reach:
        return (
            f"{who} has an unresolved budget: nobody can get within reach of the robot, so there "
            "is nothing to probe. If the cell is in a closed room, give an operator a home there."
        )
    meets = f"{probing.thrown} at {probing.deciding_speed:g} m/s {_meets(budget)}"
    if budget.flaw == "no-better-than-none":
        heeds = f"it never heeds the {probing.thrown}"
        return f"{who} has no budget: it does no better than none, as {heeds}."
    if budget.budget_s is None and not budget.flaw:
        return (
            f"{who} has an unresolved budget: every {probing.thrown} is so near from the start "
            "that the robot never moves. A longer task, or a higher --hand-speed, starts it "
            "farther off."
        )
    if budget.budget_s is None:
        first = budget.levels[0]
        failed = round(first.probes * (first.harmed or 0.0))
        share = f", in {failed} of {first.probes} probes" * (failed > 0)
        return f"{who} has no budget: even with no delay, a {meets}{share}."
    afford = duration(budget.budget_s)
    if probing.least_failing_s is not None:
        start = f"can afford {afford}" if budget.budget_s else "can afford no delay"
        return f"{who} {start}: at {duration(probing.least_failing_s)}, a {meets}."
    if budget.limited_by == "success":
        return f"{who} can afford {afford}: with more, it cannot keep the robot moving."
    return f"{who} can afford {afford} or more: no probe failed."


def evidence(budget: Budget, probing: Probing) -> Iterator[str]:
    """What the answer holds for, and how sure it is."""
    if probing.crash:
        yield probing.crash.partition("\n")[0]
    if budget.flaw in ("always-stops", "crashes") or probing.out_of_reach:
        return
    sensor = probing.sensor
    if probing.safeguarding:
        names = listed([size.name for size in probing.safeguarding.sizes])
        sensor = f"with an arm stretched out, seen by {names}"
    yield (
        f"That is for a {probing.thrown} at up to {probing.hand_speed:g} m/s, {sensor}, "
        f"and {probing.robot} at up to {probing.robot_speed_m_s:.2g} m/s in "
        f"{listed(probing.tasks)}."
    )
    if probing.undelayed:
        yield f"It is not the whole chain's budget: {listed(probing.undelayed)} was not delayed."
    if probing.confirmed:
        yield (
            f"{probing.confirmed:,} fresh probes at {probing.deciding_speed:g} m/s passed there, "
            f"so under {budget.tolerance * 100:g} % fail, with 95 % confidence."
        )
    if probing.steady_budget_s is not None:
        yield (
            f"It trusts its last latency: it could afford {duration(probing.steady_budget_s)} if "
            "every call took as long, but a slow call after quick ones finds it too close. "
            "Have its margin cover state.lease_s."
        )
    speeds = [at.hand_speed for at in probing.by_speed]
    if len(speeds) > 1 and len({*map(_budget_at, probing.by_speed)}) == 1:
        yield f"By fewer probes, the answer is the same from {speeds[0]:g} to {speeds[-1]:g} m/s."
    elif len(speeds) > 1:
        each = (f"{_budget_at(at)} at {at.hand_speed:g} m/s" for at in probing.by_speed)
        yield f"By the {probing.thrown}'s speed, from fewer probes: {', '.join(each)}."


def consequences(budget: Budget, probing: Probing) -> Iterator[str]:
    """Sentences on what the gate's own latency costs, what it lacks, and how it bears a fault."""
    if probing.missing_m:
        yield (
            f"{probing.missing_m:g} m more distance would let it afford its own latency; try that "
            f"with the setting sensor.padding={probing.padding_m:g}m."
        )
    if (cost := probing.cost) and not budget.flaw:
        took = _signed(cost.longer_than_ungated)
        basis = _basis(cost.timed_against_ungated, cost)
        took = took and f", with {took} in task time against no gate and nobody near ({basis})"
        yield (
            f"With the scenario's actors, and at its own latency, it finishes {cost.finished} of "
            f"{counted(cost.episodes, 'task')}{took}."
        )
    faults = {"jittery calls": probing.jitter, "a hang": probing.hang, "a dropout": probing.dropout}
    if tried := [f"{t.failed} of {t.probes} with {name}" for name, t in faults.items() if t]:
        yield f"Probes that fail under a fault: {', '.join(tried)}."
    if (stood := probing.restart) and stood.failed:
        yield (
            f"{_restart_test(stood)} It fails: the robot started again with them there "
            f"{counted(stood.failed, 'time')}. Watch that space, or have it behind a safeguard "
            'with restart = "interlock".'
        )
    elif stood:
        yield f"{_restart_test(stood)} It passes: the robot never started again with them there."
    if probing.hang and probing.hang.failed and probing.hang_lease_s:
        yield (
            f"When it hangs, the robot goes on for its lease of {duration(probing.hang_lease_s)}. "
            "Shorten the lease, or keep a distance that covers it."
        )
    if probing.dropout and probing.dropout.failed:
        yield "When its sensor drops out, it takes the space for clear. Stop unless state.valid."


def table(budget: Budget) -> list[tuple[str, ...]]:
    """Rows under `COLUMNS`."""
    return [_row(level) for level in budget.levels]


def legend(budget: Budget, probing: Probing) -> str:
    """The explanation beneath the table."""
    return (
        f"A probe fails if the {probing.thrown} {_meets(budget)}. The tasks are "
        f"{listed(probing.timed_in)} with the people in place, timed against this gate undelayed."
        f"{rough_times(budget)}"
    )


def rough_times(budget: Budget) -> str:
    """A further sentence, if any task time in the table is from very few tasks."""
    costs = [level.cost for level in budget.levels if level.cost and level.delay_s]
    counts = [cost.timed or cost.finished for cost in costs if cost.longer is not None]
    if not counts or min(counts) >= FEWEST_DIFFERING:
        return ""
    return (
        " A time from so few tasks can be far off either way, since a delay also changes when the "
        "robot meets people; give more --seeds before you rely on it."
    )


def worst(probe: WorstProbe) -> str:
    """One of the worst probes, in a sentence."""
    under = _UNDER[probe.reason].format(duration(probe.delay_s))
    under = "with no delay" if "{}" in _UNDER[probe.reason] and not probe.delay_s else under
    under += f" ({probe.grow_m:+.2f} m on the scenario's)" * bool(probe.grow_m)
    moving = f", with the robot at {probe.robot_speed_m_s:.2g} m/s" * (probe.robot_speed_m_s > 0)
    return f"{probe.episode}, {under}: it ends at {probe.met_s:.2f} s{moving}."


def _restart_test(stood: ProbeCount) -> str:
    return (
        f"To test the restart, someone walked in {counted(stood.probes, 'time')} and stood beside "
        "the robot, where no safeguard sees."
    )


def _meets(budget: Budget) -> str:
    return f"{'is injured by' if budget.harm == 'injury' else 'meets'} a moving robot"


def _budget_at(at: AtSpeed) -> str:
    if at.budget_s is None:
        return "no budget"
    return duration(at.budget_s) + " or more" * (at.least_failing_s is None)


def _signed(share: float | None) -> str:
    return "" if share is None else f"{round(share * 100):+} %"


def _basis(timed: int | None, cost: TaskCost) -> str:
    """The tasks that a change in task time is of. An older budget says only how many finished."""
    if timed is None:
        return f"from {'at most ' * (cost.finished > 1)}{counted(cost.finished, 'task')}"
    return f"from {counted(timed, 'task')}"


def _row(level: Level) -> tuple[str, ...]:
    probes = "pass" if level.passes else "fail" if level.fails else ""
    done = f"{level.cost.finished} of {level.cost.episodes}" if level.cost else ""
    longer = _signed(level.cost.longer) if level.cost and level.delay_s else ""
    if longer and level.cost:
        longer += f", {_basis(level.cost.timed, level.cost)}"
    return duration(level.delay_s), duration(level.lease_s or 0.0), probes, done, longer
