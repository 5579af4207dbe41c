"""Safety gates. A gate has `review`, `monitor` or both, and answers with a `Verdict`."""

from rtsim.verdict import Verdict

__all__ = ["Verdict"]
