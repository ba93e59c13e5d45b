import { query, refusal, session, UNREACHABLE } from "../client.js";
import { fill, h } from "../dom.js";
import { count, joined, number } from "../format.js";
import { checkbox, field, form, input, submit } from "../forms.js";
import {
  button,
  disclosure,
  muted,
  notice,
  padded,
  panel,
  prose,
  readOnly,
  region,
} from "../widgets.js";

export function outcomes(counts) {
  return joined(Object.entries(counts ?? {}).map(([name, n]) => n > 0 && `${number(n)} ${name}`));
}

export function loadReport(source) {
  const skipped = Object.entries(source.skipped).map(([reason, n]) => `${number(n)}: ${reason}`);
  const lines = {
    From: source.paths,
    Read: [outcomes(source.read)],
    Codes: [outcomes(source.codes)],
    Skipped: skipped,
    Remarks: source.remarks,
    "Not recognised": source.ignored,
  };
  const stated = Object.entries(lines).filter(([, values]) => values[0]);
  return h(
    "dl.pairs",
    stated.map(([name, values]) => [
      h("dt", name),
      h(
        "dd",
        values.map((v) => h("p", prose(v))),
      ),
    ]),
  );
}

/** `refresh` draws what is loaded again, and gives the workspace's info. */
export function uploader(info, refresh) {
  if (!session.writes) return panel("Add data", padded(readOnly("upload files")));
  const [result, chosen] = [region(), h("div.stack")];
  const picker = h("input", {
    type: "file",
    multiple: true,
    required: true,
    "aria-label": "Files",
  });

  function describe() {
    const folder = ["uploaded", entry.elements.name.value].filter(Boolean).join("/");
    const paths = [...picker.files].map((file) => `${folder}/${file.name}`);
    const again = info.sources.filter((source) =>
      source.paths.some((path) => paths.includes(path)),
    );
    const advice = (name) =>
      `This replaces the earlier upload “${name}”. To keep both, give this one a name.`;
    fill(
      chosen,
      again.map((source) => notice("warn", advice(source.name))),
    );
  }

  async function load(start) {
    const [bar, step] = [h("progress", { "aria-label": "Progress" }), muted("Starting")];
    controls.disabled = true;
    const loading = result.show(async (api) => {
      const watching = setInterval(async () => {
        const [latest] = await api.get("uploads").catch(() => []);
        if (latest) fill(step, latest);
      }, 500);
      const sources = await start(api, bar, step).finally(() => clearInterval(watching));
      info = await refresh();
      entry.reset();
      fill(chosen);
      demo.hidden = true;
      return sources.map((each) => [
        notice("good", `Loaded ${each.name} as ${each.kinds.join(", ")}.`),
        loadReport(each),
      ]);
    });
    fill(result, h("div.progress", { role: "status" }, bar, step));
    await loading;
    controls.disabled = false;
  }

  const options = h(
    "div.controls",
    field("Format (--as)", input("kind", "", { placeholder: "Recognised" })),
    field("Bare codes' system (--system)", input("system", "", { placeholder: "ICD10CM" })),
    checkbox("Replace a source that clashes (--replace)", "replace"),
  );
  const demo = button("Load the demo", () => load((api) => api.post("demo")));
  demo.hidden = info.sources.length > 0;
  const controls = h(
    "fieldset.stack",
    h(
      "div.drop",
      picker,
      muted(
        "Drop ontologies, mappings, patients or trials here. Send a cohort's tables together, and a folder as a zip.",
      ),
    ),
    h(
      "div.controls",
      field("Name", input("name", "", { placeholder: "From the file" }), "grow"),
      submit("Upload"),
      demo,
    ),
    disclosure("Options", () => options),
  );
  const entry = form(
    "stack",
    (values) => load((_, bar, step) => send([...picker.files], values, bar, step)),
    controls,
    chosen,
  );
  entry.addEventListener("input", describe);
  entry.addEventListener("dragover", (event) => event.preventDefault());
  entry.addEventListener("drop", (event) => {
    event.preventDefault();
    picker.files = event.dataTransfer.files;
    describe();
  });
  return panel("Add data", padded(entry, result));
}

// Unlike fetch, XMLHttpRequest says how much has been sent.
function send(files, options, bar, step) {
  const request = new XMLHttpRequest();
  const parts = { file: files.map((file) => file.name), size: files.map((file) => file.size) };
  request.open("POST", `/api/uploads${query({ ...parts, ...options })}`);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / (total || 1);
    fill(
      step,
      `Sending ${count(files.length, "file")}: ${(loaded / 1e6).toFixed(1)} of ${(total / 1e6).toFixed(1)} MB`,
    );
  };
  request.upload.onload = () => {
    bar.removeAttribute("value");
    fill(step, "Reading");
  };
  return new Promise((resolve, reject) => {
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onload = () =>
      request.status === 200
        ? resolve(JSON.parse(request.response))
        : reject(refusal(request.status, request.response));
    request.send(new Blob(files));
  });
}
