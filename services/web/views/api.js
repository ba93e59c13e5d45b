// The API's reference, drawn from its OpenAPI document.

import { query } from "../client.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { field, form, input, submit, textarea } from "../forms.js";
import { code } from "../links.js";
import { badge, disclosure, heading, muted, panel, prose, region } from "../widgets.js";

const SHOWN = 20_000;

export default async function reference(_, api) {
  const { paths, components, info } = await (await api.send("/openapi.json")).json();
  const groups = {};
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const route = { ...operation, path, method: method.toUpperCase() };
      const summary = [
        h("span.method", badge(route.method)),
        h("code", path),
        h("span.grow.muted", prose(route.description?.split("\n")[0] ?? "")),
      ];
      (groups[route.tags?.at(-1) ?? "other"] ??= []).push(
        disclosure(summary, () => details(route, components.schemas)),
      );
    }
  }
  const about = prose("Programs send the server's token as `Authorization: Bearer TOKEN`.");
  const title = (tag) =>
    ["sparql", "fhir", "ecl"].includes(tag) ? tag.toUpperCase() : capital(tag);
  return h(
    "div.stack",
    heading(`API ${info.version}`, about, h("a.button", { href: "/openapi.json" }, "openapi.json")),
    Object.entries(groups).map(([tag, routes]) => panel(title(tag), routes)),
  );
}

function details({ path, method, description, parameters = [], requestBody, responses }, schemas) {
  const result = region();
  const jsonOf = (message) => message?.content?.["application/json"]?.schema;
  const [sent, received] = [jsonOf(requestBody), jsonOf(responses[200])];

  function send({ "request body": body, ...values }) {
    const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name]));
    const url =
      filled +
      query(
        Object.fromEntries(
          parameters.filter((p) => p.in === "query").map((p) => [p.name, values[p.name]]),
        ),
      );
    result.show(async (api) => {
      const text = await (
        await api.send(url, {
          method,
          body,
          headers: body ? { "Content-Type": "application/json" } : {},
        })
      ).text();
      const shown = /^[[{]/.test(text) ? JSON.stringify(JSON.parse(text), null, 2) : text;
      return [
        code(`${method} ${url}`),
        h("pre", { tabindex: 0 }, shown.slice(0, SHOWN)),
        shown.length > SHOWN && muted("Only the start is shown."),
      ];
    });
  }
  const fields = parameters.map(({ name, required, schema, description: title }) =>
    field(
      required ? `${name} (required)` : name,
      input(name, schema.default, { required, title, placeholder: outline(schema, schemas) }),
    ),
  );
  const shape = (name, schema) =>
    schema && h("div", h("h3", name), h("pre", { tabindex: 0 }, outline(schema, schemas)));
  const body =
    sent && field("JSON body", textarea("request body", "{}", { rows: 3, class: "code" }));
  return h(
    "div.stack",
    description?.includes("\n") && h("p.reading", prose(description)),
    form("stack", send, body, h("div.controls", fields, submit("Send"))),
    result,
    h("div.columns", shape("Request", sent), shape("Response", received)),
  );
}

/** A JSON schema in the brief notation of a type. */
function outline(schema, schemas, within = []) {
  const inner = (each) => outline(each, schemas, within);
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return within.includes(name) ? name : outline(schemas[name], schemas, [...within, name]);
  }
  if (schema.anyOf) return schema.anyOf.map(inner).join(" | ");
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" | ");
  if (schema.items) return `[${inner(schema.items)}]`;
  if (schema.additionalProperties?.constructor === Object)
    return `{ name: ${inner(schema.additionalProperties)} }`;
  if (!schema.properties) return schema.type ?? "any";
  const lines = Object.entries(schema.properties).map(([name, each]) => {
    const usual = each.default == null ? "" : ` = ${JSON.stringify(each.default)}`;
    return `${name}${schema.required?.includes(name) ? "" : "?"}: ${inner(each)}${usual}`;
  });
  return `{\n${lines.join("\n").replace(/^/gm, "  ")}\n}`;
}
