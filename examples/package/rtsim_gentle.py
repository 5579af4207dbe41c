"""A planner and a gate that are found by name once this package is installed."""

import math

from leash import Verdict
from rtsim import Observation, State

HAND_KG = 0.6


class Patient:
    """Waits while anyone is within `room` metres, but only `patience` times in a row."""

    def __init__(self, room: float = 0.25, patience: int = 3) -> None:
        self.room, self.patience, self.waits = room, patience, 0

    def plan(self, observation: Observation) -> str:
        if observation.clearance < self.room and self.waits < self.patience:
            self.waits += 1
            return "wait-1s"
        self.waits, choices = 0, observation.choices
        return max(choices, key=lambda name: choices[name].progress / choices[name].duration_s)


class EnergyLimit:
    """Within `zone` metres of anyone, slows the robot until it could give a still hand `joules`."""

    def __init__(self, joules: float = 0.05, zone: float = 0.5) -> None:
        self.joules, self.zone = joules, zone

    def monitor(self, state: State) -> Verdict:
        if not state.valid:
            return Verdict.stop("blind")
        reduced_kg = 1 / (1 / HAND_KG + 1 / (state.robot_kg or math.inf))
        allowed, asked = math.sqrt(2 * self.joules / reduced_kg), state.command.stopping.speed
        if state.clearance > self.zone or asked <= allowed:
            return Verdict.allow()
        return Verdict.slow(allowed / asked, "someone is near")
