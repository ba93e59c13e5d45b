import { query } from "../client.js";
import { h } from "../dom.js";
import { count, namesOf } from "../format.js";
import { field, form, select, submit, textarea } from "../forms.js";
import { code, link, remember } from "../links.js";
import { csvButton, paged, table } from "../tables.js";
import { button, empty, heading, muted, nothingLoaded, panel } from "../widgets.js";

export default async function ecl(values, api) {
  const names = namesOf((await api.get("info")).vocabularies);
  if (!names.length) return nothingLoaded("vocabularies");
  const box = textarea("expression", values.expression, { rows: 4, class: "code", required: true });
  const results = h(
    "section.panel",
    empty("No results yet", "Write an expression, or try one of the examples."),
  );

  function run(asked, offset) {
    remember({ ...asked, offset });
    results.replaceChildren(
      paged(
        (later, page) => fetchPage(later, asked, page),
        (page) => listing(page, asked),
        { offset, linked: true },
      ),
    );
  }
  const vocabulary = select("vocabulary", [["", "Any"], ...names], values.vocabulary);
  const entry = form(
    "stack.padded",
    run,
    field("Expression", box),
    h(
      "div.controls",
      field("Vocabulary", vocabulary),
      h("div.row", submit("Run"), muted("Ctrl+Enter")),
    ),
  );
  if (values.expression)
    run({ expression: values.expression, vocabulary: values.vocabulary }, values.offset);

  function attempt(expression) {
    box.value = expression;
    entry.requestSubmit();
  }
  const samples = (await examples(api, names.includes("SCTID") ? "SCTID" : names[0])).map(
    ([expression, about]) => [
      h(
        "dt",
        button(code(expression), () => attempt(expression), "plain"),
      ),
      h("dd", about),
    ],
  );
  return h(
    "div.stack",
    heading(
      "ECL",
      "Select concepts with SNOMED CT's Expression Constraint Language, in any loaded vocabulary.",
    ),
    h(
      "div.columns.wide-first",
      h("div.stack", h("section.panel", entry), results),
      panel("Examples", h("dl.glossary", samples)),
    ),
  );
}

async function fetchPage(api, asked, { k, offset }) {
  const response = await api.send(`/api/ecl${query({ ...asked, limit: k, offset })}`);
  return { total: Number(response.headers.get("Medkin-Total")), rows: await response.json() };
}

function listing({ total, rows }, asked) {
  if (!total) return empty("No concepts", "The expression is valid, and selects nothing.");
  const all = async (api) => [
    ["id", "label"],
    ...(await api.get("ecl", asked)).map(({ id, label }) => [id, label]),
  ];
  return [
    h(
      "div.bar",
      h("h2", count(total, "concept")),
      h(
        "div.row",
        link("Their patients", "patients", { concept: asked.expression }),
        csvButton("concepts", all),
      ),
    ),
    table(rows, [
      ["Id", (row) => code(row.id), { class: "tight" }],
      ["Concept", (row) => link(row.label, "concepts", { id: row.id })],
    ]),
  ];
}

/** Expressions on a large branch of the vocabulary, so that each selects something. */
async function examples(api, vocabulary) {
  const largest = async (id) =>
    (await api.get("children", { id, vocabulary })).rows.sort(
      (a, b) => b.descendants - a.descendants,
    )[0];
  const top = await largest();
  if (!top) return [];
  const middle = (await largest(top.id)) ?? top;
  const low = (await largest(middle.id)) ?? middle;
  const [a, b] = [middle, low].map(({ id }) => id.replace(/^SCTID:/, ""));
  const word = low.label.match(/\p{L}+/gu)?.at(-1) ?? "pain";
  return [
    [`<< ${a}`, `${middle.label}, and all under it`],
    [`<! ${a}`, "Its children"],
    [`> ${b}`, `The ancestors of ${low.label}`],
    [`<< ${a} MINUS << ${b}`, "One branch less another"],
    [`< ${a} {{ term = "${word}" }}`, "Descendants with a word in a term"],
    [`< ${a} : * = *`, "Descendants that have an attribute"],
  ];
}
