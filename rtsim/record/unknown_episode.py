"""The error for an episode that a run does not have."""

from collections.abc import Iterable
from difflib import get_close_matches

from rtsim.errors import InputError, unknown

_MOST_NAMED = 12


def unknown_episode(name: str, episodes: Iterable[str]) -> InputError:
    """The error for an id that is none of `episodes`. It offers all that begin with its parts."""
    known = list(episodes)
    # In a report of several runs, an id begins with its run's number and a slash.
    start = f"/{name.rstrip('-').lower()}-"
    begun = [each for each in known if start in f"/{each.lower()}-"]
    offered = begun or get_close_matches(name.lower(), known, n=1) or known
    if not offered:
        return unknown("episode", name, offered)
    if len(offered) == 1:
        return InputError(f"unknown episode {name!r}; did you mean {offered[0]!r}?")
    more = f" and {len(offered) - _MOST_NAMED:,} more" * (len(offered) > _MOST_NAMED)
    return InputError(
        f"unknown episode {name!r}; choose from {', '.join(offered[:_MOST_NAMED])}{more}"
    )
