"""Reads TFRecord files without starting TensorFlow's runtime.

`tf.data` would start it, which takes the GPUs' memory and fixes the devices for good.
"""

import inspect
import os
from collections.abc import Iterator


def read_records(path: os.PathLike[str]) -> Iterator[bytes]:
    import tensorflow as tf

    # This reader is wrapped in a warning to use `tf.data`.
    return inspect.unwrap(tf.compat.v1.io.tf_record_iterator)(os.fspath(path))
