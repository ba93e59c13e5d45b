"""RxNorm in Rich Release Format.

RxNorm has few is-a rows. medkin also files each drug under its components and ingredients, and a
brand under its generic, so that two products of one ingredient are alike.
"""

from pathlib import PurePosixPath

import polars as pl

from medkin.ontology.columns import coded, each_distinct
from medkin.ontology.delimited import Layout, read_rows
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers.common import of_vocabulary, refuse
from medkin.ontology.tables import IS_A, Terminology

KIND = "rxnorm"

# Each file's number of fields, and the places of those that are read.
_FILES = {
    "RXNCONSO": (18, {"cui": 0, "source": 11, "type": 12, "code": 13, "text": 14, "suppress": 16}),
    "RXNREL": (16, {"object": 0, "cui": 4, "name": 7, "source": 10}),
    "RXNSAT": (13, {"cui": 0, "name": 8, "source": 9, "value": 10}),
    "RXNCUI": (5, {"cui": 0, "successor": 4}),
    "RXNSAB": (25, {"source": 3, "version": 6}),
}
_SYNONYM_TYPES = ["SY", "TMSY", "PSN", "ET"]
_UPWARD = [
    *("isa", "tradename_of", "consists_of", "contains", "form_of", "quantified_form_of"),
    *("has_ingredient", "has_ingredients", "has_precise_ingredient", "has_part"),
]
_ATTRIBUTES = ["has_dose_form", "has_doseformgroup"]
_OTHER_SOURCES = {"SNOMEDCT_US": "SCTID", "SNOMEDCT": "SCTID", "MSH": "MESH", "ATC": "ATC"}
_OWN = pl.col("source") == "RXNORM"


def claim(files: list[File]) -> list[File]:
    ours = [f for f in files if f.suffix == ".rrf" and f.stem.upper().startswith("RXN")]
    return ours if any(file.stem.upper() == "RXNCONSO" for file in ours) else []


def read(files: list[File]) -> Terminology:
    # The full release also holds its prescribable subset, one folder further down.
    deepest_first = sorted(files, key=lambda file: -len(PurePosixPath(file.name).parts))
    chosen = {file.stem.upper(): file for file in deepest_first if file.stem.upper() in _FILES}
    if "RXNCONSO" not in chosen:
        raise FileError(files[0], "RxNorm needs RXNCONSO.RRF. Load the release's whole folder.")
    atoms, links, attributes, retired, sources = (_rows(name, chosen.get(name)) for name in _FILES)
    own = atoms.filter(_OWN)
    if own.is_empty():
        raise FileError(chosen["RXNCONSO"], "has no rows whose source (SAB) is RXNORM.")
    obsolete = pl.col("suppress") == "O"
    concepts = (
        own.sort(pl.col("type").is_in(_SYNONYM_TYPES), obsolete, maintain_order=True)
        .unique("cui", keep="first", maintain_order=True)
        .select("type", id="cui", label="text", active=~obsolete)
    )
    known = pl.col("cui").is_in(concepts["id"].implode())
    terms = own.join(
        concepts,
        left_on=["cui", "text"],
        right_on=["id", "label"],
        how="anti",
        maintain_order="left",
    )
    gone = retired.filter(~known)
    relations = _relations(links.filter(_OWN, known), concepts)
    others = atoms.filter(known, pl.col("source").is_in(list(_OTHER_SOURCES)))
    codes = attributes.filter(pl.col("name") == "NDC")
    release = of_vocabulary(
        "RXNORM",
        "RxNorm",
        next(iter(sources.filter(_OWN)["version"]), None),
        concepts=pl.concat(
            [concepts, gone.select(id="cui", active=False).unique(maintain_order=True)],
            how="diagonal",
        ),
        terms=terms.select("text", concept="cui", kind=pl.lit("synonym")),
        relations=relations,
        mappings=pl.concat(
            [_packages(codes.filter(known)), _synonymous(others), _successors(gone)]
        ).with_columns(source=pl.lit("RxNorm")),
    )
    release.skipped.update(
        {
            "names from other sources than RxNorm": len(atoms) - len(own) - len(others),
            "inverse relationships, and those of other kinds or sources": len(links)
            - len(relations),
            "NDCs of drugs that have no RxNorm name": len(codes.filter(~known)),
        }
    )
    if unused := sorted({f.basename for f in files if f not in chosen.values()}):
        release.remarks.append(
            f"Not needed, or a subset of a file that was read: {', '.join(unused)}."
        )
    return release


