"""From a code, IRI or name, as people write it, to the concept that it means."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from medkin.kg.bridge import Bridge, bridge
from medkin.kg.generation import Generation, per_generation
from medkin.kg.search import MAX_WORDS, Found, term_index, words_in
from medkin.kg.vocabularies import Vocabulary, home_of
from medkin.ontology import identifiers
from medkin.ontology.errors import InputError, NotFoundError
from medkin.reasoning.routes import prefix

# What became of a code. The first four reach a loaded concept.
OUTCOMES = (
    *("resolved", "replaced", "restored", "mapped"),
    *("retired", "ambiguous", "rounded", "unresolved", "uncoded"),
)
USABLE = OUTCOMES[:4]

# ICD-9 has V01 to V91, E000 to E030 and E800 to E999, and ICD-10 spells other things that way.
_ICD9_OR_10 = re.compile(r"V(0[1-9]|[1-8]\d|9[01])(\.?\d{1,2})?|E(0[0-2]\d|030|[89]\d\d)\d?")
_PROCEDURES = ("ICD9PROC", "ICD10PCS", "CPT")


class Reading(NamedTuple):
    outcome: str
    concept: str | None = None  # a CURIE, even one that no loaded vocabulary holds
    options: tuple[str, ...] = ()  # what an ambiguous or retired code may mean


class Catalog:
    def __init__(self, bridge: Bridge) -> None:
        self.bridge = bridge
        self.vocabularies = bridge.vocabularies
        self._prefixes = {name.casefold(): name for name in self.vocabularies}

    def vocabulary(self, name: str) -> Vocabulary:
        """A loaded vocabulary, by any of its usual names."""
        found = self.vocabularies.get(self.prefix(name))
        if found is None:
            raise NotFoundError(f"No vocabulary {name!r} is loaded. {self._loaded()}")
        return found

    def prefix(self, system: str) -> str:
        known = identifiers.prefix_of(system) or system.strip()
        return self._prefixes.get(known.casefold(), known)

    def home(self, id: str) -> Vocabulary | None:
        return home_of(self.vocabularies, id)

    def label(self, id: str | None) -> str | None:
        home = self.home(id) if id else None
        return None if id is None or home is None else home.labels[home.number(id) or 0]

    def identify(self, text: str, within: str | None = None) -> str:
        """The CURIE of an active concept, or of an outside code that mappings lead in from."""
        reading = self.read(text, within=within)
        if reading.outcome in USABLE and reading.concept:
            return reading.concept
        raise self._refusal(text, reading)

    def locate(self, text: str, within: str | None = None) -> str:
        """The id of a loaded concept, which may be retired or be named by a cross-reference."""
        reading = self.read(text, within=within)
        if (written := identifiers.to_curie(text)) and self.home(written):
            return written
        if reading.concept and self.home(reading.concept):
            return reading.concept
        if reading.concept:
            named = self.referring(reading.concept, within)
            reading = self._one_of(named) if named else Reading("unresolved", reading.concept)
        if reading.outcome in USABLE and reading.concept:
            return reading.concept
        raise self._refusal(text, reading)

    def referring(self, code: str, within: str | None = None) -> list[str]:
        """The loaded concepts that have `code` as a cross-reference or an exact match."""
        links = self.bridge.links.leaving(code)
        named = {link.object for link in links if link.relation in ("exact", "xref")}
        return sorted(id for id in named if any(v.node(id) >= 0 for v in self._among(within)))

    def read(
        self,
        code: str,
        system: str | None = None,
        *,
        kind: str | None = None,
        within: str | None = None,
    ) -> Reading:
        """What a code means. `kind` is a fact's kind, and `within` limits bare codes and names."""
        code = code.strip()
        written = identifiers.to_curie(code)
        if system and not (written and identifiers.prefix_of(prefix(written))):
            written = identifiers.curie(self.prefix(system), code)
        if written:
            head, _, tail = written.partition(":")
            reading = self._curie(written if self.home(written) else f"{self.prefix(head)}:{tail}")
            if reading.outcome != "unresolved":
                return reading
            # `written` has 7054 as 705.4, but the dot belongs where the lost zero puts it.
            if restored := self.with_zeros(f"{self.prefix(head)}:{code.rpartition(':')[2]}"):
                return self._one_of(restored, "restored")
            home = self.vocabularies.get(self.prefix(head))
            # A name in place of the code, or a name with a colon in it.
            named = self._named(tail, [home]) if home else self._named(code, self._among(within))
            return self._one_of(named) if named else reading
        if identifiers.is_iri(iri := code.strip("<>")):
            mine = (v.ids.filter(v.concepts["iri"] == iri) for v in self.vocabularies.values())
            return self._one_of([id for ids in mine for id in ids])
        return self._bare(code, kind, within)

    def search(self, text: str, k: int, within: str | None = None) -> list[Found]:
        """The k concepts that best fit some words, or the start of a code."""
        words = pl.select(words_in(pl.lit(text))).item().to_list()
        if len(words) > MAX_WORDS:
            raise InputError(f"A search takes at most {MAX_WORDS} words.")
        found = list(self._by_code(text, k, within))
        for vocabulary in self._among(within) if words else ():
            found += term_index(vocabulary).search(words)
        best: dict[str, Found] = {}
        for each in sorted(found):
            best.setdefault(each.id, each)
        return list(best.values())[:k]

    def _curie(self, code: str) -> Reading:
        home = self.home(code)
        if home and home.node(code) >= 0:
            return Reading("resolved", code)
        if successors := self._successors(code):
            if len(successors) == 1:
                return Reading("replaced", successors[0])
            return Reading("retired", code, successors)
        if home:
            links = self.bridge.links.leaving(code)
            return Reading(
                "retired", code, tuple(x.object for x in links if x.relation == "consider")
            )
        if not self._known(code) and (restored := self.with_zeros(code)):
            return self._one_of(restored, "restored")
        if any(self.bridge.place(code, each).nodes for each in self.vocabularies.values()):
            return Reading("mapped", code)
        if prefix(code) == "SCTID" and identifiers.is_rounded_sctid(code.removeprefix("SCTID:")):
            return Reading("rounded")
        return Reading("unresolved", code)

    def with_zeros(self, code: str) -> list[str]:
        """The known ICD-9 codes that `code` could be if a spreadsheet dropped leading zeros."""
        system, _, digits = code.partition(":")
        if system not in ("ICD9CM", "ICD9PROC") or not re.fullmatch(r"\d+(\.\d+)?", digits):
            return []
        spellings = {identifiers.curie(system, zeros + digits) for zeros in ("0", "00")}
        return sorted(filter(self._known, spellings))

    def _known(self, code: str) -> bool:
        return bool(self.home(code) or self.bridge.links.leaving(code))

    def _successors(self, code: str) -> tuple[str, ...]:
        """The active concepts at the end of a retired code's replacements."""
        seen, queue, active = {code}, [code], set()
        while queue:
            for link in self.bridge.links.leaving(queue.pop()):
                if link.relation == "replaced-by" and link.object not in seen:
                    seen.add(link.object)
                    home = self.home(link.object)
                    if home and home.node(link.object) >= 0:
                        active.add(link.object)
                    else:
                        queue.append(link.object)
        return tuple(sorted(active))

    def _bare(self, code: str, kind: str | None, within: str | None) -> Reading:
        if not within and _ICD9_OR_10.fullmatch(code.upper()):
            return Reading(
                "ambiguous", None, tuple(identifiers.curie(s, code) for s in ("ICD9CM", "ICD10CM"))
            )
        among = [v for v in self._among(within) if not kind or _may_code(v, kind, code)]
        spelt = [identifiers.curie(v.name, code) for v in among]
        # Padding is left to prefixed codes: a bare 250 is no HP:0000250.
        coded = [id for id in spelt if self.home(id) and (within or not id.endswith(f"0{code}"))]
        # A code that is a word, as NEO's are, is a name like any other.
        if not coded or not re.search(r"\d", code):
            coded += self._named(code, self._among(within))
        if coded:
            return self._one_of(coded)
        if re.search("[eE]|.{15}", code) and identifiers.is_rounded_sctid(code):
            return Reading("rounded")
        if re.fullmatch(r"C\d{7}", code):
            return self._curie(f"UMLS:{code}")
        return Reading("unresolved")

    def _named(self, text: str, among: Iterable[Vocabulary]) -> list[str]:
        named = [each for vocabulary in among for each in term_index(vocabulary).named(text)]
        return [id for tier, id in named if tier == min(named)[0]]

    def _one_of(self, ids: list[str], outcome: str = "resolved") -> Reading:
        options = tuple(sorted(set(ids)))
        if len(options) != 1:
            return Reading("ambiguous" if options else "unresolved", None, options)
        reading = self._curie(options[0])
        return (
            reading._replace(outcome=outcome)
            if reading.outcome in ("resolved", "mapped")
            else reading
        )

    def _among(self, within: str | None) -> list[Vocabulary]:
        return [self.vocabulary(within)] if within else list(self.vocabularies.values())

    def _by_code(self, text: str, k: int, within: str | None) -> Iterable[Found]:
        written = identifiers.to_curie(text)
        for id in self.referring(written, within) if written else ():
            yield Found((-1, 1), id, written or id)
        for vocabulary in self._among(within) if re.search(r"\d|:", text) else ():
            stem = written or identifiers.curie(vocabulary.name, text)
            at = vocabulary.ids.search_sorted(stem, "left")
            for id in vocabulary.ids[at : at + k]:
                if id == stem:
                    yield Found((-1, 0), id, id)
                elif id.startswith(stem):
                    yield Found((0, 1, 1, len(id)), id, id)

    def _refusal(self, text: str, reading: Reading) -> Exception:
        shown = repr(text[:200])
        options = [self._describe(id) for id in reading.options[:10]]
        if reading.outcome == "ambiguous":
            return InputError(f"{shown} is ambiguous. Write one of: {'; '.join(options)}.")
        if reading.outcome == "retired":
            return NotFoundError(f"{shown} is retired, with no single replacement.", options)
        if reading.outcome == "rounded":
            return NotFoundError(
                f"{shown} is not a valid SNOMED CT id: it fails its check digit or a spreadsheet "
                "rounded it. Keep such ids as text.",
                self._suggest(text, reading),
            )
        if not self.vocabularies or (
            reading.concept and prefix(reading.concept) not in self.vocabularies
        ):
            cause = f"Unknown concept {shown}: its vocabulary is not loaded. {self._loaded()}"
            return NotFoundError(cause, self._suggest(text, reading))
        return NotFoundError(f"Unknown concept {shown}.", self._suggest(text, reading))

    def _suggest(self, text: str, reading: Reading) -> list[str]:
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        code = reading.concept or identifiers.to_curie(text)
        home = self.vocabularies.get(prefix(code)) if code else None
        words = " ".join(re.findall(r"[^\W_]+", text.rpartition(":")[2][:200])[:8])
        named = self.search(words, 5, home.name if home else None) if words else []
        ids = [found.id for found in named]
        for vocabulary in [home] if home else self.vocabularies.values() if not ids else []:
            spelt = identifiers.curie(vocabulary.name, (code or text).rpartition(":")[2])
            edits = max(3, len(spelt) // 3) if home else 1
            near = extract(spelt, vocabulary.ids.to_list(), scorer=OSA.distance, score_cutoff=edits)
            ids = [id for id, _, _ in near[:3]] + ids
        return [self._describe(id) for id in dict.fromkeys(ids)][:5]

    def _describe(self, id: str) -> str:
        return f"{id} ({label})" if (label := self.label(id)) else id

    def _loaded(self) -> str:
        names = ", ".join(self.vocabularies)
        return f"Loaded: {names}." if names else "Nothing is loaded yet: try `medkin load hpo`."


def _may_code(vocabulary: Vocabulary, kind: str, code: str) -> bool:
    """Whether a record's code with no system could be this vocabulary's."""
    if vocabulary.name in _PROCEDURES:
        return kind == "procedure"
    if vocabulary.name in ("RXNORM", "NDC"):
        return kind in ("drug", "allergy")
    if vocabulary.name == "ICD9CM":
        return kind == "condition"
    # Nearly every short number is some ontology's id, and records do not write those bare.
    return not code.isdecimal() or vocabulary.name not in ("CHEBI", "ORPHA", "OMOP")


@per_generation
def catalog(generation: Generation) -> Catalog:
    return Catalog(bridge(generation))
