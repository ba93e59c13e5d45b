"""OMOP's concept ids as the codes that they stand for."""

import re

import polars as pl

from medkin.ontology.identifiers import SYSTEMS, curie, is_rounded_sctid, prefix_of
from medkin.ontology.tables import Schema

# Athena numbered these vocabularies in one block each. An undotted code could be another system's.
_ICD9CM_IDS = range(44_819_000, 44_838_000)
_ICD9PROC_IDS = range(2_000_000, 2_009_000)
_LOCAL_IDS = 2_000_000_000  # from here on, a site's own concepts

_ICD10 = r"[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?"
_KEYS = ["standard", "source", "written"]
_CODED: Schema = {
    "system": pl.String,
    "code": pl.String,
    "also": pl.List(pl.String),
    "display": pl.String,
}


def coded(rows: pl.DataFrame, concepts: pl.DataFrame, kind: str) -> pl.DataFrame:
    """`rows` with a system and code for their `standard` and `source` ids and `written` value.

    The source's code comes first, as it is what was recorded. The others go into `also`.
    """
    spellings = rows.select(_KEYS).unique()
    used = concepts.filter(
        pl.col("id").is_in(pl.concat([spellings["standard"], spellings["source"]]).implode())
    )
    known = {row[0]: row[1:] for row in used.select("id", "vocabulary", "code", "name").rows()}
    # WHO's codes and the clinical modification's look alike, but only the US used ICD-9-CM,
    # and only its ICD-10 codes have six or seven characters.
    american = any(
        _number(source) in _ICD9CM_IDS or re.fullmatch(r"[A-Z]\d\d\.?[\dX]{3}[A-Z]?", written or "")
        for _, source, written in spellings.rows()
    )
    found = []
    for standard, source, written in spellings.rows():
        entries = [known[each] for each in (source, standard) if each in known]
        codings = [(prefix_of(system or ""), code) for system, code, _ in entries]
        if source not in known and 0 < _number(source) < _LOCAL_IDS and written:
            codings.insert(0, (_system_of(written, _number(source), kind, american), written))
        codings += [("OMOP", each) for each in [standard or source] if each]
        usable = list(dict.fromkeys((s, code) for s, code in codings if s in SYSTEMS and code))
        system, code = usable[0] if usable else (None, written)
        # Without the concept's name, a source value in words is the only thing that can be read.
        worded = written if re.search(r"[A-Za-z]{4}", written or "") else None
        also = [curie(*each) for each in usable[1:]] or None
        found.append(
            (standard, source, written, system, code, also, entries[0][2] if entries else worded)
        )
    schema = {**dict.fromkeys(_KEYS, pl.String), **_CODED}
    codes = pl.DataFrame(found, schema, orient="row")
    return rows.join(codes, _KEYS, how="left", nulls_equal=True, maintain_order="left")


def _number(concept: str | None) -> int:
    return int(concept) if concept and concept.isdecimal() else 0


def _system_of(written: str, concept: int, kind: str, american: bool) -> str | None:
    """The system of a source value that Athena knows, where its shape and id leave no doubt."""
    shapes = {
        "ICD9CM": concept in _ICD9CM_IDS and r"[EV\d]\d\d\d?\.?\d{0,2}",
        "ICD9PROC": concept in _ICD9PROC_IDS and r"\d\d\.?\d{0,2}",
        "ICD10PCS": kind == "procedure"
        and r"[0-9B-HX][0-9A-HJ-NP-Z]{2}(?=.*[A-Z])[0-9A-HJ-NP-Z]{4}",
        "ICD10CM": american and kind in ("condition", "observation") and _ICD10,
        "NDC": kind == "drug" and r"\d{11}",
        "LOINC": kind in ("lab", "observation") and r"\d{3,6}-\d",
        "SCTID": kind != "drug" and not is_rounded_sctid(written) and r"[1-9]\d{2,14}[01]0\d",
    }
    return next((s for s, shape in shapes.items() if shape and re.fullmatch(shape, written)), None)
