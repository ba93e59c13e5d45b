"""The Python API: one method for each thing that a user does."""

from medkin import (
    auditing,
    backups,
    browsing,
    charts,
    checking,
    classification,
    concept_similarity,
    concepts,
    constraints,
    demo,
    diffing,
    editing,
    evaluation,
    explanation,
    exporting,
    feasibility,
    forgetting,
    learning,
    loading,
    match_files,
    matching,
    patient_clusters,
    patient_matrices,
    patient_neighbours,
    patient_similarity,
    patient_vectors,
    prediction,
    publication,
    publishing,
    querying,
    saved_measures,
    trial_evaluation,
    trial_records,
    trial_vectors,
)
from medkin.kg.storage import Storage


class Workspace(Storage):
    """Ontologies, patients and trials in one folder. Each call sees its latest state."""

    load = loading.load
    upload = loading.upload
    remove = loading.remove
    info = loading.info
    audit = auditing.audit
    forget = forgetting.forget
    readmit = forgetting.readmit
    backup = backups.backup
    restore = backups.restore
    load_demo = demo.load_demo
    export_rdf = exporting.export_rdf
    publish = publication.publish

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

    classify = classification.classify
    unclassify = classification.unclassify
    explain = explanation.explain
    ecl = constraints.ecl

    similar = patient_similarity.similar
    compare_patients = patient_similarity.compare_patients
    patient_matrix = patient_matrices.patient_matrix
    matrix = patient_matrices.matrix
    neighbours = patient_neighbours.neighbours
    export_patient_vectors = patient_vectors.export_patient_vectors
    cluster = patient_clusters.cluster
    pairs_to_score = learning.pairs_to_score
    learn = learning.learn
    measures = saved_measures.measures
    remove_measure = saved_measures.remove_measure
    dataset = prediction.dataset
    predict = prediction.predict
    evaluate = evaluation.evaluate

    trials = trial_records.trials
    trial = trial_records.trial
    correct = trial_records.correct
    match = matching.match
    match_all = matching.match_all
    export_matches = match_files.export_matches
    funnel = feasibility.funnel
    evaluate_matching = trial_evaluation.evaluate_matching
    export_trial_vectors = trial_vectors.export_trial_vectors
    export_matching_vectors = trial_vectors.export_matching_vectors

    edit = editing.edit
    update = editing.update
    undo = editing.undo
    history = editing.history
    check = checking.check
    rules = checking.rules
    diff = diffing.diff
    export_ontology = publishing.export_ontology
    export_patch = publishing.export_patch

    sparql = querying.sparql
    sparql_document = querying.sparql_document
    query_help = querying.query_help
    portable_query = querying.portable_query

    def __repr__(self) -> str:
        return f"medkin.open({str(self.path)!r})"
