import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests import tiny

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


def pytest_configure(config):
    """The many processes that train share their compiled kernels, which saves each some seconds."""
    if "TF_XLA_FLAGS" not in os.environ:
        folder = tempfile.mkdtemp()
        os.environ["TF_XLA_FLAGS"] = f"--tf_xla_persistent_cache_directory={folder}"
        config.add_cleanup(lambda: shutil.rmtree(folder))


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
def tiny_bert(tmp_path_factory):
    """The folder of a random two-layer BERT that starts as a bag of words.

    After 40 updates at a rate of 3e-3 it is right on 55 to 60% of the demo's dev rows, where chance
    is 25%. Longer training adds nothing, as it then knows the 300 training rows by heart.
    """
    return tiny.write_bert(tmp_path_factory.mktemp("backbones") / "tiny")


@pytest.fixture(scope="session")
def reference():
    """Runs a script of tests/reference in the PyTorch environment and returns its output."""
    python = os.environ.get("AFTER_TF_REFERENCE_PYTHON")
    if not python:
        pytest.skip("AFTER_TF_REFERENCE_PYTHON is not set")

    def run(script, *arguments):
        command = [python, Path(__file__).parent / "reference" / script, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
