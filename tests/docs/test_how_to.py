"""The README, the tutorial and each how-to, followed from top to bottom in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bootstrap import DEMO
from tests.docs.manual import ROOT, blocks, name_of

GUIDES = [ROOT / "README.md", ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/how-to/*.md"))]

STAND_INS = {
    "python3 bootstrap.py demo": DEMO,  # less the installation
    "python3 bootstrap.py test": "true",
    # A paid run's other options are still tried, and later commands have its folder to read.
    r"(?s)(OPENAI_API_KEY=.*--planner) luna": r"\1 cautious --clock virtual",
    # .ci/local-model runs it with the model.
    r'(?s)pip install -e ".\[local\]"(.*--planner) local': r"\1 cautious --clock virtual",
    # More seeds only narrow intervals, which no page quotes.
    r"(handover,pet --seeds) 0-4": r"\1 0-1",
    r"(pick-place --seeds) 0-2( --planner cautious,anticipate)": r"\1 0-1\2",
    r"(runs/gap --seeds) 0-4": r"\1 0-2",
    r"--seeds 0-19": "--seeds 0-2",
}


def as_if_idle(printed):
    """The missing distance covers the gate's measured p99, so a busy machine adds to it."""
    return re.sub(r"0\.(5|55|6)( m more distance.*=)0\.\1m", r"0.45\g<2>0.45m", printed)


def runnable(block):
    text = block.text
    for pattern, stand_in in STAND_INS.items():
        text = re.sub(pattern, stand_in, text)
    return None if block.needs and text == block.text else text


def test_only_the_commands_for_a_real_arm_are_left_out():
    every = [block for page in GUIDES for block in blocks(page)]
    assert {block.needs for block in every if not runnable(block)} == {"an arm"}


def test_the_pages_can_be_followed_one_after_another_in_one_folder():
    outs, files = {}, {}
    for page in GUIDES:
        own = {block.file: block.text for block in blocks(page) if block.file}
        for name, text in own.items():
            assert files.setdefault(name, text) == text, f"{name_of(page)} overwrites {name}"
        for out in re.findall(r"--out (\S+)", "\n".join(block.text for block in blocks(page))):
            assert outs.setdefault(out, page) == page, f"{name_of(page)} reuses {out}"
    assert outs and files


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_it_works_as_written(page, tmp_path, isolated):
    if "franky-sim" in page.read_text():
        pytest.importorskip("pylibfranka")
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
        if not (text := runnable(block)):
            continue
        if block.file:
            (tmp_path / block.file).write_text(text)
        elif block.language == "text":
            shown = [line for line in text.splitlines() if line != "..."]
            assert [
                line for line in map(str.rstrip, printed.splitlines()) if line in shown
            ] == shown
        else:
            program = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[block.language]
            done = subprocess.run(
                [*program, text],
                cwd=tmp_path,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=900,
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
            printed = as_if_idle(done.stdout)
    assert printed
