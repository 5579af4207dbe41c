"""The errors that users see, each as one message with no traceback."""

import contextlib
import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

from rtsim.redaction import mask_addresses

_COMMAND_OR_FLAG = re.compile(r"\brtsim [a-z]+ --[^;\n]*|(?<![^\s(])--(?P<flag>[a-z][a-z-]*)")


class RtsimError(Exception):
    """A failure that ends a run or a command. The command exits with status 1."""

    def __str__(self) -> str:
        # Messages quote what was typed, which may be an address with a password in it.
        return mask_addresses(super().__str__())


class InputError(RtsimError, ValueError):
    """A bad option or file. The message names the value and the way out; the status is 2."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """Offer the valid name nearest to `name`, or all of them when none is near."""
    options = list(valid)
    if near := get_close_matches(name.lower(), options, n=1):
        return f"did you mean {near[0]!r}?"
    return f"choose from {', '.join(options)}" if options else "there are none to choose from"


def unknown(what: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that is not one of `valid`."""
    return InputError(f"unknown {what} {name!r}; {suggest(name, valid)}")


def how_to_install(extra: str) -> str:
    """The way to get an extra. It never names rtsim to pip, which would look for it in an index."""
    return f'in a clone of rtsim, run: pip install -e ".[{extra}]"'


def flag(name: str) -> str:
    """An option's name as the command line spells it: `--gate-latency` for `gate_latency`."""
    return f"--{name.replace('_', '-')}"


def as_arguments(text: str, names: Collection[str]) -> str:
    """A message for a Python caller: `--gate-latency` becomes the argument `gate_latency`.

    A flag that is not one of `names`, or is part of a command to type, stays as it is.
    """

    def spelt(found: re.Match[str]) -> str:
        name = (found["flag"] or "").replace("-", "_")
        return f"`{name}`" if name in names else found[0]

    return _COMMAND_OR_FLAG.sub(spelt, text)


@contextlib.contextmanager
def naming_arguments(names: Collection[str]) -> Iterator[None]:
    """Within it, an error names these options as Python's arguments, and not as flags."""
    try:
        yield
    except RtsimError as error:
        error.args = tuple(as_arguments(a, names) if isinstance(a, str) else a for a in error.args)
        raise
