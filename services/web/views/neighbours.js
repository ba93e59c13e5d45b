// A patient's nearest neighbours, and their findings side by side.

import { fill, h } from "../dom.js";
import { decimal, namesOf } from "../format.js";
import { conceptPicker, field, filters, select } from "../forms.js";
import { code, concept, link, patientKey, remember } from "../links.js";
import { csvButton, NUMERIC, table } from "../tables.js";
import { badge, chooser, empty, meter, muted, panel, region } from "../widgets.js";

export const methodFields = async (api, info, values) => [
  field(
    "Measure",
    select("measure", namesOf(await api.get("measures")), values.measure ?? "bma-lin"),
  ),
  field(
    "Scored in",
    select("vocabulary", [["", "Best fit"], ...namesOf(info.vocabularies)], values.vocabulary),
  ),
];

export async function neighbours(record, values, api) {
  const info = await api.get("info");
  const results = region();
  function apply({ cohort, concept: within, ...how }) {
    results.show(async (later) =>
      ranking(
        record,
        await later.get("similar", {
          patient: patientKey(record),
          cohort: [cohort, within],
          ...how,
        }),
        values.hit,
      ),
    );
  }
  const controls = filters(
    apply,
    await methodFields(api, info, values),
    field("Cohort", select("cohort", [["", "All"], ...namesOf(info.cohorts)], values.cohort)),
    field("Only patients with", conceptPicker("concept", values.concept), "grow"),
    field("Show", select("k", ["10", "25", "100"], values.k)),
  );
  return [controls, results];
}

function ranking(record, hits, opened) {
  if (!hits.length)
    return h(
      "div.panel",
      empty("No similar patients", "Nobody else in this selection has usable findings."),
    );
  const detail = h("div.stack");
  const list = chooser(
    hits,
    (hit) => [h("span.grow", h("strong", hit.id), " ", muted(hit.cohort)), meter(hit.score)],
    (hit) => fill(detail, explanation(record, hit)),
    {
      start: hits.find((hit) => patientKey(hit) === opened),
      onPick: (hit) => remember({ hit: patientKey(hit) }),
    },
  );
  const download = csvButton("similar-patients", () => [
    ["patient", "score", "measure"],
    ...hits.map((hit) => [patientKey(hit), hit.score, hit.measure]),
  ]);
  return h("div.split", panel("Nearest", list, download), detail);
}

function explanation(record, hit) {
  const finding = (each) => (each ? concept(each) : muted("Nothing alike"));
  const rows = aligned(hit.matches);
  const alignment = table(rows, [
    [record.id, (row) => finding(row.ours)],
    ["Match", likeness, { class: "between" }],
    [hit.id, (row) => finding(row.theirs)],
    rows.some((row) => row.share != null) && ["Adds", (row) => decimal(row.share), NUMERIC],
  ]);
  const features = table(hit.features, [
    ["Feature", (row) => row.feature],
    [
      "Similarity",
      (row) => (row.similarity == null ? badge("unknown", "unsure") : meter(row.similarity)),
    ],
    ["Adds", (row) => decimal(row.contribution), NUMERIC],
  ]);
  const mappings = table(
    hit.mappings,
    [
      ["Patient", (row) => (row.side === "query" ? record.id : hit.id)],
      ["Recorded as", (row) => code(row.code)],
      ["Relation", (row) => badge(row.relation)],
      ["Compared as", (row) => code(row.findings.join(", "))],
    ],
    10,
  );
  const open = link(`Open ${hit.id}`, "patient", { id: patientKey(hit) });
  return [
    hit.features.length > 0 && panel("Features", features, !rows.length && open),
    rows.length > 0 &&
      panel(
        ["Findings side by side ", muted(hit.vocabulary && `in ${hit.vocabulary}`)],
        h("div.aligned", alignment),
        open,
      ),
    hit.mappings.length > 0 && panel("Mappings used", mappings),
  ];
}

/** One row for each pair of findings. A pair that is each other's best match counts once. */
function aligned(matches) {
  const rows = new Map();
  for (const { side, finding, match, lcs, score, contribution } of matches) {
    const [ours, theirs] = side === "query" ? [finding, match] : [match, finding];
    const key = JSON.stringify([ours?.id, theirs?.id]);
    const share = contribution == null ? null : contribution + (rows.get(key)?.share ?? 0);
    rows.set(key, { ours, theirs, lcs, score, share });
  }
  return [...rows.values()].sort((a, b) => b.score - a.score);
}

function likeness({ ours, theirs, lcs, score }) {
  if (!ours || !theirs) return null;
  if (ours.id === theirs.id) return badge("same", "good");
  const both = lcs && ours.label && theirs.label;
  return [
    meter(score, decimal(score, 2)),
    both && h("small", "both ", link(lcs.label ?? lcs.id, "compare", { a: ours.id, b: theirs.id })),
  ];
}
