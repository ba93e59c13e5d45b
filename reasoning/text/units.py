"""Units as text and UCUM write them, and values in the unit in which a test is compared."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from medkin.reasoning.text.words import name_key, package_table


class Measure(NamedTuple):
    name: str
    names: str = ""
    unit: str = ""
    bare: tuple[float, float] | None = None
    mass: float | None = None
    loinc: str = ""


MEASURES = {
    name_key(name): Measure(name, **row) for name, row in package_table("measures.toml").items()
}
_HBA1C, _TEMPERATURE = name_key("HbA1c"), name_key("temperature")

_AMOUNT = (
    r"(?:[kmuµμnp]|mc|micro|milli)?(?:g(?:m|rams?)?|mol(?:es?)?|eq|i?u|l)"
    r"|cells?|k|units?|cc|beats|breaths"
)
_PER = (
    r"[dmuµμ]?l|mcl|(?:micro)?lit(?:er|re)|mm\^?[3³]|cu\.?\s?mm|cmm"
    r"|m\^?[2²]|min(?:ute)?|kg|h|hpf|day|mol|1[.,]73\s?m\^?[2²]"
)
UNIT = re.compile(
    rf"""\s*(
      (?:[x×*]\s*10\s*[\^*e]?\s*\(?[369³⁶⁹]\)?\s*)? (?:{_AMOUNT})? (?:\s*(?:/|per\ )\s*(?:{_PER}))+
    | %|percent | mm\ ?hg | [°º]\s*[cf]?|℃|degrees?\ [cf]\w*|[cf](?![-/]) | bpm | ms(?:ec)?
    | kgs?|kilograms?|lbs?|pounds | [cm]m | {_AMOUNT}
    )(?!\w)""",
    re.VERBOSE | re.IGNORECASE,
)
_RESPELT = [
    (re.compile(pattern), spelt)
    for pattern, spelt in [
        (r"\{[^}]*\}|[\s\[\]()^*°]|degrees?|deg|^x|^×|cells?|beats|breaths|^#|points?|score", ""),
        (r"per(?!c)", "/"),
        (r"μ|mc|micro", "u"),
        (r"milli", "m"),
        (r"lit(er|re)", "l"),
        (r"grams?|gm", "g"),
        (r"moles?", "mol"),
        (r"iu|units?", "u"),
        (r"mm3|cu\.?mm|cmm", "ul"),
        (r"minute", "min"),
        (r"^cc", "ml"),
        (r"/1[.,]73_?m2$|/$", ""),  # clearance is quoted with and without the standard body area
        (r"^k/", "103/"),
    ]
]
_PREFIXES = {"": 1, "k": 1e3, "d": 1e-1, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}
_RATIO = re.compile(r"(?:10e?(\d+))?(?:([kmunp]?)(g|mol|eq|u))?(?:/([dmu]?)l)?")
_POUND = ("g", 453.59237)
_OTHER = {
    **dict.fromkeys(["lb", "lbs", "lb_av", "pounds"], _POUND),
    **dict.fromkeys(["kgs", "kilog"], ("g", 1e3)),
    **dict.fromkeys(["cel", "celsius", "oc"], ("c", 1.0)),
    **dict.fromkeys(["fahrenheit", "of"], ("f", 1.0)),
    "percent": ("%", 1.0),
    "bpm": ("/min", 1.0),
    "msec": ("ms", 1.0),
    "cm": ("mm", 10.0),
    "1": ("", 1.0),
    "ratio": ("", 1.0),
}


@lru_cache(maxsize=4096)
def _dimension(unit: str) -> tuple[str, float]:
    """What a unit measures, and its size."""
    unit = unicodedata.normalize("NFKC", unit).lower()
    for pattern, spelt in _RESPELT:
        unit = pattern.sub(spelt, unit)
    if not (parts := _RATIO.fullmatch(unit)):
        return _OTHER.get(unit, (unit, 1.0))
    power, prefix, amount, volume = parts.groups()
    size = 10 ** min(int(power or 0), 30) * _PREFIXES[prefix or ""] / _PREFIXES[volume or ""]
    return (amount or "") + ("" if volume is None else "/l"), size


def comparable(key: int, value: float, unit: str) -> tuple[float, str]:
    """A value of the test with this key, and its scale. Only values on one scale compare."""
    dimension, size = _dimension(unit)
    measure = MEASURES.get(key)
    if measure is None or not measure.unit:
        return _rounded(value * size), dimension
    usual, usual_size = _dimension(measure.unit)
    if key == _TEMPERATURE and dimension in ("f", "") and value > 85:
        dimension, value = usual, round((value - 32) / 1.8, 2)
    elif key == _HBA1C and dimension == "mmol/mol":  # the IFCC to NGSP master equation
        dimension, value = usual, round(0.09148 * value + 2.152, 1)
    elif not dimension and measure.bare:
        low, high = measure.bare
        if low <= value <= high:
            dimension, size = usual, usual_size
        elif usual_size == 1e9 and low <= value / 1000 <= high:  # a count per microlitre
            dimension, size = usual, 1e6
    elif dimension == "mol/l" and usual == "g/l" and measure.mass:
        dimension, size = usual, size * measure.mass
    elif dimension == "eq/l" and usual == "mol/l":  # sodium and potassium carry one charge
        dimension = usual
    return _rounded(value * size), dimension


def is_plausible(key: int, value: float, scale: str) -> bool:
    """False for a comparable value that is a hundred times beyond what the test can give."""
    measure = MEASURES.get(key)
    if measure is None or measure.bare is None or not value:
        return True
    usual, size = _dimension(measure.unit)
    return scale != usual or measure.bare[0] / 100 <= value / size <= measure.bare[1] * 100


def _rounded(value: float) -> float:
    """So that 1,500/mm3 equals 1.5 × 10⁹/L."""
    return float(f"{value:.10g}")
