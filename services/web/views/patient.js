import { fill, h } from "../dom.js";
import { age, capital, joined, NONE } from "../format.js";
import { field, input } from "../forms.js";
import { code, concept } from "../links.js";
import { table } from "../tables.js";
import { badge, counted, empty, heading, muted, padded, panel, region, tabs } from "../widgets.js";
import { trialsFor } from "./matches.js";
import { neighbours } from "./neighbours.js";

const HISTORY = {
  condition: "Conditions and findings",
  allergy: "Allergies",
  procedure: "Procedures",
  drug: "Drugs",
};
const RESULTS = { lab: "Laboratory results", observation: "Observations" };
const SHOWN = 25;
const ASSERTIONS = {
  absent: ["absent", "bad"],
  family: ["in the family"],
  uncertain: ["uncertain", "unsure"],
  error: ["entered in error", "warn"],
};

export default async function patient(values, api) {
  const record = await api.get("record", { patient: values.id ?? " " });
  const [tab, navigation] = tabs("patient", values, {
    record: "Record",
    similar: "Similar patients",
    trials: "Trials",
  });
  const content = {
    record: () => chart(record),
    similar: (later) => neighbours(record, values, later),
    trials: (later) => trialsFor(record, values, later),
  };
  const about = joined(
    record.cohort,
    age(record.age) ?? "age unknown",
    record.sex ?? "sex unknown",
  );
  const marks = [record.dead && badge("deceased"), " ", record.synthetic && badge("synthetic")];
  return h(
    "div.stack",
    heading([`Patient ${record.id} `, marks], about),
    navigation,
    region(content[tab]),
  );
}

function chart({ facts, notes, attributes }) {
  const pairs = Object.entries(attributes).map(([title, value]) => [
    h("dt", title),
    h("dd", value),
  ]);
  const written = notes.map((note) => h("div", h("small", note.date), h("p.reading", note.text)));
  const columns = h("div.columns");

  function draw(wanted) {
    const fitting = facts.filter((fact) =>
      joined(fact.label, fact.concept, fact.code).toLowerCase().includes(wanted),
    );
    const panels = (kinds) =>
      Object.entries(kinds).map(([kind, title]) => {
        const rows = fitting.filter((fact) => fact.kind === kind);
        return rows.length > 0 && panel(counted(title, rows.length), factTable(rows));
      });
    const none =
      !fitting.length &&
      h("div.panel", empty(wanted ? "No fact has these words" : "No coded facts"));
    const about = !wanted && [
      pairs.length > 0 && panel("Attributes", h("dl.pairs.padded", pairs)),
      notes.length > 0 && panel(counted("Notes", notes.length), padded(written)),
    ];
    fill(columns, h("div.stack", none, panels(HISTORY)), h("div.stack", about, panels(RESULTS)));
  }
  draw("");
  const oninput = ({ target }) => draw(target.value.trim().toLowerCase());
  return [
    facts.length > SHOWN &&
      field("Find in the record", input("text", "", { type: "search", oninput })),
    columns,
  ];
}

function factTable(rows) {
  const some = (...names) => rows.some((row) => names.some((name) => row[name] != null));
  return table(
    rows,
    [
      ["Concept", name, { by: (row) => row.label ?? row.code }],
      some("value", "text") && ["Result", result],
      (some("status") || rows.some((row) => row.assertion !== "present")) && [
        "State",
        state,
        { class: "tight", by: (row) => row.assertion + row.status },
      ],
      some("start", "end") && ["Date", dates, { class: "tight", by: (row) => row.start }],
    ],
    SHOWN,
  );
}

function name(fact) {
  if (fact.loaded) return concept({ id: fact.concept, label: fact.label });
  if (!fact.concept && !fact.system && (fact.label ?? fact.code) === fact.code) return fact.code;
  const written = fact.concept ?? [fact.system, fact.code].filter(Boolean).join(" ");
  return [
    fact.label,
    " ",
    code(written),
    " ",
    !["unresolved", "uncoded"].includes(fact.outcome) && badge(fact.outcome),
  ];
}

function result({ value, text, unit, low, high }) {
  const flag =
    value != null && (value < (low ?? -Infinity) ? "low" : value > (high ?? Infinity) && "high");
  const range =
    (low ?? high) != null &&
    muted(low == null ? ` (≤ ${high})` : high == null ? ` (≥ ${low})` : ` (${low}–${high})`);
  return [
    h("span.figure", String(value ?? text ?? NONE)),
    unit && ` ${unit}`,
    range,
    " ",
    flag && badge(flag, "warn"),
  ];
}

const state = ({ assertion, status }) =>
  assertion in ASSERTIONS ? badge(...ASSERTIONS[assertion]) : capital(status ?? "present");

const dates = ({ start, end }) =>
  h("span.figure.muted", start ?? NONE, end && end !== start && ` to ${end}`);
