"""The trials of a generation, with their corrected criteria and the concepts that those name."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from medkin.kg.generation import Draft, Generation, per_generation
from medkin.kg.vocabularies import home_of, number_in, vocabularies
from medkin.ontology.errors import NotFoundError
from medkin.ontology.tables import Schema
from medkin.reasoning.kernels import Ints

SENSES: Schema = {
    "key": pl.UInt64,
    "vocabulary": pl.String,
    "concept": pl.String,
    "narrower": pl.Boolean,
}


class Trials:
    """A trial's number is its row in `records`, which is in the order of the ids."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __len__(self) -> int:
        return self.records.height

    def _table(self, name: str) -> pl.DataFrame:
        return pl.read_ipc(self.folder / f"{name}.arrow")

    @cached_property
    def records(self) -> pl.DataFrame:
        return self._table("records")

    @cached_property
    def criteria(self) -> pl.DataFrame:
        """In order, with the trial's number as `trial`."""
        return self._table("criteria")

    @cached_property
    def clauses(self) -> pl.DataFrame:
        return self._table("clauses")

    @cached_property
    def topics(self) -> pl.DataFrame:
        return self._table("topics")

    @cached_property
    def senses(self) -> pl.DataFrame:
        """The concepts of each name that a trial uses, the preferred one first."""
        return self._table("senses")

    @cached_property
    def criterion_starts(self) -> Ints:
        return np.searchsorted(self.criteria["trial"].to_numpy(), np.arange(len(self) + 1))

    @cached_property
    def clause_starts(self) -> Ints:
        changes = self.clauses.select(pl.struct("trial", "number").rle_id()).to_series().to_numpy()
        return np.searchsorted(changes, np.arange(self.criteria.height + 1))

    def of(self, trial: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A trial's criteria and their clauses."""
        first, last = self.criterion_starts[trial : trial + 2]
        return self.criteria[first:last], self.clauses[
            self.clause_starts[first] : self.clause_starts[last]
        ]

    def find(self, text: str) -> int:
        """A trial's number, from its id in any letter case or its IRI."""
        ids, id = self.records["id"], unquote(text.strip().removeprefix("urn:medkin:trial:"))
        for spelt in (id, id.upper()):
            if (number := ids.index_of(spelt)) is not None:
                return number
        from rapidfuzz.process import extract

        near = extract(id[:100].upper(), ids.to_list(), limit=3, score_cutoff=85)
        raise NotFoundError(f"Unknown trial {text[:200]!r}.", [each for each, _, _ in near])


@per_generation
def trials(generation: Generation) -> Trials:
    if "trials" not in generation.manifest.parts:
        raise NotFoundError(
            "No trials are loaded. Load ClinicalTrials.gov records, or try `medkin demo`."
        )
    return Trials(generation.part("trials"))


def derive_trials(draft: Draft) -> None:
    sources = sorted((s for s in draft.manifest.sources if "trials" in s.rows), key=lambda s: s.key)
    if not sources:
        return
    from medkin.kg.criteria import write_criteria
    from medkin.kg.lexicon import names_key

    loaded = vocabularies(draft).values()
    wording = [names_key(each) for each in loaded]
    read = [
        draft.derive(f"criteria/{source.key}", wording, partial(write_criteria, draft, source))
        for source in sources
    ]
    records = [
        rows.with_columns(source=at) for at, rows in enumerate(draft.scan("trials", sources))
    ]
    inputs = [
        [f.name for f in read],
        [v.folder.name for v in loaded],
        draft.manifest.settings.get("corrections"),
    ]
    draft.derive("trials", inputs, partial(_build, draft, records, read))


def _build(
    draft: Draft, sources: list[pl.LazyFrame], read: list[Path], folder: Path
) -> Iterator[pl.LazyFrame]:
    from medkin.kg.corrections import corrected
    from medkin.kg.trial_graph import trial_quads

    # Of a trial in several sources, the last update counts.
    records = (
        pl.concat(sources)
        .sort("id", "updated", "source")
        .unique("id", keep="last", maintain_order=True)
        .collect()
    )

    def gather(name: str) -> pl.DataFrame:
        parts = [
            pl.scan_parquet(each / f"{name}.parquet", glob=False).with_columns(source=at)
            for at, each in enumerate(read)
        ]
        kept = records.lazy().select("source", trial="id")
        return (
            pl.concat(parts)
            .join(kept, on=["trial", "source"], how="semi", maintain_order="left")
            .drop("source")
            .collect()
        )

    criteria, clauses = corrected(draft, gather("criteria"), gather("clauses"))
    tables = {"criteria": criteria, "clauses": clauses, "topics": gather("topics")}
    for name, rows in tables.items():
        rows = rows.with_columns(trial=number_in(records["id"], rows["trial"]))
        rows.sort(
            "trial", "key" if name == "topics" else "number", maintain_order=True
        ).rechunk().write_ipc(folder / f"{name}.arrow")
    records.drop("source").rechunk().write_ipc(folder / "records.arrow")
    names = pl.concat(
        [
            clauses.filter(operator="term").select("key", "name"),
            tables["topics"].select("key", "name"),
        ]
    )
    _senses(draft, names.unique("key").sort("key")).write_ipc(folder / "senses.arrow")
    return trial_quads(draft, Trials(folder))


def _senses(draft: Draft, names: pl.DataFrame) -> pl.DataFrame:
    from medkin.kg.lexicon import senses
    from medkin.reasoning.text.words import CURIE

    rows = [(key, *sense) for key, found in senses(draft, names["key"]).items() for sense in found]
    for key, code in names.filter(pl.col("name").str.contains(f"^{CURIE.pattern}$")).iter_rows():
        home = home_of(vocabularies(draft), code)
        rows.append((key, home.name if home else code.partition(":")[0], code, False))
    return pl.DataFrame(rows, schema=SENSES, orient="row")
