"""Users' corrections to the reading of criteria.

A correction is filed under its criterion's text, so it survives reloads and renumbering, and
lapses if the registry rewords that criterion.
"""

import polars as pl

from medkin.kg.criteria import tabulate
from medkin.kg.generation import Draft
from medkin.kg.lexicon import scanner
from medkin.reasoning.text.criteria import read_criterion

_PLACE = ("trial", "text", "repeat")
_KEPT = ("text", "start", "end", "cohort", "heading")
# The same words can stand twice in a trial, even once in each list.
_REPEAT = pl.int_range(pl.len()).over("trial", "text").alias("repeat")


def record_correction(
    draft: Draft,
    trial: str,
    criteria: pl.DataFrame,
    number: int,
    wording: str | None,
    exclusion: bool | None,
) -> None:
    """File a correction to one of a trial's `criteria`, or withdraw it if there is nothing new."""
    row = criteria.with_columns(_REPEAT).row(number - 1, named=True)
    place = {"trial": trial, "text": row["text"], "repeat": row["repeat"]}
    known = draft.manifest.settings.pop("corrections", [])
    kept = [each for each in known if not place.items() <= each.items()]
    if wording is not None or exclusion is not None:
        wording = wording or row["corrected"] or row["text"]
        barring = row["exclusion"] if exclusion is None else exclusion
        kept.append(place | {"wording": wording, "barring": barring})
    if kept:
        draft.manifest.settings["corrections"] = kept


def corrected(draft: Draft, criteria: pl.DataFrame, clauses: pl.DataFrame) -> list[pl.DataFrame]:
    """The two tables, with each corrected criterion's rows replaced."""
    corrections = draft.manifest.settings.get("corrections")
    if not corrections:
        return [criteria, clauses]
    filed = pl.DataFrame(corrections)
    theirs = criteria.join(filed, on="trial", how="semi", maintain_order="left")
    changed = theirs.with_columns(_REPEAT).join(filed, on=_PLACE)
    reread = []
    for row in changed.iter_rows(named=True):
        criterion = read_criterion(scanner(draft), row["wording"], row["barring"])
        own = {name: row[name] for name in _KEPT}
        reread.append(
            (row["trial"], row["number"], criterion._replace(corrected=row["wording"], **own))
        )
    return [
        pl.concat(
            [old.join(changed, on=["trial", "number"], how="anti", maintain_order="left"), new]
        )
        for old, new in zip((criteria, clauses), tabulate(reread), strict=True)
    ]
