import gc
import importlib
import os
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from after_tf import runtime
from tests import tiny

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.update(runtime.startup_variables())  # Test files import TensorFlow themselves.


@pytest.hookimpl(tryfirst=True)  # Before -m selects by mark.
def pytest_collection_modifyitems(items):
    """Marks what needs real data or PyTorch as slow, and puts the files with slow tests first.

    The workers take whole files in this order, so they end on short ones, and together.
    """
    for item in items:
        if {"data_dir", "reference"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.name != "test_nights.py", item.path not in slow_files))


def pytest_collection_finish():
    """Spares the garbage collector searching all that the tests have imported, again and again."""
    gc.freeze()


@pytest.fixture
def run_command(capsys, monkeypatch):
    """Runs a command of after-tf in this process, and returns its `out` and `err`."""
    monkeypatch.setattr(runtime, "_own_process", False)  # A command sets it, and the environment.

    def run(command, *flags, status=0):
        if isinstance(command, str):
            command = importlib.import_module(f"after_tf.{command}").COMMAND
        capsys.readouterr()
        ended = 0
        with mock.patch.dict(os.environ):
            try:
                command.run(flags)
            except SystemExit as error:
                ended = error.code
        printed = capsys.readouterr()
        assert ended == status, printed.err
        return printed

    return run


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
def verifying_here():
    """A context in which exports are verified in this process, which spares starting TensorFlow."""
    import tensorflow as tf

    from after_tf.serving import session_probe, verification
    from after_tf.storage.disk import plain_name

    def respond(saved_model, requests, warmup=()):
        with tf.compat.v1.Session(graph=tf.Graph()) as session, plain_name(saved_model) as name:
            graph = tf.compat.v1.saved_model.load(session, ["serve"], name)
            return [session_probe.predict(session, graph.signature_def, each) for each in requests]

    return lambda: mock.patch.object(verification, "respond", respond)


@pytest.fixture(scope="session")
def reference():
    """Runs a script of tests/reference in the PyTorch environment and returns its output."""
    python = os.environ.get("AFTER_TF_REFERENCE_PYTHON")
    if not python:
        pytest.skip("AFTER_TF_REFERENCE_PYTHON is not set")

    def run(script, *arguments):
        command = [python, Path(__file__).parent / "reference" / script, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
