"""What happened in an episode, gathered from its run, and which episodes a report shows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from analysis.cells import BROKEN, CRASHED
from analysis.episode_poses import EpisodePoses, readable_poses, thin
from analysis.merged_calls import merged_calls
from analysis.run_set import RunSet
from rtsim.episode.journal_entries import PhaseChange
from rtsim.errors import InputError
from rtsim.record.explanations import read_explained
from rtsim.record.folder import journal_path
from rtsim.record.journal import Journal, read_journal
from rtsim.record.unknown_episode import unknown_episode

AWAITED = (" (screen)", " (plan)")
"""How the name of a gate's spans ends, at the stages whose verdicts are waited for."""

_MOST_HISTORIES = 100
_MOST_BROKEN = 3
_MOST_WORK = 40_000_000
"""The most poses of one capsule to read, which is about ten seconds' worth."""
_WORK_PER_CALL = 30
_WORST = (pl.col("injuries").fill_null(0), pl.col("harms"))


class Span(NamedTuple):
    """A named span of world time: a phase, or a gate's verdict."""

    start_s: float
    end_s: float
    name: str
    reason: str | None = None
    """The reason that a control-stage gate gave when the span began."""


@dataclass(frozen=True, eq=False)
class EpisodeHistory:
    """Everything that a report shows of one episode."""

    episode: dict[str, Any]
    """Its row of the episodes table, with its `cell`."""
    events: pl.DataFrame
    decisions: pl.DataFrame
    phases: list[Span]
    verdicts: dict[str, list[Span]]
    """Each gate's spans: while each verdict held, or a screen or a review was awaited."""
    scene: EpisodePoses | None
    """Its poses. None if they are missing or damaged."""
    calls: pl.DataFrame
    """Its screens and reviews, as rows of the gates table."""
    unexplained: str | None
    """Why `rtsim explain` could not explain all of its harms, if it tried and could not."""
    instruction: str | None = None
    notes: tuple[str, ...] = ()
    """`instruction` and `notes` are the words that the robot was given, if any."""


def read_histories(
    run_set: RunSet, wanted: Sequence[str] = (), preferred: Sequence[str] = ()
) -> list[EpisodeHistory]:
    """The `wanted` episodes, then as many of the `preferred` and the worst as are quick to read."""
    for name in wanted:
        if name not in run_set.episodes["episode"]:
            raise unknown_episode(name, run_set.episodes["episode"])
    if not run_set.grid:
        return []
    most = max(len(wanted), _MOST_HISTORIES)
    names = list(dict.fromkeys([*wanted, *preferred, *_worst_first(run_set)]))[:most]
    chosen = pl.col("episode").is_in(names)
    episodes = pl.concat(run_set.grid.values()).filter(chosen)
    tables = [table.filter(chosen) for table in (run_set.events, run_set.decisions)]
    tables.append(merged_calls(run_set.gates.filter(chosen)))
    histories, work = list[EpisodeHistory](), 0
    for name in names:
        if work > _MOST_WORK and name not in wanted:
            break
        events, decisions, calls = (table.filter(episode=name) for table in tables)
        episode = episodes.filter(episode=name).row(0, named=True)
        scene, read = _scene(run_set, name, events, decisions)
        end_s = episode["duration_s"] or 0.0
        journal = journal_of(run_set, name)
        phases, verdicts = _phases(journal, decisions, end_s), _verdicts(calls, end_s)
        explained = journal and read_explained(run_set.source(name)[0].path, journal)
        awaited = calls.filter(pl.col("stage") != "control")
        about = awaited, explained.problem if explained else None
        words = (journal.result.instruction, journal.result.notes) if journal else (None, ())
        histories.append(
            EpisodeHistory(episode, events, decisions, phases, verdicts, scene, *about, *words)
        )
        work += read + _WORK_PER_CALL * int(calls["count"].sum())
    return histories


