import { h } from "../dom.js";
import { decimal, joined, namesOf } from "../format.js";
import { conceptPicker, field, filters, select } from "../forms.js";
import { code, concept, link } from "../links.js";
import { table } from "../tables.js";
import {
  badge,
  empty,
  heading,
  meter,
  muted,
  nothingLoaded,
  notice,
  panel,
  region,
} from "../widgets.js";

const TITLES = {
  lin: "Lin",
  "wu-palmer": "Wu–Palmer",
  resnik: "Resnik",
  "jiang-conrath": "Jiang–Conrath",
  path: "Path",
  jaccard: "Jaccard",
};
const MODELS = ["intrinsic", "sanchez", "corpus", "fragment"];

export default async function compare(values, api) {
  const names = namesOf((await api.get("info")).vocabularies);
  if (!names.length) return nothingLoaded("vocabularies");
  const result = region();
  function apply(chosen) {
    if (chosen.a && chosen.b)
      result.show(async (later) => outcome(await later.get("paths", chosen)));
    else
      result.clear(
        h(
          "div.panel",
          empty(
            "Choose two concepts",
            "They may be of different vocabularies, if a mapping joins them.",
          ),
        ),
      );
  }
  const controls = filters(
    apply,
    field("Concept A", conceptPicker("a", values.a), "grow"),
    field("Concept B", conceptPicker("b", values.b), "grow"),
    field("Measure", select("measure", Object.entries(TITLES), values.measure)),
    field("IC model", select("ic", MODELS, values.ic)),
    field("Scored in", select("vocabulary", [["", "Best fit"], ...names], values.vocabulary)),
  );
  return h(
    "div.stack",
    heading(
      "Compare concepts",
      "Their paths to the least common subsumer (LCS), and their score by every measure.",
    ),
    controls,
    result,
  );
}

function outcome(paths) {
  const { comparison, measures } = paths;
  const lcs = (row) =>
    row.lcs ? concept({ id: row.lcs, label: row.lcs_label }) : muted("No common ancestor");
  const name = (row) =>
    h(row.measure === comparison.measure ? "strong" : "span", TITLES[row.measure] ?? row.measure);
  const routes = table(comparison.mappings, [
    ["Route", (row) => code(row.route)],
    ["Relation", (row) => badge(row.relation)],
  ]);
  const scores = table(measures, [
    ["Measure", name, { class: "tight" }],
    ["Score", (row) => meter(row.score)],
    ["LCS", lcs],
  ]);
  return [
    comparison.approximate &&
      notice(
        "warn",
        "The score is approximate: a mapping that is no equivalence stands in for a concept.",
      ),
    h(
      "div.columns",
      panel(
        "Paths to the LCS",
        drawing(paths),
        muted(joined(comparison.vocabulary, comparison.corpus && `IC from ${comparison.corpus}`)),
      ),
      h(
        "div.stack",
        panel("Measures", scores),
        comparison.mappings.length > 0 && panel("Mappings used", routes),
      ),
    ),
  ];
}

/** The LCS on top, and under it a chain down to each concept. */
function drawing({ a, b }) {
  const sides = [...a.map((path) => ["A", path]), ...b.map((path) => ["B", path])];
  const onTop = sides.filter(([, path]) => path.length === 1).map(([tag]) => tag);
  const chains = sides
    .filter(([, path]) => path.length > 1)
    .map(([tag, path]) =>
      h(
        "ol",
        { "aria-label": `Path to ${tag}` },
        path.slice(1).map((step) => h("li", waypoint(step, step === path.at(-1) && tag))),
      ),
    );
  return h(
    "div.paths",
    waypoint(sides[0][1][0], ["LCS", ...onTop].join(" = ")),
    h("div.chains", chains),
  );
}

function waypoint({ id, label, ic, depth }, tag) {
  const name = label == null ? (id ?? "No common ancestor") : link(label, "concepts", { id });
  const about = h(
    "small",
    label != null && [code(id), " "],
    h("span.tight", `IC ${decimal(ic)} · depth ${depth}`),
  );
  return h("div.waypoint", { class: tag && "end" }, tag && h("b.tag", tag), name, about);
}
