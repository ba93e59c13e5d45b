"""Everything that patients' records say, as arrays: the `X` of medkin's estimators."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medkin.numeric.profiles import Profiles
from medkin.reasoning.kernels import Floats

Objects = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows are taken as from an array, so scikit-learn's splitters work on it."""

    present: Profiles
    absent: Profiles  # findings that were looked for and excluded
    reports: Objects  # each patient's notes as one text; "" for none
    numbers: Mapping[str, Floats] = field(default_factory=dict)  # NaN is unknown
    categories: Mapping[str, Objects] = field(default_factory=dict)  # "" is unknown
    sets: Mapping[str, Objects] = field(default_factory=dict)  # of codes, such as drugs
    labs: Mapping[str, Floats] = field(default_factory=dict)  # columns: value, low, high
    fragments: Profiles | None = None  # ICD codes on the tree of their prefixes, with its IC

    def __len__(self) -> int:
        return len(self.present)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, key: Any) -> "Cases":
        rows = np.atleast_1d(np.arange(len(self))[key])

        def taken(columns: Mapping[str, Any]) -> dict[str, Any]:
            return {name: values[rows] for name, values in columns.items()}

        return Cases(
            self.present.take(rows),
            self.absent.take(rows),
            self.reports[rows],
            taken(self.numbers),
            taken(self.categories),
            taken(self.sets),
            taken(self.labs),
            None if self.fragments is None else self.fragments.take(rows),
        )

    def profiles(self, kind: str) -> Profiles:
        """The `findings`, the `excluded` findings, or the `diagnoses`: fragments if there are."""
        if kind == "diagnoses" and self.fragments is not None:
            return self.fragments
        return self.absent if kind == "excluded" else self.present

    def number(self, name: str) -> Floats:
        """A numeric column or a lab test's values. One that these records lack is unknown."""
        return self.numbers[name] if name in self.numbers else self.lab(name)[:, 0]

    def category(self, name: str) -> Objects:
        return self.categories.get(name, np.full(len(self), "", object))

    def codes(self, name: str) -> Objects:
        return self.sets.get(name, np.full(len(self), frozenset(), object))

    def lab(self, name: str) -> Floats:
        return self.labs[name] if name in self.labs else np.full((len(self), 3), np.nan)
