"""Synthetic RF2 releases, for tests and benchmarks that need no licence.

The shape follows SNOMED CT's International Edition. Only a few top-level and metadata ids are
real; all other ids, and the terms, are invented.
"""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medkin.ontology.errors import InputError
from medkin.ontology.identifiers import check_digit
from medkin.ontology.merge import GB_ENGLISH, US_ENGLISH
from medkin.ontology.readers import rf2

INTERNATIONAL_SIZE = 370_000
DATE = "20250101"

ROOT = "138875005"
FINDING, PROCEDURE, BODY, SUBSTANCE = "404684003", "71388002", "123037004", "105590001"
SITE, AGENT, ROLE_GROUP = "363698007", "246075003", "609096000"
_ATTRIBUTE = "762705008"
_FIXED = {
    ROOT: "Synthetic concept",
    _ATTRIBUTE: "Synthetic attribute",
    SITE: "Site",
    AGENT: "Agent",
    ROLE_GROUP: "Group",
}
# Each branch's tag, its share of the concepts, and the endings of its words.
_BRANCHES = {
    BODY: ("body structure", 0.15, ["us", "um", "ula", "ix"]),
    SUBSTANCE: ("substance", 0.23, ["ine", "ase", "ol", "ate"]),
    FINDING: ("finding", 0.42, ["itis", "osis", "oma", "algia"]),
    PROCEDURE: ("procedure", 0.20, ["ectomy", "oscopy", "oplasty", "otomy"]),
}
_STARTS = "bal cer dor fen gal hep jun kel lum mar nev orb pel quin ros sil tor ul ven zan"
_MIDDLES = "ad ul em ir ov ant esc ib omn uth al enn ig ost urb yl ach eph ind oph"
_ROOTS = [start + middle for start, middle in product(_STARTS.split(), _MIDDLES.split())]
_QUALIFIERS = (
    "Acute Chronic Diffuse Focal Primary Secondary Partial Total Anterior Posterior Medial Lateral "
    "Deep Superficial Simple Complex Early Late Major Minor"
)

Ints = NDArray[np.int64]


def write_release(
    folder: Path, concepts: int = 1000, *, seed: int = 0, axioms: bool = True
) -> Path:
    """Write a Snapshot with this many active concepts, and one retired for every twenty.

    Classifying the OWL axioms gives exactly the is-a relationships.
    """
    if concepts < 100:
        raise InputError("A synthetic release has at least 100 concepts.")
    random = np.random.default_rng(seed)
    every, is_a = _hierarchy(random, concepts)
    groups = _role_groups(random, every, is_a)
    defined = every["id"].is_in(groups["source"].implode())
    defined &= pl.Series(random.random(concepts) < 0.55)
    every = every.with_columns(defined=defined, active=pl.lit("1"))
    twins = every.filter(pl.col("branch") == FINDING).sample(concepts // 20, seed=seed)
    retired = twins.with_columns(
        id=_ids(len(twins), "10", start=concepts),
        label="Former " + pl.col("label").str.to_lowercase(),
        defined=False,
        active=pl.lit("0"),
    )
    every = pl.concat([every, retired])
    terms = _terms(random, every)
    status = pl.when("defined").then(pl.lit(rf2.DEFINED)).otherwise(pl.lit("900000000000074008"))
    files = {
        "Terminology/sct2_Concept_Snapshot": every.select(
            "id", "active", definitionStatusId=status
        ),
        "Terminology/sct2_Description_Snapshot-en": terms.drop("preferred"),
        "Terminology/sct2_Relationship_Snapshot": _relationships(is_a, groups),
        "Refset/Language/der2_cRefset_LanguageSnapshot-en": _dialects(terms),
        "Refset/Content/der2_cRefset_AssociationSnapshot": _members(
            1, "900000000000527005", retired["id"], targetComponentId=twins["id"]
        ),
    }
    if axioms:
        files["Terminology/sct2_sRefset_OWLExpressionSnapshot"] = _axioms(every, is_a, groups)
    for name, rows in files.items():
        path = folder / "Snapshot" / f"{name}_SYNTHETIC_{DATE}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.select(
            "id",
            pl.lit(DATE).alias("effectiveTime"),
            pl.col("active") if "active" in rows.columns else pl.lit("1").alias("active"),
            pl.lit("900000000000207008").alias("moduleId"),
            pl.exclude("id", "active"),
        ).write_csv(path, separator="\t", line_terminator="\r\n", quote_style="never")
    return folder


