"""Concrete values, compared by value and not by spelling."""

import re
from collections.abc import Hashable
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

from medkin.ontology.functional import Literal

_EXACT_NUMBER = re.compile(r"decimal|(\w*I|i)nteger|(unsigned)?(?i:long|int|short|byte)")
_STRINGS = ("string", "normalizedString", "token", "Name", "NCName", "NMTOKEN")


def value_of(literal: Literal) -> Hashable:
    """Equal for literals that OWL 2 takes for one value, such as 5 and 5.0."""
    text, language, datatype = literal
    name = (datatype or "#string").rpartition("#")[2]
    if name == "PlainLiteral" and "@" in text:
        (text, _, language), name = text.rpartition("@"), "string"
    if name in _STRINGS:
        return "string", text, (language or "").lower()
    try:
        if _EXACT_NUMBER.fullmatch(name) and re.fullmatch(r"\s*[-+]?[\d.]+\s*", text):
            return Decimal(text)
        if name == "rational" and "/" in text:
            return Fraction(text)
        if name in ("double", "float"):
            return name, float(text).hex()
        if name in ("dateTime", "dateTimeStamp"):
            moment = datetime.fromisoformat(text)
            return moment, moment.utcoffset()
    except (ValueError, ArithmeticError):
        return literal
    if name == "boolean":
        return name, text.strip() in ("true", "1")
    return (name, text.upper()) if name == "hexBinary" else literal
