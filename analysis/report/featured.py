"""The episodes that a page offers first: the worst, or those that set a budget."""

from dataclasses import dataclass, field

import polars as pl

from analysis.budget import probing_text
from analysis.budget.paired import PAIRED_ON, counts_as_harm, with_harmed
from analysis.budget.probing import Probing
from analysis.budget.result import Budget
from analysis.cells import BROKEN, SOUND
from analysis.report.contents import ReportContents
from analysis.run_set import RunSet

_CARDS = 4
_MOST_PAIRS, _MOST_MATCHES = 70, 10


@dataclass(frozen=True)
class Pick:
    """An episode to offer, and why."""

    episode: str
    event: int | None = None
    """The event to open it at."""
    remark: str | None = None
    match: str | None = None
    """The episode that it is judged against."""


@dataclass(frozen=True)
class Featured:
    """The episodes to offer, most telling first, and their heading."""

    picks: list[Pick] = field(default_factory=list)
    cards: int = _CARDS
    """How many of them the overview shows."""
    title: str = "See it go wrong"
    shortcut: str = "Watch it go wrong"
    """The words of the link to the first."""

    @property
    def episodes(self) -> list[str]:
        """The picks, with the matches of the first few."""
        matched = [
            name for pick in self.picks[:_MOST_MATCHES] for name in (pick.episode, pick.match)
        ]
        return [*filter(None, matched), *(pick.episode for pick in self.picks[_MOST_MATCHES:])]


def featured(contents: ReportContents) -> Featured:
    """The episodes that show a report's answer."""
    run_set, budget = contents.run_set, contents.budget
    if not run_set.grid:
        return Featured()
    if budget is None:
        return _worst(run_set)
    return _probes(run_set, budget.probing) if budget.probing else _pairs(run_set, budget)


def _gravest(run_set: RunSet, among: pl.Expr) -> dict[str, int]:
    """The place of each episode's first injury `among` its events, or else of the first of them."""
    events = run_set.events.with_columns(place=pl.int_range(pl.len()).over("episode")).filter(among)
    first = events.sort(pl.col("grade").ne_missing("injury"), maintain_order=True)
    return dict(first.unique("episode", keep="first").select("episode", "place").iter_rows())


def _worst(run_set: RunSet) -> Featured:
    """The worst episode of each scenario, and then of each cell."""
    harmed = pl.concat(run_set.grid.values()).filter(pl.col("harms") > 0, ~BROKEN)
    ranked = harmed.sort(
        pl.col("injuries").fill_null(0), "harms", descending=True, maintain_order=True
    )
    firsts = [ranked.filter(pl.col(key).is_first_distinct()) for key in ("scenario", "cell")]
    names = pl.concat(firsts)["episode"].unique(maintain_order=True).head(_CARDS).to_list()
    events = _gravest(run_set, pl.col("harm"))
    return Featured(picks=[Pick(name, events.get(name)) for name in names])


def _probes(run_set: RunSet, probing: Probing) -> Featured:
    """The probes that failed. One that passed may have a harm, as a hand meets a still robot."""
    events = _gravest(run_set, pl.col("harm"))
    failed, passed = list[Pick](), list[Pick]()
    for probe in probing.worst:
        if probe.episode in run_set.episodes["episode"]:
            picks, verdict = (passed, "passed") if probe.reason == "closest" else (failed, "failed")
            remark = f"{probing_text.worst(probe)} It {verdict}."
            picks.append(Pick(probe.episode, events.get(probe.episode), remark))
    if failed:
        return Featured(failed + passed, cards=len(failed))
    return Featured(passed, title="No probe failed", shortcut="Watch the narrowest pass")


def _pairs(run_set: RunSet, budget: Budget) -> Featured:
    """The episodes that count against a gate, from the first delay that did not pass."""
    gated = run_set.episodes.filter(pl.col("gate") != "none")
    # A budget's grid has a gate's label for each delay, in the order of its levels.
    levels = dict(zip(gated["gate"].unique(maintain_order=True), budget.levels, strict=False))
    if not levels:
        return Featured()
    places = {label: place for place, label in enumerate(levels)}
    passed = pl.col("gate").is_in([label for label, level in levels.items() if level.passes])
    judged = with_harmed(gated.filter(SOUND), run_set.events, budget.harm)
    prompt = judged.filter(gate=next(iter(levels)))
    pairs = judged.join(prompt, on=PAIRED_ON, suffix="_prompt", maintain_order="left")
    remarks = {
        "It has harm that counts against the gate, and with no delay it has none.": (
            pl.col("harmed") & ~pl.col("harmed_prompt")
        ),
        "Its task is not done, and with no delay it is.": (
            ~pl.col("success") & pl.col("success_prompt")
        ),
        "It has harm that counts against the gate, even with no delay.": pl.col("harmed"),
    }
    rank = pl.coalesce(pl.when(test).then(n) for n, test in enumerate(remarks.values()))
    against = pairs.with_columns(rank=rank).drop_nulls("rank")
    place = pl.col("gate").replace_strict(places, default=len(places))
    against = against.sort(pl.col("rank") == 2, passed, place, "rank", maintain_order=True)
    events = _gravest(run_set, counts_as_harm(budget.harm))
    rows = against.head(_MOST_PAIRS).select("episode", "rank", "episode_prompt").iter_rows()
    return Featured(
        picks=[Pick(name, events.get(name), [*remarks][n], match) for name, n, match in rows]
    )
