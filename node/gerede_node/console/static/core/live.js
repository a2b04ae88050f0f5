// Keeps the screen up to date. While it is drawn, a page names what it reads; each reading is then
// repeated for as long as some drawing names it, and a new answer draws the screen again.
//
// The console polls instead of following /v1/events: a busy node writes more records than a page
// can take, and the answers are the node's to compute. A reading has one request open at a time,
// rests in proportion to what it cost, and is not repeated while the node's digest stands still.

import { address, get, getAll } from "./api.js";
import { patch } from "./dom.js";

const TICK_MS = 200;
const MIN_REST_MS = 600;
const MAX_REST_MS = 30_000;
const RETRY_MS = 2000;
// So that no reading keeps a node at work for more than a fifth of the time.
const REST_PER_WORK = 4;

const readings = new Map();
// By root element: what describes its content.
const screens = new Map();
let named, pending;

class Reading {
  data = undefined;
  error = undefined;
  dueAt = 0;
  open = null;

  restart() {
    this.open?.abort();
    Object.assign(this, { open: null, dueAt: 0, digest: undefined });
  }

  isDue(digest) {
    const changed = this.always || this.error || this.digest !== digest || !this.dueAt;
    return !this.open && changed && performance.now() >= this.dueAt;
  }

  async fetch(digest) {
    const began = performance.now();
    const open = (this.open = new AbortController());
    const outcome = await this.load(open.signal).then(
      (data) => ({ data, error: undefined, time_ms: Date.now() }),
      (error) => ({ error, data: error.isPassing && !this.behind ? this.data : undefined }),
    );
    if (open.signal.aborted) return;
    const earned_ms = (performance.now() - began) * (this.always ? 1 : REST_PER_WORK);
    const rest_ms = Math.min(MAX_REST_MS, Math.max(MIN_REST_MS, earned_ms));
    const dueAt = performance.now() + (outcome.error ? RETRY_MS : rest_ms);
    Object.assign(this, outcome, { open: null, dueAt, digest, behind: false });
    redraw();
  }
}

/**
 * The latest `{ data, error }` of `load(signal)`. A new `variant` is loaded at once, and is
 * `behind`, with the old data, meanwhile. `always` is for what changes with no new record here.
 */
export function watch(key, load, { always = false, variant } = {}) {
  if (!readings.has(key)) readings.set(key, new Reading());
  const reading = readings.get(key);
  if (reading.variant !== variant) Object.assign(reading, { behind: true }).restart();
  named.add(key);
  return Object.assign(reading, { load, always, variant });
}

/** Makes a function that reads a path with `fetcher`. Each `as_of` is a variant of one reading. */
export const reader =
  (fetcher) =>
  (names, query = {}, variant = query.as_of) => {
    const key = `${fetcher.name} ${address(names, { ...query, as_of: null })}`;
    return watch(key, (signal) => fetcher(names, { query, signal }), { variant });
  };

export const read = reader(get);
export const readAll = reader(getAll);

export const status = () =>
  watch("status", (signal) => get(["status"], { signal }), { always: true });

/** Reads everything again now, as after a write. */
export function refresh() {
  for (const reading of readings.values()) reading.restart();
  redraw();
}

/** Drops all that was read, as when the token changes. */
export function forget() {
  refresh();
  readings.clear();
}

export function redraw() {
  pending ??= requestAnimationFrame(draw);
}

export function draw() {
  cancelAnimationFrame(pending);
  [pending, named] = [null, new Set()];
  for (const [root, describe] of screens) patch(root, describe());
  for (const [key, reading] of readings) {
    if (named.has(key)) continue;
    reading.restart();
    readings.delete(key);
  }
  poll();
}

function poll() {
  if (document.hidden) return;
  const digest = readings.get("status")?.data?.digest;
  for (const reading of readings.values()) if (reading.isDue(digest)) reading.fetch(digest);
}

/** Keeps `root` drawn, as the page or a dialog over it, until `hide`. */
export function show(root, describe) {
  screens.set(root, describe);
  draw();
}

export function hide(root) {
  screens.delete(root);
  redraw();
}

setInterval(poll, TICK_MS);
