"""The keywords of OWL 2 functional syntax, and what each takes as arguments."""

import re

BLANK = rb"(?:\s|#[^\r\n]*+)*+"
START = re.compile(rb"(?:\xef\xbb\xbf)?%b(?=(?:Prefix|Ontology)\s*\()" % BLANK)

# A sort is one letter: C class expression, P object property expression, H property chain or P,
# D data property, I individual, R data range, L literal, N number, E entity, A axiom,
# T annotation, U other. A signature lists its arguments' sorts; in lower case, only a name will
# do, and * is anything. After the last, + lets it repeat and ? makes it optional.
_SIGNATURES = {
    "C": """ObjectIntersectionOf:C+ ObjectUnionOf:C+ ObjectComplementOf:C ObjectOneOf:I+
        ObjectSomeValuesFrom:PC ObjectAllValuesFrom:PC ObjectHasValue:PI ObjectHasSelf:P
        ObjectMinCardinality:NPC? ObjectMaxCardinality:NPC? ObjectExactCardinality:NPC?
        DataSomeValuesFrom:DR+ DataAllValuesFrom:DR+ DataHasValue:DL
        DataMinCardinality:NDR? DataMaxCardinality:NDR? DataExactCardinality:NDR?""",
    "P": "ObjectInverseOf:p",
    "H": "ObjectPropertyChain:PP+",
    "R": """DataIntersectionOf:R+ DataUnionOf:R+ DataComplementOf:R DataOneOf:L+
        DatatypeRestriction:r*+""",
    "E": """Class:c ObjectProperty:p DataProperty:D NamedIndividual:I Datatype:r
        AnnotationProperty:u""",
    "A": """Import:u Declaration:E SubClassOf:CC EquivalentClasses:CC+ DisjointClasses:CC+
        DisjointUnion:cC+ SubObjectPropertyOf:HP EquivalentObjectProperties:PP+
        DisjointObjectProperties:PP+ InverseObjectProperties:PP ObjectPropertyDomain:PC
        ObjectPropertyRange:PC FunctionalObjectProperty:P InverseFunctionalObjectProperty:P
        ReflexiveObjectProperty:P IrreflexiveObjectProperty:P SymmetricObjectProperty:P
        AsymmetricObjectProperty:P TransitiveObjectProperty:P SubDataPropertyOf:DD
        EquivalentDataProperties:DD+ DisjointDataProperties:DD+ DataPropertyDomain:DC
        DataPropertyRange:DR FunctionalDataProperty:D DatatypeDefinition:rR HasKey:C**
        SameIndividual:II+ DifferentIndividuals:II+ ClassAssertion:CI
        ObjectPropertyAssertion:PII NegativeObjectPropertyAssertion:PII
        DataPropertyAssertion:DIL NegativeDataPropertyAssertion:DIL AnnotationAssertion:uu*
        SubAnnotationPropertyOf:uu AnnotationPropertyDomain:uu AnnotationPropertyRange:uu
        DLSafeRule:**""",
    "T": "Annotation:u*",
    # The first is the bare bracket of HasKey, and the rest are the parts of SWRL rules.
    "U": """:*+? Body:*+? Head:*+? Variable:u ClassAtom:C* DataRangeAtom:R* ObjectPropertyAtom:P**
        DataPropertyAtom:D** BuiltInAtom:u*+ SameIndividualAtom:** DifferentIndividualsAtom:**""",
}

# A name's kind comes from its place, so one IRI as a class and as an individual is two nodes.
CLASS, OBJECT_PROPERTY, DATA_PROPERTY, INDIVIDUAL, DATATYPE, IRI, LITERAL, NUMBER = range(8)
LEAF_SORTS = "CPDIRULN"

KEYWORDS = [
    (word.partition(":")[0], sort, word.partition(":")[2])
    for sort, words in _SIGNATURES.items()
    for word in words.split()
]
KIND = {keyword: kind for kind, (keyword, _, _) in enumerate(KEYWORDS, len(LEAF_SORTS))}
KEYWORD = {kind: keyword for keyword, kind in KIND.items()}

SORT_NAMES = {
    "C": "a class expression",
    "P": "an object property",
    "H": "an object property or a chain",
    "D": "a data property",
    "I": "an individual",
    "R": "a data range",
    "L": "a literal",
    "N": "a number",
    "E": "an entity such as Class(...)",
    "U": "an IRI",
}


def is_functional(suffix: str, head: bytes) -> bool:
    return suffix == ".ofn" or START.match(head) is not None


def kinds(keywords: str) -> list[int]:
    return [KIND[keyword] for keyword in keywords.split()]


def allows(sort: str, kind: int) -> bool:
    """Whether a node of this kind may stand where a signature has `sort`."""
    is_leaf = kind < len(LEAF_SORTS)
    own = LEAF_SORTS[kind] if is_leaf else KEYWORDS[kind - len(LEAF_SORTS)][1]
    if sort == "*":
        return own != "A"
    return own == sort or (sort, own) == ("H", "P") or (is_leaf and own == sort.upper())
