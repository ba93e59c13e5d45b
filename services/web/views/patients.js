import { h } from "../dom.js";
import { age, namesOf, NONE, number } from "../format.js";
import { conceptPicker, field, filters, input, select } from "../forms.js";
import { patient } from "../links.js";
import { NUMERIC, paged, table } from "../tables.js";
import { empty, heading, muted, nothingLoaded } from "../widgets.js";

const SHOWN_ATTRIBUTES = 3;

export default async function patients(values, api) {
  const names = namesOf((await api.get("info")).cohorts);
  if (!names.length) return nothingLoaded("patients");
  const list = h("section.panel");
  let { offset } = values;
  function apply({ cohort, concept, text }) {
    list.replaceChildren(
      patientList({ cohort: [cohort, concept], text }, { offset, linked: true }),
    );
    offset = 0;
  }
  const controls = filters(
    apply,
    field(
      "Id or attribute",
      input("text", values.text, { type: "search", placeholder: "Any" }),
      "grow",
    ),
    field("With a concept, or a kind of it", conceptPicker("concept", values.concept), "grow"),
    field("Cohort", select("cohort", [["", "All"], ...names], values.cohort)),
  );
  return h("div.stack", heading("Patients"), controls, list);
}

export function patientList(limits, paging) {
  function draw({ rows }) {
    if (!rows.length) return empty("No patients", "No loaded record fits.");
    const names = [...new Set(rows.flatMap((row) => Object.keys(row.attributes)))];
    return table(rows, [
      ["Patient", patient],
      ["Cohort", (row) => muted(row.cohort)],
      ["Age", (row) => age(row.age) ?? NONE, NUMERIC],
      ["Sex", (row) => row.sex ?? NONE],
      ["Findings", (row) => number(row.findings), NUMERIC],
      ...names
        .slice(0, SHOWN_ATTRIBUTES)
        .map((name) => [name, (row) => row.attributes[name] ?? NONE]),
    ]);
  }
  return paged((api, page) => api.get("patients", { ...limits, ...page }), draw, paging);
}
