"""The simulated world that an episode's spec defines."""

from rtsim import registry
from rtsim.episode.spec import EpisodeSpec
from rtsim.world import World


def build_world(spec: EpisodeSpec) -> World:
    """The scenario's world with its own robot, or with the simulated replica of a real arm."""
    if spec.replica:
        from rtsim.arm.real.replica import replica_world  # most worlds need no arm

        return replica_world(spec.replica, spec.scenario, spec.difficulty, spec.seed)
    suite = registry.suite(spec.scenario.world)
    return suite.build(spec.scenario, spec.difficulty, spec.seed, spec.robot)
