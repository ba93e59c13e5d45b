// Statements are written or put together, previewed, and only then committed.

import { session } from "../client.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { conceptPicker, field, form, input, select, submit, textarea } from "../forms.js";
import { link, remember } from "../links.js";
import {
  empty,
  heading,
  muted,
  nothingLoaded,
  notice,
  panel,
  readOnly,
  region,
} from "../widgets.js";
import { checksAdded, impactOf } from "./impact.js";

const RELATIONS = [
  "skos:exactMatch",
  "skos:closeMatch",
  "skos:broadMatch",
  "skos:narrowMatch",
  "skos:relatedMatch",
];
const quoted = (text) => `'${text.replaceAll(/['\\]/g, "\\$&")}'`;
const word = (text) => (/\s/.test(text.trim()) ? quoted(text.trim()) : text.trim());
const REQUIRED = { required: true };
const ofText = (title) => () => field(title, input("text", "", REQUIRED), "grow");
const ofConcept =
  (title, name, more = REQUIRED) =>
  () =>
    field(title, conceptPicker(name, "", more), "grow");
const ofCode = (title, placeholder) => () =>
  field(title, input("other", "", { ...REQUIRED, placeholder }), "grow");

// Each action's statement, and its fields beyond the concept.
const ACTIONS = {
  "Add a synonym": [(v) => `create exact synonym ${v.text} for ${v.id}`, ofText("Synonym")],
  "Remove a synonym": [(v) => `remove synonym ${v.text} for ${v.id}`, ofText("Synonym")],
  Rename: [(v) => `rename ${v.id} to ${v.text}`, ofText("New label")],
  "Add a definition": [(v) => `add definition ${v.text} to ${v.id}`, ofText("Definition")],
  "Change the definition": [
    (v) => `change definition of ${v.id} to ${v.text}`,
    ofText("Definition"),
  ],
  Move: [
    (v) => `move ${v.id}${v.old && ` from ${v.old}`} to ${v.other}`,
    ofConcept("From (if it has several parents)", "old", {}),
    ofConcept("To", "other"),
  ],
  "Add a parent": [(v) => `add parent ${v.other} to ${v.id}`, ofConcept("Parent", "other")],
  "Remove a parent": [(v) => `remove parent ${v.other} from ${v.id}`, ofConcept("Parent", "other")],
  "Create a child": [
    (v) => `create ${v.other} ${v.text} under ${v.id}`,
    ofCode("New id", "LOCAL:1"),
    ofText("Label"),
  ],
  "Add a relationship": [
    (v) => `create edge ${v.id} ${v.type} ${v.other}`,
    ofConcept("Attribute", "type"),
    ofConcept("Value", "other"),
  ],
  "Add a mapping": [
    (v) => `create mapping ${v.id} ${v.type} ${v.other}`,
    () => field("Relation", select("type", RELATIONS)),
    ofCode("Code", "UMLS:C0040822"),
  ],
  Obsolete: [
    (v) => `obsolete ${v.id}${v.other && ` with replacement ${v.other}`}`,
    ofConcept("Replacement (optional)", "other", {}),
  ],
  Merge: [(v) => `merge ${v.id} into ${v.other}`, ofConcept("Into", "other")],
};

let draft = ""; // outlasts a look at another view

export default async function edit(values, api) {
  if (!(await api.get("info")).vocabularies.length) return nothingLoaded("vocabularies");
  const review = region();
  const box = textarea("changes", values.changes ?? draft, {
    rows: 7,
    class: "code",
    required: true,
    oninput: changed,
  });
  box.placeholder = "move 'Resting tremor' from 'Tremor' to 'Parkinsonism'";

  // A preview stands for one text, so what is committed is always what was reviewed.
  function changed() {
    draft = box.value;
    remember({ changes: null });
    review.clear(
      h(
        "div.panel",
        empty(
          "Nothing previewed",
          "Preview the statements to see the checks, and what they would do to scores, patients and trials.",
        ),
      ),
    );
  }
  function preview({ changes }) {
    remember({ changes });
    review.show(
      async (later) => outcome(await later.post("edit", { changes, dry_run: true }), changes),
      "Checking, and working out the impact",
    );
  }
  function outcome(result, changes) {
    const commit = async (later, who) => {
      const done = await later.post("edit", { changes, base: result.generation, ...who });
      if (box.value === changes) box.value = "";
      changed();
      const summary = `Committed as change set ${done.change}: ${count(done.statements.length, "statement")}.`;
      review.clear(notice("good", summary, link("History", "history")));
    };
    const signature = result.accepted && result.statements.length > 0 && signing("Commit", commit);
    return [checksAdded(result, signature), impactOf(result.impact)];
  }
  function add(statement) {
    box.value = [box.value.trimEnd(), statement].filter(Boolean).join("\n");
    changed();
  }

  const entry = form(
    "stack.padded",
    preview,
    field("One a line, in KGCL's style. Or a SPARQL update", box),
    h("div.row", submit("Preview"), muted("Ctrl+Enter")),
  );
  if (values.changes) preview(values);
  else changed();
  const writing = h(
    "div.stack",
    panel("Put a statement together", builder(values.id, add)),
    panel("Statements", entry),
  );
  return h(
    "div.stack",
    heading(
      "Edit",
      "Edits are a layer over the sources. They outlast a new release, and can be undone.",
    ),
    h("div.columns.wide-last", writing, review),
  );
}

/** The author and reason of a change set, and the button that records it. */
export function signing(action, record) {
  if (!session.writes) return readOnly("record this");
  const outcome = region();
  const entry = form(
    "controls",
    (who) => outcome.show((api) => record(api, who), "Recording"),
    field("Reason", input("reason"), "grow"),
    field("Author", input("author", session.name, { size: 12 })),
    submit(action),
  );
  return [entry, outcome];
}

function builder(id, add) {
  const [action, own] = [select("action", Object.keys(ACTIONS)), h("div.controls.grow")];
  action.onchange = () =>
    fill(
      own,
      ACTIONS[action.value].slice(1).map((make) => make()),
    );
  action.onchange();
  function build(values) {
    const written = Object.entries(values).map(([name, value]) => [
      name,
      name === "text" ? quoted(value) : word(value),
    ]);
    add(ACTIONS[values.action][0](Object.fromEntries(written)));
    for (const each of own.querySelectorAll("input")) each.value = "";
  }
  const subject = field("Concept", conceptPicker("id", id, REQUIRED), "grow");
  return form(
    "stack.padded",
    build,
    h("div.controls", subject, field("Action", action)),
    h("div.controls", own, h("button", "Add")),
  );
}
