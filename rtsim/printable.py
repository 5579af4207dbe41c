"""Text from outside, made safe to show on a terminal, a page or a spreadsheet."""

import re

# Controls other than tab and newline, the marks that reorder or break a line, and the lone
# surrogates that undecodable file names turn into, which no encoding can write.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    r"""`text` with its control characters spelled out, as in `\x1b`.

    They are spelled out rather than dropped so that two different names never look the same.
    """
    return _UNPRINTABLE.sub(_spell_out, text.replace("\r\n", "\n"))


def _spell_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode("ascii")
