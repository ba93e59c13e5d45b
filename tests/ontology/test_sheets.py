import csv
import io
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.sheets import peek, require


def read(content, name="t.csv"):
    file = File.of(name, content.encode() if isinstance(content, str) else content)
    return require(file, "patient_id", "code")[0].read(id="patient_id", code="code")


def column(*values, separator=";"):
    text = f"patient_id{separator}code\n" + "".join(f'1{separator}"{v}"\n' for v in values)
    return read(text)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("patient_id,code\n007,None\n8,\n", [2, 3]),
        ("patient_id,code\n007,None\n8,", [2, 3]),
        ("\ufeffPatient ID;CODE\r\n007; None \r\n8;\r\n", [2, 3]),
        ("patient_id\tcode\r007\tNone\r8\t\r", [2, 3]),
        ("Export, March\n,\nPatientID|Code\n\n007|None\n|\n8|\n\n\n", [5, 7]),
        ('x,patient_id,code\n"a\nb",007,None\n"c,""d""",8,""\n', [2, 4]),
        ("x,patient_id,code\n5'10\",007,None\n6',8,\n", [2, 3]),
        ("patient_id,code,,\n007,None,,\n8,,,\n", [2, 3]),
        ("patient_id,code\n007,None\npatient_id,code\n8,\n", [2, 4]),
        ("# note: a\n" * 99 + 'patient_id, code\n007, "None"\n8,\n', [101, 102]),
    ],
)
def test_usual_spellings_give_the_same_rows(text, lines):
    assert read(text).frame.rows() == [(lines[0], "007", "None"), (lines[1], "8", None)]


@given(st.lists(st.tuples(*[st.text('ab,;"\n ', max_size=5)] * 2), max_size=8), st.integers(20, 60))
def test_whatever_the_csv_module_writes_reads_back_in_blocks_of_any_size(rows, size):
    out = io.StringIO()
    csv.writer(out).writerows([("patient_id", "code"), *((f"p{a}", b) for a, b in rows)])
    content = out.getvalue().encode()

    class Chunked(File):
        def chunks(self):
            return (content[at : at + size] for at in range(0, len(content), size))

    sheet = peek(Chunked.of("t.csv", content), "code")[0]
    line, expected = 2, []
    for a, b in rows:
        expected.append((line, f"p{a}".strip(), b.strip() or None))
        line += 1 + (a + b).count("\n")
    assert sheet.read(id="patient_id", code="code").frame.rows() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient_id,code\n1,a\n\n2", "line 4: the header has 2 cells, but this row has 1"),
        ("patient_id,code\n1,a,b\n", "line 2: the header has 2 cells, but this row has 3"),
        ('patient_id,code\n1,a\n2,"b\nc', "line 3: a quoted cell is not closed"),
        ("patient_id,code,Code\n1,a,b\n", "two columns are named"),
        ("patient,value\n1,a\n", "no header row with 'patient_id' and 'code'"),
        (b"patient_id,code\n1,M\xe9ni\xe8re\n", "line 2: is not UTF-8"),
        (b"PAR1 cut short", "Parquet"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_workbook_and_parquet():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        book.add_worksheet("Read me").write(0, 0, "About")
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Conditions")
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, ["Patient ID", "Code"])
        sheet.write_row(4, 1, [7, 22298006])
        sheet.write_row(6, 1, ["007", 250.01])
    rows = [(5, "7", "22298006"), (7, "007", "250.01")]
    assert read(out.getvalue(), "t.xlsx").frame.rows() == rows
    pl.DataFrame({"patient_id": [7.0], "code": [["a", "b"]]}).write_parquet(out := io.BytesIO())
    assert read(out.getvalue(), "t.parquet").frame.rows() == [(1, "7", "a;b")]


@pytest.mark.parametrize(
    "values",
    [
        ["2024-02-01"],
        ["2024-02-01T23:10:00-05:00"],
        ["2024/2/1"],
        ["20240201"],
        ["01.02.2024"],
        ["01/02/2024", "13/02/2024"],
        ["2/1/2024 3:04 PM", "2/13/2024", "NA"],
        ["1st Feb 2024"],
        ["Thursday, February 1, 2024"],
        ["01FEB2024"],
        ["2024-02"],
    ],
)
def test_dates(values):
    assert column(*values).dates("code")[0] == date(2024, 2, 1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["2024-01-13", "01/02/2024"], "line 3: '01/02/2024' .* 2024-02-01 or 2024-01-02"),
        (["13/01/2024", "01/13/2024", "01/02/2024"], "line 4"),
        (["2023-02-29"], "not a date"),
        (["13/2/24"], "two-digit year"),
        (["45123"], "count of days"),
    ],
)
def test_doubtful_dates_are_refused(values, message):
    with pytest.raises(FileError, match=message):
        column(*values).dates("code")


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["1.234", "0.5", "", "NaN"], [1.234, 0.5, None, None]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["0,123", "−2", "1e3", "1 234 567,5"], [0.123, -2, 1000, 1234567.5]),
        (["", ""], [None, None]),
    ],
)
def test_numbers(values, numbers):
    assert column(*values).numbers("code").to_list() == numbers


def test_doubtful_numbers_are_refused():
    for cells in (column("7", "1.234"), column("7", "1,234", separator=",")):
        with pytest.raises(FileError, match=r"line 3: .* thousands"):
            cells.numbers("code")
    assert column("1.015", separator=",").numbers("code").to_list() == [1.015]
    assert column("<5", "2").numbers("code", strict=False).to_list() == [None, 2]
    with pytest.raises(FileError, match="'inf' in column 'code' is not a number"):
        column("inf").numbers("code")


def test_flags():
    assert column("Yes", "FALSE", "", "n/a").flags("code").to_list() == [True, False, None, None]
    with pytest.raises(FileError, match=r"line 2: 'maybe' .* yes or no"):
        column("maybe").flags("code")
