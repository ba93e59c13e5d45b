import { fill, h } from "../dom.js";
import { joined, moment } from "../format.js";
import { conceptPicker, field, filters } from "../forms.js";
import { table } from "../tables.js";
import {
  badge,
  button,
  empty,
  heading,
  linkButton,
  muted,
  notice,
  region,
  toast,
} from "../widgets.js";
import { signing } from "./edit.js";
import { checksAdded, impactOf } from "./impact.js";

const TONES = { applied: "good", "partly applied": "warn", lapsed: "bad" };

export default function history(values) {
  const [list, review, columns] = [region(), region(), h("div")];
  let limits;

  function load(chosen) {
    limits = chosen;
    close();
    list.show(async (api) => changeSets((await api.get("history", limits)).reverse(), preview));
  }
  function close() {
    review.clear();
    columns.className = "";
  }
  async function preview({ id }) {
    columns.className = "columns";
    await review.show(async (api) => {
      const result = await api.post("undo", { change: id, dry_run: true });
      async function record(later, who) {
        const done = await later.post("undo", { change: id, base: result.generation, ...who });
        toast(`Change set ${done.change} takes back ${id}.`);
        load(limits);
      }
      const title = h(
        "div.heading",
        h("h2", `Taking back change set ${id}`),
        button("Cancel", close),
      );
      return [title, checksAdded(result, signing("Confirm undo", record)), impactOf(result.impact)];
    }, "Working out the impact");
    (review.querySelector("input") ?? review.querySelector("button"))?.focus();
  }

  const controls = filters(
    load,
    field("Only changes to", conceptPicker("concept", values.concept), "grow"),
  );
  return h(
    "div.stack",
    heading(
      "History",
      "Every change set, the latest first. An undo is a change set too: undo it to redo.",
    ),
    controls,
    fill(columns, list, review),
  );
}

function changeSets(rows, preview) {
  if (!rows.length)
    return h(
      "div.panel",
      empty("No edits", "What you commit is listed here.", linkButton("Make an edit", "edit")),
    );
  const undo = (row) =>
    h(
      "button",
      {
        type: "button",
        "aria-label": `Undo change set ${row.id}`,
        onclick: () => preview(row),
      },
      "Undo",
    );
  return h(
    "section.panel",
    table(
      rows,
      [
        ["No.", (row) => row.id, { class: "tight" }],
        ["Change", description],
        [
          "Status",
          (row) => [
            badge(row.status, TONES[row.status]),
            row.undone_by && h("small", `by no. ${row.undone_by}`),
          ],
          { class: "tight" },
        ],
        [h("span.unseen", "Action"), (row) => !row.undone_by && undo(row), { class: "tight" }],
      ],
      50,
    ),
  );
}

function description({ reason, author, time, statements, undoes, lapsed }) {
  return h(
    "div.stack.close",
    h(
      "div",
      h("strong", reason ?? (undoes ? "Undo" : "No reason given")),
      " ",
      muted(joined(undoes && `takes back no. ${undoes}`, author, moment(time))),
    ),
    statements.length > 0 && h("pre", statements.join("\n")),
    lapsed.map(({ statement, cause, holds }) =>
      notice(holds ? "good" : "warn", `\`${statement}\` ${cause}`),
    ),
  );
}
