"""Description, concept and member filters, and history supplements, as table queries."""

import json
import operator
import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from medkin.ontology.errors import InputError
from medkin.reasoning.ecl import aliases
from medkin.reasoning.ecl import tree as t
from medkin.reasoning.ecl.substrate import Substrate
from medkin.reasoning.kernels import Mask

MAX_SEARCH_CHARACTERS = 500

Ids = Callable[[t.Constraint], pl.Series]

_ORDER = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TYPE = pl.col("kind").replace_strict(
    {"full-name": aliases.FULL_NAME, "definition": aliases.DEFINITION}, default=aliases.SYNONYM
)
_STATUS = pl.when("defined").then(pl.lit(aliases.DEFINED)).otherwise(pl.lit(aliases.PRIMITIVE))
_COLUMNS = {
    "moduleid": pl.col("module"),
    "effectivetime": pl.col("effective").fill_null(0),
    "active": pl.col("active"),
    "definitionstatusid": "SCTID:" + _STATUS,
    "term": pl.col("text"),
    "language": pl.col("language").fill_null("en").str.to_lowercase().str.head(2),
    "typeid": "SCTID:" + _TYPE,
    "id": pl.col("component"),
    "referencedcomponentid": pl.col("member"),
    "refsetid": pl.col("refset"),
}
_MEMBER_COLUMNS = ("moduleid", "effectivetime", "active", "referencedcomponentid", "refsetid")


def by_concept(substrate: Substrate, found: Mask, block: Sequence[t.Filter], ids: Ids) -> Mask:
    tests = [_test(_COLUMNS[each.name], each, ids) for each in block]
    fits = substrate.concepts.select(pl.all_horizontal(tests).fill_null(False)).to_series()
    return np.where(fits, found, False)


def by_description(substrate: Substrate, found: Mask, block: Sequence[t.Filter], ids: Ids) -> Mask:
    """The concepts that have one description that passes every filter of the block."""
    names = {each.name for each in block}
    terms = substrate.descriptions
    rows = terms.lazy().filter(pl.Series(found[terms["number"].to_numpy()]))
    if "active" not in names:
        rows = rows.filter("active")
    if "typeid" not in names:  # only SNOMED CT counts a definition as a description
        rows = rows.filter((pl.col("kind") != "definition") | pl.col("component").is_not_null())
    for each in block:
        is_dialect = each.name == "dialect"
        rows = rows.filter(
            _in_dialect(substrate, each, ids)
            if is_dialect
            else _test(_COLUMNS[each.name], each, ids)
        )
    return _marked(substrate, rows.select("number").collect().to_series())


def members(substrate: Substrate, constraint: t.Members, ids: Ids) -> Mask:
    if len(constraint.fields) > 1 or "*" in constraint.fields:
        raise t.UnsupportedError("several reference set fields, which give rows and not concepts")
    if any(
        each.name == "active" and each.values[0] != (each.operator == "=")
        for each in constraint.filters
    ):
        raise t.UnsupportedError("inactive reference set members, which are not kept")
    refsets = pl.Series(list(substrate.members), dtype=pl.String)
    if constraint.refsets != t.Wildcard():
        refsets = refsets.filter(refsets.is_in(ids(constraint.refsets).implode()))
    tables = [substrate.members[refset] for refset in refsets]
    needed = {*constraint.fields, *(each.name for each in constraint.filters)}
    fitting = [rows for rows in tables if needed <= _fields(rows).keys()]
    if tables and not fitting:
        raise InputError(
            f"No such reference set has the field(s) {', '.join(sorted(needed))}. "
            f"The first has {', '.join(_fields(tables[0]))}."
        )
    found = np.zeros(len(substrate), bool)
    for rows in fitting:
        fields = _fields(rows)
        for each in constraint.filters:
            rows = rows.filter(_test(fields[each.name], each, ids))
        if not constraint.fields:
            found |= _marked(substrate, rows["number"])
            continue
        values = rows.select(_as_id(fields[constraint.fields[0]])).to_series().drop_nulls()
        if not values.str.contains(r"^SCTID:[0-9]{6,18}$").all():
            raise t.UnsupportedError(f"the field {constraint.fields[0]}, which holds no concepts")
        found |= substrate.named(values.unique().to_list())
    return found


