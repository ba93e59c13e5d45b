"""Random EL ontologies, and the obvious way to classify them. Expressions are tuples."""

import random

TOP, BOTTOM = "owl:Thing", "owl:Nothing"
AND, SOME, CHAIN = "ObjectIntersectionOf", "ObjectSomeValuesFrom", "ObjectPropertyChain"


def random_ontology(seed):
    rng = random.Random(seed)
    classes = [f":C{n}" for n in range(rng.randint(4, 14))]
    roles = [f":r{n}" for n in range(rng.randint(1, 4))]

    def name():
        return rng.choices([rng.choice(classes), TOP, BOTTOM], [60, 2, 0.3])[0]

    def role():
        return rng.choice(roles)

    def expression(depth=2):
        roll = rng.random() if depth else 0
        if roll < 0.35:
            return name()
        if roll < 0.8:
            return SOME, role(), expression(depth - 1)
        return AND, *(expression(depth - 1) for _ in range(rng.randint(2, 3)))

    makers = [
        (30, lambda: ("SubClassOf", name(), expression())),
        (8, lambda: ("SubClassOf", expression(), expression(1))),
        (14, lambda: ("EquivalentClasses", name(), expression())),
        (1, lambda: ("DisjointClasses", *(expression(1) for _ in range(rng.randint(2, 3))))),
        (4, lambda: ("SubObjectPropertyOf", role(), role())),
        (
            4,
            lambda: (
                "SubObjectPropertyOf",
                (CHAIN, *rng.choices(roles, k=rng.randint(2, 3))),
                role(),
            ),
        ),
        (3, lambda: ("TransitiveObjectProperty", role())),
        (1, lambda: ("ReflexiveObjectProperty", role())),
        (1, lambda: ("ObjectPropertyDomain", role(), expression(1))),
        (2, lambda: ("ObjectPropertyRange", role(), expression(1))),
    ]
    weights, makes = zip(*makers, strict=True)
    return classes, [make() for make in rng.choices(makes, weights, k=rng.randint(3, 22))]


def written(term):
    return term if isinstance(term, str) else f"{term[0]}({' '.join(map(written, term[1:]))})"


def document(classes, axioms):
    lines = [f"Declaration(Class({name}))" for name in classes] + list(map(written, axioms))
    return "Prefix(:=<urn:x:>)\nOntology(\n" + "\n".join(lines) + "\n)\n"


def subsumers(classes, axioms):
    """Each class's named superclasses, by building the canonical model until nothing changes."""
    inclusions, chains, reflexive, ranges = [], [], [], []
    for keyword, first, *rest in axioms:
        if keyword in ("SubClassOf", "EquivalentClasses"):
            inclusions += [(first, rest[0]), (rest[0], first)][: 1 + (keyword != "SubClassOf")]
        elif keyword == "DisjointClasses":
            every = [first, *rest]
            inclusions += [((AND, a, b), BOTTOM) for i, a in enumerate(every) for b in every[:i]]
        elif keyword == "SubObjectPropertyOf":
            chains.append(([first] if isinstance(first, str) else first[1:], rest[0]))
        elif keyword == "TransitiveObjectProperty":
            chains.append(([first, first], first))
        elif keyword == "ReflexiveObjectProperty":
            reflexive.append(first)
        elif keyword == "ObjectPropertyDomain":
            inclusions.append(((SOME, first, TOP), rest[0]))
        else:
            ranges.append((first, rest[0]))
    # An element is a class, or the role and filler that it was made for.
    labels = {name: {name, TOP} for name in [*classes, TOP]}
    edges = {}

    def after(x, role):
        return edges.setdefault((x, role), set())

    def holds(x, e):
        if isinstance(e, str):
            return e in labels[x]
        if e[0] == AND:
            return all(holds(x, part) for part in e[1:])
        return any(holds(y, e[2]) for y in after(x, e[1]))

    def make(x, e):
        if isinstance(e, str):
            labels[x].add(e)
        elif e[0] == AND:
            for part in e[1:]:
                make(x, part)
        else:
            after(x, e[1]).add(e)
            if e not in labels:
                labels[e] = {TOP}
                make(e, e[2])

    before = None
    while before != (before := sum(map(len, [*labels.values(), *edges.values()]))):
        for x in list(labels):
            for sub, sup in inclusions:
                if holds(x, sub):
                    make(x, sup)
            for role in reflexive:
                after(x, role).add(x)
            for steps, result in chains:
                reached = {x}
                for step in steps:
                    reached = {z for y in reached for z in after(y, step)}
                after(x, result).update(reached)
            for role, range_ in ranges:
                for y in list(after(x, role)):
                    make(y, range_)
        for (x, _), targets in edges.items():
            if any(BOTTOM in labels[y] for y in targets):
                labels[x].add(BOTTOM)
    everything = {*classes, TOP, BOTTOM}
    return {c: everything if BOTTOM in labels[c] else labels[c] for c in [*classes, TOP]}
