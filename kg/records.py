"""The table model that every patient and trial record is read into."""

from dataclasses import dataclass

import polars as pl

from medkin.ontology.tables import Schema, Tables, table

PATIENTS: Schema = {
    "id": pl.String,
    "sex": pl.String,  # female, male or other
    "age": pl.Float64,  # in years, where the source states it; at `as_of` if that is set
    "born": pl.Date,
    "dead": pl.Boolean,
    "died": pl.Date,
    "as_of": pl.Date,  # the last record, set only where dates are shifted
    "synthetic": pl.Boolean,
}
# Labels and any other columns, as written.
ATTRIBUTES: Schema = {"patient": pl.String, "name": pl.String, "value": pl.String}
FACTS: Schema = {
    "patient": pl.String,
    "kind": pl.String,  # condition (findings too), procedure, drug, lab, allergy or observation
    "system": pl.String,  # a vocabulary's prefix where one is known, else as written
    "code": pl.String,  # as written
    "also": pl.List(pl.String),  # the same entry's other codings, as CURIEs
    "display": pl.String,
    # present, absent (refuted, excluded, not done), family, uncertain or error
    "assertion": pl.String,
    "status": pl.String,  # active, resolved (a stopped drug too) or null for not stated
    "start": pl.Date,
    "end": pl.Date,
    "value": pl.Float64,
    "text": pl.String,  # a result that is not a plain number
    "unit": pl.String,
    "low": pl.Float64,  # the normal range
    "high": pl.Float64,
}
NOTES: Schema = {"patient": pl.String, "date": pl.Date, "text": pl.String}
TRIALS: Schema = {
    "id": pl.String,
    "title": pl.String,
    "official_title": pl.String,
    "summary": pl.String,
    "conditions": pl.List(pl.String),
    "interventions": pl.List(pl.String),
    "keywords": pl.List(pl.String),
    "status": pl.String,  # as API v2 spells it, such as RECRUITING
    "phase": pl.String,
    "sex": pl.String,  # female, male or null for all
    "min_age": pl.Float64,  # years
    "max_age": pl.Float64,  # years, exclusive: "65 Years" admits anyone under 66
    "criteria": pl.String,
    "updated": pl.Date,
    "synthetic": pl.Boolean,
}


@dataclass
class Records(Tables):
    patients: pl.DataFrame = table(PATIENTS)
    attributes: pl.DataFrame = table(ATTRIBUTES)
    facts: pl.DataFrame = table(FACTS)
    notes: pl.DataFrame = table(NOTES)
    trials: pl.DataFrame = table(TRIALS)
