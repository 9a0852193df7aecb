"""Starts TensorFlow without its start-up noise, and recognises its report of a full disk."""

import contextlib
import errno
import gc
import logging
import os
import sys
from collections.abc import Iterator

_own_process = False


def own_process() -> None:
    """Says that this process is a command of ours, so that its garbage collector may be tuned."""
    global _own_process
    _own_process = True


def import_tensorflow() -> None:
    """Call before the first import of TensorFlow. TF_CPP_MIN_LOG_LEVEL=0 keeps its messages."""
    if "tensorflow" in sys.modules or os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Its libraries write to the descriptor as they load, before they read the log level.
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with _lasting_objects(), open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            import tensorflow as tf
            import tensorflow_text  # noqa: F401
    finally:
        os.dup2(original, 2)
        os.close(original)
    tf.get_logger().setLevel(logging.ERROR)
    logging.getLogger("absl").setLevel(logging.ERROR)


@contextlib.contextmanager
def _lasting_objects() -> Iterator[None]:
    """Searching TensorFlow's modules for garbage, as they load and again at exit, takes seconds."""
    if not _own_process:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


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
