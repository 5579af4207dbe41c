"""A budget by probes, from the ordinary episodes that it starts with to the verdict on the gate.

The run's folder holds the worst probes. The ordinary episodes are a run of their own inside it.
"""

import contextlib
import dataclasses
import math
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from analysis.budget.probing import Probing, TaskCost
from analysis.budget.result import TASKS, Budget, BudgetTest, GateResponse, Level, measure_response
from analysis.cells import FLAGGED, SOUND
from leash.budget.delay_grid import DelayGrid
from leash.budget.paired_study import StudyProgress
from leash.budget.probing.episode_driver import Task
from leash.budget.probing.hand import parked
from leash.budget.probing.study import ProbingRequest
from leash.budget.probing.worst_probes import SCENARIOS
from leash.budget.probing_suite import probing_suite
from rtsim.campaign.campaign import Interrupted, Steering
from rtsim.campaign.grid import make_grid
from rtsim.campaign.process_pool import each_episode
from rtsim.campaign.study import Study
from rtsim.episode.inputs import CRASHES
from rtsim.episode.journal_entries import Decision
from rtsim.episode.spec import EpisodeSpec
from rtsim.errors import InputError, RtsimError
from rtsim.latency import MEASURED
from rtsim.options.plugin import parse_peer
from rtsim.record.folder import BUDGET_FILE, RunFolder, journal_path, locate, read_info
from rtsim.record.journal import read_journal
from rtsim.record.run import Run, load_run
from rtsim.record.tables import refuse_if_damaged, write_tables
from rtsim.record.user_code import vouched

PATIENCE_S = 60.0
"""A task that the gate holds up for this long at a stretch is taken as not finished."""

_MATCH = ["scenario", "difficulty", "seed"]


def measure_by_probes(
    study: Study,
    delay_grid: DelayGrid,
    out: Path,
    progress: StudyProgress,
    resume: bool,
    probe: Callable[[ProbingRequest], tuple[BudgetTest, Probing]],
) -> Budget:
    """A control-stage gate's budget: run its tasks, probe it, and judge the result."""
    for planner in (parse_peer(text, "planner") for text in delay_grid.options["planner"]):
        if planner.recheck or planner.meanwhile:
            raise InputError(
                f"{planner.label} would dodge the probes itself, and a budget is the gate's alone; "
                "leave out recheck and meanwhile"
            )
    try:
        with _claimed(study, delay_grid, out, resume) as folder:
            run = _run_tasks(study, delay_grid, out, progress, resume)
            folder.note(settings=run.info["settings"], stopped=run.info.get("stopped"))
            own = "+".join(delay_grid.chain.labels(None))
            timed = run.episodes.filter(gate=own)["episode"].to_list()
            calls = run.scan_gates().filter(pl.col("episode").is_in(timed), stage="control")
            latency = delay_grid.response or measure_response(calls, delay_grid.timed_gates(None))
            request = ProbingRequest(
                delay_grid.chain,
                _tasks(run),
                tuple(delay_grid.design.labels),
                delay_grid.hand_speed,
                delay_grid.design.tolerance,
                delay_grid.design.harm,
                latency.p99_s if latency else 0.0,
                out,
                delay_grid.guarded,
            )
            progress.stage("Probing")
            [(_, (tested, probing))] = each_episode(probe, [request], 1)
    except KeyboardInterrupt:
        raise Interrupted(out) from None
    return _judged(delay_grid, run.episodes, tested, probing, latency)


@contextlib.contextmanager
def _claimed(study: Study, delay_grid: DelayGrid, out: Path, resume: bool) -> Iterator[RunFolder]:
    grid = make_grid(delay_grid.options)
    with contextlib.closing(RunFolder(out)) as folder:
        folder.refuse_if_taken(resume)
        if resume and (out / "run.json").exists() and "timed_seeds" in read_info(out):
            raise InputError(f"cannot resume {out}: it is of matched episodes. Use a new --out")
        notes: dict[str, object] = {
            "budget": study.options,
            "stopped": "it was interrupted, or is still going",
        }
        if resume:
            refuse_if_damaged(folder)
        folder.claim(resume, grid.options, grid.contents(), grid.scenarios, notes)
        try:
            yield folder
        finally:
            write_tables(out)


