"""The OBO flat file format, 1.2 and 1.4.

Its lines are parsed as columns, which is several times quicker than building a syntax tree.
"""

import re

import polars as pl

from medkin.ontology.columns import curies, each_distinct
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers.common import MATCHES, lines, of_vocabulary, own_prefix, refuse
from medkin.ontology.readers.obo_logic import LOGICAL_QUALIFIER, Names, axioms
from medkin.ontology.tables import IS_A, Terminology

KIND = "obo"

_TAG, _VALUE = pl.col("tag"), pl.col("value")
_QUOTED = r'^"((?:[^"\\]|\\.)*)"'
_SCOPES = {"EXACT": "synonym", "BROAD": "broad", "NARROW": "narrow", "RELATED": "related"}
_OLD_SYNONYMS = {f"{scope.lower()}_synonym": kind for scope, kind in _SCOPES.items()}
_QUOTED_TAGS = ["def", "synonym", *_OLD_SYNONYMS]
_ID_TAGS = ["id", "is_a", "alt_id", "replaced_by", "consider", "relationship", "intersection_of"]


def claim(files: list[File]) -> list[File]:
    start = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:format-version:|\[Term\]\s+id:)")
    return [file for file in files if file.suffix == ".obo" or start.match(file.head)]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(map(_read, files))


def without_prose(file: File) -> File:
    """The file with its bulkiest lines blanked, for a reasoner, which has no use for them."""
    prose = rb"\n(?:def|synonym|xref|comment|subset|namespace|property_value|creat\w+):[^\n]*(?=\n)"
    return File.of(file.name, re.sub(prose, b"\n", file.read()))


def _read(file: File) -> Terminology:
    every = _clauses(file)
    header = every.filter(pl.col("stanza").is_null())
    about = dict(header.select("tag", _unquoted()).iter_rows())
    clauses = every.filter(pl.col("stanza") == "[Term]")
    if clauses.is_empty():
        raise FileError(file, "holds no [Term] stanza. It may be truncated.")
    ontology = about.get("ontology", file.stem).removesuffix(".obo")
    name = own_prefix(ontology, clauses.filter(_TAG == "id")["id"])
    typedefs = every.filter(pl.col("stanza") == "[Typedef]")
    names = Names(name, ontology, header.filter(_TAG == "idspace")["value"], typedefs)

    concepts = _concepts(clauses, names)
    relations = _relations(clauses, names)
    _check_whole(file, about, name, concepts, relations)
    version = about.get("data-version") or about.get("date")
    part = of_vocabulary(
        name,
        ontology,
        version,
        concepts=concepts,
        terms=_terms(clauses, names),
        relations=relations.drop_nulls("predicate"),
        axioms=axioms(clauses, typedefs, names),
        mappings=_mappings(clauses, names).with_columns(source=pl.lit(name)),
    )
    part.skipped["annotations written as relationships"] = relations["predicate"].null_count()
    part.skipped["[Instance] stanzas"] = len(every.filter(stanza="[Instance]", tag="id"))
    for imported in header.filter(_TAG == "import")["value"]:
        part.remarks.append(f"{file} imports {imported}, which was not fetched.")
    return part


def _clauses(file: File) -> pl.DataFrame:
    """Each line's `tag` and `value`, with the kind and `id` of its `stanza`."""
    text = pl.col("text")
    opens = text.str.starts_with("[")
    clause = text.str.splitn(":", 2).struct
    rows = (
        lines(file, file.text())
        .filter(~text.str.starts_with("!"))
        .with_columns(
            opens=opens,
            number=opens.cum_sum(),
            stanza=pl.when(opens).then(text.str.split("]").list.first() + "]").forward_fill(),
            tag=clause[0],
            value=clause[1].str.strip_chars_start(),
        )
    )
    broken = "is truncated or malformed: "
    bad_tag = _VALUE.is_null() | _TAG.str.contains(" ", literal=True)
    unreadable = pl.when("opens").then(~text.str.contains(r"^\[\w+\]")).otherwise(bad_tag)
    refuse(file, rows, unreadable, broken + "'{text}' is neither `tag: value` nor a [stanza].")
    quoted = rows.filter(_TAG.is_in(_QUOTED_TAGS))
    refuse(file, quoted, ~_VALUE.str.contains(_QUOTED), broken + "the {tag} is not within quotes.")
    empty = _TAG.is_in(_ID_TAGS) & ((_VALUE == "") | _VALUE.str.starts_with("!"))
    refuse(file, rows, empty, broken + "the {tag} is empty.")
    relationships = rows.filter(_TAG == "relationship")
    lone = ~_VALUE.str.contains(r"^\S+\s+[^\s!{]")
    refuse(file, relationships, lone, broken + "the relationship has no target.")
    ids = rows.filter(_TAG == "id").select("number", "line", id=_word(0))
    again = ~pl.col("number").is_first_distinct()
    refuse(file, ids, again, broken + "a second id, {id}, has no [Term] line above it.")
    rows = rows.join(ids.drop("line"), on="number", how="left", maintain_order="left")
    refuse(file, rows, pl.col("opens") & pl.col("id").is_null(), broken + "the stanza has no id.")
    return rows.filter(~pl.col("opens"))


def _word(place: int) -> pl.Expr:
    spaced = _VALUE.str.replace_many(["\t", "!", "{"], [" ", " !", " {"])
    if place:
        spaced = spaced.str.replace_all(" +", " ")
    return spaced.str.splitn(" ", place + 2).struct[place]


