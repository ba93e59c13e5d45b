"""The names in the label of a coded entry, such as "Warfarin Sodium 5 MG Oral Tablet"."""

import re

from medkin.reasoning.text.pieces import Scanner
from medkin.reasoning.text.units import MEASURES
from medkin.reasoning.text.words import name_key

_BY_LOINC = {f"LOINC:{code}": key for key, each in MEASURES.items() for code in each.loinc.split()}
_BY_NAME = {name_key(name): key for key, each in MEASURES.items() for name in each.names.split(",")}
_PADDING = re.compile(r"\s*\([^)]*\)|,? unspecified$", re.IGNORECASE)
_IN_BLOOD = re.compile(r"\b(?:in )?(?:serum|plasma)\b|(?:[,(] ?|in )blood\)?$", re.IGNORECASE)
_ALLERGY = re.compile(
    r"(?:allergy(?: status)?|hypersensitivity) to (.+)|(.+) allergy", re.IGNORECASE
)
_PREGNANT = re.compile(
    r"(?:normal|intrauterine|patient currently) pregnan\w+|pregnant state.*"
    r"|\d+ weeks gestation of pregnancy",
    re.IGNORECASE,
)


def names_of(
    scanner: Scanner, label: str, kind: str, code: str | None
) -> tuple[tuple[int, ...], bool]:
    """The keys of what an entry of this kind is, and whether it is an allergy to that."""
    if kind == "measurement":
        key = name_key(
            re.sub(r"\((?:lbs|kg|kg/m2)\)", "", _IN_BLOOD.sub("", label), flags=re.IGNORECASE)
        )
        if code and code.startswith("LOINC:"):  # another code under a usual name is another test
            return (_BY_LOINC.get(code, name_key(code) if key in MEASURES else key),), False
        return (_BY_NAME.get(key, key),), False
    name = _PADDING.sub("", label)
    allergy = _ALLERGY.fullmatch(name)
    name = allergy[1] or allergy[2] if allergy else name
    keys = [name_key("pregnancy" if _PREGNANT.fullmatch(name) else name)]
    if kind == "drug" or (kind == "allergy" and " " in name):
        keys += [
            piece.value.key
            for piece in scanner.scan([name])[0]
            if piece.role == "E" and piece.value.kind == "drug"
        ]
        first, _, rest = name.partition(" ")
        # The substance comes before its salt, strength and form.
        if (
            re.match(
                r"\d|sodium|potassium|calcium|h(?:ydro)?c(?:h?l|hloride)|\w+ate\b",
                rest,
                re.IGNORECASE,
            )
            and first.isalpha()
        ):
            keys.append(name_key(first))
    return tuple(key for key in dict.fromkeys(keys) if key), bool(allergy)
