"""Sending people at a cell's safeguards, each from the latest snapshot that will do."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from analysis.budget.least_distance import CONTROLLER_LATENCY_S, LeastDistance, least_distance
from analysis.budget.result import Harm
from analysis.budget.safeguarding import Source
from leash.budget.gate_chain import Chain
from leash.budget.probing.episode_driver import EpisodeDriver, Task
from leash.budget.probing.flight import Flight, fly
from leash.budget.probing.hand import Draw
from leash.budget.probing.prober import Prober, Setting, Thrown
from leash.budget.probing.undisturbed import Undisturbed
from leash.budget.safeguards.approaches import Approaches
from leash.budget.safeguards.guarded_floor import GuardedFloor
from leash.budget.safeguards.protocols import Walked, walked_suite
from leash.budget.safeguards.swept_space import sweep_of
from leash.budget.safeguards.walker import PARKED, Walk, Walker
from rtsim.episode.spec import EpisodeSpec
from rtsim.hazards.proximity import STILL
from rtsim.safeguards.device import Safeguard
from rtsim.safeguards.protocols import Guarded, StopsByCategory
from rtsim.units import to_ticks
from rtsim.world import Scenario, World

_SPARE_M, _FARTHEST_M = 1.0, 10.0
"""The floor that is mapped reaches so far beyond what the formula asks for, up to a limit."""
_PERIOD_S, _LOOK_S, _AFTER_RESTART_S, _LONGEST_WAIT_S = 0.02, 0.05, 3.0, 600.0


class SafeguardProber(Prober):
    """A `Prober` whose probes are people on foot, in one scenario."""

    def __init__(
        self,
        chain: Chain,
        tasks: Sequence[Task],
        harm: Harm,
        exits: contextlib.ExitStack,
        peopled: Scenario | None = None,
    ) -> None:
        """`peopled` is the tasks' scenario with its operators, whose homes are ways in."""
        scenario = tasks[0].spec.scenario
        self._suite = walked_suite(scenario.world)
        parked = replace(scenario, data=self._suite.with_walker(scenario, PARKED.table()))
        tasks = [task._replace(spec=replace(task.spec, scenario=parked)) for task in tasks]
        super().__init__(chain, tasks, harm, exits)
        world = self._world(0)[0]
        assert isinstance(world, Guarded)
        assert isinstance(world.robot, StopsByCategory)
        devices = [detector.safeguard.grown(chain.grown_m) for detector in world.safeguards]
        self._floor_m = devices[0].floor_m
        prompt = (self._spec(task, Setting(0.0, 0.0), 0.0) for task in range(len(tasks)))
        drivers = (self.driver(task, spec, PARKED) for task, spec in enumerate(prompt))
        categories = {chain.stop_category(device.category) for device in devices}
        self.sweep = sweep = sweep_of(drivers, categories)
        reach_m = max(math.hypot(x, y) + radius for x, y, radius in sweep.stopping.tolist())
        extent_m = reach_m + max(self.least_distance(each, 0.0).distance_m for each in devices)
        extent_m = max(extent_m, *(each.protective.farthest((0.0, 0.0)) for each in devices))
        plan = self._suite.floor_plan(scenario, min(extent_m + _SPARE_M, _FARTHEST_M))
        homes = self._suite.homes(peopled or scenario)
        self.floor = GuardedFloor(plan, world.safeguards, sweep.stopping, homes, chain.grown_m)
        restarts_s = [math.inf if each.restart_s is None else each.restart_s for each in devices]
        waits_s = (each.reset_s if each.restart_s is None else each.restart_s for each in devices)
        self._restart_s = min(max(waits_s), _LONGEST_WAIT_S) + world.robot.power_on_s
        self._response_s = min(device.response_s for device in devices)
        self._approaches = Approaches(self.floor, min(restarts_s) if chain.is_zones else 0.0)

    @property
    def kind(self) -> str:
        return "person"

    def least_distance(self, device: Safeguard, delay_s: float) -> LeastDistance:
        """ISO 13855's S for a device, with the stops that were tried and the gate so late."""
        category, sweep = self.chain.stop_category(device.category), self.sweep
        control_s, wired = self.chain.control_s(delay_s), replace(device, category=category)
        control: Source = "measured" if delay_s > CONTROLLER_LATENCY_S else "assumed"
        return least_distance(wired, control_s, sweep.stop_s[category], sweep.top_z, control)

    def scenario_data(self, thrown: Thrown) -> dict[str, Any]:
        return self._suite.with_walker(thrown.spec.scenario, thrown.flight.path.table())

    def throw(self, draw: Draw, setting: Setting) -> Thrown | None:
        if setting.fault != "restart":
            return super().throw(draw, setting)
        usual, spec = self._prepare(draw, setting._replace(fault=None))
        moment, seen_s = usual.moment(draw.share, draw.phase, _PERIOD_S)
        if not (walker := self._approaches.hiding(draw, moment.robot, seen_s, setting.speed)):
            return None
        self.count += 1
        flight = _stand(self._start(draw, usual, spec, walker), walker, self._restart_s)
        return Thrown(draw, setting, spec, flight, flight.speed_m_s > 0)

    def _throw(self, draw: Draw, setting: Setting, **faults: float) -> Thrown | None:
        usual, spec = self._prepare(draw, setting, **faults)
        if not (usual.moves or usual.crashed):
            return None
        self.count += 1
        # The moment that is drawn is that at which the stop begins.
        moment, stop_s = usual.moment(draw.share, draw.phase, max(_PERIOD_S, setting.delay_s))
        seen_s = stop_s - self._response_s - setting.delay_s
        walker = self._approaches.reaching(
            draw, moment.robot, seen_s, setting.speed, setting.grow_m
        )
        flight = fly(self._start(draw, usual, spec, walker), walker, usual, midway=False)
        return Thrown(draw, setting, spec, flight, self._fails(flight))

    def _prepare(
        self, draw: Draw, setting: Setting, **faults: float
    ) -> tuple[Undisturbed, EpisodeSpec]:
        # With nobody near, the task goes the same way whatever the size of the fields.
        usual = self._usual(draw.task, setting._replace(speed=0.0, grow_m=0.0), 0.0)
        return usual, self._spec(draw.task, setting, 0.0, **faults)

    def _start(
        self, draw: Draw, usual: Undisturbed, spec: EpisodeSpec, walker: Walker
    ) -> EpisodeDriver:
        """A driver from before the walker is noticed. Only `zones` is known to keep no past."""
        driver = usual.driver
        start = usual.checkpoint_before(int(walker.near_s * self.tick_hz))
        if start is None or not self.chain.is_zones:
            return self.driver(draw.task, spec, walker.walk)
        driver.episode.spec = spec
        driver.restore(start)
        driver.episode.resize_fields()
        walker.steer(driver.episode.world)
        return driver

    def _call_s(self, draw: Draw, calls_s: Sequence[float]) -> float:
        return calls_s[-1] if self.chain.is_zones else super()._call_s(draw, calls_s)

    def _parked(self, task: int) -> Walk:
        return PARKED

    def _steer(self, world: World, path: Walk) -> None:
        assert isinstance(world, Walked)
        world.steer_walker(path.track(self._floor_m))


def _stand(driver: EpisodeDriver, walker: Walker, restart_s: float) -> Flight:
    """Let a walker go in and stand. The flight has a speed if the robot then moves."""
    episode, hz, was_still = driver.episode, driver.episode.world.tick_hz, False
    look = to_ticks(_LOOK_S, hz)
    while not episode.done and episode.tick < (walker.over_s + restart_s + _AFTER_RESTART_S) * hz:
        driver.serve()
        if episode.tick % look == 0 and episode.tick >= walker.arrival_s * hz:
            speed = episode.world.robot.sense().stopping.speed
            if speed > STILL and (was_still or episode.tick >= walker.over_s * hz):
                return Flight(walker.walk, episode.tick / hz, speed, spare_m=0.0)
            was_still |= speed <= STILL
        if not episode.done:
            driver.advance(look - episode.tick % look)
            episode.poses.clear()
    return Flight(walker.walk, episode.tick / hz, spare_m=1.0)
