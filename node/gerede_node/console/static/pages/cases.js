// The cases of one type, a snapshot in each line.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { read } from "../core/live.js";
import { href } from "../core/place.js";
import { choices, empty, heading, loaded, pager, section, table } from "../parts/blocks.js";
import { isScored, slotValue } from "../parts/slots.js";
import { link, name, tag } from "../parts/text.js";

const MAX_SLOTS = 5;
const EXAMPLE = [
  ["case-types", { source: "operator", name: "incident", slots: { cause: { mode: "fused" } } }],
  ["rows", { source: "scout", type: "incident", case: "4711", slot: "cause", value: "disk" }],
];
const VIEWS = [
  ["All", { closed: null, contested: null }],
  ["Open", { closed: "false", contested: null }],
  ["Contested", { closed: null, contested: "true" }],
  ["Closed", { closed: "true", contested: null }],
];

function snapshots(type, { closed, contested, cursor }) {
  const cases = read(["cases", type.name], { limit: 30, closed, contested, cursor });
  // A phone has room for one slot, and one that sources may disagree on says the most.
  const slots = Object.keys(type.slots).slice(0, MAX_SLOTS);
  const main = slots.find((it) => isScored(type.slots[it])) ?? slots[0];
  const columns = [
    {
      title: "Case",
      cell: (it) => [h("b", link("cases", type.name, it.case)), it.closed && tag("closed")],
    },
    ...slots.map((slot) => ({
      title: name(slot),
      class: slot !== main && "wide",
      cell: (it) => slotValue(it.slots[slot]),
    })),
    { title: "Rows", class: "number wide", cell: (it) => count(it.rows) },
  ];
  function view({ items, next }) {
    if (items.length) return [table(columns, items, (it) => ({ key: it.case })), pager(next)];
    if (closed || contested || cursor) return [h("p.quiet", "No case fits."), pager(next)];
    const given = type.slots[main];
    const kind = given.mode === "estimate" ? "number" : given.type;
    const value = given.values?.[0] ?? { number: 1, boolean: true, set: ["text"] }[kind] ?? "text";
    const row = { source: "scout", type: type.name, case: "1", slot: main, value };
    return empty("A case begins with its first row:", ["rows", row]);
  }
  return section(name(type.name), choices("Which cases", VIEWS), loaded(cases, view));
}

export function casesPage(query, wanted) {
  function view({ items }) {
    if (!items.length)
      return empty("There are no case types yet. Define one, and add a row:", ...EXAMPLE);
    const type = wanted ? items.find((it) => it.name === wanted) : items[0];
    const choice = (it) =>
      h(
        "a",
        { href: href(["cases", it.name]), "aria-current": it === type && "true" },
        name(it.name),
      );
    return [
      h("nav.choices.types", { "aria-label": "Case types" }, items.map(choice)),
      type ? snapshots(type, query) : h("p.problem", "There is no case type ", name(wanted), "."),
    ];
  }
  const lede =
    "Files that many agents fill in. Where they disagree, every candidate stays in view.";
  return [heading({ title: "Cases", lede }), loaded(read(["case-types"], { limit: 1000 }), view)];
}
