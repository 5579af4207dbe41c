"""Makes the README's animation: `python docs/images/gap.py`.

The episode is fixed by rule. It is of the suite's first scenario, and of ten seeds the one whose
added harm is the median. All of it is shown, as a part could tell another story than the whole.
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

import rtsim

FILM_S = 15

with tempfile.TemporaryDirectory() as folder:
    episodes = rtsim.bench("gap", out=folder).episodes
    pairs = episodes.filter(mode="realtime").join(episodes.filter(mode="static"), on="seed")
    pairs = pairs.with_columns(added=pl.col("harms") - pl.col("harms_right")).sort("added", "seed")
    median = pairs.row((len(pairs) - 1) // 2, named=True)
    print(f"Harms added: {pairs['added'].to_list()}. The median is seed {median['seed']}.")
    film = ["--video", str(Path(__file__).with_suffix(".webp")), "--episode", median["episode"]]
    speed = ["--speed", str(math.ceil(median["duration_s"] / FILM_S))]
    subprocess.run([sys.executable, "-m", "rtsim", "replay", folder, *film, *speed], check=True)
