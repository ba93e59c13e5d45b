"""One module for each format of patient or trial records, the most specific first."""

from medkin.kg.readers import (
    fhir,
    hpoa,
    mimic,
    omop,
    phenopackets,
    plain,
    synthea,
    trial_json,
    trial_table,
    trial_xml,
)

READERS = [
    fhir,
    phenopackets,
    trial_json,
    trial_xml,
    omop,
    mimic,
    synthea,
    hpoa,
    trial_table,
    plain,
]
