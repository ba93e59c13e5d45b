"""The sheet on which an expert scores pairs of patients."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medkin.kg.generation import Generation
from medkin.ontology.errors import FileError, InputError, NotFoundError
from medkin.ontology.files import File, replacing
from medkin.patient_sets import Patients
from medkin.results import to_csv, warn

# A sheet's path, or (patient, patient, score) for each pair.
Scores = str | os.PathLike[str] | Iterable[tuple[str, str, float]]

PAIR = ("cohort_a", "id_a", "cohort_b", "id_b")


@dataclass(frozen=True)
class Pair:
    a: str  # as cohort/id
    b: str
    hint: float | None  # the weighted mean of the known feature similarities
    features: dict[str, float | None]
    about_a: str
    about_b: str


def write_sheet(pairs: Sequence[Pair], path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise FileError(path, "needs the suffix .csv.")
    if path.exists():
        raise FileError(path, "exists, and may hold somebody's scores. Name a new file.")
    names = [f"{name} similarity" for name in pairs[0].features] if pairs else []
    lines = [["patient_a", "patient_b", "score", "hint", "about_a", "about_b", *names]]
    for pair in pairs:
        hint, *rest = (
            "" if v is None else f"{v:.2f}" for v in (pair.hint, *pair.features.values())
        )
        lines.append([pair.a, pair.b, "", hint, pair.about_a, pair.about_b, *rest])
    with replacing(path) as staged:
        staged.write_text(to_csv(lines), "utf-8")


def read_scores(generation: Generation, scores: Scores) -> pl.DataFrame:
    """A row of `PAIR` and `score` for each pair, whichever of its patients came first."""
    if isinstance(scores, str | os.PathLike):
        source, rows = f"{os.fspath(scores)}, line", _read_sheet(Path(scores).expanduser())
    else:
        schema = {"a": pl.String, "b": pl.String, "score": pl.Float64}
        source, rows = "Pair", pl.DataFrame(list(scores), schema, orient="row", strict=False)
        rows = rows.with_row_index("line", 1)
    if rows.is_empty():
        raise InputError("No pair has a score. Fill in the score column, from 0 to 1.")

    def refuse(wrong: pl.Expr, cause: str) -> None:
        if len(found := rows.filter(wrong)):
            raise InputError(f"{source} {found['line'][0]}: {cause.format(found['score'][0])}")

    score = pl.col("score")
    refuse(~score.is_between(0, 1).fill_null(False), "the score {} is not from 0 to 1.")
    try:
        a, b = (Patients.named(generation, rows[side].to_list()).table for side in "ab")
    except NotFoundError as error:
        raise NotFoundError(f"A scored pair cannot be used. {error}") from None
    swap = a["name"] > b["name"]
    rows = rows.with_columns(
        second[column].zip_with(swap, first[column]).alias(f"{column}_{side}")
        for side, first, second in (("a", a, b), ("b", b, a))
        for column in ("cohort", "id")
    )
    refuse(pl.lit(a["name"] == b["name"]), "a patient is paired with themselves.")
    refuse(score != score.first().over(PAIR), "this pair was given another score before. Keep one.")
    return rows.select(*PAIR, "score").unique(PAIR, maintain_order=True)


def _read_sheet(path: Path) -> pl.DataFrame:
    from medkin.ontology.sheets import require

    names = {"a": "patient_a|a|patient_1", "b": "patient_b|b|patient_2", "score": "score"}
    parts = []
    for sheet in require(File.at(path), *names.values()):
        cells = sheet.read(a=names["a"], b=names["b"], score=names["score"])
        # The apostrophe is what kept an id such as -5 or @x from being a formula.
        ids = [cells.required(side).str.replace(r"^'([=+\-@])", "$1") for side in "ab"]
        parts.append(cells.frame.select("line", *ids, score=cells.numbers("score")))
    rows = pl.concat(parts)
    if 0 < (blank := rows["score"].null_count()) < len(rows):
        warn(f"{blank:,} of the sheet's {len(rows):,} pairs have no score, and are passed over.")
    return rows.drop_nulls("score")
