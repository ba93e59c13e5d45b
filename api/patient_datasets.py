"""The labelled patients of a cohort, as scikit-learn takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medkin import patient_columns as columns
from medkin.kg.generation import Generation
from medkin.numeric.cases import Cases, Objects
from medkin.ontology.errors import InputError
from medkin.patient_cases import Layout, cases_of, plan
from medkin.patient_records import stored_charts
from medkin.patient_sets import Patients
from medkin.selection import Limits

# Cases of one paper resemble each other, so they are held out together unless the user says not.
DEFAULT_GROUP = "paper"


@dataclass(frozen=True, eq=False)
class Dataset:
    patients: Patients
    X: Cases
    y: Objects
    groups: Objects | None
    label: str
    group: str | None
    layout: Layout
    warnings: list[str]

    @property
    def ids(self) -> list[str]:
        return self.patients.table["name"].to_list()


def with_column(patients: Patients, column: str) -> Patients:
    """Those whose cohort has a column."""
    attributes = {c: c.attributes().select("name").unique().collect() for c in patients.cohorts}
    names = {cohort: ["age", "sex", *rows["name"]] for cohort, rows in attributes.items()}
    columns.find_column(column, sorted({name for each in names.values() for name in each}))
    has = (np.full(len(c), int(bool(columns.column_named(column, names[c])))) for c in names)
    return patients[np.flatnonzero(patients.each(has))]


def labelled(generation: Generation, limits: Limits, label: str) -> tuple[Patients, list[str]]:
    """The chosen patients who have the label, and how many of their cohorts' do not."""
    patients = with_column(Patients.chosen(generation, limits), label)
    every = stored_charts(patients).columns
    known = columns.labels(every[columns.find_column(label, every)]) != ""
    missing = len(patients) - int(known.sum())
    remarks = [f"{missing:,} patient(s) have no {label} and are left out."] if missing else []
    return patients[np.flatnonzero(known)], remarks


def dataset_of(
    generation: Generation,
    label: str,
    limits: Limits = None,
    group: str | None = None,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    vocabulary: str | None = None,
    sample: int | None = None,
) -> Dataset:
    patients, warnings = labelled(generation, limits, label)
    if not len(patients):
        raise InputError(f"No patient has a value of {label}.")
    patients, sampled = patients.sample(sample)
    charts = stored_charts(patients)
    label = columns.find_column(label, charts.columns)
    y = columns.labels(charts.columns[label])
    if len(set(y)) < 2:
        raise InputError(
            f"All these patients have the same {label}. Two labels or more are needed."
        )

    source = columns.column_named(DEFAULT_GROUP, set(charts.columns) - {label})
    if group is None:
        group = source if source and charts.columns[source].n_unique() > 1 else None
    else:
        group = None if group.lower() == "none" else columns.find_column(group, charts.columns)
    groups = None
    if group:
        groups = columns.categories(charts.columns[group])
        groups = np.where(groups == "", patients.table["name"].to_numpy(), groups)  # each alone
    unused = [*([exclude] if isinstance(exclude, str) else exclude), *filter(None, (group, source))]
    layout, remarks = plan(generation, charts, label, unused, keep, vocabulary)
    X, unbridged = cases_of(generation, charts, layout)
    if unbridged.any():
        remarks.append(
            f"{np.count_nonzero(unbridged):,} labelled patient(s) have findings with no place in "
            f"{layout.vocabulary or 'a loaded vocabulary'}. Those count as plain codes in "
            "prediction, and not at all in the set measures."
        )
    return Dataset(patients, X, y, groups, label, group, layout, warnings + sampled + remarks)
