import { fill, h } from "../dom.js";
import { decimal, joined, namesOf, number, words } from "../format.js";
import { conceptPicker, field, select } from "../forms.js";
import { code, concept, go, link } from "../links.js";
import { NUMERIC, table } from "../tables.js";
import {
  badge,
  counted,
  empty,
  figures,
  heading,
  linkButton,
  muted,
  nothingLoaded,
  notice,
  padded,
  panel,
  region,
  toast,
} from "../widgets.js";
import { patientList } from "./patients.js";
import { tree } from "./tree.js";

export default async function concepts(values, api) {
  const info = await api.get("info");
  const names = namesOf(info.vocabularies);
  if (!names.length) return nothingLoaded("vocabularies");

  const [detail, holder, trees] = [region(), h("div.hierarchy"), {}];
  const chooser = select("vocabulary", names);
  chooser.onchange = () => go("concepts", { vocabulary: chooser.value });
  function onPick({ id }, box) {
    box.value = "";
    go("concepts", { id });
  }
  function showTree(name) {
    trees[name] ??= tree(name, (id) => go("concepts", { id }));
    if (holder.firstChild !== trees[name]) fill(holder, trees[name]);
    chooser.value = name;
    return trees[name];
  }

  const search = field("Search every vocabulary", conceptPicker("text", "", { onPick }));
  const side = h("aside.panel.side", padded(search, field("Hierarchy", chooser)), holder);
  const view = h("div.split", side, detail);
  view.update = ({ id, vocabulary }) => {
    if (!id || !holder.firstChild)
      showTree(names.find((name) => name === (vocabulary ?? id?.split(":")[0])) ?? names[0]);
    if (!id)
      return detail.clear(
        h(
          "div.panel",
          empty(
            "Choose a concept",
            "Search by name, synonym or code, or open the hierarchy. Press `/` to search.",
          ),
        ),
      );
    scrollTo(0, 0);
    detail.show(async (later) => {
      const [found, lineage] = await Promise.all([
        later.get(`concepts/${encodeURIComponent(id)}`),
        later.get("lineage", { id }),
      ]);
      showTree(found.vocabulary)
        .reveal(found.id, lineage)
        .catch((error) => toast(error.message));
      const targets = await later.post(
        "labels",
        found.mappings.map((each) => each.object),
      );
      for (const each of found.mappings)
        each.label = targets.find(({ id }) => id === each.object)?.label;
      return page(found, lineage, info);
    });
  };
  view.update(values);
  return view;
}

function page(found, lineage, info) {
  const { id, label, active } = found;
  const actions = [
    active && linkButton("Compare", "compare", { a: id }),
    linkButton("Edit", "edit", { id }),
  ];
  const trail = lineage
    .slice(0, -1)
    .map((step) => h("li", link(step.label, "concepts", { id: step.id })));
  const summary = padded(
    trail.length > 0 && h("ol.trail", { "aria-label": "Path from the root" }, trail),
    heading(
      [label, " ", !active && badge("retired", "warn")],
      [code(id), " ", h("small.inline", found.iri)],
      actions,
    ),
    found.definition && h("p.reading", found.definition),
    found.cycle.length > 0 &&
      notice(
        "warn",
        `An is-a cycle makes it one with ${found.cycle.map((each) => each.id).join(", ")}.`,
      ),
    active &&
      figures({
        "Intrinsic IC": decimal(found.ic),
        Depth: found.depth,
        Descendants: number(found.descendants),
      }),
  );
  const patients = active && info.cohorts.length > 0;
  return h(
    "div.stack",
    h("section.panel", summary),
    h(
      "div.columns",
      h("div.stack", relatives("Parents", found.parents), relatives("Children", found.children)),
      h("div.stack", terms(found.terms), mappings(found.mappings)),
    ),
    attributes(found.attributes),
    patients &&
      panel(
        "Patients with it, or with a kind of it",
        patientList({ cohort: id }, { k: 8 }),
        link("Open as a list", "patients", { concept: id }),
      ),
  );
}

function listing(title, rows, columns) {
  return panel(counted(title, rows.length), rows.length > 0 && table(rows, columns, 10));
}

const relatives = (title, rows) =>
  listing(title, rows, [
    ["Concept", concept],
    ["Descendants", (row) => number(row.descendants), NUMERIC],
  ]);

const terms = (rows) =>
  listing("Terms", rows, [
    ["Term", (term) => term.text],
    ["Kind", (term) => muted(joined(words(term.kind), term.language)), { class: "tight" }],
  ]);

const attributes = (rows) =>
  listing("Attributes", rows, [
    ["Group", (row) => row.group || muted("none"), { class: "tight" }],
    ["Attribute", (row) => concept(row.type)],
    ["Value", (row) => (row.value?.id ? concept(row.value) : row.value)],
  ]);

const mappings = (rows) =>
  listing("Mappings", rows, [
    [
      "To",
      (row) => [
        concept({ id: row.object, label: row.label }),
        row.condition && h("small", row.condition),
      ],
    ],
    [
      "Relation",
      (row) => [badge(row.relation), row.part != null && muted(` part ${row.part}`)],
      { class: "tight" },
    ],
    ["Source", (row) => muted(row.source)],
  ]);
