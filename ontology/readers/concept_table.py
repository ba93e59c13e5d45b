"""A plain table of concepts: id, label and parent."""

import re

import polars as pl

from medkin.ontology.cells import MISSING, Cells
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import curie, is_iri, prefix_of, to_curie
from medkin.ontology.readers.common import as_prefix, of_vocabulary, own_prefix
from medkin.ontology.sheets import Sheet, peek, require
from medkin.ontology.tables import IS_A, Terminology

KIND = "concepts"

_ID = "id|concept_id|code|concept_code|term_id|class_id|curie"
_LABEL = "label|name|preferred_label|concept_name|title|display|term|description"
_PARENT = "parent|parents|parent_id|parent_ids|parent_code|is_a|subclass_of|broader"
_NO_PARENT = (*MISSING, "0", "root")
# A list of children has names and parents too, and those must not become concepts.
_OF_PEOPLE = "patient_id|subject_id|person_id|mrn|age|sex|gender|birth_date|date_of_birth|dob"


def claim(files: list[File]) -> list[File]:
    return [f for f in files if peek(f, _ID, _LABEL, _PARENT) and not peek(f, _ID, _OF_PEOPLE)]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(
        _read(sheet) for file in files for sheet in require(file, _ID, _LABEL)
    )


def _read(sheet: Sheet) -> Terminology:
    cells = sheet.read(
        id=_ID,
        label=_LABEL,
        parent=_PARENT,
        system="system|vocabulary|code_system",
        synonym="synonyms|synonym",
        definition="definition",
    )
    if not len(cells):
        raise FileError(sheet, "has a header, but no rows.")
    written = cells.required("id")
    named = written.filter(written.str.contains(r"^[A-Za-z][\w.-]*:"))
    # A workbook's first sheet is often just Sheet1.
    title = sheet.file.stem if re.fullmatch(r"[^\W\d]+ ?\d", sheet.name) else sheet.name
    default = own_prefix(title, pl.Series([to_curie(each) for each in named], dtype=pl.String))
    systems = [prefix_of(x) or as_prefix(x) if x else default for x in cells["system"]]
    rows = cells.frame.with_columns(
        pl.col("label").str.replace_all(r"\s+", " "),
        id=pl.Series(list(map(_identifier, written, systems))),
        system=pl.Series(systems),
    )
    labelled = pl.col("label").is_not_null()
    first_label = pl.col("label").filter(labelled).first().over("id")
    clash = rows.select(labelled & (pl.col("label") != first_label)).to_series()
    cells.refuse("id", clash, "is also the id of an earlier row with another label. Change one.")

    iri = pl.Series([each if is_iri(each) else None for each in written], dtype=pl.String)
    concepts = rows.select("id", label=first_label, iri=iri.str.replace_all(" ", "%20"))
    synonyms = rows.select(concept="id", text=pl.col("synonym").str.extract_all(r"[^|;]+"))
    terms = pl.concat(
        [
            synonyms.explode("text").with_columns(kind=pl.lit("synonym")),
            rows.select(concept="id", text="definition", kind=pl.lit("definition")),
        ]
    ).with_columns(pl.col("text").str.strip_chars())
    return of_vocabulary(
        own_prefix(title, rows["id"]),
        concepts=concepts.unique("id", keep="first", maintain_order=True),
        terms=terms.filter(pl.col("text") != ""),
        relations=_parents(cells, rows),
    )


def _identifier(text: str, system: str) -> str:
    return to_curie(text) or (text if is_iri(text) else curie(system, text))


def _parents(cells: Cells, rows: pl.DataFrame) -> pl.DataFrame:
    """A parent is an id, or a label that only one concept has. A cell may list several."""
    ids = set(rows["id"])
    labels = rows.select("label", "id").unique().drop_nulls().unique("label", keep="none")
    known = dict(labels.iter_rows()) | dict(zip(cells["id"], rows["id"], strict=True))

    def resolve(text: str, system: str) -> str | None:
        if (name := _identifier(text, system)) in ids:
            return name
        # pandas writes 12 as 12.0 in a column with an empty cell, such as the root's.
        return known.get(text) or known.get(text.removesuffix(".0"))

    edges, lost = [], []
    for child, cell, system in rows.select("id", "parent", "system").iter_rows():
        listed = [cell] if cell and resolve(cell, system) else re.split(r"[|;,]", cell or "")
        missing = False
        for text in filter(None, map(str.strip, listed)):
            parent = resolve(text, system)
            if not parent and (text.lower() in _NO_PARENT or re.search("owl[:#]Thing$", text)):
                continue
            # A CURIE may name a concept of a vocabulary that this table extends.
            parent = parent or to_curie(text)
            missing |= not parent
            if parent != child:
                edges.append((child, IS_A, parent))
        lost.append(missing)
    cause = "names a parent that has no row. Add the row, or empty the cell."
    cells.refuse("parent", pl.Series(lost), cause)
    schema = dict.fromkeys(["subject", "predicate", "object"], pl.String)
    return pl.DataFrame(edges, schema, orient="row")
