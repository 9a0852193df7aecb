"""Starts TensorFlow without its start-up noise."""

import logging
import os
import sys


def import_tensorflow() -> None:
    """Call before the first import of TensorFlow. TF_CPP_MIN_LOG_LEVEL=0 keeps its messages."""
    if "tensorflow" in sys.modules or os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Its libraries write to the descriptor as they load, before they read the log level.
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            import tensorflow as tf
            import tensorflow_text  # noqa: F401
    finally:
        os.dup2(original, 2)
        os.close(original)
    tf.get_logger().setLevel(logging.ERROR)
    logging.getLogger("absl").setLevel(logging.ERROR)
