"""Classifying an ontology, and explaining what follows from it."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medkin.ontology.errors import InputError, NotFoundError
from medkin.ontology.files import replacing
from medkin.results import Result, warn

if TYPE_CHECKING:  # classifying a file needs none of the workspace's libraries
    from medkin.kg.generation import Generation
    from medkin.kg.storage import Storage
    from medkin.kg.vocabularies import Vocabulary

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class UnsupportedAxiom:
    construct: str
    axiom: str


@dataclass(frozen=True)
class Classification(Result):
    """If it is not `complete`, all that was found is true, but more may follow."""

    vocabularies: list[str]  # none for a file
    reasoner: str
    consistent: bool
    complete: bool
    classes: int
    edges: int  # direct ones
    inferred: int | None  # edges that no source states; counted only in a workspace
    equivalences: list[list[str]]
    unsatisfiable: list[str]
    unsupported_counts: dict[str, int]
    unsupported: list[UnsupportedAxiom]


def classify(
    ws: "Storage",
    file: AnyPath | None = None,
    output: AnyPath | None = None,
    *,
    vocabulary: str | None = None,
    reasoner: str = "el",
    timeout: float = 60,
) -> Classification:
    """Classify the workspace's vocabularies, or one of them, or else a file that is not stored.

    A vocabulary stays classified through later loads and edits. `output` is a file for the direct
    taxonomy, and `timeout` is HermiT's limit in seconds.
    """
    if file is not None:
        if vocabulary:
            raise InputError("Name either a file or a vocabulary to classify, not both.")
        return classify_file(file, output, reasoner=reasoner, timeout=timeout)
    from medkin.kg import inferences
    from medkin.kg.reasoners import Reasoner

    setting = asdict(Reasoner(reasoner, timeout))
    names = [each.name for each in _chosen(ws.current(), vocabulary)]
    with ws.write() as draft:
        draft.manifest.settings.setdefault(inferences.SETTING, {}).update(
            dict.fromkeys(names, setting)
        )
    folders = [each.folder for each in _chosen(ws.current(), vocabulary) if each.name in names]
    if output is not None:
        _write(output, ((folder / inferences.TAXONOMY).read_text("utf-8") for folder in folders))
    summaries = [json.loads((folder / inferences.SUMMARY).read_text()) for folder in folders]
    return _report(names, reasoner, summaries)


def classify_file(
    file: AnyPath, output: AnyPath | None = None, *, reasoner: str = "el", timeout: float = 60
) -> Classification:
    """Classify an OWL, OBO or RF2 file, with no workspace."""
    from medkin.kg.reasoners import Reasoner, read_ontology

    path = Path(file).expanduser()
    if output is not None and Path(output).expanduser().resolve() == path.resolve():
        raise InputError(f"The taxonomy would overwrite {file}. Choose another output file.")
    taxonomy = Reasoner(reasoner, timeout).classify(read_ontology(path))
    if output is not None:
        _write(output, taxonomy.lines())
    return _report([], reasoner, [taxonomy.summary(taxonomy.iris.__getitem__)])


def unclassify(ws: "Storage", vocabulary: str | None = None) -> list[str]:
    """Go back to the sources' own hierarchy. Returns the vocabularies that were classified."""
    from medkin.kg.inferences import SETTING

    names = [each.name for each in _chosen(ws.current(), vocabulary)]
    with ws.write() as draft:
        classified = draft.manifest.settings.get(SETTING, {})
        return [name for name in names if classified.pop(name, None)]


def _chosen(generation: "Generation", vocabulary: str | None) -> list["Vocabulary"]:
    from medkin.kg.catalog import catalog

    names = catalog(generation)
    if not names.vocabularies:
        raise NotFoundError("The workspace has no ontology. Load one, or name a file to classify.")
    return [names.vocabulary(vocabulary)] if vocabulary else list(names.vocabularies.values())


def _write(output: AnyPath, axioms: Iterable[str]) -> None:
    with replacing(Path(output).expanduser()) as staged, staged.open("w", encoding="utf-8") as file:
        file.write("Ontology(\n")
        file.writelines(axioms)
        file.write(")\n")


def _report(vocabularies: list[str], reasoner: str, parts: list[dict[str, Any]]) -> Classification:
    def joined(key: str) -> list[Any]:
        return [item for part in parts for item in part[key]]

    unsupported = [UnsupportedAxiom(*each) for each in joined("unsupported")]
    result = Classification(
        vocabularies=vocabularies,
        reasoner=reasoner,
        consistent=all(part["consistent"] for part in parts),
        complete=not unsupported,
        classes=sum(part["classes"] for part in parts),
        edges=sum(part["edges"] for part in parts),
        inferred=sum(part["inferred"] for part in parts) if vocabularies else None,
        equivalences=joined("equivalences"),
        unsatisfiable=joined("unsatisfiable"),
        unsupported_counts=dict(Counter(each.construct for each in unsupported).most_common()),
        unsupported=unsupported,
    )
    if unsupported:
        counts = ", ".join(f"{count:,} {name}" for name, count in result.unsupported_counts.items())
        warn(f"The taxonomy may be incomplete. Unsupported axioms: {counts}.")
    if not result.consistent:
        warn("The ontology is inconsistent. `medkin explain` on any of its classes shows why.")
    elif result.unsatisfiable:
        warn(f"{len(result.unsatisfiable):,} unsatisfiable class(es): see `medkin explain`.")
    return result
