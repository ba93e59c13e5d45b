"""Users' input as a flat list of files, whether it came plain, gzipped, archived or in a folder."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import IO, cast

from medkin.ontology.errors import FileError

MAX_BYTES = 32 << 30
MAX_EXPANSION = 500  # real releases pack about 10:1, and the most repetitive JSON about 50:1
MAX_NESTING = 3
HEAD_BYTES = 1 << 16

_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError, RuntimeError)


@dataclass(frozen=True, eq=False)
class File:
    """One file's content, unpacked on demand."""

    name: str  # as shown in messages, such as release.zip/Snapshot/concepts.txt
    opener: Callable[[], IO[bytes]]
    limit: int = MAX_BYTES

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, name: str, content: bytes) -> "File":
        return cls(name, partial(io.BytesIO, content))

    @classmethod
    def at(cls, path: Path, name: str | None = None, limit: int = MAX_BYTES) -> "File":
        return cls(name or path.as_posix(), lambda: path.open("rb"), limit)

    @property
    def basename(self) -> str:
        """The last part of the name, less any .gz."""
        base = PurePosixPath(self.name).name
        return base[:-3] if base.lower().endswith(".gz") else base

    @property
    def stem(self) -> str:
        return PurePosixPath(self.basename).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.basename).suffix.lower()

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which a reader recognises its format."""
        with _damage(self.name), self.opener() as stream:
            return stream.read(HEAD_BYTES)

    def chunks(self) -> Iterator[bytes]:
        size = 0
        with _damage(self.name), self.opener() as stream:
            while chunk := stream.read(1 << 20):
                size += len(chunk)
                if size > self.limit:
                    raise FileError(self, f"unpacks to more than {self.limit:,} bytes, the limit.")
                yield chunk

    def read(self) -> bytes:
        content = io.BytesIO()  # grows in place, where a join would hold everything twice
        content.writelines(self.chunks())
        return content.getvalue()

    def text(self) -> str:
        try:
            return self.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise FileError(self, "is not UTF-8 text. Save it as UTF-8.", line) from None


@contextmanager
def unpack(
    path: Path, scratch: Path | None = None, name: str | None = None
) -> Iterator[list[File]]:
    """Every file at `path`, in name order. Tar archives are spooled under `scratch`.

    `name` is what a single file goes by, in place of its path.
    """
    if not path.exists():
        raise FileError(path, "no such file or folder.")
    inside = sorted(path.rglob("*")) if path.is_dir() else None
    paths = [path] if inside is None else [p for p in inside if _wanted(p.relative_to(path).parts)]
    with ExitStack() as stack:
        files: list[File] = []
        for each in filter(Path.is_file, paths):
            limit = min(MAX_BYTES, max(1 << 24, each.stat().st_size * MAX_EXPANSION))
            packed = File.at(each, name, limit)
            files += _expand(packed, stack, scratch, 0)
        yield files


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A private file to write, which becomes `target` only once it is whole."""
    try:
        if target.is_fifo() or target.is_char_device():  # such as /dev/null: never replace it
            yield target
            return
        target = target.resolve()
        with NamedTemporaryFile(
            dir=target.parent, prefix=".", suffix=target.suffix, delete=False
        ) as file:
            staged = Path(file.name)
        try:
            yield staged
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(target, f"cannot be written: {error.strerror or error}.") from None


def _expand(file: File, stack: ExitStack, scratch: Path | None, depth: int) -> list[File]:
    if file.head.startswith(b"\x1f\x8b"):
        inner = [File(file.name, partial(_gunzip, file), file.limit)]
    elif file.head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and file.suffix != ".xlsx":
        inner = _zip_members(file, stack)
    elif file.head[257:262] == b"ustar":
        inner = _tar_members(file, Path(stack.enter_context(TemporaryDirectory(dir=scratch))))
    else:
        vars(file).pop("head")  # thousands of cached heads would add up
        return [file]
    if depth > MAX_NESTING:
        raise FileError(file, f"archives nest more than {MAX_NESTING} deep. Unpack it first.")
    return [each for member in inner for each in _expand(member, stack, scratch, depth + 1)]


def _gunzip(file: File) -> IO[bytes]:
    stream = gzip.GzipFile(fileobj=file.opener())
    stream.myfileobj = cast(io.FileIO, stream.fileobj)  # so that closing it closes both
    return cast(IO[bytes], stream)


def _zip_members(file: File, stack: ExitStack) -> list[File]:
    with _damage(file.name):
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(file.opener())))
    members = [m for m in archive.infolist() if not m.is_dir() and _wanted(m.filename.split("/"))]
    _check_size(file, sum(member.file_size for member in members))
    return [
        File(f"{file}/{member.filename}", partial(archive.open, member), file.limit)
        for member in sorted(members, key=lambda member: member.filename)
    ]


def _tar_members(file: File, spool: Path) -> list[File]:
    files: list[File] = []
    size = 0
    with _damage(file.name), file.opener() as stream, tarfile.open(fileobj=stream) as archive:
        for member in archive:
            _check_size(file, size := size + member.size)
            if member.isfile() and _wanted(PurePosixPath(member.name).parts):
                # Numbered, so that a member's own name never becomes a path.
                copy = spool / str(len(files))
                copy.write_bytes(cast(IO[bytes], archive.extractfile(member)).read())
                files.append(File.at(copy, f"{file}/{member.name}", file.limit))
    return sorted(files, key=str)


def _check_size(file: File, size: int) -> None:
    if size > file.limit:
        raise FileError(file, f"unpacks to more than {file.limit:,} bytes, the limit.")


def _wanted(parts: tuple[str, ...] | list[str]) -> bool:
    """False for what operating systems and editors leave beside users' files."""
    return not any(part.startswith((".", "~$", "__MACOSX")) and part != "." for part in parts)


@contextmanager
def _damage(name: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise FileError(name, "permission denied.") from None
    except _DAMAGE as error:
        raise FileError(name, f"is truncated or damaged ({error}). Get a new copy.") from None
