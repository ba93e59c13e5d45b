"""The mappings in SNOMED CT's association, complex map and extended map reference sets."""

from collections import Counter

import polars as pl

from medkin.ontology.columns import coded
from medkin.ontology.merge import latest
from medkin.ontology.tables import MAPPINGS, conform

ASSOCIATIONS = {
    "900000000000527005": ("SAME AS", "replaced-by"),
    "900000000000526001": ("REPLACED BY", "replaced-by"),
    "900000000000523009": ("POSSIBLY EQUIVALENT TO", "consider"),
    "900000000000528000": ("WAS A", "consider"),
    "900000000000530003": ("ALTERNATIVE", "consider"),
    "1186921001": ("POSSIBLY REPLACED BY", "consider"),
    "1186924009": ("PARTIALLY EQUIVALENT TO", "consider"),
}
TARGETS = {
    "447562003": "ICD10",
    "999002271000000101": "ICD10",  # the United Kingdom's
    "6011000124106": "ICD10CM",
    "447563008": "ICD9CM",
}
# With no stated correlation, a map files a concept in a class, which is the broader of the two.
_CORRELATIONS = {
    "447557004": "exact",
    "447559001": "narrow",  # from a broad concept to a narrow code
    "447560006": "approximate",  # partial overlap
}


def sctid(column: str) -> pl.Expr:
    return "SCTID:" + pl.col(column)


def associations(rows: pl.DataFrame) -> pl.DataFrame:
    """What became of retired concepts. Other associations stay plain members."""
    refset = pl.col("refsetid")
    sources = {key: f"SNOMED CT {name}" for key, (name, _) in ASSOCIATIONS.items()}
    predicates = {key: predicate for key, (_, predicate) in ASSOCIATIONS.items()}
    return rows.filter(refset.is_in(list(sources))).with_columns(
        subject=sctid("referencedcomponentid"),
        predicate=refset.replace(predicates),
        object=sctid("targetcomponentid"),
        source=refset.replace(sources),
        active=pl.col("active") & pl.col("targetcomponentid").is_not_null(),
    )


def classification_maps(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """Maps to ICD. A concept takes one code from each group: the first whose rule holds."""
    maps = [conform(MAPPINGS)]
    for (refset,), members in latest(rows, "component").group_by("refsetid", maintain_order=True):
        if refset in TARGETS:
            maps.append(conform(MAPPINGS, _map(members, TARGETS[refset], skipped)))
        else:
            reason = f"rows of the map {refset}, whose target is unknown (kept as members)"
            skipped[reason] += len(members.filter("active"))
    return pl.concat(maps)


def _map(rows: pl.DataFrame, system: str, skipped: Counter[str]) -> pl.DataFrame:
    active, group = pl.col("active"), pl.col("mapgroup").cast(pl.Int32)
    # In `S06.0X0?` the seventh character is left to the coder, so the target is the code above.
    target = rows["maptarget"].str.replace(r"\.?X*\?$", "")
    rule = pl.col("maprule").str.strip_chars()
    condition = pl.when(~rule.str.to_uppercase().is_in(["TRUE", ""])).then(rule)
    combined = group.filter(active).n_unique().over("referencedcomponentid") > 1
    alternatives = active.sum().over("referencedcomponentid", "mapgroup") > 1
    predicate = pl.col("correlationid").replace_strict(_CORRELATIONS, default="broad")
    qualified = combined | alternatives | condition.is_not_null()
    skipped["map rows with no target"] += len(rows.filter(active & target.is_null()))
    return rows.with_columns(
        subject=sctid("referencedcomponentid"),
        predicate=pl.when(
            (alternatives & condition.is_null()) | (qualified & (predicate == "exact"))
        )
        .then(pl.lit("approximate"))
        .otherwise(predicate),
        object=coded(system, target),
        scenario=pl.when(combined).then(1),
        part=pl.when(combined).then(group),
        condition=condition,
        source=pl.lit(f"SNOMED CT to {system} map"),
        active=active & target.is_not_null(),
    )
