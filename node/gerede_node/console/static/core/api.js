// Requests to the node that served this page.

const TOKEN = "gerede.token";
// A browser opens six connections to an origin. Reads leave two for writes and for other tabs.
const MAX_READS = 4;

// The longest that a node lets a request wait for its work.
export const LONG_S = 300;

class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? "";
export const setToken = (text) => sessionStorage.setItem(TOKEN, text);

/** Joins names into a path, with a query of the parameters that have a value. */
export function address(names, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const search = given.length ? `?${new URLSearchParams(given)}` : "";
  return names.map(encodeURIComponent).join("/") + search;
}

/** Asks this node or, through it, the peer named `node`. */
export async function request(method, names, { query, body, node, signal } = {}) {
  const headers = {};
  if (token()) headers.Authorization = `Bearer ${token()}`;
  if (node) headers["Gerede-Node"] = encodeURIComponent(node);
  if (body) headers["Content-Type"] = "application/json";
  const options = { method, headers, signal, cache: "no-store", body: JSON.stringify(body) };
  const response = await fetch(`v1/${address(names, query)}`, options).catch(() => {
    throw new Refusal(0, "The node does not answer.");
  });
  const text = await response.text();
  if (response.ok) return parse(text);
  const isProblem = response.headers.get("Content-Type")?.includes("problem+json");
  throw new Refusal(response.status, isProblem ? parse(text).detail : response.statusText);
}

/** A number too long for a float keeps its digits, to be shown and sent back as it came. */
export function parse(text) {
  if (!/[:,[]-?\d{16}|^-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context
      ? JSON.rawJSON(context.source)
      : value,
  );
}

let reading = 0;
const queue = [];

/** A GET that waits its turn, and then at most `patience_ms` for the reply. */
export async function get(names, { signal, patience_ms = 20_000, ...options } = {}) {
  if (reading < MAX_READS) reading += 1;
  else await new Promise((resolve) => queue.push(resolve));
  try {
    const limits = [signal, AbortSignal.timeout(patience_ms)].filter(Boolean);
    return await request("GET", names, { ...options, signal: AbortSignal.any(limits) });
  } finally {
    if (queue.length) queue.shift()();
    else reading -= 1;
  }
}

/** The items of every page of a list. */
export async function getAll(names, { signal }) {
  const [found, query] = [[], { limit: 1000 }];
  do {
    const { items, next } = await get(names, { query, signal });
    found.push(...items);
    query.cursor = next;
  } while (query.cursor);
  return found;
}
