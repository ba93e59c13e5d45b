"""Writing a curated ontology, and the edits as a patch."""

import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pyoxigraph as ox

from medkin.exporting import Exported
from medkin.kg.catalog import catalog
from medkin.kg.edit_layer import lapses
from medkin.kg.generation import Generation
from medkin.kg.journal import read_journal, undone_by
from medkin.kg.storage import Storage
from medkin.kg.store import write_quads
from medkin.kg.vocabularies import Vocabulary, sources_of
from medkin.ontology.errors import FileError, InputError, NotFoundError
from medkin.ontology.files import replacing
from medkin.ontology.identifiers import NAMESPACES
from medkin.results import warn


def export_ontology(
    ws: Storage, path: str | os.PathLike[str], vocabulary: str | None = None
) -> Exported:
    """Write one vocabulary with its edits, as .owl (RDF/XML) or .obo. Inferences are left out.

    The default is the only vocabulary that is loaded, or the only one that is edited.
    """
    from medkin.kg.obo_export import obo_lines
    from medkin.kg.owl_export import owl_triples

    target, generation = Path(path).expanduser(), ws.current()
    if target.suffix.lower() not in (".owl", ".obo"):
        raise FileError(target, "needs the suffix .owl or .obo.")
    chosen, left_out = _chosen(generation, vocabulary), Counter[str]()
    sources = sources_of(generation, chosen.name)
    if any(str(target.resolve()) in source.paths for source in sources):
        raise FileError(target, f"is the source of {chosen.name}. Write to another file.")
    with replacing(target) as staged:
        if target.suffix.lower() == ".obo":
            with staged.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(obo_lines(generation, chosen))
        else:
            with TemporaryDirectory(dir=target.parent) as scratch:
                write_quads(
                    owl_triples(generation, chosen, left_out), lines := Path(scratch, "all.nt")
                )
                triples = ox.parse(path=lines, lenient=True)
                ox.serialize(triples, staged, ox.RdfFormat.RDF_XML, prefixes=NAMESPACES)
    for what, count in left_out.items():
        warn(f"Left out: {count:,} {what}.")
    if any("obo" in source.kinds for source in sources):
        warn("OBO's subsets, qualifiers and other metadata are not read, and so not written.")
    return Exported(str(target), f"{chosen.name} as {target.suffix[1:].upper()}", len(chosen))


def export_patch(ws: Storage, path: str | os.PathLike[str]) -> Exported:
    """Write the edits in force as a file that `edit` applies to the same sources."""
    generation, target = ws.current(), Path(path).expanduser()
    journal = read_journal(generation)
    undone, lines, count = undone_by(journal), [], 0
    idle = {(each.change, each.place): each.cause for each in lapses(generation)}
    for change in (each for each in journal if each.statements and each.id not in undone):
        lines.append(f"# Change set {change.id}, {change.time}, {change.author}")
        lines += [f"# {line}" for line in (change.reason or "").splitlines()]
        for place, statement in enumerate(change.statements):
            cause = " ".join(idle.get((change.id, place), "").split())
            lines.append(f"# Not in force: {statement} ({cause})" if cause else statement)
            count += not cause
        lines.append("")
    with replacing(target) as staged:
        staged.write_text("\n".join(lines), encoding="utf-8")
    return Exported(str(target), "the edits as KGCL", count)


def _chosen(generation: Generation, name: str | None) -> Vocabulary:
    names = catalog(generation)
    if name:
        return names.vocabulary(name).stated
    loaded = [each.stated for each in names.vocabularies.values()]
    if not loaded:
        raise NotFoundError("There is no ontology to write. Load one, such as `medkin load hpo`.")
    chosen = [each for each in loaded if each.base is not None] or loaded
    if len(chosen) > 1:
        raise InputError(f"Choose a --vocabulary to write: {', '.join(names.vocabularies)}.")
    return chosen[0]
