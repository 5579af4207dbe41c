"""The simulated replica that a real arm's budget was found on. It is part of `budget.json`."""

from collections.abc import Iterator
from dataclasses import dataclass

from analysis.formatting import duration


@dataclass(frozen=True)
class Replica:
    """A real arm's replica, and what of it was measured on the real arm."""

    arm: str
    """As `--arm` takes it."""
    driver: str
    speed_share: float
    cycle_s: float
    lag_s: float
    run: str | None = None
    """The name of the real arm's run that it was made from."""
    error_m: float | None = None
    """The farthest that it strayed from the real arm there. None if it was not checked."""
    timed_in_run: bool = False
    """Whether the gate's own latency is from that run."""

    def sentences(self) -> Iterator[str]:
        """What the replica has of the real arm, and how far that was checked."""
        lag = f"a lag of {duration(self.lag_s)}" if self.lag_s else "no lag"
        yield (
            f"No arm was moved. The replica has the real one's limits, its speed cap of "
            f"{self.speed_share * 100:g} % and its cycle of {duration(self.cycle_s)}, and follows "
            f"its commands with {lag}."
        )
        if self.error_m is None:
            yield "It was not checked against the real arm, which may stop later than it does."
        else:
            yield f"It keeps within {self.error_m * 1e3:.1f} mm of the arm in the run {self.run}."
        if self.timed_in_run:
            yield f"The gate's own latency is as measured in the run {self.run}."
        else:
            yield "The gate's own latency is not from a run on the arm."
