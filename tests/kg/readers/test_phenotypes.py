import pytest
from reading import facts, read_json, read_tables

from medkin.ontology.errors import FileError

PACKET = {
    "id": "k",
    "subject": {
        "id": "II-1",
        "sex": "MALE",
        "timeAtLastEncounter": {"age": {"iso8601duration": "P1Y6M"}},
    },
    "phenotypicFeatures": [{"type": {"id": "HP:1"}}, {"type": {"id": "HP:2"}, "excluded": True}],
    "diseases": [{"term": {"id": "OMIM:1"}}],
    "metaData": {"externalReferences": [{"id": "PMID:1"}]},
}
VERSION_1 = PACKET | {
    "subject": {"sex": "MALE", "ageAtCollection": {"age": "P18M"}},
    "phenotypicFeatures": [{"type": {"id": "HP:1"}}, {"type": {"id": "HP:2"}, "negated": True}],
}
FIELD_NAMES = {
    "id": "k",
    "subject": {"sex": 2, "time_at_last_encounter": {"age": {"iso8601duration": "P1Y6M"}}},
    "phenotypic_features": PACKET["phenotypicFeatures"],
    "diseases": PACKET["diseases"],
    "meta_data": {"external_references": [{"id": "PMID:1"}]},
}


@pytest.mark.parametrize(
    "document",
    [PACKET, VERSION_1, FIELD_NAMES, [PACKET, PACKET], {"proband": PACKET}, {"members": [PACKET]}],
)
def test_every_form_of_a_phenopacket_reads_alike(document):
    records = read_json(document)
    assert records.patients.select("id", "sex", "age").rows() == [("k", "male", 1.5)]
    assert records.attributes.rows() == [("k", "diagnosis", "OMIM:1"), ("k", "paper", "PMID:1")]
    assert facts(records, "code assertion") == [("HP:1", "present"), ("HP:2", "absent")]


def test_an_excluded_disease_is_no_diagnosis_and_an_omitted_number_is_zero():
    measured = {"assay": {"id": "LOINC:1-1"}, "value": {"quantity": {"unit": {"id": "UCUM:mg"}}}}
    diseases = [{"term": {"id": "OMIM:1"}, "excluded": True}]
    records = read_json(
        {"id": "k", "diseases": diseases, "measurements": [measured], "metaData": {}, "subject": {}}
    )
    assert records.attributes.is_empty()
    assert facts(records, "code assertion value unit") == [
        ("OMIM:1", "absent", None, None),
        ("LOINC:1-1", "present", 0, "mg"),
    ]


def test_different_packets_with_one_id_are_refused():
    with pytest.raises(FileError, match="line 2: two different phenopackets have the id 'k'"):
        read_json(PACKET, VERSION_1)


def test_hpoa():
    rows = [
        "NOT,1,,P",
        ",2,0/5,P",
        ",3,HP:0040285,P",
        ",4,0/5,P",
        ",4,10/20,P",
        ",5,0.5%,P",
        ",6,,I",
    ]
    header = "database_id,qualifier,hpo_id,frequency,aspect\n"
    records = read_tables(phenotype=header + "".join(f"OMIM:1,{row}\n" for row in rows))
    assert records.facts["assertion"].to_list() == ["absent"] * 3 + ["present"] * 2
    assert records.facts.height + records.skipped.total() == len(rows)
