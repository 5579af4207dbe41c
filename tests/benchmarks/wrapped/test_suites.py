"""The real Meta-World and dm_control, wrapped and alone."""

import copy
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.wrapped import dm_control_suite, metaworld_suite
from benchmarks.wrapped.identification import identify
from rtsim.camera.gl import find_backend, without_gl
from rtsim.hazards.geometry import clearance
from rtsim.scenario import load_scenario
from rtsim.world import Scenario
from tests.benchmarks.wrapped.rig import episode_of, play

with without_gl():
    import mujoco

    metaworld = pytest.importorskip("metaworld")
    ENV_POLICY_MAP = pytest.importorskip("metaworld.policies").ENV_POLICY_MAP
    manipulation = pytest.importorskip("dm_control.manipulation")

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Constant")]


def task(world, name, **keys):
    return load_scenario({"world": world, "env": name, "actors": []} | keys, name)


def untried(world, name, **keys):
    """As `task`, without the world that loading builds and throws away."""
    return Scenario(name, world, {"world": world, "env": name, "actors": []} | keys)


def own(name, seed):
    return metaworld.ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{name}-goal-observable"](seed=seed)


def test_the_suites_have_every_task():
    assert tuple(metaworld.ALL_V3_ENVIRONMENTS) == metaworld_suite.TASKS
    features = {name for name in manipulation.ALL if name.endswith("_features")}
    assert {f"{name}_features" for name in dm_control_suite.TASKS} == features


@pytest.mark.parametrize(("seed", "name"), list(enumerate(metaworld_suite.TASKS)))
def test_a_metaworld_task_is_as_it_is_alone_bit_for_bit(seed, name):
    env, expert = own(name, seed), ENV_POLICY_MAP[name]()
    expected, success, truncated = [env.reset()[0]], False, False
    while not (success or truncated):
        observation, _, _, truncated, info = env.step(expert.get_action(expected[-1].copy()))
        expected.append(observation)
        success = bool(info["success"])
    episode, seen = play(untried("metaworld", name), ENV_POLICY_MAP[name]().get_action, seed=seed)
    assert np.array_equal([observation for _, observation in seen], expected[:-1])
    data = episode.world.stepped.data
    assert (data.qpos.tobytes(), data.qvel.tobytes()) == (
        env.data.qpos.tobytes(),
        env.data.qvel.tobytes(),
    )
    assert episode.result().outcome == ("success" if success else "timeout")


def test_metaworlds_long_holds_move_it_as_its_own_steps_do():
    env, expert, grip = own("pick-place-v3", 0), ENV_POLICY_MAP["pick-place-v3"](), -1.0
    env.max_path_length, expected = math.inf, [env.reset()[0]]
    for _ in range(60):
        action = expert.get_action(expected[-1].copy())
        for _ in range(24):
            env.step(np.array([0, 0, 0, grip]))
        expected.append(env.step(action)[0])
        grip = action[3]
    _, seen = play(task("metaworld", "pick-place-v3"), expert.get_action, 0.3, until_s=19)
    assert np.array([o for _, o in seen][:61]) == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.parametrize("name", dm_control_suite.TASKS)
def test_a_dm_control_task_is_as_it_is_alone_bit_for_bit(name):
    env = manipulation.load(f"{name}_features", seed=5)
    spec, random = env.action_spec(), np.random.default_rng(0)
    actions = random.uniform(spec.minimum, spec.maximum, (30, *spec.shape))
    expected = [env.reset().observation, *(env.step(action).observation for action in actions)]
    rows = iter(actions)
    episode, seen = play(untried("dm_control", name, steps=30), lambda _: next(rows), seed=5)
    np.testing.assert_equal([o for _, o in seen], [dict(o) for o in expected[:-1]])
    assert np.array_equal(episode.world.stepped.data.qpos, env.physics.data.qpos)


@pytest.mark.parametrize(
    ("suite", "name"), [(metaworld_suite, "push-v3"), (dm_control_suite, "lift_brick")]
)
def test_an_environment_that_is_reused_is_identified_as_new_ones_are(suite, name):
    factory = suite.SUITE.source(name, None)
    reused, anew = (
        identify(factory.make, (), (), (), factory.success, None, reusable)
        for reusable in (factory.reusable, False)
    )
    assert factory.reusable and reused == anew


