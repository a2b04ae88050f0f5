// Each source as a fit knows it.

import { rangeBar } from "../charts/bars.js";
import { getAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, percent, plural, signed } from "../core/format.js";
import { watch } from "../core/live.js";
import { filter, loaded, pager, section, table } from "../parts/blocks.js";
import { agent, agents, name, nothing, value } from "../parts/text.js";

const PAGE = 25;
const MAX_MISTAKES = 3;

const accuracy = (it) => [
  h("span.gauge.accuracy", h("span", percent(it.accuracy)), rangeBar(it.low, it.accuracy, it.high)),
  h(
    "small.note",
    `${percent(it.low)} to ${percent(it.high)}, `,
    it.resolved ? `on ${count(it.resolved)} resolved` : "by agreement only",
  ),
];

function habits({ mistakes, best_topics: best, twins }) {
  const mistake = ({ said, truth, times }) =>
    h(
      "li",
      "Says ",
      h("q", value(said, 40)),
      " for ",
      h("q", value(truth, 40)),
      ` ×${count(times)}`,
    );
  const topic = ({ topic, right, resolved }) =>
    h("li", "Best at ", name(topic), `: ${count(right)} of ${count(resolved)}`);
  if (![mistakes, best, twins].flat().length) return nothing();
  return h(
    "ul.habits",
    twins.length > 0 && h("li", "Twin of ", agents(twins)),
    best.map(topic),
    mistakes.slice(0, MAX_MISTAKES).map(mistake),
  );
}

const COLUMNS = [
  {
    title: "Source",
    cell: (it) => [h("b", agent(it.source)), h("small.note", plural(it.answers, "answer"))],
  },
  { title: "Accuracy", cell: accuracy },
  { title: "Worth", class: "number", cell: (it) => signed(it.worth * 100, 1) },
  { title: "Twins, best topics and usual mistakes", class: "below", cell: habits },
];

export function sources({ type, slot }, query) {
  const path = type ? ["case-types", type, "sources"] : ["sources"];
  const known = watch(JSON.stringify(path), (signal) => getAll(path, { signal }));
  const [first, wanted] = [Number(query.cursor) || 0, query.name?.toLowerCase() ?? ""];
  function view(all) {
    const found = all
      .filter((it) => it.slot === slot && it.source.toLowerCase().includes(wanted))
      .sort((a, b) => b.accuracy - a.accuracy);
    if (!found.length) return h("p.quiet", "The fit knows no such source.");
    return [
      h(
        "div.sources",
        table(COLUMNS, found.slice(first, first + PAGE), (it) => ({ key: it.source })),
      ),
      pager(first + PAGE < found.length ? first + PAGE : null),
      h(
        "p.hint",
        "Intervals are at 95%. Worth is the points of accuracy that the answers would lose " +
          "without the source. Twins answer so alike that they share one voice.",
      ),
    ];
  }
  return section("Sources", filter("Filter by name", "name"), loaded(known, view));
}
