"""One module for each format of terminology or mapping.

Each has a `KIND`, `claim(files)` for the files that it recognises, and `read(files)`.
"""

from types import ModuleType

from medkin.ontology.readers import (
    athena,
    claml,
    code_lists,
    concept_table,
    gems,
    icd10_who,
    icd10cm,
    nlm_map,
    obo,
    obo_graphs,
    ofn,
    owl_xml,
    rdf,
    rf2,
    rxnorm,
    sssom,
)

# The most specific first: each is offered the files that none before it claimed.
READERS: list[ModuleType] = [
    rf2,
    ofn,
    obo,
    rxnorm,
    claml,
    icd10_who,
    code_lists,
    icd10cm,
    obo_graphs,
    owl_xml,
    rdf,
    sssom,
    gems,
    nlm_map,
    athena,
    concept_table,
]
