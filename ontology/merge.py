"""The current view of several sources, whatever the order in which they were loaded."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from medkin.ontology.columns import iris
from medkin.ontology.identifiers import OBO
from medkin.ontology.tables import IS_A, RELATIONS, Terminology, conform

US_ENGLISH = "SCTID:900000000000509007"
GB_ENGLISH = "SCTID:900000000000508004"

_ACTIVE = pl.col("active")
_IS_A = pl.col("predicate") == IS_A
_CONCEPT = ["vocabulary", "id"]


def merge(parts: Sequence[Terminology]) -> Terminology:
    """What is in force once every later row has superseded the earlier ones.

    Inactive rows are gone, except concepts and RF2 terms. Concepts are in order of id, and each
    has a label and an IRI. The result's `remarks` and `skipped` are those of the merge alone.
    """
    if len(parts) > 1:
        parts = sorted(parts, key=_fingerprint)
    whole = Terminology.concat(_without_copies(parts))
    remarks: list[str] = []
    skipped: Counter[str] = Counter()
    _note_rival_releases(whole.vocabularies, remarks)

    def current(rows: pl.DataFrame, *content: str) -> pl.DataFrame:
        rows = latest(rows, "component").filter(_ACTIVE)
        return _distinct(rows, content) if content else rows

    concepts = latest(whole.concepts, *_CONCEPT)
    terms = latest(whole.terms, "component")
    unversioned = terms.filter(pl.col("component").is_null(), _ACTIVE).unique(maintain_order=True)
    terms = pl.concat([terms.filter(pl.col("component").is_not_null()), unversioned])
    dialects = current(whole.dialects)
    axioms = current(whole.axioms, "vocabulary", "subject", "text")
    # A release that comes classified has said all that it has to say in its inferred rows.
    raw = [part.axioms["component"] for part in parts if not part.relations["inferred"].any()]
    raw_ids = pl.concat([pl.Series("component", [], pl.String), *raw]).implode()
    raw_axioms = axioms.filter(pl.col("component").is_in(raw_ids))
    relations = _in_force(current(whole.relations), raw_axioms, concepts)
    _note_unplaced(axioms, relations, concepts, remarks)
    relations = _between_active(relations, concepts, skipped)
    concepts = pl.concat([concepts, _undeclared(relations, concepts, remarks)], how="diagonal")
    concepts = _labelled(concepts, terms, dialects).sort(_CONCEPT)
    if concepts["iri"].has_nulls():
        obo = bool(concepts["iri"].str.starts_with(OBO).any())
        concepts = concepts.with_columns(pl.col("iri").fill_null(iris(concepts["id"], obo=obo)))
    mapped = ("subject", "predicate", "object", "scenario", "part", "condition", "source")
    return Terminology(
        vocabularies=whole.vocabularies.sort(
            "vocabulary", "version", "title", descending=[False, True, False], nulls_last=True
        ).unique("vocabulary", keep="first", maintain_order=True),
        concepts=concepts,
        terms=terms,
        dialects=dialects,
        relations=relations,
        axioms=axioms,
        members=current(whole.members, "vocabulary", "refset", "member", "fields"),
        mappings=current(whole.mappings, *mapped),
        triples=whole.triples.unique(maintain_order=True) if len(parts) > 1 else whole.triples,
        remarks=remarks,
        skipped=+skipped,
    )


def latest(rows: pl.DataFrame, *key: str) -> pl.DataFrame:
    """The newest row for each key, and every row that has no key.

    A row with no date is not yet published, so it is the newest. On one date, active wins.
    """
    contested = rows.select(_repeated(key) & pl.col(key[-1]).is_not_null()).to_series()
    if not contested.any():
        return rows
    newness = [pl.col("effective").fill_null(2**31 - 1), _ACTIVE]
    if "label" in rows.columns:
        newness.append(pl.col("label").is_not_null())
    winners = rows.filter(contested).sort(newness, descending=True, maintain_order=True)
    return pl.concat(
        [rows.filter(~contested), winners.unique(key, keep="first", maintain_order=True)]
    )


def _repeated(key: Sequence[str]) -> pl.Expr:
    """True for each row whose key may recur. Hashes are far quicker to compare than strings."""
    first, *rest = (pl.col(name).hash(seed) for seed, name in enumerate(key))
    return sum(rest, first).is_duplicated()


def _distinct(rows: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    if not rows.select(_repeated(key).any()).item():
        return rows
    return rows.unique(key, keep="first", maintain_order=True)


def _fingerprint(part: Terminology) -> list[int]:
    return [int(rows.hash_rows().sum()) for rows in part.tables().values()]


def _without_copies(parts: Sequence[Terminology]) -> list[Terminology]:
    """The parts, less a compendium's copy of any vocabulary whose own release is among them."""
    is_copy = pl.col("role").eq_missing("copy")
    own = {name for part in parts for name in part.vocabularies.filter(~is_copy)["vocabulary"]}
    kept = []
    for part in parts:
        if outranked := own.intersection(part.vocabularies.filter(is_copy)["vocabulary"]):
            stays = ~pl.col("vocabulary").is_in(list(outranked))
            tables = {
                name: rows.filter(stays) if "vocabulary" in rows.columns else rows
                for name, rows in part.tables().items()
            }
            part = Terminology(**tables, remarks=part.remarks, skipped=part.skipped)
        kept.append(part)
    return kept


