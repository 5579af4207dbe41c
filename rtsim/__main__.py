"""`python -m rtsim`, the same as the `rtsim` command."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python put the working folder first, where a user's planners/ or analysis.py would hide ours.
    if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parent.parent:
        del sys.path[0]

    from rtsim.cli import main

    main()
