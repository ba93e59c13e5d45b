"""Why a subsumption holds: a minimal set of axioms that entails it."""

from collections.abc import Callable

import numpy as np

from medkin.ontology.functional import NOTHING, THING, Document, parse_axioms
from medkin.ontology.functional_grammar import CLASS, KIND, kinds
from medkin.reasoning.el.contexts import SIZE
from medkin.reasoning.el.coverage import logical_axioms
from medkin.reasoning.el.rules import Program, compile_rules
from medkin.reasoning.el.saturation import Saturation, saturate
from medkin.reasoning.el.taxonomy import is_inconsistent, unsupported_in
from medkin.reasoning.kernels import Lists, Mask


def justify(document: Document, sub: str, sup: str) -> tuple[list[str] | None, bool]:
    """A minimal set of axioms that puts the class `sub` under `sup`, or None if none was found.

    Also says whether every axiom was covered, so that None means that there is none.
    """
    program = compile_rules(document)
    holds, saturation = _derive(document, program, sub, sup)
    if not holds:
        return None, not unsupported_in(document, program, saturation)
    reached = np.zeros(len(program.rules.kept), bool)
    for context in np.flatnonzero(saturation.contexts[:, SIZE]).tolist():
        facts = saturation.of(context)
        reached[facts[facts < len(reached)]] = True

    def entails(axioms: list[str]) -> bool:
        return follows(parse_axioms(declarations(sub, sup) + axioms), sub, sup)

    return minimal(document.written(_relevant(document, reached)), entails), True


def follows(document: Document, sub: str, sup: str) -> bool:
    return _derive(document, compile_rules(document), sub, sup)[0]


def declarations(*classes: str) -> list[str]:
    return [f"Declaration(Class(<{iri}>))" for iri in classes]


def minimal(axioms: list[str], entails: Callable[[list[str]], bool]) -> list[str]:
    """Cut down axioms that are enough, by halving, as in Junker's QuickXplain."""

    def needed(given: list[str], doubtful: list[str]) -> list[str]:
        # `given` alone is not enough, and with `doubtful` it is.
        if len(doubtful) == 1:
            return doubtful
        first, second = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        if entails(given + first):
            return needed(given, first)
        second = needed(given + first, second)
        return second if entails(given + second) else needed(given + second, first) + second

    return [] if entails([]) else needed([], axioms)


def _derive(document: Document, program: Program, sub: str, sup: str) -> tuple[bool, Saturation]:
    """Whether the subsumption follows, from saturating only what `sub` needs."""
    rules = program.rules
    built_in = {THING: rules.top, NOTHING: rules.bottom}
    specific, general = (built_in.get(iri, document.find(CLASS, iri)) for iri in (sub, sup))
    start = rules.top if specific is None else specific
    saturation = saturate(rules, np.append(start, program.roots()))
    facts = saturation.of(start)
    holds = sub == sup or rules.bottom in facts or (general is not None and general in facts)
    return holds or is_inconsistent(program, saturation), saturation


def _relevant(document: Document, reached: Mask) -> list[int]:
    """The logical axioms, less class axioms whose left side was never derived."""
    relevant = np.zeros(len(document.nodes.kind), bool)
    relevant[logical_axioms(document)] = True
    inclusions = document.of_kind(KIND["SubClassOf"])
    relevant[inclusions] = reached[document.argument(inclusions, 0)]
    sets = document.of_kind(*kinds("EquivalentClasses DisjointClasses"))
    members = Lists(document.nodes.starts, document.nodes.items).take(sets)
    relevant[sets] = np.logical_or.reduceat(reached[members.items], members.starts[:-1])
    axioms: list[int] = np.flatnonzero(relevant).tolist()
    return axioms
