import os
from pathlib import Path

import pytest
from hypothesis import settings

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
