import { client } from "./client.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { remember } from "./links.js";
import { button, muted, region, toast } from "./widgets.js";

const STEP = 100;
const order = new Intl.Collator("en", { numeric: true });

/**
 * A column is `[heading, cell, { class, by }]`, where `cell` and the sort key `by` take a row.
 * A long table grows on request.
 */
export function table(rows, columns, step = STEP) {
  const kept = columns.filter(Boolean);
  const [body, more] = [h("tbody"), h("div.pager")];
  let [sorted, shown] = [rows, step];

  function draw() {
    const cells = (row) =>
      kept.map(([, cell, options]) => h("td", { class: options?.class }, cell(row)));
    fill(
      body,
      sorted.slice(0, shown).map((row) => h("tr", cells(row))),
    );
    more.hidden = shown >= rows.length;
    fill(more, muted(`${number(shown)} of ${number(rows.length)}`), grow);
  }
  const grow = button("Show more", () => {
    shown += Math.max(step, STEP);
    draw();
    grow.focus();
  });

  function sort(head, by) {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const other of heads) other.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = (a, b) =>
      typeof a === "number" && typeof b === "number" ? a - b : order.compare(a, b);
    sorted = rows.toSorted(
      (a, b) => (by(a) == null) - (by(b) == null) || sign * compare(by(a), by(b)),
    );
    draw();
  }
  const heads = kept.map(([title, , options]) => {
    const head = h("th", { scope: "col", class: options?.class });
    return fill(head, options?.by ? button(title, () => sort(head, options.by), "plain") : title);
  });

  draw();
  return h("div", h("div.scroll", h("table", h("thead", h("tr", heads)), body)), more);
}

export const NUMERIC = { class: "numeric" };

/**
 * A list that the server gives by the page: `rows`, and their `total` or whether there are `more`.
 * With `linked`, the page is part of the view's link.
 */
export function paged(fetchPage, draw, { k = 25, offset = 0, linked = false } = {}) {
  const element = region();
  async function turn(to, pressed) {
    await element.show(async (api) => {
      const page = await fetchPage(api, { k, offset: to });
      const move = (text, target, possible) =>
        h(
          "button",
          { type: "button", name: text, disabled: !possible, onclick: () => turn(target, text) },
          text,
        );
      const more = page.more ?? to + k < page.total;
      const span = `${number(to + 1)}–${number(to + page.rows.length)}${page.total ? ` of ${number(page.total)}` : ""}`;
      const moves = [move("Previous", Math.max(0, to - k), to > 0), move("Next", to + k, more)];
      return [
        draw(page),
        (to > 0 || more) && h("div.pager", page.rows.length > 0 && muted(span), moves),
      ];
    });
    if (!pressed || !element.isConnected) return;
    if (linked) remember({ offset: to || null });
    const usable = [...element.querySelectorAll(":scope > .pager button:enabled")];
    (usable.find((each) => each.name === pressed) ?? usable[0])?.focus();
  }
  turn(Number(offset) || 0);
  return element;
}

// Text that a spreadsheet would run as a formula, or strip of its zeros or round as a number.
const MISREAD = /^(\s*[=+\-@]|[\t\r]|0\d+$|\d{12,}$)/;

/** A button that saves `lines(api)` as CSV whose text stays text in a spreadsheet. */
export function csvButton(name, lines) {
  function cell(value) {
    if (typeof value === "number") return value;
    const text = String(value ?? "");
    return `"${MISREAD.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  }
  async function save() {
    const text = (await lines(client())).map((line) => `${line.map(cell).join(",")}\r\n`).join("");
    // Excel reads UTF-8 only after a byte order mark.
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    h("a", { href, download: `${name}.csv` }).click();
    URL.revokeObjectURL(href);
  }
  return button("Download CSV", () => save().catch((error) => toast(error.message)));
}