def _note_rival_releases(vocabularies: pl.DataFrame, remarks: list[str]) -> None:
    releases = vocabularies.filter(role="whole").select("vocabulary", "version").drop_nulls()
    releases = releases.unique().sort(pl.all())
    for (name,), rows in releases.group_by("vocabulary", maintain_order=True):
        if len(rows) > 1:
            versions = ", ".join(rows["version"])
            remarks.append(
                f"{name}: files of different versions were combined ({versions}). "
                "If they are releases and not modules, load only one."
            )


def _in_force(
    relations: pl.DataFrame, axioms: pl.DataFrame, concepts: pl.DataFrame
) -> pl.DataFrame:
    """A concept's inferred relationships or, if it was never classified, what was stated of it."""
    relations = relations.with_columns(
        pl.col("inferred").fill_null(False), pl.col("group").fill_null(0)
    )
    subject = ["vocabulary", "subject"]
    inferred = relations.filter("inferred")
    classified = inferred.filter(_IS_A).select(subject)

    def unclassified(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.join(classified, on=subject, how="anti", maintain_order="left")

    parents = named_parents(unclassified(axioms.filter(pl.col("component").is_not_null())))
    for end in ("subject", "object"):  # an extract's axioms name many classes that it leaves out
        on = ["vocabulary", end]
        parents = parents.join(
            concepts, left_on=on, right_on=_CONCEPT, how="semi", maintain_order="left"
        )
    stated = unclassified(relations.filter(~pl.col("inferred")))
    every = pl.concat([inferred, stated, parents])
    return _distinct(every, [*subject, "predicate", "object", "value", "group"])


def _note_unplaced(
    axioms: pl.DataFrame, relations: pl.DataFrame, concepts: pl.DataFrame, remarks: list[str]
) -> None:
    described = axioms.filter(pl.col("component").is_not_null())["subject"].implode()
    placed = relations.filter(_IS_A)["subject"].implode()
    unplaced = concepts.filter(_ACTIVE, pl.col("id").is_in(described), ~pl.col("id").is_in(placed))
    if len(unplaced):
        remarks.append(
            f"{len(unplaced):,} concept(s) have OWL axioms but no parent, such as "
            f"{unplaced['id'].min()!s}. `medkin classify` places them."
        )


def named_parents(axioms: pl.DataFrame) -> pl.DataFrame:
    """The is-a rows that RF2's OWL axioms state outright. A general inclusion states none."""
    named = r"^(?:Sub\w+Of|EquivalentClasses)\(\s*:(\d+)\s+"
    form = named + r"(?:ObjectIntersectionOf\((.*)\)|(.*))\s*\)"
    parts = pl.col("text").str.replace_all(r'"[^"]*"', "").str.extract_groups(form).struct
    rows = axioms.with_columns(subject="SCTID:" + parts[0], rest=parts[1].fill_null(parts[2]))
    innermost = r"\w+\([^()]*\)"
    while rows["rest"].str.contains(innermost).any():
        rows = rows.with_columns(pl.col("rest").str.replace_all(innermost, ""))
    rows = rows.with_columns(object=pl.col("rest").str.extract_all(r":\d+")).explode("object")
    rows = rows.drop_nulls("object").with_columns(
        object="SCTID" + pl.col("object"), predicate=pl.lit(IS_A), group=0, inferred=False
    )
    return conform(RELATIONS, rows)


def _between_active(
    relations: pl.DataFrame, concepts: pl.DataFrame, skipped: Counter[str]
) -> pl.DataFrame:
    """Without the is-a rows of retired concepts, which no hierarchy counts."""
    before = len(relations)
    for (vocabulary,), retired in concepts.filter(~_ACTIVE).group_by("vocabulary"):
        ids = retired["id"].implode()
        touches = pl.col("subject").is_in(ids) | pl.col("object").is_in(ids)
        relations = relations.filter(~(_IS_A & (pl.col("vocabulary") == vocabulary) & touches))
    skipped["is-a relationships of retired concepts"] += before - len(relations)
    return relations


def _undeclared(
    relations: pl.DataFrame, concepts: pl.DataFrame, remarks: list[str]
) -> pl.DataFrame:
    """Rows for the ends of is-a relationships that have none, so that siblings stay siblings."""
    is_a = relations.filter(_IS_A)
    ends = pl.concat(is_a.select("vocabulary", id=end) for end in ("subject", "object"))
    missing = ends.join(concepts, on=_CONCEPT, how="anti").unique().sort(_CONCEPT)
    for (vocabulary,), rows in missing.group_by("vocabulary", maintain_order=True):
        remarks.append(
            f"{vocabulary}: is-a relationships name {len(rows):,} concept(s) that no loaded file "
            f"declares, such as {rows['id'][0]}. They are in the hierarchy, with no further "
            "parents. If this is an extension or an extract, load its base too."
        )
    return missing.with_columns(active=pl.lit(True))


def _labelled(concepts: pl.DataFrame, terms: pl.DataFrame, dialects: pl.DataFrame) -> pl.DataFrame:
    """Give each concept that lacks a label its best term or, failing that, its code."""
    if not concepts["label"].has_nulls():
        return concepts
    dialect, kind = pl.col("dialect"), pl.col("kind")

    def preferred(where: pl.Expr) -> pl.Expr:
        chosen = dialects.filter(pl.col("preferred"), where)["term"]
        return (kind == "synonym") & pl.col("component").is_in(chosen.implode())

    rank = (
        pl.when(preferred(dialect == US_ENGLISH))
        .then(0)
        .when(preferred(dialect == GB_ENGLISH))
        .then(1)
        .when(preferred(~dialect.is_in([US_ENGLISH, GB_ENGLISH])))
        .then(2)
        .when(kind == "full-name")
        .then(3)
        .otherwise(4)
    )
    foreign = pl.col("language").fill_null("en") != "en"
    best = (
        terms.filter(kind.is_in(["synonym", "full-name"]))
        .select("vocabulary", "text", id="concept", rank=100 * ~_ACTIVE + 2 * rank + foreign)
        .sort("rank", maintain_order=True)
        .unique(_CONCEPT, keep="first")
    )
    code = pl.col("id").str.replace(r"^[^:]*:", "")
    labelled = concepts.join(best, on=_CONCEPT, how="left")
    return labelled.with_columns(label=pl.coalesce("label", "text", code))
