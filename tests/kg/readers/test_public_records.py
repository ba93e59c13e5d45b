"""Public exports, against the counts that their publishers give and against each other."""

from collections import Counter
from functools import cache

import polars as pl
import pytest
from reading import facts, read_files, read_path

from medkin.ontology.files import unpack
from medkin.ontology.packaged import PACKAGED

read = cache(read_path)


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("mimic-iv", 100),
        ("mimic-iv-fhir", 100),
        ("omop-mimic", 100),
        ("mimic-iii", 100),
        ("synthea-bundles.tar.gz", 205),
        ("synthea-bulk", 13),
        ("synthea-csv", 27),
        ("omop-synthea.zip", 28),
        ("phenopackets.jsonl.gz", 6288),
        ("diabetes", 1183),
    ],
)
def test_patients(data, path, count):
    records = read(data / "patients" / path)
    assert records.patients.height == count
    assert set(records.facts["patient"]) <= set(records.patients["id"])
    assert set(records.patients["synthetic"]) == {"synthea" in path or None}
    assert records.patients["as_of"].count() == (count if "mimic" in path else 0)


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("trials/registry-xml.tar.gz", 6786),
        ("trials/registry-json", 913),
        ("matching/trials.jsonl.gz", 2529),
    ],
)
def test_trials(data, path, count):
    trials = read_path(data / path).trials
    assert trials.height == count
    assert "xml" not in path or trials["criteria"].null_count() == 15


def test_mimic_iv_gives_the_same_diagnoses_and_procedures_from_csv_and_fhir(data):
    with unpack(data / "patients/mimic-iv-fhir") as files:
        # The CSV sample has the hospital's module but not the emergency department's.
        fhir = read_files([file for file in files if "ED." not in file.basename])
    subject = dict(fhir.attributes.filter(name="subject_id").select("patient", "value").rows())
    fhir.facts = fhir.facts.with_columns(pl.col("patient").replace(subject))
    from_fhir, from_csv = (
        Counter(
            row
            for row in facts(r, "kind system patient code start end status")
            if row[0] in ("condition", "procedure")
        )
        for r in (fhir, read(data / "patients/mimic-iv"))
    )
    assert from_fhir == from_csv
    systems = Counter(row[1] for row in from_csv.elements())
    assert (systems["ICD9CM"], systems["ICD10CM"]) == (2193, 2313)


def test_omop_source_values_get_the_system_that_mimic_gives_them(data):
    omop, mimic = (read(data / "patients" / name).facts for name in ("omop-mimic", "mimic-iv"))
    icd = set(omop.filter(pl.col("system").str.starts_with("ICD")).select("system", "code").rows())
    assert len(icd) > 1000
    assert icd <= set(mimic.select("system", "code").rows())


def test_mimic_iii_s_oldest_are_about_ninety(data):
    patients = read(data / "patients/mimic-iii").patients
    hidden = patients.filter(pl.col("born").is_null())["age"]
    assert len(hidden) and hidden.is_between(90, 95).all()
    assert patients["age"].is_between(17, 95).all()


@pytest.mark.parametrize("path", ["synthea-csv", "synthea-bulk"])
def test_no_name_or_address_is_kept(data, path):
    records = read(data / "patients" / path)
    kept = pl.concat([records.notes["text"], records.facts["text"], records.attributes["value"]])
    # Synthea ends its names with digits and starts its addresses with them.
    assert not kept.str.contains(r"\b[A-Z][a-z]{2,}\d{2,3}\b|^\d{3,4} [A-Z][a-z]+ [A-Z]").any()


def test_labels(data):
    packets = read(data / "patients/phenopackets.jsonl.gz")
    assert packets.attributes.filter(name="diagnosis")["value"].n_unique() == 406
    assert "None" in read(data / "patients/diabetes").attributes.filter(name="A1Cresult")["value"]


def test_hpo_s_own_annotations():
    records = read_path(PACKAGED["hpo"]()[0].with_name("phenotype.hpoa"))
    assert 8350 <= records.attributes.filter(name="database", value="OMIM").height <= 8359
