"""Loading and removing sources, and saying what a workspace holds."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from medkin.kg.cohorts import Cohort, cohorts
from medkin.kg.edit_layer import lapses
from medkin.kg.generation import Draft, Generation, Source
from medkin.kg.head import FORMAT
from medkin.kg.inferences import inference_remarks
from medkin.kg.scheduler import runner
from medkin.kg.storage import Storage
from medkin.kg.vocabularies import Vocabulary, vocabularies
from medkin.ontology.errors import ConflictError, InputError, NotFoundError
from medkin.results import Result, Rows

if TYPE_CHECKING:
    from medkin.kg.intake import Intake

PathOrUrl = str | os.PathLike[str]

_ADVICE = {
    "replaced": "retired codes were replaced",
    "restored": "ICD-9 codes had their leading zeros restored",
    "retired": "codes are retired, with no single replacement, and are not used",
    "ambiguous": "codes are ambiguous and are not used. Which is meant? Add a system column, "
    "load with --system, or write them in full",
    "rounded": "SNOMED CT ids fail their check digit or were rounded by a spreadsheet. "
    "Export them again as text",
    "unresolved": "codes are in no loaded vocabulary. They are kept, and resolve once it is loaded",
}
_EXAMPLES = 5
_UPLOADED = "uploaded"  # relative, so that it is the origin of no file that `load` reads


@dataclass(frozen=True)
class SourceInfo:
    name: str
    kinds: list[str]
    paths: list[str]
    loaded: str
    vocabularies: list[str]
    read: dict[str, int]  # rows of each table
    skipped: dict[str, int]  # rows left out, by reason
    codes: dict[str, int] | None  # what became of the cohort's facts; these add up to them
    remarks: list[str]
    ignored: list[str]  # files that no reader recognised


@dataclass(frozen=True)
class VocabularyInfo:
    name: str
    title: str | None
    version: str | None
    concepts: int  # active
    retired: int
    roots: int
    depth: int


@dataclass(frozen=True)
class CohortInfo:
    name: str
    patients: int
    synthetic: bool
    facts: int
    coverage: float | None  # the share of facts that reach a loaded concept
    coverage_by_kind: dict[str, float]
    codes: dict[str, int]
    attributes: list[str]


@dataclass(frozen=True)
class Info(Result):
    path: str
    format: int
    generation: int
    vocabularies: list[VocabularyInfo]
    cohorts: list[CohortInfo]
    trials: int
    mappings: int
    sources: list[SourceInfo]


def load(
    ws: Storage,
    *paths: PathOrUrl | Iterable[PathOrUrl],
    kind: str | None = None,
    name: str | None = None,
    replace: bool = False,
    system: str | None = None,
    scheduler: str | None = None,
) -> Rows[SourceInfo]:
    """Load files, folders, archives, URLs or packaged releases, all or none of them.

    `kind` names the format, `name` the source or cohort, and `system` the vocabulary of codes
    that have none. Loading a path again refreshes it. `scheduler` is the address of a Dask
    scheduler, whose workers then read the trials' criteria.
    """
    from medkin.kg.intake import origin_of, take_in
    from medkin.kg.sources import with_companions

    given = [p for each in paths for p in ([each] if isinstance(each, str | os.PathLike) else each)]
    if not given or not all(map(os.fspath, given)):
        raise InputError("Name at least one file, folder or URL to load.")
    with runner(scheduler) as run, ws.write() as draft:
        draft.run = run
        origins = with_companions([origin_of(os.fspath(p)) for p in given], draft.manifest.sources)
        added = _add(draft, list(take_in(origins, kind, draft.scratch)), name, replace, system)
    return _loaded(ws.current(), added)


def upload(
    ws: Storage,
    files: Mapping[str, bytes | Iterable[bytes]],
    *,
    kind: str | None = None,
    name: str | None = None,
    replace: bool = False,
    system: str | None = None,
) -> Rows[SourceInfo]:
    """Load content that has no path, given by file name, as `load` loads the files of one folder.

    A file's name is never opened. The same file under the same `name` refreshes its source.
    """
    from medkin.kg.intake import take_in_together

    if not files:
        raise InputError("Send at least one file.")
    for file in files:
        if not (file.strip(". ") and len(file) < 256 and file.isprintable()) or {*"/\\"} & {*file}:
            raise InputError(f"{file[:300]!r} is not a plain file name. Leave out its folder.")
    folder = _UPLOADED + (f"/{name}" if name else "")
    with ws.write() as draft:
        origins = {
            f"{folder}/{file}": draft.scratch / f"upload-{n}" for n, file in enumerate(files)
        }
        for source in draft.manifest.sources:
            missing = [Path(path).name for path in source.paths if path not in origins]
            if 0 < len(missing) < len(source.paths) and not replace:
                raise ConflictError(
                    f"The source {source.name!r} was uploaded with {', '.join(missing)} as well. "
                    "Send its files together, or add --replace to drop the others."
                )
        for path, content in zip(origins.values(), files.values(), strict=True):
            with path.open("wb") as copy:
                copy.writelines([content] if isinstance(content, bytes) else content)
        read = take_in_together(Path(folder), origins, kind, draft.scratch)
        added = _add(draft, list(read), name, replace, system)
    return _loaded(ws.current(), added)


def _loaded(generation: Generation, added: list[Source]) -> Rows[SourceInfo]:
    of_concepts = any(source.vocabularies or "mappings" in source.rows for source in added)
    lapsed = [str(each) for each in lapses(generation) if of_concepts and not each.holds]
    if len(lapsed) > _EXAMPLES:
        lapsed[_EXAMPLES:] = [
            f"{len(lapsed) - _EXAMPLES:,} more edits no longer apply: see `medkin history`."
        ]
    return Rows((_source_info(generation, source) for source in added), lapsed)


def _add(
    draft: Draft, intakes: "list[Intake]", name: str | None, replace: bool, system: str | None
) -> list[Source]:
    from medkin.kg.sources import add_sources
    from medkin.ontology.identifiers import prefix_of

    for records in (intake.records for intake in intakes if system):
        filled = pl.col("system").fill_null(pl.lit(prefix_of(system or "") or system))
        records.facts = records.facts.with_columns(filled)
    return add_sources(draft, intakes, name, replace)


def remove(ws: Storage, name: str) -> Rows[SourceInfo]:
    """Take a source or cohort out of the workspace, with all that was derived from it."""
    before = ws.current()
    known = [source.name for source in before.manifest.sources]
    if name not in known:
        holders = [s.name for s in before.manifest.sources if name.upper() in s.vocabularies]
        raise NotFoundError(f"No source is named {name!r}.", holders or list(dict.fromkeys(known)))
    removed = Rows(_source_info(before, s) for s in before.manifest.sources if s.name == name)
    del before  # a generation that is held cannot be swept
    with ws.write(erase=any("patients" in source.read for source in removed)) as draft:
        draft.manifest.sources = [s for s in draft.manifest.sources if s.name != name]
    return removed


def info(ws: Storage) -> Info:
    """What is loaded, and how much of each cohort's codes the vocabularies cover."""
    generation = ws.current()
    sources = generation.manifest.sources
    trials = [rows.select("id") for rows in generation.scan("trials", sources)]
    return Info(
        path=str(ws.path),
        format=FORMAT,
        generation=generation.number,
        vocabularies=[_vocabulary_info(each) for each in vocabularies(generation).values()],
        cohorts=[_cohort_info(each) for each in cohorts(generation).values()],
        trials=pl.concat(trials).collect().n_unique() if trials else 0,
        mappings=sum(source.rows.get("mappings", 0) for source in sources),
        sources=[_source_info(generation, source) for source in sources],
    )


