import { fill, h } from "../dom.js";
import { conceptPicker, field, form, input, submit, valuesOf } from "../forms.js";
import { code, href } from "../links.js";
import { button, disclosure, empty, muted, region } from "../widgets.js";
import { answer } from "./bindings.js";

const START = `# Prefixes are declared for you. Ctrl+Enter runs the query.
SELECT ?concept ?parent WHERE {
  ?concept rdfs:subClassOf ?parent .
  FILTER(isIRI(?parent))
} LIMIT 25`;

export default async function sparql(values, api) {
  const [help] = await Promise.all([api.get("queries"), loadEditor()]);
  const [holder, parameters, title, results] = [
    h("div"),
    h("div.controls.grow"),
    h("span"),
    region(),
  ];
  let editor, named;

  function run(given) {
    const query = editor.getValue();
    const linked = Object.fromEntries(
      Object.entries(given).map(([name, value]) => [`$${name}`, value]),
    );
    history.replaceState(
      null,
      "",
      href("sparql", { name: named?.name, query: query === named?.text ? null : query, ...linked }),
    );
    results.show((later) => answer(later, query, given, help.prefixes), "Running the query");
    results.firstChild.append(button("Cancel", () => results.clear(empty("Cancelled"))));
  }
  const entry = form("controls.padded", run, parameters, submit("Run"));

  // A library query can be rewritten until it has no use for a parameter.
  function showUsed() {
    const used = editor.getValue().match(/(?<=[?$])\w+/g) ?? [];
    for (const box of parameters.querySelectorAll("input"))
      box.closest("label").hidden = box.disabled = !used.includes(box.name);
  }

  function open({ name, query, ...given }) {
    named = help.queries.find((each) => each.name === name);
    editor.setValue(query ?? named?.text ?? START);
    fill(title, named?.name ?? "Query");
    fill(
      parameters,
      named?.parameters.map((each) => parameter(each, given[`$${each.name}`])),
    );
    showUsed();
    for (const item of library.querySelectorAll("a"))
      item.ariaCurrent = item.dataset.name === name ? "true" : null;
    // Only queries are sent from here, so a link cannot change anything by being opened.
    if ((name || query) && entry.checkValidity()) run(valuesOf(entry));
    else
      results.clear(
        empty(
          "No results yet",
          named
            ? "Fill in the parameters, and run the query."
            : "Run the query, or choose one from the library.",
        ),
      );
  }

  const library = h(
    "ul.menu",
    help.queries.map(({ name, description }) =>
      h(
        "li",
        h(
          "a",
          { href: href("sparql", { name }), "data-name": name, title: description },
          h("strong", name),
          muted(description),
        ),
      ),
    ),
  );
  const insert = (text) =>
    button(code(text), () => (editor.replaceSelection(text), editor.focus()), "plain");
  const glossary = (entries) =>
    h(
      "dl.glossary",
      entries.map(([term, about]) => [h("dt", insert(term)), h("dd", about)]),
    );
  const side = h(
    "aside.panel.side.scrolling",
    disclosure(h("h2", "Functions"), () => glossary(Object.entries(help.functions))),
    disclosure(h("h2", "Prefixes"), () =>
      glossary(Object.entries(help.prefixes).map(([name, iri]) => [`${name}:`, iri])),
    ),
    disclosure(h("h2", "Query library"), () => library, true),
  );
  const work = h(
    "div.stack",
    h(
      "section.panel",
      h("div.bar", h("h1", title), muted("YASGUI's editor. Ctrl+Space completes.")),
      holder,
      entry,
    ),
    h("section.panel", results),
  );
  const view = h("div.split.side-last", side, work);

  editor = createEditor(holder, help, () => entry.requestSubmit());
  editor.on("change", showUsed);
  new ResizeObserver(() => editor.refresh()).observe(holder);
  view.update = open;
  open(values);
  return view;
}

function parameter({ name, type, default: usual, description }, value) {
  const more = { required: true, title: description, placeholder: description };
  const control =
    type === "concept"
      ? conceptPicker(name, value ?? usual, more)
      : input(name, value ?? usual, more);
  return field(`$${name}`, control, ["integer", "number"].includes(type) ? "short" : "grow");
}

let loaded;
function loadEditor() {
  return (loaded ??= new Promise((onload, fail) => {
    const onerror = () => fail(new Error("The editor could not be loaded. Reload the page."));
    document.head.append(h("script", { src: "/static/vendor/yasqe.min.js", onload, onerror }));
  }));
}

function createEditor(holder, help, run) {
  const names = [
    ...Object.keys(help.functions),
    ...Object.keys(help.prefixes).map((name) => `${name}:`),
  ];
  const used = help.queries.flatMap(
    (query) => query.text.match(/\b(mk|rdfs?|skos|owl|prov):\w+/g) ?? [],
  );
  const known = [...new Set([...names, ...used])].sort();
  Yasqe.registerAutocompleter({
    name: "medkin",
    autoShow: true,
    bulk: false,
    isValidCompletionPosition: (editor) =>
      /^[A-Za-z][\w-]*:\w*$/.test(editor.getCompleteToken().string),
    get: (_, token) =>
      known.filter((name) => name.startsWith(token.string) && name !== token.string),
  });
  // The stock completers ask a vocabulary service on the internet, and the stock endpoint is DBpedia.
  Yasqe.defaults.autocompleters = ["variables", "medkin"];
  const editor = new Yasqe(holder, {
    requestConfig: { endpoint: "" },
    persistenceId: null,
    consumeShareLink: null,
    createShareableLink: null,
    showQueryButton: false,
    syntaxErrorCheck: false, // it knows neither the predeclared prefixes nor LATERAL
    screenReaderLabel: "Query",
    editorHeight: "260px",
    extraKeys: { "Ctrl-Enter": run, "Cmd-Enter": run, Tab: false, "Shift-Tab": false },
  });
  return editor;
}
