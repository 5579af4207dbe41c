"""A user's own function as a policy, and what is made of the arrays that it returns."""

import numpy as np
import pytest
from msgspec.structs import replace

from rtsim import InputError
from rtsim.environment_state import EnvironmentState, leaves_of
from rtsim.options.plugin import parse_peer
from rtsim.plugins.plugin import Plugin
from rtsim.plugins.protocol import VERSION, Request
from rtsim.sensing import Handover
from tests.rtsim.rig import episode_of

pytestmark = pytest.mark.usefixtures("rail")

POLICIES = """
import numpy as np

def scaled(observation, gain: float = 1.0):
    return gain * observation

def given(observation, answer: str):
    return eval(answer.replace(";", ","))

def told(observation, inference_delay, prev_chunk_left_over):
    return [[inference_delay, 0], *([] if prev_chunk_left_over is None else prev_chunk_left_over)]

class Told:
    def __call__(self, observation, *, inference_delay=9):
        return [[inference_delay, 0]]

class Counting:
    count = 0
    def __call__(self, observation):
        self.count += 1
        return np.full(2, self.count)

class Resetting(Counting):
    def reset(self):
        self.count = 10

kept = Resetting()
"""


@pytest.fixture
def ask(tmp_path):
    (file := tmp_path / "mine.py").write_text(POLICIES)
    bound = np.full(2, 20.0)
    state = EnvironmentState("task", (*leaves_of(np.array([1.0, 2.0])),), -bound, bound, 0.1)
    observation = replace(episode_of().observe(), environment=state)

    def answers(text, resets=1, environment=state, handover=None):
        policy, found = Plugin(parse_peer(f"policy:{file}:{text}", "planner"), "planner"), []
        for _ in range(resets):
            policy.reset(None)
            shown = replace(observation, environment=environment, handover=handover)
            found.append(policy.instance.plan(shown))
        return found

    return answers


def test_a_function_gets_the_observation_and_its_own_settings(ask):
    (action,) = ask("scaled[gain=0.5,play=3]")
    assert (action.targets, action.period_s) == (((0.5, 1.0),) * 3, 0.1)


PLAYING = Handover(0.15, ((1.0, 2.0), (3.0, 4.0), (5.0, 6.0)))


@pytest.mark.parametrize(
    ("text", "handover", "rows"),
    [
        ("told", PLAYING, ((2, 0), *PLAYING.remaining)),
        ("told", Handover(0.15), ((0, 0),)),
        ("told", None, ((0, 0),)),
        ("told[inference_delay=7]", PLAYING, ((7, 0), *PLAYING.remaining)),
        ("Told", PLAYING, ((2, 0),)),
        ("scaled[play=3]", PLAYING, ((1, 2),) * 9),
        ("scaled[play=3]", Handover(0.15), ((1, 2),) * 7),
        ("scaled[play=3]", Handover(0.0), ((1, 2),) * 3),
    ],
)
def test_a_function_is_told_what_it_names_of_a_handover(ask, text, handover, rows):
    assert ask(text, handover=handover)[0].targets == rows


def test_rows_are_clipped_in_their_own_precision_but_for_an_infinity(ask):
    (action,) = ask("given[answer=np.float32(((0.1;-30);(np.inf;30)))]")
    assert action.targets == ((float(np.float32(0.1)), -20), (np.inf, 20)) and action.float32


@pytest.mark.parametrize(("name", "first"), [("Counting", 1), ("Resetting", 11), ("kept", 11)])
def test_no_episode_depends_on_the_one_before(ask, name, first):
    assert [action.targets[0][0] for action in ask(name, resets=3)] == [first] * 3


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("np.zeros(3)", "the shape (3,), not (2,) or (rows, 2)"),
        ("np.zeros((1;4;2))", "the shape (1, 4, 2)"),
        ("np.zeros((0;2))", "the shape (0, 2)"),
        ("None", "None, not an array of numbers"),
        ("(np.zeros(2);None)", "it returned no array"),
    ],
)
def test_what_is_no_action_is_invalid(ask, answer, problem):
    assert problem in ask(f"given[answer={answer}]")[0].invalid


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scaled[thinking=hlod]", "did you mean 'hold'"),
        ("scaled[gian=2]", "did you mean 'gain'"),
        ("scaled[play=0]", "give 1 to 1000 rows"),
        ("scaled[thinking=stream,play=2]", "has no `play`"),
        ("np", "a module, which cannot be called"),
    ],
)
def test_a_bad_setting_is_named(ask, text, message):
    with pytest.raises(InputError, match=message):
        ask(text)


def test_it_says_which_worlds_it_is_for(ask):
    with pytest.raises(InputError, match="give --suite gym:ENV_ID"):
        ask("scaled", environment=None)


@pytest.mark.parametrize("use", ["observation[0]", "len(observation)", "observation.shape"])
def test_a_policy_that_is_named_as_a_planner_is_told_how_to_be_named(tmp_path, use):
    (file := tmp_path / "mine.py").write_text(f"def act(observation):\n    return {use}\n")
    planner = Plugin(parse_peer(f"{file}:act", "planner"), "planner")
    state = EnvironmentState("task", (*leaves_of(np.ones(2)),), -np.ones(2), np.ones(2), 0.1)
    for environment, hint in ((state, "name it as policy:FILE.py:NAME"), (None, "`choices`")):
        observation = replace(episode_of().observe(), environment=environment)
        reply = planner.answer(Request(VERSION, 1, "plan", observation=observation))
        assert reply.error.partition("\n")[0].endswith(hint)
