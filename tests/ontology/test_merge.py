import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from terminologies import is_a, labels, rows

from medkin.ontology.columns import iris
from medkin.ontology.identifiers import to_iri
from medkin.ontology.merge import merge
from medkin.ontology.readers.common import of_vocabulary
from medkin.ontology.tables import IS_A, Terminology

versions = st.fixed_dictionaries(
    {
        "component": st.sampled_from("abc"),
        "subject": st.sampled_from(["X:1", "X:2", "X:3"]),
        "predicate": st.just(IS_A),
        "object": st.sampled_from(["X:4", "X:5"]),
        "effective": st.sampled_from([20200101, 20210101, None]),
        "active": st.booleans(),
    }
)


@given(st.lists(st.lists(versions, min_size=1, max_size=4), min_size=1, max_size=3), st.randoms())
def test_order_changes_nothing_and_only_the_newest_rows_count(releases, random):
    parts = [of_vocabulary("X", role="layer", relations=pl.DataFrame(each)) for each in releases]
    merged = merge(parts)
    shuffled = merge(random.sample(parts, len(parts)))
    assert all(table.equals(shuffled.tables()[name]) for name, table in merged.tables().items())

    every = [row | {"date": row["effective"] or 10**9} for each in releases for row in each]
    allowed = []
    for component in {row["component"] for row in every}:
        own = [row for row in every if row["component"] == component]
        newest = [row for row in own if row["date"] == max(row["date"] for row in own)]
        allowed.append({(row["subject"], row["object"]) for row in newest if row["active"]})
    assert is_a(merged) <= set().union(*allowed)
    assert all(is_a(merged) & choices for choices in allowed if choices)


def test_a_copy_gives_way_but_its_mappings_stay():
    copy = of_vocabulary(
        "X",
        role="copy",
        concepts=pl.DataFrame({"id": ["X:1", "X:2"], "label": "copied"}),
        mappings=pl.DataFrame({"subject": "X:2", "predicate": "broad", "object": "Y:1"}),
    )
    own = of_vocabulary("X", concepts=pl.DataFrame({"id": "X:1", "label": "own"}))
    assert len(merge([copy]).concepts) == 2
    merged = merge([copy, own])
    assert labels(merged) == {"X:1": "own"}
    assert rows(merged.vocabularies, "role") == {("whole",)}
    assert len(merged.mappings) == 1


def test_undeclared_parents_are_added_and_retired_ones_are_left():
    concepts = pl.DataFrame({"id": ["HP:1", "HP:2"], "active": [True, False]})
    edges = pl.DataFrame({"subject": "HP:1", "predicate": IS_A, "object": ["HP:2", "HP:3"]})
    merged = merge([of_vocabulary("HP", concepts=concepts, relations=edges)])
    assert is_a(merged) == {("HP:1", "HP:3")}
    assert merged.concepts["iri"][2] == "http://purl.obolibrary.org/obo/HP_3"
    assert "such as HP:3" in merged.remarks[0]
    assert merged.skipped == {"is-a relationships of retired concepts": 1}


def test_two_releases_of_one_vocabulary_are_reported():
    (remark,) = merge([of_vocabulary("HP", version=year) for year in ("2025", "2024")]).remarks
    assert "(2024, 2025)" in remark


def test_nothing_merges_to_nothing():
    assert not any(map(len, merge([Terminology()]).tables().values()))


@given(st.lists(st.from_regex(r"(HP|X_1|urn|a b):[\w./ #:-]{1,5}", fullmatch=True)), st.booleans())
def test_iris_of_a_column_are_those_of_each_id(ids, obo):
    found = iris(pl.Series(ids, dtype=pl.String), obo=obo)
    assert found.to_list() == [to_iri(each, obo=obo) for each in ids]
