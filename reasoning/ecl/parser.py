"""ECL's brief and long syntax, by recursive descent.

Beyond the standard, a concept may be a CURIE or a bare code of any vocabulary.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal, NamedTuple, TypeVar

from medkin.reasoning.ecl import aliases
from medkin.reasoning.ecl import tree as t
from medkin.reasoning.ecl.cursor import Cursor, EclSyntaxError

_Item = TypeVar("_Item")

_LONG_OPERATORS = {
    "descendantof": "<",
    "descendantorselfof": "<<",
    "childof": "<!",
    "childorselfof": "<<!",
    "ancestorof": ">",
    "ancestororselfof": ">>",
    "parentof": ">!",
    "parentorselfof": ">>!",
    "top": "!!>",
    "bottom": "!!<",
}
_END = r"(?![\w#-]|:\w)"  # of a keyword, as opposed to the start of a code
_OPERATOR = rf"!![<>]|<<?!?|>>?!?|(?:{'|'.join(_LONG_OPERATORS)}){_END}"
_JOINER = rf",|(?:and|or|minus){_END}"
_COMPARISON = r"!=|<>|not\s*=|<=|>=|[=<>]"
_CODE = r"\w(?:[\w.-]*\w)?"
_CONCEPT = (
    r'"(?P<scheme>[a-z][\w-]*)#(?P<quoted>[^"\\]+)"'
    rf"|(?P<prefix>[a-z][\w-]*)[#:](?P<local>[0-9]{{6,18}}(?=\.[0-9]{{6}})|{_CODE})"
    rf"|[0-9]{{6,}}|(?!{_JOINER}){_CODE}"
)
_SEARCH = r'(?:(match|wild)\s*:\s*)?"((?:[^"\\]|\\.)*+)"'
_DATE = r'"([1-9][0-9]{3}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01]))?"'
_SHARED_FILTERS = ("moduleId", "effectiveTime", "active")
_FILTERS = {
    "description": ("term", "language", "type", "typeId", "dialect", "dialectId", "id"),
    "concept": ("definitionStatus", "definitionStatusId"),
}


class Parsed(NamedTuple):
    constraint: t.Constraint
    codes: tuple[str, ...]  # of the concepts that it names outside filters


@lru_cache(maxsize=256)
def parse(text: str) -> Parsed:
    parser = _Parser(text)
    constraint = parser.constraint()
    parser.need(r"\Z", "AND, OR, MINUS, ':', '.' or the end")
    return Parsed(constraint, tuple(parser.codes))


class _Parser(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.codes: dict[str, None] = {}
        self.in_filter = 0
        self.parsed: dict[int, tuple[t.Constraint, int] | EclSyntaxError] = {}

    def constraint(self) -> t.Constraint:
        first = self.operand()
        if self.take(":"):
            return t.Refined(first, self.refinement(grouped=False))
        attributes = []
        while self.take(r"\."):
            self.step()
            attributes.append(self.operand())
        if attributes:
            return t.Dotted(first, tuple(attributes))
        operator, operands = self.joined(first, self.operand, _JOINER)
        return t.Compound(operator, operands) if operator else first

    def joined(
        self, first: _Item, item: Callable[[], _Item], joiner: str
    ) -> tuple[str, tuple[_Item, ...]]:
        operator, items = "", [first]
        while found := self.take(joiner):
            word = found[0].upper().replace(",", "AND")
            if operator and (word != operator or word == "MINUS"):
                raise self.error(f"{word} after {operator} needs brackets", found.start())
            operator = word
            items.append(item())
        return operator, tuple(items)

    def operand(self) -> t.Constraint:
        """Remembered by place, since a bracket in a refinement may be read twice."""
        start = self.at
        if start not in self.parsed:
            try:
                self.parsed[start] = self._operand(), self.at
            except EclSyntaxError as error:
                self.parsed[start] = error
        outcome = self.parsed[start]
        if isinstance(outcome, EclSyntaxError):
            raise outcome
        constraint, self.at = outcome
        return constraint

    def _operand(self) -> t.Constraint:
        operator = self.take(_OPERATOR)
        constraint = self.members() if self.take(rf"\^|memberof{_END}") else self.focus()
        if self.sees(r"\{\{\s*m\s"):
            raise self.error("a member filter needs ^ before its reference set")
        if operator:
            constraint = t.Related(
                _LONG_OPERATORS.get(operator[0].lower(), operator[0]), constraint
            )
        blocks = []
        while self.take(r"\{\{(?!\s*\+)"):
            domain: Literal["concept", "description"] = "description"
            if self.take(r"c"):
                domain = "concept"
            else:
                self.take(r"d(?!ialect|efinition)")
            blocks.append((domain, self.enclosed(partial(self.filters, domain), "}}")))
        if blocks:
            constraint = t.Filtered(constraint, tuple(blocks))
        if self.take(r"\{\{\s*\+"):
            constraint = t.History(constraint, self.enclosed(self.history, "}}"))
        return constraint

    def focus(self) -> t.Constraint:
        if self.take(r"\("):
            return self.enclosed(self.constraint, ")")
        if self.take(rf"\*|any{_END}"):
            self.step()
            return t.Wildcard()
        return self.concept()

    def concept(self) -> t.Concept:
        found = self.need(_CONCEPT, "a concept, '*' or '('")
        scheme, code = found["scheme"] or found["prefix"], found["quoted"] or found["local"]
        if self.sees(r"\|") and not self.take(r"\|[^|]*\|"):
            raise self.error("this term has no closing '|'")
        concept = t.Concept(f"{scheme}:{code}" if scheme else found[0])
        if not self.in_filter:
            self.codes[concept.code] = None
        return concept

    def members(self) -> t.Members:
        self.step()
        fields: list[str] = []
        if self.take(r"\["):
            while not fields or self.take(","):
                fields.append(self.need(r"[a-z]+|\*", "a field's name")[0].lower())
            self.need(r"\]", "']'")
        refsets = self.focus()
        filters: tuple[t.Filter, ...] = ()
        while self.take(r"\{\{\s*m(?!oduleid)"):
            filters += self.enclosed(partial(self.filters, "member"), "}}")
        return t.Members(refsets, tuple(fields), filters)

    def history(self) -> t.Constraint | str:
        profile = self.need(r"history(?:[-_](min|mod|max))?", "HISTORY")[1]
        if profile or not self.sees(r"\("):
            return (profile or "max").lower()
        return self.metadata()

    def refinement(self, grouped: bool) -> t.Refinement:
        item = partial(self.refinement_item, grouped)
        operator, operands = self.joined(item(), item, rf",|(?:and|or){_END}")
        return t.Junction(operator, operands) if operator else operands[0]

    def refinement_item(self, grouped: bool) -> t.Refinement:
        start = self.at
        if self.sees(r"\("):  # it opens either an attribute's name or a refinement
            try:
                self.operand()
            except EclSyntaxError as as_name:
                self.move(start + 1)
                try:
                    return self.enclosed(partial(self.refinement, grouped), ")")
                except EclSyntaxError as error:
                    raise max(error, as_name, key=lambda each: each.at) from None
            self.at = start
        self.step()
        cardinality = self.cardinality()
        if not grouped and self.take(r"\{"):
            return t.Group(cardinality, self.enclosed(partial(self.refinement, True), "}"))
        reverse = self.take(rf"(?:reverseof|r)(?:{_END}|(?=[0-9]{{6}}))") is not None
        name = self.operand()
        return t.Attribute(cardinality, reverse, name, *self.comparison())

    def cardinality(self) -> t.Cardinality:
        if not self.take(r"\["):
            return t.Cardinality()
        fewest = self.need(r"[0-9]{1,9}", "a number")
        self.need(r"\.\.|to", "'..'")
        most = self.need(r"([0-9]{1,9})|\*|many", "a number or '*'")[1]
        self.need(r"\]", "']'")
        if most and int(most) < int(fewest[0]):
            raise self.error("the minimum is above the maximum", fewest.start())
        return t.Cardinality(int(fewest[0]), int(most) if most else None)

    def comparator(self, ordered: bool) -> str:
        if not ordered and self.sees(r"<(?!>)|>"):
            raise self.expected("'=' or '!='")
        sign = self.need(_COMPARISON, "a comparison such as '='")[0]
        return "!=" if sign == "<>" or sign[0] in "nN" else sign

    def comparison(self) -> tuple[str, tuple[t.Value, ...]]:
        start = self.at
        operator = self.comparator(ordered=True)
        if self.take("#"):
            return operator, (float(self.need(r"[-+]?[0-9]+(?:\.[0-9]+)?", "a number")[0]),)
        if operator not in ("=", "!="):
            raise self.error("expected '=' or '!=' before concepts, or a number such as #5", start)
        if truth := self.take(rf"(?:true|false){_END}"):
            return operator, (truth[0].lower() == "true",)
        if self.sees(rf'\(?\s*(?!"[a-z][\w-]*#){_SEARCH}'):
            return operator, self.one_or_set(self.search)
        return operator, (self.operand(),)

    def search(self) -> t.Search:
        self.step()
        found = self.need(_SEARCH, "text in double quotes")
        if not found[2].strip():
            raise self.error("there is nothing to search for", found.start())
        return t.Search(found[1] and found[1].lower(), found[2])

    def filters(self, domain: str) -> tuple[t.Filter, ...]:
        filters = [self.filter(domain)]
        while self.take(","):
            filters.append(self.filter(domain))
        return tuple(filters)

    def filter(self, domain: str) -> t.Filter:
        self.step()
        if domain == "member":
            name = self.need("[a-z]+", "a field's name")[0].lower()
            dated = self.sees(rf"[<>]=?\s*\(?\s*{_DATE}")
            if not dated and name not in map(str.lower, _SHARED_FILTERS):
                return t.Filter(name, *self.as_metadata(self.comparison))
        else:
            names = (*_FILTERS[domain], *_SHARED_FILTERS)
            wanted = f"a {domain} filter ({', '.join(names)})"
            name, dated = self.need(rf"(?:{'|'.join(names)})\b", wanted)[0].lower(), None
        if dated or name == "effectivetime":
            operator = self.comparator(ordered=True)
            dates = self.one_or_set(lambda: self.need(_DATE, 'a date such as "20250131"')[1])
            return t.Filter(name, operator, tuple(float(date or 0) for date in dates))
        operator = self.comparator(ordered=False)
        match name:
            case "term":
                return t.Filter(name, operator, self.one_or_set(self.search))
            case "active":
                truth = self.need(r"(?:(1|true)|0|false)\b", "true or false")
                return t.Filter(name, operator, (truth[1] is not None,))
            case "language" | "id":
                token = (r"[0-9]{6,18}", "an id") if name == "id" else (r"[a-z]{2}\b", "a language")
                return t.Filter(
                    name, operator, self.one_or_set(lambda: self.need(*token)[0].lower())
                )
            case "type" | "definitionstatus":
                words = aliases.TYPES if name == "type" else aliases.STATUSES
                ids = self.one_or_set(partial(self.alias, words))
                return t.Filter(f"{name}id", operator, tuple(map(t.Concept, ids)))
            case "dialect" | "dialectid":
                return t.Filter("dialect", operator, self.dialects(by_alias=name == "dialect"))
        if self.sees_concept_set():
            return t.Filter(
                name, operator, self.as_metadata(partial(self.one_or_set, self.concept))
            )
        return t.Filter(name, operator, (self.metadata(),))

    def sees_concept_set(self) -> bool:
        return self.sees(r"\(\s*[0-9]+\b\s*(?:\|[^|]*\|)?\s*[0-9(]") is not None

    def alias(self, words: dict[str, str]) -> str:
        return words[self.need(rf"(?:{'|'.join(words)}){_END}", " or ".join(words))[0].lower()]

    def dialects(self, by_alias: bool) -> tuple[t.Dialect, ...]:
        def acceptability() -> str:
            if self.sees("[0-9]"):
                return self.as_metadata(self.concept).code
            return self.alias(aliases.ACCEPTABILITIES)

        def acceptabilities() -> tuple[str, ...]:
            return self.one_or_set(acceptability) if self.sees(r"\(") else ()

        def dialect() -> t.Dialect:
            self.step()
            refsets = t.Concept(self.alias(aliases.DIALECTS)) if by_alias else self.metadata()
            return t.Dialect(refsets, acceptabilities())

        listed = self.one_or_set(dialect) if by_alias or self.sees_concept_set() else (dialect(),)
        shared = acceptabilities()
        return tuple(t.Dialect(each.refsets, each.acceptabilities or shared) for each in listed)

    def metadata(self) -> t.Constraint:
        return self.as_metadata(self.operand)

    def as_metadata(self, item: Callable[[], _Item]) -> _Item:
        """A module or a dialect need not be loaded to be asked about."""
        self.in_filter += 1
        try:
            return item()
        finally:
            self.in_filter -= 1
