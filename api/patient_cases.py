"""Records as the arrays that estimators take, with nothing in them that defines the label."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from medkin import patient_columns as columns
from medkin.kg.catalog import catalog
from medkin.kg.findings import choose_vocabulary, exactly_placed, place_findings
from medkin.kg.generation import Generation
from medkin.kg.scales import fragment_scale
from medkin.kg.vocabularies import Vocabulary, number_in
from medkin.label_codes import defining_codes, named_after, suspects
from medkin.numeric.cases import Cases, Objects
from medkin.numeric.profiles import Profiles
from medkin.patient_records import Charts
from medkin.patient_sets import profiles_on
from medkin.reasoning.hierarchy import build_hierarchy
from medkin.reasoning.kernels import Floats, Ints, Lists, group
from medkin.selection import codes_under

MAX_LABS = 200
_KINDS = ("number", "category", "text")
_SETS = {"drug": "drugs", "procedure": "procedures", "allergy": "allergies"}


@dataclass
class Layout:
    """How a cohort's records became cases, so that new records can follow. Saved as JSON."""

    vocabulary: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # number, category or text
    labs: dict[str, str] = field(default_factory=dict)  # each test's unit
    hidden: list[str] = field(default_factory=list)  # codes left out, with all that is under them
    masked: list[str] = field(default_factory=list)  # words taken out of reports
    uses: dict[str, int] = field(default_factory=dict)  # of ICD codes, for fragment IC


def plan(
    generation: Generation,
    charts: Charts,
    label: str | None = None,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    vocabulary: str | None = None,
) -> tuple[Layout, list[str]]:
    """The layout of some records, and what it leaves out. `exclude` has columns and concepts."""
    layout, remarks, every = Layout(), list[str](), charts.columns
    unwanted = {columns.column_named(each, every) for each in exclude} | {label}
    kept = {columns.find_column(each, every) for each in keep} | {"age", "sex"}
    truth = columns.labels(every[label]) if label else None
    for name in (name for name in every if name not in unwanted):
        kind = columns.kind_of(name, every[name])
        if name in kept:
            layout.columns[name] = "category" if kind == "identifier" else kind
        elif truth is not None and columns.gives_away(columns.categories(every[name]), truth):
            remarks.append(
                f"Column {name} gives the label away, so it is not used. --keep uses it."
            )
        elif kind == "identifier":
            remarks.append(f"Column {name} is not used: hardly any two patients share a value.")
        else:
            layout.columns[name] = kind

    values = sorted(set(truth) - {""}) if truth is not None else []
    others = [each for each in exclude if not columns.column_named(each, every)]
    alike = [] if truth is None else named_after(generation, charts, truth)
    layout.hidden = sorted({*defining_codes(generation, charts, values, others), *alike})
    named = (*values, *filter(None, map(catalog(generation).label, layout.hidden)))
    if len(charts.notes) or "text" in layout.columns.values():
        layout.masked = sorted({each for each in named if len(each) > 3 and each[0].isalpha()})
    facts = _visible(generation, charts, layout)
    if removed := len(charts.facts) - len(facts):
        remarks.append(f"{removed:,} entries that define the label, or are excluded, are not used.")
    if truth is not None and (telling := suspects(facts, truth)):
        remarks.append(
            f"Every patient of a label has one of these codes: {'; '.join(telling[:10])}. "
            "If a code defines its label, --exclude it."
        )

    present = facts.filter(kind="condition", assertion="present").unique(["number", "concept"])
    uses = Counter(dict(present["concept"].drop_nulls().value_counts().iter_rows()))
    if uses or vocabulary:
        layout.vocabulary = choose_vocabulary(generation, uses, vocabulary).name
    if layout.vocabulary and layout.vocabulary.startswith("ICD"):
        layout.uses = dict(sorted(uses.items()))
    tests = _results(facts).group_by("token", "unit").len()
    tests = tests.sort("len", "token", "unit", descending=[True, False, False])
    layout.labs = dict(
        tests.unique("token", keep="first", maintain_order=True)[:MAX_LABS, :2].rows()
    )
    if unused := tests.height - len(layout.labs):
        remarks.append(f"{unused:,} rarer lab tests, or tests in a rarer unit, are not used.")
    return layout, remarks


def cases_of(generation: Generation, charts: Charts, layout: Layout) -> tuple[Cases, Ints]:
    """The cases, and how many of each one's findings have no place in the vocabulary."""
    count, facts = len(charts), _visible(generation, charts, layout)
    vocabulary = catalog(generation).vocabulary(layout.vocabulary) if layout.vocabulary else None
    conditions = facts.filter(kind="condition")
    present, unplaced = _profiles(generation, vocabulary, conditions, "present", count)
    absent, _ = _profiles(generation, vocabulary, conditions, "absent", count)

    given = {
        name: charts.columns[found]
        for name in layout.columns
        if (found := columns.column_named(name, charts.columns))
    }
    kinds = {k: {n: v for n, v in given.items() if layout.columns[n] == k} for k in _KINDS}
    held = facts.filter(assertion="present")
    sets = {name: held.filter(kind=kind) for kind, name in _SETS.items()}
    sets["observations"] = held.filter(pl.col("value").is_null(), kind="observation").with_columns(
        token=pl.concat_str("token", "text", separator="=", ignore_nulls=True)
    )
    sets |= {"family history": facts.filter(assertion="family"), "other codes": unplaced}
    cases = Cases(
        present,
        absent,
        _reports(charts, list(kinds["text"].values()), layout.masked),
        {name: columns.numbers(name, v, strict=False) for name, v in kinds["number"].items()},
        {name: columns.categories(values) for name, values in kinds["category"].items()},
        {name: _code_sets(rows, count) for name, rows in sets.items() if len(rows)},
        _labs(facts, layout, count),
        _fragments(generation, vocabulary, present, layout) if vocabulary and layout.uses else None,
    )
    return cases, np.bincount(unplaced.unique(["number", "token"])["number"], minlength=count)


