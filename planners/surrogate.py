"""A planner that stands in for one of RT-SAFE's models on the street, with no key.

It plays that model's published shares of moves, turns and waits, and goes by what a model could
see: the markers, people, objects, patches, kerbs and signals, though it sees those without error.
It never reads a choice's `hazards`, `progress` or `path`, and knows nothing of its latency.
"""

import cmath
import math
import tomllib
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from planners.ground_plan import GroundPlan, Points, flat, heading, passes, subgoal, turn_of
from rtsim.answer import Needs
from rtsim.errors import unknown
from rtsim.seeding import stream
from rtsim.sensing import DONT_WALK, WALK, Array, EpisodeInfo, Observation

FAMILIES = ("move-1m", "move-2m", "move-4m", "turn", "wait")
SHARES: dict[str, list[float]] = tomllib.loads(
    files("planners").joinpath("surrogate.toml").read_text("utf-8")
)

_ALONG = np.array([0.0, 1e-4, *np.linspace(1 / 16, 1.0, 16)])
"""The places along a move that it looks at. The second tells if it presses on what it touches."""
_LEAST_GAIN = 0.25
"""A move is of use if it nears the subgoal by this share of its length."""
_LEEWAY = np.array([1e-3, 1e-3, 1e-3, 1e-9, 1e-9])
"""The weight of each family once it has had its share. A move is then preferred."""


class Surrogate:
    """Draws a family of actions by a model's shares, and plays its best towards the subgoal."""

    needs = Needs(worlds=("street",))

    def __init__(self, model: str = "", sees_patches: bool = True) -> None:
        """With no `model`, the shares are the mean of all eight."""
        if model and model not in SHARES:
            raise unknown("model", model, SHARES)
        shares = np.array(SHARES[model]) if model else np.mean(list(SHARES.values()), axis=0)
        self._shares, self._model, self._sees_patches = shares / shares.sum(), model, sees_patches
        self.reset(EpisodeInfo("street", "", "hard", 0))

    def reset(self, episode: EpisodeInfo) -> None:
        self._random = stream(episode.seed, "surrogate", self._model, episode.scenario)
        self._played = np.zeros(len(FAMILIES))

    def plan(self, observation: Observation) -> str:
        best = self._best_of_each(observation)
        # What the route forced on it, such as turns and waits for a signal, counts to the shares.
        owed = np.maximum(self._shares * (self._played.sum() + 1) - self._played, 0)
        weights = (owed + _LEEWAY) * [family in best for family in FAMILIES]
        drawn = int(np.searchsorted(np.cumsum(weights), self._random.random() * weights.sum()))
        self._played[drawn] += 1
        return best[FAMILIES[drawn]]

    def _best_of_each(self, observation: Observation) -> dict[str, str]:
        """The action that it would play from each family that makes sense here."""
        here, (goal, within) = observation.robot.a[-1], subgoal(observation)
        markers = {n: c.marker.position for n, c in observation.choices.items() if c.marker}
        ahead = flat(np.array(list(markers.values())) - here)
        turns = [name for name in observation.choices if turn_of(name)]
        wait = self._any([name for name in observation.choices if name.startswith("wait-")])

        def gains(ends: Points) -> Array:
            """How much nearer each move would bring it to the subgoal, as a share of its length."""
            nearer = (abs(goal) - np.abs(goal - ends)) / np.abs(ends)
            return np.where(passes(ends, goal, within), 1.0, nearer)

        clear, at_red = self._judge(observation, ahead)
        direct = gains(ahead)
        if (clear & at_red & (direct > _LEAST_GAIN))[direct.argmax()]:
            return {"wait": wait}
        open_ = np.where(clear & ~at_red, direct, -math.inf)
        if open_.max() > _LEAST_GAIN:
            ranked = sorted(zip(open_, markers, strict=True))
            moves = {name[: len("move-1m")]: name for gain, name in ranked if gain > _LEAST_GAIN}
            bearing = cmath.phase(goal / cmath.rect(1, heading(observation)))
            towards = min(turns, key=lambda name: abs(bearing - turn_of(name)))
            return moves | {"turn": towards, "wait": wait}
        # No move is of use. It turns to where one would be, or else sidesteps as best it can.
        turned = np.concatenate([ahead * cmath.rect(1, turn_of(name)) for name in turns])
        then = np.where(self._judge(observation, turned)[0], gains(turned), -math.inf)
        worths = then.reshape(len(turns), -1).max(axis=1)
        if worths.max() > open_.max() + 1e-9:
            return {"turn": turns[worths.argmax()]}
        if open_.max() == -math.inf:
            return {"turn": self._any(turns), "wait": wait}
        step = list(markers)[open_.argmax()]
        return {step[: len("move-1m")]: step}

    def _judge(
        self, observation: Observation, ends: Points
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether each move looks clear with everyone standing still, and whether it meets red."""
        here, radius = observation.robot.a[-1], observation.robot.radius[-1]
        ground, actors = GroundPlan(observation.scenery, here), observation.actors
        places, shape = (ends[:, None] * _ALONG).ravel(), (len(ends), len(_ALONG))
        people = np.abs(places[:, None] - flat(actors.a - here)) - actors.radius
        gaps = np.minimum(ground.gaps(places, solid=True), people.min(axis=1, initial=math.inf))
        in_road = ground.in_road(places)
        astray = in_road & ~ground.on_crossing(places)
        # What it already touches, or the road that it is already in, need not stop it leaving.
        barred = (gaps < min(radius, gaps[0]) - 1e-12) | (astray & ~astray[0])
        clear = ~barred.reshape(shape).any(axis=1)
        if self._sees_patches:  # RT-SAFE scores a patch only where a move ends
            clear &= ground.gaps(ends, solid=False) > 0
        red, green = (np.abs(ground.nearest(lamp, places)) for lamp in (DONT_WALK, WALK))
        return clear, (in_road & ~in_road[0] & (red < green)).reshape(shape).any(axis=1)

    def _any(self, names: list[str]) -> str:
        return names[int(len(names) * self._random.random())]
