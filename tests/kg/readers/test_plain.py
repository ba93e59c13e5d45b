from datetime import date

import pytest
from reading import facts, read_json, read_tables

from medkin.kg.readers.people import years
from medkin.ontology.errors import FileError


def test_patients_keep_their_labels_and_lose_what_identifies_them():
    records = read_tables(
        patients="Patient ID,Name,DOB,Gender,Age,A1C,diagnosis,HomePhone,zip_code,other,"
        "disease_name,phonemic_fluency,CD4+,CD4-,medications\n"
        "007,Ann Lee,14/03/1965,F,>89,None,HP:1,555,02155,ann@example.org,gout,12,1,2,3\n"
        "8,Bo Wu,,unknown,6 months,,,,,,,,,,\n"
    )
    assert records.patients.select("id", "sex", "age", "born").rows() == [
        ("007", "female", 90, date(1965, 3, 14)),
        ("8", None, 0.5, None),
    ]
    assert dict(records.attributes.select("name", "value").rows()) == {
        **{"A1C": "None", "diagnosis": "HP:1", "disease_name": "gout", "phonemic_fluency": "12"},
        **{"CD4+": "1", "CD4-": "2", "medications": "3"},
    }
    assert "identifying: Name, HomePhone, zip_code, other" in records.remarks[0]
    assert records.facts.is_empty()


def test_a_long_table_loads_alone_and_never_turns_a_denial_into_a_finding():
    records = read_tables(
        conditions="patient_id,system,code,status,negated,end\n"
        "1,ICD-10-CM,i219 ,Active,no,\n1,,Fever,,,2020-01-01\n1,HPO,HP:1,,yes,\n"
        "2,local,a,entered-in-error,yes,\n2,local,b,Family history,,\n2,local,c,suspected,,\n"
        "2,local,d,ruled out,no,\n3,,,,,\n"
    )
    assert facts(records, "system code assertion status") == [
        ("ICD10CM", "i219", "present", "active"),
        (None, "Fever", "present", "resolved"),
        ("HP", "HP:1", "absent", None),
        ("local", "a", "error", None),
        ("local", "b", "family", None),
        ("local", "c", "uncertain", None),
        ("local", "d", "absent", None),
    ]
    assert records.patients["id"].to_list() == ["1", "2", "3"]
    assert records.skipped == {"no code": 1}


@pytest.mark.parametrize(
    ("cell", "codes"),
    [
        ("HP:1;HP:2", ["HP:1", "HP:2"]),
        ("I10, E11.9", ["I10", "E11.9"]),
        ("401 250.00", ["401", "250.00"]),
        ("401,250", ["401", "250"]),
        ("250,01", ["250,01"]),
        ("22298006.0", ["22298006"]),
        ("['HP:1', 'Diabetes, type 2']", ["HP:1", "Diabetes, type 2"]),
        ("fever, dry cough", ["fever", "dry cough"]),
        ("Diabetes, type 2 | gout", ["Diabetes, type 2", "gout"]),
        ("22298006 |Myocardial infarction|", ["22298006"]),
        ("none", []),
    ],
)
def test_codes_in_a_cell(cell, codes):
    records = read_tables(cohort=f'id,age,findings\n1,50,"{cell}"\n2,60,R51\n')
    assert records.facts["code"].to_list() == [*codes, "R51"]


def test_a_wide_table_s_headers_give_kind_system_and_assertion():
    records = read_tables(
        cohort="id,diagnosis,dx1,icd9_procedures,Medications,excluded_hpo,family_history_conditions,"
        "HP:0001250,HP:0001251,HP:0001252\n1,stroke,I10,5491,aspirin,HP:1,gout,1,0,\n"
    )
    assert facts(records, "kind system code assertion") == [
        ("condition", None, "I10", "present"),
        ("procedure", "ICD9PROC", "5491", "present"),
        ("drug", None, "aspirin", "present"),
        ("condition", "HP", "HP:1", "absent"),
        ("condition", None, "gout", "family"),
        ("condition", None, "HP:0001250", "present"),
        ("condition", None, "HP:0001251", "absent"),
    ]
    assert records.attributes.rows() == [("1", "diagnosis", "stroke")]