def _visible(generation: Generation, charts: Charts, layout: Layout) -> pl.DataFrame:
    if not layout.hidden:
        return charts.facts
    codes = charts.facts["token"].unique()
    hidden = codes.filter(codes_under(generation, codes.to_list(), set(layout.hidden)))
    return charts.facts.filter(~pl.col("token").is_in(hidden.implode()))


def _profiles(
    generation: Generation,
    vocabulary: Vocabulary | None,
    conditions: pl.DataFrame,
    assertion: str,
    count: int,
) -> tuple[Profiles, pl.DataFrame]:
    """The findings that have a place in the vocabulary, and the facts that have none."""
    facts, nothing = conditions.filter(assertion=assertion), np.empty(0, np.int64)
    if vocabulary is None:
        root = build_hierarchy(np.ones(1, bool), nothing, nothing)
        return Profiles(root, np.zeros(1), group(nothing, nothing, count)), facts
    crossing, codes = catalog(generation).bridge, facts["concept"].fill_null("")
    distinct = codes.unique()
    concepts, which = distinct.to_list(), number_in(distinct, codes)
    if assertion == "absent":
        concepts = exactly_placed(crossing, vocabulary, concepts)
    records = group(facts["number"].to_numpy(), which, count)
    nodes = place_findings(crossing, vocabulary, concepts, records).nodes
    placed = np.array([bool(id and crossing.place(id, vocabulary).nodes) for id in concepts], bool)
    profiles = Profiles(vocabulary.hierarchy, vocabulary.scorer("lin").ic, nodes)
    return profiles, facts.filter(~placed[which])


def _fragments(
    generation: Generation, vocabulary: Vocabulary, present: Profiles, layout: Layout
) -> Profiles:
    """With the counts that the layout keeps, so that a saved measure's IC never drifts."""
    each = Lists(np.arange(len(layout.uses) + 1), np.arange(len(layout.uses)))
    nodes = place_findings(catalog(generation).bridge, vocabulary, list(layout.uses), each).nodes
    counts = np.array(list(layout.uses.values()))[nodes.owners()]
    uses = np.bincount(nodes.items, counts, len(vocabulary.hierarchy)).astype(np.int64)
    key = ("fragments", vocabulary.name, hash(uses.tobytes()))
    if key not in generation.cache:
        generation.cache[key] = fragment_scale(vocabulary, "resnik", uses, None)
    return profiles_on(generation.cache[key], present.findings)[0]


def _results(facts: pl.DataFrame) -> pl.DataFrame:
    """Each patient's latest numeric result of each test in each unit."""
    results = facts.filter(
        pl.col("kind").is_in(["lab", "observation"]),
        pl.col("value").is_not_null(),
        assertion="present",
    ).with_columns(unit=pl.col("unit").str.to_lowercase().fill_null(""))
    return results.sort("start", maintain_order=True).unique(
        ["number", "token", "unit"], keep="last"
    )


def _labs(facts: pl.DataFrame, layout: Layout, count: int) -> dict[str, Floats]:
    by_test, labs = _results(facts).partition_by("token", "unit", as_dict=True), {}
    for test, unit in layout.labs.items():
        if (rows := by_test.get((test, unit))) is not None:
            labs[test] = np.full((count, 3), np.nan)
            labs[test][rows["number"]] = rows.select("value", "low", "high").to_numpy()
    return labs


def _code_sets(facts: pl.DataFrame, count: int) -> Objects:
    sets = np.full(count, frozenset(), object)
    for number, codes in facts.group_by("number").agg("token").iter_rows():
        sets[number] = frozenset(codes)
    return sets


def _reports(charts: Charts, texts: list[pl.Series], masked: list[str]) -> Objects:
    parts = [charts.notes.select(pl.col("number").cast(pl.Int64), "text")]
    parts += [pl.DataFrame({"number": np.arange(len(each)), "text": each}) for each in texts]
    joined = pl.concat(parts).drop_nulls().group_by("number").agg(pl.col("text").str.join("\n\n"))
    reports = np.full(len(charts), "", object)
    if masked and len(joined):
        longest_first = sorted(masked, key=len, reverse=True)
        pattern = re.compile(rf"(?i)\b({'|'.join(map(re.escape, longest_first))})(?!\w)")
        reports[joined["number"]] = [pattern.sub("", text) for text in joined["text"]]
    else:
        reports[joined["number"].to_numpy()] = joined["text"].to_numpy()
    return reports
