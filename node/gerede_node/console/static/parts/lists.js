// The one way to list: a page at a time, with filters.
//
// A list's parameter in the URL holds the cursors of all the pages up to this one. So there is a
// way back, also after a reload or from a link.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { reader } from "../core/live.js";
import { amend, amended, here } from "../core/place.js";
import { loaded } from "./knowing.js";

const trailOf = (parameter) => here().query[parameter]?.split(".") ?? [];

/** A node may end a page before its filter has found anything. */
async function getSome(names, { query, signal }) {
  let page = { next: query.cursor };
  do page = await get(names, { query: { ...query, cursor: page.next }, signal });
  while (page.next && !page.items.length);
  return page;
}

/** A reading of the page of a list that the URL's `parameter` leads to. */
export function paged(names, query, { parameter = "cursor", variant } = {}) {
  const cursor = trailOf(parameter).at(-1);
  return { ...reader(getSome)(names, { ...query, cursor }, variant), parameter };
}

/** The same, of items that are all at hand. */
export function sliced(items, limit, parameter = "cursor") {
  const first = Number(trailOf(parameter).at(-1) ?? 0);
  const next = first + limit < items.length ? first + limit : null;
  return { data: { items: first >= 0 ? items.slice(first, first + limit) : [], next }, parameter };
}

/** A link that changes what a section lists. The reader goes on from the section's top. */
export function turn(text, changes) {
  function onclick({ currentTarget }) {
    const section = currentTarget.closest("section");
    section.focus({ preventScroll: true });
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  }
  return h("a", { href: amended(changes), onclick }, text);
}

function pager({ data, parameter }) {
  const [trail, next] = [trailOf(parameter), data?.next ?? null];
  const to = (text, cursors) => turn(text, { [parameter]: cursors.join(".") });
  if (!trail.length && next === null) return null;
  return h(
    "p.pager",
    trail.length > 1 && to("⇤ First page", []),
    trail.length > 0 && to("← Previous page", trail.slice(0, -1)),
    h("span", `Page ${count(trail.length + 1)}`),
    next !== null && to("Next page →", [...trail, next]),
  );
}

/** `view(items)` of a page, or `none` if the whole list is empty. */
export function listing(page, view, none) {
  const nothing = trailOf(page.parameter).length ? h("p.quiet", "This page is empty.") : none;
  return [loaded(page, ({ items }) => (items.length ? view(items) : nothing)), pager(page)];
}

/** One of several views. Each choice is its text and the parameters that it sets. */
export function choices(label, options) {
  const { query } = here();
  const choice = ([text, changes]) => {
    const chosen = Object.entries(changes).every(([key, it]) => (query[key] ?? null) === it);
    const target = amended({ ...changes, cursor: null });
    return h("a", { href: target, "aria-current": chosen && "true" }, text);
  };
  return h("nav.choices", { "aria-label": label }, options.map(choice));
}

/** A box for a part of a name, in any letter case. Its text is the URL's `name`. */
export function filter() {
  const label = "Filter by name";
  return h("input", {
    type: "search",
    dir: "auto",
    placeholder: label,
    "aria-label": label,
    value: here().query.name,
    oninput: (event) => amend({ name: event.target.value, cursor: null }),
  });
}

export const wanted = () => here().query.name?.trim() ?? "";