def _ids(count: int, partition: str, start: int = 0) -> pl.Series:
    """Ids in the namespace 9999999, with valid check digits.

    A check digit is a product in a group, so it follows from those of the id's two halves.
    """
    tail = f"9999999{partition}"
    high, low = np.divmod(np.arange(start, start + count) + 1_000_000, 1000)
    highs, high = np.unique(high, return_inverse=True)
    probes = [f"{each}000{tail}" for each in highs]
    _, examples, kind = np.unique(list(map(check_digit, probes)), True, True)
    digits = np.array(
        [[int(check_digit(f"{highs[e]}{n:03}{tail}")) for n in range(1000)] for e in examples]
    )
    items = pl.Series(highs[high] * 1000 + low).cast(pl.String)
    return items + tail + pl.Series(digits[kind[high], low]).cast(pl.String)


def _hierarchy(random: np.random.Generator, size: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The active concepts, and their is-a pairs."""
    fixed = _FIXED | {top: f"Synthetic {tag}" for top, (tag, _, _) in _BRANCHES.items()}
    tops = [_ATTRIBUTE, *_BRANCHES]
    concepts = [pl.DataFrame({"id": list(fixed), "label": list(fixed.values()), "branch": ROOT})]
    pairs = [
        pl.DataFrame({"source": tops, "target": ROOT}),
        pl.DataFrame({"source": [SITE, AGENT, ROLE_GROUP], "target": _ATTRIBUTE}),
    ]
    shares = np.cumsum([0, *(share for _, share, _ in _BRANCHES.values())])
    bounds = np.rint(shares * (size - len(fixed))).astype(int)
    for place, (top, (_, _, endings)) in enumerate(_BRANCHES.items()):
        count = int(bounds[place + 1] - bounds[place])
        ids = _ids(count, "10", start=int(bounds[place]))
        labels = _labels(random, count, endings)
        concepts.append(pl.DataFrame({"id": ids, "label": labels, "branch": top}))
        child, parent = _branch(random, count)
        ids = pl.Series([top]).append(ids)
        pairs.append(pl.DataFrame({"source": ids[child], "target": ids[parent]}))
    return pl.concat(concepts), pl.concat(pairs).unique(maintain_order=True)


def _branch(random: np.random.Generator, size: int) -> tuple[Ints, Ints]:
    """Edges among concepts 1 to `size`, under concept 0, built level by level.

    A concept's parents are neighbours on one level, so they share most of their ancestors, and
    none of them is redundant.
    """
    middle = 0.68 * np.log(size)
    levels = np.ceil(random.gamma(12, middle / 12, size)).astype(np.int64)
    children, parents = [], []
    first, above = 0, 1
    for count in np.unique(levels, return_counts=True)[1]:
        fertility = random.lognormal(0, 1.2, above)
        parent = np.sort(random.choice(above, count, p=fertility / fertility.sum()))
        child = first + above + np.arange(count)
        extra = random.random(count)
        for share in (1, 0.34, 0.08):
            chosen = extra < share
            near = random.geometric(0.15, count) * random.choice([-1, 1], count) * (share < 1)
            children.append(child[chosen])
            parents.append(first + np.clip(parent + near, 0, above - 1)[chosen])
        first, above = first + above, count
    return np.concatenate(children), np.concatenate(parents)


def _labels(random: np.random.Generator, count: int, endings: list[str]) -> pl.Series:
    """Distinct terms, such as `Focal baladitis of kelirus`."""
    lists = [_QUALIFIERS.split(), _ROOTS, endings, _ROOTS]
    shape = [len(words) for words in lists]
    picks = np.unravel_index(random.choice(int(np.prod(shape)), count, replace=False), shape)
    qualifier, root, ending, place = (pl.Series(w)[p] for w, p in zip(lists, picks, strict=True))
    return qualifier + " " + root + ending + " of " + place + "us"


def _role_groups(
    random: np.random.Generator, concepts: pl.DataFrame, is_a: pl.DataFrame
) -> pl.DataFrame:
    """Each group pairs two leaves that no other group pairs, so it entails no new parent."""
    leaves = concepts.filter(~pl.col("id").is_in(is_a["target"].implode()))
    sites, agents = (leaves.filter(branch=top)["id"] for top in (BODY, SUBSTANCE))
    described = concepts.filter(pl.col("branch").is_in([FINDING, PROCEDURE]))["id"]
    twice = described.filter(random.random(len(described)) < 0.52)
    groups = pl.concat(
        pl.DataFrame({"source": ids, "group": n}) for n, ids in enumerate([described, twice], 1)
    ).head(len(sites) * len(agents))
    pairs = random.choice(len(sites) * len(agents), len(groups), replace=False)
    return groups.with_columns(site=sites[pairs // len(agents)], agent=agents[pairs % len(agents)])


def _relationships(is_a: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    parts = [is_a.with_columns(group=0, type=pl.lit(rf2.IS_A_TYPE))] + [
        groups.select("source", target=column, group="group", type=pl.lit(attribute))
        for column, attribute in (("site", SITE), ("agent", AGENT))
    ]
    rows = pl.concat(parts, how="vertical_relaxed")
    return rows.select(
        id=_ids(len(rows), "12"),
        sourceId="source",
        destinationId="target",
        relationshipGroup="group",
        typeId="type",
        characteristicTypeId=pl.lit(rf2.INFERRED),
        modifierId=pl.lit("900000000000451002"),
    )


def _terms(random: np.random.Generator, concepts: pl.DataFrame) -> pl.DataFrame:
    label = pl.col("label")
    tags = {top: tag for top, (tag, _, _) in _BRANCHES.items()}
    tag = pl.col("branch").replace_strict(tags, default="synthetic")
    forms = [
        (label + " (" + tag + ")", rf2.FULL_NAME, True, 1.0),
        (label, rf2.SYNONYM, True, 1.0),
        (label.str.replace(r"^(\w+) (.*)", "$2, $1"), rf2.SYNONYM, False, 0.7),
        (label.str.replace(r"(\w+) of (\w+)us$", "${2}al $1"), rf2.SYNONYM, False, 0.4),
    ]
    rows = pl.concat(
        concepts.filter(random.random(len(concepts)) < share)
        .select("id", "label", term=text, typeId=pl.lit(kind), preferred=preferred)
        .filter(pl.col("preferred") | (pl.col("term") != label))
        for text, kind, preferred, share in forms
    )
    return rows.select(
        id=_ids(len(rows), "11"),
        conceptId="id",
        languageCode=pl.lit("en"),
        typeId="typeId",
        term="term",
        caseSignificanceId=pl.lit("900000000000448009"),
        preferred="preferred",
    )


def _members(series: int, refset: str, members: pl.Series, **fields: pl.Series) -> pl.DataFrame:
    """A reference set's rows. `series` keeps their UUIDs apart from those of other sets."""
    number = pl.int_range(len(members), eager=True).cast(pl.String).str.zfill(12)
    uuids = f"{series:08}-0000-4000-8000-" + number
    rows = {"id": uuids, "refsetId": refset, "referencedComponentId": members}
    return pl.DataFrame(rows | fields)


def _dialects(terms: pl.DataFrame) -> pl.DataFrame:
    acceptability = terms["preferred"].replace_strict(
        {True: rf2.PREFERRED, False: "900000000000549004"}
    )
    return pl.concat(
        _members(series, dialect.removeprefix("SCTID:"), terms["id"], acceptabilityId=acceptability)
        for series, dialect in enumerate([US_ENGLISH, GB_ENGLISH], 2)
    )


def _axioms(concepts: pl.DataFrame, is_a: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    some = "ObjectSomeValuesFrom"
    pair = f"{some}(:{SITE} :{{}}) {some}(:{AGENT} :{{}})"
    group = f"{some}(:{ROLE_GROUP} ObjectIntersectionOf({pair}))"
    parts = [
        is_a.select("source", part=":" + pl.col("target")),
        groups.select("source", part=pl.format(group, "site", "agent")),
    ]
    rows = pl.concat(parts).group_by("source", maintain_order=True).agg("part")
    rows = rows.join(concepts, left_on="source", right_on="id", maintain_order="left")
    joined, several = pl.col("part").list.join(" "), pl.col("part").list.len() > 1
    body = pl.when(several).then("ObjectIntersectionOf(" + joined + ")").otherwise(joined)
    kind = (
        pl.when(pl.col("source").is_in([SITE, AGENT, ROLE_GROUP]))
        .then(pl.lit("SubObjectPropertyOf"))
        .when("defined")
        .then(pl.lit("EquivalentClasses"))
        .otherwise(pl.lit("SubClassOf"))
    )
    texts = rows.select(pl.format("{}(:{} {})", kind, "source", body)).to_series()
    return _members(4, "733073007", rows["source"], owlExpression=texts)
