"""What `rtsim check` says of a recording."""

from typing import Any

from actors.recordings.recording import Recording


def describe(recording: Recording) -> dict[str, Any]:
    """A recording's form, size and faults, and the parts that it plays."""
    bodies = {
        name: {"missing": body.missing, "rejected": body.rejected, "peak_speed": body.peak_speed}
        for name, body in recording.bodies.items()
    }
    heights = [body.positions[:, 2] for body in recording.bodies.values()]
    notes = {"problem": recording.problem, "caution": recording.caution}
    return {
        "form": recording.form,
        "units": recording.units,
        "up": recording.up,
        "rate_hz": recording.rate_hz,
        "frames": recording.frames,
        "bodies": bodies,
        "unseen": list(recording.unseen),
        "unused": list(recording.unused),
        "heights_m": [float(end(map(end, heights))) for end in (min, max) if heights],
        "plays": [] if recording.problem else list(recording.parts),
    } | {key: note for key, note in notes.items() if note}
