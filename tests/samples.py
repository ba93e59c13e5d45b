"""Small input files, written where a test wants them."""


def obo(path, prefix, parents, extra=None):
    """An ontology from {code: [parent codes]}. `extra` gives further lines for some codes."""
    lines = ["format-version: 1.2", f"ontology: {prefix.lower()}"]
    for code, above in parents.items():
        lines += ["", "[Term]", f"id: {prefix}:{code}", f"name: {prefix.lower()} {code}"]
        lines += [f"is_a: {prefix}:{parent}" for parent in above]
        lines += (extra or {}).get(code, [])
    return write(path, *lines)


def sssom(path, *rows):
    """A mapping set from 'subject predicate object' lines, where predicate is as in SKOS."""
    cells = [row.split() for row in rows]
    lines = [f"{s}\tskos:{p}Match\t{o}\tsemapv:ManualMappingCuration" for s, p, o in cells]
    return write(path, "subject_id\tpredicate_id\tobject_id\tmapping_justification", *lines)


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def triples(ws):
    """Everything in the store's default graph."""
    return {tuple(row.values()) for row in ws.sparql("SELECT ?s ?p ?o { ?s ?p ?o }")}


# 1 is the root; 4 has two parents.
TREE = {1: [], 2: [1], 3: [1], 4: [2, 3], 5: [2], 6: [4], 7: [3]}