def _unquoted() -> pl.Expr:
    """A value without its trailing {qualifiers} and ! comment. Chemical names have braces too."""
    return _unescaped(_VALUE.str.replace(r"\s+(?:\{[\w:/.#-]+=.*\}\s*(?:!.*)?|!(?:\s.*)?)$", ""))


def _unescaped(text: pl.Expr) -> pl.Expr:
    escapes = {f"\\{sign}": sign for sign in '\\":,(){}[]! '}
    return text.str.replace_many(escapes | {r"\n": "\n", r"\t": "\t", r"\W": " "})


def _concepts(clauses: pl.DataFrame, names: Names) -> pl.DataFrame:
    def having(where: pl.Expr) -> pl.Expr:
        return pl.col("id").is_in(clauses.filter(where)["id"].implode())

    labels = clauses.filter(_TAG == "name").select("id", label=_unquoted())
    concepts = (
        clauses.filter(_TAG == "id")
        .select("id")
        .join(labels, on="id", how="left", maintain_order="left_right")
        .unique("id", keep="first", maintain_order=True)
        .with_columns(
            active=~having((_TAG == "is_obsolete") & _VALUE.str.starts_with("true")),
            defined=having(_TAG == "intersection_of"),
        )
    )
    return concepts.with_columns(id=names.ids(concepts["id"]), iri=names.iris(concepts["id"]))


def _terms(clauses: pl.DataFrame, names: Names) -> pl.DataFrame:
    scope = _VALUE.str.replace(_QUOTED, "").str.extract(r"^\s*([A-Z]+)")
    quoted = clauses.filter(_TAG.is_in(_QUOTED_TAGS)).select(
        concept="id",
        text=_unescaped(_VALUE.str.extract(_QUOTED)),
        kind=_TAG.replace_strict({"def": "definition"} | _OLD_SYNONYMS, default=None).fill_null(
            scope.replace_strict(_SCOPES, default="related")
        ),
    )
    comments = clauses.filter(_TAG == "comment").select(concept="id", text=_unquoted(), kind="tag")
    terms = pl.concat([quoted, comments]).filter(pl.col("text") != "")
    return terms.with_columns(concept=names.ids(terms["concept"]))


def _relations(clauses: pl.DataFrame, names: Names) -> pl.DataFrame:
    """Parents and existential restrictions. Qualified ones say something else: see `axioms`."""
    plain = clauses.filter(_TAG.is_in(["is_a", "relationship", "intersection_of"])).filter(
        ~_VALUE.str.contains(LOGICAL_QUALIFIER)
    )
    parents = plain.filter(_TAG == "is_a")
    # A term that has only a logical definition belongs under its genus.
    genera = plain.filter(_TAG == "intersection_of").join(parents, on="id", how="anti")
    genera = genera.filter(~_VALUE.str.contains(r"^\S+\s+[^\s!{]")).sort("line")
    is_a = pl.concat([parents, genera]).select(
        "line", subject="id", predicate=pl.lit(IS_A), object=_word(0)
    )
    other = plain.filter(_TAG == "relationship").select(
        "line", subject="id", predicate=_word(0), object=_word(1)
    )
    other = other.with_columns(predicate=each_distinct(other["predicate"], names.predicate))
    rows = pl.concat([is_a.filter(pl.col("object") != "owl:Thing"), other])
    return rows.with_columns(subject=names.ids(rows["subject"]), object=names.ids(rows["object"]))


def _mappings(clauses: pl.DataFrame, names: Names) -> pl.DataFrame:
    def rows(tags: list[str], predicate: pl.Expr, target: pl.Expr) -> pl.DataFrame:
        found = clauses.filter(_TAG.is_in(tags))
        found = found.select(subject="id", predicate=predicate, object=target).drop_nulls()
        return found.with_columns(subject=names.ids(found["subject"]))

    def own(found: pl.DataFrame) -> pl.DataFrame:
        return found.with_columns(object=names.ids(found["object"]))

    # MONDO qualifies the cross-references that it has proved to be equivalences.
    proved = _VALUE.str.contains('source="MONDO:equivalentTo"', literal=True)
    xref = _unescaped(_VALUE.str.replace(r'\s+["{!].*', ""))
    xrefs = rows(["xref"], pl.when(proved).then(pl.lit("exact")).otherwise(_TAG), xref)
    match = _VALUE.str.extract(r"^(?:\S*[:#])?(\w+Match)\s").replace_strict(MATCHES, default=None)
    matches = rows(["property_value"], match, _word(1).str.strip_chars('"'))
    outward = pl.concat([xrefs, matches]).filter(pl.col("object") != "")
    merged = own(rows(["alt_id"], pl.lit("replaced-by"), _word(0)))
    return pl.concat(
        [
            outward.with_columns(object=curies(outward["object"])),
            own(rows(["equivalent_to"], pl.lit("exact"), _word(0))),
            own(rows(["replaced_by", "consider"], _TAG.str.replace("_", "-"), _word(0))),
            merged.select(subject="object", predicate="predicate", object="subject"),
        ]
    )


def _check_whole(
    file: File, about: dict[str, str], name: str, concepts: pl.DataFrame, relations: pl.DataFrame
) -> None:
    """OBO has no closing mark. But a release that imports nothing defines all of its own terms."""
    parent = pl.col("object")
    lost = relations.filter(
        pl.col("predicate") == IS_A,
        parent.str.starts_with(f"{name}:"),
        ~parent.is_in(concepts["id"].implode()),
    )
    if lost.is_empty() or "import" in about:
        return
    *_, tail = file.chunks()
    if "data-version" in about or not tail.endswith(b"\n"):
        cause = "is truncated: the parent {object} is never defined. Get a new copy."
        refuse(file, lost, pl.lit(True), cause)
