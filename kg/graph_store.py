"""A client of the SPARQL 1.1 Graph Store HTTP Protocol."""

import ipaddress
import os
import re
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager

import httpx

from medkin.ontology.errors import InputError, RemoteError

USER, PASSWORD, TOKEN = "MEDKIN_STORE_USER", "MEDKIN_STORE_PASSWORD", "MEDKIN_STORE_TOKEN"
DEFAULT = "default"  # in place of an IRI: the store's default graph
TIMEOUT = httpx.Timeout(600, connect=15)  # seconds; emptying a large graph is slow

_N_TRIPLES = "application/n-triples"
_SIGN_IN = f"Set ${USER} and ${PASSWORD}, or ${TOKEN}, for an account that may write."
_ADDRESS = "Give its Graph Store address, such as Virtuoso's /sparql-graph-crud-auth."
_REMEDIES = {
    **dict.fromkeys((401, 403), _SIGN_IN),
    **dict.fromkeys((404, 405, 406, 415, 501), _ADDRESS),
    413: "Choose a smaller --chunk-kb.",
}


class GraphStore:
    """No message quotes a credential, or the store's answer, which may quote the triples."""

    def __init__(self, url: str, *, allow_http: bool = False) -> None:
        try:
            self._url = httpx.URL(url.strip())
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError(f"The store needs an http or https URL. {_ADDRESS}")
        if self._url.userinfo:
            raise InputError(f"The URL holds a user name or password. {_SIGN_IN}")
        if {"graph", DEFAULT} & set(self._url.params):
            raise InputError("The URL names a graph. Name it with --graph instead.")
        self.address = str(self._url.copy_with(query=None, fragment=None))
        here = on_this_machine(self._url.host)
        self._exposed = self._url.scheme == "http" and not (here or allow_http)
        headers = {"User-Agent": "medkin", "Accept": f"{_N_TRIPLES}, */*;q=0.1"}
        if token := os.environ.get(TOKEN, "").strip():
            self.check_private("the token")
            if not re.fullmatch(r"[!-~]+", token):
                raise InputError(f"${TOKEN} holds a space or another character that no token has.")
            headers["Authorization"] = f"Bearer {token}"
        self._client = httpx.Client(
            headers=headers,
            timeout=TIMEOUT,
            verify=ssl.create_default_context(),
            trust_env=not here,  # a proxy would take it off the machine
        )

    def close(self) -> None:
        self._client.close()

    def check_private(self, what: str) -> None:
        if self._exposed:
            raise InputError(
                f"Plain http would show {what} to the network. Use https, or add --allow-http."
            )

    def holds(self, graph: str) -> bool:
        """Whether the graph has a triple. Virtuoso has no HEAD, so this reads a GET's beginning."""
        with self._ask("GET", graph, missing_ok=True) as answer:
            if answer.status_code == 404:
                return False
            if "html" in answer.headers.get("Content-Type", ""):
                raise RemoteError(f"{self.address} answered with a web page. {_ADDRESS}")
            return any(line.strip()[:1] not in ("", "#") for line in answer.iter_lines())

    def send(self, graph: str, triples: bytes, *, replace: bool) -> None:
        # Virtuoso guesses the syntax, and one such tag in a literal would make it HTML.
        triples = re.sub(rb"<(?=x?html[ >])", rb"\\u003C", triples)
        with self._ask("PUT" if replace else "POST", graph, triples) as answer:
            answer.read()

    def delete(self, graph: str) -> None:
        with self._ask("DELETE", graph, missing_ok=True) as answer:
            answer.read()

    @contextmanager
    def _ask(
        self, method: str, graph: str, body: bytes | None = None, *, missing_ok: bool = False
    ) -> Iterator[httpx.Response]:
        which = DEFAULT if graph == DEFAULT else str(httpx.QueryParams(graph=graph))
        url = self._url.copy_with(query=b"&".join(filter(None, [self._url.query, which.encode()])))
        headers = {"Content-Type": _N_TRIPLES} if body else {}
        request = self._client.build_request(method, url, content=body, headers=headers)
        try:
            answer = self._client.send(request, stream=True)
            if answer.status_code == 401 and not self._client.auth and os.environ.get(USER):
                answer.close()
                self._sign_in(answer.headers.get("WWW-Authenticate", ""))
                answer = self._client.send(request, stream=True)
            with closing(answer):
                if not (answer.is_success or (missing_ok and answer.status_code == 404)):
                    raise RemoteError(self._refusal(answer))
                yield answer
        except httpx.HTTPError as error:
            cause = error if isinstance(error, httpx.NetworkError) else type(error).__name__
            raise RemoteError(f"{self.address} did not answer ({cause}).") from None

    def _sign_in(self, challenge: str) -> None:
        account = os.environ[USER], os.environ.get(PASSWORD, "")
        if re.search(r"(?i)(^|,)\s*digest\s", challenge):
            self._client.auth = httpx.DigestAuth(*account)
        else:
            self.check_private("the password")
            self._client.auth = httpx.BasicAuth(*account)

    def _refusal(self, answer: httpx.Response) -> str:
        code = answer.status_code
        remedy = _REMEDIES.get(code, "Its log should have the cause.")
        if answer.next_request:
            # Following it would hand triples and credentials to an address that nobody chose.
            to = answer.next_request.url.copy_with(query=None, fragment=None, userinfo=b"")
            remedy = f"Redirects are not followed. If {to} is the store, publish to that."
        return f"{self.address} answered {code} {httpx.codes.get_reason_phrase(code)}. {remedy}"


def on_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
