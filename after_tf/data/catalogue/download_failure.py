"""When a download counts as failed, and what the user is told."""

import contextlib
import textwrap
from collections.abc import Iterator

from after_tf.errors import InputError

CONNECT_SECONDS = 5
SILENCE_SECONDS = 15


@contextlib.contextmanager
def reported_as_input_error(what: str, local_copy: str, way_out: str = "") -> Iterator[None]:
    """Turns a failure to fetch `what` into advice to put `local_copy` in the data folder."""
    try:
        yield
    except Exception as error:  # The clients let their HTTP and archive libraries' errors through.
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        reason = textwrap.shorten(f"{type(cause).__name__}: {cause}", 200, placeholder=" ...")
        raise InputError(
            f"Could not download {what} ({reason}). Check the connection and try again, or pass "
            f"as --data_dir a folder that holds {local_copy}.{way_out}"
        ) from error
