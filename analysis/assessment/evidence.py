"""What one sheet is made from: a cell's survey, one gate's episodes in it, and any budget."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from msgspec.structs import replace

from analysis.budget.result import TASKS, Budget
from analysis.cycles import Cycles
from analysis.episode_poses import readable_poses
from analysis.run_set import RunSet, join_runs
from analysis.summary import Cell, summarise
from rtsim.capsules import END_A, END_B, RADIUS
from rtsim.episode.spec import EpisodeSpec, PeerSpec
from rtsim.record.as_run import AsRun, KeptScenario, read_as_run
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.record.poses import Poses
from rtsim.record.run import Run, load_run
from rtsim.record.survey import Survey
from rtsim.safeguards.device import Safeguard
from rtsim.safeguards.protocols import ZONES

_MOST_DRAWN = 5


@dataclass(frozen=True, eq=False)
class Evidence:
    """The records behind one sheet."""

    run: Run
    budget: Budget | None
    tasks: RunSet
    """The episodes with the scenario's own people: the run itself, or a budget's `tasks/`."""
    as_run: AsRun
    scenario: KeptScenario
    survey: Survey
    cell: Cell

    @property
    def gated(self) -> bool:
        return self.cell.settings.gate != "none"

    @property
    def gate(self) -> str:
        return self.budget.gate if self.budget else self.cell.settings.gate

    @property
    def grown_m(self) -> float:
        """How much larger than the scenario's the gate's settings made the fields."""
        sensor = self.zones and self.zones.sensor
        return sensor.grow_m + sensor.padding_m if sensor else 0.0

    @property
    def safeguards(self) -> list[Safeguard]:
        """As they were run."""
        devices = [coverage.safeguard.grown(self.grown_m) for coverage in self.survey.coverage]
        category = self.zones.stop_category if self.zones else None
        return devices if category is None else [replace(d, category=category) for d in devices]

    @property
    def gates(self) -> tuple[PeerSpec, ...]:
        return self._spec.gates if self._spec else ()

    @property
    def monitors(self) -> list[PeerSpec]:
        """The gates that have a control stage."""
        return [self.gates[index] for index in self._spec.monitors] if self._spec else []

    @property
    def watchdog_s(self) -> float:
        """How long a real arm goes on once commands cease."""
        return self._spec.watchdog_s if self._spec else 0.0

    @property
    def zones(self) -> PeerSpec | None:
        """The gate by which the safeguards' outputs stopped the robot, if they did."""
        return next((gate for gate in self.gates if gate.target == ZONES), None)

    @property
    def drawn(self) -> list[Poses]:
        """The poses that the swept area is made from."""
        return [*self.poses.values(), *self.ungated_poses]

    @property
    def top_z(self) -> float:
        """That of the robot's highest point in those."""
        robots = (poses.capsules[:, np.array(poses.roles) == "robot"] for poses in self.drawn)
        tops = (np.maximum(r[..., END_A], r[..., END_B])[..., 2] + r[..., RADIUS] for r in robots)
        return max(float(each.max()) for each in tops)

    @property
    def cycles(self) -> Cycles | None:
        return next((c for c in self.cell.cycles if c.scenario == self.scenario.name), None)

    @property
    def is_partial(self) -> bool:
        """Whether no episode that is drawn went all through the task."""
        return not (self.ungated_poses or self.episodes["success"].head(_MOST_DRAWN).any())

    @cached_property
    def played(self) -> pl.DataFrame:
        """Every episode of this gate and scenario, with `pooled` true of those in the figures."""
        return self.tasks.grid[self.cell.settings].filter(scenario=self.scenario.name)

    @cached_property
    def episodes(self) -> pl.DataFrame:
        """Those that did not break, the worst first. Harm is harm, even if timing was flagged."""
        order = "injuries_by_robot", "by_robot", "injuries", -pl.col("least_gap_m")
        rows = self.played.filter(pl.col("outcome") != "error")
        return rows.sort(*order, descending=True, nulls_last=True, maintain_order=True)

    @cached_property
    def _spec(self) -> EpisodeSpec | None:
        folder = self.tasks.runs[0].path
        journals = (read_journal(journal_path(folder, name)) for name in self.episodes["episode"])
        return next((journal.spec for journal in journals if journal), None)

    @cached_property
    def poses(self) -> dict[str, Poses]:
        """Those of the worst few episodes."""
        names = self.episodes["episode"].head(_MOST_DRAWN)
        found = {name: readable_poses(self.tasks.runs[0], name) for name in names}
        return {name: poses for name, poses in found.items() if poses}

    @cached_property
    def ungated_poses(self) -> list[Poses]:
        """Those of an episode with no gate, in which the robot goes wherever its task takes it."""
        rows = self.tasks.episodes.filter(gate="none", scenario=self.scenario.name, success=True)
        found = (readable_poses(self.tasks.runs[0], name) for name in rows["episode"].head(1))
        return [poses for poses in found if poses]


def gather(run_set: RunSet, cells: Sequence[Cell], budget: Budget | None) -> Iterator[Evidence]:
    """The evidence for each gate in each of one run's own cells; or with no gate, for none."""
    (run,), probed = run_set.runs, bool(budget and budget.probing)
    as_run = read_as_run(run.path / TASKS if probed else run.path)
    if not (surveyed := [each for each in as_run.scenarios if each.survey]):
        return
    if probed:
        run_set = join_runs([load_run(run.path / TASKS)])
        cells = summarise(run_set.episodes, run_set.events, run_set.decisions).cells
    # A frozen world says nothing of how a cell behaves.
    timed = [cell for cell in cells if cell.settings.mode == "realtime"]
    chosen = [cell for cell in timed if cell.settings.gate != "none"] or timed
    # A budget's other cells are the same gate, delayed.
    for scenario, cell in itertools.product(surveyed, chosen[: 1 if budget else None]):
        if cell.settings.suite == scenario.world and scenario.name in cell.scenarios:
            assert scenario.survey
            yield Evidence(run, budget, run_set, as_run, scenario, scenario.survey, cell)
