"""Planners that cost money and have outages: caps, forecasts, and what is never their fault."""

import json
from ast import literal_eval

import polars as pl
import pytest

import rtsim
from rtsim.campaign.dry_run import forecast
from rtsim.campaign.grid import as_typed, make_grid
from rtsim.campaign.study import compose
from rtsim.options.latency import parse_latency
from tests.rtsim.rig import THIRD_PARTY, bench, command

pytestmark = [pytest.mark.usefixtures("rail"), pytest.mark.slow]


@pytest.fixture
def two_calls(tmp_path):
    """A scenario in which every episode takes two decisions."""
    file = tmp_path / "short.toml"
    file.write_text('world = "rail"\ndecisions = 2\n')
    return file


@pytest.fixture
def paid(tmp_path):
    def spec(settings=""):
        return f"{THIRD_PARTY / 'paid_planners.py'}:Paid[tally={tmp_path / 'tally'},{settings}]"

    spec.calls = lambda: len((tmp_path / "tally").read_text())
    return spec


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_cap_leaves_the_cells_matched_and_resuming_pays_nothing_twice(
    tmp_path, two_calls, paid, jobs
):
    # A seed is two cells of two calls at 25 cents: a dollar.
    options = {"scenario": two_calls, "planner": paid(), "mode": "static,realtime", "seeds": "0-4"}
    run = bench(tmp_path / "run", max_cost=2.5, jobs=jobs, **options)
    assert run.episodes["seed"].to_list() == [0, 0, 1, 1]
    assert run.info["cost_usd"] == run.decisions["cost_usd"].sum() == 2.0
    assert "--max-cost 2.5" in run.info["stopped"]

    assert len(rtsim.bench(out=run.path, resume=True).episodes) == 4  # it keeps its cap

    run = rtsim.bench(out=run.path, resume=True, max_cost=100)
    assert (len(run.episodes), paid.calls(), run.info["cost_usd"]) == (10, 20, 5.0)
    assert run.info["stopped"] is None


def test_calls_that_report_no_cost_count_towards_the_cap_at_their_estimate(
    tmp_path, two_calls, paid
):
    run = bench(
        tmp_path / "run", scenario=two_calls, planner=paid("silent=true"), seeds="0-9", max_cost=1.2
    )
    assert len(run.episodes) == 2
    assert run.info["cost_usd"] == run.info["estimated_usd"] == 1.0
    assert run.decisions["cost_usd"].null_count() == 4


def test_a_warm_up_is_paid_for_too(tmp_path, two_calls, paid):
    run = bench(tmp_path / "run", scenario=two_calls, planner=paid("warmup=true"))
    assert (paid.calls(), run.info["cost_usd"]) == (3, 0.75)


def test_an_effort_is_for_the_planners_that_take_one_and_is_set_once():
    grid = make_grid(as_typed({"planner": "luna,cautious", "effort": "low,high"}))
    assert [cell.planner.options.get("effort") for cell in grid.cells] == ["low", "high", None]
    with pytest.raises(rtsim.InputError, match="both set the effort"):
        make_grid(as_typed({"planner": "luna[effort=low]", "effort": "high"}))


def test_a_cap_needs_a_price(tmp_path, two_calls, paid):
    with pytest.raises(rtsim.InputError, match="`max_cost` needs the price"):
        bench(tmp_path / "run", scenario=two_calls, planner=paid("usd=0"), max_cost=1)
    assert not (tmp_path / "run").exists()


def test_a_frozen_world_waits_an_outage_out_and_is_none_the_worse(tmp_path, paid):
    troubled = bench(tmp_path / "a", planner=paid("fail=2/3"), latency="500ms")
    calm = bench(tmp_path / "b", planner=paid(), latency="500ms")
    assert troubled.episodes["digest"].item() == calm.episodes["digest"].item()
    assert troubled.decisions["outages"].to_list()[:3] == [0, 2, 0]


def test_on_the_wall_clock_an_outage_spoils_the_episode_and_its_cost_still_counts(
    tmp_path, two_calls, paid
):
    run = bench(tmp_path / "run", scenario=two_calls, planner=paid("fail=2"), clock="wall")
    assert run.decisions["status"].to_list() == ["ok", "outage"]
    assert run.episodes["outcome"].item() == "error"

    run = rtsim.bench(out=run.path, resume=True)
    assert run.episodes["outcome"].item() == "out-of-decisions"
    assert (run.episodes["cost_usd"].item(), run.info["cost_usd"]) == (0.5, 0.75)
    assert "429 slow down" in run.info["retried"][run.episodes["episode"].item()]


