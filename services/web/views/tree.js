// A hierarchy that holds only what has been opened, a page of children at a time.

import { client } from "../client.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { code } from "../links.js";
import { toast } from "../widgets.js";

const PAGE = 100;

export function tree(vocabulary, onChoose) {
  const root = h("ul.tree", { role: "tree", "aria-label": `${vocabulary} hierarchy` });
  const api = client();
  const coded = vocabulary.startsWith("ICD"); // whose users know the codes
  const pages = new WeakMap(); // each list's first page, as a promise
  const report = (error) => toast(error.message);

  function item({ id, label, descendants }) {
    const twisty = h("span.twisty", { "aria-hidden": true });
    const row = h(
      "div",
      twisty,
      h("span.grow", { title: id }, coded && [code(id.split(":")[1]), " "], label),
      descendants > 0 && h("span.count", number(descendants)),
    );
    const name = [...row.children]
      .map((part) => part.textContent)
      .join(" ")
      .trim();
    const attributes = { role: "treeitem", tabindex: -1, "data-id": id, "aria-label": name };
    const element = h("li", { ...attributes, "aria-expanded": descendants ? false : null }, row);
    row.onclick = ({ target }) => {
      focus(element);
      if (target === twisty && element.ariaExpanded === "true")
        return (element.ariaExpanded = "false");
      expand(element).catch(report);
      if (target !== twisty) onChoose(id);
    };
    return element;
  }

  const childOf = (list, id) => [...list.children].find((each) => each.dataset.id === id);

  async function addPage(list, id, offset) {
    const { total, rows } = await api.get("children", { id, vocabulary, k: PAGE, offset });
    const items = rows.map((row) => childOf(list, row.id) ?? item(row));
    list.querySelector(":scope > .more")?.remove();
    list.append(...items);
    const left = total - offset - rows.length;
    if (left > 0) {
      const onclick = () => addPage(list, id, offset + PAGE).then(focus, report);
      list.append(
        h(
          "li.more",
          { role: "treeitem", tabindex: -1 },
          h("div", { onclick }, `Show more of ${number(left)} others`),
        ),
      );
    }
    return items[0];
  }

  async function expand(element) {
    if (!element.ariaExpanded) return null;
    if (!element.children[1]) element.append(h("ul", { role: "group" }));
    const list = element.children[1];
    if (!pages.has(list)) pages.set(list, addPage(list, element.dataset.id, 0));
    element.ariaExpanded = "true";
    await pages.get(list).catch((error) => {
      pages.delete(list);
      element.ariaExpanded = "false";
      throw error;
    });
    return list;
  }

  function makeTabStop(element) {
    root.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    element?.setAttribute("tabindex", 0);
  }
  function focus(element) {
    if (!element) return;
    makeTabStop(element);
    element.focus({ preventScroll: true });
    element.firstChild.scrollIntoView({ block: "nearest" });
  }

  root.onkeydown = (event) => {
    const here = event.target;
    const visible = [...root.querySelectorAll("li")].filter((each) => each.offsetParent);
    const [at, open] = [visible.indexOf(here), here.ariaExpanded === "true"];
    const act = {
      ArrowDown: () => focus(visible[at + 1]),
      ArrowUp: () => focus(visible[at - 1]),
      ArrowRight: () => (open ? focus(visible[at + 1]) : expand(here).catch(report)),
      ArrowLeft: () =>
        open ? (here.ariaExpanded = "false") : focus(here.parentNode.closest("li")),
      Home: () => focus(visible[0]),
      End: () => focus(visible.at(-1)),
      Enter: () => here.firstChild.click(),
    }[event.key];
    if (!act || event.altKey) return;
    event.preventDefault();
    act();
  };

  const ready = addPage(root, null, 0).then(async (first) => {
    makeTabStop(first);
    if (root.children.length === 1) await expand(first);
  });
  ready.catch((error) => fill(root, h("li.padded.muted", error.message)));

  /** Open the way down to a concept. A step beyond its list's first page is put at the top. */
  root.reveal = async (id, lineage) => {
    await ready;
    let element = root.contains(document.activeElement) ? document.activeElement : null;
    if (element?.dataset.id !== id) {
      element = null;
      for (const step of lineage) {
        const list = element ? await expand(element) : root;
        element = childOf(list, step.id) ?? list.insertBefore(item(step), list.firstChild);
      }
      if (element) root.scrollTop = element.offsetTop - root.clientHeight / 2;
    }
    root.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    if (!element) return;
    element.ariaSelected = "true";
    makeTabStop(element);
  };
  return root;
}
