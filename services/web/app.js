// The shell: navigation, theme, and drawing the view that the link names.

import { session } from "./client.js";
import { fill, h } from "./dom.js";
import { href, place } from "./links.js";
import { empty, linkButton, region, toast } from "./widgets.js";

// Each view is views/<name>.js. One with no title is a page of the view before it.
const SECTIONS = {
  Overview: { overview: "Overview" },
  Concepts: { concepts: "Browse", compare: "Compare", ecl: "ECL" },
  SPARQL: { sparql: "SPARQL" },
  Patients: { patients: "Records", patient: null, map: "Cohort map", scoring: "Score pairs" },
  Trials: { trials: "Browse", trial: null, note: "Match a note" },
  Curation: { edit: "Edit", history: "History", checks: "Checks" },
  API: { api: "API" },
};

const main = document.querySelector("main");
let shown = {};

function navigation(view) {
  const [section, views = {}] =
    Object.entries(SECTIONS).find(([, own]) => Object.hasOwn(own, view)) ?? [];
  const names = Object.keys(views);
  const current = views[view] ? view : names[names.indexOf(view) - 1];
  const item = (title, name, on) =>
    h("a", { href: href(name), "aria-current": on ? "page" : null }, title);
  const sections = Object.entries(SECTIONS).map(([title, own]) =>
    item(title, Object.keys(own)[0], title === section),
  );
  const tabs = names
    .filter((name) => views[name])
    .map((name) => item(views[name], name, name === current));
  fill(document.getElementById("sections"), sections);
  fill(document.getElementById("views"), tabs).hidden = tabs.length < 2;
  document.title = [...new Set([views[current], section, "medkin"])].filter(Boolean).join(" · ");
  return Boolean(section);
}

function route() {
  const { view, values } = place();
  // A view with `update` keeps its state, such as an opened tree, from one link to the next.
  if (shown.view === view && shown.content?.update) return shown.content.update(values);
  const known = navigation(view);
  const now = (shown = { view });
  fill(
    main,
    region(async (api) => {
      if (!known)
        return empty("There is no such page", null, linkButton("Go to Overview", "overview"));
      const [{ default: draw }, caller] = await Promise.all([
        import(`./views/${view}.js`),
        api.get("session"),
      ]);
      document.getElementById("access").hidden = Object.assign(session, caller).writes;
      return (now.content = await draw(values, api));
    }),
  );
}

function setTheme(theme) {
  const root = document.documentElement;
  if (theme) root.dataset.theme = theme;
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const toggle = fill(document.getElementById("theme"), dark ? "Light" : "Dark");
  toggle.ariaLabel = `${toggle.textContent} theme`;
  toggle.onclick = () => setTheme((localStorage.theme = dark ? "light" : "dark"));
}

document.getElementById("skip").onclick = () => main.focus();
document.getElementById("share").onclick = async () => {
  try {
    await navigator.clipboard.writeText(`${location.origin}/${location.hash}`);
    toast("Link copied. It holds no token.");
  } catch {
    toast("The browser would not copy. Take the link from its address bar.");
  }
};
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});
addEventListener("hashchange", () => {
  route();
  if (document.activeElement !== document.body) return;
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});

history.replaceState(null, "", `/${location.pathname === "/docs" ? href("api") : location.hash}`);
setTheme(localStorage.theme);
route();
