"""What the heading of a latency trace's column says: its name and its unit."""

import re

UNITS = {
    spelling: unit
    for unit, spellings in {
        "s": "s sec secs second seconds",
        "ms": "ms msec msecs millis millisec millisecs millisecond milliseconds",
        "us": "us \u03bcs usec usecs \u03bcsec micros microsec microsecs microsecond microseconds",
        "ns": "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds",
        "min": "min mins minute minutes",
    }.items()
    for spelling in spellings.split()
}
"""Each unit of time, by its spellings once they are case-folded."""

_ALSO_WORDS = {"s", "second", "us", "ns", "minute"}
"""Spellings that are a unit only at a heading's end, in brackets, or before "per"."""
_OTHER_UNITS = {"hz", "khz", "fps", "qps", "rps", "ticks", "cycles"}
_COUNTERS = {"step", "index", "idx", "id", "i", "n", "no", "number", "count", "row", "frame"}
_COUNTERS |= {"episode", "decision", "call", "iteration", "iter", "sample", "trial", "timestamp"}
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")  # Not in `mSec` or `uS`.
_SPLIT_PREFIX = re.compile(r"(?<![a-z])(milli|micro|nano|m|u|n)[ _-](?=sec)")
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b")
_OVER_UNIT = re.compile(r"\b(latency|delay|time|duration|t) ?/")  # As SI has it: "time / ms".
_CAPITALS = re.compile(r"((?i:latency|delay|time|duration|units?)\W+)?\b(?:US|NS|MS(?= \w))\b")
_REGION = re.compile(r"(?<![a-z])(?:region|zone|location|country|server)[\W_]+us(?![a-z])")
_WORD = re.compile(r"[^\W_]+|[/)\]]")


def column_name(heading: str) -> str:
    """`Latency (msecs)`, `latencyMs` and `latency in ms/step` as `latency_ms`."""
    words = [word for word in _words(heading) if word not in ")]"]
    if "per" in words and words[words.index("per") - 1] in UNITS:
        words = words[: words.index("per")]
    return "_".join(UNITS.get(word, word) for word in words if word != "in")


def stated_units(heading: str) -> set[str]:
    """The units of time that a heading gives its column. In "timeout 500 ms" there is none."""
    words = _words(heading)
    found = set()
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        closes = after in ("", ")", "]", "per")
        # A bare `min` is as often the least latency as it is minutes.
        unclear = word in _ALSO_WORDS and not closes
        unclear |= word == "min" and before != "in" and after not in (")", "]")
        if word in UNITS and not (unclear or before.isdigit()):
            found.add(UNITS[word])
    return found


def is_other_quantity(heading: str) -> bool:
    """Whether it heads a counter, such as `step`, or a rate, such as `tokens/s`."""
    words = [word for word in _words(heading) if word not in ")]"]
    for before, word in zip(["", *words], words, strict=False):
        if (before == "per" and word in UNITS) or (word in _OTHER_UNITS and not before.isdigit()):
            return True
    names = {word.removesuffix("s") for word in words if word not in UNITS}
    counts = bool(names) and names <= _COUNTERS
    return counts and ("timestamp" in names or not stated_units(heading))


def _words(heading: str) -> list[str]:
    if not heading.isupper():  # "US" and "MS Azure" are names, but not in "Latency (US)"
        heading = _CAPITALS.sub(lambda found: found[0] if found[1] else "", heading)
    text = _REGION.sub("", _POSSESSIVE.sub("", _HUMP.sub(" ", heading)).casefold())
    text = _OVER_UNIT.sub(r"\1 ", _SPLIT_PREFIX.sub(r"\1", text))
    return ["per" if word == "/" else word for word in _WORD.findall(text)]
