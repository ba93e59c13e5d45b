"""OWL 2 DL classification by the HermiT that owlready2 ships, in a process with a time limit."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from medkin.ontology.errors import InputError, MedkinError
from medkin.ontology.functional import NOTHING, THING, Document, parse_axioms
from medkin.ontology.functional_grammar import CLASS, KIND
from medkin.reasoning.el.coverage import logical_axioms
from medkin.reasoning.el.taxonomy import Taxonomy, Unsupported, classify

_RESULT = re.compile(r"^(?:SubClassOf|EquivalentClasses)\(.*\)$", re.MULTILINE)
# HermiT tries other syntaxes on a text that it cannot parse, and may then find it empty.
_WITNESS = "<urn:medkin:witness>"
_WITNESS_AXIOM = f"SubClassOf({_WITNESS} <urn:medkin:witness:parent>)"


class Hermit:
    """All of one object's runs share the time limit."""

    def __init__(self, timeout: float) -> None:
        try:
            import owlready2
        except ImportError:
            raise MedkinError("HermiT needs owlready2: pip install 'medkin[owl]'.") from None
        if not (java := shutil.which(owlready2.JAVA_EXE)):
            raise MedkinError(
                "HermiT needs Java, and there is no `java` on the PATH. Install a Java runtime, "
                "or use the EL reasoner, which needs none."
            )
        folder = Path(owlready2.__file__).parent / "hermit"
        path = os.pathsep.join(map(str, (folder, folder / "HermiT.jar")))
        memory = f"-Xmx{owlready2.reasoning.JAVA_MEMORY}M"
        self._command = [java, memory, "-Dfile.encoding=UTF-8", "-cp", path]
        self._timeout, self._deadline = timeout, time.monotonic() + timeout

    def classify(self, document: Document) -> Taxonomy:
        imports = document.written(document.of_kind(KIND["Import"]).tolist())
        declarations = [
            f"Declaration(Class(<{iri}>))" for iri in document.names(document.of_kind(CLASS))
        ]
        found = self.consequences(document.written(logical_axioms(document).tolist()))
        taxonomy = classify(parse_axioms(declarations + found))
        taxonomy.unsupported.extend(Unsupported("Import", axiom) for axiom in imports)
        return taxonomy

    def consequences(self, axioms: list[str]) -> list[str]:
        """The taxonomy that follows from axioms, as axioms. Imports are never fetched."""
        kept = "\n".join(axiom for axiom in axioms if not axiom.startswith("Import("))
        with TemporaryDirectory() as folder:
            path = Path(folder, "ontology.ofn")
            path.write_text(f"Ontology(\n{kept}\n{_WITNESS_AXIOM}\n)\n", "utf-8")
            main = "org.semanticweb.HermiT.cli.CommandLine"
            try:
                run = subprocess.run(
                    [*self._command, main, "--classify", path.as_uri()],
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=self._deadline - time.monotonic(),
                )
            except subprocess.TimeoutExpired:
                raise InputError(
                    f"HermiT did not finish in {self._timeout:g} s. Raise --timeout, or use the "
                    "EL reasoner, which is made for large ontologies."
                ) from None
        if "InconsistentOntologyException" in run.stderr:
            return [f"SubClassOf(<{THING}> <{NOTHING}>)"]
        if run.returncode or _WITNESS not in run.stdout:
            log = run.stderr.rpartition("Parser: OWLFunctionalSyntaxOWLParser")[2]
            cause = " ".join(re.split(r"\n\tat |-{20}", log)[0].split())
            raise InputError(f"HermiT could not classify the ontology: {cause[:500]}")
        found = (re.sub(r"<urn:medkin:witness[:a-z]*>", "", a) for a in _RESULT.findall(run.stdout))
        return [axiom for axiom in found if axiom.count("<") > 1]
