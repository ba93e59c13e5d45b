"""What every patient reader does: gather rows, then make them one consistent cohort."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any

import polars as pl

from medkin.kg.records import Records
from medkin.ontology.identifiers import prefix_of
from medkin.ontology.sheets import Sheet
from medkin.ontology.tables import conform

_BATCH = 50_000
_PARTICULARS = ["56799-0", "54125-0", "45392-8", "45394-4", "42077-8", "45396-9", "76458-9"]
_PARTICULAR_NAMES = (
    r"(?i)^((patient|home|first|last|given|family|full|street|e-?mail) )*"
    r"(name|address|(tele)?phone( number)?|e-?mail|social security number)$"
)


class Rows:
    """Rows that arrive one at a time. They are packed in batches, as dicts are large."""

    def __init__(self) -> None:
        self.skipped = Counter[str]()
        self._waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._packed: list[Records] = []

    def add(self, table: str, /, **row: Any) -> None:
        self._waiting[table].append(row)
        if len(self._waiting[table]) == _BATCH:
            self._pack()

    def attribute(self, patient: str, name: str, value: str | None) -> None:
        if value:
            self.add("attributes", patient=patient, name=name, value=value)

    def records(self) -> Records:
        self._pack()
        return Records.concat([*self._packed, Records(skipped=self.skipped)])

    def _pack(self) -> None:
        tables = {name: conform(Records.schemas()[name], r) for name, r in self._waiting.items()}
        self._packed.append(Records(**tables))  # type: ignore[arg-type]
        self._waiting.clear()


def vocabulary(system: str, kind: str) -> str:
    """A system's prefix where it is known. ICD-9-CM names its procedures' codes too."""
    prefix = prefix_of(system) or system
    return "ICD9PROC" if (prefix, kind) == ("ICD9CM", "procedure") else prefix


def attributes(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The named columns of a frame with a `patient` column, as rows of attributes."""
    each = [frame.select("patient", name=pl.lit(name), value=frame[name]) for name in names]
    return pl.concat(each).drop_nulls("value") if each else pl.DataFrame()


def unread(sheet: Sheet) -> Records:
    """The count of a table that belongs to an export but holds nothing that is modelled."""
    rows = len(sheet.read(quotes=sheet.separator != "\t"))
    return Records(skipped=Counter({f"table {sheet.name} is not read": rows}))


def complete(
    records: Records, *, visits: pl.DataFrame | None = None, shifted: bool = False
) -> Records:
    """Give each patient exactly one row, and `as_of` if the dates were shifted to hide them.

    `visits` (patient, date) counts towards a patient's last record. Dates are also taken for
    shifted when most patients' last records lie in the future.
    """
    _drop_particulars(records)
    dated = [
        records.facts.select("patient", date="start"),
        records.notes.select("patient", "date"),
        *([] if visits is None else [visits.select("patient", "date")]),
    ]
    last = pl.concat(dated).group_by(id="patient", maintain_order=True).agg(pl.col("date").max())
    described = records.patients.group_by("id", maintain_order=True).agg(
        pl.all().exclude("age").drop_nulls().first(), pl.col("age").max()
    )
    strangers = last.join(described, "id", how="anti", maintain_order="left").select("id")
    patients = pl.concat([described, strangers], how="diagonal")
    patients = patients.join(last, "id", how="left", maintain_order="left")
    if shifted or ((last["date"] > date.today()).mean() or 0) > 0.5:  # type: ignore[operator]
        patients = patients.with_columns(as_of=pl.coalesce("as_of", "date", "died"))
        records.remarks.append(
            "The dates are shifted, so ages and time windows count from each patient's last record."
        )
    patients = patients.with_columns(
        dead=pl.when(pl.col("died").is_not_null()).then(True).otherwise("dead")
    )
    known = pl.any_horizontal(pl.col("sex", "age", "born").is_not_null())
    if 0 < (unknown := patients.remove(known).height) < patients.height:
        records.remarks.append(f"Neither age nor sex is given for {unknown:,} of the patients.")
    records.patients = conform(Records.schemas()["patients"], patients)
    records.attributes = records.attributes.unique(maintain_order=True)
    records.skipped = +records.skipped
    records.remarks = list(dict.fromkeys(records.remarks))
    return records


def _drop_particulars(records: Records) -> None:
    """Questionnaires record a patient's name or address as the answer to a LOINC code."""
    asked = pl.col("code").is_in(_PARTICULARS) | pl.col("display").str.contains(_PARTICULAR_NAMES)
    private = records.facts.select(pl.col("text").is_not_null() & asked).to_series()
    if private.any():
        records.skipped["answer that gives a name, address or contact"] += int(private.sum())
        records.facts = records.facts.filter(~private.fill_null(False))
