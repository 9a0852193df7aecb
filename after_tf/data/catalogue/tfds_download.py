"""Has TFDS download a data set in a process of its own, where its globals are ours to change.

TFDS 4.9 has no setting for these: its requests have no timeout, it retries a refused connection
for three minutes, and it prints to standard output.
"""

import contextlib
import functools
import io
import os
import signal
import subprocess
import sys

from after_tf.data.catalogue.download_failure import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    reported_as_input_error,
)
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow, own_process


def download(name: str, data_dir: str, local_copy: str) -> None:
    command = [sys.executable, "-P", "-m", __name__, name, data_dir, local_copy]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise InputError(done.stdout.strip() or f"Downloading {name} was cut short. Try again.")


def download_here(name: str, data_dir: str, local_copy: str) -> None:
    import_tensorflow()
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core.download import downloader

    timeout = CONNECT_SECONDS, SILENCE_SECONDS
    downloader._open_url = functools.partial(downloader._open_url, timeout=timeout)
    downloader.MAX_RETRIES = 0
    tfds.display_progress_bar(sys.stderr.isatty())
    with (
        reported_as_input_error(f"{name} through TensorFlow Datasets", local_copy),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        tfds.builder(name, data_dir=data_dir).download_and_prepare()


if __name__ == "__main__":
    own_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The parent gets Ctrl-C too, and says so.
    try:
        download_here(*sys.argv[1:])
    except InputError as error:
        print(error)
        sys.exit(error.exit_status)
