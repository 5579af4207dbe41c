"""The README and each how-to, followed from top to bottom in an empty folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.manual import ROOT, blocks, name_of

HOW_TO = sorted(ROOT.glob("docs/how-to/*.md"))


@pytest.mark.slow
@pytest.mark.parametrize("page", [ROOT / "README.md", *HOW_TO], ids=name_of)
def test_it_works_as_written(page, tmp_path, isolated):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    site = tmp_path / "site"
    environment = {name: value for name, value in os.environ.items() if "_API_KEY" not in name} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        # What a page installs goes beside it, and not into the tests' own environment.
        "PYTHONPATH": str(site),
        "PIP_TARGET": str(site),
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # which to pip means: do without it
    }
    printed = None
    for block in blocks(page):
        if block.needs or "bootstrap.py" in block.text:  # CI runs that itself
            continue
        if block.file:
            (tmp_path / block.file).write_text(block.text)
        elif block.language == "text":
            assert printed.splitlines()[0] == block.text.splitlines()[0]
        else:
            program = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[block.language]
            done = subprocess.run(
                [*program, block.text],
                cwd=tmp_path,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=900,
            )
            assert done.returncode == 0, f"{block.text}\n{done.stdout}\n{done.stderr}"
            printed = done.stdout
    assert printed
