"""Running the chosen reasoner, and reading an ontology file for it."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from medkin.ontology.errors import FileError, InputError, one_of
from medkin.ontology.files import File, unpack
from medkin.ontology.functional import Document, parse, parse_axioms
from medkin.ontology.functional_grammar import is_functional
from medkin.reasoning.el import justification, taxonomy
from medkin.reasoning.el.coverage import logical_axioms
from medkin.reasoning.el.taxonomy import Taxonomy, Unsupported

if TYPE_CHECKING:
    from medkin.ontology.tables import Terminology

REASONERS = ("el", "hermit")

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class Ontology:
    document: Document
    malformed: list[str] = field(default_factory=list)  # OWL triples that make up no axiom
    labels: dict[str, str] = field(default_factory=dict)  # by IRI, beyond the document's own


@dataclass(frozen=True)
class Reasoner:
    name: str = "el"
    timeout: float = 60  # seconds, for HermiT

    def __post_init__(self) -> None:
        one_of("reasoner", self.name, REASONERS)
        if not 0 < self.timeout <= 86_400:
            raise InputError("The time limit must be above 0 and at most 86,400 seconds.")

    def classify(self, ontology: Ontology) -> Taxonomy:
        if self.name == "hermit":
            from medkin.kg.hermit import Hermit

            found = Hermit(self.timeout).classify(ontology.document)
        else:
            found = taxonomy.classify(ontology.document, _Progress().report)
        found.unsupported.extend(Unsupported("malformed RDF", each) for each in ontology.malformed)
        return found

    def justify(self, ontology: Ontology, sub: str, sup: str) -> tuple[list[str] | None, bool]:
        """A minimal set of axioms, if any, and whether the reasoner could use every axiom."""
        document = ontology.document
        if self.name == "el":
            axioms, complete = justification.justify(document, sub, sup)
            return axioms, complete and not ontology.malformed
        from medkin.kg.hermit import Hermit

        hermit = Hermit(self.timeout)
        declarations = justification.declarations(sub, sup)

        def entails(axioms: list[str]) -> bool:
            consequences = hermit.consequences(declarations + axioms)
            return justification.follows(parse_axioms(declarations + consequences), sub, sup)

        every = document.written(logical_axioms(document).tolist())
        complete = not ontology.malformed and not any(a.startswith("Import(") for a in every)
        return justification.minimal(every, entails) if entails(every) else None, complete


class _Progress:
    def __init__(self) -> None:
        self._shown = time.monotonic()

    def report(self, done: int, total: int) -> None:
        if time.monotonic() - self._shown > 3:
            log.info("Classifying: %d%%", 100 * done // total)
            self._shown = time.monotonic()


def read_ontology(path: Path) -> Ontology:
    """Any terminology that `load` reads. Functional syntax goes straight to the reasoner."""
    with unpack(path) as files:
        if len(files) == 1 and is_functional(files[0].suffix, files[0].head):
            return Ontology(parse(files[0].read(), files[0]))
        parts = _terminologies(files)
    from medkin.ontology.merge import merge
    from medkin.ontology.table_axioms import logic_of

    tables = merge(parts)
    if tables.concepts.is_empty() and tables.axioms.is_empty() and tables.triples.is_empty():
        raise FileError(path, "holds no ontology. Name an OWL, OBO or RF2 file.")
    for reason, count in sum((each.skipped for each in [*parts, tables]), Counter[str]()).items():
        log.warning("Left out: %s (%s)", reason, f"{count:,}")
    return Ontology(*logic_of(tables), dict(tables.concepts.select("iri", "label").iter_rows()))


def _terminologies(files: list[File]) -> list["Terminology"]:
    from medkin.ontology.readers import READERS, obo

    parts = []
    for reader in READERS:
        if claimed := reader.claim(files):
            files = [file for file in files if file not in claimed]
            parts.append(
                reader.read([*map(obo.without_prose, claimed)] if reader is obo else claimed)
            )
    if files and parts:
        log.warning("Passed over: %s", ", ".join(file.basename for file in files[:10]))
    return parts
