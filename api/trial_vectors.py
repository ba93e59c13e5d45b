"""Trials' vectors over the bag of medical terms, and patients' in the same columns, as files."""

import os
from collections.abc import Sequence

import polars as pl

from medkin.exporting import Exported
from medkin.kg.storage import Storage
from medkin.kg.trials import trials as loaded_trials
from medkin.matching import panels_of
from medkin.ontology.errors import InputError
from medkin.selection import Limits
from medkin.trial_records import Statuses, choose_trials
from medkin.vector_files import vector_target, write_vectors


def export_trial_vectors(
    ws: Storage, path: str | os.PathLike[str], *, trials: Limits = None, status: Statuses = None
) -> Exported:
    """Write a row for each trial: +1 for a concept that it requires, and -1 for one it excludes."""
    from medkin.kg.term_vectors import bag

    generation, target = ws.current(), vector_target(path)
    chosen, (concepts, _, vectors) = choose_trials(generation, trials, status), bag(generation)
    write_vectors(
        target, vectors[chosen], loaded_trials(generation).records[chosen].select("id"), concepts
    )
    return Exported(str(target), f"trial vectors over {len(concepts):,} concepts", len(chosen))


def export_matching_vectors(
    ws: Storage,
    path: str | os.PathLike[str],
    *,
    cohort: Limits = None,
    xi: float = 0.6,
    attributes: Sequence[str] | None = None,
) -> Exported:
    """Write a row for each patient, in the columns of the trials' vectors."""
    from scipy.sparse import vstack

    from medkin.kg.term_vectors import bag
    from medkin.trial_scores import Method, bag_vectors

    generation, target = ws.current(), vector_target(path)
    if not (panels := panels_of(generation, cohort, None)):
        raise InputError("The limits leave no patient.")
    method, concepts = Method("projection", xi, attributes), bag(generation).concepts
    vectors = vstack([bag_vectors(generation, panel, method) for panel in panels], "csr")
    rows = pl.concat(panel.people.select("id", cohort=pl.lit(panel.cohort)) for panel in panels)
    write_vectors(target, vectors, rows, concepts)
    return Exported(
        str(target), f"patient vectors over the trials' {len(concepts):,} concepts", rows.height
    )
