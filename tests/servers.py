"""A real `medkin serve` process on a free loopback port."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

TOKEN, READ_ONLY_TOKEN = "full-token-for-tests", "read-only-token-for-tests"
MEDKIN = [sys.executable, "-c", "from medkin.services.cli import main; main()"]


@dataclass
class Server:
    url: str  # with no slash at the end
    process: subprocess.Popen
    log: Path
    client: httpx.Client  # these three send the token, the read-only token and neither
    reader: httpx.Client
    stranger: httpx.Client
    token: str = TOKEN


@contextmanager
def serving(workspace, *options, **environment):
    tokens = {"MEDKIN_TOKEN": TOKEN, "MEDKIN_READ_ONLY_TOKEN": READ_ONLY_TOKEN}
    command = [*MEDKIN, "--workspace", workspace.path, "serve", "--port", 0, *options]
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        process = subprocess.Popen(
            [*map(str, command)],
            env=os.environ | tokens | environment,
            stdout=output,
            stderr=output,
        )
        try:
            while not (link := re.search(r"(http://[\d.:]+)/.*\n", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            with (
                client_for(link[1], TOKEN) as client,
                client_for(link[1], READ_ONLY_TOKEN) as reader,
                client_for(link[1], None) as stranger,
            ):
                yield Server(link[1], process, log, client, reader, stranger)
        finally:
            process.terminate()
            process.wait()


def client_for(url, token):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # There is no TLS on loopback, and loading the certificates would take most of the time.
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)
