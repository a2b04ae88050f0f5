// One case: its snapshot, now or at any moment of its history.

import { h } from "../core/dom.js";
import { fraction, plural, second, timeOf } from "../core/format.js";
import { read } from "../core/live.js";
import { amend, href } from "../core/place.js";
import { aliasesOf } from "../parts/aliases.js";
import { heading, loaded, pager, section, table } from "../parts/blocks.js";
import { retract } from "../parts/forms.js";
import { agent, ago, name, tag, value } from "../parts/text.js";
import { slotBlock } from "./slot.js";

const ROWS = 50;

/** A stop for each moment at which a row was written, and a last one for now. */
function slider(rows, as_of_ms) {
  const stops = [...new Set(rows.map((row) => timeOf(row.id)))].sort((a, b) => a - b);
  const position = as_of_ms
    ? Math.max(
        0,
        stops.findLastIndex((it) => it <= as_of_ms),
      )
    : stops.length;
  const text = as_of_ms ? second(as_of_ms) : "now";
  function oninput(event) {
    const stop = stops[event.target.value];
    amend({ as_of: stop && new Date(stop).toISOString() });
  }
  const range = { type: "range", min: 0, max: stops.length, value: position };
  return h(
    "label.timeline",
    { class: as_of_ms && "past" },
    h("span", "As of ", h("strong", text)),
    h("input", { ...range, oninput, "aria-label": "As of", "aria-valuetext": text }),
    h("small", h("span", second(stops[0])), h("span", "now")),
  );
}

function history({ items, next }, as_of_ms) {
  const said = (row) => [
    h("span.said", value(row.value)),
    row.belief !== null && h("small", ` at ${fraction(row.belief)}`),
    row.late && tag("late", "warn"),
    row.retracted && tag("retracted"),
    row.note && h("small.note", value(row.note, 300)),
  ];
  const columns = [
    { title: "Source", cell: (it) => agent(it.source) },
    { title: "Slot", cell: (it) => name(it.slot) },
    { title: "Value", cell: said },
    { title: "When", class: "number wide", cell: (it) => ago(it.id) },
    {
      title: h("span.unseen", "Action"),
      class: "number",
      cell: (it) => !it.retracted && retract(it, "row"),
    },
  ];
  const state = (row) => (timeOf(row.id) > as_of_ms ? "future" : row.retracted && "retracted");
  if (!items.length) return h("p.quiet", "Nobody has added a row to this case.");
  return [table(columns, items, (it) => ({ key: it.id, class: state(it) })), pager(next)];
}

export function casePage({ as_of, cursor }, type, title) {
  const place = { type, case: title };
  const as_of_ms = Date.parse(as_of);
  const definition = read(["case-types", type]);
  const snapshot = read(["cases", type, title], { as_of, explain: true });
  const rows = read(["cases", type, title, "rows"], { order: "newest", limit: ROWS, cursor });
  function slots(defined, answer) {
    const hasFused = Object.values(defined).some((it) => it.mode === "fused");
    const aliases = hasFused ? aliasesOf(place, as_of) : { data: [] };
    const isWhole = !cursor && rows.data?.next === null;
    const context = { aliases: aliases.data ?? [], rows: isWhole ? rows.data.items : null, as_of };
    return [
      Object.entries(answer.slots).map(([slot, it]) =>
        slotBlock({ ...place, slot }, defined[slot] ?? {}, it, context),
      ),
      // The slots do not wait for their aliases.
      loaded(aliases, () => null),
    ];
  }
  const view = ({ slots: defined }) => [
    rows.data?.items.length > 0 && slider(rows.data.items, as_of_ms),
    h(
      "div.columns.narrow-first",
      section(
        "Snapshot",
        null,
        h(
          "div.snapshot",
          { "aria-busy": snapshot.behind && "true" },
          loaded(snapshot, (it) => slots(defined, it)),
        ),
      ),
      section(
        "Rows",
        "Newest first",
        loaded(rows, (it) => history(it, as_of_ms)),
      ),
    ),
  ];
  return [
    heading({
      above: [
        ["Cases", "cases"],
        [type, "cases", type],
      ],
      title: name(title),
      lede: snapshot.data && [
        plural(snapshot.data.rows, "row"),
        tag(snapshot.data.closed ? "closed" : "open"),
      ],
      actions: h("a.button", { href: href(["cluster"], place) }, "Compare nodes"),
    }),
    loaded(definition, view),
  ];
}
