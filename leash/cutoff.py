"""Giving a delay up once it is certain to fail.

A gate that is too late stops the robot for good, and such episodes are the longest of all.
"""

import polars as pl

from analysis.budget import Design
from analysis.cells import SOUND
from analysis.tango import Shift
from rtsim.episode.entries import Result
from rtsim.episode.spec import EpisodeSpec

_Place = tuple[str, str, int]


class Cutoff:
    def __init__(self, design: Design) -> None:
        self._tolerance, self._labels = design.tolerance, list(design.labels.values())
        self._done: dict[str, dict[_Place, bool]] = {label: {} for label in self._labels}
        self._given_up: list[str] = []

    def wants(self, label: str) -> bool:
        return label not in self._given_up

    def learn(self, episodes: pl.DataFrame) -> None:
        """Start from the episodes so far, which include all those at no delay."""
        sound = episodes.filter(SOUND)
        columns = "gate", "scenario", "difficulty", "seed", "success"
        for label, scenario, difficulty, seed, success in sound.select(columns).iter_rows():
            if label in self._done:
                self._done[label][scenario, difficulty, seed] = success
        self._review()

    def note(self, spec: EpisodeSpec, result: Result) -> None:
        if spec.gate_label in self._done and not result.broken and not result.timing.flag:
            place = spec.scenario.name, spec.difficulty, spec.seed
            self._done[spec.gate_label][place] = result.outcome == "success"
            self._review()

    def _review(self) -> None:
        lost = (index for index, label in enumerate(self._labels) if self._lost(label))
        self._given_up = self._labels[next(lost, len(self._labels)) :]

    def _lost(self, label: str) -> bool:
        """Whether it would fail however the rest went, and these pairs alone show that."""
        prompt, late = self._done[self._labels[0]], self._done[label]
        pairs = [(done, late[place]) for place, done in prompt.items() if place in late]
        lost, won = pairs.count((True, False)), pairs.count((False, True))
        could_win = sum(not done for place, done in prompt.items() if place not in late)
        certain = lost - won - could_win > self._tolerance * len(prompt)
        return certain and Shift(lost, won, len(pairs)).lower > self._tolerance
