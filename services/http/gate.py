"""What every request passes through, whatever its route: access, limits, headers and audit."""

import asyncio
import logging
import traceback
from collections.abc import Callable
from urllib.parse import parse_qsl

import orjson
from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import medkin
from medkin.auditing import Caller, Tally
from medkin.services.http.access import STRANGER, Doorkeeper, Headers, Policy
from medkin.services.http.refusals import refusal
from medkin.services.http.routing import MAX_BODY
from medkin.workers import Workers, serving
from medkin.workspace import Workspace

MAX_REQUESTS = 128
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    b"content-security-policy": CONTENT_SECURITY_POLICY.encode(),
    b"cache-control": b"no-store",
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
}
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

log = logging.getLogger("medkin")


class Gate:
    def __init__(
        self, app: ASGIApp, workspace: Workspace, policy: Policy, workers: Workers, tally: Tally
    ) -> None:
        self._app = app
        self._workspace = workspace
        self._doorkeeper = Doorkeeper(policy, workspace.caller.name)
        self._workers = workers
        self._tally = tally
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        scope["caller"], started = STRANGER, False

        async def send_guarded(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                own = dict(message["headers"])
                added = [header for header in _HEADERS.items() if header[0] not in own]
                message["headers"] = [*message["headers"], *added]
                self._audit(scope, message["status"])
            await send(message)

        self._requests += 1
        try:
            await self._admit(scope, receive, send_guarded)
        except Exception as error:
            if not isinstance(error, HTTPException | medkin.MedkinError):
                # Without the error's message, which could quote a query or a record.
                frames = "".join(traceback.format_tb(error.__traceback__))
                log.error("%s in %s\n%s", type(error).__name__, _route(scope), frames)
            if not started:
                await refusal(error, scope["path"])(scope, receive, send_guarded)
        finally:
            self._requests -= 1
            scope.pop("workspace", None)  # an idle connection keeps its last scope

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        opens_page = scope["path"] == "/" and scope["method"] == "GET"
        self._doorkeeper.check_source(headers, opens_page)
        if opens_page and (redirect := self._follow_link(scope, headers)):
            await redirect(scope, receive, send)
            return
        scope["caller"] = self._doorkeeper.identify(headers)
        scope["workspace"] = workspace = self._workspace.on_behalf_of(scope["caller"])
        if scope["method"] in ("PUT", "PATCH", "DELETE"):
            workspace.check_writable()
        if workspace.caller.access == "public":
            workspace.current()  # patients may have been loaded since the server started
        if self._requests > MAX_REQUESTS:
            raise HTTPException(429, "The server is busy. Try again shortly.", {"Retry-After": "1"})
        served = serving.set((self._workers, _departure(scope, receive)))
        try:
            is_json = b"json" in headers.get(b"content-type", b"").lower()
            await self._app(scope, _strict_json(receive) if is_json else receive, send)
        finally:
            serving.reset(served)

    def _follow_link(self, scope: Scope, headers: Headers) -> Response | None:
        """Trade the token in a link for a cookie, and take it out of the address bar."""
        token = dict(parse_qsl(scope["query_string"].decode("latin-1"))).get("token")
        if token is None:
            return None
        secure = scope["scheme"] == "https"
        scope["caller"], cookie = self._doorkeeper.sign_in(token, headers, secure)
        return RedirectResponse("/", 303, {"Set-Cookie": cookie})

    def _audit(self, scope: Scope, status: int) -> None:
        caller: Caller = scope["caller"]
        route = scope.get("route")
        tags = getattr(route, "tags", None) or ["server"]
        if status >= 400:
            action = "refused" if status in (401, 403) or caller is STRANGER else "failed"
        else:
            action = "changed" if getattr(scope.get("workspace"), "wrote", False) else "read"
        self._tally.add(caller, action, tags[-1], _route(scope))


def _route(scope: Scope) -> str:
    """The route's template, since the path itself can name a patient."""
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    return f"{method} {getattr(scope.get('route'), 'path', '*')}"


def _departure(scope: Scope, receive: Receive) -> Callable[[], bool]:
    """A check, for any thread, of whether the client had left when last asked."""
    loop, left = asyncio.get_running_loop(), False

    async def look() -> None:
        nonlocal left
        left = left or await Request(scope, receive).is_disconnected()

    def has_left() -> bool:
        asyncio.run_coroutine_threadsafe(look(), loop)
        return left

    return has_left


def _strict_json(receive: Receive) -> Receive:
    """Python's own JSON parser lets NaN and half characters through, which nothing can store."""
    body = bytearray()

    async def checked() -> Message:
        message = await receive()
        if message["type"] == "http.request" and len(body) <= MAX_BODY:
            body.extend(message["body"])
            if 0 < len(body) <= MAX_BODY and not message.get("more_body"):
                try:
                    orjson.loads(body)
                except ValueError as error:
                    raise HTTPException(400, f"The body is not valid JSON: {error}") from None
                body.clear()
        return message

    return checked
