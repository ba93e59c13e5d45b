"""Drafts that are never committed, built apart so that the workspace stays as it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from medkin.kg.generation import Draft, Generation, Manifest


@contextmanager
def sandbox(generation: Generation) -> Iterator[Generation]:
    """A stand-in for `generation` that has no store. Drafts and caches made from it are private."""
    # Inside the generation, so that what a killed process leaves behind is erased with it.
    with TemporaryDirectory(dir=generation.folder if generation.number else None) as folder:
        copy = Generation(Path(folder))
        copy.manifest = manifest = Manifest.loads(generation.manifest.dumps())
        manifest.kept = {k: key for k, key in manifest.kept.items() if not k.startswith("matches/")}
        keys = {
            "sources": {*(each.key for each in manifest.sources), *manifest.kept.values()},
            "parts": {each.key for each in manifest.parts.values()},
        }
        for kind, names in keys.items():
            (copy.root / kind).mkdir()
            for name in names:
                (copy.root / kind / name).mkdir()
                for path in (generation.root / kind / name).glob("[!.]*"):
                    (copy.root / kind / name / path.name).symlink_to(path)
        yield copy


def draft_of(copy: Generation) -> Draft:
    """A draft over what `sandbox` gave."""
    (copy.root / "staging").mkdir(exist_ok=True)
    return Draft(copy, copy.root / "staging")
