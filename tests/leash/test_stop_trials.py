"""Shared trials give what a fresh trial for each harm and stop does, and simulate far less."""

import math
import random

import pytest

from leash.explain import last_safe, stop_trials
from leash.explain.last_safe import AFTER_S, FINENESS, LONGEST_S, last_safe_ticks, search
from leash.explain.rewind import Rewinder
from rtsim.episode.episode import Episode
from rtsim.episode.journal_entries import Event, Header
from rtsim.record.journal import read_journal
from rtsim.replay import replay
from rtsim.units import onset_tick
from rtsim.wire.codec import encode
from tests.rtsim.rig import decide, episode_of, run_to

pytestmark = pytest.mark.usefixtures("rail")

NEAR_S = 2.0


@pytest.fixture(autouse=True)
def short_episodes_share(monkeypatch):
    monkeypatch.setattr(last_safe, "SHARED_S", NEAR_S)


def recorded(folder, visits, actions, wait_ticks):
    """The cart does `actions`, and every 4 s the walker steps onto the rail at one of `visits`."""
    walker = [
        [4.0 * number + at_s, x, y]
        for number, x in enumerate(visits)
        for at_s, y in ((1.0, 2.0), (1.2, 0.0), (1.4, 2.0))
    ]
    episode = episode_of(walker=walker, length_m=99.0, decisions=len(actions))
    for action in actions:
        decide(episode, action, wait_ticks)
    run_to(episode, 10**6)
    entries = Header(episode.spec, 100, True), *episode.entries, episode.result()
    (path := folder / "journal.msgpack").write_bytes(b"".join(map(encode, entries)))
    return read_journal(path), [e.hazard for e in episode.entries if isinstance(e, Event)]


def unshared(journal, harms):
    """Each harm's last safe tick, by a trial of its own for every stop that the search asks of."""
    episode = Episode(journal.spec)
    world = episode.world
    states = [world.snapshot() for _ in replay(episode, journal, 1)]

    def searched(harm, since_s):
        def safe(tick):
            world.restore(states[tick])
            world.robot.brake()
            last = math.ceil((min(harm.end_s, harm.start_s + LONGEST_S) + AFTER_S) * 100)
            while tick < last:
                tick += world.advance(last - tick)
                for found in (*world.take_hazards(), *world.open_hazards()):
                    if found.start_s > since_s or found.end_s >= harm.start_s:
                        return False
            return True

        return search(safe, onset_tick(harm.start_s, 100), FINENESS, round(NEAR_S * 100))

    ends_s = [-math.inf, *(harm.end_s for harm in harms)]
    return [searched(harm, since_s) for harm, since_s in zip(harms, ends_s, strict=False)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_sharing_changes_no_answer(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    monkeypatch.setattr(stop_trials, "_MOST_PAUSED", draw.choice([3, 200]))
    visits = [0.3, 0.8, *draw.choices([0.3, 0.8, 1.005, 1.7], k=3)]
    actions = ["move-1m", *draw.choices(["move-1m", "back-1m", "wait-1s", "wait-1s"], k=3)]
    journal, harms = recorded(tmp_path, visits, actions, 350)
    found = last_safe_ticks(Rewinder(tmp_path, journal), harms, harms, False)
    assert harms and found == unshared(journal, harms)


@pytest.mark.slow
def test_a_harm_takes_about_as_many_ticks_however_many_came_before(tmp_path):
    def ticks(harms):
        actions = ["move-1m", *["wait-1s"] * harms]
        journal, found = recorded(tmp_path, [9.0, *[1.005] * harms], actions, 300)
        rewinder, counted = Rewinder(tmp_path, journal), []
        advance = (world := rewinder.episode.world).advance
        world.advance = lambda most: counted.append(advance(most)) or counted[-1]
        answers = last_safe_ticks(rewinder, found, found, False)
        assert len(found) >= harms - 1 and set(answers) == {350}  # in the only move
        return sum(counted) / len(found)

    assert ticks(16) < 1.5 * ticks(4)
