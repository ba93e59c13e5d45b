"""Concepts, terms, relations and mappings from the triples of an OWL ontology or SKOS scheme."""

import re
from collections.abc import Iterator, Mapping

import polars as pl

from medkin.ontology.columns import each_distinct
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import NAMESPACES, curie, is_iri, prefix_of, to_curie
from medkin.ontology.readers.common import MATCHES, commonest, of_vocabulary
from medkin.ontology.readers.obo_logic import property_name
from medkin.ontology.readers.owl_names import ClassNames, split
from medkin.ontology.tables import IS_A, Terminology

# Annotation properties go by local name, since many ontologies coin their own `synonym`.
_TERMS = {
    "label": "label|preflabel",
    "synonym": r"hasexactsynonym|altlabel|synonyms?_?\d*|iao_0000118|alternative_term",
    "broad": "hasbroadsynonym",
    "narrow": "hasnarrowsynonym",
    "related": "hasrelatedsynonym|hassynonym|hiddenlabel",
    "definition": "iao_0000115|definition|isdefinedby",
    "comment": r"comment|scopenote|example_?\d*",
}
MAPPINGS = MATCHES | {
    "IAO_0100001": "replaced-by",
    "isReplacedBy": "replaced-by",
    "replacedBy": "replaced-by",
    "consider": "consider",
    "hasAlternativeId": "replaces",
}
_BUILT_IN = (
    "^<(?:" + "|".join(re.escape(NAMESPACES[x]) for x in ("owl", "rdf", "rdfs", "xsd")) + ")"
)
_SUBJECT, _PREDICATE, _OBJECT = pl.col("subject"), pl.col("predicate"), pl.col("object")


def term(name: str) -> str:
    """A predeclared CURIE, such as owl:Class, in N-Triples syntax."""
    prefix, _, local = name.partition(":")
    return f"<{NAMESPACES[prefix]}{local}>"


