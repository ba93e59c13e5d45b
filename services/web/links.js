// A view's state lives in the link's fragment, which a browser never sends to the server.

import { query } from "./client.js";
import { h } from "./dom.js";

export const href = (view, values) => `#/${view}${query(values)}`;

export function place() {
  const [, view, search] = location.hash.match(/^#\/([^?]*)\??(.*)$/s) ?? [];
  return { view: view || "overview", values: Object.fromEntries(new URLSearchParams(search)) };
}

export function go(view, values) {
  location.hash = href(view, values);
}

/** Change the link to say what the view now shows, without drawing it again. */
export function remember(changes) {
  const { view, values } = place();
  history.replaceState(null, "", href(view, { ...values, ...changes }));
}

export const link = (text, view, values) => h("a", { href: href(view, values) }, text);

export const code = (text) => h("span.code", text);

/** A concept by its label and id. One that is not loaded has no label, and no page. */
export function concept({ id, label }) {
  return label == null ? code(id) : h("span", link(label, "concepts", { id }), " ", code(id));
}

export const patientKey = ({ cohort, id }) => `${cohort}/${id}`;

export const patient = (who) => link(who.id, "patient", { id: patientKey(who) });

export const trial = (id, text = id) => link(text, "trial", { id });
