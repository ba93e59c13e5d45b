// An expert scores pairs of patients, and a measure is learned from the scores.

import { session } from "../client.js";
import { fill, h } from "../dom.js";
import { count, decimal, namesOf, NONE, number, percent } from "../format.js";
import { field, filters, input, select } from "../forms.js";
import { link } from "../links.js";
import { csvButton, table } from "../tables.js";
import {
  badge,
  button,
  cautions,
  empty,
  figures,
  heading,
  meter,
  muted,
  nothingLoaded,
  notice,
  padded,
  panel,
  readOnly,
  region,
} from "../widgets.js";

const FIRST_PATIENTS = 8; // whose 28 pairs make the first round
const FEWEST = 15;
const ROUND = 20;
const SCALE = Array.from({ length: 11 }, (_, at) => at / 10);

// Scores that no measure has learned yet, by its name. They outlast a visit to another view.
const unsaved = new Map();
addEventListener("beforeunload", (event) => {
  if ([...unsaved.values()].some((scores) => scores.size)) event.preventDefault();
});

export default async function scoring(values, api) {
  const { cohorts } = await api.get("info");
  if (!cohorts.length) return nothingLoaded("patients");
  const work = region();
  const labels = [...new Set(cohorts.flatMap((each) => each.attributes))];

  function start(setup) {
    const asked = { ...setup, label: setup.label || null };
    work.show(async (later) => {
      const [pairs, measures] = await Promise.all([
        later.post("learn/pairs", { ...asked, patients: FIRST_PATIENTS, count: ROUND }),
        later.get("measures"),
      ]);
      return round(
        pairs,
        asked,
        measures.find((each) => each.learned && each.name === asked.name),
        () => start(setup),
      );
    }, "Choosing pairs");
  }
  const controls = filters(
    start,
    field("Name of the measure", input("name", values.name ?? "expert", { required: true })),
    field("Cohort", select("cohort", namesOf(cohorts), values.cohort)),
    field(
      "Attribute to hide",
      select(
        "label",
        [["", "None"], ...labels],
        values.label ?? (labels.includes("diagnosis") ? "diagnosis" : ""),
      ),
    ),
  );
  const about =
    "Say how alike two patients are. medkin learns a measure from the scores, then asks about the pairs that would teach it most.";
  return h(
    "div.stack",
    heading("Score pairs", about),
    !session.writes && readOnly("save a measure"),
    controls,
    work,
  );
}

function round(pairs, setup, learned, next) {
  if (!unsaved.has(setup.name)) unsaved.set(setup.name, new Map());
  const scores = unsaved.get(setup.name);
  const key = (pair) => JSON.stringify([pair.a, pair.b]);
  const [title, shown, hint, progress, outcome] = [
    h("span"),
    h("div"),
    h("div.stack"),
    h("div.stack"),
    region(),
  ];
  let at = Math.max(
    0,
    pairs.findIndex((pair) => !scores.has(key(pair))),
  );

  function move(to) {
    at = Math.min(Math.max(to, 0), pairs.length);
    const pair = pairs[at];
    fill(title, pair ? `Pair ${at + 1} of ${pairs.length}` : "End of the round");
    const [people, similarities] = pair
      ? sideBySide(pair)
      : [empty("No more pairs in this round", "Learn from the scores to get the next ones.")];
    fill(shown, people);
    fill(hint, similarities);
    scale.hidden = !pair;
    choices.forEach(
      (choice, n) =>
        (choice.ariaPressed = String(pair != null && scores.get(key(pair))?.score === SCALE[n])),
    );
    const needed = learned ? 1 : FEWEST;
    learn.disabled = scores.size < needed || !session.writes;
    const left =
      scores.size < needed && `Learning needs ${count(needed - scores.size, "more score")}.`;
    fill(
      progress,
      meter(
        scores.size / Math.max(pairs.length, 1),
        `${count(scores.size, "score")}, not yet saved`,
      ),
      left && muted(left),
    );
    if (!pair) learn.focus();
  }
  function score(value) {
    scores.set(key(pairs[at]), { a: pairs[at].a, b: pairs[at].b, score: value });
    move(at + 1);
  }
  const choices = SCALE.map((value) => button(String(value), () => score(value)));
  const scale = h(
    "div.scale",
    { role: "group", "aria-label": "Score, from 0 for unlike to 1 for alike" },
    muted("Unlike"),
    choices,
    muted("Alike"),
  );
  const learn = button("Learn from the scores", () => outcome.show(save, "Learning"), "primary");
  async function save(api) {
    const sent = new Map(scores);
    await api.post("learn", { ...setup, scores: [...sent.values()] });
    for (const [pair, given] of sent) if (scores.get(pair) === given) scores.delete(pair);
    next();
  }
  const download = csvButton("scores", () => [
    ["patient_a", "patient_b", "score"],
    ...[...scores.values()].map(Object.values),
  ]);

  move(at);
  return h(
    "div.columns.wide-first",
    panel(
      title,
      [scale, shown],
      button("Back", () => move(at - 1)),
      button("Skip", () => move(at + 1)),
    ),
    h(
      "div.stack",
      panel("This round", padded(progress, h("div.row", learn), outcome), download),
      hint,
      learned && measure(learned, pairs[0]?.a),
    ),
  );
}

function sideBySide({ a, b, about_a, about_b, hint, features }) {
  const parts = (about) =>
    new Map(about.split(/; (?=[^;:]+: )/).map((line) => line.split(/: (.*)/s, 2)));
  const [ofA, ofB] = [parts(about_a), parts(about_b)];
  const length = (name) =>
    name === "findings" ? 1 : `${ofA.get(name)}${ofB.get(name)}`.length > 60 ? 2 : 0;
  const names = [...new Set([...ofA.keys(), ...ofB.keys()])].sort((x, y) => length(x) - length(y));
  const people = table(names, [
    ["Patient", muted],
    [a, (name) => h("div", ofA.get(name) ?? NONE)],
    [b, (name) => h("div", ofB.get(name) ?? NONE)],
  ]);
  const similarities = table(
    Object.entries(features),
    [
      ["Feature", ([name]) => name],
      [
        "Similarity",
        ([, value]) =>
          value == null ? badge("unknown", "unsure") : meter(value, decimal(value, 2)),
      ],
    ],
    8,
  );
  return [
    h("div.pair", people),
    panel(`Hint: ${decimal(hint, 2)}`, similarities, muted("The weighted mean of these")),
  ];
}

function measure(info, someone) {
  const summary = padded(
    notice("good", `“${info.name}” is saved, and is a choice wherever a measure is.`),
    figures({
      "Scored pairs": number(info.scored_pairs),
      "Error (RMSE)": decimal(info.error),
      "Of a plain guess": decimal(info.spread),
    }),
    cautions(info.warnings),
  );
  const features = table(
    info.features,
    [
      ["Feature", (row) => row.name],
      ["Importance", (row) => meter(row.importance, percent(row.importance))],
    ],
    8,
  );
  return panel(
    "Learned measure",
    [summary, features],
    someone && link("Try it", "patient", { id: someone, tab: "similar", measure: info.name }),
  );
}
