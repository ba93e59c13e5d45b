"""The concepts that satisfy a constraint."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np
import polars as pl

from medkin.reasoning.ecl import aliases, filters
from medkin.reasoning.ecl import tree as t
from medkin.reasoning.ecl.substrate import Substrate
from medkin.reasoning.kernels import Ints, Mask


class Evaluation:
    """`identify` gives the CURIE for a code as written. One that is not here selects nothing."""

    def __init__(self, substrate: Substrate, identify: Callable[[str], str]) -> None:
        self.substrate = substrate
        self.identify = identify

    def concepts(self, constraint: t.Constraint) -> Mask:
        substrate = self.substrate
        match constraint:
            case t.Concept(code):
                return substrate.named([self.identify(code)])
            case t.Wildcard():
                return substrate.everything
            case t.Related(operator, operand):
                return substrate.related(operator, self.concepts(operand))
            case t.Compound("OR", operands):
                return reduce(np.logical_or, self._alternatives(operands))
            case t.Compound("AND", operands):
                return reduce(np.logical_and, map(self.concepts, operands))
            case t.Compound(_, operands):
                return self.concepts(operands[0]) & ~self.concepts(operands[1])
            case t.Refined(focus, refinement):
                return self.concepts(focus) & self._satisfying(refinement, grouped=False)
            case t.Dotted(focus, names):
                return reduce(self._values, names, self.concepts(focus))
            case t.Members():
                return filters.members(substrate, constraint, self.ids)
            case t.Filtered():
                return self._filtered(constraint)
            case t.History(operand, associations):
                found = self.concepts(operand)
                return found | filters.predecessors(
                    substrate, found, self._associations(associations)
                )

    def ids(self, constraint: t.Constraint) -> pl.Series:
        """The selected ids, and those named outright even if they have no concept row."""
        named = pl.Series(list(self._named(constraint)), dtype=pl.String)
        return pl.concat([self.substrate.ids.filter(self.concepts(constraint)), named])

    def _named(self, constraint: t.Constraint) -> set[str]:
        match constraint:
            case t.Concept(code):
                return {self.identify(code)}
            case t.Related(operator, operand) if operator[:2] in ("<<", ">>"):
                return self._named(operand)
            case t.Compound(operator, operands):
                first, *rest = map(self._named, operands)
                if operator == "MINUS":
                    return first.difference(*rest)
                return first.union(*rest) if operator == "OR" else first.intersection(*rest)
        return set()

    def _alternatives(self, operands: Iterable[t.Constraint]) -> Iterable[Mask]:
        """A long list of concepts costs one pass for each operator, not one for each concept."""
        listed: dict[str, list[str]] = defaultdict(list)
        for operand in operands:
            match operand:
                case t.Concept(code):
                    listed[""].append(self.identify(code))
                case t.Related(operator, t.Concept(code)) if not operator.startswith("!!"):
                    listed[operator].append(self.identify(code))
                case _:
                    yield self.concepts(operand)
        for operator, ids in listed.items():
            named = self.substrate.named(ids)
            yield self.substrate.related(operator, named) if operator else named

    def _filtered(self, constraint: t.Filtered) -> Mask:
        of_concepts = (
            each for domain, block in constraint.blocks if domain == "concept" for each in block
        )
        if constraint.operand == t.Wildcard() and any(
            each.name == "active" for each in of_concepts
        ):
            found = self.substrate.everything | (self.substrate.hierarchy.node < 0)
        else:
            found = self.concepts(constraint.operand)
        for domain, block in constraint.blocks:
            narrow = filters.by_concept if domain == "concept" else filters.by_description
            found = narrow(self.substrate, found, block, self.ids)
        return found

    def _associations(self, associations: t.Constraint | str) -> list[str]:
        if not isinstance(associations, str):
            return self.ids(associations).to_list()
        listed = [f"SCTID:{id}" for id in aliases.HISTORY_PROFILES[associations]]
        if associations == "max":
            listed += self.ids(t.Related("<", t.Concept(aliases.HISTORICAL_ASSOCIATION))).to_list()
        return listed

    def _ends(self, constraint: t.Constraint) -> Mask:
        """Which types or values fit: concepts, then outsiders, and last any concrete value."""
        outsiders = self.substrate.attributes.outsiders
        if constraint == t.Wildcard():
            return np.ones(len(self.substrate) + len(outsiders) + 1, bool)
        named = outsiders.is_in(list(self._named(constraint))).to_numpy()
        return np.concatenate((self.concepts(constraint), named, [False]))

    def _rows(self, name: t.Constraint) -> Ints:
        attributes = self.substrate.attributes
        types = np.flatnonzero(self._ends(name)[attributes.types])
        spans = [np.arange(*attributes.starts[at : at + 2]) for at in types]
        return np.concatenate([types[:0], *spans])

    def _values(self, subjects: Mask, name: t.Constraint) -> Mask:
        attributes, rows = self.substrate.attributes, self._rows(name)
        values = attributes.object[rows[subjects[attributes.subject[rows]]]]
        found = np.zeros(len(subjects), bool)
        found[values[(values >= 0) & (values < len(found))]] = True
        return found

    def _satisfying(self, refinement: t.Refinement, grouped: bool) -> Mask:
        """A mask over the concepts or, if `grouped`, over their relationship groups."""
        attributes, count = self.substrate.attributes, len(self.substrate)
        match refinement:
            case t.Junction(operator, operands):
                masks = (self._satisfying(operand, grouped) for operand in operands)
                return reduce(np.logical_or if operator == "OR" else np.logical_and, masks)
            case t.Group(cardinality, inner):
                groups = np.flatnonzero(self._satisfying(inner, grouped=True))
                return _within(cardinality, attributes.group_subject[groups], count)
            case t.Attribute(reverse=True) if grouped:
                raise t.UnsupportedError("a reverse attribute inside a group")
        rows = self._rows(refinement.name)
        rows = rows[self._fits(refinement, rows)]
        if grouped:
            groups = attributes.group[rows]
            return _within(
                refinement.cardinality, groups[groups >= 0], len(attributes.group_subject)
            )
        owners = attributes.subject[rows]
        if refinement.reverse:
            values = attributes.object[rows].astype(np.int64)
            pairs = (values << 32 | owners)[(values >= 0) & (values < count)]
            counted = refinement.cardinality != t.Cardinality()
            owners = (np.unique(pairs) if counted else pairs) >> 32
        return _within(refinement.cardinality, owners, count)

    def _fits(self, attribute: t.Attribute, rows: Ints) -> Mask:
        attributes, value = self.substrate.attributes, attribute.values[0]
        if not isinstance(value, t.Search | float | bool):
            ends = (attributes.subject if attribute.reverse else attributes.object)[rows]
            fits: Mask = self._ends(value)[ends]
            return fits if attribute.operator == "=" else ~fits & (ends >= 0)
        if attribute.reverse:
            raise t.UnsupportedError("a reverse attribute with a concrete value")
        written = pl.col("value")
        is_number = written.str.starts_with("#")
        if isinstance(value, float):
            column = pl.when(is_number).then(written.str.slice(1))
        else:
            column = pl.when(~is_number).then(written.str.strip_prefix('"').str.strip_suffix('"'))
        test = filters.compared(column, attribute.operator, attribute.values, self.ids, exact=True)
        fitting = attributes.value[rows].to_frame().select(test.fill_null(False)).to_series()
        return np.asarray(fitting, bool)


def _within(cardinality: t.Cardinality, owners: Ints, count: int) -> Mask:
    """Which of `count` owners occur as often as the cardinality asks."""
    if cardinality == t.Cardinality():
        found = np.zeros(count, bool)
        found[owners] = True
        return found
    counts = np.bincount(owners, minlength=count)
    most = len(owners) if cardinality.most is None else cardinality.most
    within: Mask = (counts >= cardinality.fewest) & (counts <= most)
    return within
