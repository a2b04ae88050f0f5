// Search: agents by their names, and claims, cases and facts by their words.

import { h } from "../core/dom.js";
import { read } from "../core/live.js";
import { heading, loaded, pager, section } from "../parts/blocks.js";
import { named, ranking } from "../parts/ranking.js";
import { agent, alarms, link, name, tag } from "../parts/text.js";

const PAGE = 25;
const WORD = /[\p{L}\p{N}]/u;

function hit({ kind, type, name: title }) {
  const target = kind === "case" ? link("cases", type, title) : link(`${kind}s`, title);
  return h("li", h("span", target), tag(type ? [name(type), " case"] : kind));
}

const found = (items, item) =>
  items.length ? h("ul.talk", items.map(item)) : h("p.quiet", "None found.");

export function searchPage({ q, cursor }) {
  if (!q) return heading({ title: "Search", lede: "Press / and type a few words." });
  const hits = ({ items, next }) => [found(items, hit), pager(next)];
  const members = ({ agents }) =>
    found(named(agents, q).slice(0, PAGE), (it) => h("li", h("span", agent(it.agent)), alarms(it)));
  return [
    heading({
      title: ["Search for “", name(q), "”"],
      lede: "Whole words in names, notes, values and bodies.",
    }),
    h(
      "div.columns.wide-first",
      section(
        "Claims, cases and facts",
        null,
        WORD.test(q) ? loaded(read(["search"], { q, limit: PAGE, cursor }), hits) : found([]),
      ),
      section("Agents", null, loaded(ranking(), members)),
    ),
  ];
}
