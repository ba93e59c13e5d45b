"""medkin's SPARQL functions, for one query."""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from pyoxigraph import Literal, NamedNode

from medkin.constraints import Membership
from medkin.kg import comparison
from medkin.kg.catalog import USABLE, catalog
from medkin.kg.comparison import Method, Unmapped
from medkin.kg.generation import Generation
from medkin.kg.sparql import Function, Term
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.errors import InputError, MedkinError
from medkin.ontology.identifiers import MK
from medkin.reasoning.measures import Scorer

if TYPE_CHECKING:
    from medkin.patient_function import PatientScores

_MEASURES = {
    "mk:lin": "lin",
    "mk:wuPalmer": "wu-palmer",
    "mk:resnik": "resnik",
    "mk:jiangConrath": "jiang-conrath",
    "mk:path": "path",
    "mk:jaccard": "jaccard",
}
HELP = {
    **{name: f"(a, b, [IC model], [corpus]): the {m} score" for name, m in _MEASURES.items()},
    "mk:similarity": "(a, b, [measure], [IC model], [corpus]): any measure, by default lin",
    "mk:patientSimilarity": "(patient, patient, [measure], [IC model], [corpus]): by default "
    "bma-lin; mk:similarity takes patients too",
    "mk:lcs": "(a, b, [measure], [IC model], [corpus]): the least common subsumer",
    "mk:ic": "(concept, [IC model], [corpus]): information content",
    "mk:depth": "(concept): the number of concepts on the longest path from a root",
    "mk:subsumes": "(general, specific): whether the second is the first or lies under it",
    "mk:ecl": "(concept, expression): whether the ECL expression selects the concept",
}