def _vocabulary_info(vocabulary: Vocabulary) -> VocabularyInfo:
    about = vocabulary.table("vocabularies").collect()
    hierarchy = vocabulary.hierarchy
    active = int((hierarchy.node >= 0).sum())
    return VocabularyInfo(
        name=vocabulary.name,
        title=next(iter(about["title"]), None),
        version=next(iter(about["version"]), None),
        concepts=active,
        retired=len(vocabulary) - active,
        roots=int((hierarchy.depth == 1).sum()),
        depth=int(hierarchy.depth[-1]),
    )


def _cohort_info(cohort: Cohort) -> CohortInfo:
    from medkin.kg.catalog import USABLE

    codes = cohort.coverage()
    facts = sum(codes.values())
    share = pl.col("uses").filter(pl.col("outcome").is_in(USABLE)).sum() / pl.sum("uses")
    return CohortInfo(
        name=cohort.name,
        patients=len(cohort),
        synthetic=bool(cohort.patients["synthetic"].any()),
        facts=facts,
        coverage=sum(codes[outcome] for outcome in USABLE) / facts if facts else None,
        coverage_by_kind=dict(cohort.codes.group_by("kind").agg(share).sort("kind").iter_rows()),
        codes=codes,
        attributes=sorted(cohort.attributes().select(pl.col("name").unique()).collect()["name"]),
    )


def _source_info(generation: Generation, source: Source) -> SourceInfo:
    report = json.loads((generation.root / "sources" / source.key / "report.json").read_text())
    cohort = cohorts(generation).get(source.name) if "facts" in source.rows else None
    remarks, skipped = report["remarks"], Counter(report["skipped"])
    for name in source.vocabularies:
        vocabulary = vocabularies(generation)[name]
        merged = json.loads((vocabulary.release.folder / "report.json").read_text())
        remarks += merged["remarks"] + inference_remarks(vocabulary)
        remarks += [
            f"{name} has an is-a cycle, whose concepts count as one: {', '.join(cycle)}"
            for cycle in map(vocabulary.ids.gather, vocabulary.hierarchy.cycles())
        ]
        skipped.update(merged["skipped"])
    return SourceInfo(
        name=source.name,
        kinds=source.kinds,
        paths=source.paths,
        loaded=source.loaded,
        vocabularies=list(source.vocabularies),
        read={table: rows for table, rows in source.rows.items() if table != "vocabularies"},
        skipped=dict(skipped),
        codes=cohort.coverage() if cohort else None,
        remarks=remarks + (_code_remarks(cohort) if cohort else []),
        ignored=report["ignored"],
    )


def _code_remarks(cohort: Cohort) -> list[str]:
    remarks = []
    for outcome, advice in _ADVICE.items():
        codes = cohort.codes.filter(outcome=outcome).sort(
            "uses", descending=True, maintain_order=True
        )
        examples = []
        for row in codes.head(_EXAMPLES).iter_rows(named=True):
            system = None if ":" in (row["code"] or "") else row["system"]
            written = " ".join(filter(None, (system, row["code"]))) or row["concept"]
            meant = [row["concept"]] if outcome in ("replaced", "restored") else row["options"]
            lead = "consider " if outcome == "retired" else ""
            examples.append(f"{written} ({lead}{' or '.join(meant)})" if meant else str(written))
        if examples:
            more = ", ..." if len(codes) > _EXAMPLES else ""
            remarks.append(f"{len(codes):,} {advice}: {', '.join(examples)}{more}")
    return remarks
