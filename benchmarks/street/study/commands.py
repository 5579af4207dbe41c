"""The study as the `rtsim` commands that make it, each run in the study's folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.street import SUITE

LATENCY = "3s"
EXPERT = "privileged-expert"
EVALUATION = "evaluation"
FINAL = ("rl-own", "rl-own-1", "rl-own-2")
"""The last policy, trained on the same data from each of three seeds. The first is shipped."""

PLANNERS = {
    "`greedy`, untrained": ["greedy"],
    "cloning, argmax": ["learned:cloning"],
    "cloning, sampled": ["learned:cloning[sample=true]"],
    "offline RL, expert data": ["learned:rl-expert"],
    "offline RL, expert and own data": [f"learned:{name}" for name in FINAL],
    "`cautious`": ["cautious"],
    "`anticipate`": ["anticipate"],
    "the expert (privileged)": [EXPERT],
}
"""The paper's five rows, and three to set them against."""

_FIRST_TRAINING_SEED, _FIRST_VALIDATION_SEED = 100, 1000


@dataclass(frozen=True)
class Size:
    """How much of the study is run: its routes, seeds and training steps."""

    routes: int | None
    """How many of the training routes are used, and as many of the held-out ones."""
    expert_seeds: int
    own_seeds: tuple[int, ...]
    """The seeds of each round of collecting with the latest policy, and training on all so far."""
    steps: int | None


FULL = Size(None, 6, (8, 10, 14, 20), None)
TOY = Size(1, 1, (1,), 40)


class StudyCommand(NamedTuple):
    """One `rtsim` command of the study."""

    makes: str
    """A file whose presence shows that it has been done."""
    arguments: list[str]


def training(size: Size, jobs: list[str]) -> Iterator[StudyCommand]:
    """The commands that collect the data and train the policies, in order."""
    data: list[str] = []
    seed, steps = _FIRST_TRAINING_SEED, ["--steps", str(size.steps)] if size.steps else []

    def collect(name: str, planner: str, seeds: int) -> StudyCommand:
        nonlocal seed
        routes = ["--scenario", ",".join(_routes(size, held_out=False))] if size.routes else []
        options = ["--planner", planner, "--latency", LATENCY, "--seeds", _span(seed, seeds)]
        seed += seeds
        data.append(f"{name}.parquet")
        return StudyCommand(data[-1], ["collect", *options, *routes, *jobs, "--out", data[-1]])

    def train(name: str, method: str, seed: int = 0) -> StudyCommand:
        options = ["--method", method, "--seed", str(seed), *steps, "--out", name, "--resume"]
        return StudyCommand(f"{name}/policy.safetensors", ["train", *data, *options])

    yield collect("expert", EXPERT, size.expert_seeds)
    yield train("cloning", "bc")
    yield train("rl-expert", "rl")
    latest = "learned:cloning[sample=true]"
    for number, seeds in enumerate(size.own_seeds, start=1):
        yield collect(f"own-{number}", latest, seeds)
        if number < len(size.own_seeds):
            yield train(f"rl-{number}", "rl")
            latest = f"learned:rl-{number}[sample=true,temperature=1.5]"
    yield from (train(name, "rl", seed) for seed, name in enumerate(FINAL))


def evaluation(size: Size, seeds: int, validate: bool, jobs: list[str]) -> tuple[str, list[str]]:
    """The run's folder and its command. To `validate` is to use new seeds of the training maps."""
    folder = "validation" if validate else EVALUATION
    return folder, [
        *("bench", "--suite", "street", "--clock", "virtual", "--latency", LATENCY),
        *("--scenario", ",".join(_routes(size, held_out=not validate))),
        *("--seeds", _span(_FIRST_VALIDATION_SEED * validate, seeds)),
        *("--planner", ",".join(spec for specs in PLANNERS.values() for spec in specs)),
        *(*jobs, "--no-report", "--out", folder, "--resume"),
    ]


def _routes(size: Size, held_out: bool) -> list[str]:
    names = [name for name in SUITE.scenarios if name.startswith(SUITE.held_out) == held_out]
    return names[: size.routes]


def _span(first: int, count: int) -> str:
    return f"{first}-{first + count - 1}"
