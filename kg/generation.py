"""A generation: one consistent state of a workspace, and the draft of the next one."""

import fcntl
import json
import os
import weakref
from collections.abc import Callable, Hashable, Iterable
from dataclasses import asdict, dataclass, field
from functools import wraps
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import polars as pl

from medkin.kg.folders import content_key, ensure, fingerprint, publish
from medkin.kg.scheduler import Run, here

# Raise this when derived files change shape. Workspaces then rebuild them from their sources.
DERIVATION = 3
QUADS = "quads.parquet"
RETRACTED = "retracted.parquet"  # if a part has it: quads of other parts that no longer hold

_Value = TypeVar("_Value")
_Arguments = ParamSpec("_Arguments")


@dataclass(frozen=True)
class Source:
    """What one load read. The tables of one cohort, loaded apart, share a name."""

    name: str
    key: str  # its folder under sources/
    paths: list[str]
    kinds: list[str]
    vocabularies: dict[str, str]  # each one's role
    rows: dict[str, int]  # of each table that has any
    holds: list[str]  # about patients: demographics, notes, and each kind of fact
    loaded: str


@dataclass(frozen=True)
class Part:
    """A folder derived from the sources, with the RDF that it adds to the store."""

    key: str
    private: bool  # it says something about patients


@dataclass
class Manifest:
    sources: list[Source] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # users' other work: folders under sources/
    settings: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)
    derivation: int = DERIVATION
    lineage: str = ""  # new with each restore, which trusts nothing that was derived before

    def dumps(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def loads(cls, text: str) -> "Manifest":
        fields = json.loads(text)
        fields["sources"] = [Source(**source) for source in fields["sources"]]
        fields["parts"] = {name: Part(**part) for name, part in fields["parts"].items()}
        return cls(**fields)


class Generation:
    """Its files stay on disk for as long as this object lives. Number 0 is the empty one."""

    def __init__(self, root: Path, number: int = 0) -> None:
        self.root = root
        self.number = number
        self.folder = root / "generations" / str(number)
        self.manifest = Manifest()
        self.cache: dict[Hashable, Any] = {}
        if number:
            pin = os.open(self.folder / "manifest.json", os.O_RDONLY)
            weakref.finalize(self, os.close, pin)
            fcntl.flock(pin, fcntl.LOCK_SH)
            # By name, so that this fails if the folder was swept while the lock was awaited.
            self.manifest = Manifest.loads((self.folder / "manifest.json").read_text())

    @property
    def holds_patients(self) -> bool:
        return any(part.private for part in self.manifest.parts.values())

    def part(self, name: str) -> Path:
        return self.root / "parts" / self.manifest.parts[name].key

    def parts(self, kind: str) -> dict[str, Path]:
        """The parts named `kind/...`, by the rest of their names."""
        names = sorted(name for name in self.manifest.parts if name.startswith(f"{kind}/"))
        return {name.removeprefix(f"{kind}/"): self.part(name) for name in names}

    def kept(self, name: str) -> Path:
        return self.root / "sources" / self.manifest.kept[name]

    def scan(self, table: str, sources: Iterable[Source]) -> list[pl.LazyFrame]:
        """One table, from each of `sources` that has it."""
        folders = [self.root / "sources" / source.key for source in sources if table in source.rows]
        return [pl.scan_parquet(folder / f"{table}.parquet", glob=False) for folder in folders]


class Draft(Generation):
    """The next generation. Change its manifest, and the parts follow when it is committed."""

    def __init__(self, base: Generation, scratch: Path) -> None:
        super().__init__(base.root)
        self.base = base
        self.scratch = scratch  # private, and emptied afterwards
        self.run: Run = here  # where steps that work in blocks run them
        self.manifest = Manifest.loads(base.manifest.dumps())
        self.manifest.derivation = DERIVATION

    def keep(self, write: Callable[[Path], object]) -> str:
        """Store what `write` puts in a folder, as part of the truth. Returns its key."""
        staged = Path(mkdtemp(dir=self.scratch))
        write(staged)
        key = content_key(staged)
        publish(staged, self.root / "sources" / key)
        return key

    def derive(
        self,
        name: str,
        inputs: object,
        build: Callable[[Path], Iterable[pl.LazyFrame]],
        *,
        private: bool = False,
    ) -> Path:
        """Add a part. If none exists for these `inputs`, `build` fills it and gives its quads."""

        def write(folder: Path) -> None:
            quads = pl.concat([pl.LazyFrame(schema={"quad": pl.String}), *build(folder)])
            quads.sink_parquet(folder / QUADS, compression="lz4", statistics=False)

        self.manifest.parts[name] = Part(
            fingerprint(DERIVATION, self.manifest.lineage, name, inputs), private
        )
        return ensure(self.part(name), write)


def per_generation(
    function: Callable[Concatenate[Generation, _Arguments], _Value],
) -> Callable[Concatenate[Generation, _Arguments], _Value]:
    """Remember a function's results for as long as the generation lives."""

    @wraps(function)
    def cached(
        generation: Generation, /, *args: _Arguments.args, **kw: _Arguments.kwargs
    ) -> _Value:
        key = (function, args, *kw.items())
        if key not in generation.cache:
            generation.cache[key] = function(generation, *args, **kw)
        return cast(_Value, generation.cache[key])

    return cached
