"""Whole records as tables, whether they are stored or only passing through."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg.catalog import USABLE, catalog
from medkin.kg.cohorts import age_on, read_codes
from medkin.kg.generation import Generation
from medkin.kg.records import FACTS, Records
from medkin.kg.vocabularies import number_in
from medkin.ontology.errors import FileError
from medkin.ontology.files import File, unpack
from medkin.patient_sets import Patients

# Files and folders, or the content of files by their names.
NewRecords = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, str | bytes]

_CODING = ("kind", "system", "code", "also")


@dataclass(frozen=True, eq=False)
class Charts:
    """In every table but `patients`, `number` is the patient's row there."""

    patients: pl.DataFrame
    attributes: pl.DataFrame
    facts: pl.DataFrame  # with `token`, the code as one text, and `concept` where it is usable
    notes: pl.DataFrame

    def __len__(self) -> int:
        return self.patients.height

    @cached_property
    def columns(self) -> dict[str, pl.Series]:
        """Age, sex and every attribute, as text with a value or null for each patient."""
        columns = self.patients.select(age=age_on().round(3).cast(pl.String), sex="sex").to_dict()
        for (name,), rows in sorted(self.attributes.partition_by("name", as_dict=True).items()):
            rows = rows.unique("number", keep="first")
            column = pl.repeat(None, len(self), dtype=pl.String, eager=True)
            columns.setdefault(name, column.scatter(rows["number"], rows["value"]))
        return {name: values for name, values in columns.items() if values.count()}

    def displays(self) -> dict[str, str]:
        """The name that the records themselves give each code."""
        named = self.facts.drop_nulls("display").unique("token", keep="first")
        return dict(named.select("token", "display").iter_rows())


def stored_charts(patients: Patients) -> Charts:
    """`patients` must be distinct."""
    starts = np.cumsum([0, *map(len, patients.cohorts)]).tolist()
    renumbered = pl.LazyFrame({"row": patients.rows, "number": np.arange(len(patients))})

    def gathered(table: str) -> pl.DataFrame:
        rows = pl.concat(
            getattr(cohort, table)().with_columns(row=pl.col("number").cast(pl.Int64) + start)
            for cohort, start in zip(patients.cohorts, starts, strict=False)
        )
        joined = rows.drop("number").join(renumbered, on="row", maintain_order="left")
        gathered: pl.DataFrame = joined.collect()
        return gathered

    people = pl.concat(cohort.patients for cohort in patients.cohorts)[patients.rows]
    return Charts(people, gathered("attributes"), _coded(gathered("facts")), gathered("notes"))


def new_charts(generation: Generation, source: NewRecords) -> tuple[Charts, list[str]]:
    """Records that are read but not stored, and what was left out of them."""
    from contextlib import ExitStack

    from medkin.kg.intake import read_whole

    with ExitStack() as stack:
        if isinstance(source, Mapping):
            contents = {n: c.encode() if isinstance(c, str) else c for n, c in source.items()}
            name, files = ", ".join(contents), [File.of(*each) for each in contents.items()]
        else:
            paths = [source] if isinstance(source, str | os.PathLike) else list(source)
            name = ", ".join(map(str, paths))
            files = [f for p in paths for f in stack.enter_context(unpack(Path(p).expanduser()))]
        intakes = list(read_whole(name, files, None))
    if len(intakes) != 1 or not len(intakes[0].records.patients):
        cause = (
            "holds several cohorts. Name one at a time." if intakes[1:] else "holds no patients."
        )
        raise FileError(name, cause)
    records = intakes[0].records
    remarks = [*records.remarks, *(f"Not read: {each}." for each in intakes[0].ignored[:10])]
    return _unstored(generation, records), remarks


def charts_of_findings(generation: Generation, concepts: Sequence[str]) -> Charts:
    """One nameless patient with these findings and nothing else."""
    facts = {"patient": "", "kind": "condition", "assertion": "present", "code": list(concepts)}
    records = Records(patients=pl.DataFrame({"id": [""]}), facts=pl.DataFrame(facts))
    return _unstored(generation, records)


def _unstored(generation: Generation, records: Records) -> Charts:
    people = records.patients.group_by("id", maintain_order=True).agg(
        pl.all().first(ignore_nulls=True)
    )

    def numbered(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(number=number_in(people["id"], rows["patient"]))

    codes = read_codes(catalog(generation), records.facts.select(_CODING).unique())
    facts = records.facts.join(codes, on=_CODING, nulls_equal=True, maintain_order="left")
    return Charts(
        people, numbered(records.attributes), _coded(numbered(facts)), numbered(records.notes)
    )


def _coded(facts: pl.DataFrame) -> pl.DataFrame:
    written = pl.concat_str("system", "code", separator=":", ignore_nulls=True).replace("", None)
    return facts.select(
        "number",
        *FACTS,
        token=pl.coalesce("concept", written, "display"),
        concept=pl.when(pl.col("outcome").is_in(USABLE)).then("concept"),
    ).drop_nulls("token")
