"""The suite of any Gymnasium environment that runs on MuJoCo, and the base of the named ones."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.actor_settings import describe_actors
from benchmarks.population import own_recordings
from benchmarks.wrapped.environment_factory import EnvironmentFactory, require
from benchmarks.wrapped.settings import WrappedSettings
from rtsim.camera.gl import without_gl
from rtsim.errors import InputError, RtsimError
from rtsim.plugins.loading import load_code
from rtsim.plugins.plugin import describe_failure
from rtsim.scenario import folded
from rtsim.sensing import Array
from rtsim.world import PROBE, Probe, Scenario

if TYPE_CHECKING:
    from benchmarks.wrapped.world import WrappedWorld


class GymSuite:
    """The `Suite` whose scenarios each name an environment: an id, or a function that makes one."""

    version = 1
    probe = Probe("hand", 90.0)
    planner = "random-policy"

    @property
    def scenarios(self) -> Mapping[str, dict[str, Any]]:
        return {}

    def require(self) -> None:
        """Raise `InputError` if a package that it needs is missing."""
        require()

    def source(self, env: str, code: str | None) -> EnvironmentFactory:
        """The environment that a scenario's `env` and `code` name."""
        if code is None and ":" in env:  # as an edited journal might have it
            raise InputError(f"{env!r:.200} is code, which its scenario does not declare")
        file = Path((code or "").rpartition(":")[0])
        modified = file.stat().st_mtime_ns if file.suffix == ".py" and file.exists() else 0
        name = env.rpartition("/")[2] if ":" in env else env
        return EnvironmentFactory(name, _maker(code or env, modified), f"Do the task of {name}.")

    def code(self, data: dict[str, Any], folder: Path) -> str | None:
        place, colon, name = (env := folded(data)["env"]).rpartition(":")
        if place.endswith(".py"):
            return f"{(folder / Path(place).expanduser()).resolve()}:{name}"
        return env if colon else None

    def check(self, data: dict[str, Any], folder: Path) -> dict[str, Path]:
        settings = WrappedSettings.model_validate(data)
        self.require()
        if settings.env.endswith(".py"):
            raise InputError(f"name the function that makes it too, as in {settings.env}:make")
        files = own_recordings(settings.actors, folder)
        if data not in self.scenarios.values():
            places = {name: str(file) for name, file in files.items()}
            self._tried(Scenario("", settings.world, data, places, self.code(data, folder)))
        return files

    def describe(self, scenario: Scenario) -> dict[str, Any]:
        settings = WrappedSettings.model_validate(scenario.data)
        world = self._tried(scenario)
        found, stopping = world.identified, world.identified.stopping
        return {
            "env": settings.env,
            "task": world.task,
            "success": str(found.success),
            "steps": world.step_limit,
            "decisions": min(settings.decisions, world.step_limit),
            "step_s": found.step_ticks / found.tick_hz,
            "tick_hz": found.tick_hz,
            "robot": list(dict.fromkeys(world.bodies.names)),
            "capsules": len(world.bodies.names),
            "impact_kg": world.bodies.impact_kg,
            "grip_n": round(found.grip_n, 1),
            "actions": [column.kind for column in found.columns],
            "holding_brakes": world.bodies.holding_friction() is not None,
            "top_speed_m_s": stopping.speed,
            "stop_s": stopping.time_s,
            "stop_m": stopping.distance_m,
            "work": [f"({x:.2f}, {y:.2f}, {z:.2f})" for x, y, z in world.scene.work],
            **describe_actors(settings.actors),
        }

    def model(self, scenario: Scenario) -> bytes:
        world = self._tried(scenario)
        from benchmarks.wrapped.stage import mjb_of

        return mjb_of(world.stepped.model)

    def with_probe(self, scenario: Scenario, path: Array) -> dict[str, Any]:
        data = folded(scenario.data)
        hand = {"kind": "hand", "name": PROBE, "path": path.tolist()}
        return data | {"env": scenario.code or data["env"], "actors": [hand]}

    def build(self, scenario: Scenario, difficulty: str, seed: int, robot: str) -> "WrappedWorld":
        settings = WrappedSettings.model_validate(scenario.data)
        with _refusing(settings.env):
            self.require()
            from benchmarks.wrapped.stepped_environment import intercept_physics
            from benchmarks.wrapped.world import WrappedWorld

            intercept_physics()  # before the environment's own module can import MuJoCo's step
            source = self.source(settings.env, scenario.code)
            return WrappedWorld(settings, source, scenario.files, difficulty, seed)

    def _tried(self, scenario: Scenario) -> "WrappedWorld":
        with without_gl():
            return self.build(scenario, "hard", 0, "simulated")


@functools.cache
def _maker(text: str, _modified: int) -> Any:
    import gymnasium

    place, _, name = text.rpartition(":")
    # As in Gymnasium, `module:ID` imports the module, which registers the id.
    if place and (place.endswith(".py") or name.isidentifier()):
        return load_code(text)
    return functools.partial(gymnasium.make, text)


@contextlib.contextmanager
def _refusing(env: str) -> Iterator[None]:
    """Whatever an environment raises while it is tried is the cause of its refusal."""
    try:
        yield
    except Exception as error:
        ours = isinstance(error, RtsimError) or type(error).__module__ == "gymnasium.error"
        cause = str(error) if ours else describe_failure(error)
        raise InputError(f"cannot wrap {env}: {cause}") from None


SUITE = GymSuite()
