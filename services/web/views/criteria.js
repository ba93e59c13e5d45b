// A trial's criteria, with the terms that were recognised, and corrections to their reading.

import { session } from "../client.js";
import { fill, h } from "../dom.js";
import { capital, joined } from "../format.js";
import { field, form, select, submit, textarea } from "../forms.js";
import { href } from "../links.js";
import {
  badge,
  button,
  counted,
  disclosure,
  muted,
  padded,
  panel,
  region,
  toast,
} from "../widgets.js";

const KINDS = ["inclusion", "exclusion"];
const ROLES = {
  required: "The patient must have it",
  excluded: "The patient must not have it",
  mentioned: "It decides nothing alone",
};

export function criteria(trial, path) {
  const lists = h("div.stack");
  function draw(focused) {
    fill(
      lists,
      KINDS.map((kind) => {
        const own = trial.criteria.filter((each) => each.kind === kind);
        return panel(
          counted(`${capital(kind)} criteria`, own.length),
          own.length ? h("ol", own.map(row)) : h("p.padded.muted", "None"),
        );
      }),
    );
    lists.querySelector(`[data-number="${focused}"] > button`)?.focus();
  }
  function row(criterion) {
    const { number } = criterion;
    async function save(api, correction) {
      await api.put(`${path}/criteria/${number}`, correction);
      trial = await api.get(path);
      draw(number);
      toast(`Criterion ${number} is read anew.`);
    }
    const correct = h(
      "button",
      { type: "button", "aria-label": `Correct criterion ${number}` },
      "Correct…",
    );
    correct.onclick = () => {
      if (!item.querySelector("form")) item.append(correction(criterion, save, () => draw(number)));
      item.querySelector("textarea").focus();
    };
    const item = h(
      "li.criterion",
      { "data-number": number },
      h("span.count", number),
      reading(criterion),
      session.writes && correct,
    );
    return item;
  }
  draw();

  const legend = Object.entries(ROLES).map(([role, meaning]) => [
    h("dt", h("mark", { class: role }, role)),
    h("dd", meaning),
  ]);
  const about = padded(
    trial.conditions.length > 0 && h("p", h("strong", trial.conditions.join("; "))),
    h("p.reading", trial.summary ?? muted("No summary.")),
  );
  const written =
    trial.eligibility && disclosure("The criteria as written", () => h("pre", trial.eligibility));
  return h(
    "div.columns.wide-first",
    lists,
    h(
      "div.stack",
      panel(
        "Recognised terms",
        h(
          "dl.pairs.padded",
          legend,
          h("dt", "‹words›"),
          h("dd", "Not understood, so left to a person"),
        ),
      ),
      panel("About", [about, written]),
    ),
  );
}

function reading({ text, corrected, terms, reading: read, category, heading, arm }) {
  return h(
    "div",
    corrected && h("p.muted", text),
    h("p", corrected && [badge("corrected"), " "], highlighted(corrected ?? text, terms)),
    h("small", joined(`Passes if: ${read}`, category, heading, arm && `only for ${arm}`)),
  );
}

function highlighted(text, terms) {
  const characters = [...text]; // the server counts characters, and JavaScript counts UTF-16 units
  const piece = (start, end) => characters.slice(start, end).join("");
  let done = 0;
  const marked = terms.map(({ start, end, kind, role, concepts }) => {
    if (end <= done) return null;
    const [before, words] = [piece(done, Math.max(start, done)), piece(Math.max(start, done), end)];
    done = end;
    const title = [
      `${capital(role)} ${kind}`,
      ...concepts.map(({ id, label }) => `${id} ${label ?? ""}`),
    ].join("\n");
    const known = concepts.find(({ label }) => label != null);
    return [
      before,
      h(
        "mark",
        { class: role, title },
        known ? h("a", { href: href("concepts", { id: known.id }) }, words) : words,
      ),
    ];
  });
  return [marked, piece(done)];
}

function correction({ text, corrected, kind }, save, cancel) {
  const outcome = region();
  const send = (values) => outcome.show((api) => save(api, values), "Saving");
  return form(
    "stack",
    send,
    field(
      "Read it as (plain words or concept ids)",
      textarea("wording", corrected ?? text, { rows: 2, required: true }),
    ),
    h(
      "div.controls",
      field("Kind", select("kind", KINDS, kind)),
      submit("Save"),
      button("Cancel", cancel),
      corrected && button("Restore the original", () => send({})),
    ),
    outcome,
  );
}
