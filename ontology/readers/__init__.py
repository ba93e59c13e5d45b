"""One module for each format of terminology or mapping.

Each has a `KIND`, `claim(files)` for the files that it recognises, and `read(files)`.
"""

from types import ModuleType

from medkin.ontology.readers import icd10cm, obo, obo_graphs, owl_xml, rdf, rf2

# The most specific first: each is offered the files that none before it claimed.
READERS: list[ModuleType] = [
    rf2,
    obo,
    icd10cm,
    obo_graphs,
    owl_xml,
    rdf,
]
