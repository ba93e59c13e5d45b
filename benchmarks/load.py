"""Loading a synthetic release of International Edition size, beside a bare bulk load of its RDF."""

import sys

from harness import MEDKIN, measured, seconds, table, workspace

from medkin.kg.store import quads_of, write_quads
from medkin.ontology.synthetic import INTERNATIONAL_SIZE, ROOT, write_release

BARE = """
import sys, pyoxigraph
store = pyoxigraph.Store(sys.argv[1])
store.bulk_load(path=sys.argv[2])
store.flush()
"""

with workspace() as ws:
    scratch = ws.path.parent
    write_release(scratch / "release", INTERNATIONAL_SIZE)
    ours = measured(MEDKIN, "--workspace", ws.path, "load", scratch / "release")
    first = seconds(lambda: ws.show(ROOT), 1)
    generation = ws.current()
    quads = (
        quads_of(generation, generation.manifest.parts.values())
        .unique(maintain_order=True)
        .collect()
    )
    write_quads(quads.lazy(), scratch / "release.nt")
    bare = measured(sys.executable, "-c", BARE, scratch / "bare", scratch / "release.nt")
    print(f"{ws.info().vocabularies[0].concepts:,} active concepts, {len(quads):,} triples")
    table(
        ["Process", "Seconds", "Peak GB", "Times the bare load"],
        *(
            [name, f"{took:.1f}", f"{memory:.1f}", f"{took / bare[0]:.2f}"]
            for name, (took, memory) in {
                "`medkin load`": ours,
                "pyoxigraph `bulk_load`": bare,
            }.items()
        ),
    )
    print(f"The first `show` afterwards: {first:.2f} s")
