"""Frames into a file: MP4 through PyAV, and GIF or WebP through Pillow alone."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import PIL.Image
from PIL.Image import Image

from rtsim.errors import InputError, RtsimError, how_to_install

MAX_HELD_PIXELS = 300_000_000
"""The most pixels in an animation, which Pillow holds whole at four bytes a pixel."""

_PALETTE_FRAMES = 16
"""A GIF's palette is chosen from as many pixels as these hold, drawn from every frame."""
_PALETTE_SETTLED = 100_000
"""k-means stops when fewer pixels than this change their colour."""


@dataclass(frozen=True)
class Format:
    """A film format: its writer, and its default size and rate."""

    write: Callable[[BinaryIO, Iterator[Image], int], None]
    size: tuple[int, int]
    fps: int
    streams: bool = False


def format_of(file: Path) -> Format:
    """The format of a file. One that cannot be written is refused before anything is drawn."""
    if (found := _FORMATS.get(file.suffix.lower())) is None:
        raise InputError(f"--video {file} must end in one of {', '.join(_FORMATS)}")
    if found.write is _mp4 and not find_spec("av"):
        raise InputError(f"MP4 needs an extra; name a .webp or .gif, or {how_to_install('video')}")
    try:
        if file.is_dir():
            raise InputError(f"--video {file} is a folder; name a file")
        _draft(file).touch()
        _draft(file).unlink()
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}; choose another --video") from None
    return found


def write_film(file: Path, form: Format, frames: Iterator[Image], fps: int) -> None:
    """Write a film atomically: a failure or an interruption leaves what was there before."""
    draft = _draft(file)
    try:
        with draft.open("wb") as sink:
            form.write(sink, frames, fps)
        draft.replace(file)
    except OSError as error:
        raise RtsimError(f"could not write {file}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)


def _draft(file: Path) -> Path:
    return file.with_name(f".{file.name}.{os.getpid()}.draft")


def _mp4(sink: BinaryIO, frames: Iterator[Image], fps: int) -> None:
    import av

    with av.open(sink, "w", format="mp4") as container:
        # H.264 in 4:2:0 is what browsers, slides and phones all play.
        stream = container.add_stream("h264", rate=fps, options={"crf": "20"})
        stream.pix_fmt = "yuv420p"
        for number, frame in enumerate(frames):
            if not number:
                stream.width, stream.height = frame.size
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))  # type: ignore[no-untyped-call]
        container.mux(stream.encode())


def _webp(sink: BinaryIO, frames: Iterator[Image], fps: int) -> None:
    first, *rest = frames
    durations = _durations_ms(1 + len(rest), fps, 1)
    first.save(sink, "WEBP", save_all=True, append_images=rest, duration=durations, quality=75)


def _gif(sink: BinaryIO, frames: Iterator[Image], fps: int) -> None:
    # With one palette and no dithering, what stands still neither flickers nor is stored twice.
    held = list(frames)
    shrink = math.ceil(math.sqrt(len(held) / _PALETTE_FRAMES))
    width, height = (math.ceil(side / shrink) for side in held[0].size)
    sheet = PIL.Image.new("RGB", (width, height * len(held)))
    for number, frame in enumerate(held):
        small = frame.resize((width, height), PIL.Image.Resampling.NEAREST)
        sheet.paste(small, (0, number * height))
    # The method keeps rare colours, such as a harm's, and k-means then makes common ones true.
    # One entry is left to mean "unchanged".
    palette = sheet.quantize(255, PIL.Image.Quantize.MAXCOVERAGE, kmeans=_PALETTE_SETTLED)
    first, *rest = (frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in held)
    durations = _durations_ms(len(held), fps, 10)
    first.save(sink, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _durations_ms(count: int, fps: int, step_ms: int) -> list[int]:
    """Each frame's duration in the format's own steps, rounded so that no drift builds up."""
    ends = [round(number * 1000 / fps / step_ms) * step_ms for number in range(count + 1)]
    return [ends[number + 1] - ends[number] for number in range(count)]


_FORMATS = {
    ".mp4": Format(_mp4, (640, 480), 25, streams=True),
    ".webp": Format(_webp, (400, 300), 10),
    ".gif": Format(_gif, (400, 300), 10),
}
