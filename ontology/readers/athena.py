"""OMOP's vocabulary tables, as Athena supplies them.

Each vocabulary in them is a copy, which gives way to that vocabulary's own release. Its OMOP
concept ids and its mappings stay.
"""

from collections import defaultdict
from pathlib import PurePosixPath

import polars as pl

from medkin.ontology.cells import Cells
from medkin.ontology.columns import coded, each_distinct
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers.common import as_prefix
from medkin.ontology.sheets import Sheet, peek, require
from medkin.ontology.tables import IS_A, Terminology

KIND = "athena"

_CONCEPT = ("concept_id", "concept_name", "vocabulary_id", "concept_code")
_RELATIONSHIP = ("concept_id_1", "concept_id_2", "relationship_id")
_SYNONYM = ("concept_id", "concept_synonym_name")
_VOCABULARY = ("vocabulary_id", "vocabulary_name")
_TABLES = (_CONCEPT, _RELATIONSHIP, _SYNONYM, _VOCABULARY)

# As in RxNorm's own files, a drug is under its ingredients.
_UPWARD = [
    *("Is a", "RxNorm is a", "RxNorm has ing", "Consists of", "Tradename of"),
    *("Form of", "Quantified form of", "Contains", "Marketed form of", "Box of"),
]
# OMOP maps "uphill" where it has no equivalent, and does not say when it has done so.
_MAPPINGS = {
    "Maps to": "broad",
    "Maps to value": "related",
    "RxNorm - SNOMED eq": "exact",
    "Concept replaced by": "replaced-by",
    "Concept same_as to": "replaced-by",
    "Concept poss_eq to": "consider",
    "Concept alt_to to": "consider",
    "Concept was_a to": "consider",
}
_RESPELT = ("ICD9CM", "ICD9PROC", "ICD10", "ICD10CM", "HP")


def claim(files: list[File]) -> list[File]:
    """The tables in folders that have CONCEPT. With PERSON too, it is an export of patients."""
    folders = defaultdict(list)
    for file in files:
        folders[PurePosixPath(file.name).parent].append(file)
    return [
        file
        for inside in folders.values()
        if any(peek(each, *_CONCEPT) for each in inside)
        and not any(peek(each, "person_id", "gender_concept_id") for each in inside)
        for file in inside
        if any(peek(file, *columns) for columns in _TABLES)
    ]


def read(files: list[File]) -> Terminology:
    sheets = {table: [s for file in files for s in peek(file, *table)] for table in _TABLES}
    concepts = pl.concat(map(_concepts, sheets[_CONCEPT] or require(files[0], *_CONCEPT)))
    if concepts.is_empty():
        raise FileError(files[0], "has a header, but no concepts.")
    placeholders = len(concepts)
    concepts = concepts.filter(pl.col("omop") != 0).unique(
        "omop", keep="first", maintain_order=True
    )
    numbers = concepts.select(
        subject="OMOP:" + pl.col("omop").cast(pl.String),
        predicate=pl.lit("exact"),
        object="id",
        source=pl.lit("OMOP concept id"),
    )
    release = Terminology.concat(
        [
            Terminology(
                vocabularies=_vocabularies(concepts, sheets[_VOCABULARY]),
                concepts=concepts,
                mappings=numbers,
            ),
            *(_relationships(sheet, concepts) for sheet in sheets[_RELATIONSHIP]),
            *(_synonyms(sheet, concepts) for sheet in sheets[_SYNONYM]),
        ]
    )
    release.skipped["repeated concepts, and concept 0"] = placeholders - len(concepts)
    return release


def _cells(sheet: Sheet, **columns: str) -> Cells:
    """Athena's own files have tabs and no quoting. Exports from a database are quoted."""
    quoted = sheet.separator != "\t" or sheet.file.head.removeprefix(b"\xef\xbb\xbf")[:1] == b'"'
    return sheet.read(quotes=quoted, **columns)


def _numbers(cells: Cells, column: str) -> pl.Series:
    numbers = cells[column].str.strip_suffix(".0").cast(pl.Int64, strict=False)
    cells.refuse(column, numbers.is_null(), "is not a concept id, which is a whole number.")
    return numbers


def _valid(cells: Cells) -> pl.Series:
    return ~cells["invalid"].str.to_uppercase().is_in(["D", "U"]).fill_null(False)


