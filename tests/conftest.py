import copy
import gc
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits
from warm import WarmInterpreter

# Test processes already fill the cores, and idle BLAS threads spin. A plugin may have loaded NumPy before this.
for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
threadpool_limits(1)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("SPANWISE_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="module", autouse=True)
def _frozen_heap():
    # Some readers collect garbage for each file, and would walk all of PyTorch's objects each time.
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of measured data and instrument files, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the measured data is not here")
    return SHARED


@pytest.fixture(scope="session")
def command():
    """Run `spanwise` as a user would, in a process of its own. It must never end in a traceback.

    The process is forked from an interpreter that has imported the library, unless `fresh` asks for a cold start.
    """
    warm = WarmInterpreter() if sys.platform == "linux" else None

    def run(*arguments, code=0, cwd=None, fresh=False):
        arguments = list(map(str, arguments))
        if warm and not fresh:
            done = warm.run(arguments, cwd)
        else:
            done = subprocess.run(
                [sys.executable, "-m", "spanwise", *arguments], capture_output=True, text=True, cwd=cwd
            )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    yield run
    if warm:
        warm.close()


@pytest.fixture(scope="module")
def shallow_networks():
    """Image networks whose transformer has one frozen block for ten, for tests of the code around them."""
    pytest.importorskip("timm")
    from spanwise.nn import fine_tuning, scalogram_networks

    @cache
    def backbone(name, weights=None):
        whole = scalogram_networks.backbone(name, weights)
        if not whole.is_transformer:
            return whole
        network = copy.deepcopy(whole.network)
        del network.blocks[1:-2]
        return scalogram_networks.Backbone(network, f"shallow {whole.digest}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scalogram_networks, "N_FROZEN_BLOCKS", 1)
        patch.setattr(fine_tuning, "backbone", backbone)
        yield


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, from the PATH."""
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Open an HTML file offline. The test fails if the page has an error or asks for anything else."""
    context, problems = browser.new_context(offline=True), []

    def opened(path):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert not problems
