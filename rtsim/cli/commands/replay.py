"""`rtsim replay`."""

import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from PIL.Image import Image

from rtsim.camera.gl import find_backend, without_gl
from rtsim.cli.output.progress import Bar
from rtsim.cli.output.terminal import print_json
from rtsim.errors import InputError
from rtsim.printable import printable
from rtsim.record.provenance import comparison, differences
from rtsim.record.run import load_run
from rtsim.record.unknown_episode import unknown_episode
from rtsim.replay import verify
from rtsim.units import parse_duration
from rtsim.viewing.display import require_display, window_python
from rtsim.viewing.playback import Playback, stage_for
from rtsim.viewing.player import play
from rtsim.viewing.selection import Selection, Stretch, select, stretch_of
from rtsim.viewing.video_files import MAX_HELD_PIXELS, format_of, write_film

FILM_S = 60.0
"""The longest that a film lasts with no --speed. A longer episode is sped up."""

MAX_FRAMES = 200_000
MAX_FPS = 50
"""The highest frame rate. Browsers slow down a GIF that is any faster."""
SIDES = (160, 2048)
MCAP_FPS = 50

_RELAUNCHED = "RTSIM_IN_MJPYTHON"


@dataclass(frozen=True)
class ViewOptions:
    """The options that a film, a window and an export share."""

    folder: Path
    episodes: list[str]
    start_s: float | None
    end_s: float | None
    speed: float | None
    camera: str

    def stretch(self, playbacks: Sequence[Playback], within_s: float = math.inf) -> Stretch:
        duration_s = max(playback.duration_s for playback in playbacks)
        return stretch_of(duration_s, self.start_s, self.end_s, self.speed, within_s)


def run_verify(folder: Path, wanted: list[str], as_json: bool) -> int:
    """Replay episodes against their digests, print the result, and return the exit status."""
    run = load_run(folder)
    digests: dict[str, str | None] = dict(run.episodes.select("episode", "digest").iter_rows())
    if not digests:
        raise InputError(f"{folder} has no finished episode to replay")
    names = wanted or list(digests)
    for name in names:
        if name not in digests:
            raise unknown_episode(name, digests)
    skipped = [name for name in names if digests[name] is None]
    checks = []
    with without_gl(), Bar("replaying", len(names) - len(skipped)) as bar:
        for name in names:
            if digest := digests[name]:
                checks.append(verify(run.path, name, digest))
                bar.advance()
    failed = [check for check in checks if not check.matches]
    verified = bool(checks) and not failed
    if as_json:
        episodes = [asdict(check) | {"matches": check.matches} for check in checks]
        found = {"verified": verified, "episodes": episodes, "skipped": skipped}
        print_json(found | {"differences": differences(run.info)})
        return 0 if verified else 1
    alike: dict[str | None, list[str]] = {}
    for check in failed:
        alike.setdefault(check.problem, []).append(check.episode)
    lines = []
    for problem, (first, *rest) in alike.items():
        likewise = f" Likewise {len(rest)} more." * bool(rest)
        lines.append(f"{first} does not match: {problem}.{likewise}")
    if any(check.tick is not None for check in failed):
        lines.append(comparison(run.info))
    if skipped:
        lines.append(f"{len(skipped)} broke with no digest to compare, such as {skipped[0]}.")
    lines.append(f"{len(checks) - len(failed)} of {len(checks)} episodes match their digests.")
    print(printable("\n".join(lines)))
    return 0 if verified else 1


