"""Motion-capture recordings of people, read and cleaned for playing. See docs/recordings.md."""

from actors.recordings.recording import Body, Recording
from actors.recordings.vicon import read_recording

__all__ = ["Body", "Recording", "read_recording"]
