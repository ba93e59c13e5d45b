"""ICD-10-CM's tabular list, in the XML that the CDC publishes."""

import re

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.packaged import PACKAGED
from medkin.ontology.readers.common import (
    Classification,
    Element,
    parse_xml,
    required,
    words,
    xml_root,
)
from medkin.ontology.tables import Terminology

KIND = "icd10cm"
_ROOT = "ICD10CM.tabular"

# The list says this in a note only: a death before waking has no later encounter or sequela.
_IMPOSSIBLE = re.compile(r"S06\...[78][DS]")


def claim(files: list[File]) -> list[File]:
    return [file for file in files if xml_root(file) == _ROOT]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(map(_read, files))


def _read(file: File) -> Terminology:
    root = parse_xml(file, _ROOT)
    return tabular(file, root).terminology(file, "ICD-10-CM", words(root.find("version")))


def packaged_tabular() -> Classification:
    (path,) = PACKAGED["icd10cm"]()
    file = File.of(path.name, path.read_bytes())
    return tabular(file, parse_xml(file, _ROOT))


def tabular(file: File, root: Element) -> Classification:
    codes = Classification("ICD10CM")
    for chapter in root.iterfind("chapter"):
        title, span = _titled(required(file, chapter, "desc"))
        chapter_code = span or required(file, chapter, "name")
        sections = chapter.findall("section")
        if any(section.get("id") == chapter_code for section in sections):
            chapter_code = required(file, chapter, "name")
        codes.add(chapter_code, title)
        headings: list[str] = []  # sections with no categories, which span those that follow
        for section in sections:
            if not (block := section.get("id")):
                raise FileError(file, "<section> has no id.", section.sourceline)
            headings = [each for each in headings if each[:3] <= block[:3] <= each[-3:]]
            parent = headings[-1] if headings else chapter_code
            codes.add(block, _titled(required(file, section, "desc"))[0], parent)
            if section.find("diag") is None:
                headings.append(block)
            for diagnosis in section.iterfind("diag"):
                _add(file, codes, diagnosis, block, _sevenths(section))
    return codes


def _titled(description: str) -> tuple[str, str | None]:
    """Split `Neoplasms (C00-D49)` into its title and its range."""
    found = re.fullmatch(r"(.*?)\s*\(([A-Z]\w\w(?:-[A-Z]\w\w)?)\)", description)
    return (found[1], found[2]) if found else (description, None)


def _sevenths(element: Element) -> dict[str, str]:
    return {each.get("char"): words(each) for each in element.iterfind("sevenChrDef/extension")}


def _add(
    file: File, codes: Classification, diagnosis: Element, parent: str, sevenths: dict[str, str]
) -> None:
    code, label = required(file, diagnosis, "name"), required(file, diagnosis, "desc")
    codes.add(code, label, parent)
    below = []
    for child in diagnosis:
        if child.tag == "diag":
            below.append(child)
        elif child.tag == "sevenChrDef":
            sevenths = _sevenths(diagnosis)
        elif child.tag in ("inclusionTerm", "includes"):
            # What is filed under a code may be narrower than it, so it is no exact synonym.
            codes.terms += [(code, text, "narrow") for text in map(words, child) if text]
    for child in below:
        _add(file, codes, child, code, sevenths)
    if not below and len(code) < 8:
        stem = (code if "." in code else f"{code}.").ljust(7, "X")
        for character, meaning in sevenths.items():
            if not _IMPOSSIBLE.fullmatch(full := f"{stem}{character}"):
                codes.add(full, f"{label}, {meaning}", code)