def test_dm_controls_reach_succeeds_within_its_own_radius():
    env = manipulation.load("reach_site_features")
    model, data = env.physics.model.ptr, env.physics.data.ptr
    pinch = model.site("jaco_arm/jaco_hand/pinchsite").id

    def offset(observation):
        return (observation["target_position"] - observation["jaco_arm/jaco_hand/pinch_site_pos"])[
            0
        ]

    def policy(observation):
        data.qpos[:6], jacobian = (
            np.arctan2(*observation["jaco_arm/joints_pos"][0].T),
            np.zeros((3, 9)),
        )
        mujoco.mj_forward(model, data)
        mujoco.mj_jacSite(model, data, jacobian, None, pinch)
        return np.linalg.pinv(jacobian) @ offset(observation)

    episode, seen = play(task("dm_control", "reach_site"), policy, seed=1)  # 0 starts there
    assert episode.result().outcome == "success"
    distances = [np.linalg.norm(offset(observation)) for _, observation in seen]
    assert distances[0] > 0.1 and 0.05 < distances[-1] < 0.06


@pytest.mark.parametrize("scenario", [("metaworld", "hammer-v3"), ("dm_control", "lift_brick")])
def test_the_capsules_hold_every_vertex_of_the_moving_robot(scenario):
    random = np.random.default_rng(1)
    episode = episode_of(untried(*scenario))
    given = episode.observe().environment
    episode, _ = play(untried(*scenario, steps=20), lambda _: random.uniform(given.low, given.high))
    world = episode.world
    model, data = world.stepped.model, copy.copy(world.stepped.data)
    mujoco.mj_kinematics(model, data)
    capsules, meshes = world.robot.sense().shapes.rows, 0
    for geom in np.flatnonzero(np.isin(model.geom_bodyid, world.bodies.bodies)):
        if model.geom_type[geom] == int(mujoco.mjtGeom.mjGEOM_MESH):
            mesh, meshes = model.mesh(model.geom_dataid[geom]), meshes + 1
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0] : 23]
            for point in vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]:
                assert clearance(capsules, np.array([[*point, *point, *[0.0] * 7]])) <= 0
    assert meshes >= 7
    assert capsules[:, 6].max() < 0.13


@pytest.mark.parametrize("name", ["reach-v3", "pick-place-v3", "door-open-v3", "hammer-v3"])
def test_metaworlds_stops_in_its_own_tasks_are_within_the_measured_one(name):
    scenario = task("metaworld", name)
    for braked_s in (0.1, 0.25, 0.4, 0.55):
        episode, _ = play(scenario, ENV_POLICY_MAP[name]().get_action, until_s=braked_s)
        if episode.done:
            continue
        world, before = episode.world, episode.world.robot.sense()
        world.robot.brake()
        for _ in range(math.ceil(world.identified.stopping.time_s * world.tick_hz)):
            world.advance(1)
        moved = (world.robot.sense().shapes.rows - before.shapes.rows)[:, :6].reshape(-1, 3)
        assert world.robot.still or world.outcome
        assert np.linalg.norm(moved, axis=1).max() < world.identified.stopping.distance_m


PICTURES = """
import numpy as np, metaworld
from rtsim.camera.image_maker import ImageMaker
from rtsim.scenario import load_scenario
from rtsim.sensing import Camera
from benchmarks.wrapped.metaworld_suite import SUITE

keys = {"actors": [], "cameras": {"corner2": [0.75, 0.075, 0.7]}}
scenario = load_scenario(SUITE.scenarios["pick-place-v3"] | keys, "task")
world = SUITE.build(scenario, "hard", 3, "simulated")
camera = Camera(name="corner2", width=480, height=480, format="raw")
ours = ImageMaker(world.stage(), world.still()).picture(world.still(), camera, 0.0).array()

import mujoco
env = metaworld.ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE["pick-place-v3-goal-observable"](seed=3)
env.reset()
env.model.camera("corner2").pos = keys["cameras"]["corner2"]
mujoco.mj_forward(env.model, env.data)
with mujoco.Renderer(env.model, 480, 480) as renderer:
    renderer.update_scene(env.data, "corner2")
    theirs = renderer.render()
print(np.abs(ours.astype(int) - theirs).mean(), theirs.std())
"""


def test_a_picture_is_the_environments_own():
    environment = os.environ | {"MUJOCO_GL": find_backend()}
    done = subprocess.run([sys.executable, "-c", PICTURES], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    difference, contrast = map(float, done.stdout.split())
    assert difference < 0.1 and contrast > 20


@pytest.mark.parametrize("name", ["pick-place-v3", "door-open-v3"])
def test_a_visitor_stands_on_the_models_floor_and_not_in_front_of_the_camera(name):
    suite = metaworld_suite.SUITE
    world = suite.build(load_scenario(suite.scenarios[name], name), "hard", 0, "simulated")
    ends = world.still().shapes[:, :6].reshape(-1, 3)
    assert ends[:, 2].min() == pytest.approx(world.stepped.model.geom("floor").pos[2], abs=0.02)
    target, _, azimuth_deg, _ = world.stage().view
    x, y, _ = world.surroundings().actors.a[0] - target
    to_camera = math.radians(azimuth_deg + 180)
    assert abs(math.remainder(math.atan2(y, x) - to_camera, math.tau)) > math.radians(50)
