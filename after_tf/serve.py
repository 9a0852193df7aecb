"""Answers over HTTP as TF Serving does, and prints the address, which has a page to try a text.

A serving folder's new versions are served as they appear. The model's name is the folder's.
"""

import contextlib
import dataclasses
import importlib.util
import sys
from collections.abc import Sequence
from urllib.parse import quote

from after_tf.cli.command import Command, Given, tell
from after_tf.cli.shared_flags import TrainedModel
from after_tf.config.option import POSITIVE, Options, between, option, options_of
from after_tf.errors import InputError
from after_tf.storage import disk


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(Options):
    """Listening."""

    port: int = option(8501, "With 0, any free one.", check=between(0, 65535))
    host: str = option(
        "127.0.0.1",
        "The address to listen on. There is no authentication, so mind who can reach it.",
    )
    allow_host: Sequence[str] = option(
        (),
        "Names that requests may address the server by, such as a proxy's, beside its address "
        "and localhost. Without it, a --host that other machines can reach takes any name.",
    )
    max_request_mb: float = option(8.0, "A larger request is refused.", check=POSITIVE)


def main(given: Given) -> None:
    path, flags = disk.local_path(given["run_dir"]), Flags.pick(given)
    if not flags.host:  # To a socket, that means every address.
        raise InputError("--host is empty.")
    for package in ("starlette", "uvicorn"):
        if importlib.util.find_spec(package) is None:
            raise InputError(f"serve needs the package {package}: pip install 'after_tf[serve]'.")
    from after_tf.server.listening import address, is_local, listen, make_server
    from after_tf.server.servable import Servable

    with listen(flags.host, flags.port) as listener:
        servable, url = Servable(path, tell), address(listener)
        server = make_server(servable, listener, int(flags.max_request_mb * 1e6), flags.allow_host)
        print(url, flush=True)
        tell(
            f"Serving version {servable.current.version} at "
            f"{url}/v1/models/{quote(servable.name)}:predict",
            f"Try a text at {url}/ in a browser. Ctrl-C stops the server.",
        )
        if not is_local(listener):
            tell("Anyone who can reach this machine can use the model.")
        with servable.following(), contextlib.suppress(KeyboardInterrupt):
            server.run([listener])


EXAMPLE = "after-tf serve --run_dir=models/tickets"
COMMAND = Command(__doc__, EXAMPLE, options_of(TrainedModel, Flags), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
