// The blocks that pages are made of.

import { token } from "../core/api.js";
import { h } from "../core/dom.js";
import { amend, amended, here, href } from "../core/place.js";

export function heading({ above, title, lede, actions }) {
  const crumbs = above?.map(([text, ...names]) => h("a", { href: href(names) }, h("bdi", text)));
  return h(
    "header.heading",
    h("div", crumbs && h("p.crumbs", crumbs), h("h1", title), h("p.lede", lede)),
    h("div.actions", actions),
  );
}

export const section = (title, aside, ...content) =>
  h("section", h("header", h("h2", title), h("div.aside", aside)), content);

export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);

export const figure = (label, number, note) =>
  h("div.figure", h("dt", label), h("dd", h("strong", number), h("small", note)));

/** `view(data)` once a reading has any. Data that could not be renewed stays, under the error. */
export function loaded({ data, error }, view) {
  const waiting = data === undefined && !error;
  return [
    error && h("p.problem", { role: "alert" }, error.message),
    waiting && h("p.loading", { "aria-busy": "true" }, "Reading…"),
    data !== undefined && view(data),
  ];
}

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

/** Links through a list whose cursor is kept in the URL under `parameter`. */
export function pager(next, parameter = "cursor") {
  const step = (text, cursor) => h("a", { href: amended({ [parameter]: cursor }) }, text);
  const back = here().query[parameter] !== undefined && step("← First page", null);
  return (back || next != null) && h("p.pager", back, next != null && step("Next page →", next));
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

/** What a page says when it has nothing to show: the writes that would fill it. */
export function empty(text, ...writes) {
  const credentials = token() && ' -H "Authorization: Bearer $GEREDE_TOKEN"';
  // A name from the URL must stay text in the shell that this is pasted into.
  const quoted = (body) => `'${JSON.stringify(body).replaceAll("'", "\\u0027")}'`;
  const command = ([path, body]) =>
    `curl ${new URL(`v1/${path}`, location)}${credentials} \\\n` +
    `  -H 'Content-Type: application/json' \\\n  -d ${quoted(body)}`;
  return h(
    "div.empty",
    h("p", text),
    h("pre", writes.map(command).join("\n")),
    h("p.quiet", "Or watch a made-up team at work: ", h("code", "gerede dev --sample")),
  );
}

/** A box whose text is the URL's `parameter`. */
export function filter(label, parameter) {
  const oninput = (event) => amend({ [parameter]: event.target.value, cursor: null });
  const text = here().query[parameter];
  return h("input", {
    type: "search",
    dir: "auto",
    placeholder: label,
    "aria-label": label,
    value: text,
    oninput,
  });
}
