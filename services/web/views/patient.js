import { h } from "../dom.js";
import { age, capital, joined, NONE } from "../format.js";
import { code, concept } from "../links.js";
import { table } from "../tables.js";
import { badge, counted, empty, heading, muted, padded, panel, region, tabs } from "../widgets.js";
import { trialsFor } from "./matches.js";
import { neighbours } from "./neighbours.js";

const KINDS = {
  condition: "Conditions and findings",
  drug: "Drugs",
  procedure: "Procedures",
  allergy: "Allergies",
  lab: "Laboratory results",
  observation: "Observations",
};
const ASSERTIONS = { absent: ["absent", "bad"], family: ["in the family"], uncertain: ["uncertain", "unsure"], error: ["entered in error", "warn"] };

export default async function patient(values, api) {
  const record = await api.get("record", { patient: values.id ?? " " });
  const [tab, navigation] = tabs("patient", values, { record: "Record", similar: "Similar patients", trials: "Trials" });
  const content = { record: () => chart(record), similar: (later) => neighbours(record, values, later), trials: (later) => trialsFor(record, values, later) };
  const about = joined(record.cohort, age(record.age) ?? "age unknown", record.sex ?? "sex unknown");
  const marks = [record.dead && badge("deceased"), " ", record.synthetic && badge("synthetic")];
  return h("div.stack", heading([`Patient ${record.id} `, marks], about), navigation, region(content[tab]));
}

function chart({ facts, notes, attributes }) {
  const kinds = Object.entries(KINDS).map(([kind, title]) => [title, facts.filter((fact) => fact.kind === kind)]);
  const tables = kinds.filter(([, rows]) => rows.length).map(([title, rows]) => panel(counted(title, rows.length), factTable(rows)));
  const pairs = Object.entries(attributes).map(([name, value]) => [h("dt", name), h("dd", value)]);
  const written = notes.map((note) => h("div", h("small", note.date), h("p.reading", note.text)));
  const side = [
    pairs.length > 0 && panel("Attributes", h("dl.pairs.padded", pairs)),
    notes.length > 0 && panel(counted("Notes", notes.length), padded(written)),
  ].filter(Boolean);
  const main = h("div.stack", tables.length ? tables : h("div.panel", empty("No coded facts", "The record has no conditions, drugs or results.")));
  return side.length ? h("div.columns.wide-first", main, h("div.stack", side)) : main;
}

function factTable(rows) {
  const some = (...names) => rows.some((row) => names.some((name) => row[name] != null));
  return table(rows, [
    ["Concept", name, { by: (row) => row.label ?? row.code }],
    some("value", "text") && ["Result", result],
    (some("status") || rows.some((row) => row.assertion !== "present")) && ["State", state, { class: "tight", by: (row) => row.assertion + row.status }],
    some("start", "end") && ["Date", dates, { class: "tight", by: (row) => row.start }],
  ], 25);
}

function name(fact) {
  if (fact.loaded) return concept({ id: fact.concept, label: fact.label });
  if (!fact.concept && !fact.system && (fact.label ?? fact.code) === fact.code) return fact.code;
  const written = fact.concept ?? [fact.system, fact.code].filter(Boolean).join(" ");
  return [fact.label, " ", code(written), " ", !["unresolved", "uncoded"].includes(fact.outcome) && badge(fact.outcome)];
}

function result({ value, text, unit, low, high }) {
  const flag = value != null && (value < (low ?? -Infinity) ? "low" : value > (high ?? Infinity) && "high");
  const range = (low ?? high) != null && muted(low == null ? ` (≤ ${high})` : high == null ? ` (≥ ${low})` : ` (${low}–${high})`);
  return [h("span.figure", String(value ?? text ?? NONE)), unit && ` ${unit}`, range, " ", flag && badge(flag, "warn")];
}

const state = ({ assertion, status }) => (assertion in ASSERTIONS ? badge(...ASSERTIONS[assertion]) : capital(status ?? "present"));

const dates = ({ start, end }) => h("span.figure.muted", start ?? NONE, end && end !== start && ` to ${end}`);
