"""The vla-eval client against vla-eval's own server, with no world."""

import itertools
import threading

import numpy as np
import pytest
import trio
from vla_eval import rotation, specs

from planners.policies.vla import Vla
from rtsim.answer import OutageError
from rtsim.errors import InputError
from rtsim.sensing import EpisodeInfo, Handover
from tests.planners.policies.observations import POSITIONS, observation, wrapped_observation
from tests.planners.policies.profiles import edited
from tests.planners.policies.servers import openpi_server
from tests.planners.policies.vla_server import ScriptedModel, vla_server

OWN = np.arange(39.0)
"""A Meta-World observation's length."""


def client_of(port, profile="metaworld", **settings):
    return Vla(f"vla:ws://127.0.0.1:{port}", profile, **settings)


def numbered(rows=12):
    """A policy whose rows start with the number of their inference, and then their own."""
    calls = itertools.count()
    return lambda _: [[call, row, 0, 0] for call in [next(calls)] for row in range(rows)]


def numbers(chunk):
    return [row[:2] for row in chunk.targets]


async def ask(client, own=OWN):
    return await client.plan(wrapped_observation(client, own))


async def test_meta_world_is_sent_as_lerobot_sends_it():
    with vla_server(lambda _: [0.5, 0, -0.25, 1]) as server:
        chunk = await ask(client_of(server.port))
    [seen] = server.seen
    assert seen["task_description"] == "reach the goal"
    np.testing.assert_array_equal(seen["states"], np.float32([0, 1, 2, 3]), strict=True)
    upside_down = np.zeros((480, 480, 3), np.uint8)
    upside_down[-1, -1, 0] = 255
    np.testing.assert_array_equal(seen["images"]["image"], upside_down, strict=True)
    assert chunk.targets == ((0.5, 0, -0.25, 1),)
    assert (chunk.space, chunk.period_s, chunk.float32) == ("environment", 0.0125, True)


async def test_an_arm_is_sent_one_state_and_its_pictures_in_order():
    def policy(seen):
        return seen["states"] + np.arange(16)[:, None] * [0.01, 0, 0, 0, 0, 0, 0, 0.1]

    with vla_server(policy, chunk_size=10) as server:
        client = client_of(server.port, "joint-position", instruction="stack")
        chunk = await client.plan(observation(client, gripper=0.25, playing=True))
    [seen] = server.seen
    assert seen["states"] == pytest.approx([*POSITIONS, 0.25])
    assert [picture.max() for picture in seen["images"].values()] == [10, 20]
    assert seen["task_description"] == "stack"
    assert [row[0] for row in chunk.targets] == pytest.approx(np.arange(2, 10) / 100)
    assert chunk.gripper == (0.0, *[1.0] * 7)


@pytest.mark.parametrize(
    ("options", "settings", "rows"),
    [
        ({}, {}, 12),
        ({"chunk_size": 1}, {}, 1),
        ({"chunk_size": 5}, {}, 5),
        ({"chunk_size": 50}, {}, 12),
        ({"chunk_size": 5}, {"chunk_size": 5}, 5),
        ({"chunk_size": 5}, {"play": 2}, 2),
        ({"chunk_size": 5, "continuous_inference": True}, {}, 1),
    ],
)
async def test_each_decision_is_one_whole_inference(options, settings, rows):
    with vla_server(numbered(), **options) as server:
        client = client_of(server.port, **settings)
        for call in range(3):
            assert numbers(await ask(client)) == [(call, row) for row in range(rows)]
    assert len(server.seen) == 3


async def test_a_chunk_size_that_is_too_large_never_runs_the_model_again():
    with vla_server(numbered(), chunk_size=5) as server:
        with pytest.raises(OutageError, match="its chunk has 5 rows, not 8"):
            await ask(client_of(server.port, chunk_size=8))
        assert len(server.seen) == 1


