import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("SPANWISE_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of measured data and instrument files, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the measured data is not here")
    return SHARED


@pytest.fixture(scope="session")
def command():
    """Run `spanwise` as a user would. It must never end in a traceback."""

    def run(*arguments, code=0, cwd=None):
        done = subprocess.run(
            [sys.executable, "-m", "spanwise", *map(str, arguments)], capture_output=True, text=True, cwd=cwd
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run