def _concepts(sheet: Sheet) -> pl.DataFrame:
    cells = _cells(
        sheet,
        omop="concept_id",
        label="concept_name",
        vocabulary="vocabulary_id",
        code="concept_code",
        invalid="invalid_reason",
    )
    vocabulary = each_distinct(cells.required("vocabulary"), as_prefix)
    # Concepts that OMOP itself made all have this text for a code.
    code = cells["code"].replace("OMOP generated", None).fill_null(cells["omop"])
    ids = vocabulary + ":" + code
    for prefix in set(_RESPELT).intersection(vocabulary.unique()):
        ids = coded(prefix, code.set(vocabulary != prefix, None)).fill_null(ids)
    return cells.frame.select(
        "label", omop=_numbers(cells, "omop"), vocabulary=vocabulary, id=ids, active=_valid(cells)
    )


def _vocabularies(concepts: pl.DataFrame, sheets: list[Sheet]) -> pl.DataFrame:
    about: dict[str, tuple[str, ...]] = {}
    for sheet in sheets:
        cells = _cells(
            sheet, id="vocabulary_id", title="vocabulary_name", version="vocabulary_version"
        )
        about |= {as_prefix(row[1]): row[2:] for row in cells.frame.drop_nulls("id").iter_rows()}
    rows = [(x, *about.get(x, (x, None)), "copy") for x in sorted(concepts["vocabulary"].unique())]
    schema = dict.fromkeys(["vocabulary", "title", "version", "role"], pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _synonyms(sheet: Sheet, concepts: pl.DataFrame) -> Terminology:
    cells = _cells(sheet, omop="concept_id", text="concept_synonym_name")
    rows = cells.frame.with_columns(omop=_numbers(cells, "omop"))
    rows = rows.join(concepts, on="omop", maintain_order="left")
    terms = rows.filter(pl.col("text").ne_missing(pl.col("label"))).drop_nulls("text")
    part = Terminology(
        terms=terms.select("vocabulary", "text", concept="id", kind=pl.lit("synonym"))
    )
    part.skipped["synonyms of concepts that are not in CONCEPT"] = len(cells) - len(rows)
    return part


def _relationships(sheet: Sheet, concepts: pl.DataFrame) -> Terminology:
    cells = _cells(
        sheet,
        first="concept_id_1",
        second="concept_id_2",
        kind="relationship_id",
        invalid="invalid_reason",
    )
    kind = pl.col("kind")
    valid = cells.frame.select(
        "kind", first=_numbers(cells, "first"), second=_numbers(cells, "second")
    ).filter(_valid(cells))
    used = valid.filter(kind.is_in([*_UPWARD, *_MAPPINGS]))
    subjects = concepts.select("vocabulary", first="omop", subject="id")
    objects = concepts.select(second="omop", object="id", other="vocabulary")
    rows = used.join(subjects, on="first", maintain_order="left").join(
        objects, on="second", how="left", maintain_order="left"
    )
    found = len(rows)
    # A target outside the download keeps its OMOP id, and still counts as part of a combination.
    rows = rows.filter(pl.col("first") != pl.col("second"), pl.col("second") != 0).with_columns(
        pl.col("object").fill_null("OMOP:" + pl.col("second").cast(pl.String))
    )
    within = kind.is_in(_UPWARD) & pl.col("vocabulary").eq_missing(pl.col("other"))
    several = (kind == "Maps to") & (pl.len().over("first", "kind") > 1)
    part = Terminology(
        relations=rows.filter(within).with_columns(predicate=pl.lit(IS_A)),
        mappings=rows.filter(~within).with_columns(
            predicate=kind.replace_strict(_MAPPINGS, default="broad", return_dtype=pl.String),
            scenario=pl.when(several).then(1),
            part=pl.when(several).then(pl.col("second").rank("dense").over("first", "kind")),
            source="OMOP " + kind,
        ),
    )
    part.skipped.update(
        {
            "relationships that are no longer valid": len(cells) - len(valid),
            "inverse relationships, and those of other kinds": len(valid) - len(used),
            "relationships of concepts that are not in CONCEPT": len(used) - found,
            "maps of a concept to itself or to nothing": found - len(rows),
        }
    )
    return part