async def test_a_model_that_never_looks_cannot_be_counted(monkeypatch):
    class Blind(ScriptedModel):
        def predict(self, obs, ctx):
            return {"actions": np.zeros(4)}

    monkeypatch.setattr("planners.policies.vla.MAX_CHUNK_ROWS", 5)
    with vla_server(None, model_class=Blind) as server:
        with pytest.raises(OutageError, match="set chunk_size"):
            await ask(client_of(server.port))
        assert len((await ask(client_of(server.port, chunk_size=1))).targets) == 1


async def test_thinking_says_what_plays_meanwhile():
    with vla_server(numbered(), chunk_size=10) as server:
        assert (await ask(client_of(server.port, thinking="last"))).repeats
        assert client_of(server.port, thinking="stream").needs.defaults["stream"] == "True"


@pytest.mark.parametrize(("play", "rows"), [(2, 8), (9, 12), (None, 12)])
async def test_a_handover_reaches_the_model_and_lengthens_the_chunk(play, rows):
    remaining = tuple((row, 0.5, 0, -1) for row in range(4))
    with vla_server(numbered(), chunk_size=12) as server:
        client = client_of(server.port, play=play)
        for handover in (None, Handover(0.025), Handover(0.025, remaining)):
            chunk = await client.plan(wrapped_observation(client, OWN, handover=handover))
    plain, at_rest, playing = server.seen
    assert set(plain) == set(at_rest) - {"inference_delay"} < set(playing)
    assert (at_rest["inference_delay"], playing["inference_delay"]) == (0, 2)
    sent = playing["prev_chunk_left_over"]
    np.testing.assert_array_equal(sent, np.float32(remaining), strict=True)
    assert numbers(chunk) == [(2, row) for row in range(rows)]


async def test_an_arm_that_hands_over_needs_no_rows_for_an_overlap():
    with vla_server(lambda seen: np.tile(seen["states"], (8, 1)), chunk_size=8) as server:
        client = client_of(server.port, "joint-position")
        chunk = await client.plan(observation(client, playing=True, handover=Handover(0.1)))
    assert len(chunk.targets) == 8


@pytest.mark.parametrize("key", ["images", "state", "task_description"])
def test_a_handovers_key_cannot_hide_an_input(tmp_path, key):
    change = "[action]", f'[handover]\nrows_key = "{key}"\n[action]'
    with pytest.raises(InputError, match=r"as an input|is used 2 times"):
        client_of(1, edited(tmp_path, "vla", change, name="metaworld"))


async def test_each_episode_is_begun_and_ended_and_a_refusal_is_told():
    with vla_server(numbered()) as server:
        client = client_of(server.port)
        for name in ("reach-v3", "push-v3"):
            await client.reset(EpisodeInfo("metaworld", name, "hard", 0))
        tasks = [episode and episode["task"]["name"] for episode in server.episodes]
        assert tasks == ["reach-v3", None, "push-v3"]
        server.refusal = KeyError("no such suite")
        with pytest.raises(OutageError, match=r"could not begin an episode.*no such suite"):
            await client.reset()


async def test_a_late_chunk_is_not_taken_for_the_next():
    asked, release, policy = threading.Event(), threading.Event(), numbered()

    def slow(seen):
        asked.set()
        release.wait(30)
        return policy(seen)

    with vla_server(slow, chunk_size=3) as server:
        client = client_of(server.port)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(ask, client)
            await trio.to_thread.run_sync(asked.wait, 30)
            nursery.cancel_scope.cancel()
        release.set()
        assert numbers(await ask(client)) == [(1, 0), (1, 1), (1, 2)]


