"""Finishing the record of an episode that a planner or gate ended with no loop there to do it."""

import numpy as np

from rtsim.episode.episode import Episode
from rtsim.episode.inputs import Abort
from rtsim.episode.journal_entries import Result
from rtsim.episode.spec import EpisodeSpec
from rtsim.record.journal import Journal, StoredEntries
from rtsim.record.recorder import Recorder
from rtsim.replay import replay
from rtsim.units import NEVER
from rtsim.wire.codec import encode


def recover(
    spec: EpisodeSpec,
    recorder: Recorder,
    abort: Abort,
    tick: int = 0,
    kept: StoredEntries | None = None,
) -> Result:
    """Replay the entries that the loop `kept`, and brake at `tick` as it would have.

    So it has its harms, its measures and its digest, like any other failure of its cell.
    """
    episode = None if spec.arm else Episode(recorder.located(spec))
    if episode is None or episode.world.robot.pacer:  # a replay must not move a real robot
        return Result(abort.outcome, tick, error=abort.reason)
    world = episode.world
    if not recorder.begun:
        recorder.begin(spec, world.tick_hz, world.pose_labels())
    for _ in replay(episode, Journal(spec, world.tick_hz, kept or [], Result(abort.outcome, tick))):
        episode.entries.clear()
    unsent = b""
    if kept and kept.end > kept.start:
        episode.entries.clear()
        with kept.path.open("rb") as file:
            file.seek(kept.start + recorder.appended)
            unsent = file.read()
    episode.apply(abort)
    while not episode.done:
        episode.advance(NEVER)
    entries = unsent + b"".join(map(encode, episode.entries))
    ticks, poses = zip(*episode.poses[recorder.poses :], strict=True)
    recorder.append(entries, list(ticks), np.array(poses, np.float32))
    return episode.result()