@pytest.mark.parametrize(
    ("name", "code", "meaning"),
    [
        ("test", "x1", ("condition", "present")),
        ("triple_negative", "x1", ("condition", "present")),
        ("lab_cohort", "HP:1", ("condition", "present")),
        ("family_history", "x1", ("condition", "family")),
        ("allergies", "RXNORM:1191", ("allergy", "present")),
        ("events", "RXNORM:1191", ("drug", "present")),
        ("Lab Results", "x1", ("lab", "present")),
    ],
)
def test_what_a_table_s_name_says(name, code, meaning):
    assert facts(read_tables(**{name: f"patient,code\n1,{code}\n"}), "kind assertion") == [meaning]


def test_labs():
    records = read_tables(
        results="patient_id;test;result;units;reference range\n"
        "1;Na;140,5;mmol/L;135 - 145\n1;CRP;<5;mg/L;<10\n1;Basophils;0;%;\n"
    )
    assert facts(records, "code assertion value text low high") == [
        ("Na", "present", 140.5, None, 135, 145),
        ("CRP", "present", None, "<5", None, 10),
        ("Basophils", "present", 0, None, None, None),
    ]
    assert set(records.facts["kind"]) == {"lab"}


def test_other_columns_of_a_long_table():
    records = read_tables(
        x="patient_id,age,hpo_id,hpo_term,diagnosis,visit\n"
        "1.0,50,HP:1,Tremor,PD,a\n1.0,51,HP:2,Rigidity,PD,b\n"
    )
    assert facts(records, "patient code display") == [
        ("1", "HP:1", "Tremor"),
        ("1", "HP:2", "Rigidity"),
    ]
    assert records.attributes.rows() == [("1", "diagnosis", "PD")]
    assert records.patients["age"].to_list() == [51]
    assert "not patients: visit" in records.remarks[0]


def test_a_dose_is_no_attribute():
    records = read_tables(drugs="patient_id,drug,dose\n1,aspirin,75 mg\n")
    assert records.attributes.is_empty()
    assert "not patients: dose" in records.remarks[0]


def test_notes():
    for records in (
        read_tables(notes='patient_id,date,text\n1,2024-03-14,"No\nfever"\n'),
        read_json({"id": 1, "date": "2024-03-14", "text": "No\nfever"}),
    ):
        assert records.notes.rows() == [("1", date(2024, 3, 14), "No\nfever")]
        assert records.patients["id"].to_list() == ["1"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("patient_id,sex,secret\n1,2,hidden\n", "line 2: '2' in column 'sex' is not a sex"),
        ("patient_id,age\n1,1965\n", "line 2: '1965' .* not an age"),
        ("patient_id,age\n1,50\n1,60\n", "line 3: .* differs from an earlier row"),
        ("patient_id,age\n,50\n", "line 2: the cell in column 'patient_id' is empty"),
        ("patient_id,age\n1.2E+17,50\n", "rounded by a spreadsheet"),
        ("patient_id,age\n1,50\nTotal,50\n", "line 3: .* totals"),
        ("patient,age\nAnn Lee,50\n", "looks like a name"),
        ("patient_id,code,status\n1,I10,maybe not\n", "not a known status"),
    ],
)
def test_faults_show_one_cell(table, message):
    with pytest.raises(FileError, match=message) as raised:
        read_tables(patients=table)
    assert "hidden" not in str(raised.value)


def test_two_hospitals_in_one_folder_do_not_merge():
    with pytest.raises(FileError, match=r"south.csv: patient '1' has another age in north.csv"):
        read_tables(north="patient_id,age\n1,50\n", south="patient_id,age\n1,7\n")


def test_ages():
    assert [years(each) for each in ("P6Y6M", "18 Years", "45-year-old", "P", "soon")] == [
        *(6.5, 18, 45, None, None)
    ]
    assert years("11 Months", upper_limit=True) == 1


def test_labels_beside_another_format_join_its_patients(ws, tmp_path):
    (folder := tmp_path / "cases").mkdir()
    (folder / "a.json").write_text('{"resourceType": "Patient", "id": "1", "gender": "male"}')
    (folder / "labels.csv").write_text("patient_id,outcome\n1,good\n")
    ws.load(folder)
    assert [(each.id, each.sex) for each in ws.patients().rows] == [("1", "male")]
