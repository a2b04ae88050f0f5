// The ranking of agents.

import { gauge, massBar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { count, fraction } from "../core/format.js";
import { amended } from "../core/place.js";
import { heading, section, table } from "../parts/blocks.js";
import { empty, unheard } from "../parts/knowing.js";
import { filter, listing, paged, wanted } from "../parts/lists.js";
import { operator } from "../parts/session.js";
import { agent, alarms } from "../parts/text.js";

const PAGE = 50;
const NUMBER = "number wide";
// The node sorts by a column's `order`, which is its title unless given.
const COLUMNS = [
  { title: "Agent", order: "name", cell: (it) => h("b", agent(it.agent)) },
  { title: "Weight", cell: (it) => gauge(it.weight) },
  { title: "Rating", class: NUMBER, cell: (it) => Math.round(it.rating.rating) },
  { title: "Deviation", class: NUMBER, cell: (it) => `± ${count(it.rating.deviation)}` },
  { title: "Outcomes", class: NUMBER, cell: (it) => count(it.rating.outcomes) },
  { title: "Record", class: "wide", cell: (it) => massBar(it.opinion) },
  { title: "Coherence", class: NUMBER, cell: (it) => fraction(it.coherence.score) },
  { title: "Alarms", cell: alarms },
].map((it) => ({ order: it.title.toLowerCase(), ...it }));

function sortable(chosen, reverse) {
  const isRising = (chosen.order === "name") !== reverse;
  return COLUMNS.map((column) => {
    const turned = column === chosen && !reverse ? 1 : null;
    const target = amended({ sort: column.order, reverse: turned, cursor: null });
    return {
      ...column,
      title: h("a", { href: target }, column.title),
      sort: column === chosen && (isRising ? "ascending" : "descending"),
    };
  });
}

export function agentsPage(query) {
  const chosen = COLUMNS.find((it) => it.order === query.sort) ?? COLUMNS[1];
  const [contains, reverse] = [wanted(), Boolean(query.reverse)];
  const page = paged(["trust"], { limit: PAGE, order: chosen.order, reverse, contains });
  const view = (agents) => table(sortable(chosen, reverse), agents, (it) => ({ key: it.agent }));
  const outcome = { source: operator(), agent: "newcomer", score: 1 };
  const none = contains
    ? unheard("No agent has that in its name.")
    : empty("No agent has spoken or been scored yet.", "Score one:", ["outcomes", outcome]);
  const lede = "How much each one’s word counts: earned by being right, lost by losing the thread.";
  return [
    heading({ title: "Agents", lede }),
    section("Ranking", filter(), listing(page, view, none)),
  ];
}
