"""The text files of codes and titles from CMS: ICD-9-CM, ICD-10-CM and ICD-10-PCS.

They state no hierarchy, so it is built from the codes' own structure.
"""

import re
from collections.abc import Callable, Iterable

import polars as pl

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import tidy
from medkin.ontology.readers.common import Classification, lines, refuse
from medkin.ontology.readers.icd10cm import packaged_tabular
from medkin.ontology.readers.icd_chapters import BLOCKS, DIAGNOSES, PCS_SECTIONS, PROCEDURES
from medkin.ontology.tables import Terminology

KIND = "icd-codes"

_ORDER = r"^\d{5} (?P<code>\w{3,7}) +[01] (?P<title>\S.*)$"
_SHORT_TITLE = 61  # an order file has a short title of fixed width, and then the long one
_LISTS = {
    "ICD9PROC": r"^(?P<code>\d{3} |\d{4}) (?P<title>\S.*)$",
    "ICD9CM": r"^(?P<code>[\dV]\d{2,4}|E\d{3,4}) +(?P<title>\S.*)$",
    "ICD10CM": r"^(?P<code>[A-Z][0-9A]\w(?:\w{4}| {4}|\w {3}|\w\w {2}|\w{3} )) (?P<title>\S.*)$",
    "ICD10PCS": r"^(?P<code>[0-9BCDFGHX][0-9A-HJ-NP-Z]{6}) (?P<title>\S.*)$",
}
_FILE_NAMES = {
    "ICD9PROC": r"CMS\d+_DESC_(?:LONG|SHORT)_SG",
    "ICD9CM": r"CMS\d+_DESC_(?:LONG|SHORT)_DX",
    "ICD10CM": r"icd10cm[-_](?:order|codes)[-_](?!addenda).*",
    "ICD10PCS": r"icd10pcs[-_](?:order|codes)[-_](?!addenda).*",
}
# How each file starts, whatever it is called.
_FIRST_LINES = {
    "ICD9PROC": rb"0001 Ther",
    "ICD9CM": rb"0010  Cholera",
    "ICD10CM": rb"00001 A00     0 |A000    Cholera",
    "ICD10PCS": rb"00001 001     0 |0016070 Bypass",
}
_TITLES = {
    "ICD9PROC": "ICD-9-CM procedures",
    "ICD9CM": "ICD-9-CM diagnoses",
    "ICD10CM": "ICD-10-CM",
    "ICD10PCS": "ICD-10-PCS",
}


def claim(files: list[File]) -> list[File]:
    return [file for file in files if _system(file)]


def read(files: list[File]) -> Terminology:
    """One file for each system: long titles over short ones, and an order file over a list."""
    parts, used = [], dict[str, File]()
    for file in sorted(files, key=lambda f: ("SHORT" in f.stem, not _is_order_file(f), f.name)):
        if not (system := _system(file) or _guessed_system(file)):
            raise FileError(file, "is not a CMS file of codes and titles, one on each line.", 1)
        if used.setdefault(system, file) is file:
            parts.append(_read(file, system))
        else:
            parts[-1].remarks.append(f"Read {used[system].basename} in place of {file.basename}.")
    return Terminology.concat(parts)


def _system(file: File) -> str | None:
    for system, name in _FILE_NAMES.items():
        named = file.suffix == ".txt" and re.fullmatch(name, file.stem, re.IGNORECASE)
        if named or re.match(_FIRST_LINES[system], file.head.removeprefix(b"\xef\xbb\xbf")):
            return system
    # Of order files, only ICD-10-CM's has codes of four characters.
    return "ICD10CM" if re.search(rb"(?m)^\d{5} [A-Z]\d\w\w    [01] \S", file.head) else None


def _guessed_system(file: File) -> str | None:
    """For a file that the user says is one of these: the only system that all its lines fit."""
    text = lines(file, file.text())["text"]
    fitting = [system for system, shape in _LISTS.items() if text.str.contains(shape).all()]
    return fitting[0] if len(fitting) == 1 else None


def _is_order_file(file: File) -> bool:
    return bool(re.match(rb"(?:\xef\xbb\xbf)?\s*\d{5} [\w ]{7} [01] ", file.head))


def _read(file: File, system: str) -> Terminology:
    # CMS publishes ICD-9-CM in Latin-1.
    content = file.read().decode("latin-1") if system.startswith("ICD9") else file.text()
    shape = _ORDER if _is_order_file(file) else _LISTS[system]
    rows = lines(file, content).with_columns(
        pl.col("text").str.extract_groups(shape).struct.unnest()
    )
    cause = (
        f"'{{text}}' is not a code of {_TITLES[system]} and its title. The file may be truncated."
    )
    refuse(file, rows, pl.col("code").is_null(), cause)
    title = pl.col("title")
    if shape == _ORDER:
        title = title.str.slice(_SHORT_TITLE).str.strip_chars()
        refuse(file, rows, title == "", "is truncated: the row has no long title.")
    codes = Classification(system)
    titles = rows.select(pl.col("code").str.strip_chars(), title).iter_rows()
    _BUILDERS[system](codes, ((tidy(system, code), label) for code, label in titles))
    version = re.search(r"(?<=CMS)\d+|20\d\d", file.stem)
    return codes.terminology(file, _TITLES[system], version[0] if version else None)


Titles = Iterable[tuple[str, str]]


def _grow(
    codes: Classification,
    titles: Titles,
    parent_of: Callable[[str], str | None],
    known: dict[str, str],
) -> None:
    """Add the codes, and every level above them. `known` has titles for some of those."""
    listed = dict(titles)
    for start in listed:
        code: str | None = start
        while code and code not in codes.labels:
            parent = parent_of(code)
            codes.add(code, listed.get(code) or known.get(code, ""), parent)
            code = parent
    codes.name_groups()


def _range_of(category: str, ranges: Iterable[str]) -> str | None:
    """The first range, such as 390-459, that holds a category."""
    for span in ranges:
        first, _, last = span.partition("-")
        if len(first) == len(category) and first <= category <= last:
            return span
    return None


def _icd9(codes: Classification, titles: Titles) -> None:
    chapters, blocks = (DIAGNOSES, BLOCKS) if codes.prefix == "ICD9CM" else (PROCEDURES, {})

    def parent_of(code: str) -> str | None:
        if "." in code:
            return code[:-1].rstrip(".")
        if code in blocks:
            return _range_of(code.partition("-")[0], chapters)
        return None if code in chapters else _range_of(code, [*blocks, *chapters])

    _grow(codes, titles, parent_of, chapters | blocks)


def _icd10pcs(codes: Classification, titles: Titles) -> None:
    _grow(codes, titles, lambda code: code[:-1] or None, PCS_SECTIONS)


def _icd10cm(codes: Classification, titles: Titles) -> None:
    """Chapters, blocks and unlisted headings come from the tabular list that is installed."""
    tabular, listed = packaged_tabular(), dict(titles)
    ranges = [code for code in reversed(tabular.labels) if "-" in code]  # the narrowest first

    def parent_of(code: str) -> str | None:
        if "." not in code:
            if code in tabular.labels:
                return next(iter(tabular.parents[code]), None)
            return _range_of(code, ranges)
        stems = (code[:end] for end in range(len(code) - 1, 4, -1))
        return next((x for x in stems if x in listed or x in tabular.labels), code[:3])

    _grow(codes, listed.items(), parent_of, tabular.labels)


_BUILDERS = {"ICD9PROC": _icd9, "ICD9CM": _icd9, "ICD10CM": _icd10cm, "ICD10PCS": _icd10pcs}
