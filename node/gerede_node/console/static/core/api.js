// Requests to the node that served this page.

import { sentence, words } from "./format.js";

const TOKEN = "gerede.token";
// A browser opens six connections to an origin. Reads leave two for writes and for other tabs.
const MAX_READS = 4;

// The longest that a node lets a request wait for its work.
export const LONG_S = 300;

const PLACE = /^(?:record \d+(?:, field `([^`]*)`)?|query parameter `([^`]*)`|in the path): /;

/** Why a request failed, in a form's words. With the status 0, the node has not answered. */
export class Failure extends Error {
  constructor(status, detail, more) {
    const [place = "", inRecord, inQuery] = detail.match(PLACE) ?? [];
    const field = inRecord ?? inQuery;
    const cause = detail
      .slice(place.length)
      .replace(/^expected `str` of length <= (\d+)/, "it takes at most $1 characters")
      .replaceAll("`", "");
    super(sentence(field ? `${words(field)}: ${cause}` : cause));
    Object.assign(this, { status, field }, more);
  }

  /** Of this node, or of the peer that it was to pass the request to. */
  get isSilence() {
    return this.status === 0 || this.status === 502;
  }

  /** It says nothing about what was asked, so the last answer may still hold. */
  get isPassing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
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
  let response, text;
  try {
    response = await fetch(`v1/${address(names, query)}`, options);
    text = await response.text();
  } catch {
    throw new Failure(0, "the node does not answer", { isLate: signal?.aborted });
  }
  if (response.ok) return parse(text);
  const { status } = response;
  if (!response.headers.get("Content-Type")?.includes("problem+json")) {
    // A proxy speaks for a node that it cannot reach.
    throw new Failure(status < 500 ? status : 0, `the reply has the status ${status}`);
  }
  const realm = response.headers.get("WWW-Authenticate")?.match(/realm="(.*)"/)?.[1];
  throw new Failure(status, parse(text).detail, { cluster: realm && decodeURIComponent(realm) });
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

/** A GET that waits its turn, and then at most `patience_ms` beyond its `timeout` for the reply. */
export async function get(names, { signal, patience_ms = 20_000, ...options } = {}) {
  if (reading < MAX_READS) reading += 1;
  else await new Promise((resolve) => queue.push(resolve));
  try {
    const limit = AbortSignal.timeout(patience_ms + 1000 * (options.query?.timeout ?? 0));
    const limits = [signal, limit].filter(Boolean);
    return await request("GET", names, { ...options, signal: AbortSignal.any(limits) });
  } finally {
    if (queue.length) queue.shift()();
    else reading -= 1;
  }
}

/** The items of every page of a list. */
export async function getAll(names, { query, signal }) {
  const found = [];
  let cursor;
  do {
    const page = await get(names, { query: { ...query, limit: 1000, cursor }, signal });
    found.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return found;
}
