"""From Ampere on, TensorFlow rounds a GPU's float32 matrix products to TF32's ten bits.

That moves an answer by more than an export may differ from its model.
"""

import contextlib
import threading
from collections.abc import Iterator

import tensorflow as tf

_lock = threading.Lock()
_found: list[bool] = []


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """The switch is the whole process's, so the last thread to leave puts it back."""
    switch = tf.config.experimental.enable_tensor_float_32_execution
    with _lock:
        _found.append(tf.config.experimental.tensor_float_32_execution_enabled())
        switch(False)
    try:
        yield
    finally:
        with _lock:
            switch(_found.pop())
