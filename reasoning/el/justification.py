"""Why a subsumption holds: a set of axioms that entails it, and no longer does less any one."""

import numpy as np

from medkin.ontology.functional import Document, parse_axioms
from medkin.ontology.functional_grammar import CLASS, KIND, kinds
from medkin.reasoning.el.contexts import SIZE
from medkin.reasoning.el.coverage import NOT_LOGICAL
from medkin.reasoning.el.rules import compile_rules
from medkin.reasoning.el.saturation import saturate
from medkin.reasoning.el.taxonomy import is_inconsistent
from medkin.reasoning.kernels import Lists, Mask


def justify(document: Document, sub: str, sup: str) -> list[str] | None:
    """A minimal set of axioms that puts the class `sub` under `sup`, or None if none does."""
    holds, reached = _derive(document, sub, sup)
    if not holds:
        return None
    declarations = [f"Declaration(Class(<{iri}>))" for iri in (sub, sup)]

    def entails(axioms: list[str]) -> bool:
        return _derive(parse_axioms(declarations + axioms), sub, sup)[0]

    def needed(given: list[str], doubtful: list[str]) -> list[str]:
        """QuickXplain (Junker 2004): `given` alone does not entail it, and with `doubtful` does."""
        if len(doubtful) == 1:
            return doubtful
        first, second = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        if entails(given + first):
            return needed(given, first)
        second = needed(given + first, second)
        return second if entails(given + second) else needed(given + second, first) + second

    return [] if entails([]) else needed([], document.written(_relevant(document, reached)))


def _derive(document: Document, sub: str, sup: str) -> tuple[bool, Mask]:
    """Whether the subsumption follows, and which nodes were derived on the way."""
    program = compile_rules(document)
    rules = program.rules
    reached = np.zeros(len(rules.kept), bool)
    specific, general = document.find(CLASS, sub), document.find(CLASS, sup)
    start = rules.top if specific is None else specific
    saturation = saturate(rules, np.append([rules.top, start], program.individuals))
    for context in np.flatnonzero(saturation.contexts[:, SIZE]).tolist():
        facts = saturation.of(context)
        reached[facts[facts < len(reached)]] = True
    facts = saturation.of(start)
    holds = rules.bottom in facts or (general is not None and general in facts)
    return holds or is_inconsistent(program, saturation), reached


def _relevant(document: Document, reached: Mask) -> list[int]:
    """The logical axioms, less class axioms whose left side was never derived."""
    kind = document.nodes.kind
    relevant = np.zeros(len(kind), bool)
    relevant[document.statements[:, 0]] = True
    relevant[document.of_kind(*NOT_LOGICAL)] = False
    inclusions = document.of_kind(KIND["SubClassOf"])
    relevant[inclusions] = reached[document.argument(inclusions, 0)]
    sets = document.of_kind(*kinds("EquivalentClasses DisjointClasses"))
    members = Lists(document.nodes.starts, document.nodes.items).take(sets)
    relevant[sets] = np.logical_or.reduceat(reached[members.items], members.starts[:-1])
    axioms: list[int] = np.flatnonzero(relevant).tolist()
    return axioms
