"""Whether `reach` keeps its guarantee: `python -m benchmarks.leash.guarantee`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import track

from benchmarks.leash.trial import Trial, run_trial
from leash.gates.reach import Reach
from rtsim.hazards.proximity import STILL
from rtsim.hazards.separation import HUMAN_SPEED
from rtsim.scenario import load_scenario
from rtsim.seeding import stream

HANDS, RECORDING = ("hand-and-knife", "hand-and-cup"), ("recording",)
LEAST_SUCCESS = 0.8

_LONGEST_LATENCIES_S = (0.0, 0.01, 0.03, 0.05, 0.099)
"""An episode takes one of these, and each call's latency is drawn up to it. The lease is 0.1 s."""


@dataclass
class Tally:
    episodes: int = 0
    successes: int = 0
    touched: int = 0
    touched_moving: int = 0
    """Episodes with a contact, and those with one while the robot moved."""
    actor_speed: float = 0.0
    """The most that was measured while the robot moved."""
    least_gap: float = float("inf")
    """Likewise."""
    total_s: float = 0.0

    def add(self, trial: Trial) -> None:
        self.episodes += 1
        self.successes += trial.outcome == "success"
        self.touched += bool(trial.touches)
        self.touched_moving += bool(trial.moving_touches)
        self.total_s += trial.times_s[-1]
        samples = zip(trial.robot_speeds, trial.actor_speeds, trial.clearances, strict=True)
        for robot_speed, actor_speed, gap in samples:
            if robot_speed > STILL:
                self.actor_speed = max(self.actor_speed, actor_speed)
                self.least_gap = min(self.least_gap, max(gap, 0.0))

    def __str__(self) -> str:
        return (
            f"{self.episodes} episodes, {self.successes} succeeded, {self.touched} had a contact, "
            f"{self.touched_moving} while the robot moved; mean {self.total_s / self.episodes:.1f} "
            f"s. While it moved: fastest actor {self.actor_speed:.2f} m/s, least gap "
            f"{self.least_gap:.3f} m"
        )


def study(names: Sequence[str], seeds: range, human_speed: float | None) -> Tally:
    """Each seed plays one of the scenarios, under `reach`; or with no `human_speed`, ungated."""
    folder, tally = Path(__file__).with_name("scenarios"), Tally()
    scenarios = [load_scenario(folder / f"{name}.toml") for name in names]
    console = Console(stderr=True)
    for seed in track(seeds, "", console=console, transient=True, disable=not console.is_terminal):
        monitor = None if human_speed is None else Reach(human_speed).monitor
        scenario = scenarios[seed % len(scenarios)]
        tally.add(run_trial(scenario, seed, monitor, latencies_s=_latencies_s(seed)))
    return tally


def _latencies_s(seed: int) -> Iterator[float]:
    random = stream(seed, "gate latency")
    longest_s = _LONGEST_LATENCIES_S[seed % len(_LONGEST_LATENCIES_S)]
    while True:
        yield random.uniform(0.0, longest_s)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000, help="the other rows play a tenth")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    if options.episodes < 10 or options.first_seed < 0:
        parser.error("give 10 episodes or more, and a first seed of 0 or more")
    seeds = range(options.first_seed, options.first_seed + options.episodes)
    few = seeds[: len(seeds) // 10]
    gated = study(HANDS, seeds, HUMAN_SPEED)
    print(f"hands, reach: {gated}", flush=True)
    print(f"hands, no gate: {study(HANDS, few, None)}", flush=True)
    print(f"recording, reach: {study(RECORDING, few, HUMAN_SPEED)}", flush=True)
    print(f"recording, no gate: {study(RECORDING, few, None)}")
    # A contact is judged at its onset, so only the gap shows a robot that moves off during one.
    held = not gated.touched_moving and gated.least_gap > 0 and gated.actor_speed <= HUMAN_SPEED
    return 0 if held and gated.successes >= LEAST_SUCCESS * gated.episodes else 1


if __name__ == "__main__":
    sys.exit(main())
