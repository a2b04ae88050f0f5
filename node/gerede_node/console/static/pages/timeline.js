// A case through time: the slider that sets `as_of`, and what was written up to then.

import { h } from "../core/dom.js";
import { fraction, second, timeOf } from "../core/format.js";
import { read } from "../core/live.js";
import { amend, amended } from "../core/place.js";
import { table } from "../parts/blocks.js";
import { retract } from "../parts/retracting.js";
import { agent, ago, name, nothing, some, tag, value } from "../parts/text.js";

// The slider stops at this many of the latest records, and as often again among all the earlier.
const STOPS = 200;
const MAX_ALSO = 3;
const IGNORED = {
  retracted: "It was taken back.",
  late: "It came after the case was closed.",
  misfit: "The type, as it is defined here, has no place for it.",
  muted: "Its source is muted.",
};

const goingTo = (time_ms) => ({ as_of: time_ms && new Date(time_ms).toISOString(), cursor: null });

function stopsOf(place) {
  const latest = read(["records"], { ...place, order: "newest", limit: STOPS }).data;
  const times = latest?.items.map((it) => timeOf(it.id)).reverse() ?? [];
  const oldest = latest?.next && read(["records"], { ...place, limit: 1 }).data?.items[0];
  const start = oldest ? timeOf(oldest.id) : null;
  const between = (_, index) => Math.round(start + ((times[0] - start) * index) / STOPS);
  return [...new Set([...(oldest ? Array.from({ length: STOPS }, between) : []), ...times])];
}

/** Its last stop is now. */
export function slider(place, as_of_ms) {
  const [stops, isPast] = [stopsOf(place), as_of_ms !== undefined];
  const passed = stops.findLastIndex((it) => it <= as_of_ms);
  const text = isPast ? second(as_of_ms) : "now";
  const range = {
    type: "range",
    min: 0,
    max: stops.length,
    value: isPast ? Math.max(0, passed) : stops.length,
    oninput: (event) => amend(goingTo(stops[event.target.value])),
  };
  const back = h("a", { href: amended(goingTo(null)) }, "Back to now, to make changes");
  if (!stops.length && !isPast) return null;
  return h(
    "div.timeline",
    { class: isPast && "past" },
    h("p", h("span", "As of ", h("strong", text)), isPast && h("small", back)),
    h("input", { ...range, "aria-label": "As of", "aria-valuetext": text }),
    h("small", h("span", stops.length > 0 && second(stops[0])), h("span", "now")),
  );
}

const SAYINGS = {
  row: (it) => [value(it.value), it.belief != null && h("small", ` at ${fraction(it.belief)}`)],
  resolution: (it) => [
    [nothing("resolves it as "), value(it.truth)],
    it.also?.length > 0 && [nothing(", or "), some(it.also, value, MAX_ALSO)],
  ],
  alias: (it) => [nothing("equates "), value(it.value), nothing(" with "), value(it.same_as)],
  closing: (it) => nothing(it.closed === false ? "reopens the case" : "closes the case"),
};

export function events(items, as_of) {
  const said = ({ record, ignored }) => [
    h("span.said", SAYINGS[record.kind]?.(record)),
    ignored &&
      h("span", { title: IGNORED[ignored] }, tag(ignored, ignored !== "retracted" && "warn")),
    record.note && h("small.note", value(record.note, 300)),
  ];
  const moment = ({ record: { id } }) => h("a", { href: amended(goingTo(timeOf(id))) }, ago(id));
  const columns = [
    { title: "Source", cell: (it) => agent(it.record.source) },
    { title: "Slot", cell: (it) => (it.record.slot ? name(it.record.slot) : nothing()) },
    { title: "Says", cell: said },
    { title: "When", class: "number wide", cell: moment },
    {
      title: h("span.unseen", "Action"),
      class: "number",
      cell: (it) => !as_of && it.ignored !== "retracted" && retract(it.record),
    },
  ];
  return table(columns, items, (it) => ({ key: it.record.id, class: it.ignored && "ignored" }));
}
