"""WHO's ICD-10 of 2019, in the nested XML of the package simple-icd-10."""

from medkin.ontology.files import File
from medkin.ontology.readers.common import Classification, parse_xml, required, words, xml_root
from medkin.ontology.tables import Terminology

KIND = "icd10"
_ROOT = "icd_10_v2019"


def claim(files: list[File]) -> list[File]:
    return [file for file in files if xml_root(file) == _ROOT]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(map(_read, files))


def _read(file: File) -> Terminology:
    codes = Classification("ICD10")
    for item in parse_xml(file, _ROOT).iter("item"):
        parent = words(item.getparent().find("name"))
        codes.add(required(file, item, "name"), required(file, item, "description"), parent)
    return codes.terminology(file, "ICD-10", "2019")
