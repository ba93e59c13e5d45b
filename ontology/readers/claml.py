"""ClaML (EN 14463, ISO 13120), in which WHO and national centres publish their classifications."""

import re
from collections import defaultdict

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import prefix_of, tidy
from medkin.ontology.readers.common import (
    Classification,
    Element,
    as_prefix,
    parse_xml,
    words,
    xml_root,
)
from medkin.ontology.tables import Terminology

KIND = "claml"
MAX_CODES = 2_000_000  # modifiers multiply

_RUBRICS = {"preferredLong": "synonym", "inclusion": "narrow", "definition": "definition"}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def claim(files: list[File]) -> list[File]:
    return [file for file in files if xml_root(file) == "ClaML"]


def read(files: list[File]) -> Terminology:
    documents = [(file, parse_xml(file, "ClaML")) for file in files]
    # Version 3 may wrap several classifications.
    return Terminology.concat(
        _read(file, each)
        for file, root in documents
        for each in root.findall("Classification") or [root]
    )


def _read(file: File, root: Element) -> Terminology:
    title = root.find("Title")
    about = {} if title is None else title.attrib
    codes = Classification(_prefix(about.get("name") or file.stem))
    classes = {_code(file, each): each for each in root.iterfind("Class")}
    for code, element in classes.items():
        codes.add(code, _label(element) or code)
        for rubric in element.iterfind("Rubric"):
            if kind := _RUBRICS.get(rubric.get("kind")):
                codes.terms += [(code, text, kind) for text in _texts(rubric)]
    for code, element in classes.items():
        for above in element.iterfind("SuperClass"):
            codes.add(code, codes.labels[code], _code(file, above))
        for below in (_code(file, each) for each in element.iterfind("SubClass")):
            codes.add(below, codes.labels.get(below, below), code)
    _add_modified(file, root, classes, codes)
    return codes.terminology(file, words(title) or codes.prefix, about.get("version"))


def _prefix(name: str) -> str:
    """ICD-10-2019-en is WHO's own. A national modification, such as ICD-10-GM, stands apart."""
    plain = re.sub(r"(?i)[-_ ]?(?:(?:19|20)\d\d\b|\ben\b)", "", name)
    return prefix_of(plain) or as_prefix(re.sub(r"[\W_]", "", plain))


def _code(file: File, element: Element) -> str:
    if code := element.get("code", "").strip():
        return str(code)
    raise FileError(file, f"<{element.tag}> has no code.", element.sourceline)


def _texts(rubric: Element) -> list[str]:
    """Its labels, English first, without the codes that they refer to."""
    labels = sorted(rubric.iterfind("Label"), key=lambda x: x.get(_LANGUAGE, "en")[:2] != "en")
    for label in labels:
        for reference in label.iter("Reference"):
            reference.text = None
        for block in label.iter("Fragment", "Para", "ListItem"):
            block.tail = f" {block.tail or ''}"
    return list(filter(None, map(words, labels)))


def _label(element: Element) -> str:
    preferred = element.iterfind("Rubric[@kind='preferred']")
    return next((text for rubric in preferred for text in _texts(rubric)), "")


def _add_modified(
    file: File, root: Element, classes: dict[str, Element], codes: Classification
) -> None:
    """Extend each leaf by the modifiers that it has or inherits, one after another."""
    choices = defaultdict(list)
    for each in root.iterfind("ModifierClass"):
        barred = each.xpath("Meta[@name='excludeOnPrecedingModifier']/@value")
        choice = _code(file, each), _label(each), {tuple(value.split()) for value in barred}
        choices[each.get("modifier")].append(choice)
    if not choices:
        return
    inner = {parent for parents in codes.parents.values() for parent in parents}
    for leaf in (code for code in classes if code not in inner):
        level: list[tuple[str, set[tuple[str, ...]]]] = [(leaf, set())]
        for use in _modifiers(leaf, classes, codes):
            modifier = _code(file, use)
            valid = {each.get("code") for each in use.iterfind("ValidModifierClass")}
            allowed = [each for each in choices[modifier] if not valid or each[0] in valid]
            below = []
            for parent, chosen in level:
                for suffix, label, barred in allowed:
                    code = _extended(codes.prefix, parent, suffix, use.get("position"))
                    if not barred & chosen and code not in classes:
                        codes.add(code, f"{codes.labels[parent]}: {label or suffix}", parent)
                        below.append((code, chosen | {(modifier, suffix)}))
                if len(codes.labels) > MAX_CODES:
                    cause = f"its modifiers give more than {MAX_CODES:,} codes, the limit."
                    raise FileError(file, cause, use.sourceline)
            level = below or level


def _modifiers(leaf: str, classes: dict[str, Element], codes: Classification) -> list[Element]:
    """The <ModifiedBy> in force. The nearest class to use or exclude a modifier decides."""
    lineage, seen = [leaf], {leaf}
    found: dict[str, tuple[int, Element | None]] = {}
    for height, code in enumerate(lineage):
        for each in classes.get(code, ()):
            if each.tag in ("ModifiedBy", "ExcludeModifier"):
                found.setdefault(
                    each.get("code"), (height, each if each.tag == "ModifiedBy" else None)
                )
        above = [parent for parent in codes.parents.get(code, []) if parent not in seen]
        seen.update(above)
        lineage += above
    uses = [(height, use) for height, use in found.values() if use is not None]
    positioned = all(use.get("position") for _, use in uses)
    uses.sort(key=lambda pair: pair[1].get("position").zfill(3) if positioned else -pair[0])
    return [use for _, use in uses]


def _extended(prefix: str, code: str, suffix: str, position: str | None) -> str:
    if not prefix.startswith("ICD10"):
        return code + suffix
    # ICD-10 fills an unused fourth place with X.
    padded = code.ljust(4, "X") if position == "5" else code
    whole = (padded + suffix).replace(".", "")
    return tidy("ICD10CM", whole)
