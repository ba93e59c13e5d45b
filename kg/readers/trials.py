"""What the three trial formats share."""

import re

import polars as pl

from medkin.kg.readers.documents import ShapeError
from medkin.kg.readers.people import years
from medkin.kg.records import Records

SEXES = {"female": "female", "f": "female", "women": "female"}
SEXES |= {"male": "male", "m": "male", "men": "male"}
ANY_SEX = ("all", "both", "any")

_STATUSES = {"UNKNOWN_STATUS": "UNKNOWN"}


def age_limit(written: str | None, *, upper: bool) -> float | None:
    if not written or written.upper() in ("N/A", "NA"):
        return None
    if (limit := years(written, upper_limit=upper)) is None:
        raise ShapeError(f"the age limit {written[:40]!r} is not an age, such as '18 Years'.")
    return limit


def sex_limit(written: str | None) -> str | None:
    if written and written.lower() not in (*SEXES, *ANY_SEX):
        raise ShapeError(f"the sex {written[:40]!r} is not ALL, FEMALE or MALE.")
    return SEXES.get((written or "").lower())


def status(written: str | None) -> str | None:
    """`Active, not recruiting` as API v2 spells it."""
    spelt = re.sub(r"\W+", "_", (written or "").upper()).strip("_")
    return _STATUSES.get(spelt, spelt) or None


def phase(written: str | None) -> str | None:
    """`Phase 1/Phase 2` as PHASE1/PHASE2."""
    spelt = (written or "").upper().replace("N/A", "NA").replace("EARLY ", "EARLY_")
    return spelt.replace(" ", "").replace("|", "/") or None


def latest(records: Records) -> Records:
    """Keep the last update of each trial, and count the others."""
    ranked = records.trials.with_row_index().sort("updated", maintain_order=True)
    kept = ranked.unique("id", keep="last").sort("index").drop("index")
    if repeats := records.trials.height - kept.height:
        records.skipped["older or repeated copy of a trial"] += repeats
    if blank := kept.filter(pl.col("criteria").is_null()).height:
        records.remarks.append(f"No eligibility criteria are given for {blank:,} of the trials.")
    records.trials = kept
    return records
