"""Collect, train and evaluate: `python -m benchmarks.street.study --out FOLDER`."""

import json
import shlex
import subprocess
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.street.study import commands, table
from planners.learned.settings import TrainingSettings
from rtsim.errors import InputError, RtsimError, how_to_install
from rtsim.record.atomic_write import write_whole
from rtsim.record.run import load_run


def study(
    out: Annotated[Path, typer.Option(metavar="FOLDER")] = Path("runs/study"),
    seeds: Annotated[int, typer.Option(min=1, max=100, help="For each task, to evaluate.")] = 5,
    validate: Annotated[
        bool, typer.Option("--validate", help="Evaluate on the training maps, to choose settings.")
    ] = False,
    toy: Annotated[bool, typer.Option("--toy", help="Only show that it all runs.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Episodes at once.")] = None,
) -> None:
    """Run RT-SAFE's training study, and print its table. Run it again to go on from a stop."""
    size, parallel = commands.TOY if toy else commands.FULL, ["--jobs", str(jobs)] if jobs else []
    try:
        _claim(out := out.expanduser(), size)
        for command in commands.training(size, parallel):
            if not (out / command.makes).exists():
                _rtsim(out, command.arguments)
        folder, arguments = commands.evaluation(size, seeds, validate, parallel)
        _rtsim(out, arguments)
        print(_tabulate(out / folder), end="")
    except RtsimError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


def _claim(out: Path, size: commands.Size) -> None:
    """Claim the folder. What is in it is taken as done, so it must be from these very commands."""
    if find_spec("torch") is None:
        raise InputError(f"the study needs an extra; {how_to_install('learn')}")
    script = "".join(f"rtsim {shlex.join(c.arguments)}\n" for c in commands.training(size, []))
    script += f"# with the defaults {TrainingSettings()}\n"
    file = out / "commands.txt"
    try:
        out.mkdir(parents=True, exist_ok=True)
        if not any(out.iterdir()):
            write_whole(file, script.encode())
        ours = file.is_file() and file.read_bytes() == script.encode()
    except OSError as error:
        raise InputError(f"cannot use {out}: {error.strerror}; choose another --out") from None
    if not ours:
        raise InputError(f"{out} holds something other than this study; choose another --out")


def _rtsim(folder: Path, arguments: list[str]) -> None:
    print(f"$ rtsim {shlex.join(arguments)}", file=sys.stderr, flush=True)
    command = [sys.executable, "-P", "-m", "rtsim", *arguments]
    if status := subprocess.run(command, cwd=folder, stdout=sys.stderr, check=False).returncode:
        raise typer.Exit(status if status > 0 else 1)


def _tabulate(folder: Path) -> str:
    episodes = table.episodes_of(load_run(folder), commands.PLANNERS)
    rows = [table.row(method, part) for method, part in episodes.items()]
    greedy, _, sampled, _, last, *_ = episodes.values()
    goals = table.targets(last, sampled, greedy)
    document = {"rows": list(map(asdict, rows)), "targets": list(map(asdict, goals))}
    text = table.markdown(rows, goals)
    write_whole(folder.with_suffix(".json"), json.dumps(document, indent=2).encode())
    write_whole(folder.with_suffix(".md"), text.encode())
    return text


if __name__ == "__main__":
    typer.run(study)