class Functions:
    """The store turns a function's failure into an unbound value, so failures are kept here."""

    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self._catalog = catalog(generation)
        self._failures = Counter[str]()
        self._error: Exception | None = None
        self._answered: set[str] = set()
        self._unanswered: dict[str, MedkinError] = {}
        self._find = cache(self._look_up)
        self._scorer = cache(self._choose_scorer)
        self._patients: PatientScores | None = None

    def table(self) -> dict[str, Function]:
        functions: dict[str, Callable[..., Any]] = {
            **{name: partial(self._score, measure) for name, measure in _MEASURES.items()},
            "mk:similarity": self._similarity,
            "mk:patientSimilarity": self._patient_similarity,
            "mk:lcs": self._lcs,
            "mk:ic": self._ic,
            "mk:depth": self._depth,
            "mk:subsumes": self._subsumes,
            "mk:ecl": Membership(self.generation).test,
        }
        return {name: partial(self._call, name, function) for name, function in functions.items()}

    def finish(self) -> list[str]:
        """Raise a mistake in the query, or else say which values are unbound and why."""
        for name, error in self._unanswered.items():
            if name not in self._answered and not isinstance(error, Unmapped):
                raise InputError(f"{name}: {error}")
        if self._error:
            raise self._error
        warnings = [
            f"{name} left {count:,} value(s) unbound. The first: {self._unanswered[name]}"
            for name, count in self._failures.items()
        ]
        if self._patients and (count := self._patients.incomplete):
            warnings.append(f"{count:,} patient score(s) leave out findings that have no mapping.")
        return warnings

    def _call(self, name: str, function: Callable[..., Any], *terms: Term) -> Term | None:
        try:
            value: Term | None = function(*terms)
        except MedkinError as error:
            self._failures[name] += 1
            self._unanswered.setdefault(name, error)
        except (TypeError, AttributeError):
            self._error = InputError(f"{name} takes {HELP[name]}.")
        except Exception as error:
            self._error = error
        else:
            self._answered.add(name)
            return value
        return None

    def _look_up(self, text: str) -> tuple[str, Vocabulary | None, int] | None:
        if self._catalog.read(text).outcome not in USABLE:
            return None
        id = comparison.identify(self.generation, text)
        home = self._catalog.home(id)
        return id, home, home.node(id) if home else -1

    def _concept(self, term: Any) -> tuple[str, Vocabulary | None, int]:
        if found := self._find(term.value):
            return found
        if not self._failures:  # suggestions are slow, and only the first failure is shown
            self._catalog.identify(term.value)
        raise InputError(f"{term.value[:200]!r} is no active concept.")

    def _loaded(self, term: Any) -> tuple[Vocabulary, int]:
        id, home, node = self._concept(term)
        return (home, node) if home else self._loaded(Literal(self._catalog.locate(id)))

    def _choose_scorer(self, home: Vocabulary, measure: str, *options: Any) -> Scorer | None:
        on = Method(measure, *(each.value for each in options)).scale(self.generation, home)
        return on.scorer if on.fragment_nodes is None else None

    def _compare(self, measure: str, a: Any, b: Any, *options: Any) -> comparison.Compared:
        method = Method(measure, *(each.value for each in options))
        return comparison.compare(self.generation, self._concept(a)[0], self._concept(b)[0], method)

    def _score(self, measure: str, a: Any, b: Any, *options: Any) -> Literal:
        (_, home, left), (_, other, right) = self._concept(a), self._concept(b)
        if home is other is not None and (scorer := self._scorer(home, measure, *options)):
            return Literal(scorer.pair(left, right)[0])
        return Literal(self._compare(measure, a, b, *options).score)

    def _similarity(self, a: Any, b: Any, measure: Any = None, *options: Any) -> Literal:
        if a.value.startswith(f"{MK}patient:"):
            return self._patient_similarity(a, b, *filter(None, [measure]), *options)
        return self._score(measure.value if measure else "lin", a, b, *options)

    def _patient_similarity(self, a: Any, b: Any, *options: Any) -> Literal:
        from medkin.patient_function import PatientScores
        from medkin.patient_sets import SetMethod

        self._patients = self._patients or PatientScores(self.generation)
        method = SetMethod(*(each.value for each in options[:3]))
        return Literal(self._patients.score(a.value, b.value, method))

    def _lcs(self, a: Any, b: Any, measure: Any = None, *options: Any) -> NamedNode | None:
        name = measure.value if measure else "lin"
        (_, home, left), (_, other, right) = self._concept(a), self._concept(b)
        if home and home is other and (scorer := self._scorer(home, name, *options)):
            node = scorer.pair(left, right)[1]
        else:
            _, node, on, _, _ = self._compare(name, a, b, *options)
            if on.fragment_nodes is not None:
                raise InputError("A fragment is not a concept, so it has no IRI.")
            home = on.vocabulary
        number = int(home.hierarchy.concept[node])
        return NamedNode(home.iris[number]) if number >= 0 else None

    def _ic(self, concept: Any, *options: Any) -> Literal:
        home, node = self._loaded(concept)
        on = Method("lin", *(each.value for each in options)).scale(self.generation, home)
        if (node := int(on.nodes(np.array([node]))[0])) < 0:
            raise Unmapped("A chapter or block has no fragment IC.")
        return Literal(float(on.scorer.ic[node]))

    def _depth(self, concept: Any) -> Literal:
        home, node = self._loaded(concept)
        return Literal(int(home.hierarchy.depth[node]))

    def _subsumes(self, general: Any, specific: Any) -> Literal:
        (home, node), (id, other, below) = self._loaded(general), self._concept(specific)
        if home is other:
            return Literal(home.hierarchy.subsumes(node, below))
        nodes = [home.node(each) for each in (id, *self._catalog.bridge.entailed(id))]
        if any(each >= 0 and home.hierarchy.subsumes(node, each) for each in nodes):
            return Literal(True)
        if self._catalog.bridge.place(id, home).relation in ("same", "exact"):
            return Literal(False)
        raise Unmapped(f"No exact mapping places {id} in {home.name}, so the answer is unknown.")
