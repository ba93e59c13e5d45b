"""Who may ask: the tokens, the browser's cookie, and the checks of Host and Origin."""

import base64
import hmac
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from fastapi import HTTPException

from medkin.auditing import Caller

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
STRANGER = Caller("unknown", "none")
_ANYONE = Caller("anyone", "public")
_HOST = re.compile(rb"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?")
_NAME = re.compile(r"\w[\w.@ -]{0,63}")

Headers = Mapping[bytes, bytes]


@dataclass(frozen=True)
class Policy:
    token: str
    read_only_token: str | None = None
    public: bool = False  # reading needs no token while there are no patients
    hosts: Collection[str] = ()  # the server's names, beside loopback's
    origins: Collection[str] = ()  # other sites whose pages may call, with a token


class Doorkeeper:
    def __init__(self, policy: Policy, owner: str) -> None:
        self._public = policy.public
        self._hosts = {host.lower().encode() for host in (*LOOPBACK, *policy.hosts)}
        self._origins = {origin.lower().encode() for origin in policy.origins}
        self._tokens = {policy.token.encode(): Caller(owner, "token")}
        if policy.read_only_token:
            self._tokens[policy.read_only_token.encode()] = Caller("reader", "read-only")
        self._cookies = {_cookie_of(token): caller for token, caller in self._tokens.items()}

    def check_source(self, headers: Headers, opens_page: bool) -> None:
        """Refuse DNS rebinding, and what another site's page makes a browser send."""
        host = _HOST.fullmatch(headers.get(b"host", b"").lower())
        if not host or host[1] not in self._hosts:
            raise HTTPException(400, "Unknown Host. To use this name, serve with --allow-host.")
        if origin := headers.get(b"origin"):
            foreign = origin not in (b"http://" + host[0], b"https://" + host[0], *self._origins)
        else:
            site = headers.get(b"sec-fetch-site", b"none")
            foreign = site not in (b"none", b"same-origin") and not opens_page
        if foreign:
            raise HTTPException(403, "Another site's page may call only with --allow-origin.")

    def identify(self, headers: Headers) -> Caller:
        scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            caller = _holder(self._tokens, credentials.strip())
        elif scheme.lower() == b"basic":
            caller = self._by_password(credentials)
        else:
            caller = self._by_cookie(headers) or (_ANYONE if self._public else None)
        if not caller:
            raise _challenge(headers)
        return caller

    def sign_in(self, token: str, headers: Headers, secure: bool) -> tuple[Caller, str]:
        """The holder of a link's token, and the cookie that stands for it from then on."""
        if not (caller := _holder(self._tokens, token.encode())):
            raise _challenge(headers)
        # Lax, so that a link in an email opens the page. `check_source` refuses all else.
        cookie = b"%s=%s" % (_cookie_name(headers), _cookie_of(token.encode()))
        return caller, f"{cookie.decode()}; Path=/; HttpOnly; SameSite=Lax{'; Secure' * secure}"

    def _by_password(self, credentials: bytes) -> Caller | None:
        try:
            user, _, password = base64.b64decode(credentials).partition(b":")
        except ValueError:
            return None
        caller, name = _holder(self._tokens, password), user.decode(errors="replace")
        # The name goes into the audit trail, where no token may.
        if caller and _NAME.fullmatch(name) and not any(token in user for token in self._tokens):
            return Caller(name, caller.access)
        return caller

    def _by_cookie(self, headers: Headers) -> Caller | None:
        if b"cookie" not in headers or headers.get(b"origin") in self._origins:
            return None
        cookies = dict(each.strip().partition(b"=")[::2] for each in headers[b"cookie"].split(b";"))
        return _holder(self._cookies, cookies.get(_cookie_name(headers), b""))


def _holder(secrets: Mapping[bytes, Caller], offered: bytes) -> Caller | None:
    for secret, caller in secrets.items():
        if hmac.compare_digest(secret, offered):
            return caller
    return None


def _cookie_of(token: bytes) -> bytes:
    return hmac.digest(token, b"cookie", "sha256").hex().encode()


def _cookie_name(headers: Headers) -> bytes:
    # Browsers share cookies between ports, and two servers must not sign each other out.
    port = headers[b"host"].rpartition(b":")[2]
    return b"medkin-" + port if port.isdigit() else b"medkin"


def _challenge(headers: Headers) -> HTTPException:
    # A Basic challenge would make a page's own call open the browser's password box.
    from_page = b"sec-fetch-site" in headers and headers.get(b"sec-fetch-mode") != b"navigate"
    return HTTPException(
        401,
        "Open the link that the server printed, or send its token as a Bearer token or a Basic "
        "password.",
        {"WWW-Authenticate": f'{"Bearer" if from_page else "Basic"} realm="medkin"'},
    )
