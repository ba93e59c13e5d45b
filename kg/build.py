"""The steps that derive a generation from its sources. Each may read the parts before it."""

from medkin.kg.bridge import derive_links
from medkin.kg.cohorts import derive_cohorts
from medkin.kg.concept_graph import derive_concept_graph
from medkin.kg.generation import Draft
from medkin.kg.patient_graph import derive_recorded_codes
from medkin.kg.vocabularies import derive_vocabularies

STEPS = (
    derive_vocabularies,
    derive_concept_graph,
    derive_links,
    derive_cohorts,
    derive_recorded_codes,
)


def build(draft: Draft) -> None:
    draft.manifest.parts = {}
    draft.cache.clear()
    for step in STEPS:
        step(draft)
