"""From paths to tables: which reader takes which files, and what belongs together."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from types import ModuleType

from medkin.kg import readers as record_readers
from medkin.kg.records import Records
from medkin.ontology import readers as terminology_readers
from medkin.ontology.errors import FileError, one_of
from medkin.ontology.files import File, unpack
from medkin.ontology.packaged import PACKAGED
from medkin.ontology.tables import Terminology

_TABLES = (".csv", ".tsv", ".txt", ".tab", ".psv", ".xlsx", ".parquet")
ENDPOINT = "sparql"  # a kind of URL: what is fetched from it is read as RDF

log = logging.getLogger("medkin")

Claims = list[tuple[ModuleType, list[File]]]


@dataclass
class Intake:
    """What will become one source."""

    name: str
    paths: list[str]  # absolute paths, URLs or names of packaged releases
    kinds: list[str]
    terminology: Terminology
    records: Records
    ignored: list[str] = field(default_factory=list)


def readers() -> dict[str, ModuleType]:
    """Every reader by its kind. Plain patient tables fit most loosely, so they come last."""
    every = [*record_readers.READERS, *terminology_readers.READERS]
    return {each.KIND: each for each in sorted(every, key=lambda each: each.KIND == "patients")}


def origin_of(given: str) -> str:
    """How a source remembers where it came from."""
    if given.startswith(("http://", "https://")):
        return given
    path = Path(given).expanduser()
    return (
        given.lower() if given.lower() in PACKAGED and not path.is_file() else str(path.resolve())
    )


def take_in(origins: Sequence[str], kind: str | None, scratch: Path) -> Iterator[Intake]:
    """Read each origin. Files of one folder that are named together are read together."""
    siblings: dict[Path, list[str]] = defaultdict(list)
    for origin in origins:
        if origin not in PACKAGED and Path(origin).is_file():
            siblings[Path(origin).parent].append(origin)
            continue
        with ExitStack() as stack:
            paths = _local_paths(origin, kind, scratch)
            files = [f for path in paths for f in stack.enter_context(unpack(path, scratch))]
            yield from read_whole(origin, files, "rdf" if kind == ENDPOINT else kind)
    for folder, together in siblings.items():
        yield from take_in_together(folder, {each: Path(each) for each in together}, kind, scratch)


def take_in_together(
    folder: Path, origins: Mapping[str, Path], kind: str | None, scratch: Path
) -> Iterator[Intake]:
    """Read the files of one folder. Each goes by its origin, wherever its content lies."""
    with ExitStack() as stack:
        loose: list[File] = []
        for origin, path in origins.items():
            files = stack.enter_context(unpack(path, scratch, origin))
            if len(files) == 1 and files[0].name == origin:
                loose += files
            else:
                yield from read_whole(origin, files, kind)
        yield from _read_loose(folder, loose, kind)


def _local_paths(origin: str, kind: str | None, scratch: Path) -> list[Path]:
    if origin in PACKAGED:
        return PACKAGED[origin]()
    if origin.startswith(("http://", "https://")):
        from medkin.ontology.remote import fetch

        return [fetch(origin, scratch, endpoint=kind == ENDPOINT)]
    return [Path(origin)]


def read_whole(origin: str, files: list[File], kind: str | None) -> Iterator[Intake]:
    """A folder, archive or download: one source, unless its subfolders hold separate cohorts."""
    claims, ignored = _claim(files, kind)
    if not claims:
        raise _unrecognised(origin, files)
    for folder, inside in _cohort_folders(claims, files) or {origin: files}.items():
        if inside is not files:
            claims, ignored = _claim(inside, kind)
        if claims:
            read = [each for _, claimed in claims for each in claimed]
            lone = inside is not files and len(read) == 1 and read[0].suffix not in _TABLES
            yield _read(_name_of(read[0].name if lone else folder), [origin], claims, ignored)
        else:
            log.warning("Nothing in %s was recognised", folder)


def _read_loose(folder: Path, files: list[File], kind: str | None) -> Iterator[Intake]:
    claims, ignored = _claim(files, kind) if files else ([], [])
    if ignored:
        raise _unrecognised(ignored[0].name, ignored[:1])
    for reader, claimed in claims:
        apart = reader in terminology_readers.READERS and all(reader.claim([f]) for f in claimed)
        for group in [[each] for each in claimed] if apart else [claimed]:
            paths = [each.name for each in group]
            intake = _read(_name_of(paths[0]), paths, [(reader, group)], [])
            if len(group) > 1 or (group[0].suffix in _TABLES and len(intake.records.patients)):
                intake.name = folder.name or intake.name
            yield intake


def _claim(files: list[File], kind: str | None) -> tuple[Claims, list[File]]:
    claims: Claims = []
    for reader in [readers()[one_of("kind", kind, readers())]] if kind else readers().values():
        if files and (claimed := reader.claim(files) or (files if kind else [])):
            claims.append((reader, claimed))
            taken = set(claimed)
            files = [each for each in files if each not in taken]
    return claims, files


def _cohort_folders(claims: Claims, files: list[File]) -> list[tuple[str, list[File]]]:
    """The subfolders, if reading them as one would merge patients whose ids merely agree."""
    of_records = [claim for claim in claims if claim[0] in record_readers.READERS]
    paths = [(r, PurePosixPath(f.name)) for r, claimed in of_records for f in claimed]
    depth = 0
    while paths and len({p.parts[: depth + 1] for _, p in paths}) == 1 and len(paths) > 1:
        depth += 1
    nested = any(len(path.parts) > depth + 1 for _, path in paths)
    repeated = len({path.name.lower() for _, path in paths}) < len(paths)
    if len(paths) < 2 or not nested or not (repeated or len(of_records) > 1):
        return []
    folders: dict[str, list[File]] = defaultdict(list)
    for each in files:
        parts = PurePosixPath(each.name).parts
        folders[str(PurePosixPath(*parts[: min(depth + 1, len(parts) - 1)]))].append(each)
    return [
        split
        for folder, inside in folders.items()
        for split in _cohort_folders(_claim(inside, None)[0], inside) or [(folder, inside)]
    ]


def _read(name: str, paths: list[str], claims: Claims, ignored: list[File]) -> Intake:
    results = []
    for reader, files in claims:
        what = files[0].basename if len(files) == 1 else f"{len(files):,} files of {name}"
        log.info("Reading %s as %s", what, reader.KIND)
        results.append(reader.read(files))
    return Intake(
        name,
        paths,
        [reader.KIND for reader, _ in claims],
        Terminology.concat(each for each in results if isinstance(each, Terminology)),
        Records.concat(each for each in results if isinstance(each, Records)),
        [each.name.removeprefix(f"{paths[0]}/") for each in ignored],
    )


def _name_of(origin: str) -> str:
    path = PurePosixPath(origin.partition("?")[0])
    if Path(origin).is_dir():
        return path.name
    while path.suffix.lower() in (".gz", ".zip", ".tar", ".tgz"):
        path = path.with_suffix("")
    return path.stem if path.suffix[1:].isalpha() else path.name


def _unrecognised(origin: str, files: list[File]) -> FileError:
    if not any(each.head.strip() for each in files):
        return FileError(origin, "is empty.")
    if len(files) == 1 and files[0].head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return FileError(origin, "is not UTF-8 text. Save it as UTF-8.")
    return FileError(
        origin,
        "is in no format that medkin recognises. If it should be, name its kind with --as to see "
        f"what is wrong with it: {', '.join(readers())}.",
    )
