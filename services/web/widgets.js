// Panels, states and marks. A state is always given by a sign and a word as well as a colour.

import { client } from "./client.js";
import { fill, h } from "./dom.js";
import { decimal, number } from "./format.js";
import { href } from "./links.js";

export const SIGNS = { good: "✓", bad: "✕", unsure: "?", warn: "!" };

export const badge = (text, tone) =>
  h("span.badge", { class: tone }, tone && h("b", { "aria-hidden": true }, SIGNS[tone]), text);

export const muted = (...content) => h("span.muted", content);

export const heading = (title, about, ...actions) =>
  h("div.heading", h("div", h("h1", title), about && h("p.muted", about)), h("div.row", actions));

export function panel(title, content, ...actions) {
  return h("section.panel", h("div.bar", h("h2", title), h("div.row", actions)), content);
}

export const padded = (...content) => h("div.padded.stack", content);

export const counted = (title, n) => [title, " ", h("span.count", number(n))];

export const empty = (title, advice, ...actions) =>
  h("div.empty", h("strong", title), advice && h("p", prose(advice)), h("div.row", actions));

export const nothingLoaded = (what) =>
  h(
    "div.panel",
    empty(
      `No ${what} are loaded`,
      "Upload a file, or load the demo.",
      linkButton("Go to Overview", "overview"),
    ),
  );

export function notice(tone, message, ...more) {
  const sign = h("b", { "aria-hidden": true }, SIGNS[tone]);
  const role = tone === "bad" ? "alert" : "status";
  const [text, excerpt] = message.split(/\n(?=.*\n *\^$)/); // with a caret under a mistake
  return h(
    "div.notice",
    { class: tone, role },
    sign,
    h("div", prose(text), excerpt && h("pre", excerpt)),
    more,
  );
}

export const cautions = (messages) => messages.length > 0 && notice("warn", messages.join("\n"));

/** Text in which `backticks` mark a command. */
export const prose = (text) =>
  text.split(/`([^`\n]+)`/).map((t, at) => (at % 2 ? h("code", t) : t));

export const button = (text, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, text);

export const linkButton = (text, view, values) => h("a.button", { href: href(view, values) }, text);

/** A share from 0 to 1 as a bar, beside its figure. */
export function meter(share, text = decimal(share)) {
  const width = `${100 * Math.min(1, Math.max(0, share ?? 0))}%`;
  return h("span.meter", h("span.track", h("span", { style: { width } })), h("span.figure", text));
}

export function figures(values) {
  const shown = Object.entries(values).map(([name, value]) =>
    h("div", h("dt", name), h("dd", value)),
  );
  return h("dl.figures", shown);
}

/** Links to the tabs of one view. `tabs` maps each one's key to its title. */
export function tabs(view, values, titles) {
  const current = values.tab in titles ? values.tab : Object.keys(titles)[0];
  const links = Object.entries(titles).map(([tab, title]) =>
    h(
      "a",
      { href: href(view, { id: values.id, tab }), "aria-current": tab === current ? "page" : null },
      title,
    ),
  );
  return [current, h("nav.tabs", { "aria-label": "Parts" }, links)];
}

export const readOnly = (what) =>
  notice("warn", `This session is read-only. To ${what}, open the link with the full token.`);

export const spinner = (text) => h("div.loading", { role: "status" }, h("span.spinner"), text);

/**
 * A part of the page whose content comes from the server. `show(draw)` awaits `draw(api)`, and
 * looks after the loading state, errors, the answers' warnings, and answers that come too late.
 */
export function region(draw, waiting) {
  const element = h("div.region", { tabindex: -1 });
  let running;
  function replace(...content) {
    // The keyboard keeps its place when the control that had the focus goes.
    const focused = element.contains(document.activeElement);
    fill(element, content);
    if (focused) element.focus({ preventScroll: true });
  }
  element.clear = (...content) => {
    running?.abort();
    element.ariaBusy = null;
    replace(content);
  };
  element.show = async (next, message) => {
    running?.abort();
    const { signal } = (running = new AbortController());
    // The fragment changes when the reader moves on, and the server can then drop the work.
    const leave = () => setTimeout(() => element.isConnected || running.abort());
    addEventListener("hashchange", leave, { signal });
    const api = client(signal);
    element.ariaBusy = "true";
    if (message || !element.firstChild) replace(spinner(message ?? "Loading"));
    let content;
    try {
      content = await next(api);
    } catch (error) {
      content = notice(
        "bad",
        error.message,
        !error.final && button("Try again", () => element.show(next, message)),
      );
    }
    if (signal.aborted) return;
    removeEventListener("hashchange", leave);
    element.ariaBusy = null;
    replace(cautions([...api.warnings]), content);
  };
  if (draw) element.show(draw, waiting);
  return element;
}

/** A row that opens, and draws its content the first time that it does. */
export function disclosure(summary, draw, open = false) {
  const details = h("details", { open }, h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("div.opened", draw())), { once: true });
  return details;
}

/** A list of which one item is open. `show` draws it elsewhere; `onPick` hears the reader's choice. */
export function chooser(items, describe, show, { start = items[0], onPick } = {}) {
  function open(item) {
    items.forEach((each, at) => (buttons[at].ariaCurrent = each === item ? "true" : null));
    show(item);
  }
  const buttons = items.map((item) =>
    button(describe(item), () => (open(item), onPick?.(item)), "plain"),
  );
  open(start);
  return h(
    "ol.choices",
    buttons.map((each) => h("li", each)),
  );
}

let fading;
export function toast(message) {
  const element = fill(document.getElementById("toast"), message);
  clearTimeout(fading);
  fading = setTimeout(() => fill(element), 3000);
}
