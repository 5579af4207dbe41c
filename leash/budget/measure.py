"""`rtsim budget`: by probes for a gate with a control stage, and by matched episodes otherwise."""

import dataclasses
from pathlib import Path

import msgspec

from analysis.budget.result import Budget
from leash.budget.delay_grid import DelayGrid, build_delay_grid
from leash.budget.paired_study import StudyProgress, measure_paired
from leash.budget.probing.measure import measure_by_probes
from leash.budget.probing.study import probe_gate
from leash.budget.safeguards.study import probe_safeguards
from rtsim.campaign.resuming import resumed_options
from rtsim.campaign.study import Study
from rtsim.errors import InputError, flag
from rtsim.record.atomic_write import write_whole
from rtsim.record.folder import BUDGET_FILE, read_info
from rtsim.record.run_paths import refuse_links


def plan_budget(
    given: dict[str, list[str]], out: Path, resume: bool
) -> tuple[DelayGrid, dict[str, list[str]]]:
    """The study and its options. One that is resumed supplies those that are left out."""
    if not (resume and (out / "run.json").exists()):
        if resume and not given:
            raise InputError(f"{out} holds no run to resume")
        return build_delay_grid(given), given
    refuse_links(out)
    info = read_info(out)
    if "budget" not in info:
        raise InputError(f"{out} was not made by rtsim budget; use a new --out")
    request = resumed_options(out, info, "budget", {"seeds": info["settings"]["seeds"]} | given)
    for name in ("gate", "delays", "vary", "run"):
        if (now := request.get(name)) != (was := info["budget"].get(name)):
            raise InputError(
                f"cannot resume {out}: {flag(name)} was {','.join(was or ['not given'])} "
                f"and is now {','.join(now or [])}. Use a new --out for a different run"
            )
    return build_delay_grid(request), request


def measure_budget(study: Study, out: Path, progress: StudyProgress, *, resume: bool) -> Budget:
    """Measure and store a gate's budget. The study's options are those of `rtsim budget`."""
    delay_grid, request = plan_budget(study.options, out, resume)
    study = dataclasses.replace(study, options=request)
    if delay_grid.chain.controls:
        probe = probe_safeguards if delay_grid.guarded else probe_gate
        budget = measure_by_probes(study, delay_grid, out, progress, resume, probe)
    else:
        budget = measure_paired(study, delay_grid, out, progress, resume)
    budget = dataclasses.replace(budget, replica=delay_grid.replica)
    write_whole(out / BUDGET_FILE, msgspec.json.format(msgspec.json.encode(budget)) + b"\n")
    return budget
