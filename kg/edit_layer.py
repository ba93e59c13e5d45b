"""The parts that the journal's edits give."""

from medkin.kg.generation import Draft


def derive_edits(draft: Draft) -> None:
    pass
