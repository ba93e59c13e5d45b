// The public API. The token travels in a cookie, which scripts cannot read.

export const UNREACHABLE = "The server does not answer. Check that `medkin serve` is running.";

/** A query string without the empty values. A list repeats its name. */
export function query(values = {}) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value].flat().map((v) => [name, v]),
  );
  const text = String(new URLSearchParams(pairs.filter(([, v]) => v != null && v !== "")));
  return text && `?${text}`;
}

/** A refusal in the server's own words. It is `final` if asking again would not help. */
export function refusal(status, body) {
  const error = new Error(`The server answered with status ${status}.`);
  try {
    error.message = JSON.parse(body).detail ?? body;
  } catch {
    // A proxy's own page says no more than its status does.
  }
  return Object.assign(error, { final: status < 500 && ![401, 429].includes(status) });
}

/** Requests that end with `signal`, and gather the warnings of their answers. */
export function client(signal) {
  const warnings = new Set();

  async function send(url, options) {
    const response = await fetch(url, { signal, ...options }).catch((error) => {
      throw signal?.aborted ? error : new Error(UNREACHABLE);
    });
    if (!response.ok) throw refusal(response.status, await response.text());
    for (const each of JSON.parse(response.headers.get("Medkin-Warnings") ?? "[]"))
      warnings.add(each);
    return response;
  }

  const json =
    (method) =>
    async (path, body = {}) => {
      const headers = { "Content-Type": "application/json" };
      return (await send(`/api/${path}`, { method, headers, body: JSON.stringify(body) })).json();
    };
  const get = async (path, values) => (await send(`/api/${path}${query(values)}`)).json();
  return { warnings, signal, send, get, post: json("POST"), put: json("PUT") };
}

/** Who is signed in, and whether they may change anything. The shell fills it in. */
export const session = {};
