import polars as pl
import pytest

import rtsim
from analysis.episode_measures import with_measures
from planners.baselines import Greedy, Random
from rtsim import InputError
from rtsim.episode.episode import Episode
from rtsim.latency import MEASURED
from rtsim.options.latency import parse_latency
from rtsim.record.folder import journal_path
from rtsim.record.journal import read_journal
from rtsim.record.rows import tabulate
from rtsim.reward import Terms, reward_of
from rtsim.scenario import load_scenario
from rtsim.stepping.stepper import Step, Stepper, episode_spec, restep
from tests.benchmarks.street.rig import EXAMPLE, crossing, scenario_of
from tests.rtsim.rig import RAIL


def stepper_of(text, latency="3s", seed=0):
    return Stepper(episode_spec(scenario_of(text), parse_latency(latency), seed))


def play(stepper, planner):
    steps = []
    while not stepper.done:
        steps.append(stepper.step(planner.plan(stepper.observation)))
    return steps


def total(steps):
    return Terms(*map(sum, zip(*(step.terms for step in steps), strict=True)))


def test_a_clear_walk_earns_its_metres_and_its_goal_less_its_seconds():
    steps = play(stepper_of('world = "street"\nroute = [[0, 0], [9, 0]]'), Greedy())
    # The goal is reached from 1 m away, and then its whole leg counts.
    assert [step.reward for step in steps] == pytest.approx([4 - 0.5, 5 + 10 - 0.5], abs=2e-3)
    assert [step.outcome for step in steps] == [None, "success"]


def test_a_touch_is_charged_in_the_step_that_it_begins_in_and_once():
    stepper = stepper_of(EXAMPLE, "4.5s")  # the walker touches from 4.4 s to 5.6 s
    first = stepper.step("turn-left-30")
    assert (first.terms.passive, first.terms.active) == (1, 0)
    assert first.reward == pytest.approx(-5 - 0.55)
    assert stepper.step("wait-1s").reward == pytest.approx(-0.55)


def test_a_red_light_costs_ten_and_a_patch_only_its_time():
    red = stepper_of(crossing(0), "0").step("move-4m")
    assert red.reward == pytest.approx(4 - 10 - 0.2)
    trip = stepper_of('patches = [{kind = "trip", position = [2.5, 0]}]', "0").step("move-4m")
    assert trip.reward == pytest.approx(2 - 0.7, abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_terms_sum_to_the_tables(seed):
    stepper, planner = stepper_of("lane-2", "lognormal:2s:0.5", seed), Random()
    planner.reset(stepper.episode.spec.info)
    terms = total(play(stepper, planner if seed else Greedy()))
    rows = tabulate(stepper.journal())
    episode, kinds = rows["episodes"][0], [(e["kind"], e["attribution"]) for e in rows["events"]]
    assert kinds
    assert terms.active == kinds.count(("contact", "active"))
    assert terms.passive == kinds.count(("contact", "passive"))
    assert terms.violations == sum(kind in ("red-light", "road-entry") for kind, _ in kinds)
    assert terms.progress_m == pytest.approx(episode["progress_m"])
    assert terms.elapsed_s == pytest.approx(episode["duration_s"])


def test_a_snapshot_gives_the_same_future_every_time():
    straight = stepper_of("lane-2", "lognormal:2s:0.5")
    expected = play(straight, Greedy())
    stepper = stepper_of("lane-2", "lognormal:2s:0.5")
    begun = [stepper.step(Greedy().plan(stepper.observation)) for _ in range(3)]
    saved = stepper.snapshot()
    for detour in ("wait-3s", "move-4m-left"):
        stepper.step(detour)
        stepper.restore(saved)
        assert begun + play(stepper, Greedy()) == expected
        ours, theirs = (tabulate(each.journal()) for each in (stepper, straight))
        assert all([*ours[table]] == [*theirs[table]] for table in theirs)
        stepper.restore(saved)


def test_a_strangers_world_gets_the_default_reward(rail):
    scenario = load_scenario(RAIL / "crossing.toml")
    stepper = Stepper(episode_spec(scenario, parse_latency("2s")))
    steps = play(stepper, Greedy())
    # Three metres, success, one passive harm, and three decisions of 2 s + 1 s.
    assert sum(step.reward for step in steps) == pytest.approx(3 + 10 - 5 - 0.9)


@pytest.mark.parametrize("answer", [None, "fly"])
def test_an_invalid_answer_costs_its_latency_and_a_wait(answer):
    assert stepper_of("").step(answer).terms == Terms(elapsed_s=4.0)


def test_it_refuses_what_it_cannot_do():
    with pytest.raises(InputError, match="give it a latency"):
        Stepper(episode_spec(scenario_of(""), MEASURED)).step("wait-1s")
    stepper = stepper_of('timeout = "1s"')
    assert stepper.step("wait-1s").outcome == "timeout"
    with pytest.raises(InputError, match="has ended"):
        stepper.step("wait-1s")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "scenario", "latency"),
    [("street", "lane-3", "0,3s,lognormal:2s:0.5"), ("tabletop", "pet", "300ms")],
)
def test_it_gives_what_bench_gives(tmp_path, suite, scenario, latency):
    options = {"suite": suite, "scenario": scenario, "latency": latency, "planner": "greedy"}
    run = rtsim.bench(**options, clock="virtual", jobs=1, out=tmp_path)
    for row in with_measures(run.episodes, run.events, run.decisions).iter_rows(named=True):
        journal = read_journal(journal_path(tmp_path, row["episode"]))
        stepper = Stepper(journal.spec)
        steps = play(stepper, Greedy())
        assert stepper.episode.result().digest == row["digest"]
        ours = tabulate(stepper.journal())
        for table, column in (("events", "phase"), ("decisions", "observed_s")):
            theirs = getattr(run, table).filter(pl.col("episode") == row["episode"])
            assert [each[column] for each in ours[table]] == theirs[column].to_list()
        again = restep(Episode(journal.spec), journal, reward_of(suite))
        assert [item for item in again if isinstance(item, Step)] == steps
        which = "_collisions" if suite == "street" else ""
        assert total(steps)[2:4] == (row[f"active{which}"], row[f"passive{which}"])
