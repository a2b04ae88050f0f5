// The ranking of agents.

import { gauge, massBar } from "../charts/bars.js";
import { h } from "../core/dom.js";
import { count, fraction, plural } from "../core/format.js";
import { amended } from "../core/place.js";
import { empty, filter, heading, loaded, pager, section, table } from "../parts/blocks.js";
import { named, ranking } from "../parts/ranking.js";
import { agent, alarms } from "../parts/text.js";

const PAGE = 50;
// `by` gives what a column is sorted by: at first in descending order, unless it is `rising`.
const COLUMNS = [
  { title: "Agent", by: (it) => it.agent, rising: true, cell: (it) => h("b", agent(it.agent)) },
  { title: "Weight", by: (it) => it.weight, cell: (it) => gauge(it.weight) },
  {
    title: "Rating",
    class: "number wide",
    by: (it) => it.rating.rating,
    cell: (it) => Math.round(it.rating.rating),
  },
  {
    title: "Deviation",
    class: "number wide",
    by: (it) => it.rating.deviation,
    cell: (it) => `± ${count(it.rating.deviation)}`,
  },
  {
    title: "Outcomes",
    class: "number wide",
    by: (it) => it.rating.outcomes,
    cell: (it) => count(it.rating.outcomes),
  },
  {
    title: "Record",
    class: "wide",
    by: (it) => it.opinion.probability,
    cell: (it) => massBar(it.opinion),
  },
  {
    title: "Coherence",
    class: "number wide",
    by: (it) => it.coherence.score,
    cell: (it) => fraction(it.coherence.score),
  },
  { title: "Alarms", by: (it) => it.alarms.length + it.muted / 2, cell: alarms },
];

function rankingTable(agents, { sort = "weight", reverse, cursor }) {
  const keyOf = (column) => column.title.toLowerCase();
  const chosen = COLUMNS.find((it) => keyOf(it) === sort) ?? COLUMNS[1];
  const sign = Boolean(chosen.rising) === Boolean(reverse) ? -1 : 1;
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
  const sorted = agents.toSorted((a, b) => sign * compare(chosen.by(a), chosen.by(b)));
  const columns = COLUMNS.map((column) => {
    const changes = {
      sort: keyOf(column),
      reverse: column === chosen && !reverse ? 1 : null,
      cursor: null,
    };
    return {
      ...column,
      title: h("a", { href: amended(changes) }, column.title),
      sort: column === chosen && (sign > 0 ? "ascending" : "descending"),
    };
  });
  const first = Number(cursor) || 0;
  return [
    table(columns, sorted.slice(first, first + PAGE), (it) => ({ key: it.agent })),
    pager(first + PAGE < sorted.length ? first + PAGE : null),
  ];
}

export function agentsPage(query) {
  const outcome = { source: "reviewer", agent: "scout", score: 1 };
  function view({ agents, more }) {
    if (!agents.length)
      return empty("No agent has spoken or been scored yet. Score one:", ["outcomes", outcome]);
    const shown = named(agents, query.name ?? "");
    const alarmed = shown.filter((it) => it.alarms.length).length;
    const title = [
      plural(shown.length, "agent"),
      more && " of the heaviest",
      alarmed > 0 && `, ${count(alarmed)} with alarms`,
    ];
    return section(title, filter("Filter by name", "name"), rankingTable(shown, query));
  }
  const lede = "How much each one’s word counts: earned by being right, lost by losing the thread.";
  return [heading({ title: "Agents", lede }), loaded(ranking(), view)];
}
