"""The demo: real ICD-10-CM and HPO, with synthetic patients and fictional trials."""

from pathlib import Path
from tempfile import TemporaryDirectory

from medkin.kg.storage import Storage
from medkin.kg.vocabularies import vocabularies
from medkin.loading import SourceInfo, load
from medkin.ontology.errors import ConflictError
from medkin.results import Rows

_RELEASES = {"HP": "hpo", "ICD10CM": "icd10cm"}


def load_demo(ws: Storage) -> Rows[SourceInfo]:
    """Fill a workspace with the demo. One that holds real patients or trials is refused."""
    import polars as pl

    from medkin.kg.demo import write_demo

    generation = ws.current()
    sources = generation.manifest.sources
    records = [*generation.scan("patients", sources), *generation.scan("trials", sources)]
    real = (~pl.col("synthetic").fill_null(False)).any()
    if any(rows.select(real).collect().item() for rows in records):
        raise ConflictError(
            f"{ws.path} holds real patients or trials, and the demo's would mix with them. "
            "Run `medkin --workspace medkin-demo demo`."
        )
    releases = [
        name for prefix, name in _RELEASES.items() if prefix not in vocabularies(generation)
    ]
    with TemporaryDirectory() as folder:
        return load(ws, releases, write_demo(Path(folder)), replace=True)
