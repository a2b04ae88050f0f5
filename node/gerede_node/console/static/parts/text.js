// Names, values and times. Users' text is isolated, so its direction cannot reorder ours.

import { h } from "../core/dom.js";
import { age, second, shortened, spelling, timeOf, words } from "../core/format.js";
import { href } from "../core/place.js";
import { firstOf, folding } from "./folding.js";

const MAX_NAMES = 8;
const MAX_UNBROKEN = 14;

/** A table may break a long text anywhere, but not a short one. */
const sizeOf = (text) => text?.length <= MAX_UNBROKEN && "short";

/** One with a space at either end gets quotes, or it would pass for another. */
export const name = (text) =>
  h("bdi", { class: /^\s|\s$/.test(text) ? "padded" : sizeOf(text) }, text);
export const link = (...names) => h("a", { href: href(names) }, name(names.at(-1)));
export const agent = (text) =>
  /^erased-[0-9a-f]{24}$/.test(text) ? nothing("(erased)") : link("agents", text);
export const slotName = ({ type, case: title, slot }) =>
  [type, title, slot].map((it, index) => [index > 0 && " / ", name(it)]);
export const tag = (text, tone) => h("span.tag", { class: tone }, text);
export const nothing = (text = "—") => h("span.quiet", text);

const isolated = (given, content) =>
  h("bdi", { class: typeof given === "string" ? sizeOf(given) : "json" }, content);

/** The start of a value, for inside a link or a button that leads to the rest. */
export const brief = (given, length = 160) => isolated(given, shortened(spelling(given), length));

export function value(given, length = 160) {
  const whole = spelling(given);
  const short = shortened(whole, length);
  const closed = (opener) => [short, " ", opener("show all")];
  return isolated(given, short === whole ? whole : folding(closed, () => whole));
}

export const separated = (items) => items.map((item, index) => [index > 0 && ", ", item]);

export const listed = (items) =>
  items.length > 1 ? [separated(items.slice(0, -1)), " and ", items.at(-1)] : items;

/** The first few items in a line, which opens to all. */
export function some(items, show, most) {
  const view = (shown) => separated(shown.map((it) => show(it)));
  return h(
    "span",
    firstOf(items, most, view, (button) => [" and ", button]),
  );
}

/** For an answer that the node has cut short. */
export const cutShort = (answer, query) =>
  answer?.truncated &&
  h(
    "p.caution",
    "The node lists only a part of this. ",
    h("a", { href: href(["records"], query) }, "See all its records"),
  );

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
