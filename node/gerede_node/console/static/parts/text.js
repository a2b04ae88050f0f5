// Names, values and times. Users' text is isolated, so its direction cannot reorder ours.

import { h } from "../core/dom.js";
import { age, second, shortened, spelling, timeOf, words } from "../core/format.js";
import { href } from "../core/place.js";

const MAX_NAMES = 8;

export const name = (text) => h("bdi", text);
export const link = (...names) => h("a", { href: href(names) }, name(names.at(-1)));
export const agent = (text) =>
  /^erased-[0-9a-f]{24}$/.test(text) ? nothing("(erased)") : link("agents", text);
export const tag = (text, tone) => h("span.tag", { class: tone }, text);
export const nothing = (text = "—") => h("span.quiet", text);

export const value = (given, length = 160) =>
  h("bdi", { class: typeof given !== "string" && "json" }, shortened(spelling(given), length));

export const separated = (items) => items.map((item, index) => [index > 0 && ", ", item]);

export const listed = (items) =>
  items.length > 1 ? [separated(items.slice(0, -1)), " and ", items.at(-1)] : items;

/** The first few items, and how many more there are. */
export function some(items, show, most) {
  const more = items.length - most;
  return [separated(items.slice(0, most).map((it) => show(it))), more > 0 && ` and ${more} more`];
}

export const agents = (names) => some(names, agent, MAX_NAMES);

export const ago = (id) => when(timeOf(id));

export function when(time_ms) {
  const datetime = new Date(time_ms).toISOString();
  return h("time", { datetime, title: second(time_ms) }, age(time_ms));
}

export const alarms = (trust) => [
  trust.muted && tag("muted"),
  trust.alarms.map((alarm) => tag(words(alarm), "bad")),
];

export const verdict = (truth) =>
  truth !== null && tag(`resolved ${truth}`, truth ? "good" : "bad");
