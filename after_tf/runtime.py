"""Starts TensorFlow and ONNX Runtime, and recognises the report of a full disk."""

import contextlib
import errno
import functools
import gc
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

ACCELERATOR_VARIABLE = "AFTER_TF_ACCELERATOR"
"""Names the accelerator that a process was given, so that it does not train without it."""

_own_process = False


def own_process() -> None:
    """Says that we started this process, so that its environment and logging are ours to set."""
    global _own_process
    _own_process = True
    os.environ.update(startup_variables())  # The processes that it starts inherit them.
    # Otherwise TensorFlow's first op takes nearly all of a GPU, and leaves those processes none.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def import_tensorflow() -> None:
    """Call before importing TensorFlow or Keras, so that Keras has TensorFlow as its backend."""
    if "keras" not in sys.modules:
        # Only our own commands are quiet, and TF_CPP_MIN_LOG_LEVEL=0 keeps the messages there too.
        quiet = _own_process and os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "0"
        with (
            _environment(startup_variables()),
            _quick_and_quiet() if quiet else contextlib.nullcontext(),
        ):
            import tensorflow_text  # noqa: F401, I001  (Imports TensorFlow, and adds the text ops.)
            import keras  # noqa: F401
    if (backend := sys.modules["keras"].backend.backend()) != "tensorflow":
        raise RuntimeError(
            f"after_tf needs Keras's TensorFlow backend, and this process has imported Keras with "
            f"{backend}. Set KERAS_BACKEND=tensorflow before importing it, or use another process."
        )


def import_onnxruntime() -> Any:
    """Without its telemetry, which would report to Microsoft. It reads this as it loads."""
    with _environment({"ORT_DISABLE_TELEMETRY": "1"}):
        import onnxruntime
    return onnxruntime


@functools.cache
def processor_flags() -> frozenset[str]:
    info = Path("/proc/cpuinfo")
    return frozenset(info.read_text().split() if info.exists() else ())


def machine_has_gpu() -> bool:
    """Without starting TensorFlow, which may not be able to use it."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return any(Path("/dev").glob("nvidia[0-9]*")) and not hidden


def startup_variables() -> dict[str, str]:
    """Of the environment. Keras and TensorFlow read them once, as they are imported."""
    variables = {"KERAS_BACKEND": "tensorflow"}
    # TensorFlow leaves oneDNN off before AVX-512, where it doubles the rate of matrix products.
    if "avx2" in processor_flags() and "TF_ENABLE_ONEDNN_OPTS" not in os.environ:
        variables["TF_ENABLE_ONEDNN_OPTS"] = "1"
    return variables


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _quick_and_quiet() -> Iterator[None]:
    # Searching TensorFlow's modules for garbage, as they load and again at exit, takes seconds.
    gc.disable()
    # Its libraries write to the descriptor as they load, before they read the log level.
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        gc.freeze()
        gc.set_threshold(50_000)  # Tracing, too, makes many objects and little garbage.
        gc.enable()
    sys.modules["tensorflow"].get_logger().setLevel(logging.ERROR)
    logging.getLogger("absl").setLevel(logging.ERROR)


@contextlib.contextmanager
def file_errors() -> Iterator[None]:
    """Makes an OSError of a full disk, which TensorFlow and HDF5 each report in their own way."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and os.strerror(errno.ENOSPC) not in str(cause):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            raise
        raise OSError(
            "The disk is full. Free some space and run again; nothing finished has been lost."
        ) from error
