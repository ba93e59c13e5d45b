import logging
import os
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from servers import serving

import medkin

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real ontologies, patients and trials."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("MEDKIN_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("no test data: set MEDKIN_TEST_DATA")
    return folder


@pytest.fixture
def ws(tmp_path):
    """An empty workspace."""
    return medkin.open(tmp_path / "workspace")


@pytest.fixture(scope="session")
def demo_ws(tmp_path_factory):
    """The demo workspace, for tests that only read it."""
    workspace = medkin.open(tmp_path_factory.mktemp("demo") / "workspace")
    workspace.load_demo()
    return workspace


@pytest.fixture
def server():
    """`server(workspace, *options)` starts `medkin serve`, which stops when the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments, **more: stack.enter_context(serving(*arguments, **more))


@pytest.fixture(scope="session")
def demo_server(demo_ws):
    """A server on the demo workspace, for tests that only read it."""
    with serving(demo_ws) as running:
        yield running


@pytest.fixture
def cli(capsys, monkeypatch):
    """`cli(workspace, *arguments)` runs the command line and gives its code, out and err."""
    from medkin.services.cli import main

    # The command line logs to this test's stream, which closes with the test.
    monkeypatch.setattr(logging.getLogger("medkin"), "handlers", [])

    def run(workspace, *arguments):
        with pytest.raises(SystemExit) as stop:
            main(["--workspace", str(workspace.path), *map(str, arguments)])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
