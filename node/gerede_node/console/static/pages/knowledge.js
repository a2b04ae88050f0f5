// Facts, who knows them, and who is still waiting.

import { h } from "../core/dom.js";
import { count, plural, second, timeOf } from "../core/format.js";
import { read } from "../core/live.js";
import { empty, filter, heading, loaded, pager, section, table } from "../parts/blocks.js";
import { agent, agents, ago, link, name, nothing, tag, value } from "../parts/text.js";

const PAGE = 50;
const MAX_DOTS = 24;

const example = (fact) => [
  ["listeners", { source: "deployer" }],
  ["announcements", { source: "builder", fact }],
];

/** The lists in an answer stop at a thousand. */
const size = (fact, names) =>
  count(names.length) + (fact.truncated && names.length >= 1000 ? "+" : "");

function state(fact) {
  if (!fact.announced) return tag("not announced");
  return fact.everyone_knows
    ? tag("everyone knows", "good")
    : tag(`${size(fact, fact.awaiting)} waiting`, "warn");
}

/** A dot for each agent, or for each share of many. */
function spread({ known_by, awaiting }) {
  const all = known_by.length + awaiting.length;
  const dots = Math.min(all, MAX_DOTS);
  const known = Math.floor((dots * known_by.length) / all);
  const dot = (_, index) => h("i", { class: index < known ? "belief" : "stated" });
  return h("span.dots", { "aria-hidden": "true" }, Array.from({ length: dots }, dot));
}

export function factsPage({ cursor, prefix }) {
  const columns = [
    {
      title: "Fact",
      cell: (it) => [
        h("b", link("facts", it.fact)),
        it.body !== null && h("small.note", value(it.body, 80)),
      ],
    },
    { title: "Known by", class: "number", cell: (it) => size(it, it.known_by) },
    { title: "Spread", class: "wide", cell: spread },
    { title: "State", cell: state },
    {
      title: "Waiting",
      class: "wide",
      cell: (it) => (it.awaiting.length ? agents(it.awaiting) : nothing()),
    },
  ];
  const facts = read(["facts"], { limit: 30, cursor, prefix });
  const view = ({ items, next }) => [
    items.length
      ? table(columns, items, (it) => ({ key: it.fact }))
      : h("p.quiet", "No fact begins so."),
    pager(next),
  ];
  const lede = "An agent knows a fact only once it has reached the node where that agent listens.";
  return [
    heading({ title: "Knowledge", lede }),
    facts.data?.items.length === 0 && !prefix && !cursor
      ? empty(
          "Nothing has been announced. Have one agent listen, and another speak:",
          ...example("build-42-done"),
        )
      : section("Facts", filter("Name begins with", "prefix"), loaded(facts, view)),
  ];
}

function knowers(accounts, cursor) {
  const sorted = accounts.toSorted((a, b) => (a.since < b.since ? -1 : 1));
  const first = Number(cursor) || 0;
  const columns = [
    { title: "Agent", cell: (it) => h("b", agent(it.agent)) },
    {
      title: "From",
      cell: (it) => (it.from === it.agent ? nothing("first hand") : agent(it.from)),
    },
    { title: "Since", cell: (it) => second(timeOf(it.since)) },
    { title: "Age", class: "number wide", cell: (it) => ago(it.since) },
  ];
  return [
    table(columns, sorted.slice(first, first + PAGE), (it) => ({ key: it.agent })),
    pager(first + PAGE < sorted.length ? first + PAGE : null),
  ];
}

function waiting({ awaiting }) {
  if (!awaiting.length) return h("p.quiet", "It has reached every listener that it is due to.");
  return [
    h(
      "ul.talk",
      awaiting.map((it) => h("li", { key: it }, agent(it))),
    ),
    h("p.quiet", "This node has heard of no delivery to them. They may be across a partition."),
  ];
}

export function factPage({ cursor }, fact) {
  const answer = read(["facts", fact], { explain: true });
  function view(it) {
    if (!it.known_by.length) return empty("Nobody knows this fact yet:", ...example(fact));
    return [
      it.body !== null && h("blockquote", value(it.body, 4000)),
      h(
        "div.columns.wide-first",
        section("Who knows", "Earliest first", knowers(it.accounts, cursor)),
        section("Still waiting", plural(it.awaiting.length, "listener"), waiting(it)),
      ),
    ];
  }
  const lede = answer.data && [spread(answer.data), state(answer.data)];
  return [
    heading({ above: [["Knowledge", "facts"]], title: name(fact), lede }),
    loaded(answer, view),
  ];
}
