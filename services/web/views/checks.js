import { h } from "../dom.js";
import { count, namesOf, number, words } from "../format.js";
import { field, filters, select } from "../forms.js";
import { code, href } from "../links.js";
import { csvButton, table } from "../tables.js";
import {
  badge,
  disclosure,
  empty,
  heading,
  muted,
  nothingLoaded,
  notice,
  panel,
  region,
} from "../widgets.js";

const TONES = { error: "bad", warning: "warn" };
const MOST = 10_000;
const LINKED = 6;

export default async function checks(values, api) {
  const names = namesOf((await api.get("info")).vocabularies);
  if (!names.length) return nothingLoaded("vocabularies");
  const results = region();
  const apply = (chosen) =>
    results.show(
      async (later) => report(await later.get("check", { ...chosen, k: MOST })),
      "Checking",
    );
  const controls = filters(
    apply,
    field("Vocabulary", select("vocabulary", [["", "All"], ...names], values.vocabulary)),
  );
  return h(
    "div.stack",
    heading("Checks", "Structural and SHACL findings in the ontologies, as edited."),
    controls,
    results,
  );
}

function report({ total, rows }) {
  if (!total) return h("div.panel", empty("No findings", "Every check passes."));
  const groups = Map.groupBy(rows, (row) => `${row.level} ${row.category}`);
  const kinds = [...groups.values()].map((own, at) => {
    const summary = [
      h("span.level", level(own[0])),
      h("strong.grow", words(own[0].category)),
      muted(number(own.length)),
    ];
    return disclosure(summary, () => table(own, [["Finding", finding]], 25), at === 0);
  });
  const lines = () => [
    ["level", "category", "vocabulary", "concepts", "message"],
    ...rows.map((r) => [r.level, r.category, r.vocabulary, r.concepts.join(" "), r.message]),
  ];
  return [
    total > rows.length &&
      notice(
        "warn",
        `These are the first ${number(rows.length)}. \`medkin check\` lists them all.`,
      ),
    panel(count(total, "finding"), kinds, csvButton("findings", lines)),
  ];
}

const level = (row) => badge(row.level, TONES[row.level]);

function finding({ message, concepts }) {
  const links = concepts
    .slice(0, LINKED)
    .map((id, at) => [at > 0 && " · ", h("a", { href: href("concepts", { id }) }, code(id))]);
  return [message, h("small", links)];
}

export const findingTable = (rows) =>
  table(
    rows,
    [
      ["Level", level, { class: "tight" }],
      ["Finding", finding],
    ],
    10,
  );
