"""Results too large for one file, as a folder of Parquet files."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from medkin.ontology.errors import FileError
from medkin.results import Result


@dataclass(frozen=True)
class Partitioned(Result):
    path: str
    files: int
    rows: int
    warnings: list[str]


class Partitions:
    """The files of one result, in order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files = 0

    def add(self, parquet: bytes) -> None:
        (self._folder / f"part-{self.files:07}.parquet").write_bytes(parquet)
        self.files += 1


def as_parquet(rows: pl.DataFrame) -> bytes:
    rows.write_parquet(buffer := io.BytesIO(), compression_level=1)
    return buffer.getvalue()


@contextmanager
def partitions(path: str | os.PathLike[str]) -> Iterator[Partitions]:
    """A private folder, which takes the place of an earlier result only once it is whole."""
    target = Path(path).expanduser()
    if target.suffix.lower() != ".parquet":
        raise FileError(target, "needs the suffix .parquet. It will be a folder of Parquet files.")
    try:
        _check_replaceable(target)
        with TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
            (staged := Path(scratch, "new")).mkdir(0o700)
            yield Partitions(staged)
            _check_replaceable(target)
            if target.exists():
                target.rename(Path(scratch, "old"))
            staged.rename(target)
    except OSError as error:
        raise FileError(target, f"cannot be written: {error.strerror or error}.") from None


def _check_replaceable(target: Path) -> None:
    ours = re.compile(r"part-\d{7}\.parquet").fullmatch
    if target.is_file() or (target.is_dir() and not all(ours(x.name) for x in target.iterdir())):
        raise FileError(target, "is there, and is not an earlier result. Choose another name.")