@pytest.mark.parametrize(("settings", "episodes"), [("fail=all", 3), ("fail=all,lasting=true", 1)])
def test_a_service_that_stays_down_stops_the_run(tmp_path, paid, settings, episodes):
    run = bench(tmp_path / "run", planner=paid(settings), seeds="0-9")
    assert run.episodes["outcome"].to_list() == ["error"] * episodes
    assert "429 slow down" in run.info["stopped"]


def test_a_dry_run_asks_nothing_and_counts_what_it_would(tmp_path, two_calls, paid):
    result = command(
        *("bench", "--suite", "rail", "--scenario", two_calls, "--planner", paid()),
        *("--mode", "static", "--seeds", "0-49", "--jobs", 1, "--dry-run", "--json"),
        cwd=tmp_path,
    )
    found = json.loads(result.stdout)
    assert (found["episodes"], found["expected"]["calls"]) == (50, 100)
    assert found["expected"]["dollars"] == 25.0
    assert 1.0 <= found["expected"]["hours"] < 1.5  # a hundred calls of 36 s, and the simulation
    assert not (tmp_path / "tally").exists()
    assert not (tmp_path / "runs").exists()


def test_a_dry_run_allows_for_short_chunks_and_for_a_services_limit(tmp_path):
    (file := tmp_path / "chunky.py").write_text(
        "from rtsim.answer import Estimate, Needs\n"
        "class Chunky:\n"
        "    needs = Needs(chunk_s=0.5, estimate=Estimate(latency_s=3600, cost_usd=0))\n"
        "    def plan(self, observation): ...\n"
    )
    options = {"suite": "rail", "mode": "static", "planner": f"{file}:Chunky", "seeds": "0-7"}
    found = forecast(compose(None, options | {"jobs": 8, "concurrency": 2}), resume=False)
    # Four chunks last as long as a choice. One scenario has the default of 6, and one sets 12.
    assert found.most.calls == 8 * (4 * 6 + 12)
    assert found.most.hours == pytest.approx(found.most.calls / 2, rel=0.01)


def test_a_dry_run_says_that_it_knows_nothing_of_a_cluster_or_a_real_arm(tmp_path, two_calls):
    def notes(**options):
        return " ".join(forecast(compose(None, options), resume=False).notes)

    assert notes(suite="rail", scenario=two_calls) == ""
    assert "this machine's" in notes(suite="rail", scenario=two_calls, cluster="127.0.0.1:9")
    (brief := tmp_path / "brief.toml").write_text(
        'world = "tabletop"\ntask = "pick-place"\ntimeout = "100ms"\n'
    )
    assert "simulated arm's" in notes(scenario=brief, arm="franka:127.0.0.1")
    with pytest.raises(rtsim.InputError, match="one episode at a time"):
        notes(scenario=brief, arm="franka:127.0.0.1", jobs=2)


def test_a_run_serves_as_a_trace_of_what_its_planner_really_took(tmp_path):
    source = bench(tmp_path / "source", planner="greedy,idle", latency="1s")
    with pytest.raises(rtsim.InputError, match="greedy, idle; pick one"):
        parse_latency(f"trace:{source.path}")
    calls = source.decisions.join(source.episodes, on="episode").filter(planner="greedy")

    run = bench(tmp_path / "run", latency=f"trace:{source.path}#greedy#measured")

    charged = run.decisions["planner_s"].drop_nulls()
    assert len(charged) > 1
    assert set(charged) <= set(calls["response_s"])
    assert set(parse_latency(f"trace:{source.path}#greedy").trace) == {1.0}


def test_an_observation_tells_of_recent_actions_and_of_each_harm_once(tmp_path, paid):
    run = bench(tmp_path / "run", planner=paid(), scenario="blocked")
    told = [literal_eval(prompt) for prompt in run.decisions["prompt"].drop_nulls()]
    assert [len(recent) for recent, _ in told][:3] == [0, 1, 2]
    last_s = run.decisions["observed_s"].max()
    harms = run.events.filter("harm", pl.col("start_s") <= last_s)
    assert len(harms) > 0
    assert [harm for _, harms in told for harm in harms] == list(
        harms["kind"] + ": " + harms["actor"]
    )