async def test_a_fault_stops_the_run_at_first_and_is_the_planners_later():
    replies = [np.zeros(7), np.zeros(4), np.zeros((2, 2, 4)), None, np.ones(4)]

    def policy(_):
        if (reply := replies.pop(0)) is None:
            raise MemoryError("out of memory")
        return reply

    with vla_server(policy) as server:
        client = client_of(server.port)
        with pytest.raises(OutageError, match=r"shape \(7,\), not \(4,\)") as refusal:
            await ask(client)
        assert refusal.value.outage.lasting
        await ask(client)
        assert "(2, 2, 4)" in (await ask(client)).invalid
        with pytest.raises(InputError, match="MemoryError: out of memory"):
            await ask(client)
        assert (await ask(client)).targets == ((1, 1, 1, 1),)


async def test_a_servers_successor_has_its_chunk_counted_anew():
    with vla_server(numbered(), chunk_size=2) as server:
        client = client_of(server.port)
        await ask(client)
    with pytest.raises(OutageError, match=r"closed the connection|cannot be reached"):
        await ask(client)
    with vla_server(numbered(), port=server.port, chunk_size=4):
        assert len((await ask(client)).targets) == 4


OPENVLA = {
    "position": specs.POSITION_DELTA,
    "rotation": specs.ROTATION_AA,
    "gripper": specs.GRIPPER_CLOSE_POS,
}
SEEING = {"image": specs.IMAGE_RGB, "language": specs.LANGUAGE}


@pytest.mark.parametrize(
    ("profile", "declared", "said"),
    [
        ("metaworld", {"actions": OPENVLA}, "have 7 values, and the profile's have 4"),
        ("metaworld", {"actions": {"a": specs.RAW, "g": specs.GRIPPER_CLOSE_NEG}}, "end is high"),
        ("metaworld", {"params": {"send_wrist_image": True}}, "wants 2 cameras"),
        ("metaworld", {"inputs": SEEING | {"wrist": specs.IMAGE_RGB}}, "wants 2 cameras"),
        ("joint-position", {"actions": OPENVLA}, "delta_xyz, and the profile's are joint_position"),
        ("joint-position", {"inputs": {"state": specs.STATE_EEF_POS_AA_GRIP}}, "state as eef_pos3"),
    ],
)
async def test_what_a_server_declares_is_held_against_the_profile(profile, declared, said):
    with vla_server(numbered(), **declared) as server, pytest.raises(InputError, match=said):
        await client_of(server.port, profile).connect()


async def test_a_state_that_is_missing_or_of_another_size_is_refused(tmp_path):
    stateless = edited(tmp_path, "vla", ('key = "states"\nfirst = 4', ""), name="metaworld")
    with vla_server(numbered(), inputs={"state": specs.STATE_EEF_POS_AA_GRIP}) as server:
        with pytest.raises(InputError, match="wants a state"):
            await client_of(server.port, stateless).connect()
        with pytest.raises(OutageError, match="wants 8 values of state, and is sent 4"):
            await ask(client_of(server.port))
    assert server.seen == []


async def test_openvlas_declaration_fits_a_profile_of_tool_steps(tmp_path):
    changes = [
        ('joints_key = "states"\ngripper_key = "states"', ""),
        ('"joint_position"\ncolumns = 7\nscale = 1.0', '"tool_delta"\ncolumns = 6\nscale = 0.5'),
        ("play = 8\noverlap = 2", "play = 1\noverlap = 0"),
        ("open = 0.0", "open = -1.0"),
    ]
    profile = edited(tmp_path, "vla", *changes, name="joint-position")
    row = [0.25, 0, 0, 0, 0, 0.5, 1]
    with vla_server(lambda _: row, actions=OPENVLA, inputs=SEEING, chunk_size=1) as server:
        client = client_of(server.port, profile)
        chunk = await client.plan(observation(client))
    assert set(server.seen[0]) == {"images", "task_description"}
    assert (chunk.targets, chunk.gripper) == (((0.125, 0, 0, 0, 0, 0.25),), (1.0,))


async def test_a_chunk_too_short_for_the_arms_profile_is_refused():
    with vla_server(lambda seen: [seen["states"]] * 9, chunk_size=16) as server:
        client = client_of(server.port, "joint-position")
        with pytest.raises(OutageError, match="9 rows, but play and overlap need 10"):
            await client.plan(observation(client))


