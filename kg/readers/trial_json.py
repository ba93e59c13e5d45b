"""ClinicalTrials.gov API v2 studies: one, a list, a page of results, or one a line."""

from functools import partial

from medkin.kg.readers import trials
from medkin.kg.readers.cohort import Rows
from medkin.kg.readers.documents import (
    Node,
    day,
    first,
    flag,
    mentions,
    nodes,
    required,
    text,
    texts,
    visit,
)
from medkin.kg.records import Records
from medkin.ontology.files import File

KIND = "trials"

_UPDATED = "statusModule.lastUpdatePostDateStruct.date|statusModule.lastUpdateSubmitDate"


def claim(files: list[File]) -> list[File]:
    return [file for file in files if mentions(file, "protocolSection")]


def read(files: list[File]) -> Records:
    rows = Rows()
    for file in files:
        visit(file, partial(_studies, rows))
    return trials.latest(rows.records())


def _studies(rows: Rows, document: Node) -> None:
    for study in nodes(document, "studies") if "studies" in document else [document]:
        protocol = first(study, "protocolSection")
        eligibility = first(protocol, "eligibilityModule")
        rows.add(
            "trials",
            id=required(study, "protocolSection.identificationModule.nctId"),
            title=text(protocol, "identificationModule.briefTitle"),
            official_title=text(protocol, "identificationModule.officialTitle"),
            summary=text(protocol, "descriptionModule.briefSummary"),
            conditions=texts(protocol, "conditionsModule.conditions"),
            interventions=texts(protocol, "armsInterventionsModule.interventions.name"),
            keywords=texts(protocol, "conditionsModule.keywords"),
            status=trials.status(text(protocol, "statusModule.overallStatus")),
            phase=trials.phase("/".join(texts(protocol, "designModule.phases"))),
            sex=trials.sex_limit(text(eligibility, "sex")),
            min_age=trials.age_limit(text(eligibility, "minimumAge"), upper=False),
            max_age=trials.age_limit(text(eligibility, "maximumAge"), upper=True),
            criteria=text(eligibility, "eligibilityCriteria") or None,
            updated=day(protocol, _UPDATED),
            synthetic=flag(study, "synthetic"),
        )
