"""OMOP, MIMIC and Synthea, on rows that the public samples lack."""

from datetime import date

import pytest
from reading import facts, read_tables

PERSON = "person_id,gender_concept_id,year_of_birth\n1,8532,1960\n"


def test_omop_discharge_does_not_resolve_a_condition():
    records = read_tables(
        person=PERSON,
        visit_occurrence="visit_occurrence_id,person_id,visit_end_date\n5,1,2020-01-09\n",
        condition_occurrence="person_id,condition_concept_id,condition_start_date,"
        "condition_end_date,visit_occurrence_id,condition_status_concept_id,"
        "condition_status_source_value\n"
        "1,7,2020-01-02,2020-01-09,5,,\n1,7,2020-01-02,2020-03-01,5,,\n1,7,2020-01-02,NULL,5,32906,\n"
        "1,7,2020-01-02,,5,32899,\n1,7,2020-01-02,,5,0,Ruled out\n",
    )
    assert facts(records, "assertion status end") == [
        ("present", None, None),
        ("present", "resolved", date(2020, 3, 1)),
        ("present", "resolved", None),
        ("uncertain", None, None),
        ("absent", None, None),
    ]
    assert records.patients.select("sex", "born", "as_of").rows() == [
        ("female", date(1960, 1, 1), None)
    ]


def test_omop_codes():
    records = read_tables(
        concept="concept_id,concept_name,vocabulary_id,concept_code\n"
        "7,Infarction,SNOMED,22298006\n8,Acute infarction,ICD10CM,I21.9\n",
        condition_occurrence="person_id,condition_concept_id,condition_source_concept_id,"
        "condition_source_value\n1,7,8,I219\n1,9,44824628,V4581\n1,9,0,V45\n1,0,0,gout\n1,0,0,\n",
    )
    assert facts(records, "system code also") == [
        ("ICD10CM", "I21.9", ["SCTID:22298006", "OMOP:7"]),
        ("ICD9CM", "V4581", ["OMOP:9"]),
        ("OMOP", "9", None),
        (None, "gout", None),
    ]
    assert records.skipped == {"no code": 1}


def test_omop_observations_and_measurements():
    records = read_tables(
        observation="person_id,observation_concept_id,value_as_concept_id\n"
        "1,4167217,7\n1,1340204,7\n1,7,4188540\n",
        measurement="person_id,measurement_concept_id,operator_concept_id,value_as_number\n"
        "1,3,4171756,5\n1,3,0,5\n",
    )
    assert facts(records, "kind code assertion status value") == [
        ("lab", "3", "present", None, None),
        ("lab", "3", "present", None, 5),
        ("condition", "7", "family", None, None),
        ("condition", "7", "present", "resolved", None),
        ("observation", "7", "absent", None, None),
    ]
    assert records.facts["text"][0] == "<5"


def test_mimic_iv_ages_labs_emergencies_and_notes():
    records = read_tables(
        patients="subject_id,gender,anchor_age,anchor_year,dod\n1,F,50,2150,\n",
        edstays="subject_id,stay_id,intime,outtime,arrival_transport\n1,3,2153-01-02,2153-01-03,x\n",
        diagnosis="subject_id,stay_id,seq_num,icd_code,icd_version,icd_title\n1,3,1,I10,10.0,HTN\n",
        labevents="subject_id,itemid,charttime,value,valuenum,flag\n1,9,2151-01-01,___,80,\n",
        d_labitems="itemid,label,fluid\n9,Creatinine,Urine\n",
        discharge="note_id,subject_id,hadm_id,charttime,text\nn,1,2,2151-01-01,Well.\n",
    )
    assert records.patients.select("age", "as_of").rows() == [(53, date(2153, 1, 3))]
    assert facts(records, "system display start end value") == [
        ("ICD10CM", "HTN", date(2153, 1, 2), None, None),
        ("MIMIC", "Creatinine (Urine)", date(2151, 1, 1), None, 80),
    ]
    assert records.notes["text"].to_list() == ["Well."]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("DIAGNOSES_ICD", "SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE\n1,2,1,0389\n"),
        ("drug_exposure", "person_id,drug_concept_id\n1,5\n"),
        ("conditions", "START,STOP,PATIENT,ENCOUNTER,CODE,DESCRIPTION\n2020-01-01,,1,e,5,x\n"),
    ],
)
def test_one_table_loads_alone(name, text):
    records = read_tables(**{name: text})
    assert records.patients["id"].to_list() == ["1"]
    assert records.facts["system"].to_list()[0] in ("ICD9CM", "OMOP", "SCTID")
