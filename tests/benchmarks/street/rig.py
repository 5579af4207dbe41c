"""Small street scenarios, written as a user's file would be, and played by a script."""

import tomllib
from pathlib import Path

from benchmarks.street import SUITE
from rtsim import Action
from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Act, Mark
from rtsim.episode.journal_entries import Decision, Event
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.scenario import load_scenario
from rtsim.world import Scenario
from tests.rtsim.rig import entries, run_to

OPEN = 'world = "street"\nroute = [[0, 0], [40, 0]]\n'

EXAMPLE = """
world = "street"
route = [[0.0, 0.0], [20.0, 0.0]]
timeout = "30s"

[agent]
radius = 0.3

[[actors]]
kind = "pedestrian"
name = "walker"
radius = 0.3
path = [[0.0, 5.0, 0.0], [10.0, -5.0, 0.0]]
"""


def crossing(offset_s, upstream=9, kerb=1):
    """A road 6 m wide across the route. WALK is from 15 s to 83 s of a cycle of 104 s."""
    return f"""
vehicle = {{upstream = [{upstream}, {upstream}]}}
roads = [{{box = [{kerb}, -90, {kerb + 6}, 90]}}]
crossings = [{{box = [{kerb}, -2, {kerb + 6}, 2], offset = "{offset_s}s", name = "zebra"}}]
"""


def actor(kind, name, **keys):
    lines = [f"{key} = {value!r}" for key, value in keys.items()]
    return "\n".join([f'\n[[actors]]\nkind = "{kind}"\nname = "{name}"', *lines, ""])


def scenario_of(text):
    if text in SUITE.scenarios:
        return load_scenario(SUITE.scenarios[text], text)
    data = tomllib.loads(text if "world" in text else OPEN + text)
    files = SUITE.check(data, Path())
    return Scenario("test", "street", data, {name: str(file) for name, file in files.items()})


def episode_of(text, **spec):
    planner = PeerSpec(label="test", target="test")
    return Episode(EpisodeSpec(id="test", scenario=scenario_of(text), planner=planner, **spec))


def world_of(text, difficulty="hard", seed=0):
    return SUITE.build(scenario_of(text), difficulty, seed, "simulated")


def act(episode, *names, latency_s=0):
    """Play each action to its end, and return the observation that each was an answer to."""
    seen = []
    for name in names:
        if episode.done:
            break
        seen.append(episode.observe())
        episode.apply(Mark("planning"))
        run_to(episode, episode.tick + round(100 * latency_s))
        episode.apply(Act(Action(name), planner_s=latency_s))
        while not (episode.wants_decision or episode.done):
            episode.advance(10**6)
    return seen


def play(text, *names, latency_s=0):
    """The episode ends with the last action, so every event is in its record."""
    episode = episode_of(text if "world" in text else f"decisions = {len(names)}\n{text}")
    act(episode, *names, latency_s=latency_s)
    return episode


def events(episode):
    return sorted(entries(episode, Event), key=lambda event: event.hazard.start_s)


def told(episode):
    """Each event's kind, actor and onset to the millisecond."""
    return [(e.hazard.kind, e.hazard.actor, round(e.hazard.start_s, 3)) for e in events(episode)]


def endings(episode):
    return [(d.ended_tick / 100, d.result) for d in entries(episode, Decision)]


def place(episode):
    return tuple(round(value, 3) for value in episode.world.robot.place)