def _rows(name: str, file: File | None) -> pl.DataFrame:
    width, places = _FILES[name]
    if file is None:
        return pl.DataFrame(schema=dict.fromkeys(places, pl.String))
    if not file.head.strip():
        raise FileError(file, "is empty.")
    # Every row ends with a bar.
    rows = read_rows(file, Layout("|", 0, width + 1, quotes=False), list(places.values()))
    rows = rows.select("line", **{key: pl.col(str(at)).fill_null("") for key, at in places.items()})
    ids = [column for column in ("cui", "object", "successor") if column in places]
    for column in ids:
        cause = f"'{{{column}}}' is not an RXCUI, which is a whole number."
        refuse(file, rows, ~pl.col(column).str.contains(r"^\d*$"), cause)
    return rows.with_columns(("RXNORM:" + pl.col(column)).alias(column) for column in ids)


def _relations(links: pl.DataFrame, concepts: pl.DataFrame) -> pl.DataFrame:
    """RRF names the relation that the second concept of a row has to the first."""
    name = pl.col("name")
    rows = links.join(concepts, left_on="object", right_on="id", maintain_order="left")
    # A branded drug "has the ingredient" of its brand name, which says nothing of its content.
    upward = name.is_in(_UPWARD) & (pl.col("type") != "BN")
    return rows.filter(upward | name.is_in(_ATTRIBUTES)).select(
        "object",
        subject="cui",
        predicate=pl.when(upward).then(pl.lit(IS_A)).otherwise("RXNORM:" + name),
    )


def _packages(codes: pl.DataFrame) -> pl.DataFrame:
    """An NDC is one maker's package of a drug. RxNorm's own word on it outranks its sources'."""
    rows = codes.with_columns(
        subject=coded("NDC", codes["value"].str.replace("*", "0", literal=True))
    )
    rows = rows.filter(_OWN | ~_OWN.any().over("subject")).unique(
        ["subject", "cui"], maintain_order=True
    )
    return rows.select(
        "subject", predicate=_if_alone("broad", "approximate", "subject"), object="cui"
    )


def _synonymous(atoms: pl.DataFrame) -> pl.DataFrame:
    """Codes of other vocabularies that RxNorm holds to mean the same. ATC's depend on the use."""
    system = each_distinct(atoms["source"], _OTHER_SOURCES.get)
    rows = atoms.select(subject="cui", system=system, object=system + ":" + pl.col("code"))
    rows = rows.unique(maintain_order=True)
    one_to_one = pl.when(pl.len().over("object") > 1).then(pl.lit("approximate"))
    predicate = (
        pl.when(pl.col("system") == "SCTID")
        .then(one_to_one.otherwise(_if_alone("exact", "approximate", "subject", "system")))
        .otherwise(pl.lit("xref"))
    )
    return rows.select("subject", predicate=predicate, object="object")


def _successors(retired: pl.DataFrame) -> pl.DataFrame:
    rows = retired.filter(pl.col("cui") != pl.col("successor"))
    predicate = _if_alone("replaced-by", "consider", "cui")
    return rows.select(subject="cui", predicate=predicate, object="successor")


def _if_alone(alone: str, among_several: str, *group: str) -> pl.Expr:
    return pl.when(pl.len().over(group) == 1).then(pl.lit(alone)).otherwise(pl.lit(among_several))
