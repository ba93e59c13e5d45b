// What a dry run found: the checks, and the impact.

import { h } from "../dom.js";
import { capital, decimal, NONE, number } from "../format.js";
import { concept, link, trial } from "../links.js";
import { NUMERIC, table } from "../tables.js";
import { badge, cautions, figures, muted, notice, padded, panel } from "../widgets.js";
import { findingTable } from "./checks.js";

const NAMED = 8;

export function checksAdded({ accepted, findings, statements }, signature) {
  let verdict = notice(
    "good",
    findings.length ? "It adds findings, but may be recorded." : "The checks find nothing new.",
  );
  if (!accepted) verdict = notice("bad", "It would add an error, so it cannot be committed.");
  else if (!statements.length) verdict = notice("warn", "The statements change nothing.");
  return panel("Checks", [
    padded(verdict, statements.length > 0 && h("pre", statements.join("\n")), signature),
    findings.length > 0 && findingTable(findings),
  ]);
}

export function impactOf({ totals, edges, scores, neighbours, cohorts, verdicts, notes }) {
  const section = (title, rows, columns) => rows.length > 0 && panel(title, table(rows, columns));
  const counts = Object.entries(totals)
    .filter(([, n]) => n > 0)
    .map(([name, n]) => [capital(name), number(n)]);
  const summary = counts.length
    ? figures(Object.fromEntries(counts))
    : muted("No edge, cohort, neighbour or verdict changes.");
  return [
    panel(
      "Impact",
      padded(summary, cautions(notes)),
      counts.length > 0 && muted("The tables list the first of each kind"),
    ),
    section("Edges", edges, [
      [
        "Change",
        (row) => [
          badge(`${row.change === "gained" ? "+" : "−"} ${row.change}`),
          " ",
          muted(row.how),
        ],
        { class: "tight" },
      ],
      ["Concept", (row) => concept(row.child)],
      ["Is a", (row) => concept(row.parent)],
    ]),
    section("Scores that move most (Lin)", scores, [
      ["Concept", (row) => concept(row.a)],
      ["With", (row) => concept(row.b)],
      ["Before", (row) => decimal(row.before), NUMERIC],
      ["After", (row) => decimal(row.after), NUMERIC],
    ]),
    section("Cohorts", cohorts, [
      ["Patients with", (row) => concept(row.concept)],
      ["Joining", (row) => people(row.joined, row.joining)],
      ["Leaving", (row) => people(row.left, row.leaving)],
    ]),
    section("Nearest neighbours", neighbours, [
      ["Patient", (row) => people([row.patient])],
      ["Gained", (row) => people(row.gained)],
      ["Lost", (row) => people(row.lost)],
    ]),
    section("Trial verdicts", verdicts, [
      ["Patient", (row) => people([row.patient])],
      ["Trial", (row) => trial(row.trial)],
      [
        "Status",
        (row) => [`${row.before} → ${row.after}`, row.criteria.map((each) => h("small", each))],
      ],
    ]),
  ];
}

function people(keys, total = keys.length) {
  const links = keys.slice(0, NAMED).map((id, at) => [at > 0 && ", ", link(id, "patient", { id })]);
  return total
    ? [links, total > links.length && muted(` and ${number(total - links.length)} more`)]
    : NONE;
}
