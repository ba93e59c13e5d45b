"""The steps that derive a generation from its sources. Each may read the parts before it."""

from collections.abc import Callable

from medkin.kg.bridge import derive_links
from medkin.kg.cohorts import derive_cohorts
from medkin.kg.concept_graph import derive_concept_graph
from medkin.kg.edit_layer import derive_edits
from medkin.kg.generation import Draft
from medkin.kg.inferences import derive_inferences
from medkin.kg.matches import derive_matches
from medkin.kg.measures import erase_departed
from medkin.kg.patient_graph import derive_recorded_codes
from medkin.kg.trials import derive_trials
from medkin.kg.vocabularies import derive_releases

Steps = tuple[Callable[[Draft], None], ...]

ONTOLOGY_STEPS: Steps = (
    derive_releases,
    derive_links,
    derive_edits,
    derive_inferences,
    derive_concept_graph,
)
STEPS: Steps = (
    *ONTOLOGY_STEPS,
    derive_cohorts,
    erase_departed,
    derive_recorded_codes,
    derive_trials,
    derive_matches,
)


def build(draft: Draft, steps: Steps = STEPS) -> None:
    draft.manifest.parts = {}
    draft.cache.clear()
    for step in steps:
        step(draft)
