"""The socket, and uvicorn on it."""

import ipaddress
import socket
from collections.abc import Collection

import uvicorn

from after_tf.errors import InputError
from after_tf.server.routes import application
from after_tf.server.servable import Servable

_CONNECTIONS = 256
_CLOSING_SECONDS = 30


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or "
            "--host."
        ) from error
    # asyncio leaves this off on a socket that it did not make, and answers then wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_local(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def make_server(
    servable: Servable, listener: socket.socket, most_bytes: int, allowed: Collection[str] = ()
) -> uvicorn.Server:
    """Its `run([listener])` serves until SIGINT or SIGTERM, and finishes what it has begun."""
    hosts = {"localhost", listener.getsockname()[0], *map(str.lower, allowed)}
    config = uvicorn.Config(
        application(servable, most_bytes, hosts if allowed or is_local(listener) else None),
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        limit_concurrency=_CONNECTIONS,
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    return uvicorn.Server(config)
