"""What several readers share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

import polars as pl
from lxml import etree

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import prefix_of
from medkin.ontology.tables import IS_A, Terminology

Element = Any  # lxml has no types

# SKOS mapping properties, and the others that SSSOM allows, by local name.
MATCHES = {
    "exactMatch": "exact",
    "equivalentClass": "exact",
    "sameAs": "exact",
    "closeMatch": "approximate",
    "broadMatch": "broad",
    "narrowMatch": "narrow",
    "relatedMatch": "related",
    "hasDbXref": "xref",
}


def lines(file: File, content: str) -> pl.DataFrame:
    """The `text` of each line that is not blank, and its number, `line`."""
    text = pl.Series("text", [content]).str.split("\n").explode().str.strip_chars()
    rows = text.to_frame().with_row_index("line", 1).filter(pl.col("text") != "")
    if rows.is_empty():
        raise FileError(file, "is empty.")
    return rows


def refuse(file: File, rows: pl.DataFrame, wrong: pl.Expr, cause: str) -> None:
    """Raise for the first of `rows` that is `wrong`. `cause` may name its columns in braces."""
    for row in rows.filter(wrong).head(1).iter_rows(named=True):
        shown = {name: "" if value is None else str(value)[:60] for name, value in row.items()}
        raise FileError(file, cause.format_map(shown), row["line"])


def xml_root(file: File) -> str | None:
    """The name of an XML file's outermost element, less any prefix."""
    prologue = rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+"
    found = re.match(prologue + rb"<(?:[\w.-]+:)?([\w.-]+)(?:\s|/?>)", file.head, re.DOTALL)
    return found[1].decode() if found else None


def run_xml_parser(file: File, content: bytes, target: object = None) -> Element:
    """libxml2 caps nesting and the expansion of entities. It is not let fetch anything."""
    parser = etree.XMLParser(
        resolve_entities="internal", remove_comments=True, remove_pis=True, target=target
    )
    try:
        return etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        cause = f"is truncated or is not well-formed XML ({error.msg}). Get a new copy."
        if "amplification" in error.msg:
            cause = "has XML entities that expand to many times its size, which is refused."
        raise FileError(file, cause, error.lineno) from None


def parse_xml(file: File, name: str) -> Element:
    """The outermost element, which must have this name."""
    root = run_xml_parser(file, file.read())
    if etree.QName(root).localname != name:
        raise FileError(file, f"starts with <{root.tag}>, where <{name}> was expected.")
    return root


def words(element: Element | None) -> str:
    """An element's text, with its white space tidied."""
    return "" if element is None else " ".join("".join(element.itertext()).split())


def required(file: File, element: Element, child: str) -> str:
    """The text of a child that the format demands."""
    if text := words(element.find(child)):
        return text
    raise FileError(file, f"<{element.tag}> has no <{child}>.", element.sourceline)


def commonest(names: pl.Series) -> str:
    """The most frequent name; of several, the first in the alphabet."""
    return str(names.drop_nulls().mode().min())


def as_prefix(name: str) -> str:
    """A prefix for a vocabulary that has only a title or a file name."""
    words = re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")
    return prefix_of(name) or (words if words[:1].isalpha() else f"V{words}")


def own_prefix(name: str, ids: pl.Series) -> str:
    """The prefix of an ontology's own terms, which those that it imports may outnumber."""
    prefixes = ids.str.extract(r"^([A-Za-z][\w.-]*):[^/]").drop_nulls()
    if prefixes.is_empty():
        return as_prefix(name)
    named = prefixes.filter(prefixes.str.to_uppercase() == re.split(r"[.-]", name)[0].upper())
    prefix = commonest(named if len(named) else prefixes)
    return prefix_of(prefix) or prefix


def of_vocabulary(
    name: str,
    title: str | None = None,
    version: str | None = None,
    role: str = "whole",
    **tables: pl.DataFrame,
) -> Terminology:
    """Tables whose rows all belong to one vocabulary."""
    about = {"vocabulary": name, "title": title or name, "version": version or None, "role": role}
    owned = {
        table: rows.with_columns(vocabulary=pl.lit(name))
        for table, rows in tables.items()
        if not rows.is_empty()
    }
    return Terminology(vocabularies=pl.DataFrame([about]), **owned, remarks=[], skipped=Counter())


class Classification:
    """Collects the codes of a classification, one by one."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.labels: dict[str, str] = {}
        self.parents: defaultdict[str, list[str]] = defaultdict(list)
        self.terms: list[tuple[str, str, str]] = []

    def add(self, code: str, label: str, parent: str | None = None) -> None:
        """A block of one category has that category's code, so the two become one concept."""
        self.labels[code] = label
        if parent and parent != code and parent not in self.parents[code]:
            self.parents[code].append(parent)

    def name_groups(self) -> None:
        """Label the parents that the file does not list, with what their codes' titles share."""
        below: defaultdict[str, list[list[str]]] = defaultdict(list)
        for code in sorted(self.labels, key=len, reverse=True):
            title = self.labels[code].replace(",", "").split()
            if not title:
                title = list(commonprefix(below[code]))  # noqa: RUF071
                hint = f" ({' '.join(title)} ...)" if title else ""
                self.labels[code] = f"Codes {code}{hint}"
            for parent in self.parents[code]:
                below[parent].append(title)

    def terminology(self, file: File, title: str, version: str | None = None) -> Terminology:
        if not self.labels:
            raise FileError(file, "holds no codes.")

        def frame(rows: Iterable[tuple[str, ...]], ids: list[str], *rest: str) -> pl.DataFrame:
            schema = dict.fromkeys([*ids, *rest], pl.String)
            table = pl.DataFrame(list(rows), schema=schema, orient="row")
            return table.with_columns(
                (f"{self.prefix}:" + pl.col(each)).alias(each) for each in ids
            )

        edges = ((code, parent, IS_A) for code, above in self.parents.items() for parent in above)
        return of_vocabulary(
            self.prefix,
            title,
            version,
            concepts=frame(self.labels.items(), ["id"], "label"),
            terms=frame(self.terms, ["concept"], "text", "kind"),
            relations=frame(edges, ["subject", "object"], "predicate"),
        )
