"""Who may ask: every request carries the token."""

import base64
import secrets

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class RequireToken:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app = app
        self.token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not secrets.compare_digest(
            _offered(Request(scope)), self.token
        ):
            detail = "Send the server's token as a Bearer token or a Basic password."
            challenge = {"WWW-Authenticate": 'Basic realm="medkin"'}
            await JSONResponse({"detail": detail}, 401, challenge)(scope, receive, send)
        else:
            await self.app(scope, receive, send)


def _offered(request: Request) -> bytes:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode("latin-1")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return request.query_params.get("token", "").encode() if request.url.path == "/" else b""
