"""Plain patient tables: one row a patient, one row an entry or a note, or any mixture."""

from collections import Counter
from dataclasses import replace

import polars as pl

from medkin.kg.readers import columns, entries
from medkin.kg.readers.cohort import attributes, complete
from medkin.kg.readers.columns import ANY_ID, DATE, DETAILS, NOTE, PATIENT, PERSON, Codes
from medkin.kg.readers.documents import Node, mentions, required, text, visit
from medkin.kg.readers.people import OLDEST, ages, sexes
from medkin.kg.records import Records
from medkin.ontology.cells import MISSING, YES_NO, Cells
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import prefix_of
from medkin.ontology.sheets import Sheet, fold, peek, require, worksheets

KIND = "patients"

_CONTACT = r"^([^@\s]+@[^@\s]+\.\w+|\d{3}-\d\d-\d{4}|\+\d[\d ()-]{8,}|\(?\d{3}\)?[ -]\d{3}-\d{4})$"
_FULL_NAME = r"^\p{Lu}\p{Ll}+,?( \p{Lu}\.?)? \p{Lu}[\p{Ll}'-]\p{L}+$"
_NUMBERED = r"^(Patient|Case|Subject|Proband|Participant|Family) "
_CURIES = r"^[A-Za-z]\w*:[\w.-]+([\s,;|]+[A-Za-z]\w*:[\w.-]+)+$"


def claim(files: list[File]) -> list[File]:
    return [f for f in files if _holds_notes(f) or any(map(_is_about_patients, peek(f, ANY_ID)))]


def _holds_notes(file: File) -> bool:
    return mentions(file, "text", "note") and mentions(file, "_?id", "patient_id")


def _is_about_patients(sheet: Sheet) -> bool:
    return (
        sheet.has(PATIENT)
        or "patient" in sheet.name
        or sheet.has("|".join([*PERSON.values(), NOTE]))
        or any(map(columns.codes, sheet.headers))
    )


def read(files: list[File]) -> Records:
    parts: list[tuple[object, Records]] = []
    remarks = []
    for file in files:
        if _holds_notes(file):
            parts.append((file, _json_notes(file)))
            continue
        sheets = require(file, ANY_ID)
        parts += [(sheet, _table(sheet)) for sheet in sheets]
        others = [name for name in worksheets(file) if name not in {s.worksheet for s in sheets}]
        remarks += [f"{file}: sheet {name} has no patient ids, and is not read." for name in others]
    _check_same_people(parts)
    # Where tables share a column's name, the table that is only about patients decides.
    tables = sorted(
        (part for _, part in parts), key=lambda part: len(part.facts) + len(part.notes) > 0
    )
    records = complete(Records.concat([*tables, Records(remarks=remarks)]))
    kept = records.attributes.unique(["patient", "name"], keep="first", maintain_order=True)
    if others_values := records.attributes.height - kept.height:
        records.skipped["second value of a column that two tables have"] = others_values
    records.attributes = kept
    return records


def _check_same_people(parts: list[tuple[object, Records]]) -> None:
    """Two hospitals' tables in one folder must not merge because their ids agree."""
    people = pl.concat(
        part.patients.select(
            "id", "sex", "born", table=place, age=pl.when(not len(part.facts)).then("age")
        )
        for place, (_, part) in enumerate(parts)
    )
    for column, name in {"sex": "sex", "born": "birth date", "age": "age"}.items():
        stated = people.drop_nulls(column).with_columns(
            pl.col(column, "table").first().over("id").name.prefix("first_")
        )
        for row in (
            stated.filter(pl.col(column) != pl.col(f"first_{column}")).head(1).rows(named=True)
        ):
            raise FileError(
                parts[row["table"]][0],
                f"patient {row['id']!r} has another {name} in {parts[row['first_table']][0]}. "
                "If they are different people, load each table on its own, with --name.",
            )


