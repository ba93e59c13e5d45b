import { h } from "../dom.js";
import { joined, namesOf, number, words } from "../format.js";
import { conceptPicker, field, filters, select } from "../forms.js";
import { csvButton, NUMERIC, table } from "../tables.js";
import {
  badge,
  figures,
  heading,
  muted,
  nothingLoaded,
  padded,
  panel,
  region,
  tabs,
} from "../widgets.js";
import { criteria } from "./criteria.js";
import { matchFields, showMatches } from "./matches.js";
import { phase } from "./trials.js";

export default async function trial(values, api) {
  const path = `trials/${encodeURIComponent(values.id)}`;
  const found = await api.get(path);
  const [tab, navigation] = tabs("trial", values, {
    criteria: "Criteria",
    patients: "Patients",
    funnel: "Feasibility",
  });

  async function onPatients(later) {
    const names = namesOf((await later.get("info")).cohorts);
    if (!names.length) return nothingLoaded("patients");
    const results = region();
    function apply({ cohort: name, concept, ...how }) {
      const cohort = [name, concept].filter(Boolean);
      if (tab === "patients") showMatches(results, { trial: found.id, cohort, ...how }, values.hit);
      else
        results.show(async (latest) => feasibility(await latest.get(`${path}/funnel`, { cohort })));
    }
    const limits = [
      field("Cohort", select("cohort", [["", "All"], ...names], values.cohort)),
      field("Only patients with", conceptPicker("concept", values.concept), "grow"),
    ];
    return [filters(apply, limits, tab === "patients" && matchFields(values)), results];
  }

  const about = joined(found.id, phase(found.phase), found.status && words(found.status));
  const content = tab === "criteria" ? criteria(found, path) : region(onPatients);
  return h(
    "div.stack",
    heading([found.title ?? found.id, " ", found.synthetic && badge("synthetic")], about),
    navigation,
    content,
  );
}

function feasibility({
  patients,
  eligible,
  possibly_eligible,
  ineligible,
  stages,
  next_fact,
  questions,
}) {
  const part = (kind, n) =>
    h("span", { class: kind, style: { width: `${(100 * n) / (patients || 1)}%` } });
  const bar = ({ remaining, certain }) =>
    h(
      "span.funnel",
      { "aria-hidden": true },
      part("certain", certain),
      part("possible", remaining - certain),
    );
  const tally = (title, name) => [title, (row) => number(row[name]), NUMERIC];
  const funnel = table(
    stages,
    [
      [
        "Criterion",
        (row) => [
          h("span.clamped", { title: row.text }, row.text),
          h("small", joined(words(row.kind), row.number > 0 && `no. ${row.number}`)),
        ],
      ],
      ["Patients left", bar],
      tally("Left", "remaining"),
      tally("Certain", "certain"),
      tally("Pass", "passed"),
      tally("Fail", "failed"),
      tally("Unknown", "unknown"),
    ],
    Infinity,
  );
  const legend = [
    ["certain", "Passed all so far"],
    ["possible", "Failed none"],
  ].map(([kind, text]) => muted(h("span.swatch", { class: kind }), text));
  const download = csvButton("funnel", () => [
    Object.keys(stages[0] ?? {}),
    ...stages.map(Object.values),
  ]);
  const unknowns = table(
    questions,
    [
      [
        "Unknown",
        (row) => [row.about, " ", row.kind === "wording" && badge("to be read by a person")],
      ],
      ["Criteria", (row) => row.criteria.join(", ")],
      tally("Settles", "settles"),
      tally("Could confirm", "could_confirm"),
      tally("Could rule out", "could_rule_out"),
    ],
    10,
  );
  const totals = {
    Patients: number(patients),
    Eligible: number(eligible),
    "Possibly eligible": number(possibly_eligible),
    Ineligible: number(ineligible),
  };
  const advice =
    next_fact &&
    h(
      "p",
      "Find out next: ",
      h("strong", next_fact.about),
      muted(
        `. Of the candidates, it could confirm ${number(next_fact.could_confirm)} and rule out ${number(next_fact.could_rule_out)}.`,
      ),
    );
  return [
    h("section.panel", padded(figures(totals), advice)),
    panel(
      "Funnel",
      [
        funnel,
        h("p.pager.muted", "Pass, fail and unknown count every patient, for that criterion alone."),
      ],
      legend,
      download,
    ),
    questions.length > 0 && panel("What would settle the candidates", unknowns),
  ];
}
