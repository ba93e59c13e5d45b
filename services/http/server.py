"""The application, and the process that serves it."""

import asyncio
import gc
import ipaddress
import logging
import os
import socket
import sys
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import uvicorn
from anyio import to_thread
from fastapi import FastAPI, Request, Response
from starlette.middleware.cors import CORSMiddleware

import medkin
from medkin.auditing import Tally
from medkin.services.fhir import routes as fhir
from medkin.services.http import (
    browsing,
    concepts,
    curation,
    learning,
    patients,
    reasoning,
    safekeeping,
    sparql,
    trials,
    uploads,
    workbench,
)
from medkin.services.http.access import Policy
from medkin.services.http.gate import MAX_REQUESTS, Gate
from medkin.services.http.refusals import EXPECTED, Refusal, refusal
from medkin.services.http.routing import MAX_BODY
from medkin.workers import Limits, Workers
from medkin.workspace import Workspace

ROUTERS = (
    workbench.router,
    uploads.router,
    browsing.router,
    concepts.router,
    patients.router,
    learning.router,
    trials.router,
    reasoning.router,
    curation.router,
    fhir.router,
    sparql.router,
    safekeeping.router,
)
MAX_HEAD = 256 * 2**10  # the URL and the headers together
_AUDIT_SECONDS = 60


def create_app(workspace: Workspace, policy: Policy, limits: Limits) -> FastAPI:
    workers, tally = Workers(limits), Tally(workspace.path)

    async def keep_trail() -> None:
        while True:
            await asyncio.sleep(_AUDIT_SECONDS)
            tally.flush()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # A thread for every request, so that none waits behind queries that wait for workers.
        to_thread.current_default_thread_limiter().total_tokens = MAX_REQUESTS
        workers.prepare()
        flushing = asyncio.create_task(keep_trail())
        yield
        flushing.cancel()
        tally.flush()
        workers.close()

    async def refuse(request: Request, error: Exception) -> Response:
        return refusal(error, request.scope["path"])

    app = FastAPI(
        title="medkin",
        version=medkin.__version__,
        lifespan=lifespan,
        max_body_size=MAX_BODY,
        exception_handlers=dict.fromkeys(EXPECTED, refuse),
        responses={"4XX": {"model": Refusal, "description": "Refused, with the cause."}},
        redirect_slashes=False,
        docs_url=None,  # FastAPI's own pages load their scripts from the internet
        redoc_url=None,
        # URLs and errors can name patients, so no setting may send them to a collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in ROUTERS:
        app.include_router(router)
    # In place of the outermost layer, which would answer a failure without the gate's headers.
    routes = vars(app.build_middleware_stack())["app"]
    app.middleware_stack = Gate(routes, workspace, policy, workers, tally)
    if policy.origins:
        app.middleware_stack = CORSMiddleware(
            app.middleware_stack,
            allow_origins=list(policy.origins),
            allow_methods=["*"],
            allow_headers=["Authorization", "Content-Type"],
            expose_headers=["Medkin-Warnings"],
        )
    return app


def run(workspace: Workspace, policy: Policy, limits: Limits, host: str, port: int) -> None:
    """Serve until interrupted."""
    app = create_app(workspace, policy, limits)
    # Each new generation costs a collection, which need not look at the modules. This comes
    # before any generation is opened, as a frozen one would be pinned for good.
    gc.freeze()
    if workspace.current().holds_patients and policy.public:
        raise medkin.ForbiddenError("--public is for a workspace with no patients.")
    listener = _listen(host, port)
    workspace.create()
    _announce(workspace, policy, listener)
    # Progress, warnings and access logs could hold queries or patients' ids.
    warnings.simplefilter("ignore", medkin.MedkinWarning)
    for handler in logging.getLogger("medkin").handlers:
        handler.setLevel(logging.WARNING)
    config = uvicorn.Config(
        app,
        http="h11",  # httptools would read headers of any length
        h11_max_incomplete_event_size=MAX_HEAD,
        ws="none",
        access_log=False,
        log_level="error",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown address"
        raise medkin.InputError(
            f"{host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(workspace: Workspace, policy: Policy, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    name = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
    link = f"http://{name}:{port}/"
    # A token that the operator chose outlives this process, and standard error is often a log.
    made = not os.environ.get("MEDKIN_TOKEN")
    lines = [f"Serving {workspace.path} at {link}" + f"?token={policy.token}" * made]
    if made and not os.environ.get("MEDKIN_READ_ONLY_TOKEN") and sys.stderr.isatty():
        lines.append(f"Read-only: {link}?token={policy.read_only_token}")
    if not address.is_loopback:
        lines.append("Other machines can connect, unencrypted. Put a TLS proxy in front.")
    print(*lines, sep="\n", file=sys.stderr, flush=True)
