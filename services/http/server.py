"""The application, and the process that serves it."""

import os
import secrets
import socket
import sys
import warnings

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

import medkin
from medkin.querying import NotAcceptableError
from medkin.services.http import browsing, concepts, sparql, uploads, workbench
from medkin.services.http.access import RequireToken
from medkin.workspace import Workspace

ROUTERS = (workbench.router, uploads.router, browsing.router, concepts.router, sparql.router)
_STATUS = {medkin.NotFoundError: 404, NotAcceptableError: 406, medkin.ConflictError: 409}


def create_app(workspace: Workspace, token: str) -> FastAPI:
    # FastAPI's own docs pages load their scripts from the internet.
    app = FastAPI(title="medkin", version=medkin.__version__, docs_url=None, redoc_url=None)
    app.state.workspace = workspace
    app.add_middleware(RequireToken, token=token)
    app.add_exception_handler(medkin.MedkinError, _refuse)
    for router in ROUTERS:
        app.include_router(router)
    return app


def run(workspace: Workspace, port: int) -> None:
    token = os.environ.get("MEDKIN_TOKEN") or secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise medkin.InputError(
            f"Port {port}: {os.strerror(error.errno or 0)}. Choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    link += "" if os.environ.get("MEDKIN_TOKEN") else f"?token={token}"
    print(f"Serving {workspace.path} at {link}", file=sys.stderr, flush=True)
    # Warnings and access logs could hold queries or patients' ids; clients get the warnings.
    warnings.simplefilter("ignore", medkin.MedkinWarning)
    config = uvicorn.Config(create_app(workspace, token), access_log=False, log_level="warning")
    uvicorn.Server(config).run([listener])


def _refuse(_: Request, error: Exception) -> JSONResponse:
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 400)
    suggestions = getattr(error, "suggestions", [])
    return JSONResponse({"detail": str(error), "suggestions": suggestions}, status)
