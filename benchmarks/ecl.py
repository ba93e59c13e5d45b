"""ECL and FHIR on a synthetic release of the International Edition's size.

Name a workspace that already holds such a release to save loading one.
"""

import sys
import tempfile
from pathlib import Path

from harness import MEDKIN, measured, seconds, table, workspace

import medkin
from medkin.code_systems import SNOMED, CodeSystems
from medkin.ontology import synthetic
from medkin.services.fhir.parameters import Parameters
from medkin.services.fhir.routes import OPERATIONS


def milliseconds(work, repeats):
    return f"{1000 * seconds(work, repeats):.1f}"


def report(ws):
    root, finding, site, body = synthetic.ROOT, synthetic.FINDING, synthetic.SITE, synthetic.BODY
    organ, disease = (ws.ecl(f"<! {top}")[0].id.partition(":")[2] for top in (body, finding))
    word = ws.show(disease).label.split()[0]
    expressions = {
        "`<<` the root": f"<< {root}",
        "`<<` all findings": f"<< {finding}",
        "`<<` one kind of body structure": f"<< {organ}",
        "`>>` a finding": f">> {disease}",
        "An attribute": f"<< {finding} : {site} = << {organ}",
        "A group with `[0..0]`": f"< {root} : {{ {site} = *, [0..0] {site} = << {organ} }}",
        "Any attribute, counted": f"* : [2..*] * = << {body}",
        "A reverse attribute": f"< {body} : R {site} = << {disease}",
        "A dotted attribute": f"<< {finding} . {site}",
        "A term filter": f'<< {finding} {{{{ term = "{word}" }}}}',
        "A history supplement": f"<< {finding} {{{{ + HISTORY }}}}",
    }
    rows = []
    for name, text in expressions.items():
        first, warm = (milliseconds(lambda text=text: ws.ecl(text), n) for n in (1, 9))
        rows.append((name, f"{len(ws.ecl(text)):,}", warm, first))
    table(("ECL, through `ws.ecl`", "Concepts", "ms", "ms, first time"), *rows)

    findings = {"url": f"{SNOMED}?fhir_vs=isa/{finding}"}
    requests = [
        ("CodeSystem", "lookup", {"system": SNOMED, "code": disease}),
        ("CodeSystem", "subsumes", {"system": SNOMED, "codeA": finding, "codeB": disease}),
        ("ValueSet", "validate-code", findings | {"system": SNOMED, "code": disease}),
        ("ValueSet", "expand", findings | {"count": 100}),
        ("ValueSet", "expand", findings | {"count": 100, "filter": word}),
    ]
    rows = []
    for type, name, query in requests:

        def ask(operation=OPERATIONS[type][name], query=query):
            operation(CodeSystems(ws.current()), Parameters(query.items()))

        rows.append((f"{type}/${name}" + ", filtered" * ("filter" in query), milliseconds(ask, 9)))
    table(("FHIR, less HTTP", "ms"), *rows)

    command = (MEDKIN, "--workspace", ws.path, "ecl")
    runs = {
        name: measured(*command, expressions[name]) for name in ("`>>` a finding", "An attribute")
    }
    table(("`medkin ecl`, whole process", "s"), *((n, f"{run[0]:.2f}") for n, run in runs.items()))


def main():
    if len(sys.argv) > 1:
        report(medkin.open(sys.argv[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        synthetic.write_release(Path(folder), synthetic.INTERNATIONAL_SIZE)
        with workspace(folder) as ws:
            report(ws)


if __name__ == "__main__":
    main()
