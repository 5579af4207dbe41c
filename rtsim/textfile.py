"""Decode a user's text file, however an editor or a spreadsheet saved it."""

import codecs
import os
import re
from pathlib import Path

from rtsim.errors import InputError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_SAMPLE = 4096  # Enough of a file's start to tell what kind it is.
_DOS_END_OF_FILE = "\x1a"


def read_text(path: Path, *, what: str, max_bytes: int) -> str:
    """The text of `path`, with no byte-order mark and with LF line endings.

    Reads UTF-8 and UTF-16 with or without a mark, and otherwise Windows-1252. `what` names the
    kind of file in messages, such as "scenario". Raises `InputError` if the file is missing,
    unreadable, empty, not text, or larger than `max_bytes`.
    """
    name = f"{what} {path}"
    data = read_bytes(path, name, max_bytes)
    encoding, data = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not text, or is damaged: it cannot be read as {encoding} "
            f"({error.reason}); save it as plain UTF-8 text"
        ) from None
    # A tool that adds a mark without looking leaves two.
    text = text.lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)
    if "\0" in text or _CONTROL.search(text, 0, _SAMPLE):
        raise InputError(f"{name} is a binary file, not text; save it as plain UTF-8 text")
    if not text or text.isspace():
        raise InputError(f"{name} is empty")
    # CR CR LF is one line ending, translated twice on Windows.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, name: str, max_bytes: int) -> bytes:
    too_large = InputError(f"{name} is larger than the limit of {_size(max_bytes)}")
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > max_bytes:
                raise too_large
            # A pipe or a device states no size, so the read is bounded as well.
            data = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise InputError(f"{name} does not exist") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a directory; name a file") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}") from None
    if len(data) > max_bytes:
        raise too_large
    return data


def _encoding(data: bytes) -> tuple[str, bytes]:
    """The encoding of `data`, and `data` without its byte-order mark."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding, data[len(mark) :]
    # In UTF-16, digits, punctuation and Latin letters each have a zero high byte.
    sample = data[:_SAMPLE]
    for high_bytes, encoding in ((sample[1::2], "utf-16-le"), (sample[::2], "utf-16-be")):
        if 2 * high_bytes.count(0) > len(high_bytes):
            return encoding, data
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252", data
    return "utf-8", data


def _size(count: int) -> str:
    for unit, size in (("MiB", 2**20), ("KiB", 2**10)):
        if count % size == 0:
            return f"{count // size} {unit}"
    return f"{count} bytes"
