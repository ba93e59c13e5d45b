import { h, svg } from "../dom.js";
import { count, decimal, joined, namesOf, number, words } from "../format.js";
import { field, filters, input, select } from "../forms.js";
import { href, link, patient, patientKey } from "../links.js";
import { csvButton, table } from "../tables.js";
import { disclosure, heading, muted, nothingLoaded, panel, region } from "../widgets.js";
import { methodFields } from "./neighbours.js";

const SAMPLE = 2000;
const [WIDTH, HEIGHT, MARGIN] = [800, 560, 28];
// Five shapes and eight colours tell forty clusters apart, and each is numbered as well.
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.6-3.6h7.2v7.2h-7.2z",
  "M0-5 4.8 3.6h-9.6z",
  "M0-5 5 0 0 5-5 0z",
  "M-1.7-5h3.4v3.3H5v3.4H1.7V5h-3.4V1.7H-5v-3.4h3.3z",
];
const COLOURS = 8;

export default async function map(values, api) {
  const info = await api.get("info");
  const { cohorts } = info;
  if (!cohorts.length) return nothingLoaded("patients");
  const result = region();
  const labels = [...new Set(cohorts.flatMap((each) => each.attributes))];
  function apply({ k, label, vocabulary, ...how }) {
    const asked = {
      ...how,
      k: Number(k) || null,
      label: label || null,
      vocabulary: vocabulary || null,
      sample: SAMPLE,
    };
    result.show(
      async (later) => clustering(await later.post("cluster", asked), how.layout),
      "Comparing every pair of patients",
    );
  }
  const controls = filters(
    apply,
    field("Cohort", select("cohort", namesOf(cohorts), values.cohort)),
    await methodFields(api, info, values),
    field("Clustering", select("method", [["ward", "Ward"], "k-means"], values.method)),
    field(
      "Clusters",
      input("k", values.k, { type: "number", min: 2, placeholder: "Auto" }),
      "short",
    ),
    field(
      "Layout",
      select(
        "layout",
        [
          ["t-sne", "t-SNE"],
          ["mds", "MDS"],
        ],
        values.layout,
      ),
    ),
    field("Compare with", select("label", [["", "No label"], ...labels], values.label)),
  );
  return h(
    "div.stack",
    heading(
      "Cohort map",
      "Each mark is a patient. Those with similar findings lie close together.",
    ),
    controls,
    result,
  );
}

const mark = (cluster, attributes) =>
  svg("path.mark", {
    d: SHAPES[cluster % SHAPES.length],
    class: `series-${cluster % COLOURS}`,
    ...attributes,
  });

function clustering({ patients, clusters, scores }, layout) {
  const picture = scatter(patients, clusters);
  const stress = (cluster) => {
    for (const group of picture.querySelectorAll("g"))
      group.classList.toggle("faint", cluster != null && group.dataset.cluster !== String(cluster));
  };
  const rows = clusters.map(({ cluster, size, medoid, labels }) => {
    const commonest = Object.entries(labels).map(([label, n]) => `${label} (${n})`);
    const key = svg("svg.key", { viewBox: "-6 -6 12 12", "aria-hidden": true }, mark(cluster));
    const summary = [
      key,
      h("span.grow", h("strong", `Cluster ${cluster + 1}`), h("small", joined(commonest))),
      muted(count(size, "patient")),
    ];
    const row = disclosure(summary, () =>
      members(
        patients.filter((each) => each.cluster === cluster),
        medoid,
      ),
    );
    for (const name of ["mouseenter", "focusin"]) row.addEventListener(name, () => stress(cluster));
    for (const name of ["mouseleave", "focusout"]) row.addEventListener(name, () => stress(null));
    return row;
  });
  const quality = joined(
    Object.entries(scores).map(([name, value]) => `${words(name)} ${decimal(value, 2)}`),
  );
  const lines = () => [
    ["patient", "cluster", "x", "y", "label"],
    ...patients.map((p) => [patientKey(p), p.cluster + 1, p.x, p.y, p.label]),
  ];
  return h(
    "div.columns.wide-first",
    panel(
      `${number(patients.length)} patients by ${layout === "mds" ? "MDS" : "t-SNE"}`,
      picture,
      csvButton("clusters", lines),
    ),
    panel(
      count(clusters.length, "cluster"),
      h("div", h("p.padded.muted", quality), h("div.clusters", rows)),
    ),
  );
}

function members(rows, medoid) {
  const columns = [
    ["Patient", patient],
    rows.some((row) => row.label) && ["Label", (row) => row.label],
  ];
  return h(
    "div.stack",
    h("p", "Most central: ", link(medoid, "patient", { id: medoid, tab: "similar" })),
    table(rows, columns, 10),
  );
}

function scatter(patients, clusters) {
  const extent = (axis) =>
    [Math.min, Math.max].map((end) => end(...patients.map((each) => each[axis])));
  const [[left, right], [low, high]] = [extent("x"), extent("y")];
  // One scale for both axes, so that distances keep their meaning.
  const scale = Math.min(
    (WIDTH - 2 * MARGIN) / (right - left || 1),
    (HEIGHT - 2 * MARGIN) / (high - low || 1),
  );
  const at = ({ x, y }) => [
    WIDTH / 2 + (x - (left + right) / 2) * scale,
    HEIGHT / 2 - (y - (low + high) / 2) * scale,
  ];
  const size = patients.length > 500 ? 0.7 : 1.1;
  const dot = (who) =>
    svg(
      "a",
      { href: href("patient", { id: patientKey(who), tab: "similar" }), tabindex: -1 },
      svg("title", joined(who.id, `cluster ${who.cluster + 1}`, who.label)),
      mark(who.cluster, { transform: `translate(${at(who)}) scale(${size})` }),
    );
  const groups = clusters.map(({ cluster }) =>
    svg(
      "g",
      { "data-cluster": cluster },
      patients.filter((each) => each.cluster === cluster).map(dot),
    ),
  );
  const numbers = clusters.slice(0, SHAPES.length * COLOURS).map(({ cluster, medoid }) => {
    const [x, y] = at(patients.find((each) => patientKey(each) === medoid));
    return svg("g", { "data-cluster": cluster }, svg("text", { x, y: y - 8 }, cluster + 1));
  });
  const about = `A map of ${patients.length} patients. The list of clusters gives the same grouping.`;
  return svg(
    "svg.map",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": about },
    groups,
    numbers,
  );
}