async def test_a_state_is_found_by_its_path(tmp_path):
    profile = edited(tmp_path, "vla", ("first = 4", 'path = ["arm", 1]'), name="metaworld")
    with vla_server(numbered()) as server:
        client = client_of(server.port, profile)
        await ask(client, {"goal": OWN, "arm": (OWN, np.array([7, 8]))})
        with pytest.raises(InputError, match=r"arrays of reach-v3's observation are at \['goal'\]"):
            await ask(client, {"goal": OWN})
    assert server.seen[0]["states"].tolist() == [7, 8]


async def test_a_profile_for_another_world_is_refused_before_the_model_is_asked():
    with vla_server(numbered()) as server:
        wrapped, arm = client_of(server.port), client_of(server.port, "joint-position")
        for client, seen, said in (
            (wrapped, observation(arm), "this world wraps none"),
            (arm, wrapped_observation(arm, OWN), "rtsim's own arm, and this world has none"),
            (wrapped, wrapped_observation(wrapped, OWN, 6), "4 columns, but .* has 6"),
            (wrapped, wrapped_observation(wrapped, OWN[:3]), "first is 4, but reach-v3 gives 3"),
        ):
            with pytest.raises(InputError, match=said):
                await client.plan(seen)
    assert server.seen == []


async def test_openpis_server_is_not_taken_for_one():
    with openpi_server(dict) as server, pytest.raises(OutageError, match="is that its port"):
        await client_of(server.port).connect()


@pytest.mark.parametrize(
    ("profile", "settings", "said"),
    [
        ("", {}, "needs a profile.*metaworld"),
        ("metaworld", {"overlap": 1}, "a setting for an arm"),
        ("metaworld", {"chunk_size": 0}, "give 1 to 1000 rows"),
        ("metaworld", {"chunk_size": 2.5}, "give 1 to 1000 rows"),
        ("joint-position", {"thinking": "hold"}, "for a wrapped environment"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(profile, settings, said):
    with pytest.raises(InputError, match=said):
        client_of(8000, profile, **settings)


@pytest.mark.parametrize(
    "change",
    [
        ('"task_description"', '"prompt"'),
        ('gripper_key = "states"', 'gripper_key = "state"'),
        ('key = "actions"', 'key = "actions"\ngripper_key = "grip"'),
    ],
)
def test_a_key_that_no_server_reads_is_refused(tmp_path, change):
    with pytest.raises(InputError, match=r"mine\.toml: a vla-eval server"):
        client_of(8000, edited(tmp_path, "vla", change, name="joint-position"))


def test_an_address_has_its_scheme():
    with pytest.raises(InputError, match="is not vla:ws://HOST:PORT"):
        Vla("vla:127.0.0.1:8000", "metaworld")


async def test_euler_steps_turn_the_tool_as_vla_eval_defines_them(tmp_path):
    row, changes = [0.1, 0, 0, 0.6, -0.8, 1.0, 0], [("columns = 7", "columns = 6")]
    changes += [('"joint_position"', '"tool_delta"'), ("scale = 1.0", "scale = 0.5")]
    actions = OPENVLA | {"rotation": specs.ROTATION_EULER}
    with vla_server(lambda _: [row] * 10, chunk_size=10, actions=actions) as server:
        client = client_of(server.port, edited(tmp_path, "vla", *changes, name="joint-position"))
        chunk = await client.plan(observation(client))
        playing = Handover(0.1, chunk.targets, chunk.gripper)
        await client.plan(observation(client, handover=playing))
    played = rotation.axisangle_to_matrix(np.array(chunk.targets[0][3:]))
    assert played == pytest.approx(rotation.euler_xyz_to_matrix([0.3, -0.4, 0.5]), abs=1e-6)
    assert server.seen[-1]["prev_chunk_left_over"][0] == pytest.approx(row, abs=1e-6)
