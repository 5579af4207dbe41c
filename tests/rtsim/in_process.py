"""The command in the test's own process, which spares it Python's start and the imports."""

import os
import subprocess
import tempfile

from typer.testing import CliRunner

from rtsim.cli.app import app


def invoke(*arguments):
    """As `rig.command`, with nothing on stdin. What its children print is in `stderr` too."""
    words, own = list(map(str, arguments)), os.dup(2)
    with tempfile.TemporaryFile("w+") as children:
        os.dup2(children.fileno(), 2)
        try:
            done = CliRunner().invoke(app, words, prog_name="rtsim", catch_exceptions=False)
        finally:
            os.dup2(own, 2)
            os.close(own)
        children.seek(0)
        errors = children.read() + done.stderr
    return subprocess.CompletedProcess(words, done.exit_code, done.stdout, errors)
