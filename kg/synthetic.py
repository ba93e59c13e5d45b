"""Any number of synthetic patients over given concepts, for tests and benchmarks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medkin.kg.records import Records
from medkin.ontology.errors import InputError

_BLOCK = 50_000


def synthetic_patients(
    concepts: Sequence[str],
    count: int,
    *,
    findings: tuple[int, int] = (5, 25),
    diagnoses: int = 200,
    noise: float = 0.2,
    seed: int = 0,
) -> Records:
    """Patients p1, p2... with an age, a sex, the label `diagnosis` and distinct findings.

    Each diagnosis has a profile of concepts, some more typical than others. A patient draws on
    that profile, and for about `noise` of their findings on all the other concepts.
    """
    ids = pl.Series(concepts, dtype=pl.String).unique(maintain_order=True)
    fewest, most = findings
    if not 1 <= fewest <= most <= len(ids):
        raise InputError(f"Cannot draw {fewest} to {most} findings from {len(ids)} concepts.")
    if count < 1 or diagnoses < 1 or not 0 <= noise < 1:
        raise InputError("Give at least one patient and one diagnosis, and a noise from 0 to 1.")
    rng = np.random.default_rng(seed)
    width = min(len(ids), 2 * most)
    profiles = np.stack([rng.choice(len(ids), width, replace=False) for _ in range(diagnoses)])
    diagnosis = rng.integers(diagnoses, size=count)
    sizes = rng.integers(fewest, most + 1, size=count)
    drawn = [
        _draw(rng, profiles[diagnosis[at : at + _BLOCK]], sizes[at : at + _BLOCK], len(ids), noise)
        for at in range(0, count, _BLOCK)
    ]
    ages = rng.uniform(20, 75, diagnoses)[diagnosis] + rng.normal(0, 10, count)
    female = rng.random(count) < rng.uniform(0.25, 0.75, diagnoses)[diagnosis]
    names = "p" + pl.int_range(1, count + 1, eager=True).cast(pl.String)
    return Records(
        patients=pl.select(
            id=names,
            sex=pl.Series(["male", "female"]).gather(female.astype(np.uint8)),
            age=pl.Series(ages.clip(0, 100).round()),
            synthetic=True,
        ),
        attributes=pl.select(
            patient=names,
            name=pl.lit("diagnosis"),
            value="d" + pl.Series(diagnosis + 1).cast(pl.String),
        ),
        facts=pl.select(
            patient=names.gather(np.repeat(np.arange(count, dtype=np.uint32), sizes)),
            kind=pl.lit("condition"),
            code=ids.gather(np.concatenate(drawn)),
            assertion=pl.lit("present"),
        ),
    )


def _draw(
    rng: np.random.Generator,
    profiles: NDArray[np.int64],
    sizes: NDArray[np.int64],
    concepts: int,
    noise: float,
) -> NDArray[np.uint32]:
    """The findings of each patient in turn, given each one's profile."""
    most = int(sizes.max())
    # The first to finish an exponential race are a weighted sample without replacement.
    race = rng.standard_exponential(profiles.shape, np.float32)
    race *= np.arange(1, profiles.shape[1] + 1)
    typical = np.take_along_axis(profiles, race.argsort()[:, :most], axis=1)
    strays = np.where(
        rng.random(typical.shape) < noise, rng.integers(concepts, size=typical.shape), -1
    )
    # A stray that repeats another finding is not used.
    both = np.hstack([typical, strays])
    order = both.argsort(kind="stable")
    repeats = np.zeros(both.shape, bool)
    ranked = np.take_along_axis(both, order, axis=1)
    np.put_along_axis(repeats, order[:, 1:], ranked[:, 1:] == ranked[:, :-1], axis=1)
    chosen = np.where((strays < 0) | repeats[:, most:], typical, strays)
    return np.asarray(chosen[np.arange(most) < sizes[:, None]], np.uint32)


def write_patients(records: Records, folder: Path) -> Path:
    """Write synthetic patients as the plain tables that `load` reads."""
    folder.mkdir(parents=True, exist_ok=True)
    records.patients.select(
        pl.col("id").alias("patient_id"),
        "age",
        "sex",
        "synthetic",
        diagnosis=records.attributes["value"],
    ).write_parquet(folder / "patients.parquet")
    facts = records.facts.select(patient_id="patient", code="code")
    facts.write_parquet(folder / "conditions.parquet")
    return folder
