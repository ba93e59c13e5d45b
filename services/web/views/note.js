import { h } from "../dom.js";
import { field, form, submit, textarea, valuesOf } from "../forms.js";
import { remember } from "../links.js";
import { button, empty, heading, nothingLoaded, region } from "../widgets.js";
import { matchFields, showMatches, statusField } from "./matches.js";

// In memory alone, so that a look at a trial does not lose it: never in a link or in storage.
let pasted = "";

export default async function note(values, api) {
  if (!(await api.get("info")).trials) return nothingLoaded("trials");
  const results = region();
  const box = textarea("note", pasted, {
    rows: 5,
    required: true,
    oninput: () => (pasted = box.value),
  });
  box.placeholder =
    "A 58-year-old woman with type 2 diabetes. HbA1c 8.4%. No history of pancreatitis.";

  function match({ note: text, ...how }) {
    remember(how);
    showMatches(results, { note: text, ...how });
  }
  function clear() {
    box.value = pasted = "";
    results.clear(
      h("div.panel", empty("No matches yet", "Paste a note. What it does not say stays unknown.")),
    );
  }
  const [method, , shown] = matchFields(values);
  const controls = h(
    "div.controls",
    statusField(values),
    method,
    shown,
    submit("Find trials"),
    button("Clear", clear),
  );
  const entry = form("stack", match, field("Note", box), controls);
  if (pasted.trim()) match(valuesOf(entry));
  else clear();
  return h(
    "div.stack",
    heading(
      "Match a note",
      "The note goes to this server alone. It is not stored, and is never part of a link.",
    ),
    entry,
    results,
  );
}