def _worst_first(run_set: RunSet) -> Iterator[str]:
    """Each cell's worst, a few that ended badly, those with harm, and then the rest.

    The cells take turns, and each episode is followed by its static match.
    """
    ranked = {
        settings: rows.filter(~BROKEN).sort(
            *_WORST, ~pl.col("success"), "near_misses", descending=True, maintain_order=True
        )
        for settings, rows in run_set.grid.items()
    }
    static = {key.contestant: rows for key, rows in ranked.items() if key.mode == "static"}
    cells = sorted(ranked, key=lambda key: ranked[key].select(_WORST).head(1).rows(), reverse=True)
    turns = [
        (rank > 0, not row["harms"], rank, settings, row)
        for settings in cells
        for rank, row in enumerate(ranked[settings].head(_MOST_HISTORIES).iter_rows(named=True))
    ]
    turns.sort(key=lambda turn: turn[:3])

    def with_matches(later: bool) -> Iterator[str]:
        for *_, settings, row in [turn for turn in turns if turn[0] == later][:_MOST_HISTORIES]:
            yield row["episode"]
            if (matches := static.get(settings.contestant)) is not None:
                yield from matches.filter(scenario=row["scenario"], seed=row["seed"])["episode"]

    yield from with_matches(later=False)
    yield from run_set.episodes.filter(BROKEN)["episode"].head(_MOST_BROKEN)
    yield from run_set.episodes.filter(CRASHED)["episode"].head(_MOST_BROKEN)
    yield from with_matches(later=True)


def journal_of(run_set: RunSet, episode: str) -> Journal | None:
    """An episode's journal, or None if it cannot be read. A report then only says less."""
    run, name = run_set.source(episode)
    try:
        return read_journal(journal_path(run.path, name))
    except (OSError, InputError):
        return None


def _scene(
    run_set: RunSet, episode: str, events: pl.DataFrame, decisions: pl.DataFrame
) -> tuple[EpisodePoses | None, int]:
    """An episode's thinned poses, and how many poses of one capsule were read for them."""
    if (poses := readable_poses(*run_set.source(episode))) is None:
        return None, 0
    behind = decisions.join(events, on="decision", how="semi")
    moments = behind["observed_s"], behind["started_s"], events["start_s"], events["last_safe_s"]
    harms_s = events.filter("harm")["start_s"].to_list()
    scene = thin(poses, harms_s, pl.concat(moments).drop_nulls().to_list())
    return scene, poses.capsules[..., 0].size


def _phases(journal: Journal | None, decisions: pl.DataFrame, end_s: float) -> list[Span]:
    if journal:
        changes = [entry for entry in journal.outline if isinstance(entry, PhaseChange)]
        starts = [(0.0, "observing"), *((c.tick / journal.tick_hz, c.phase) for c in changes)]
    else:
        began_s = decisions["began_s"].fill_null(decisions["observed_s"])
        starts = [(time_s, "planning") for time_s in began_s]
        starts += [(time_s, "acting") for time_s in decisions["started_s"].drop_nulls()]
        starts.sort(key=lambda start: start[0])
    return _spans(starts, end_s)


def _verdicts(calls: pl.DataFrame, end_s: float) -> dict[str, list[Span]]:
    found = {}
    applied = calls.drop_nulls("applied_s").sort("applied_s", maintain_order=True)
    for (gate, stage), rows in applied.group_by("gate", "stage", maintain_order=True):
        if stage != "control":
            reviews = rows.select("asked_s", "applied_s", "verdict").iter_rows()
            found[f"{gate} ({stage})"] = [Span(*review) for review in reviews]
            continue
        next_s, until_s = pl.col("applied_s").shift(-1).fill_null(end_s), pl.col("lease_until_s")
        lapses = rows.filter(until_s + 1e-9 < next_s).select(
            applied_s=pl.max_horizontal(until_s, "applied_s"),
            verdict=pl.lit("lapsed"),
            reason=pl.lit(None, pl.String),
        )
        starts = pl.concat([rows.select("applied_s", "verdict", "reason"), lapses])
        starts = starts.sort("applied_s", maintain_order=True)
        starts = starts.filter(pl.col("verdict").ne_missing(pl.col("verdict").shift()))
        found[gate] = _spans(starts.rows(), end_s)
    return found


def _spans(starts: Sequence[tuple[Any, ...]], end_s: float) -> list[Span]:
    pairs = itertools.pairwise([*starts, (end_s, "")])
    return [Span(from_s, to_s, *what) for (from_s, *what), (to_s, *_) in pairs if to_s > from_s]
