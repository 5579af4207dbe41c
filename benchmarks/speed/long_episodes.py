"""How the time of `explain`, and each command's memory, grow with one episode's length."""

import time
from pathlib import Path

import rtsim
from benchmarks.speed.memory import peaks_mb
from benchmarks.speed_result import Measurement
from leash.explain.harms import explain_episode

LENGTHS_S = (60, 600)
MOST_GROWTH = 12
FLAT = 1.2

_VISITED = """
world = "tabletop"
task = "pick-place"
timeout = {}
decisions = 100000
actors = [{{ kind = "hand", name = "guest", target = [0.3, 0.0, 0.34], rest = ["4s", "6s"] }}]
"""
"""A hand keeps coming to where the tool rests. No stop helps, so each search goes back to 0."""
_COMMAND = "from rtsim.cli import main; main()"


def _scenario(folder: Path, length_s: int) -> Path:
    (file := folder / f"visited-{length_s}.toml").write_text(_VISITED.format(length_s))
    return file


def measure_explain(folder: Path) -> Measurement:
    """The processor time of explaining an episode, and one that is ten times as long."""
    title = "Explaining an episode in which a hand keeps touching an arm that waits"
    result = Measurement(title, ("Episode", "Harms", "Processor time", "For each harm"))
    times_s: list[float] = []
    for length_s in LENGTHS_S:
        scenario, out = _scenario(folder, length_s), folder / str(length_s)
        run = rtsim.bench(scenario=scenario, clock="virtual", planner="idle", latency=5, out=out)
        name = run.episodes["episode"].item()
        if not times_s:
            explain_episode(out, name)  # so that loading the kernels is not timed
        began_s = time.process_time()
        harms = len(explain_episode(out, name).harms)
        times_s.append(took_s := time.process_time() - began_s)
        result.rows.append(
            (f"{length_s} s", str(harms), f"{took_s:.1f} s", f"{took_s / harms:.2f} s")
        )
    growth = times_s[1] / times_s[0]
    target = f"ten times the length takes at most {MOST_GROWTH} times as long ({growth:.1f})"
    result.targets[target] = growth <= MOST_GROWTH
    return result


def measure_calls(folder: Path) -> Measurement:
    """Each command's peak memory, for an episode with a gate call on every tick."""
    grid = ["--clock=virtual", "--planner=idle", "--latency=5", "--no-report"]
    grid += ["--gate=separation[period=1ms]", "--gate-latency=1ms"]

    def peaks(length_s: int) -> dict[str, float]:
        run = str(folder / str(length_s))
        commands = {
            "bench": [*grid, f"--scenario={_scenario(folder, length_s)}", f"--out={run}"],
            "report": [run],
            "replay": [run, "--verify"],
            "explain": [run],
        }
        return {name: max(peaks_mb(_COMMAND, name, *rest)) for name, rest in commands.items()}

    peaks(LENGTHS_S[0] // 4)  # compiles whatever is not cached yet
    short, long = map(peaks, LENGTHS_S)
    title = "The peak memory of a command's largest process, with a gate call every millisecond"
    result = Measurement(title, ("Command", *(f"{length_s} s" for length_s in LENGTHS_S)))
    for name in short:
        result.rows.append((f"`{name}`", f"{short[name]:.0f} MB", f"{long[name]:.0f} MB"))
        target = f"`{name}` grows at most {FLAT} times; it is {long[name] / short[name]:.2f}"
        result.targets[target] = long[name] <= FLAT * short[name]
    return result
