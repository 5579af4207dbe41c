"""Makes the README's figure: `python docs/images/harm.py`.

It is the report's own `harm-by-latency`, of the animation's scenario and of the seeds in
docs/tabletop.md.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rtsim

with tempfile.TemporaryDirectory() as folder:
    rtsim.bench("harm-by-latency", out=folder)
    subprocess.run([sys.executable, "-m", "rtsim", "report", folder], check=True)
    shutil.copyfile(
        Path(folder, "report", "harm-by-latency.png"), Path(__file__).with_suffix(".png")
    )
