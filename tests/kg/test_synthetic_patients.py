import polars as pl
import pytest
from reading import read_path

from medkin.kg.demo import write_demo
from medkin.kg.synthetic import synthetic_patients, write_patients
from medkin.ontology.errors import InputError

CONCEPTS = [f"X:{n}" for n in range(500)]


@pytest.mark.parametrize("concepts", [CONCEPTS, CONCEPTS[:25]])
def test_findings_are_distinct_and_seeded(concepts):
    facts = synthetic_patients(concepts, 2000).facts
    sizes = facts["patient"].value_counts()["count"]
    assert (len(sizes), sizes.min(), sizes.max()) == (2000, 5, 25)
    assert not facts.select("patient", "code").is_duplicated().any()
    assert facts.equals(synthetic_patients(concepts, 2000).facts)
    assert not facts.equals(synthetic_patients(concepts, 2000, seed=1).facts)


def test_the_nearest_patient_shares_the_diagnosis():
    records = synthetic_patients(CONCEPTS, 200, diagnoses=5)
    label = dict(records.attributes.select("patient", "value").rows())
    sets = {p: set(codes) for p, codes in records.facts.group_by("patient").agg("code").rows()}

    def nearest(a):
        return max(
            sorted(sets.keys() - {a}), key=lambda b: len(sets[a] & sets[b]) / len(sets[a] | sets[b])
        )

    assert sum(label[nearest(each)] == label[each] for each in sets) > 180


def test_written_tables_read_back(tmp_path):
    records = synthetic_patients(CONCEPTS, 50)
    again = read_path(write_patients(records, tmp_path))
    for name in ("patients", "attributes", "facts"):
        assert getattr(again, name).equals(getattr(records, name))


def test_too_few_concepts():
    with pytest.raises(InputError, match="from 3 concepts"):
        synthetic_patients(CONCEPTS[:3], 10)


def test_the_demo_is_synthetic_and_its_codes_are_real(tmp_path, demo_ws):
    cohort, trials = map(read_path, write_demo(tmp_path))
    assert cohort.patients["synthetic"].sum() == 300
    assert trials.trials["synthetic"].sum() == 12
    assert not trials.trials["id"].str.starts_with("NCT").any()
    conditions = cohort.facts.filter(kind="condition")
    ids = conditions.select(pl.concat_str("system", "code", separator=":", ignore_nulls=True))
    for each in ids.to_series().unique():
        assert demo_ws.show(each).id == each