def run_video(
    watch: ViewOptions, file: Path, size: str | None, fps: int | None, alone: bool, as_json: bool
) -> None:
    """Film an episode, beside its match unless `alone`."""
    run, form = load_run(watch.folder), format_of(file)
    selection = select(run, watch.episodes, alone)
    sides, fps = _sides(size) if size else form.size, form.fps if fps is None else fps
    if not 1 <= fps <= MAX_FPS:
        raise InputError(f"--fps must be from 1 to {MAX_FPS}, not {fps}")
    try:
        os.environ["MUJOCO_GL"] = find_backend()
    except InputError as error:
        raise InputError(str(error).partition(", or run without pictures")[0]) from None
    from rtsim.viewing.film import Film  # MuJoCo takes its GL when it is imported

    playbacks = [Playback(run.path, name) for name in selection.episodes]
    stretch = watch.stretch(playbacks, FILM_S)
    film = Film(run, playbacks, stretch, watch.camera, sides, fps)
    most = MAX_FRAMES if form.streams else MAX_HELD_PIXELS // (film.size[0] * film.size[1])
    if film.count > most:
        raise InputError(
            f"that is {film.count:,} frames, and the limit for this {file.suffix} is {most:,}; "
            f"raise --speed, narrow --from and --to{', or write an .mp4' * (not form.streams)}"
        )
    with Bar("filming", film.count, "frames") as bar:
        bar.say(_announcement(selection, stretch))

        def frames() -> Iterator[Image]:
            for frame in film.frames():
                yield frame
                bar.advance()

        write_film(file, form, frames(), fps)
    if as_json:
        made = {"video": str(file), "frames": film.count, "fps": fps, "size": film.size}
        print_json(made | {"episodes": selection.episodes} | asdict(stretch))
    else:
        print(printable(f"Wrote {file}: {film.count / fps:.1f} s, {film.count} frames."))


def run_mcap(watch: ViewOptions, file: Path, fps: int | None, as_json: bool) -> None:
    """Write an episode as an MCAP file of ROS 2 messages."""
    with without_gl():
        from rtsim.viewing.ros_export.bag_file import new_bag_file
        from rtsim.viewing.ros_export.episode_export import export_episode

    run = load_run(watch.folder)
    selection = select(run, watch.episodes, alone=True)
    with new_bag_file(file) as bag, without_gl():
        playback = Playback(run.path, selection.chosen)
        stretch, hz = watch.stretch([playback]), playback.journal.tick_hz
        if fps is not None and not 1 <= fps <= hz:
            raise InputError(f"--fps must be from 1 to this world's {hz} ticks a second, not {fps}")
        step = max(1, round(hz / (fps or MCAP_FPS)))
        ticks = range(round(stretch.start_s * hz), round(stretch.end_s * hz), step)
        with Bar("exporting", len(ticks) + 1, "samples") as bar:
            bar.say(_announcement(selection, stretch))
            export_episode(playback, ticks, bag, bar.advance)
    if as_json:
        made = {"mcap": str(file), "episodes": selection.episodes, "fps": hz / step}
        print_json(made | {"topics": dict(bag.counts)} | asdict(stretch))
    else:
        counted = f"{bag.counts.total():,} messages on {len(bag.counts)} topics"
        print(printable(f"Wrote {file}: {counted}."))


def run_view(watch: ViewOptions, as_json: bool) -> None:
    """Play an episode in MuJoCo's viewer."""
    run = load_run(watch.folder)
    selection = select(run, watch.episodes, alone=True)
    if _RELAUNCHED not in os.environ:
        require_display("make a film with --video FILE")
        if (python := window_python()) != sys.executable:
            command = [python, "-P", "-m", "rtsim", *sys.argv[1:]]
            os.execve(python, command, os.environ | {_RELAUNCHED: "1"})
    os.environ["MUJOCO_GL"] = "glfw"
    playback = Playback(run.path, selection.chosen)
    stretch = watch.stretch([playback])
    print(printable(_announcement(selection, stretch)), file=sys.stderr)
    play(playback, stage_for(run, [playback], playback), stretch, watch.camera)
    if as_json:
        print_json({"episodes": selection.episodes} | asdict(stretch))


def _announcement(selection: Selection, stretch: Stretch) -> str:
    span = f"{stretch.start_s:g} to {stretch.end_s:.1f} s at {stretch.speed:g}x"
    why = f" It is picked because {selection.reason}; --episode names another."
    return f"Showing {' beside '.join(selection.episodes)}, {span}.{why * bool(selection.reason)}"


def seconds(flag: str, text: str | None) -> float | None:
    """The duration given to the option `flag`, in seconds, or None if it was not given."""
    try:
        return None if text is None else parse_duration(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None


def _sides(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[x\u00d7]\s*(\d{1,5})\s*", text, re.IGNORECASE)
    if not match or not all(SIDES[0] <= int(side) <= SIDES[1] for side in match.groups()):
        raise InputError(
            f"--size {text!r} is not a width and a height from {SIDES[0]} to {SIDES[1]} pixels; "
            "write one like 640x480"
        )
    return int(match[1]), int(match[2])