def _json_notes(file: File) -> Records:
    """Objects with an id and a text, which are read as the rows of a table would be."""
    notes: list[tuple[str, str | None, str | None]] = []

    def add(note: Node) -> None:
        notes.append((required(note, "patient_id|id|_id"), text(note, "date"), text(note, NOTE)))

    visit(file, add)
    frame = pl.DataFrame(notes, dict.fromkeys(["patient", "date", "text"], pl.String), orient="row")
    cells = Cells(str(file), frame.with_row_index("line", 1), {})
    return Records(
        patients=frame.select(id="patient"),
        notes=frame.with_columns(cells.dates("date")).drop_nulls("text"),
        skipped=Counter({"note without text": cells["text"].null_count()}),
    )


def _table(sheet: Sheet) -> Records:
    id_header = sheet.column(ANY_ID)
    private = [h for h in sheet.headers if h != id_header and columns.is_private(h)]
    free = {f"#{n}": h for n, h in enumerate(sheet.headers) if h and h not in (id_header, *private)}
    cells = _with_ids(sheet.read(quotes=True, patient=ANY_ID, **free))
    key_of = {header: key for key, header in free.items()}

    def take(names: dict[str, str]) -> None:
        """Give columns their meaning, after which they are no longer free."""
        nonlocal cells
        for name, usual in names.items():
            if (key := key_of.get(sheet.column(usual) or "")) in free:
                frame = cells.frame.with_columns(cells[key].alias(name))
                cells = replace(cells, frame=frame, headers={**cells.headers, name: free.pop(key)})

    take(PERSON)
    coded = _code_columns(sheet, cells, free)
    for key in coded:
        del free[key]
    is_long = bool(coded) and (
        sheet.has(DETAILS["system"]) or not any(each.several for each in coded.values())
    )
    if is_long:
        take(DETAILS)
        varying = [h for k, h in free.items() if _is_label(h) and _conflicts(cells, k).any()]
        take({"display": varying[0]} if varying and "display" not in cells.headers else {})
    take({"note": NOTE})
    if coded or "note" in cells.headers:
        take({"start": DATE})

    records = _entries(sheet, cells, coded, is_long)
    private += [free.pop(key) for key in list(free) if _holds_contacts(cells[key])]
    if private:
        records.remarks.append(f"{sheet}: left out, as identifying: {', '.join(private)}.")
    if "" in sheet.headers:
        records.remarks.append(f"{sheet}: columns without a name are not read.")
    return Records.concat([records, _people(sheet, cells, free, bool(coded or len(records.notes)))])


def _with_ids(cells: Cells) -> Cells:
    ids = cells.ids("patient")
    named = ids.head(1000).str.contains(_FULL_NAME) & ~ids.head(1000).str.contains(_NUMBERED)
    cells.refuse("patient", named, "looks like a name, and names are not stored. Give ids instead.")
    return replace(cells, frame=cells.frame.with_columns(ids))


def _is_label(header: str) -> bool:
    return fold(header) == "label" or bool(columns.codes(header))


def _holds_contacts(cells: pl.Series) -> bool:
    return bool(cells.drop_nulls().head(1000).str.contains(_CONTACT).any())


def _code_columns(sheet: Sheet, cells: Cells, free: dict[str, str]) -> dict[str, Codes]:
    found = {}
    for key, header in free.items():
        sample = cells[key].drop_nulls().head(1000).str.to_lowercase()
        is_flag = sample.is_in([*YES_NO, *MISSING])
        is_count = sample.str.contains(r"^\d\d?$")
        if column := columns.codes(header):
            if "code" in fold(header) or not len(sample) or not (is_flag | is_count).all():
                found[key] = column
        elif ":" in header and prefix_of(header.partition(":")[0]) and is_flag.all():
            found[key] = Codes(header, several=True, ticked=True)
        elif sample.str.contains(_CURIES).any():
            found[key] = Codes(header, assertion=columns.assertion_named(header), several=True)
    if sure := {key: column for key, column in found.items() if not column.doubtful}:
        return sure
    lists_entries = (
        sheet.has(f"{DETAILS['system']}|{DETAILS['value']}|{DETAILS['negated']}")
        or any(column.system for column in found.values())
        or (
            not sheet.has("|".join(PERSON.values()))
            and (columns.kind_named(sheet.name) or cells["patient"].is_duplicated().any())
        )
    )
    # Beside `finding`, `diagnosis` is the patient's label.
    ranked = sorted(found, key=lambda key: fold(free[key]) in ("diagnosis", "disease"))
    repeats = len(found) > 1 and cells["patient"].is_duplicated().any()
    return {key: found[key] for key in ranked[:1] if lists_entries or repeats}


