import os
import subprocess
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other worker has all the rest to do meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_nights.py")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets."""
    if not os.environ.get("AFTER_TF_DATA_DIR"):
        pytest.skip("AFTER_TF_DATA_DIR is not set")
    return Path(os.environ["AFTER_TF_DATA_DIR"]).resolve()


@pytest.fixture(scope="session")
def reference():
    """Runs a script of tests/reference in the PyTorch environment and returns its output."""
    python = os.environ.get("AFTER_TF_REFERENCE_PYTHON")
    if not python:
        pytest.skip("AFTER_TF_REFERENCE_PYTHON is not set")

    def run(script, *arguments):
        command = [python, Path(__file__).parent / "reference" / script, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
