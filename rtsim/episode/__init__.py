"""One episode as a pure state machine: inputs in, ticks and events out."""