def _entries(sheet: Sheet, cells: Cells, coded: dict[str, Codes], is_long: bool) -> Records:
    rows, parts = entries.details(cells), []
    for key, column in coded.items():
        if column.ticked:
            ticks = cells.flags(key)
            marked = rows.with_columns(assertion=pl.when(~ticks).then(pl.lit("absent")))
            written = pl.select(pl.when(ticks.is_not_null()).then(pl.lit(column.header)))
            facts = entries.facts(marked, written.to_series(), column, sheet.name)
        else:
            written = cells.frame.select(pl.coalesce(key, *{"display"} & {*cells.headers}))
            one = len(coded) == 1
            facts = entries.facts(rows, written[key] if one else cells[key], column, sheet.name)
            if is_long and one:
                empty = written[key].str.to_lowercase().is_in(MISSING) & (written[key] != "Na")
                parts.append(
                    Records(skipped=Counter({"no code": int(empty.fill_null(True).sum())}))
                )
        parts.append(Records(facts=facts))
    if "note" in cells.headers:
        day = rows.get_column("start", default=None)
        notes = rows.select("patient", date=day, text=cells["note"]).drop_nulls("text")
        parts.append(Records(notes=notes.unique(maintain_order=True)))
    return Records.concat(parts)


def _conflicts(cells: Cells, column: str, typed: pl.Series | None = None) -> pl.Series:
    """The rows that disagree with their patient's first."""
    frame = cells.frame.select("patient", cell=cells[column] if typed is None else typed)
    differs = pl.col("cell") != pl.col("cell").first(ignore_nulls=True).over("patient")
    return frame.select(differs.fill_null(False)).to_series()


def _people(sheet: Sheet, cells: Cells, free: dict[str, str], has_entries: bool) -> Records:
    readers = {
        "sex": lambda column: sexes(cells, column),
        "age": lambda column: ages(cells, column),
        "born": cells.dates,
        "died": cells.dates,
        "dead": cells.flags,
        "synthetic": cells.flags,
    }
    person = {name: read(name) for name, read in readers.items() if name in cells.headers}
    if "age" in person:
        cells.refuse("age", person["age"] > OLDEST, "is not an age in years. Correct or empty it.")
    # Only age may differ between a patient's entries.
    fixed = {name: typed for name, typed in person.items() if name in ("sex", "born", "died")}
    if not has_entries and (person or "patient" in sheet.name):
        fixed = person | {key: cells[key] for key in free}
    for name, typed in fixed.items():
        cause = "differs from an earlier row of the same patient. Keep one row for each id."
        cells.refuse(name, _conflicts(cells, name, typed), cause)

    # A dose describes its row, even where each patient has just one.
    of_rows = (
        has_entries and not person and columns.kind_named(sheet.name) not in (None, "condition")
    )
    loose = [key for key in free if key not in fixed]
    varying = [free.pop(key) for key in loose if of_rows or _conflicts(cells, key).any()]
    free |= {key: "diagnosis" for key, header in free.items() if fold(header) == "diagnosis"}
    rest = attributes(cells.frame.select("patient", *free).unique(maintain_order=True), free)
    records = Records(
        patients=cells.frame.select(id="patient", **person).unique(maintain_order=True),
        attributes=rest.with_columns(pl.col("name").replace(free)) if free else rest,
    )
    if varying:
        names = ", ".join(varying)
        records.remarks.append(f"{sheet}: not read, as they describe rows, not patients: {names}.")
        if not has_entries:
            records.skipped[f"table {sheet.name} has no code column"] = len(cells)
    return records