def predecessors(substrate: Substrate, found: Mask, associations: list[str]) -> Mask:
    """The retired concepts that the association reference sets lead from to any of `found`."""
    if len(substrate) and not substrate.ids[0].startswith("SCTID:"):
        raise t.UnsupportedError("a history supplement outside SNOMED CT")
    targets = substrate.ids.filter(found).implode()
    retired = np.zeros(len(substrate), bool)
    for refset in substrate.members.keys() & associations:
        rows = substrate.members[refset]
        if (target := _fields(rows).get("targetcomponentid")) is not None:
            retired |= _marked(substrate, rows.filter(_as_id(target).is_in(targets))["number"])
    return retired


def compared(
    column: pl.Expr,
    sign: str,
    values: Sequence[t.Value | t.Dialect | str],
    ids: Ids,
    *,
    exact: bool = False,
) -> pl.Expr:
    """With `exact`, text whose search style is not stated must be equal."""

    def fits(value: t.Value | t.Dialect | str) -> pl.Expr:
        match value:
            case bool():
                spellings = ["true", "1"] if value else ["false", "0"]
                return column.cast(pl.String).str.to_lowercase().is_in(spellings)
            case float():
                order = _ORDER.get(sign, operator.eq)
                test: pl.Expr = order(column.cast(pl.Float64, strict=False), value)
                return test
            case t.Search(None, text) if exact:
                return column == _unescaped(text)
            case t.Search():
                return _search(column, value)
            case str() | t.Dialect():
                return column.eq(value)
        return _as_id(column).is_in(ids(value).implode())

    if all(isinstance(value, t.Concept) for value in values):
        values = [t.Compound("OR", tuple(v for v in values if isinstance(v, t.Concept)))]
    elif all(isinstance(value, str) for value in values):
        return column.is_in(values) != (sign == "!=")
    found = pl.any_horizontal(map(fits, values))
    return ~found if sign == "!=" else found


def _test(column: pl.Expr, filter: t.Filter, ids: Ids) -> pl.Expr:
    return compared(column, filter.operator, filter.values, ids)


def _search(column: pl.Expr, search: t.Search) -> pl.Expr:
    """`match` wants each word at the start of some word, and `wild` the whole text."""
    if len(search.text) > MAX_SEARCH_CHARACTERS:
        raise InputError(f"A search term has over {MAX_SEARCH_CHARACTERS} characters, the limit.")
    if search.style == "wild":
        parts = re.findall(r"\\.|.", search.text, re.DOTALL)
        pattern = "".join(".*" if part == "*" else pl.escape_regex(part[-1]) for part in parts)
        return column.str.contains(f"(?is)^{pattern}$")
    words = map(pl.escape_regex, _unescaped(search.text).split())
    return pl.all_horizontal(column.str.contains(rf"(?i)(?:^|[^\pL\pN]){word}") for word in words)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _in_dialect(substrate: Substrate, filter: t.Filter, ids: Ids) -> pl.Expr:
    def accepted(dialect: t.Dialect) -> pl.Expr:
        asked = dialect.acceptabilities or (aliases.PREFERRED, aliases.ACCEPTABLE)
        preferred = pl.col("preferred")
        level = (preferred & (aliases.PREFERRED in asked)) | (
            ~preferred & (aliases.ACCEPTABLE in asked)
        )
        return pl.col("dialect").is_in(ids(dialect.refsets).implode()) & level

    tests = [accepted(each) for each in filter.values if isinstance(each, t.Dialect)]
    terms = substrate.dialects.filter(pl.any_horizontal(tests))["term"]
    return pl.col("component").is_in(terms.implode()) == (filter.operator == "=")


def _fields(rows: pl.DataFrame) -> dict[str, pl.Expr]:
    """A reference set's columns, by their names in lower case."""
    own = json.loads(rows["fields"][0] or "{}")
    further = {
        name.lower(): pl.col("fields").str.json_path_match(f"$.{name}")
        for name in own
        if name.isalpha()
    }
    return {name: _COLUMNS[name] for name in _MEMBER_COLUMNS} | further


def _as_id(column: pl.Expr) -> pl.Expr:
    return pl.when(column.str.contains(":", literal=True)).then(column).otherwise("SCTID:" + column)


def _marked(substrate: Substrate, numbers: pl.Series) -> Mask:
    found = np.zeros(len(substrate), bool)
    found[numbers.drop_nulls().to_numpy()] = True
    return found
