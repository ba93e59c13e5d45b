"""Stored matches. They go as soon as anything that they were computed from changes."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from medkin.kg import rdf
from medkin.kg.generation import Draft, Generation

log = logging.getLogger("medkin")


def basis(generation: Generation, cohort: str) -> list[str]:
    """The parts that a cohort's matches follow from. The trials' follows the vocabularies."""
    names = (
        f"cohort/{cohort}",
        "trials",
        *(n for n in generation.manifest.parts if n.startswith("links")),
    )
    return [part.key for name in names if (part := generation.manifest.parts.get(name))]


def keep_matches(draft: Draft, cohort: str, matches: pl.DataFrame, run: dict[str, Any]) -> None:
    """Replace a cohort's matches by one method. `run` has the method, its time and its `basis`."""

    def write(folder: Path) -> None:
        matches.write_parquet(folder / "matches.parquet")
        (folder / "run.json").write_bytes(orjson.dumps(run | {"cohort": cohort}))

    draft.manifest.kept[f"matches/{run['method']}/{cohort}"] = draft.keep(write)


def derive_matches(draft: Draft) -> None:
    for name in [name for name in draft.manifest.kept if name.startswith("matches/")]:
        run = orjson.loads((draft.kept(name) / "run.json").read_bytes())
        if run["basis"] == basis(draft, run["cohort"]):
            build = partial(_quads, draft.kept(name), run)
            draft.derive(name, draft.manifest.kept[name], build, private=True)
        else:
            log.info("Dropping the stored matches of %s: their data changed", run["cohort"])
            del draft.manifest.kept[name]


def _quads(kept: Path, run: dict[str, Any], _: Path) -> Iterator[pl.LazyFrame]:
    matches = pl.read_parquet(kept / "matches.parquet", glob=False)
    patients, trials = matches["patient"], matches["trial"]
    method, cohort = run["method"], run["cohort"]
    activity = pl.lit(f"<{rdf.node_iri('matching', method, cohort)}>")
    escaped = rdf.node_iris("trial", ids=trials).str.strip_prefix(rdf.node_iri("trial", ""))
    yield from rdf.describe(
        matches.with_columns(
            iri=rdf.node_iris("match", method, cohort, ids=patients) + "/" + escaped,
            patient=rdf.node_iris("patient", cohort, ids=patients),
            trial=rdf.node_iris("trial", ids=trials),
        ),
        rdf.iri("iri"),
        {
            "rdf:type": rdf.name("mk:Match"),
            "mk:patient": rdf.iri("patient"),
            "mk:trial": rdf.iri("trial"),
            "mk:score": rdf.typed(pl.col("score").fill_nan(None), "double"),
            "mk:status": rdf.text("status"),
            "mk:method": rdf.text(pl.lit(method)),
            "prov:wasGeneratedBy": activity,
        },
    )
    about = pl.DataFrame({"at": [run["at"]], "settings": [orjson.dumps(run["settings"]).decode()]})
    yield from rdf.describe(
        about,
        activity,
        {
            "rdf:type": rdf.name("prov:Activity"),
            "prov:endedAtTime": rdf.typed("at", "dateTime"),
            "prov:used": pl.lit(f"<{rdf.node_iri('cohort', cohort)}>"),
            "mk:method": rdf.text(pl.lit(method)),
            "mk:settings": rdf.text("settings"),
        },
    )
