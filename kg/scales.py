"""A measure and an IC model, made ready for one vocabulary."""

from dataclasses import dataclass

import numpy as np

from medkin.kg.cohorts import cohorts, find_cohort
from medkin.kg.findings import findings
from medkin.kg.generation import Generation, per_generation
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.errors import InputError, one_of
from medkin.reasoning import information
from medkin.reasoning.fragments import fragments
from medkin.reasoning.kernels import Ints, Lists, concatenate
from medkin.reasoning.measures import IC_MEASURES, Scorer


@dataclass(frozen=True, eq=False)
class Scale:
    """`scorer` works on the vocabulary's hierarchy, or for `fragment` IC on the prefix tree."""

    vocabulary: Vocabulary
    scorer: Scorer
    corpus: str | None = None  # what the IC was counted on
    fragment_nodes: Ints | None = None  # of each of the vocabulary's nodes, then -1
    fragment_names: list[str] | None = None

    def nodes(self, nodes: Ints) -> Ints:
        """The scorer's nodes for the vocabulary's. -1 stays -1."""
        return nodes if self.fragment_nodes is None else self.fragment_nodes[nodes]

    def id_of(self, node: int) -> str | None:
        """The concept, or the fragment, at one of the scorer's nodes."""
        if self.fragment_names is None:
            return self.vocabulary.id_of(node)
        number = self.scorer.hierarchy.concept[node]
        return None if number < 0 else self.fragment_names[number]


@per_generation
def scale(
    generation: Generation,
    vocabulary: Vocabulary,
    measure: str = "lin",
    ic: str = "intrinsic",
    corpus: str | None = None,
) -> Scale:
    """`corpus` names the cohort that `corpus` and `fragment` IC count; by default, all of them."""
    one_of("IC model", ic, information.MODELS)
    if ic in information.STRUCTURAL:
        if corpus:
            raise InputError(f"{ic} IC counts no corpus. Choose corpus or fragment IC as well.")
        return Scale(vocabulary, vocabulary.scorer(measure, ic))
    counted = [find_cohort(generation, corpus)] if corpus else list(cohorts(generation).values())
    records = {cohort.name: findings(generation, cohort, vocabulary).nodes for cohort in counted}
    records = {name: nodes for name, nodes in records.items() if len(nodes.items)}
    if not records and (corpus or ic == "corpus"):
        raise InputError(
            f"{ic} IC is counted on records, and {corpus or 'the workspace'} has no findings in "
            f"{vocabulary.name}. Load patients, or annotations as with `medkin load hpoa`."
        )
    if ic == "corpus":
        values = information.corpus(vocabulary.hierarchy, concatenate(list(records.values())))
        return Scale(vocabulary, Scorer(vocabulary.hierarchy, values, measure), ", ".join(records))
    return _fragment_scale(vocabulary, measure, records)


def _fragment_scale(vocabulary: Vocabulary, measure: str, records: dict[str, Lists]) -> Scale:
    if not vocabulary.name.startswith("ICD"):
        raise InputError(
            f"Fragment IC reads ICD codes, not {vocabulary.name}. Choose another model."
        )
    if measure not in IC_MEASURES:
        return Scale(vocabulary, vocabulary.scorer(measure))
    hierarchy = vocabulary.hierarchy
    if records:
        uses = np.bincount(concatenate(list(records.values())).items, minlength=len(hierarchy))
    else:
        uses = (hierarchy.descendants == 1).astype(np.int64)
    corpus = ", ".join(records) or f"the codes of {vocabulary.name}, once each"
    return fragment_scale(vocabulary, measure, uses, corpus)


def fragment_scale(vocabulary: Vocabulary, measure: str, uses: Ints, corpus: str | None) -> Scale:
    """`uses` counts each node of an ICD vocabulary."""
    hierarchy = vocabulary.hierarchy
    codes = vocabulary.ids.str.strip_prefix(f"{vocabulary.name}:").to_list()
    tree = fragments([codes[at] if at >= 0 else "" for at in hierarchy.concept.tolist()], uses)
    scorer = Scorer(tree.hierarchy, tree.ic, measure)
    return Scale(vocabulary, scorer, corpus, np.append(tree.node, np.int32(-1)), tree.names)
