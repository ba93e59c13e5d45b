from datetime import date

import pytest
from reading import read_files, read_json, read_tables

from medkin.ontology.errors import FileError
from medkin.ontology.files import File

XML = b"""<clinical_study><id_info><nct_id>T1</nct_id></id_info><brief_title>A</brief_title>
<overall_status>Active, not recruiting</overall_status><phase>Phase 1/Phase 2</phase>
<condition>Gout</condition><condition>Pain, chronic</condition>
<eligibility><criteria><textblock> Gout </textblock></criteria><gender>Female</gender>
<minimum_age>6 Months</minimum_age><maximum_age>65 Years</maximum_age></eligibility>
<last_update_posted>June 24, 2005</last_update_posted></clinical_study>"""


def study(updated="2005-06-24", title="A", age="65 Years"):
    modules = {
        "identificationModule": {"nctId": "T1", "briefTitle": title},
        "statusModule": {
            "overallStatus": "ACTIVE_NOT_RECRUITING",
            "lastUpdatePostDateStruct": {"date": updated},
        },
        "designModule": {"phases": ["PHASE1", "PHASE2"]},
        "conditionsModule": {"conditions": ["Gout", "Pain, chronic"]},
        "eligibilityModule": {
            "eligibilityCriteria": "Gout",
            "sex": "FEMALE",
            "minimumAge": "6 Months",
            "maximumAge": age,
        },
    }
    return {"protocolSection": modules}


def test_three_formats_give_one_trial():
    table = read_tables(
        t="NCT Number;Study Title;Status;Phases;Conditions;Criteria;Sex;Min age;Max age;Updated\n"
        "T1;A;Active, not recruiting;PHASE1|PHASE2;Gout|Pain, chronic;Gout;F;6 months;65;"
        "24.6.2005\n"
    )
    columns = ("min_age", "max_age", "sex", "updated")
    assert table.trials.select(columns).rows() == [(0.5, 66, "female", date(2005, 6, 24))]
    others = [read_json(each) for each in (study(), [study()], {"studies": [study()]})]
    for other in [*others, read_files([File.of("t.xml", XML)])]:
        assert other.trials.rows() == table.trials.rows()


def test_the_latest_update_wins():
    records = read_json(study("2001-01", "old"), study("2020-01-01", "new"), study(None, "undated"))
    assert records.trials["title"].to_list() == ["new"]
    assert records.skipped == {"older or repeated copy of a trial": 2}


def test_inclusion_and_exclusion_columns():
    criteria = read_tables(t="id,inclusion,exclusion\nT1,Gout,Asthma\n").trials["criteria"][0]
    assert criteria == "Inclusion Criteria:\n\nGout\n\nExclusion Criteria:\n\nAsthma"


def test_faults():
    with pytest.raises(FileError, match="'old' is not an age"):
        read_json(study(age="old"))
    with pytest.raises(FileError, match=r"t.xml, line 3: is not well-formed"):
        read_files([File.of("t.xml", XML[:200])])
    with pytest.raises(FileError, match=r"line 3: .* criteria in one row"):
        read_tables(t="id,criteria\nT1,Gout\nT1,Asthma\n")
