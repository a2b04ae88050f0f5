// One case: its snapshot, now or at any moment of its history.

import { h } from "../core/dom.js";
import { momentOf, plural } from "../core/format.js";
import { read } from "../core/live.js";
import { amended, href } from "../core/place.js";
import { aliasesOf } from "../parts/aliases.js";
import { heading, section } from "../parts/blocks.js";
import { loaded, unheard } from "../parts/knowing.js";
import { listing, paged } from "../parts/lists.js";
import { cutShort, name, tag } from "../parts/text.js";
import { slotBlock } from "./slot.js";
import { events, slider } from "./timeline.js";

const RECORDS = 50;

const badTime = () =>
  h(
    "p.problem",
    { role: "alert" },
    "The address names no moment. One is written as 2026-01-31T09:30:00Z, with its zone. ",
    h("a", { href: amended({ as_of: null }) }, "Show the case as it is now"),
  );

function slots(place, defined, snapshot, { rows, as_of }) {
  const hasFused = Object.values(defined).some((it) => it.mode === "fused");
  const aliases = hasFused ? aliasesOf(place, as_of) : { data: [] };
  const context = { aliases: aliases.data ?? [], rows, as_of };
  return [
    Object.entries(snapshot.slots).map(([slot, it]) =>
      slotBlock({ ...place, slot }, defined[slot] ?? {}, it, context),
    ),
    cutShort(snapshot, place),
    // The slots do not wait for their aliases.
    loaded(aliases, () => null),
  ];
}

/** The lede and the content. Everything is read as of one moment. */
function view(place, as_of, isFirstPage) {
  const names = ["cases", place.type, place.case];
  const definition = read(["case-types", place.type], { as_of });
  const snapshot = read(names, { as_of, explain: true });
  const history = paged([...names, "history"], { order: "newest", limit: RECORDS, as_of });
  const isWhole = isFirstPage && history.data?.next === null;
  if (isWhole && !history.data.items.length) {
    const text = as_of ? "Nothing had been written to it yet." : "No record is about this case.";
    return [as_of ? "Not yet heard of." : "Not heard of.", unheard(text)];
  }
  const isLiveRow = (it) => it.record.kind === "row" && !it.ignored;
  const rows = isWhole ? history.data.items.filter(isLiveRow).map((it) => it.record) : null;
  const part = (title, aside, isBehind, content) =>
    section(title, aside, h("div.moment", { "aria-busy": isBehind && "true" }, content));
  const content = (type) =>
    h(
      "div.columns.narrow-first",
      part(
        "Snapshot",
        null,
        snapshot.behind || definition.behind,
        loaded(snapshot, (it) => slots(place, type.slots, it, { rows, as_of })),
      ),
      part(
        "History",
        "Newest first",
        history.behind,
        listing(history, (it) => events(it, as_of)),
      ),
    );
  const { rows: count, closed } = snapshot.data ?? {};
  const lede = snapshot.data && [plural(count, "row"), tag(closed ? "closed" : "open")];
  return [lede, loaded(definition, content)];
}

export function casePage(query, type, title) {
  const place = { type, case: title };
  const as_of_ms = query.as_of ? momentOf(query.as_of) : undefined;
  const isBad = Number.isNaN(as_of_ms);
  const as_of = query.as_of && !isBad ? new Date(as_of_ms).toISOString() : undefined;
  const [lede, content] = isBad ? [null, badTime()] : view(place, as_of, !query.cursor);
  return [
    heading({
      above: [
        ["Cases", "cases"],
        [type, "cases", type],
      ],
      title: name(title),
      lede,
      actions: h("a.button", { href: href(["cluster"], place) }, "Compare nodes"),
    }),
    !isBad && slider(place, as_of_ms),
    content,
  ];
}
