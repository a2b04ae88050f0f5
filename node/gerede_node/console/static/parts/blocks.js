// The blocks that pages are made of.

import { h } from "../core/dom.js";
import { href } from "../core/place.js";

export function heading({ above, title, lede, actions }) {
  const crumbs = above?.map(([text, ...names]) => h("a", { href: href(names) }, h("bdi", text)));
  return h(
    "header.heading",
    h("div", crumbs && h("p.crumbs", crumbs), h("h1", title), h("p.lede", lede)),
    h("div.actions", actions),
  );
}

export const section = (title, aside, ...content) =>
  h("section", { tabindex: -1 }, h("header", h("h2", title), h("div.aside", aside)), content);

export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);

export const figure = (label, number, note) =>
  h("div.figure", h("dt", label), h("dd", h("strong", number), h("small", note)));

/** A column is `{ title, cell(item), class, sort }`. A phone leaves out the class `wide`. */
export function table(columns, items, rowAttributes) {
  const head = (it) => h("th", { scope: "col", class: it.class, "aria-sort": it.sort }, it.title);
  const cells = (item) => columns.map((it) => h("td", { class: it.class }, it.cell(item)));
  return h(
    "div.table",
    h(
      "table",
      h("thead", h("tr", columns.map(head))),
      h(
        "tbody",
        items.map((item) => h("tr", rowAttributes(item), cells(item))),
      ),
    ),
  );
}