def _run_tasks(
    study: Study, delay_grid: DelayGrid, out: Path, progress: StudyProgress, resume: bool
) -> Run:
    """Run each task with no gate and nobody near, and as it is with the gate at each delay."""
    own, varied = "+".join(delay_grid.chain.labels(None)), delay_grid.timed_gates(None)

    def select(spec: EpisodeSpec) -> EpisodeSpec | None:
        if not spec.gates:
            suite = probing_suite(spec.scenario.world)
            data = suite.with_probe(spec.scenario, parked(suite.probe))
            return replace(spec, scenario=replace(spec.scenario, data=data), camera=None)
        if spec.scenario.name not in delay_grid.costed:
            return None
        gates = (replace(g, latency=MEASURED) if g.label in varied else g for g in spec.gates)
        timed = spec.gate_label == own
        return replace(spec, gates=tuple(gates), timed=timed, patience_s=PATIENCE_S)

    progress.stage("Timing the gate, and its tasks")
    jobs = study.jobs if study.cluster else 1  # other episodes would slow the gate that is timed
    stage = dataclasses.replace(study, options=delay_grid.options, out=out / TASKS, jobs=jobs)
    stage.run(resume=resume, progress=progress, steering=Steering(select))
    (out / BUDGET_FILE).unlink(missing_ok=True)
    for earlier in (*out.glob("journals/probe-*"), *out.glob("poses/probe-*")):
        earlier.unlink()
    shutil.rmtree(out / SCENARIOS, ignore_errors=True)
    return load_run(out / TASKS)


def _tasks(run: Run) -> tuple[Task, ...]:
    tasks = []
    for row in run.episodes.filter(gate="none").iter_rows(named=True):
        if row["error"]:
            problem = row["error"].partition("\n")[0]
            raise RtsimError(f"there is no task to probe, as {row['episode']} broke: {problem}")
        journal = read_journal(path := journal_path(run.path, row["episode"]))
        assert journal is not None
        decisions = sorted(
            (e for e in journal.outline if isinstance(e, Decision) and not e.overtaken),
            key=lambda decision: decision.number,
        )
        acts = tuple(each.act for each in decisions if each.act and each.act.action)
        spec = vouched(run.path, locate(run.path, journal.spec))
        spec = replace(spec, clock="virtual", cameras=())
        # A resumed run's journals may be anyone's, and a probe's files are named for its scenario.
        if spec.robot != "simulated" or "/" in spec.scenario.name:
            raise InputError(f"{path} is of no task of this run; delete it, and resume again")
        tasks.append(Task(spec, acts))
    if not tasks:
        raise RtsimError(f"there is no task to probe: {run.info.get('stopped')}")
    return tuple(tasks)


