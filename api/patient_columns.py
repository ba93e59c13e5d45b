"""Patients' columns: which is the label, what kind each is, and which would give the label away."""

import difflib
import re
from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from medkin.numeric.cases import Objects
from medkin.ontology.cells import MISSING, Cells
from medkin.ontology.errors import FileError, InputError, NotFoundError
from medkin.ontology.sheets import fold
from medkin.reasoning.kernels import Floats

# "None" is left out: it is a real value, as for a test that was not ordered.
_BLANKS = [mark for mark in MISSING if mark != "none"]
_CODED = re.compile(r"(?i:(^|[\W_])(id|code|type|zip))$|[a-z](Id|ID|Code|Type)$")


def column_named(name: str, names: Iterable[str]) -> str | None:
    """The column that `name` means, whatever its case, spaces and punctuation."""
    names = list(names)
    return name if name in names else next((n for n in names if fold(n) == fold(name)), None)


def find_column(name: str, names: Collection[str]) -> str:
    if (found := column_named(name, names)) is None:
        raise NotFoundError(
            f"These patients have no column {name[:200]!r}. Columns: {', '.join(names) or 'none'}.",
            difflib.get_close_matches(name[:200], names),
        )
    return found


def categories(values: pl.Series) -> Objects:
    """In lower case, with 3.0 as 3, and with "" for unknown."""
    text = values.str.to_lowercase().str.replace(r"^(\d+)[.,]0+$", "$1")
    return text.set(text.is_in(_BLANKS).fill_null(True), "").to_numpy()


def labels(values: pl.Series) -> Objects:
    """As `categories`, but each in its commonest spelling."""
    rows = pl.DataFrame({"key": categories(values).astype(str), "text": values})
    spelling = pl.col("text").mode().min().over("key")
    named = rows.select(pl.when(pl.col("key") != "").then(spelling).otherwise(pl.lit("")))
    return named.to_series().to_numpy()


def numbers(name: str, values: pl.Series, *, strict: bool = True) -> Floats:
    """NaN for unknown. Unless `strict`, that includes text which is no number."""
    cells = Cells(name, values.to_frame("value").with_row_index("line", 1), {"value": name})
    try:
        return cells.numbers("value", strict=strict).to_numpy()
    except FileError as error:
        raise InputError(error.args[1]) from None


def kind_of(name: str, values: pl.Series) -> str:
    """number, category or text; or identifier, if hardly any two patients share a value."""
    known = values.filter(categories(values) != "")
    if not len(known):
        return "identifier"
    if not _CODED.search(name):
        stated = known.filter(known.str.to_lowercase() != "none")
        # A few results such as "<5" or "pending" do not make a column of numbers categories.
        parsed = np.isfinite(numbers(name, stated, strict=False))
        if len(stated) and (parsed.all() or (parsed.mean() > 0.9 and stated.n_unique() > 10)):
            return "number"
    if known.str.count_matches(r"\s+").to_numpy().mean() >= 4 and known.n_unique() > 10:
        return "text"
    return "identifier" if known.n_unique() > max(10, 0.8 * len(known)) else "category"


def gives_away(values: Objects, truth: Objects) -> bool:
    """Whether patients who share a value share their label, far beyond chance.

    That is a copy of the label, such as its name beside its code, or a finer form of it.
    """
    rows = pl.DataFrame({"value": values.astype(str), "label": truth.astype(str)})
    rows = rows.filter(pl.col("value") != "", pl.col("label") != "")
    counts = (
        rows.group_by("value", "label")
        .len()
        .group_by("value")
        .agg(all=pl.sum("len"), most=pl.max("len"))
    )
    repeats = len(rows) - len(counts)
    if repeats < 0.2 * len(rows) or rows["label"].n_unique() < 2:
        return False
    shares = rows["label"].value_counts()["count"].to_numpy() / len(rows)
    strays = int((counts["all"] - counts["most"]).sum())
    # Against the strays that there would be if everybody were given the commonest label.
    nearly_none = strays <= 0.02 * len(rows) * (1 - shares.max())
    sizes = counts["all"].to_numpy().astype(float)
    chance = np.logaddexp.reduce(np.outer(sizes, np.log(shares)), axis=1).sum()
    return bool(nearly_none and chance < np.log(1e-3))
