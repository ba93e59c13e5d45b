"""Outside stores on loopback: Debian's Virtuoso, and a small one that fails when told to."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pyoxigraph as ox
import pytest

_SETTINGS = """[Database]
DatabaseFile = store.db
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
NumberOfBuffers = 5000
[HTTPServer]
ServerPort = 127.0.0.1:{web}
ServerThreads = 4
"""


def free_ports(count):
    held = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in held]
    for each in held:
        each.close()
    return ports


@contextmanager
def virtuoso(folder, user, password):
    """A new database with an account that may write. Gives its base URL."""
    if not shutil.which("virtuoso-t"):
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        absent("no Virtuoso: apt-get install virtuoso-opensource-7-bin")
    sql, web = free_ports(2)
    (folder / "virtuoso.ini").write_text(_SETTINGS.format(sql=sql, web=web))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["virtuoso-t", "+foreground"], cwd=folder, **pipes) as process:
        try:
            assert any("Server online" in line for line in process.stdout), "Virtuoso stopped"
            account = (
                f"USER_CREATE('{user}', '{password}'); USER_GRANT_ROLE('{user}', 'SPARQL_UPDATE');"
            )
            command = ["isql-vt", f"127.0.0.1:{sql}", "dba", "dba", f"exec={account}"]
            subprocess.run(command, check=True, capture_output=True)
            yield f"http://127.0.0.1:{web}"
        finally:
            process.kill()


@contextmanager
def small_store():
    """The protocol over Oxigraph. `before(request)` may answer with a status and headers, and
    the answer to request number `lose` is lost after it has taken effect."""
    state = SimpleNamespace(store=ox.Store(), requests=[], lose=None, before=lambda _: None)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.requests.append(self)
            status, headers = state.before(self) or (self.apply(), {})
            if len(state.requests) != state.lose:
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                if (self.command, status) == ("GET", 200):
                    state.store.dump(self.wfile, ox.RdfFormat.N_TRIPLES, from_graph=self.graph())

        def graph(self):
            asked = parse_qs(urlsplit(self.path).query, keep_blank_values=True)
            return ox.DefaultGraph() if "default" in asked else ox.NamedNode(asked["graph"][0])

        def apply(self):
            graph, store = self.graph(), state.store
            if self.command in ("GET", "DELETE") and not store.contains_named_graph(graph):
                return 404
            if self.command in ("PUT", "DELETE"):
                store.remove_graph(graph)
            if self.command in ("PUT", "POST"):
                syntax = ox.RdfFormat.from_media_type(self.headers["Content-Type"])
                store.load(self.body, syntax, to_graph=graph)
            return 200

        do_GET = do_PUT = do_POST = do_DELETE = answer

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/data"
        try:
            yield state
        finally:
            server.shutdown()
