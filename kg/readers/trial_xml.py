"""ClinicalTrials.gov's legacy XML: a `clinical_study`, or several under one root."""

import re
from typing import Any

from lxml import etree

from medkin.kg.readers import trials
from medkin.kg.readers.cohort import Rows
from medkin.kg.readers.documents import ShapeError
from medkin.kg.records import Records
from medkin.ontology.cells import readings
from medkin.ontology.errors import FileError
from medkin.ontology.files import File

KIND = "trials-xml"


def claim(files: list[File]) -> list[File]:
    return [file for file in files if re.search(rb"<clinical_study[\s>]", file.head)]


def read(files: list[File]) -> Records:
    rows = Rows()
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    for file in files:
        try:
            studies = list(etree.fromstring(file.read(), parser).iter("clinical_study"))
        except etree.XMLSyntaxError as error:
            cause = f"is not well-formed XML ({error.msg}). It may be cut short: get a new copy."
            raise FileError(file, cause, error.lineno) from None
        if not studies:
            raise FileError(file, "has no clinical_study element.")
        for study in studies:
            try:
                _study(rows, study)
            except ShapeError as error:
                raise FileError(file, str(error), study.sourceline) from None
    return trials.latest(rows.records())


def _study(rows: Rows, study: Any) -> None:
    def texts(path: str) -> list[str]:
        found = ("".join(element.itertext()).strip() for element in study.iterfind(path))
        return [each for each in found if each]

    def text(path: str) -> str | None:
        return next(iter(texts(path)), None)

    if not (nct := text("id_info/nct_id")):
        raise ShapeError("a study has no id_info/nct_id.")
    updated = text("last_update_posted") or text("lastchanged_date")
    rows.add(
        "trials",
        id=nct,
        title=text("brief_title"),
        official_title=text("official_title"),
        summary=" ".join((text("brief_summary/textblock") or "").split()) or None,
        conditions=texts("condition"),
        interventions=texts("intervention/intervention_name"),
        keywords=texts("keyword"),
        status=trials.status(text("overall_status")),
        phase=trials.phase(text("phase")),
        sex=trials.sex_limit(text("eligibility/gender")),
        min_age=trials.age_limit(text("eligibility/minimum_age"), upper=False),
        max_age=trials.age_limit(text("eligibility/maximum_age"), upper=True),
        criteria=text("eligibility/criteria/textblock"),
        updated=readings(updated or "")[0],
    )
