import { client } from "./client.js";
import { fill, h } from "./dom.js";
import { code, remember } from "./links.js";

export const field = (label, control, kind) =>
  h("label.field", { class: kind }, h("span", label), control);

export const input = (name, value, more) =>
  h("input", { name, value, autocomplete: "off", ...more });

export const checkbox = (label, name, checked) =>
  h("label.check", h("input", { type: "checkbox", name, checked: Boolean(checked) }), label);

export const submit = (text) => h("button.primary", { type: "submit" }, text);

/** An option is a value, or `[value, title]`. */
export function select(name, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    { name },
    pairs.map(([value, title]) => h("option", { value, selected: value === chosen }, title)),
  );
}

/** Ctrl+Enter submits. A browser's spelling service could send the text away, so it is off. */
export function textarea(name, value, more) {
  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      event.target.form.requestSubmit();
  }
  return h(
    "textarea",
    { name, spellcheck: "false", autocomplete: "off", onkeydown, ...more },
    value,
  );
}

export const valuesOf = (element) => Object.fromEntries(new FormData(element));

export function form(kind, onSubmit, ...controls) {
  function onsubmit(event) {
    event.preventDefault();
    onSubmit(valuesOf(event.target));
  }
  return h(`form.${kind}`, { onsubmit }, controls);
}

/** Controls that are part of the view's link. `apply` runs now, and whenever one changes. */
export function filters(apply, ...controls) {
  let last, typing;
  function changed() {
    const values = valuesOf(element);
    if (!element.isConnected || JSON.stringify(values) === last) return;
    last = JSON.stringify(values);
    const cleared = [...element.elements]
      .filter((each) => each.name)
      .map((each) => [each.name, null]);
    remember({ ...Object.fromEntries(cleared), ...values, offset: null });
    apply(values);
  }
  const element = form("controls", changed, controls);
  element.addEventListener("change", changed);
  element.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    if (target.type === "search" && !target.role) typing = setTimeout(changed, 150);
  });
  last = JSON.stringify(valuesOf(element));
  apply(valuesOf(element));
  return element;
}

let pickers = 0;

/** A box that suggests concepts as one types. Its value becomes the chosen concept's id. */
export function conceptPicker(name, value, { onPick, vocabulary, ...more } = {}) {
  const id = `suggestions-${++pickers}`;
  const list = h("ul.suggestions", { id, role: "listbox", "aria-label": "Concepts", hidden: true });
  const box = input(name, value, {
    type: "search",
    role: "combobox",
    spellcheck: "false",
    placeholder: "Name or code",
    "aria-controls": id,
    "aria-expanded": false,
    "aria-autocomplete": "list",
    ...more,
  });
  let [hits, active, running, searched] = [[], -1, null, null];

  function open(...items) {
    fill(list, items).hidden = !list.firstChild;
    box.ariaExpanded = String(!list.hidden);
    mark(hits.length ? 0 : -1);
  }
  function close() {
    running?.abort();
    hits = [];
    open();
  }
  function mark(at) {
    active = at;
    hits.forEach((_, n) => (list.children[n].ariaSelected = String(n === at)));
    if (at < 0) return box.removeAttribute("aria-activedescendant");
    box.setAttribute("aria-activedescendant", `${id}-${at}`);
    list.children[at].scrollIntoView({ block: "nearest" });
  }
  function pick(hit) {
    close();
    box.value = hit.id;
    if (onPick) onPick(hit, box);
    else box.dispatchEvent(new Event("change", { bubbles: true }));
  }
  function option(hit, at) {
    const other = ![hit.label, hit.id].includes(hit.matched) && h("small", hit.matched);
    const attributes = { id: `${id}-${at}`, role: "option", onclick: () => pick(hit) };
    return h("li", attributes, h("span", hit.label, other), code(hit.id));
  }
  async function search() {
    if (!box.value.trim()) return close();
    running?.abort();
    const { signal } = (running = new AbortController());
    const say = (message) => {
      hits = [];
      open(h("li.muted", message));
    };
    const slow = setTimeout(
      () => signal.aborted || say("Searching. The first search builds an index."),
      400,
    );
    try {
      hits = await client(signal).get("search", {
        text: box.value,
        k: 12,
        vocabulary: vocabulary?.(),
      });
      if (hits.length) open(hits.map(option));
      else say("No concept has these words.");
    } catch (error) {
      if (!signal.aborted) say(error.message);
    }
    clearTimeout(slow);
  }

  box.addEventListener("input", () => (searched = search()));
  box.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus in the box
  box.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const choosing = event.key === "Enter" && running && !running.signal.aborted;
    if (!(step && hits.length) && !choosing && !(event.key === "Escape" && !list.hidden)) return;
    event.preventDefault();
    if (step) return mark((active + step + hits.length) % hits.length);
    if (!choosing) return close();
    await searched; // a quick typist's Enter means what they typed, not the last answer
    if (hits.length) pick(hits[active]);
    else box.form?.requestSubmit();
  });
  return h("span.picker", box, list);
}
