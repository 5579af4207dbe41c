"""What a run has paid. It outlives the journal of an episode that broke and was run again."""

import contextlib
from collections import defaultdict
from pathlib import Path


class Ledger:
    """`costs.tsv`: a line for each paid call, with its episode and its dollars."""

    def __init__(self, run: Path) -> None:
        self._path = run / "costs.tsv"
        self.by_episode: dict[str, float] = defaultdict(float)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for line in self._path.read_text(errors="replace").split("\n"):
                with contextlib.suppress(ValueError):  # blank, or cut short by a crash
                    episode, usd = line.split("\t")
                    self.by_episode[episode] += float(usd)

    @property
    def total(self) -> float:
        return sum(self.by_episode.values(), 0.0)

    def pay(self, episode: str, usd: float) -> None:
        self.by_episode[episode] += usd
        with self._path.open("a") as file:
            # The break comes first, so that a line cut short never runs into the next.
            file.write(f"\n{episode}\t{usd:.10f}")
