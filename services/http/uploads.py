"""Loading files that arrive as bytes. No request names a path or a URL to read."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from medkin import InputError, MedkinError
from medkin.loading import SourceInfo
from medkin.services.http.routing import Writer, Ws, reply

router = APIRouter(prefix="/api", tags=["workspace"], dependencies=[Writer])

MAX_UPLOAD = 4 * 2**30
_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}
_steps: dict[int, str] = {}  # the latest step of the load on each thread


@router.post(
    "/uploads",
    response_model=list[SourceInfo],
    openapi_extra={"requestBody": _BYTES},
    max_body_size=MAX_UPLOAD,
)
async def upload(
    ws: Ws,
    request: Request,
    file: Annotated[list[str], Query(description="Each file's name.")],
    size: Annotated[list[int] | None, Query(description="Each one's size, if several.")] = None,
    kind: str | None = None,
    name: str | None = None,
    replace: bool = False,
    system: str | None = None,
) -> Response:
    """Load the files whose bytes, one file after another, are the body. Gives the load report."""
    if len(set(file)) < len(file):
        raise InputError("Two files have one name. Send them in an archive, or one at a time.")
    # A file with no name, so that a server that is killed leaves nothing of it behind.
    with TemporaryFile(dir=ws.path if ws.path.is_dir() else None) as body:
        try:
            async for chunk in request.stream():
                body.write(chunk)
            body.flush()
        except OSError as error:
            raise MedkinError(f"The upload could not be stored: {error.strerror}.") from None
        sizes = size or [body.tell()]
        if len(sizes) != len(file) or min(sizes) < 0 or sum(sizes) != body.tell():
            raise InputError(
                f"Give each file a size. The sizes must add up to the {body.tell():,} bytes sent."
            )
        files = {each: _stretch(body, sum(sizes[:n]), sizes[n]) for n, each in enumerate(file)}

        def load() -> Response:
            with _reporting():
                return reply(ws.upload(files, kind=kind, name=name, replace=replace, system=system))

        return await run_in_threadpool(load)


@router.get("/uploads")
async def progress() -> list[str]:
    """The step that each load in progress has reached."""
    return list(_steps.values())


@router.post("/demo", response_model=list[SourceInfo])
def demo(ws: Ws) -> Response:
    """Load the demo. A workspace that holds real patients or trials refuses it."""
    with _reporting():
        return reply(ws.load_demo())


def _stretch(stream: IO[bytes], start: int, size: int) -> Iterator[bytes]:
    stream.seek(start)
    while size and (chunk := stream.read(min(size, 1 << 20))):
        size -= len(chunk)
        yield chunk


class _Steps(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.thread in _steps:
            _steps[record.thread] = record.getMessage()


@contextmanager
def _reporting() -> Iterator[None]:
    log, handler = logging.getLogger("medkin"), _Steps()
    _steps[threading.get_ident()] = "Starting"
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        del _steps[threading.get_ident()]
