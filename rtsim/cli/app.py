"""The commands and their options. Each imports its work only when it runs, to keep --help quick."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from rtsim.errors import InputError, RtsimError

app = typer.Typer(
    help="Measure the harm a robot does while it is still deciding.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Debug = Annotated[bool, typer.Option("--debug", help="Show a traceback with an error.")]
Many = list[str] | None

_debug = False


def _many(metavar: str, text: str) -> object:
    return typer.Option(metavar=f"{metavar},...", help=text, show_default=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        import rtsim

        print(f"rtsim {rtsim.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
    debug: Debug = False,
) -> None:
    global _debug
    _debug = debug


@app.command()
def bench(
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="The world. [default: tabletop]")
    ] = None,
    scenario: Annotated[
        Many, _many("NAME", "In the suite, or a .toml file. [default: all]")
    ] = None,
    difficulty: Annotated[Many, _many("LEVEL", "easy, medium or hard. [default: hard]")] = None,
    seeds: Annotated[Many, _many("SEEDS", "As in 0, 0-9 or 1,5. [default: 0]")] = None,
    mode: Annotated[Many, _many("MODE", "static or realtime. [default: realtime]")] = None,
    clock: Annotated[
        str | None,
        typer.Option("--clock", metavar="CLOCK", help="wall or virtual. [default: wall]"),
    ] = None,
    planner: Annotated[
        Many,
        _many("SPEC", "A name, FILE.py:NAME, module:NAME, tcp:// or ipc://. [default: cautious]"),
    ] = None,
    gate: Annotated[Many, _many("SPEC", "The same forms; a+b chains two. [default: none]")] = None,
    latency: Annotated[
        Many,
        _many("TIME", "The planner's: 200ms, lognormal:5s:0.4, trace:FILE. [default: measured]"),
    ] = None,
    gate_latency: Annotated[Many, _many("TIME", "The gates'. [default: measured]")] = None,
    effort: Annotated[Many, _many("EFFORT", "Passed to the planner as its `effort`.")] = None,
    observe: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="image, text or both. [default: the planner's]"),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the episodes, hours and dollars to expect.")
    ] = False,
    max_cost: Annotated[
        float | None,
        typer.Option(metavar="USD", help="Stop, with the cells matched, at about this."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", help="Episodes at once. [default: by cores and clock]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="[default: a new one under runs/]")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Complete the run in --out.")] = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Run episodes, print the summary, and write a run folder.

    Lists multiply into a matched grid. A planner or gate takes settings in brackets, as in
    'separation[period=1ms,lease=50ms]'.
    """
    with _reporting(debug, json):
        from rtsim.cli.bench import run_bench, run_forecast

        options = {
            "suite": suite,
            "scenario": scenario,
            "difficulty": difficulty,
            "seeds": seeds,
            "mode": mode,
            "clock": clock,
            "planner": planner,
            "gate": gate,
            "latency": latency,
            "gate_latency": gate_latency,
            "effort": effort,
            "observe": observe,
        }
        if dry_run:
            raise typer.Exit(run_forecast(options, out, resume, jobs, json))
        raise typer.Exit(run_bench(options, out, resume, jobs, max_cost, json))


@app.command()
def replay(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    verify: Annotated[bool, typer.Option("--verify", help="Compare the digests.")] = False,
    episode: Annotated[Many, _many("ID", "Only these episodes. [default: all]")] = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Simulate a run again from its journals, with no planner or gate."""
    with _reporting(debug, json):
        from rtsim.cli.replay import run_verify

        if not verify:
            raise InputError("say what to do with the replay: --verify")
        raise typer.Exit(run_verify(run, episode or [], json))


@app.command()
def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A scenario or a recording.")],
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Read a scenario or a recording, and say what it holds or what is wrong."""
    with _reporting(debug, json):
        from rtsim.cli.check import run_check

        run_check(file, json)


@app.command("list")
def list_names(json: Json = False, debug: Debug = False) -> None:
    """Show the suites, scenarios, planners and gates that can be named."""
    with _reporting(debug, json):
        from rtsim.cli.listing import run_list

        run_list(json)


@app.command()
def doctor(json: Json = False, debug: Debug = False) -> None:
    """Say what works on this machine, and how to mend the rest."""
    with _reporting(debug, json):
        from rtsim.cli.doctor import run_doctor

        raise typer.Exit(run_doctor(json))


serve = typer.Typer(
    help="Offer a planner or gate to another process or machine.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.add_typer(serve, name="serve")


@serve.command("planner", help="Offer a planner, until Ctrl-C.")
@serve.command("gate", help="Offer a gate, until Ctrl-C.")
def serve_peer(
    context: typer.Context,
    spec: Annotated[
        str, typer.Argument(metavar="SPEC", help="A name, FILE.py:NAME or module:NAME.")
    ],
    bind: Annotated[
        str, typer.Option(metavar="ADDRESS", help="tcp://HOST:PORT (0: any port), or ipc://PATH.")
    ],
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="This server's NAME.key_secret.")
    ] = None,
    allow: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A client's NAME.key. Repeatable.")
    ] = None,
    insecure: Annotated[
        bool, typer.Option("--insecure", help="Listen beyond loopback with no keys.")
    ] = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    with _reporting(debug, json):
        from rtsim.cli.serve import Access, run_serve

        access = Access(key, allow or [], insecure)
        run_serve("gate" if context.info_name == "gate" else "planner", spec, bind, access, json)


@serve.command("keys")
def serve_keys(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The files' path, less its ending.")],
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Make one machine's CURVE keys: NAME.key and NAME.key_secret."""
    with _reporting(debug, json):
        from rtsim.cli.serve import run_keys

        run_keys(name, json)


@contextlib.contextmanager
def _reporting(debug: bool, as_json: bool) -> Iterator[None]:
    """Turn whatever goes wrong into one message and the right exit status."""
    from rtsim.cli.terminal import stdout_reserved_for_json

    try:
        with stdout_reserved_for_json() if as_json else contextlib.nullcontext():
            yield
    except typer.Exit:
        raise
    except KeyboardInterrupt as interrupt:
        folder = getattr(interrupt, "folder", None)
        resume = shlex.join(["rtsim", "bench", "--resume", "--out", str(folder)])
        kept = f"; finished episodes are kept. Go on with: {resume}"
        _fail(f"interrupted{kept if folder else ''}", 130, as_json)
    except Exception as error:
        if debug or _debug:
            import traceback

            traceback.print_exception(error)
        known = isinstance(error, RtsimError)
        message = str(error) if known else f"{error!r} (add --debug for the traceback)"
        _fail(f"error: {message}", 2 if isinstance(error, InputError) else 1, as_json)


def _fail(message: str, status: int, as_json: bool) -> None:
    from rtsim.cli.terminal import plain, print_json

    print(plain(message).plain, file=sys.stderr)
    if as_json:
        print_json({"error": message.removeprefix("error: ")})
    raise typer.Exit(status)


def main() -> None:
    app(prog_name="rtsim")
