import { fill, h } from "../dom.js";
import { count, moment, NONE, number, percent } from "../format.js";
import { href, link, patientKey } from "../links.js";
import { NUMERIC, table } from "../tables.js";
import {
  badge,
  counted,
  disclosure,
  figures,
  heading,
  meter,
  muted,
  panel,
  region,
} from "../widgets.js";
import { loadReport, outcomes, uploader } from "./upload.js";

export default async function overview(_, api) {
  const [head, holdings, steps] = [h("div"), h("div.stack"), region()];

  async function refresh() {
    const info = await api.get("info");
    const total = (rows, name) => number(rows.reduce((sum, row) => sum + row[name], 0));
    const totals = {
      Concepts: total(info.vocabularies, "concepts"),
      Mappings: number(info.mappings),
      Patients: total(info.cohorts, "patients"),
      Trials: number(info.trials),
    };
    fill(head, heading("Overview", info.path, figures(totals)));
    fill(holdings, vocabularies(info), cohorts(info), sources(info));
    steps.show((later) => firstSteps(info, later));
    return info;
  }

  const upload = uploader(await refresh(), refresh);
  return h("div.stack", head, h("div.columns.wide-first", holdings, h("div.stack", steps, upload)));
}

function vocabularies({ vocabularies: rows }) {
  if (!rows.length)
    return missing("Vocabularies", "Upload an OBO or OWL file, an RF2 release or an ICD list.");
  return panel(
    counted("Vocabularies", rows.length),
    table(rows, [
      [
        "Vocabulary",
        (v) => [
          link(v.name, "concepts", { vocabulary: v.name }),
          " ",
          v.title?.toUpperCase().replaceAll("-", "") !== v.name && muted(v.title),
        ],
      ],
      ["Version", (v) => v.version ?? NONE],
      ["Concepts", (v) => number(v.concepts), NUMERIC],
      ["Retired", (v) => number(v.retired), NUMERIC],
      ["Depth", (v) => v.depth, NUMERIC],
    ]),
  );
}

function cohorts({ cohorts: rows }) {
  if (!rows.length)
    return missing("Cohorts", "Upload patients as tables, FHIR, OMOP, MIMIC or phenopackets.");
  return panel(
    counted("Cohorts", rows.length),
    table(rows, [
      [
        "Cohort",
        (c) => [
          link(c.name, "patients", { cohort: c.name }),
          " ",
          c.synthetic && badge("synthetic"),
        ],
      ],
      ["Patients", (c) => number(c.patients), NUMERIC],
      ["Facts", (c) => number(c.facts), NUMERIC],
      ["Codes that reach a concept", coverage],
    ]),
  );
}

function coverage(cohort) {
  const shares = [["all facts", cohort.coverage], ...Object.entries(cohort.coverage_by_kind)];
  const lines = shares.map(([kind, share]) => [
    h("dt", kind),
    h("dd", meter(share, percent(share))),
  ]);
  return [h("dl.pairs.coverage", lines), h("small", outcomes(cohort.codes))];
}

function sources({ sources: rows }) {
  const summary = (source) => [
    h("span.grow", h("strong", source.name), " ", muted(source.kinds.join(", "))),
    source.remarks.length > 0 && badge(count(source.remarks.length, "remark"), "warn"),
    muted(moment(source.loaded)),
  ];
  const reports = rows.map((source) => disclosure(summary(source), () => loadReport(source)));
  return rows.length > 0 && panel(counted("Sources", rows.length), reports);
}

const missing = (title, advice) => panel(title, h("p.padded.muted", `None yet. ${advice}`));

async function firstSteps(info, api) {
  const [someone] = info.cohorts.length ? (await api.get("patients", { k: 1 })).rows : [];
  const facts = someone ? (await api.get("record", { patient: patientKey(someone) })).facts : [];
  const found = facts.filter(
    (fact) => fact.loaded && fact.kind === "condition" && fact.assertion === "present",
  );
  const ids = [...new Set(found.map((fact) => fact.concept))];
  const [a, b] = ids.filter((id) => id.split(":")[0] === ids[0].split(":")[0]);
  const concepts = info.vocabularies.length > 0;
  const steps = [
    concepts && [
      "Look up a concept",
      "Search by name or code, and walk the hierarchy.",
      "concepts",
      { id: a },
    ],
    concepts && [
      "Compare two concepts",
      "See where they meet, by every measure.",
      "compare",
      b && { a, b },
    ],
    someone && [
      "Find similar patients",
      "Their findings, side by side.",
      "patient",
      { id: patientKey(someone), tab: "similar" },
    ],
    info.trials > 0 && ["Match a note to trials", "With a verdict for each criterion.", "note"],
    info.sources.length > 0 && ["Ask in SPARQL", "Start from the query library.", "sparql"],
  ].filter(Boolean);
  const items = steps.map(([title, about, view, values]) =>
    h("li", h("a", { href: href(view, values) }, h("strong", title), muted(about))),
  );
  return steps.length > 0 && panel("Try first", h("ul.menu", items));
}