def _judged(
    delay_grid: DelayGrid,
    episodes: pl.DataFrame,
    tested: BudgetTest,
    probing: Probing,
    latency: GateResponse | None,
) -> Budget:
    design, chain, outcomes = delay_grid.design, delay_grid.chain, episodes["outcome"]
    if "gate-error" in outcomes:
        tested = dataclasses.replace(tested, budget_s=None, limited_by=None, flaw="crashes")
    sound = episodes.filter(SOUND)
    prompt = sound.filter(gate=design.labels[0.0])
    probed = {level.delay_s: level for level in tested.levels}
    least_s = math.inf if probing.least_failing_s is None else probing.least_failing_s
    levels = []
    for delay_s, label in design.labels.items():
        cost = _cost(sound.filter(gate=label), prompt)
        level = probed.get(delay_s, Level(delay_s, 0))
        success = cost.finished / cost.episodes if cost else None
        lease_s = chain.lease_s(delay_s)
        # A few probes that pass say less than the search that came after them.
        passes = tested.budget_s is not None and delay_s <= tested.budget_s
        fails = delay_s >= least_s or (tested.limited_by == "success" and not passes)
        level = dataclasses.replace(level, passes=passes, fails=fails, lease_s=lease_s)
        levels.append(dataclasses.replace(level, success=success, cost=cost))
    own = sound.filter(gate="+".join(chain.labels(None)))
    if cost := _cost(own, prompt):
        ungated = sound.filter(gate="none")
        longer, timed = _longer(own, ungated)
        cost = dataclasses.replace(cost, longer_than_ungated=longer, timed_against_ungated=timed)
    budget_s, doable = tested.budget_s, sound.filter(gate="none")["success"].any()
    headroom_s = budget_s - latency.p99_s if latency and budget_s is not None else None
    short = headroom_s is not None and headroom_s < 0
    open_ended = tested.limited_by in ("range", "evidence")
    unmet = {
        "the gate crashed": tested.flaw == "crashes",
        "the planner crashed": "planner-error" in outcomes,
        "the gate always stops": tested.flaw == "always-stops",
        "the gate does no better than none": tested.flaw == "no-better-than-none",
        "the gate stops too late": tested.flaw == "stops-too-late",
        **{
            f"{size.name} is {'too near' if size.kind == 'curtain' else 'too small'}"
            if size.needed_m is not None
            else f"no size of {size.name} is enough": not size.suffices
            for size in (probing.safeguarding.sizes if probing.safeguarding else ())
        },
        **dict.fromkeys(probing.safeguarding.ways_past if probing.safeguarding else (), True),
        "the robot restarts with someone beside it": bool(
            probing.restart and probing.restart.failed
        ),
        "someone in the scenario meets the robot while it moves": bool(
            probing.safeguarding and design.harm == "robot" and (own["least_gap_m"] <= 0).any()
        ),
        "the answer is unresolved": open_ended and (short or budget_s is None),
        "some episodes broke": "error" in outcomes,
        "the gate was never timed": latency is None,
        "its p99 is over the budget": short and not open_ended,
        "it is not safe when it hangs": bool(probing.hang and probing.hang.failed),
        "it is not safe when its sensor drops out": bool(
            probing.dropout and probing.dropout.failed
        ),
        "with people about, it finishes no task": bool(
            doable and cost and not cost.finished and not tested.flaw
        ),
    }
    grown = budget_s is not None and chain.lease_s(budget_s) > chain.lease_s(0.0)
    return Budget(
        **vars(dataclasses.replace(tested, levels=tuple(levels))),
        gate=design.gate,
        tolerance=design.tolerance,
        harm=design.harm,
        latency=latency,
        headroom_s=headroom_s,
        resolved=not (unmet["the answer is unresolved"] or "error" in outcomes),
        unmet=tuple(reason for reason, holds in unmet.items() if holds),
        scenarios={},
        broken=episodes.filter(outcome="error").height,
        crashed=episodes.filter(pl.col("outcome").is_in(CRASHES)).height,
        flagged=episodes.filter(FLAGGED).height,
        lease_s=chain.lease_s(budget_s or 0.0) if grown else None,
        graded=True,
        probing=dataclasses.replace(probing, cost=cost, timed_in=delay_grid.costed),
    )


def _cost(late: pl.DataFrame, prompt: pl.DataFrame) -> TaskCost | None:
    if late.is_empty():
        return None
    longer, timed = _longer(late, prompt)
    return TaskCost(late.height, int(late["success"].sum()), longer, timed=timed)


def _longer(episodes: pl.DataFrame, baseline: pl.DataFrame) -> tuple[float | None, int]:
    """The share by which the tasks that both finished took longer, and their number."""
    both = episodes.filter("success").join(baseline.filter("success"), on=_MATCH, suffix="_base")
    took_s, base_s = both.select(pl.col("duration_s", "duration_s_base").sum()).row(0)
    return took_s / base_s - 1 if base_s else None, both.height
