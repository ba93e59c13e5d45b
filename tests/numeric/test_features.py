import json

import numpy as np
import pytest

from medkin.numeric import labs, phrases
from medkin.numeric.features import Feature, fit_features, hint, pair_vectors
from medkin.ontology.errors import InputError

nan = np.nan


def against_first(feature, cases):
    others = np.arange(1, len(cases))
    return pair_vectors(fit_features([feature], cases), cases, cases, 0 * others, others)[:, 0]


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("ratio", [40, 80, 40, 0, nan], [0.5, 1, 0, nan]),
        ("ratio", [0, 0, 3], [1, 0]),
        ("range", [-1, 3, 0, nan], [0, 0.75, nan]),
        ("category", [2, 2, 3, nan], [1, 0, nan]),
    ],
)
def test_numbers(make_cases, kind, values, expected):
    cases = make_cases([[]] * len(values), numbers={"x": np.array(values, float)})
    np.testing.assert_allclose(against_first(Feature("x", kind), cases), expected)


def test_categories_codes_and_findings(make_cases):
    drugs = np.array([frozenset(each) for each in ("ab", "bc", "ab", "")], object)
    cases = make_cases(
        [[1, 2], [2], [30], []],
        categories={"sex": np.array(["f", "f", "m", ""], object)},
        sets={"drugs": drugs},
    )
    for feature, expected in [
        (Feature("sex", "category"), [1, 0, nan]),
        (Feature("drugs", "codes"), [1 / 3, 1, nan]),
        (Feature("f", "findings", measure="jaccard"), [0.5, 0, nan]),
        (Feature("d", "diagnoses"), [(1 + 1 - np.log(11) / np.log(45)) / 2, 0, nan]),
    ]:
        np.testing.assert_allclose(against_first(feature, cases), expected, rtol=1e-6)


def test_a_denied_phrase_is_not_a_mention(make_cases):
    reports = ["A liver  Mass. Ascites.", "liver mass", "No liver mass.", "liver. Mass", ""]
    cases = make_cases([[]] * 5, reports=reports)
    np.testing.assert_equal(against_first(Feature("liver mass", "phrase"), cases), [1, 0, 0, nan])


def test_top_phrases_leave_out_what_every_report_or_only_one_says():
    reports = ["CT scan: cyst", "CT scan: cyst", "CT scan: rare thing", "CT scan"]
    assert phrases.top_phrases(reports, 5) == ["cyst"]


def test_missing_labs_are_imputed_from_the_others_then_judged(make_cases):
    alt = np.tile([20.0, 200.0], 30)
    ast, rare = alt * 0.9, np.full(60, nan)
    ast[:2], alt[4], ast[4], rare[6] = nan, nan, nan, 99
    results = {"alt": alt, "ast": ast, "rare": rare}
    panel = {k: np.column_stack((v, np.zeros(60), np.full(60, 40))) for k, v in results.items()}
    cases = make_cases([[]] * 60, labs=panel)
    saved = json.loads(json.dumps(labs.fit_panel(cases, {})))
    np.testing.assert_allclose(labs.impute(saved, cases)[:2], [[20, 18, nan], [200, 180, nan]])
    scores = against_first(Feature("labs", "labs"), cases[[1, 3, 2, 4, *range(5, 60)]])
    np.testing.assert_equal(scores[:3], [1, 0, nan])


def test_the_hint_is_a_weighted_mean_of_what_is_known():
    features = [Feature("a", "ratio", weight=3), Feature("b", "ratio")]
    np.testing.assert_allclose(hint(features, np.array([[1, 0], [nan, 0.2]])), [0.75, 0.2])


def test_an_unknown_column_is_named(make_cases):
    with pytest.raises(InputError, match=r"'height'.*age"):
        fit_features([Feature("height", "ratio")], make_cases([[1]], numbers={"age": np.ones(1)}))
