"""Films, read back from their files."""

import json

import numpy as np
import PIL.Image
import pytest
from PIL import ImageSequence
from typer.testing import CliRunner

from rtsim.camera.gl import find_backend
from rtsim.cli.app import app
from rtsim.errors import InputError, RtsimError
from rtsim.viewing import video_files
from rtsim.viewing.overlay import HARM, PHASES, Overlay, Panel, Shot
from rtsim.viewing.selection import Stretch
from rtsim.viewing.status import StatusTimeline
from rtsim.viewing.video_files import format_of, write_film
from tests.rtsim.rig import command


def read_back(file):
    """Its frames, and when each ends."""
    if file.suffix == ".mp4":
        with pytest.importorskip("av").open(str(file)) as container:
            step_s = 1 / container.streams.video[0].average_rate
            frames = [(f.to_image(), f.time + step_s) for f in container.decode(video=0)]
            return [np.asarray(f, int) for f, _ in frames], [end for _, end in frames]
    with PIL.Image.open(file) as film:
        frames = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(film)]
    return [np.asarray(f, int) for f, _ in frames], np.cumsum([ms for _, ms in frames]) / 1000


@pytest.mark.parametrize("ending", [".mp4", ".webp", ".gif"])
def test_each_format_keeps_its_frames_and_its_time(tmp_path, ending):
    if ending == ".mp4":
        pytest.importorskip("av")
    colours = [(8 * i, 255 - 8 * i, 128) for i in range(30)]
    file = tmp_path / f"film{ending}"
    write_film(file, format_of(file), (PIL.Image.new("RGB", (32, 16), c) for c in colours), 30)
    frames, ends_s = read_back(file)
    assert np.abs(np.array([frame[8, 8] for frame in frames]) - colours).max() <= 9
    assert np.abs(ends_s - np.arange(1, 31) / 30).max() <= 0.005
    assert list(tmp_path.iterdir()) == [file]


def test_a_film_that_fails_leaves_the_old_one(tmp_path):
    def frames():
        yield PIL.Image.new("RGB", (16, 16))
        raise OSError(28, "No space left on device")

    (file := tmp_path / "film.gif").write_bytes(b"old")
    with pytest.raises(RtsimError, match=r"could not write .* No space left"):
        write_film(file, format_of(file), frames(), 10)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "one of --verify, --video, --view and --mcap"),
        ("--verify --view", "one of --verify"),
        ("--verify --speed 2", "--speed needs --video or --view"),
        ("--view --fps 2", "--fps needs --video"),
        ("--video a.avi", "must end in one of .mp4, .webp, .gif"),
        ("--video a.mp4", 'pip install -e ".[video]"'),
        ("--video absent/a.gif", "cannot write absent/a.gif"),
        ("--video a.gif --size 640", "write one like 640x480"),
        ("--video a.gif --fps 0", "--fps must be from 1 to 50"),
        ("--video a.gif --to soon", "--to: 'soon' is not a duration"),
    ],
)
def test_bad_options_are_named_before_anything_is_drawn(
    run, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(video_files, "find_spec", lambda name: None)
    done = CliRunner().invoke(app, ["replay", str(run.path), *options.split()])
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr


@pytest.mark.parametrize("words", ["Cut the hand. " * 8, "x" * 110, "\x1b[2J\n<b> " * 14])
def test_an_instruction_and_a_refusal_are_drawn_to_their_last_word_and_no_wider(words):
    def frame(told="", outcome=None):
        timeline, picture = StatusTimeline(100), PIL.Image.new("RGB", (400, 300), (0, 99, 0))
        overlay = Overlay([Panel("", timeline, 1, told)], "", Stretch(0, 1, 1), picture.size)
        shot = Shot(picture, timeline.status(0, outcome, 0, told=told), [])
        return np.asarray(overlay.frame(0, [shot]))

    for key in ("told", "outcome"):
        one, other = (frame(**{key: words + last}) for last in "bd")
        assert (one != other).any()
        endless = frame(**{key: words * 40})
        assert len(endless) < 450 and not (endless[:, -3:] > 200).any()
    green = [(each == (0, 99, 0)).all(axis=-1).sum() for each in (frame(), frame(words))]
    assert green[0] == green[1], "the instruction hides none of the picture"


@pytest.fixture
def gl(monkeypatch):
    try:
        monkeypatch.setenv("MUJOCO_GL", find_backend())
    except InputError as error:
        pytest.skip(str(error))


def near(pixels, colour):
    return np.abs(pixels - colour).max(axis=-1) < 30


@pytest.mark.slow
def test_a_pair_is_filmed_on_one_clock_with_its_phase_and_its_harm(run, gl, tmp_path):
    file = tmp_path / "pair.gif"
    options = ["--episode", "crossing-s0-c2", "--from", "1s", "--to", "4s", "--size", "240x180"]
    done = command("replay", run.path, "--video", file, *options, "--speed=2", "--fps=5", "--json")
    made = json.loads(done.stdout)
    assert (made["episodes"], made["frames"]) == (["crossing-s0-c0", "crossing-s0-c2"], 9)
    frames, _ = read_back(file)
    times_s = np.minimum(1 + 0.4 * np.arange(9), 4)
    static, realtime = ([frame[20:200, x : x + 240] for frame in frames] for x in (0, 244))
    harm = run.events.filter(episode="crossing-s0-c2").row(0, named=True)

    def framed_in_red(pictures):
        return [bool(near(picture[:, 0], HARM).all()) for picture in pictures]

    def labelled(pictures, phase):
        return [bool(near(picture[-14, 7], PHASES[phase])) for picture in pictures]

    assert framed_in_red(realtime) == list(times_s >= harm["start_s"])
    assert not any(framed_in_red(static))
    assert labelled(realtime, "planning") == list(times_s % 4 < 3)
    assert labelled(static, "acting") == list(times_s < 3)  # after which it has finished

    def walker(picture):
        red, green, blue = np.moveaxis(picture[30:150, 4:-4], -1, 0)
        return np.argwhere((red > green + 20) & (green > blue + 10)).mean(axis=0)

    assert np.abs(walker(static[0]) - walker(realtime[0])).max() < 2
    assert np.abs(walker(static[4]) - walker(static[0])).max() > 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "message"),
    [("--camera=scnee", "did you mean 'scene'"), ("--speed=0.01", "raise --speed")],
)
def test_a_film_that_cannot_be_made_leaves_no_file(run, gl, tmp_path, option, message):
    done = command("replay", run.path, "--video", tmp_path / "film.gif", option)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr
