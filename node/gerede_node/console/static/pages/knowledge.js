// Facts, who knows them, and which listeners do not.

import { h } from "../core/dom.js";
import { count, plural, second, timeOf } from "../core/format.js";
import { read } from "../core/live.js";
import { heading, section, table } from "../parts/blocks.js";
import { lines } from "../parts/folding.js";
import { empty, loaded, unheard } from "../parts/knowing.js";
import { filter, listing, paged, sliced, wanted } from "../parts/lists.js";
import { agent, agents, ago, cutShort, link, name, nothing, tag, value } from "../parts/text.js";

const PAGE = 50;
const MAX_DOTS = 24;
// The lists of listeners that lack a fact's latest body: each with its word, and the reason.
const LACKS = [
  ["awaiting", "waiting", "This node has heard of no delivery. They may be across a partition."],
  ["withheld", "withheld", "Its source is muted, or weighs less than they ask for."],
  ["missed", "missed", "They joined after it was announced, or listen to another group."],
];

const example = (fact) => [
  ["listeners", { source: "deployer" }],
  ["announcements", { source: "builder", fact }],
];

/** The lists in an answer stop at a thousand. */
const size = (fact, names) =>
  count(names.length) + (fact.truncated && names.length >= 1000 ? "+" : "");

const lacks = (fact) => LACKS.filter(([list]) => fact[list].length);
const lacking = (fact) => LACKS.flatMap(([list]) => fact[list]);
const origin = (fact) => ["Announced by ", agent(fact.from), " to the group ", name(fact.group)];

function state(fact) {
  if (fact.everyone_knows) return tag("everyone knows", "good");
  const tags = lacks(fact).map(([list, word]) => tag(`${size(fact, fact[list])} ${word}`, "warn"));
  if (!fact.announced) return [tag("not announced"), tags];
  return tags.length ? tags : tag("nobody listens");
}

/** A dot for each agent, or for each share of many. One with only an earlier body is hollow. */
function spread(fact) {
  const all = new Set([...fact.known_by, ...lacking(fact)]).size;
  const dots = Math.min(all, MAX_DOTS);
  const known = Math.floor((dots * (all - lacking(fact).length)) / all);
  const dot = (_, index) => h("i", { class: index < known ? "belief" : "stated" });
  return h("span.dots", { "aria-hidden": "true" }, Array.from({ length: dots }, dot));
}

export function factsPage({ cursor }) {
  const columns = [
    {
      title: "Fact",
      cell: (it) => [
        h("b", link("facts", it.fact)),
        it.body !== null && h("small.note", value(it.body, 80)),
        it.announced && h("div.wide", h("small", origin(it))),
      ],
    },
    { title: "Known by", class: "number", cell: (it) => size(it, it.known_by) },
    { title: "Spread", class: "wide", cell: spread },
    { title: "State", cell: (it) => h("div.tags", state(it)) },
    {
      title: "Not reached",
      class: "wide",
      cell: (it) => (lacking(it).length ? agents(lacking(it)) : nothing()),
    },
  ];
  const contains = wanted();
  const facts = paged(["facts"], { limit: 30, contains });
  const view = (items) => table(columns, items, (it) => ({ key: it.fact }));
  const lede = "An agent knows a fact only once it has reached the node where that agent listens.";
  const invitation = "Have one agent listen, and another speak:";
  return [
    heading({ title: "Knowledge", lede }),
    facts.data?.items.length === 0 && !contains && !cursor
      ? empty("Nothing has been announced.", invitation, ...example("build-42-done"))
      : section("Facts", filter(), listing(facts, view, unheard("No fact has that in its name."))),
  ];
}

function knowers(accounts) {
  const sorted = accounts.toSorted((a, b) => (a.since < b.since ? -1 : 1));
  const columns = [
    { title: "Agent", cell: (it) => h("b", agent(it.agent)) },
    {
      title: "From",
      cell: (it) => (it.from === it.agent ? nothing("first hand") : agent(it.from)),
    },
    { title: "Since", cell: (it) => second(timeOf(it.since)) },
    { title: "Age", class: "number wide", cell: (it) => ago(it.since) },
  ];
  const view = (shown) => table(columns, shown, (it) => ({ key: it.agent }));
  return listing(sliced(sorted, PAGE), view, unheard("Nobody."));
}

function unreached(fact) {
  if (fact.everyone_knows) return h("p.quiet", "It has reached every listener.");
  if (!lacking(fact).length) {
    const why = fact.announced ? "Nobody listens where it was announced." : "It is not announced.";
    return h("p.quiet", why);
  }
  return lacks(fact).map(([list, word, why]) =>
    h(
      "div.lack",
      { key: list, role: "group", "aria-label": word },
      h("h3", word),
      h("p.quiet", why),
      h(
        "ul.talk",
        lines(fact[list], PAGE, (it) => h("li", { key: it }, agent(it))),
      ),
    ),
  );
}

export function factPage(query, fact) {
  const answer = read(["facts", fact], { explain: true });
  function view(it) {
    if (!it.known_by.length && !lacking(it).length)
      return empty("Nobody has announced or learnt this fact.", "Announce it:", ...example(fact));
    return [
      it.announced &&
        h("blockquote", it.body !== null && value(it.body, 4000), h("small.note", origin(it))),
      cutShort(it, { fact }),
      h(
        "div.columns.wide-first",
        section("Who knows", "Earliest first", knowers(it.accounts ?? [])),
        section("Not reached", plural(lacking(it).length, "listener"), unreached(it)),
      ),
    ];
  }
  const lede = answer.data && [spread(answer.data), state(answer.data)];
  return [
    heading({ above: [["Knowledge", "facts"]], title: name(fact), lede }),
    loaded(answer, view),
  ];
}
