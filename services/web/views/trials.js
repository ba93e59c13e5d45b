import { h } from "../dom.js";
import { count, NONE, words } from "../format.js";
import { conceptPicker, field, filters, input } from "../forms.js";
import { trial } from "../links.js";
import { paged, table } from "../tables.js";
import { badge, empty, heading, nothingLoaded } from "../widgets.js";
import { statusField } from "./matches.js";

export const phase = (text) =>
  text &&
  words(text)
    .replace(/^na$/i, "")
    .replace(/phase ?(\d)/gi, "Phase $1");

export default async function trials(values, api) {
  const loaded = (await api.get("info")).trials;
  if (!loaded) return nothingLoaded("trials");
  const list = h("section.panel");
  let { offset } = values;
  function apply(limits) {
    async function fetchPage(later, { k, offset: from }) {
      const rows = await later.get("trials", { ...limits, k: k + 1, offset: from });
      return { rows: rows.slice(0, k), more: rows.length > k };
    }
    list.replaceChildren(paged(fetchPage, listing, { offset, linked: true }));
    offset = 0;
  }
  const controls = filters(
    apply,
    field(
      "Id, title or condition",
      input("text", values.text, { type: "search", placeholder: "Any" }),
      "grow",
    ),
    field("About a concept, or a kind of it", conceptPicker("trials", values.trials), "grow"),
    statusField(values),
  );
  return h("div.stack", heading("Trials", `${count(loaded, "trial")} loaded`), controls, list);
}

function listing({ rows }) {
  if (!rows.length) return empty("No trials", "No loaded trial fits.");
  return table(rows, [
    ["Trial", (row) => trial(row.id), { class: "tight" }],
    [
      "Title",
      (row) => [
        row.title ?? NONE,
        " ",
        row.synthetic && badge("synthetic"),
        h("small.clamped", row.conditions.join("; ")),
      ],
    ],
    ["Phase", (row) => phase(row.phase) || NONE, { class: "tight" }],
    ["Recruitment", (row) => (row.status ? words(row.status) : NONE), { class: "tight" }],
  ]);
}
