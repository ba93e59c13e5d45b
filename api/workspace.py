"""The Python API: one method for each thing that a user does."""

from medkin import (
    browsing,
    charts,
    concept_similarity,
    concepts,
    demo,
    exporting,
    loading,
    querying,
)
from medkin.kg.storage import Storage


class Workspace(Storage):
    """Ontologies, patients and trials in one folder. Each call sees its latest state."""

    load = loading.load
    upload = loading.upload
    remove = loading.remove
    info = loading.info
    load_demo = demo.load_demo
    export_rdf = exporting.export_rdf

    search = concepts.search
    show = concepts.show
    roots = concepts.roots
    map = concepts.map_code
    children = browsing.children
    lineage = browsing.lineage
    labels = browsing.labels
    paths = browsing.paths

    patients = charts.patients
    record = charts.record

    similarity = concept_similarity.similarity
    compare = concept_similarity.compare
    compare_all = concept_similarity.compare_all
    concept_matrix = concept_similarity.concept_matrix
    nearest = concept_similarity.nearest
    resolve = concept_similarity.resolve

    sparql = querying.sparql
    sparql_document = querying.sparql_document
    query_help = querying.query_help

    def __repr__(self) -> str:
        return f"medkin.open({str(self.path)!r})"
