// The cases of one type, a snapshot in each line.

import { h } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { readAll } from "../core/live.js";
import { amended, href } from "../core/place.js";
import { heading, section, table } from "../parts/blocks.js";
import { empty, loaded, unheard } from "../parts/knowing.js";
import { choices, filter, listing, paged, wanted } from "../parts/lists.js";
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

function snapshots(type, { closed, contested, slots: isWhole }) {
  const contains = wanted();
  const cases = paged(["cases", type.name], { limit: 30, closed, contested, contains });
  const all = Object.keys(type.slots);
  const slots = isWhole ? all : all.slice(0, MAX_SLOTS);
  // A phone has room for one slot, and one that sources may disagree on says the most.
  const main = slots.find((it) => isScored(type.slots[it])) ?? slots[0];
  const columns = [
    {
      title: "Case",
      cell: (it) => [h("b", link("cases", type.name, it.case)), it.closed && tag("closed")],
    },
    ...slots.map((slot) => ({
      title: name(slot),
      class: !isWhole && slot !== main && "wide",
      cell: (it) => slotValue(it.slots[slot]),
    })),
    { title: "Rows", class: "number wide", cell: (it) => count(it.rows) },
  ];
  const widen = (most, attributes) =>
    all.length > most &&
    h(
      "a",
      { href: amended({ slots: "all" }), ...attributes },
      `Show all ${plural(all.length, "slot")}`,
    );
  const view = (items) => [
    table(columns, items, (it) => ({ key: it.case })),
    !isWhole && h("p.aside", widen(MAX_SLOTS) || widen(1, { class: "phone" })),
  ];
  const given = type.slots[main];
  const kind = given.mode === "estimate" ? "number" : given.type;
  const value = given.values?.[0] ?? { number: 1, boolean: true, set: ["text"] }[kind] ?? "text";
  const row = { source: "scout", type: type.name, case: "1", slot: main, value };
  const none =
    closed || contested || contains
      ? unheard("No case fits.")
      : empty("It has no cases yet.", "One begins with its first row:", ["rows", row]);
  const controls = h("div.controls", choices("Which cases", VIEWS), filter());
  return section(name(type.name), controls, listing(cases, view, none));
}

export function casesPage(query, asked) {
  function view(items) {
    if (!items.length)
      return empty("There are no case types yet.", "Define one, and add a row:", ...EXAMPLE);
    const type = asked ? items.find((it) => it.name === asked) : items[0];
    const choice = (it) =>
      h(
        "a",
        { href: href(["cases", it.name]), "aria-current": it === type && "true" },
        name(it.name),
      );
    return [
      h("nav.choices.types", { "aria-label": "Case types" }, items.map(choice)),
      type ? snapshots(type, query) : unheard("No case type ", name(asked), " has been defined."),
    ];
  }
  const lede =
    "Files that many agents fill in. Where they disagree, every candidate stays in view.";
  return [heading({ title: "Cases", lede }), loaded(readAll(["case-types"]), view)];
}
