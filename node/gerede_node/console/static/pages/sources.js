// Each source as a fit knows it.

import { rangeBar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { count, percent, plural, signed } from "../core/format.js";
import { readAll } from "../core/live.js";
import { section, table } from "../parts/blocks.js";
import { lines } from "../parts/folding.js";
import { loaded } from "../parts/knowing.js";
import { filter, listing, sliced, wanted } from "../parts/lists.js";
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
    lines(mistakes, MAX_MISTAKES, mistake),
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

const view = (shown) => [
  h(
    "div.sources",
    table(COLUMNS, shown, (it) => ({ key: it.source })),
  ),
  h(
    "p.hint",
    "Intervals are at 95%. Worth is the points of accuracy that the answers would lose " +
      "without the source. Twins answer so alike that they share one voice.",
  ),
];

export function sources({ type, slot }) {
  const known = readAll(type ? ["case-types", type, "sources"] : ["sources"]);
  function list(all) {
    const found = all
      .filter((it) => it.slot === slot && it.source.toLowerCase().includes(wanted().toLowerCase()))
      .sort((a, b) => b.accuracy - a.accuracy);
    return listing(sliced(found, PAGE), view, h("p.quiet", "The fit knows no such source."));
  }
  return section("Sources", filter(), loaded(known, list));
}
