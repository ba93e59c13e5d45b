import polars as pl
import pytest
from screening import TERMS

from medkin.reasoning.text.lexicon import Lexicon, index_names
from medkin.reasoning.text.pieces import Scanner


@pytest.fixture(scope="session")
def scanner():
    rows = [
        ("DX", f"DX:{number:03}", name, "synonym" if at else "label")
        for number, term in TERMS.items()
        for at, name in enumerate(term[0].split(" | "))
    ]
    terms = pl.DataFrame(rows, ["vocabulary", "concept", "text", "kind"], orient="row")
    return Scanner(Lexicon.of(index_names(terms)))
