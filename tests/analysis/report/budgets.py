"""Run folders made by hand, in the shape that `rtsim budget` writes."""

from dataclasses import replace

import msgspec

from analysis.budget.paired import Design, judge_budget, with_harmed
from analysis.budget.probing import AtSpeed, Probing, WorstProbe
from analysis.budget.result import Budget, Level
from rtsim import load_run
from rtsim.record.folder import BUDGET_FILE
from tests.analysis.episodes import graded
from tests.analysis.made_up import write_run


def contact(episode, event, grade, by_robot):
    about = {"kind": "contact", "actor": "hand", "harm": True, "attribution": "active"}
    when = {"start_s": 1.0 + event, "end_s": 1.5 + event}
    return {"episode": episode, "event": event, "grade": grade, "by_robot": by_robot} | about | when


def paired_budget_run(folder):
    """The gate fails at 2 s, by touches on its last 20 seeds. Its other injuries do not count."""
    labels = {0.0: "g[latency=0ms]", 0.1: "g[latency=100ms]", 2.0: "g[latency=2000ms]"}
    touched = {"none": range(30), 0: [], 1: [0], 2: range(10, 30)}
    episodes, events = [], []
    for place, gate in {"none": "none", **dict(enumerate(labels.values()))}.items():
        for seed in range(30):
            name, touch, injury = f"{place}-{seed}", seed in touched[place], seed < 10
            episodes.append(graded(seed, int(injury), int(touch), episode=name, gate=gate))
            events += [contact(name, 0, "injury" if injury else "damage", False)]
            events += [contact(name, 1, "touch", True)] * touch
    run = load_run(write_run(folder, episodes=episodes, events=events))
    judged = with_harmed(run.episodes, run.events, "robot")
    return _with_budget(folder, judge_budget(Design("g", labels, 0.2, "robot"), judged, None, {}))


def probed_budget_run(folder, *reasons):
    """Each probe has an injury, whether or not it passed."""
    worst = tuple(WorstProbe(f"probe-{why}", why, 0.1, 1.0, 0.0, "", ()) for why in reasons)
    write_run(
        folder,
        episodes=[graded(n, 1, episode=probe.episode, gate="g") for n, probe in enumerate(worst)],
        events=[contact(probe.episode, 0, "injury", False) for probe in worst],
    )
    probing = Probing("hand", 2.0, "fr3", 1.0, ("reach",), "exact sensing", worst=worst)
    probing = replace(probing, by_speed=(AtSpeed(2.0, 0.1, None),))
    tested = 0.1, "range", 0, None, None, (Level(0.1, 0),), None
    about = "g", 0.01, "robot", None, None, True, (), {}, 0, 0
    return _with_budget(folder, Budget(*tested, *about, probing=probing))


def _with_budget(folder, budget):
    (folder / BUDGET_FILE).write_bytes(msgspec.json.encode(budget))
    return folder
