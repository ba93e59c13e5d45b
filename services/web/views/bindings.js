// A query's answer as a table, with concepts labelled and linked to their pages.

import { h } from "../dom.js";
import { count } from "../format.js";
import { code, concept, link, patient, trial } from "../links.js";
import { csvButton, table } from "../tables.js";
import { badge, empty, muted, padded } from "../widgets.js";

const BATCH = 10_000;
const NUMBER = /#(integer|decimal|double|float)$/;

export async function answer(api, query, parameters, prefixes) {
  const started = performance.now();
  const response = await api.send("/api/queries", {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      Accept: "application/sparql-results+json, application/ld+json",
    },
    body: JSON.stringify({ query, parameters }),
  });
  const result = await response.json();
  const took = `${Math.round(performance.now() - started)} ms`;
  if ("boolean" in result)
    return padded(h("p", result.boolean ? badge("true", "good") : badge("false", "bad")));

  const [names, rows] = result.head ? [result.head.vars, result.results.bindings] : triples(result);
  if (!rows.length) return empty("No results", `The query ran in ${took}, and nothing matched.`);
  const known = await labels(api, rows);
  const text = (term) => term && (known.get(term.value)?.id ?? term.value);
  const value = (term) =>
    NUMBER.test(term?.datatype)
      ? Number(term.value)
      : (known.get(term?.value)?.label ?? term?.value);
  const columns = names.map((name) => {
    const numeric = rows.every((row) => !row[name] || NUMBER.test(row[name].datatype));
    return [
      name,
      (row) => cell(row[name], known, prefixes),
      { by: (row) => value(row[name]), class: numeric && "numeric" },
    ];
  });
  const saved = (term) =>
    Math.abs(value(term)) < 1e15 && NUMBER.test(term.datatype) ? value(term) : text(term);
  const download = csvButton("results", () => [
    names,
    ...rows.map((row) => names.map((name) => saved(row[name]))),
  ]);
  return [
    h("div.bar", h("h2", count(rows.length, "result"), " ", muted(took)), download),
    table(rows, columns),
  ];
}

/** The triples of expanded JSON-LD, as rows of SPARQL results. */
function triples(nodes) {
  const term = (node) =>
    "@value" in node
      ? { type: "literal", value: String(node["@value"]), datatype: node["@type"] }
      : { type: "uri", value: node["@id"] };
  const rows = nodes.flatMap(({ "@id": id, ...properties }) =>
    Object.entries(properties).flatMap(([predicate, objects]) =>
      objects.map((object) => ({
        subject: term({ "@id": id }),
        predicate: term({ "@id": predicate }),
        object: term(object),
      })),
    ),
  );
  return [["subject", "predicate", "object"], rows];
}

async function labels(api, rows) {
  const terms = rows.flatMap(Object.values).filter((term) => term.type === "uri");
  const iris = [...new Set(terms.map((term) => term.value))];
  const known = new Map();
  for (let at = 0; at < iris.length; at += BATCH) {
    for (const each of await api.post("labels", iris.slice(at, at + BATCH)))
      known.set(each.iri, each);
  }
  return known;
}

// An IRI that has no page here is never a link: it could lead anywhere.
function cell(term, known, prefixes) {
  if (!term) return null;
  const { type, value, datatype } = term;
  if (type === "bnode") return code(`_:${value}`);
  if (type === "triple")
    return ["subject", "predicate", "object"].map((part) => [
      cell(value[part], known, prefixes),
      " ",
    ]);
  if (type !== "uri")
    return NUMBER.test(datatype) && /\.\d{6,}$/.test(value)
      ? h("span", { title: value }, Number(value).toPrecision(5))
      : value;
  if (known.has(value)) return concept(known.get(value));
  const [, kind, path] =
    value.match(/^urn:medkin:(patient|trial|cohort):((?:[^%]|%[0-9A-F]{2})+)$/) ?? [];
  const [first, second] = path?.split("/").map(decodeURIComponent) ?? [];
  if (kind === "patient" && second)
    return [patient({ cohort: first, id: second }), " ", muted(first)];
  if (kind === "trial" && !second) return trial(first);
  if (kind === "cohort") return link(first, "patients", { cohort: first });
  const fitting = Object.entries(prefixes).filter(([, iri]) => value.startsWith(iri));
  const [prefix, iri] = fitting.sort((a, b) => b[1].length - a[1].length)[0] ?? [];
  return h("span.code", { title: value }, prefix ? `${prefix}:${value.slice(iri.length)}` : value);
}
