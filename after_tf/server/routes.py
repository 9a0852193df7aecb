"""TF Serving's predict and status routes, and the page for trying a text."""

import asyncio
import contextlib
import re
import secrets
from collections.abc import AsyncIterator, Collection
from concurrent.futures import ThreadPoolExecutor

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from after_tf.errors import InputError
from after_tf.reports.page import render_page
from after_tf.server.protocol import read_request, write_response
from after_tf.server.servable import Loaded, Servable

_MODEL = re.compile(r"(?i)/v1/models/([^/]+?)(?:/versions/([0-9]{1,18}))?(:predict)?")
_ANSWERING_AT_ONCE = 4  # So that a large request holds up no small one, and memory is bounded.
_BODY_SECONDS, _DISCARDING_SECONDS = 60, 2


def application(servable: Servable, most_bytes: int, hosts: Collection[str] | None) -> Starlette:
    """`hosts` are the names that a request may address it by, or None for any."""
    workers = ThreadPoolExecutor(_ANSWERING_AT_ONCE)

    async def respond(request: Request) -> Response:
        body = await _read_body(request, most_bytes)
        # A web page can point its own name at 127.0.0.1, and could then read the answers.
        if hosts is not None and request.url.hostname not in hosts:
            raise HTTPException(403, "That is not this server's name. See --allow_host.")
        path, posted = request.scope["path"], request.method == "POST"
        if path == "/" and not posted:
            return _page(servable)
        match = _MODEL.fullmatch(path)
        if not match or posted != bool(match[3]):
            raise HTTPException(400, f"Malformed request: {request.method} {path}")
        name, version = match[1], None if match[2] is None else int(match[2])
        if not posted:
            return _status(servable, name, version)
        loaded = servable.current
        if name != servable.name or version not in (None, loaded.version):
            which = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise HTTPException(404, f"Servable not found for request: {which}")
        return await asyncio.wrap_future(workers.submit(_predict, loaded, body))

    return Starlette(
        routes=[Route("/{path:path}", respond, methods=["GET", "POST"])],
        exception_handlers=dict.fromkeys((HTTPException, InputError, Exception), _error),
    )


def _predict(loaded: Loaded, body: bytearray) -> Response:
    request = read_request(body, loaded.task)
    answer = write_response(loaded.predict(request.columns), by_row=request.by_row)
    return Response(answer, media_type="application/json")


def _status(servable: Servable, name: str, version: int | None) -> Response:
    known = servable.statuses() if name == servable.name else {}
    entries = [
        {
            "version": str(number),
            "state": status.state,
            "status": {
                "error_code": "UNKNOWN" if status.error else "OK",
                "error_message": status.error,
            },
        }
        for number, status in sorted(known.items(), reverse=True)
        if version in (None, number)
    ]
    if not entries:
        what = "any versions" if version is None else f"version {version}"
        raise HTTPException(404, f"Could not find {what} of model {name}")
    return JSONResponse({"model_version_status": entries})


def _page(servable: Servable) -> Response:
    task, nonce = servable.current.task, secrets.token_urlsafe()
    return HTMLResponse(render_page("serve.html", title=servable.name, task=task, nonce=nonce))


async def _read_body(request: Request, most_bytes: int) -> bytearray:
    body, chunks = bytearray(), request.stream()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in chunks:
                body += chunk
                if len(body) > most_bytes:
                    break
            else:
                return body
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The request's body did not arrive.") from None
    await _discard(chunks)
    raise HTTPException(
        413, f"A request may have at most {most_bytes:,} bytes. See --max_request_mb."
    )


async def _discard(chunks: AsyncIterator[bytes]) -> None:
    """A client that is still sending would see a broken connection, and not the refusal."""
    with contextlib.suppress(TimeoutError, ClientDisconnect):
        async with asyncio.timeout(_DISCARDING_SECONDS):
            async for _ in chunks:
                pass


async def _error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, InputError):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "The model failed. The server's log says why."}, 500)
