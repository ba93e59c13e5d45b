// Ranked matches in either direction, with each criterion's verdict and its evidence.

import { fill, h } from "../dom.js";
import { capital, decimal, joined, words } from "../format.js";
import { field, filters, input, select } from "../forms.js";
import { code, concept, href, link, patientKey, remember } from "../links.js";
import { csvButton, table } from "../tables.js";
import { badge, chooser, empty, muted, nothingLoaded, panel, region, SIGNS } from "../widgets.js";

const TONES = {
  pass: "good",
  fail: "bad",
  unknown: "unsure",
  eligible: "good",
  ineligible: "bad",
  "possibly eligible": "unsure",
};
const STATUSES = [
  "RECRUITING",
  "NOT_YET_RECRUITING",
  "ENROLLING_BY_INVITATION",
  "ACTIVE_NOT_RECRUITING",
  "COMPLETED",
  "SUSPENDED",
  "TERMINATED",
  "WITHDRAWN",
];
const STRIP = 40;

export const statusField = (values) =>
  field(
    "Recruitment",
    select("status", [["", "Any"], ...STATUSES.map((each) => [each, words(each)])], values.status),
  );

export const matchFields = (values) => [
  field("Method", select("method", ["hybrid", "projection", "autoencoder"], values.method)),
  field("As of", input("as_of", values.as_of, { type: "date" })),
  field("Show", select("k", ["10", "25", "100", "1000"], values.k)),
];

/** Draw the matches for `asked` in a region. They are patients if only a trial is given. */
export function showMatches(results, asked, opened) {
  const given = Object.fromEntries(Object.entries(asked).filter(([, value]) => value));
  const waiting =
    given.method === "hybrid"
      ? "Matching. On its first use, the hybrid method downloads its model and encodes the trials."
      : "Matching";
  return results.show(
    async (api) => ranking(await api.post("match", given), Boolean(given.trial), opened),
    waiting,
  );
}

export async function trialsFor(record, values, api) {
  if (!(await api.get("info")).trials) return nothingLoaded("trials");
  const results = region();
  const apply = (chosen) =>
    showMatches(results, { patient: patientKey(record), ...chosen }, values.hit);
  return [filters(apply, statusField(values), matchFields(values)), results];
}

const mark = (state) => badge(state, TONES[state]);

const who = (hit) => hit.patient && patientKey({ cohort: hit.cohort, id: hit.patient });

function ranking(hits, ofPatients, opened) {
  if (!hits.length) return h("div.panel", empty("No matches", "Loosen the filters."));
  const detail = h("div.stack");
  const key = (hit) => (ofPatients ? who(hit) : hit.trial);
  const describe = (hit) =>
    h(
      "span.grow.hit",
      h(
        "span.row",
        h("strong", hit.id),
        h(
          "span.row",
          mark(hit.status),
          h("span.figure.muted", { title: "Score" }, decimal(hit.score, 2)),
        ),
      ),
      !ofPatients && h("small.clamped", hit.title),
      strip(hit.criteria),
    );
  const list = chooser(hits, describe, (hit) => fill(detail, verdicts(hit, ofPatients)), {
    start: hits.find((hit) => key(hit) === opened),
    onPick: (hit) => hit.patient && remember({ hit: key(hit) }),
  });
  return h(
    "div.split",
    panel(
      ofPatients ? "Patients" : "Trials",
      list,
      csvButton("matches", () => lines(hits)),
    ),
    detail,
  );
}

function tally(criteria) {
  return joined(
    ["pass", "fail", "unknown"].map(
      (verdict) => `${criteria.filter((each) => each.verdict === verdict).length} ${verdict}`,
    ),
  );
}

/** A sign for each criterion, or their counts where there are too many to take in. */
function strip(criteria) {
  if (criteria.length > STRIP) return h("small", tally(criteria));
  const signs = criteria.map(({ verdict, text }) =>
    h("b", { class: TONES[verdict], title: text }, SIGNS[TONES[verdict]]),
  );
  return h("span.strip", { role: "img", "aria-label": tally(criteria) }, signs);
}

function verdicts(hit, ofPatients) {
  const rows = table(
    hit.criteria,
    [
      [
        "Verdict",
        (row) => mark(row.verdict),
        { class: "verdict", by: (row) => ["fail", "unknown", "pass"].indexOf(row.verdict) },
      ],
      [
        "Criterion",
        (row) => [
          row.text,
          h("small", joined(capital(row.kind), row.number > 0 && `no. ${row.number}`)),
        ],
        { by: (row) => row.number },
      ],
      ["Evidence", evidence],
    ],
    Infinity,
  );
  const title = ofPatients
    ? link(`Patient ${hit.id}`, "patient", { id: who(hit) })
    : [link(hit.trial, "trial", { id: hit.trial }), " ", hit.title];
  return panel(title, [
    h("div.padded.row", mark(hit.status), muted(tally(hit.criteria))),
    h("div.verdicts", rows),
  ]);
}

function evidence({ reason, evidence: facts }) {
  // The reason names the path's start, so only its end needs a label.
  const brief = ({ id, label }) =>
    label == null ? code(id) : h("a", { href: href("concepts", { id }), title: label }, code(id));
  const step = (each, at, path) => [
    at > 0 && ` → ${each.relation} `,
    at > 0 && at === path.length - 1 ? concept(each) : brief(each),
  ];
  const distinct = new Map(
    facts.map((each) => [JSON.stringify([each.date, each.quote, each.path]), each]),
  );
  const support = [...distinct.values()].map(({ date, quote, path }) => [
    h("small", date && `Recorded ${date} `, path.map(step)),
    quote && h("small", h("q", quote)),
  ]);
  return [reason, support];
}

function lines(hits) {
  const header = [
    "rank",
    "patient",
    "trial",
    "title",
    "status",
    "score",
    "number",
    "kind",
    "criterion",
    "verdict",
    "evidence",
  ];
  const rows = hits.flatMap((hit, at) =>
    (hit.criteria.length ? hit.criteria : [{}]).map((c) => [
      at + 1,
      who(hit),
      hit.trial,
      hit.title,
      hit.status,
      hit.score,
      c.number,
      c.kind,
      c.text,
      c.verdict,
      c.reason,
    ]),
  );
  return [header, ...rows];
}