def interpret(file: File, triples: pl.DataFrame, prefixes: Mapping[str, str]) -> Terminology:
    """What the triples say of named classes. They are kept too, for the logic in the rest."""
    edges = _edges(triples)
    is_a = edges.filter(_PREDICATE == IS_A)
    declared = _typed(triples, "owl:Class", "rdfs:Class", "skos:Concept")
    classes = pl.concat([declared, is_a["subject"], is_a["object"]])
    classes = classes.filter(_is_class(classes)).unique(maintain_order=True)
    said = triples.filter(term("rdf:type") != _PREDICATE, _SUBJECT.is_in(classes.implode()))
    described = said["subject"].unique() if len(said) else classes

    about = triples.filter(
        _SUBJECT.is_in(_typed(triples, "owl:Ontology", "skos:ConceptScheme").head(1).implode())
    )
    names = ClassNames(_name(file, about, classes), _bare(classes), _bare(described), prefixes)
    mappings = _mappings(triples, classes, names)
    if classes.is_empty():
        if mappings.is_empty():
            raise FileError(file, "holds no OWL classes, SKOS concepts or mappings.")
        return Terminology(
            mappings=mappings.with_columns(source=pl.lit(file.stem)), triples=triples
        )

    def ids(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        return rows.with_columns(each_distinct(_bare(rows[c]), names.id).alias(c) for c in columns)

    def stated(*predicates: str) -> list[str]:
        return [text for name in predicates for text in _text(_with(about, name)["object"])]

    terms = _terms(said)
    concepts = _concepts(triples, classes, terms)
    terms = terms.join(
        concepts,
        left_on=["concept", "text"],
        right_on=["id", "label"],
        how="anti",
        maintain_order="left",
    ).with_columns(pl.col("kind").replace("label", "synonym"))
    part = of_vocabulary(
        names.vocabulary,
        next(iter(stated("dcterms:title", "rdfs:label", "skos:prefLabel")), None),
        next(iter(stated("owl:versionInfo", "owl:versionIRI")), None),
        concepts=ids(concepts, "id"),
        terms=ids(terms, "concept"),
        relations=ids(edges, "subject", "object"),
        mappings=mappings.with_columns(source=pl.lit(names.vocabulary)),
        triples=triples,
    )
    part.remarks += [
        f"{file} imports {iri}, which was not fetched." for iri in stated("owl:imports")
    ]
    return part


def _with(triples: pl.DataFrame, *predicates: str) -> pl.DataFrame:
    return triples.filter(_PREDICATE.is_in(list(map(term, predicates)))).select("subject", "object")


def _typed(triples: pl.DataFrame, *types: str) -> pl.Series:
    return _with(triples, "rdf:type").filter(_OBJECT.is_in(list(map(term, types))))["subject"]


def _is_class(terms: pl.Series) -> pl.Series:
    return terms.str.contains("^<[^<]") & ~terms.str.contains(_BUILT_IN)


def _bare(terms: pl.Series) -> pl.Series:
    return terms.str.strip_chars("<>")


def _text(terms: pl.Series) -> pl.Series:
    """A literal's text, or an IRI. N-Triples escapes its strings as JSON does."""
    quoted = terms.str.extract(r'^(".*")[^"]*$')
    return quoted.str.json_decode(pl.String).fill_null(_bare(terms)).str.strip_chars()


def _name(file: File, about: pl.DataFrame, classes: pl.Series) -> str:
    """What to call classes that have no prefix: the last word of the ontology's IRI."""
    iris = _bare(about["subject"].filter(about["subject"].str.starts_with("<")))
    if iris.is_empty():
        iris = _bare(classes).str.replace(r"[^/#]*$", "")
    for word in reversed(re.split(r"[/#:]+", commonest(iris))[2:]):
        if re.match(r"(?!v\d|ontology$|scheme$)[A-Za-z]", word):
            return word.partition(".")[0]
    return file.stem


def _edges(triples: pl.DataFrame) -> pl.DataFrame:
    """Named parents, and existential restrictions to named classes."""
    above = pl.concat(
        [
            _with(triples, "rdfs:subClassOf", "skos:broader"),
            _with(triples, "skos:narrower").select(subject="object", object="subject"),
        ]
    )
    above = above.filter(_is_class(above["subject"]))
    above = pl.concat([above, _conjuncts(triples, above)])
    parents = above.filter(_is_class(above["object"]))
    # A class that has only a logical definition belongs under its genus.
    definitions = _with(triples, "owl:equivalentClass").join(
        parents, on="subject", how="anti", maintain_order="left"
    )
    parents = pl.concat([parents, _conjuncts(triples, definitions)])
    restrictions = (
        above.rename({"object": "node"})
        .join(
            _with(triples, "owl:onProperty").select(node="subject", predicate="object"),
            on="node",
            maintain_order="left",
        )
        .join(
            _with(triples, "owl:someValuesFrom").rename({"subject": "node"}),
            on="node",
            maintain_order="left",
        )
        .filter(_PREDICATE.str.starts_with("<"))
    )
    predicates = each_distinct(_bare(restrictions["predicate"]), property_name)
    edges = pl.concat(
        [
            parents.select("subject", predicate=pl.lit(IS_A), object="object"),
            restrictions.select("subject", predicate=predicates, object="object"),
        ]
    )
    edges = edges.filter(_is_class(edges["subject"]), _is_class(edges["object"]))
    return edges.filter((_PREDICATE != IS_A) | (_SUBJECT != _OBJECT)).unique(maintain_order=True)


def _conjuncts(triples: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Each subject with the operands of its object, where that is an intersection."""
    lists = _with(triples, "owl:intersectionOf").rename({"subject": "object", "object": "cell"})
    heads = pairs.filter(_OBJECT.str.starts_with("_:")).join(
        lists, on="object", maintain_order="left"
    )
    first, rest = (
        dict(_with(triples, name).iter_rows()) if len(heads) else {}
        for name in ("rdf:first", "rdf:rest")
    )

    def items(cell: str) -> Iterator[str]:
        seen = set()
        while cell in first and cell not in seen:
            seen.add(cell)
            yield first[cell]
            cell = rest.get(cell, "")

    rows = [(subject, item) for subject, _, cell in heads.iter_rows() for item in items(cell)]
    return pl.DataFrame(rows, schema=pairs.schema, orient="row")


def term_kind(predicate: str) -> str | None:
    name = split(predicate[1:-1])[1].lower()
    return next((kind for kind, names in _TERMS.items() if re.fullmatch(names, name)), None)


def _terms(said: pl.DataFrame) -> pl.DataFrame:
    rows = said.filter(_OBJECT.str.starts_with('"'))
    rows = rows.with_columns(kind=each_distinct(rows["predicate"], term_kind)).drop_nulls("kind")
    return rows.select(
        "kind",
        concept="subject",
        text=_text(rows["object"]),
        language=_OBJECT.str.extract(r'"@([a-z]+)[\w-]*$'),
        preferred=term("skos:prefLabel") == _PREDICATE,
    ).filter(pl.col("text") != "")


def _concepts(triples: pl.DataFrame, classes: pl.Series, terms: pl.DataFrame) -> pl.DataFrame:
    foreign = pl.col("language").fill_null("en") != "en"
    labels = terms.filter(kind="label").sort(foreign, ~pl.col("preferred"), "language", "text")
    labels = labels.unique("concept", keep="first").select(id="concept", label="text")
    retired = _with(triples, "owl:deprecated").filter(_OBJECT.str.contains('^"(?:true|1)"'))
    retired_ids = pl.concat([retired["subject"], _typed(triples, "owl:DeprecatedClass")])
    defined = _with(triples, "owl:equivalentClass").filter(_OBJECT.str.starts_with("_:"))
    rows = pl.DataFrame({"id": classes, "iri": _bare(classes)})
    rows = rows.join(labels, on="id", how="left", maintain_order="left")
    numbered = rows["iri"].str.contains(r"/[A-Za-z]+_\d{5,}$")  # such a name is no label
    unlabelled = rows["iri"].set(rows["label"].is_not_null() | numbered, None)
    local = each_distinct(unlabelled, lambda iri: " ".join(split(iri)[1].replace("_", " ").split()))
    return rows.with_columns(
        pl.col("label").fill_null(local),
        active=~pl.col("id").is_in(retired_ids.implode()),
        defined=pl.col("id").is_in(defined["subject"].implode()),
    )


def _mappings(triples: pl.DataFrame, classes: pl.Series, names: ClassNames) -> pl.DataFrame:
    """A property named after a system, such as `CUI`, holds cross-references to that system."""
    local = each_distinct(triples["predicate"], lambda predicate: split(predicate[1:-1])[1])
    rows = triples.with_columns(
        predicate=each_distinct(local, MAPPINGS.get), system=each_distinct(local, prefix_of)
    ).filter(
        _PREDICATE.is_not_null() | pl.col("system").is_not_null(),
        _SUBJECT.is_in(classes.implode()) | local.str.ends_with("Match"),
        _SUBJECT.str.starts_with("<"),
        ~_OBJECT.str.contains(f'^_:|^"\\s*"|{_BUILT_IN}'),
    )

    def target(text: str, system: str | None) -> str:
        if is_iri(text):
            return names.id(text)
        return curie(system, text) if system else to_curie(text) or text

    targets = list(map(target, _text(rows["object"]), rows["system"]))
    rows = rows.select(
        subject=each_distinct(_bare(rows["subject"]), names.id),
        predicate=_PREDICATE.fill_null("xref"),
        object=pl.Series(targets, dtype=pl.String),
    )
    merged = rows.filter(predicate="replaces").select(
        subject="object", predicate=pl.lit("replaced-by"), object="subject"
    )
    return pl.concat([rows.filter(_PREDICATE != "replaces"), merged])
